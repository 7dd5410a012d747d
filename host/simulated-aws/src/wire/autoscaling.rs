//! The Auto Scaling API.

use ebbtide_model::cloud::{ActivityKind, ActivityStatus};
use ebbtide_model::{Group, Instance, Labels, Lifecycle, Name};
use serde_json::{Value, json};

use super::blueprint::{self, Blueprint, Source};
use super::protocol::Params;
use super::{Service, eks, unknown_action};
use crate::account::Entry;
use crate::{Action, ApiError, Write};

const GROUP: &str = "AutoScalingGroupName";

type Answer = Result<Value, ApiError>;

pub async fn answer(service: &Service, action: Action, params: &Params) -> Answer {
    match action {
        Action::DescribeAutoScalingGroups => groups(service, params).await,
        Action::DescribeLaunchConfigurations => configurations(service, params).await,
        Action::DescribeScalingActivities
        | Action::DescribeInstanceRefreshes
        | Action::DescribeWarmPool
        | Action::DescribePolicies
        | Action::DescribeScheduledActions => list_of_one_group(service, action, params).await,
        _ => write(service, action, params).await,
    }
}

async fn write(service: &Service, action: Action, params: &Params) -> Answer {
    let group = || params.required::<Name>(GROUP);
    let names = |prefix| params.list(prefix).into_iter().map(Name::new).collect();
    let write = match action {
        Action::SetDesiredCapacity => Write::SetDesiredCapacity {
            group: group()?,
            desired: params.required("DesiredCapacity")?,
        },
        Action::TerminateInstanceInAutoScalingGroup => Write::Terminate {
            instance: params.required("InstanceId")?,
            decrement: params.required("ShouldDecrementDesiredCapacity")?,
        },
        Action::SetInstanceProtection => Write::SetProtection {
            group: group()?,
            instances: names("InstanceIds.member"),
            on: params.required("ProtectedFromScaleIn")?,
        },
        Action::UpdateAutoScalingGroup if params.get("DesiredCapacity").is_some() => {
            return Err(ApiError::validation(
                "This model takes DesiredCapacity only by itself",
            ));
        }
        Action::UpdateAutoScalingGroup => Write::Update {
            group: group()?,
            min: params.optional("MinSize")?,
            max: params.optional("MaxSize")?,
            protects_new_instances: params.optional("NewInstancesProtectedFromScaleIn")?,
        },
        Action::SuspendProcesses | Action::ResumeProcesses => Write::SetSuspended {
            group: group()?,
            processes: names("ScalingProcesses.member"),
            suspended: action == Action::SuspendProcesses,
        },
        _ => return Err(unknown_action(action.name())),
    };
    service.cloud.send(write.clone()).await?;
    Ok(match write {
        Write::Terminate { instance, .. } => json!({ "Activity": {
            "ActivityId": instance,
            "Description": format!("Terminating EC2 instance: {instance}"),
            "StatusCode": "InProgress",
        }}),
        Write::SetProtection { .. } => json!({}),
        _ => Value::Null,
    })
}

async fn groups(service: &Service, params: &Params) -> Answer {
    let names = params.list("AutoScalingGroupNames.member");
    let filters = params.filters("Filters.member", "Values.member");
    let most = params.optional("MaxRecords")?.unwrap_or(50);
    if most > 100 || names.len() > most.max(50) {
        return Err(ApiError::validation(
            "Too many groups were asked for at once",
        ));
    }
    let only = names.first().copied().filter(|_| names.len() == 1);
    let action = Action::DescribeAutoScalingGroups;
    let read = service.cloud.read(action, only, |account, then| {
        let all = account.group_names().into_iter();
        let named = all.filter(|name| names.is_empty() || names.contains(&name.as_str()));
        Ok(Vec::from_iter(
            named.filter_map(|name| account.truth_at(&name, then)),
        ))
    });
    let mut truths = read.await?;
    truths.retain(|truth| {
        filters
            .iter()
            .all(|f| passes(&tags(service, &truth.group), f))
    });
    let (page, token) = service.paging().cut(truths, params, 50)?;
    let page = Vec::from_iter(page.iter().map(|truth| group(service, &truth.group)));
    Ok(json!({ "AutoScalingGroups": page, "NextToken": token }))
}

fn passes(tags: &Labels, (name, values): &(&str, Vec<&str>)) -> bool {
    tags.iter().any(|(key, value)| match *name {
        "tag-key" => values.contains(&key.as_str()),
        "tag-value" => values.contains(&value.as_str()),
        _ => name.strip_prefix("tag:") == Some(key) && values.contains(&value.as_str()),
    })
}

fn tags(service: &Service, group: &Group) -> Labels {
    if service.blueprint(&group.name).1.nodegroup.is_none() {
        return group.tags.clone();
    }
    let tags = group.tags.with("eks:cluster-name", Some(eks::CLUSTER));
    tags.with("eks:nodegroup-name", Some(&group.name))
}

fn group(service: &Service, group: &Group) -> Value {
    let (warm, listed): (Vec<_>, Vec<_>) = group.instances.iter().partition(|i| is_warm(i));
    let suspended = group.suspended_processes.iter();
    let tags = tags(service, group);
    let mut described = json!({
        GROUP: group.name,
        "MinSize": group.min,
        "MaxSize": group.max,
        "DesiredCapacity": group.desired,
        "AvailabilityZones": group.zones,
        "HealthCheckType": "EC2",
        "Instances": Vec::from_iter(listed.into_iter().map(instance)),
        "NewInstancesProtectedFromScaleIn": group.protects_new_instances,
        "SuspendedProcesses": Vec::from_iter(suspended.map(|p| json!({ "ProcessName": p }))),
        "Tags": Vec::from_iter(tags.iter().map(|(k, v)| json!({ "Key": k, "Value": v }))),
        "WarmPoolConfiguration": (!warm.is_empty()).then(|| json!({ "PoolState": "Stopped" })),
    });
    let (key, source) = source(&group.name, &service.blueprint(&group.name).1);
    described[key] = source;
    described
}

