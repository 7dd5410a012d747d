//! The adapter against moto: someone else's reading of AWS's protocols, and real instance types.
//!
//! moto acts at once and never fails a launch, so this shows nothing about safety.

use std::process::Command;

use aws_config::SdkConfig;
use aws_sdk_autoscaling::types as autoscaling;
use aws_sdk_ec2::types as ec2;
use aws_sdk_eks::types as eks;
use ebbtide_aws::{Access, AwsCloud};
use ebbtide_e2e::{Process, free_port, tool, wait_for};
use ebbtide_model::ports::Cloud;
use ebbtide_model::{Name, keys};

use crate::live::{discovering, sdk_config};
use crate::{GIB, assert_says};

const ZONE: &str = "us-east-1a";

#[tokio::test]
#[ignore = "needs moto_server; .ci/run runs it"]
async fn reads_and_writes_as_moto_understands_them() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port().to_string());
    let mut command = Command::new(tool("moto_server"));
    command.args(["-H", "127.0.0.1", "-p", &port]);
    let mut moto = Process::spawn(&mut command, &folder.path().join("moto.log"));
    wait_for("moto to listen", async || {
        moto.assert_running();
        std::net::TcpStream::connect(format!("127.0.0.1:{port}")).ok()
    })
    .await;
    let sdk = sdk_config(&format!("http://127.0.0.1:{port}"), "us-east-1").await;
    create_templates(&sdk).await;
    create_groups(&sdk).await;
    create_nodegroup(&sdk).await;

    let mut config = discovering("cluster", Some("prod"));
    config.timeout *= 6;
    let cloud = AwsCloud::with_sdk_config(&sdk, config).unwrap();
    check_templates(&cloud).await;
    check_writes(&cloud).await;
    for probe in cloud.probe_rights().await {
        // moto has no instance refreshes.
        let is_known = !probe.right.action.ends_with("Refreshes");
        assert!(
            !is_known || !matches!(probe.access, Access::Denied | Access::Failed(_)),
            "{probe:?}"
        );
    }
}

async fn check_templates(cloud: &AwsCloud) {
    let groups = cloud.groups().await.unwrap();
    let mut found = Vec::new();
    for group in &groups {
        assert_says(&group.problems, &[]);
        let template = group.template.as_ref().unwrap();
        let label = |key| template.labels.get(key).unwrap_or("-");
        let (offered, disk) = (
            &template.allocatable,
            template.capacity.ephemeral_bytes / GIB,
        );
        found.push(format!(
            "{} {} {} {}m {} pods {} GPU {disk}Gi team={}",
            group.name,
            label(keys::INSTANCE_TYPE),
            label("kubernetes.io/arch"),
            offered.cpu_millis,
            offered.pods,
            offered.get(keys::GPU),
            label("team"),
        ));
    }
    let expected = [
        "configuration t3.medium amd64 1930m 17 pods 0 GPU",
        "default m6g.xlarge arm64 3920m 58 pods 0 GPU 100Gi team=-",
        "latest g4dn.12xlarge amd64 47810m 234 pods 4 GPU 100Gi team=-",
        "mixed c5.large amd64 1930m 29 pods 0 GPU 100Gi team=blue",
    ];
    assert_says(&found, &expected);
}

async fn check_writes(cloud: &AwsCloud) {
    const GROUP: &str = "default";
    cloud.set_desired_capacity(GROUP, 3).await.unwrap();
    let ids = Vec::from_iter(
        cloud
            .group(GROUP)
            .await
            .unwrap()
            .live()
            .map(|i| i.id.clone()),
    );
    assert_eq!(
        (ids.len(), cloud.running_instances(GROUP).await.unwrap()),
        (3, ids.clone())
    );

    cloud.set_protection(GROUP, &ids[..2], true).await.unwrap();
    cloud.terminate(&ids[0], true).await.unwrap();
    assert_eq!(cloud.group(GROUP).await.unwrap().desired, 2);
    cloud.set_desired_capacity(GROUP, 0).await.unwrap();
    assert_eq!(cloud.running_instances(GROUP).await.unwrap(), ids[1..2]);

    for on in [true, false] {
        cloud.set_new_instance_protection(GROUP, on).await.unwrap();
        cloud.set_az_rebalance_suspended(GROUP, on).await.unwrap();
        let group = cloud.group(GROUP).await.unwrap();
        assert_eq!((group.protects_new_instances, group.max), (on, 5));
        assert_eq!(
            group.suspended_processes,
            on.then(|| Name::new("AZRebalance")).as_slice()
        );
    }
}

