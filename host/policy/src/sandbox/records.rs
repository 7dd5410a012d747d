//! The model's types as the WIT's records.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::cluster::UnhealthyPolicy;
use ebbtide_model::plan::NodeState;
use ebbtide_model::pod::{LocalVolume, LocalVolumeKind, Phase};
use ebbtide_model::policy::{Facts, OwnerState, SoftTaintOffer, TrialMove};
use ebbtide_model::{Group, NodeId, PodId, Resources, Settings, Taint, TaintEffect, Timestamp};

use super::{Failure, wit};

const SYSTEM_NAMESPACE: &str = "kube-system";

/// The id, if it is a position in a list of `count` things.
pub fn checked(id: u32, count: usize, thing: &str) -> Result<u32, Failure> {
    if (id as usize) < count {
        return Ok(id);
    }
    Err(Failure::Invalid(format!(
        "named {thing} {id}, which does not exist"
    )))
}

pub fn check_subject(facts: &Facts, subject: wit::Subject) -> Result<u32, Failure> {
    match subject {
        wit::Subject::Node(id) => checked(id, facts.nodes.len(), "node"),
        wit::Subject::Pod(id) | wit::Subject::OwnerOf(id) => checked(id, facts.pods.len(), "pod"),
        wit::Subject::Group(id) => checked(id, facts.groups.len(), "group"),
        wit::Subject::Budget(id) => checked(id, facts.cluster.budgets.len(), "budget"),
    }
}

fn resources(amounts: &Resources) -> wit::Resources {
    wit::Resources {
        cpu_millis: amounts.cpu_millis,
        memory_bytes: amounts.memory_bytes,
    }
}

pub fn node(facts: &Facts, id: NodeId) -> wit::Node {
    let (node, known) = (facts.cluster.node(id), &facts.nodes[id.index()]);
    wit::Node {
        id: id.0,
        group: known.group,
        state: match known.state {
            NodeState::Ready => wit::NodeState::Ready,
            NodeState::Starting => wit::NodeState::Starting,
            NodeState::Unready => wit::NodeState::Unready,
            NodeState::Leaving => wit::NodeState::Leaving,
        },
        utilization: known.utilization,
        has_gpu: known.has_gpu,
        cordoned: node.unschedulable,
        created: node.created.as_second(),
        unneeded_since: known.unneeded_since.map(Timestamp::as_second),
        pod_count: known.pods.len() as u32,
        allocatable: resources(&node.allocatable),
        requested: resources(&known.requested),
    }
}

pub fn pod(facts: &Facts, id: PodId) -> wit::Pod {
    let (pod, known) = (facts.cluster.pod(id), &facts.pods[id.index()]);
    let budgets = facts.budgets_of(id);
    let (ownership, owner_replicas, owner_pods) = ownership(facts, id);
    wit::Pod {
        id: id.0,
        node: known.node.map(|node| node.0),
        phase: match pod.phase {
            Phase::Pending => wit::Phase::Pending,
            Phase::Running => wit::Phase::Running,
            Phase::Succeeded => wit::Phase::Succeeded,
            Phase::Failed => wit::Phase::Failed,
            Phase::Unknown => wit::Phase::Unknown,
        },
        ready: pod.ready,
        created: pod.created.as_second(),
        deletion: pod.deletion.map(Timestamp::as_second),
        priority: pod.spec.priority,
        expendable: known.expendable,
        in_kube_system: pod.namespace == SYSTEM_NAMESPACE,
        requests: resources(&pod.spec.requests),
        ownership,
        owner_replicas,
        owner_pods,
        budget: budgets.first().copied(),
        budget_count: budgets.len() as u32,
        local_volume_count: pod.spec.local_volumes.len() as u32,
    }
}

pub fn pod_outline(facts: &Facts, id: PodId) -> wit::PodOutline {
    let (twin, budgets) = (facts.twin_of(id), facts.budgets_of(id));
    let (ownership, owner_replicas, _) = ownership(facts, id);
    let traits = [
        twin.ready,
        twin.namespace == SYSTEM_NAMESPACE,
        !twin.spec.local_volumes.is_empty(),
        ownership == wit::Ownership::BuiltIn,
        owner_replicas.is_some(),
        !budgets.is_empty(),
        budgets.len() > 1,
    ];
    wit::PodOutline {
        id: id.0,
        traits: traits
            .iter()
            .rfold(0, |bits, &bit| bits << 1 | u32::from(bit)),
        owner_replicas: owner_replicas.unwrap_or(0),
        budget: budgets.first().copied().unwrap_or(0),
    }
}

/// With the owner's `spec.replicas` and its live pods.
fn ownership(facts: &Facts, id: PodId) -> (wit::Ownership, Option<u32>, u32) {
    match facts.pods[id.index()].owner {
        OwnerState::Bare => (wit::Ownership::Bare, None, 0),
        OwnerState::Missing => (wit::Ownership::Missing, None, 0),
        OwnerState::BuiltIn { replicas, pods } => (wit::Ownership::BuiltIn, replicas, pods),
        OwnerState::Custom { pods } => (wit::Ownership::Custom, None, pods),
    }
}

