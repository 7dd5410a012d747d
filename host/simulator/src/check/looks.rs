//! What one process has read, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{ClusterState, Group, Name, Pod, keys};

use super::is_tenant;
use crate::time::timestamp;
use crate::world::{Process, Scene};

/// How long a read counts as fresh.
pub const FRESH: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Looks {
    pub snapshot: ClusterState,
    /// The groups of the latest listing.
    pub listed: BTreeSet<Name>,
    /// Each group as last seen, in a listing or by itself.
    pub groups: BTreeMap<Name, Group>,
    pub group_reads: BTreeMap<Name, Look<Group>>,
    /// By node.
    pub pod_reads: BTreeMap<Name, Look<PodsSeen>>,
    pub registered: Option<Look<BTreeSet<Name>>>,
}

pub struct Look<T> {
    at: Duration,
    saw: T,
}

#[derive(Clone)]
pub struct PodsSeen {
    pub was_tainted: bool,
    pub uids: BTreeSet<Name>,
    /// One of the pods that kept the node from being empty.
    pub tenant: Option<Arc<Pod>>,
}

impl<T> Look<T> {
    /// Time spent frozen does not count: no process can see that coming.
    pub fn if_fresh(&self, now: Duration, process: &Process) -> Option<&T> {
        let frozen = process
            .stall
            .end
            .min(now)
            .saturating_sub(process.stall.start.max(self.at));
        (now - self.at <= FRESH + frozen).then_some(&self.saw)
    }
}

impl Looks {
    pub fn read_listing(&mut self, groups: &[Group]) {
        self.listed = groups.iter().map(|group| group.name.clone()).collect();
        self.groups = groups.iter().map(|g| (g.name.clone(), g.clone())).collect();
    }

    pub fn read_group(&mut self, group: &Group, at: Duration) {
        self.groups.insert(group.name.clone(), group.clone());
        self.group_reads.insert(
            group.name.clone(),
            Look {
                at,
                saw: group.clone(),
            },
        );
    }

    pub fn read_registered(&mut self, instances: &[Name], at: Duration) {
        self.registered = Some(Look {
            at,
            saw: instances.iter().cloned().collect(),
        });
    }

    pub fn read_pods(&mut self, scene: &Scene, name: &str) {
        let node = scene.kube.node(name);
        let pods = || scene.kube.pods_on(name).map(|entry| &entry.pod);
        // A dead kubelet never confirms a deletion.
        let is_abandoned = |pod: &Pod| {
            node.is_some_and(|node| !node.ready)
                && pod.deletion.is_some_and(|end| end <= timestamp(scene.now))
        };
        let saw = PodsSeen {
            was_tainted: node.is_some_and(|node| node.taint(keys::HARD_TAINT).is_some()),
            uids: pods().map(|pod| pod.uid.clone()).collect(),
            tenant: pods()
                .find(|pod| is_tenant(pod) && !is_abandoned(pod))
                .cloned(),
        };
        self.pod_reads
            .insert(name.into(), Look { at: scene.now, saw });
    }
}