fn source(group: &str, blueprint: &Blueprint) -> (&'static str, Value) {
    let template = json!({
        "LaunchTemplateId": blueprint::template_id(group),
        "LaunchTemplateName": group,
        "Version": "$Latest",
    });
    let overrides = match &blueprint.source {
        Source::LaunchTemplate(_) | Source::Deleted => return ("LaunchTemplate", template),
        Source::LaunchConfiguration(_) => return ("LaunchConfigurationName", json!(group)),
        Source::Overrides(types) => types.iter().map(|t| json!({ "InstanceType": t })).collect(),
        Source::AtLeast { cpus, memory_mib } => json!([{ "InstanceRequirements": {
            "VCpuCount": { "Min": cpus },
            "MemoryMiB": { "Min": memory_mib },
        }}]),
    };
    let policy = json!({ "LaunchTemplateSpecification": template, "Overrides": overrides });
    ("MixedInstancesPolicy", json!({ "LaunchTemplate": policy }))
}

fn is_warm(instance: &Instance) -> bool {
    instance.lifecycle == Lifecycle::Aside
}

fn instance(instance: &Instance) -> Value {
    json!({
        "InstanceId": instance.id,
        "AvailabilityZone": instance.zone,
        "HealthStatus": "Healthy",
        "ProtectedFromScaleIn": instance.protected,
        "LifecycleState": match instance.lifecycle {
            Lifecycle::Pending => "Pending",
            Lifecycle::InService => "InService",
            Lifecycle::Leaving => "Terminating",
            Lifecycle::Aside => "Warmed:Stopped",
        },
    })
}

async fn configurations(service: &Service, params: &Params) -> Answer {
    let names = params.list("LaunchConfigurationNames.member");
    let action = Action::DescribeLaunchConfigurations;
    service
        .cloud
        .read(action, names.first().copied(), |_, _| Ok(()))
        .await?;
    let describe = |name: &&str| {
        let (_, blueprint) = service.blueprint(name);
        let Source::LaunchConfiguration(instance_type) = blueprint.source else {
            return None;
        };
        Some(json!({
            "LaunchConfigurationName": name,
            "ImageId": blueprint.image(),
            "InstanceType": instance_type,
            "UserData": blueprint::USER_DATA,
            "BlockDeviceMappings": [{
                "DeviceName": blueprint::ROOT_DEVICE,
                "Ebs": { "VolumeSize": blueprint.disk_gib },
            }],
        }))
    };
    Ok(json!({ "LaunchConfigurations": Vec::from_iter(names.iter().filter_map(describe)) }))
}

async fn list_of_one_group(service: &Service, action: Action, params: &Params) -> Answer {
    let name: Name = params.required(GROUP)?;
    let read = service.cloud.read(action, Some(&name), |account, then| {
        let found = account
            .truth_at(&name, then)
            .zip(account.entries_at(&name, then));
        found.ok_or_else(|| ApiError::no_such_group(&name))
    });
    let (truth, entries) = read.await?;
    let (_, blueprint) = service.blueprint(&name);
    let named = |key: &str, names: &[String]| names.iter().map(|n| json!({ key: n })).collect();
    let (key, all) = match action {
        Action::DescribeScalingActivities => (
            "Activities",
            entries.iter().map(|entry| activity(&name, entry)).collect(),
        ),
        Action::DescribeInstanceRefreshes => {
            let active = truth.refreshing.then(|| json!({ "Status": "InProgress" }));
            ("InstanceRefreshes", Vec::from_iter(active))
        }
        Action::DescribeWarmPool => {
            let warm = truth.group.instances.iter().filter(|i| is_warm(i));
            ("Instances", warm.map(instance).collect())
        }
        Action::DescribePolicies => (
            "ScalingPolicies",
            named("PolicyName", &blueprint.scaling_policies),
        ),
        _ => {
            let actions = named("ScheduledActionName", &blueprint.scheduled_actions);
            ("ScheduledUpdateGroupActions", actions)
        }
    };
    let (page, token) = service.paging().cut(all, params, 100)?;
    Ok(json!({ key: page, "NextToken": token }))
}

fn activity(group: &str, Entry { activity, ended }: &Entry) -> Value {
    let message = &activity.message;
    let description = match (activity.kind, &activity.instance) {
        (ActivityKind::Launch, Some(id)) => format!("Launching a new EC2 instance: {id}"),
        (ActivityKind::Launch, None) => {
            format!("Launching a new EC2 instance.  Status Reason: {message}")
        }
        (ActivityKind::Terminate, Some(id)) => format!("Terminating EC2 instance: {id}"),
        _ => message.clone(),
    };
    json!({
        GROUP: group,
        "ActivityId": activity.id,
        "Description": description,
        "Cause": activity.cause,
        "StartTime": activity.started.to_string(),
        "EndTime": ended.map(|ended| ended.to_string()),
        "StatusMessage": (!message.is_empty()).then_some(message),
        "StatusCode": match (activity.status, activity.kind) {
            (ActivityStatus::Open, ActivityKind::Launch) => "PreInService",
            (ActivityStatus::Open, _) => "InProgress",
            (ActivityStatus::Successful, _) => "Successful",
            (ActivityStatus::Failed, ActivityKind::Launch) if activity.instance.is_none() => "Failed",
            (ActivityStatus::Failed, _) => "Cancelled",
        },
    })
}