pub fn budget(facts: &Facts, id: u32) -> wit::Budget {
    let budget = &facts.cluster.budgets[id as usize];
    wit::Budget {
        id,
        disruptions_allowed: budget.disruptions_allowed,
        current_healthy: budget.current_healthy,
        desired_healthy: budget.desired_healthy,
        expected_pods: budget.expected_pods,
        observed: budget.observed,
        unhealthy_policy: match budget.unhealthy_policy {
            UnhealthyPolicy::IfHealthyBudget => wit::UnhealthyPolicy::IfHealthyBudget,
            UnhealthyPolicy::AlwaysAllow => wit::UnhealthyPolicy::AlwaysAllow,
            UnhealthyPolicy::Unknown => wit::UnhealthyPolicy::Unknown,
        },
        spent_by_us: facts.budget_spent_by_us[id as usize],
    }
}

pub fn group(facts: &Facts, id: u32) -> wit::Group {
    let group = &facts.groups[id as usize];
    wit::Group {
        id,
        min: group.min,
        max: group.max,
        desired: group.desired,
    }
}

/// For every group, in one pass over the nodes.
pub fn zone_totals(facts: &Facts) -> Vec<Vec<wit::ZoneTotals>> {
    let none = |zone: &str| wit::ZoneTotals {
        zone: zone.into(),
        ready: 0,
        starting: 0,
        unready: 0,
        leaving: 0,
        allocatable: resources(&Resources::default()),
        requested: resources(&Resources::default()),
    };
    let add = |sum: &mut wit::Resources, more: &Resources| {
        sum.cpu_millis = sum.cpu_millis.saturating_add(more.cpu_millis);
        sum.memory_bytes = sum.memory_bytes.saturating_add(more.memory_bytes);
    };
    let spanned = facts
        .groups
        .iter()
        .map(|group| group.zones.iter().map(|zone| (zone, none(zone))).collect());
    let mut groups: Vec<BTreeMap<_, _>> = spanned.collect();
    for (node, known) in facts.cluster.nodes.iter().zip(&facts.nodes) {
        let Some(group) = known.group else { continue };
        let totals = groups[group as usize]
            .entry(&known.zone)
            .or_insert_with(|| none(&known.zone));
        match known.state {
            NodeState::Ready => {
                totals.ready += 1;
                add(&mut totals.allocatable, &node.allocatable);
                add(&mut totals.requested, &known.requested);
            }
            NodeState::Starting => totals.starting += 1,
            NodeState::Unready => totals.unready += 1,
            NodeState::Leaving => totals.leaving += 1,
        }
    }
    groups
        .into_iter()
        .map(|zones| zones.into_values().collect())
        .collect()
}

pub fn taint(taint: &Taint) -> wit::Taint {
    let effect = match taint.effect {
        TaintEffect::NoSchedule => "NoSchedule",
        TaintEffect::PreferNoSchedule => "PreferNoSchedule",
        TaintEffect::NoExecute => "NoExecute",
    };
    wit::Taint {
        key: taint.key.to_string(),
        value: taint.value.to_string(),
        effect: effect.into(),
    }
}

pub fn local_volume(volume: &LocalVolume) -> wit::LocalVolume {
    wit::LocalVolume {
        name: volume.name.to_string(),
        kind: match volume.kind {
            LocalVolumeKind::HostPath => wit::VolumeKind::HostPath,
            LocalVolumeKind::DiskEmptyDir => wit::VolumeKind::DiskEmptyDir,
            LocalVolumeKind::MemoryEmptyDir => wit::VolumeKind::MemoryEmptyDir,
        },
    }
}

pub fn flag(settings: &Settings, name: &str, group: Option<&Group>) -> Option<wit::FlagValue> {
    use wit::FlagValue::{Boolean, Number};
    let seconds = |time: Duration| wit::FlagValue::Seconds(time.as_secs() as i64);
    let tags = group.map(|group| group.options.clone()).unwrap_or_default();
    let (rules, scale_down) = (&settings.rules, &settings.scale_down);
    Some(match name {
        "scale-down-utilization-threshold" => Number(
            tags.utilization_threshold
                .unwrap_or(rules.utilization_threshold),
        ),
        "scale-down-gpu-utilization-threshold" => Number(
            tags.gpu_utilization_threshold
                .unwrap_or(rules.gpu_utilization_threshold),
        ),
        "min-replica-count" => Number(rules.min_replica_count.into()),
        "expendable-pods-priority-cutoff" => {
            Number(settings.scale_up.expendable_priority_cutoff.into())
        }
        "skip-nodes-with-local-storage" => Boolean(rules.skip_nodes_with_local_storage),
        "skip-nodes-with-system-pods" => Boolean(rules.skip_nodes_with_system_pods),
        "skip-nodes-with-custom-controller-pods" => {
            Boolean(rules.skip_nodes_with_custom_controller_pods)
        }
        "blocking-system-pod-distruption-timeout" => seconds(rules.blocking_system_pod_timeout),
        "scale-down-unneeded-time" => {
            seconds(tags.unneeded_time.unwrap_or(scale_down.unneeded_time))
        }
        "scale-down-unready-time" => seconds(tags.unready_time.unwrap_or(scale_down.unready_time)),
        "scan-interval" => seconds(settings.controller.scan_interval),
        _ => return None,
    })
}

pub fn pod_move(step: &TrialMove) -> wit::drainability::PodMove {
    wit::drainability::PodMove {
        pod: step.pod.0,
        to: step.to.0,
        paused_by: step.paused_by,
    }
}

pub fn offer(offer: &SoftTaintOffer) -> wit::soft_taint::Offer {
    wit::soft_taint::Offer {
        node: offer.node.0,
        waiting: offer.waiting,
        unneeded_since: offer.unneeded_since.as_second(),
        tainted_since: offer.tainted_since.map(Timestamp::as_second),
    }
}
