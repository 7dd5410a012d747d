//! Workloads whose move made a group grow again, or had its drain called off.
//!
//! The simulation shows that every pod has a place, but the scheduler may give the only place
//! for one pod to another. It would do so every time, whichever of their nodes is drained.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use ebbtide_model::cluster::WorkloadKey;
use ebbtide_model::plan::{self, Outcome, PendingPod};
use ebbtide_model::{ClusterState, Name, Pod, Reason, Timestamp, keys};
use serde::{Deserialize, Serialize};

use super::{Attempts, FIRST_WAIT_AFTER_PURCHASE, LONGEST_WAIT, Pending, is_since};
use crate::scale_up::AWAITING_REOPENING;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Move {
    /// The nodes that its pods are leaving, and those that were to take them.
    from: BTreeSet<Name>,
    to: BTreeSet<Name>,
    /// What all pods of the cluster asked for when it began or missed, and what one of its own does.
    load: i64,
    pod_size: i64,
    replicas: Option<u32>,
}

impl Attempts {
    pub(super) fn moves_began(
        &mut self,
        node: &Name,
        pods: &[Arc<Pod>],
        moves: &[plan::Move],
        cluster: &ClusterState,
        now: Timestamp,
    ) {
        let load = LazyCell::new(|| load(cluster));
        for pod in pods.iter().filter(|pod| pod.owner.is_some()) {
            let workload = pod.workload();
            let replicas = replicas(cluster, &workload);
            let attempt = self.moves.entry(workload).or_default();
            if !attempt.open {
                attempt.act.to.clear();
            }
            attempt.begin(now);
            let (act, key) = (&mut attempt.act, pod.key());
            let planned = moves.iter().find(|planned| planned.pod == key);
            act.to.extend(planned.map(|planned| planned.to.clone()));
            act.from.insert(node.clone());
            (act.load, act.pod_size, act.replicas) = (*load, pod.spec.requests.size(), replicas);
        }
    }

    pub(super) fn judge_moves(
        &mut self,
        cluster: &ClusterState,
        pending: &Pending,
        retiring: &BTreeSet<Name>,
        now: Timestamp,
    ) {
        let load = LazyCell::new(|| load(cluster));
        for (workload, attempt) in &mut self.moves {
            attempt.act.from.retain(|node| retiring.contains(node));
            // Less than half a pod neither takes a place nor makes one.
            let (act, at) = (&attempt.act, attempt.at);
            let (took_room, made_room) = (
                || load.saturating_sub(act.load) > act.pod_size / 2,
                || act.load.saturating_sub(*load) > act.pod_size / 2,
            );
            let is_scaled = replicas(cluster, workload) != act.replicas;
            let mut replacements = (pending.get(workload).into_iter().flatten())
                .filter(|(pod, _)| is_since(pod.created, at))
                .map(|(_, entry)| *entry)
                .peekable();
            if !attempt.open {
                if attempt.wait_in_force(now).is_some() && (is_scaled || made_room()) {
                    attempt.end_wait(now);
                }
            } else if replacements.peek().is_none() {
                attempt.open = !act.from.is_empty();
            } else if let Some((code, cause)) = replacements.find_map(lack_of_room) {
                if is_scaled || took_room() || act.to.iter().any(|to| is_lost(cluster, to)) {
                    attempt.open = false;
                } else {
                    attempt.act.load = *load;
                    let reason = Reason::host(code, workload, cause);
                    attempt.miss(now, FIRST_WAIT_AFTER_PURCHASE, LONGEST_WAIT, reason);
                }
            }
        }
    }

    /// Why none of these pods' nodes is drained yet.
    pub(crate) fn move_wait<'a>(
        &self,
        mut pods: impl Iterator<Item = &'a Pod>,
        now: Timestamp,
    ) -> Option<Reason> {
        self.moves.values().find_map(|a| a.wait_in_force(now))?;
        let wait = pods.find_map(|pod| self.moves.get(&pod.workload())?.wait_in_force(now))?;
        let message = format!(
            "when {} was last moved, {}, so it stays put until {:.0}, or until it is scaled or \
             room is freed",
            wait.reason.object, wait.reason.message, wait.until
        );
        Some(Reason {
            message,
            ..wait.reason.clone()
        })
    }

    /// The nodes being drained of pods that this one may replace.
    pub(crate) fn moved_from(&self, pod: &Pod) -> impl Iterator<Item = &Name> {
        let attempt = (!self.moves.is_empty()).then(|| self.moves.get(&pod.workload()));
        let attempt = attempt.flatten().filter(|a| is_since(pod.created, a.at));
        attempt.into_iter().flat_map(|attempt| &attempt.act.from)
    }
}

/// The reason code and the cause, if the nodes that stay have no place for this replacement.
fn lack_of_room(entry: &PendingPod) -> Option<(&'static str, &'static str)> {
    if entry.outcome == Outcome::ScaleUp {
        let cause = "the scheduler left it in need of a new node";
        return Some(("MoveCausedGrowth", cause));
    }
    let is_recalled = entry.reasons.iter().any(|r| r.code == AWAITING_REOPENING);
    is_recalled.then_some(("ReplacementUnplaced", "its node had to be reopened for it"))
}

/// Through no drain of ours.
fn is_lost(cluster: &ClusterState, node: &str) -> bool {
    let node = cluster.find_node(node).map(|id| cluster.node(id));
    node.is_none_or(|node| {
        (!node.ready || node.unschedulable) && node.annotations.get(keys::REMOVAL).is_none()
    })
}

/// A drain leaves this as it is: an evicted pod counts until its replacement does.
fn load(cluster: &ClusterState) -> i64 {
    let is_stateful = |pod: &Pod| pod.owner.as_ref().is_some_and(|o| o.kind == "StatefulSet");
    (cluster.pods.iter())
        .filter(|pod| pod.occupies_node() && (pod.deletion.is_none() || is_stateful(pod)))
        .fold(0, |sum, pod| sum.saturating_add(pod.spec.requests.size()))
}

fn replicas(cluster: &ClusterState, workload: &str) -> Option<u32> {
    let (kind, rest) = workload.split_once('/')?;
    let (namespace, name) = rest.split_once('/')?;
    let key = WorkloadKey {
        namespace: namespace.into(),
        kind: kind.into(),
        name: name.into(),
    };
    cluster.workloads.get(&key)?.replicas
}
