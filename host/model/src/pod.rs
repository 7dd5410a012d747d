//! A Pod, reduced to what decisions need.
//!
//! Replicas share their labels, annotations, owner and [`PodSpec`] by pointer. Sharing
//! saves memory and lets indexes work per shape, but no result may depend on it.

use std::sync::Arc;
use std::time::Duration;

use crate::labels::NodeSelector;
use crate::{Labels, Name, Resources, Selector, Taint, TaintEffect, Timestamp, duration, keys};

/// How long past its grace period a pod may take to disappear.
const TERMINATION_SLACK: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
    pub labels: Labels,
    pub annotations: Labels,
    /// The controlling owner; `None` for a bare pod.
    pub owner: Option<Arc<Owner>>,
    pub spec: Arc<PodSpec>,
    /// PersistentVolumeClaims in the pod's namespace, generic ephemeral ones included.
    pub claims: Box<[Name]>,
    pub node: Option<Name>,
    pub nominated_node: Option<Name>,
    pub phase: Phase,
    pub ready: bool,
    /// The scheduler tried and found no place (`PodScheduled=False`, `Unschedulable`).
    pub unschedulable: bool,
    pub mirror: bool,
    pub created: Timestamp,
    /// The deletionTimestamp, which is the *end* of the grace period.
    pub deletion: Option<Timestamp>,
}

impl Pod {
    /// `namespace/name`.
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// `Pod/namespace/name`, as reasons name it.
    pub fn object(&self) -> String {
        format!("Pod/{}/{}", self.namespace, self.name)
    }

    /// What one would edit to change the pod: `ReplicaSet/namespace/name`, or the pod itself.
    pub fn workload(&self) -> String {
        match &self.owner {
            Some(owner) => format!("{}/{}/{}", owner.kind, self.namespace, owner.name),
            None => self.object(),
        }
    }

    /// If so, the two have the same namespace, annotations, owner, spec and state. Their names,
    /// labels, claims, nodes and ages may differ. It misses likeness that is not shared by pointer.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let state = |pod: &Self| (pod.phase, pod.ready, pod.mirror, pod.deletion);
        Arc::ptr_eq(&self.spec, &other.spec)
            && self.annotations.address() == other.annotations.address()
            && self.owner == other.owner
            && self.namespace == other.namespace
            && state(self) == state(other)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    pub fn is_daemon(&self) -> bool {
        self.owner.as_ref().is_some_and(|o| o.kind == "DaemonSet")
            || self.annotations.get(keys::DAEMONSET_POD) == Some("true")
    }

    /// Whether the pod must leave before its node counts as empty.
    pub fn occupies_node(&self) -> bool {
        !(self.is_finished() || self.mirror || self.is_daemon())
    }

    pub fn is_stuck_terminating(&self, now: Timestamp) -> bool {
        self.deletion
            .is_some_and(|deadline| duration::since(deadline, now) > TERMINATION_SLACK)
    }

    /// Deleted and past its grace on an unready node, whose kubelet will never confirm it.
    pub fn is_stranded_on(&self, node: &crate::Node, now: Timestamp) -> bool {
        !node.ready && self.deletion.is_some_and(|deadline| deadline < now)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    /// The API group: `apps`, `batch`, or empty for core.
    pub api_group: Name,
    pub kind: Name,
    pub name: Name,
}

/// What the scheduler and the drain rules read of a pod's spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSpec {
    /// What the pod takes on its node: init containers, sidecars, overhead, pod-level
    /// resources and resizes are already counted.
    pub requests: Resources,
    pub node_selector: Selector,
    pub node_affinity: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    /// `DoNotSchedule` constraints only, with `matchLabelKeys` merged in.
    pub spread: Vec<SpreadConstraint>,
    /// Required terms only, with `matchLabelKeys` and `mismatchLabelKeys` merged in.
    pub affinity: Vec<AffinityTerm>,
    pub anti_affinity: Vec<AffinityTerm>,
    pub host_ports: Vec<HostPort>,
    /// IDs of inline `awsElasticBlockStore` volumes.
    pub inline_ebs_volumes: Vec<Name>,
    pub local_volumes: Vec<LocalVolume>,
    pub priority: i32,
    /// `preemptionPolicy: Never`.
    pub never_preempts: bool,
    /// Empty for the default scheduler.
    pub scheduler: Name,
    /// It has scheduling gates.
    pub gated: bool,
    /// `terminationGracePeriodSeconds`; Kubernetes reads `None` as 30.
    pub grace_seconds: Option<u32>,
    /// Names a placement constraint that is not modelled, which makes the pod immovable.
    pub unmodelled: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Toleration {
    /// Empty matches every key.
    pub key: Name,
    /// `None` for the operator `Exists`.
    pub value: Option<Name>,
    /// `None` matches every effect.
    pub effect: Option<TaintEffect>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && self.value.as_ref().is_none_or(|v| *v == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpreadConstraint {
    pub topology_key: Name,
    pub max_skew: u32,
    pub min_domains: u32,
    pub selector: Option<Selector>,
    /// `nodeAffinityPolicy: Honor`, the default.
    pub honors_affinity: bool,
    /// `nodeTaintsPolicy: Honor`; the default is `Ignore`.
    pub honors_taints: bool,
}

/// With no `namespaces` and no `namespace_selector`, a term means its pod's own namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    pub topology_key: Name,
    pub selector: Option<Selector>,
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub protocol: Name,
    pub port: u16,
    /// `None` for every address (`0.0.0.0`).
    pub ip: Option<Name>,
}

/// A volume whose data is lost with the node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocalVolume {
    pub name: Name,
    pub kind: LocalVolumeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LocalVolumeKind {
    HostPath,
    DiskEmptyDir,
    MemoryEmptyDir,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_that_decisions_could_tell_apart_is_no_twin() {
        let first = Pod::default();
        let is_twin_after = |change: fn(&mut Pod)| {
            let mut second = first.clone();
            change(&mut second);
            second.is_twin_of(&first)
        };
        assert!(is_twin_after(|pod| pod.node = Some("other".into())));
        let changes: [fn(&mut Pod); 8] = [
            |pod| pod.namespace = "kube-system".into(),
            |pod| pod.annotations = pod.annotations.with("a", Some("b")),
            |pod| pod.owner = Some(Arc::default()),
            |pod| Arc::make_mut(&mut pod.spec).priority = -20,
            |pod| pod.phase = Phase::Failed,
            |pod| pod.ready = true,
            |pod| pod.mirror = true,
            |pod| pod.deletion = Some(Timestamp::UNIX_EPOCH),
        ];
        assert_eq!(changes.map(is_twin_after), [false; 8]);
    }
}
