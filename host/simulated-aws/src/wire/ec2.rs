//! The EC2 API.

use serde_json::{Value, json};

use super::blueprint::{self, Hardware, INSTANCE_TYPES, Source};
use super::protocol::Params;
use super::{Service, unknown_action};
use crate::{Action, ApiError};

type Listing = Result<Vec<Value>, ApiError>;

pub async fn answer(service: &Service, action: Action, params: &Params) -> Result<Value, ApiError> {
    let (key, all) = match action {
        Action::DescribeInstances => ("reservationSet", instances(service, params).await?),
        Action::DescribeLaunchTemplateVersions => {
            ("launchTemplateVersionSet", template(service, params).await?)
        }
        Action::DescribeInstanceTypes => {
            service.cloud.read(action, None, |_, _| Ok(())).await?;
            (
                "instanceTypeSet",
                INSTANCE_TYPES.iter().map(instance_type).collect(),
            )
        }
        Action::DescribeImages => {
            service.cloud.read(action, None, |_, _| Ok(())).await?;
            (
                "imagesSet",
                params.list("ImageId").into_iter().map(image).collect(),
            )
        }
        _ => return Err(unknown_action(action.name())),
    };
    let (page, token) = service.paging().cut(all, params, 100)?;
    Ok(json!({ key: page, "nextToken": token }))
}

/// Only the pending and running instances of one group can be asked for.
async fn instances(service: &Service, params: &Params) -> Listing {
    let mut filters = params.filters("Filter", "Value");
    filters.sort();
    let group = match filters.as_slice() {
        [
            ("instance-state-name", states),
            ("tag:aws:autoscaling:groupName", groups),
        ] if *states == ["pending", "running"] && groups.len() == 1 => groups[0],
        _ => {
            return Err(ApiError::new(
                "InvalidParameterValue",
                "The filter is not modelled",
            ));
        }
    };
    let read = service
        .cloud
        .read(Action::DescribeInstances, Some(group), |account, then| {
            Ok(account.truth_at(group, then))
        });
    let truth = read.await?;
    let running = truth.iter().flat_map(|truth| &truth.running);
    let reservation = |id| json!({ "instancesSet": [{ "instanceId": id }] });
    Ok(running.map(reservation).collect())
}

async fn template(service: &Service, params: &Params) -> Listing {
    let group = match (
        params.get("LaunchTemplateId"),
        params.get("LaunchTemplateName"),
    ) {
        (Some(id), None) => id.trim_start_matches("lt-"),
        (None, Some(name)) => name,
        _ => {
            let message = "Specify either the launch template's ID or its name";
            return Err(ApiError::new("InvalidParameterCombination", message));
        }
    };
    let action = Action::DescribeLaunchTemplateVersions;
    service
        .cloud
        .read(action, Some(group), |_, _| Ok(()))
        .await?;
    let (version, blueprint) = service.blueprint(group);
    let instance_type = match blueprint.source {
        Source::LaunchTemplate(instance_type) => Some(instance_type),
        Source::Overrides(_) | Source::AtLeast { .. } => None,
        Source::LaunchConfiguration(_) | Source::Deleted => {
            let message = "The specified launch template does not exist.";
            return Err(ApiError::new("InvalidLaunchTemplateId.NotFound", message));
        }
    };
    Ok(vec![json!({
        "launchTemplateId": blueprint::template_id(group),
        "launchTemplateName": group,
        "versionNumber": version,
        "defaultVersion": true,
        "launchTemplateData": {
            "imageId": blueprint.image(),
            "instanceType": instance_type,
            "userData": blueprint::USER_DATA,
            "blockDeviceMappingSet": [root_volume(blueprint.disk_gib)],
        },
    })])
}

fn root_volume(gib: u32) -> Value {
    json!({ "deviceName": blueprint::ROOT_DEVICE, "ebs": { "volumeSize": gib } })
}

fn image(id: &str) -> Value {
    json!({
        "imageId": id,
        "architecture": "x86_64",
        "platform": (id == blueprint::WINDOWS_IMAGE).then_some("windows"),
        "rootDeviceName": blueprint::ROOT_DEVICE,
        "blockDeviceMapping": [root_volume(20)],
    })
}

fn instance_type(hardware: &Hardware) -> Value {
    let gpus = json!({ "gpus": [{ "manufacturer": "NVIDIA", "count": hardware.gpus }] });
    json!({
        "instanceType": hardware.name,
        "hypervisor": "nitro",
        "processorInfo": { "supportedArchitectures": [hardware.architecture] },
        "vCpuInfo": { "defaultVCpus": hardware.cpus },
        "memoryInfo": { "sizeInMiB": hardware.memory_gib * 1024 },
        "gpuInfo": (hardware.gpus > 0).then_some(gpus),
        "networkInfo": {
            "maximumNetworkInterfaces": hardware.interfaces,
            "ipv4AddressesPerInterface": hardware.addresses_per_interface,
        },
    })
}
