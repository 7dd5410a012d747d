//! Which taints of a group's nodes its next node will have too.

use std::cmp::Reverse;

use ebbtide_model::settings::HealthSettings;
use ebbtide_model::{NodeId, PodSpec, Taint, TaintEffect, keys};
use ebbtide_scheduling::CORDON;

use crate::survey::{Survey, is_startup_taint};

/// Taints that tell of one node's condition, which a new node will not share.
const PASSING_TAINTS: [&str; 13] = [
    keys::HARD_TAINT,
    keys::SOFT_TAINT,
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    CORDON,
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "NodeWithImpairedVolumes",
];

pub enum Origin {
    /// The group's nodes join with it.
    Launch,
    /// Someone put it on a node afterwards.
    Hand,
    /// Only another node can tell.
    Unknown,
}

pub fn passes(taint: &Taint, health: &HealthSettings) -> bool {
    PASSING_TAINTS.contains(&taint.key.as_str())
        || is_startup_taint(taint, health)
        || taint.key.starts_with(keys::STATUS_TAINT_PREFIX)
        || health.status_taints.contains(&taint.key)
}

pub fn repels(taint: &Taint, spec: &PodSpec) -> bool {
    taint.effect != TaintEffect::PreferNoSchedule
        && !spec.tolerations.iter().any(|t| t.tolerates(taint))
}

/// A kubelet can register with taints that AWS knows nothing of, so the group's two newest nodes
/// decide. Older ones have no say, or a wrong guess would outlast any number of purchases.
pub fn origin(survey: &Survey, group: usize, taint: &Taint) -> Origin {
    let cluster = &survey.facts.cluster;
    let from_aws = survey.facts.groups[group].template.as_deref();
    if from_aws.is_some_and(|aws| aws.taints.contains(taint)) {
        return Origin::Launch;
    }
    let has_it = |id: &NodeId| cluster.node(*id).taints.contains(taint);
    let mut newest = survey.groups[group].nodes.clone();
    newest.sort_by_key(|id| (Reverse(cluster.node(*id).created), has_it(id)));
    newest.truncate(2);
    let mut pods = (newest.iter().flat_map(|id| &survey.residents[id.index()]))
        .map(|&pod| cluster.pod(pod))
        .filter(|pod| pod.owner.is_some() && !pod.mirror);

    // A pod that does not tolerate it was there first.
    if !newest.iter().all(has_it) || pods.clone().any(|pod| repels(taint, &pod.spec)) {
        Origin::Hand
    } else if newest.len() > 1
        || from_aws.is_none()
        || pods
            .any(|pod| !pod.is_daemon() && pod.spec.tolerations.iter().any(|t| t.key == taint.key))
    {
        Origin::Launch
    } else {
        Origin::Unknown
    }
}