async fn create_templates(sdk: &SdkConfig) {
    let client = aws_sdk_ec2::Client::new(sdk);
    let images = client
        .describe_images()
        .owners("amazon")
        .send()
        .await
        .unwrap();
    let image = images
        .images()
        .iter()
        .find(|image| image.platform.is_none())
        .unwrap();
    let data = |instance_type: &str| {
        let volume = ec2::LaunchTemplateEbsBlockDeviceRequest::builder().volume_size(100);
        let root = ec2::LaunchTemplateBlockDeviceMappingRequest::builder().ebs(volume.build());
        (ec2::RequestLaunchTemplateData::builder().set_image_id(image.image_id.clone()))
            .instance_type(instance_type.into())
            .block_device_mappings(root.set_device_name(image.root_device_name.clone()).build())
            .build()
    };
    let first = client
        .create_launch_template()
        .launch_template_name("nodes");
    first
        .launch_template_data(data("m6g.xlarge"))
        .send()
        .await
        .unwrap();
    let second = client
        .create_launch_template_version()
        .launch_template_name("nodes");
    second
        .launch_template_data(data("g4dn.12xlarge"))
        .send()
        .await
        .unwrap();

    let configuration = (aws_sdk_autoscaling::Client::new(sdk).create_launch_configuration())
        .launch_configuration_name("nodes")
        .set_image_id(image.image_id.clone());
    configuration
        .instance_type("t3.medium")
        .send()
        .await
        .unwrap();
}

async fn create_groups(sdk: &SdkConfig) {
    let client = aws_sdk_autoscaling::Client::new(sdk);
    let tag = |key, value| autoscaling::Tag::builder().key(key).value(value).build();
    let group = |name, cluster| {
        (client
            .create_auto_scaling_group()
            .auto_scaling_group_name(name))
        .min_size(0)
        .max_size(5)
        .availability_zones(ZONE)
        .tags(tag("cluster", cluster))
    };
    let template = |version| {
        let template = autoscaling::LaunchTemplateSpecification::builder();
        template
            .launch_template_name("nodes")
            .version(version)
            .build()
    };
    let with = |name| {
        autoscaling::LaunchTemplateOverrides::builder()
            .instance_type(name)
            .build()
    };
    let mixed = (autoscaling::LaunchTemplate::builder()
        .launch_template_specification(template("1")))
    .overrides(with("m5.2xlarge"))
    .overrides(with("c5.large"));
    let mixed = autoscaling::MixedInstancesPolicy::builder().launch_template(mixed.build());
    for request in [
        group("configuration", "prod").launch_configuration_name("nodes"),
        group("default", "prod").launch_template(template("$Default")),
        group("foreign", "test").launch_template(template("$Default")),
        group("latest", "prod").launch_template(template("$Latest")),
        (group("mixed", "prod").mixed_instances_policy(mixed.build()))
            .tags(tag("eks:cluster-name", "prod"))
            .tags(tag("eks:nodegroup-name", "blue")),
    ] {
        request.send().await.unwrap();
    }
}

async fn create_nodegroup(sdk: &SdkConfig) {
    const ROLE: &str = "arn:aws:iam::123456789012:role/nodes";
    let client = aws_sdk_eks::Client::new(sdk);
    let network = eks::VpcConfigRequest::builder()
        .subnet_ids("subnet-1")
        .build();
    let cluster = client.create_cluster().name("prod").role_arn(ROLE);
    cluster.resources_vpc_config(network).send().await.unwrap();
    let nodegroup = client
        .create_nodegroup()
        .cluster_name("prod")
        .nodegroup_name("blue");
    let nodegroup = nodegroup
        .node_role(ROLE)
        .subnets("subnet-1")
        .labels("team", "blue");
    nodegroup.send().await.unwrap();
}
