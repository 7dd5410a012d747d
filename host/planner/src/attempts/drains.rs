//! Drains that were undone, and the budgets that drains have spent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Budget, ClusterState, Name, Pod, Reason, Settings, Timestamp, duration, plan};
use serde::{Deserialize, Serialize};

use super::{Attempts, LONGEST_WAIT};

/// How long after an evicted pod's grace period its replacement may still be starting.
const REPLACEMENT_TIME: Duration = Duration::from_mins(30);
/// For a drain that evicted nothing, which costs little to try again.
const LONGEST_WAIT_IF_HARMLESS: Duration = Duration::from_mins(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Drain {
    /// `namespace/name` and UID of a pod that stood in the way. The wait ends when it has left.
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<(String, Name)>,
    /// A snapshot has had that pod, so one that lacks it is not merely behind.
    seen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Spent {
    pods: u32,
    until: Timestamp,
}

/// How a retirement ended, if not in a termination.
#[derive(Clone, Debug, PartialEq)]
pub struct Abandoned {
    pub reason: Reason,
    /// Some pod was evicted.
    pub disturbed: bool,
    /// The pod to blame if that is on the node, or else any that is staying there.
    pub obstacle: Option<Arc<Pod>>,
}

impl Attempts {
    /// The node has been closed with these pods on it. Their budgets count as spent from now on,
    /// so that this is stored before the first eviction.
    pub fn drain_began(
        &mut self,
        node: &Name,
        pods: &[Arc<Pod>],
        moves: &[plan::Move],
        cluster: &ClusterState,
        now: Timestamp,
    ) {
        let attempt = self.drains.entry(node.clone()).or_default();
        // A predecessor has counted it already.
        if attempt.open || attempt.wait_in_force(now).is_some() {
            return;
        }
        attempt.begin(now);
        for pod in pods {
            self.spend(pod, 1, cluster, now);
        }
        self.moves_began(node, pods, moves, cluster, now);
    }

    /// `ends` is the end of its grace period.
    pub fn evicted(&mut self, pod: &Pod, cluster: &ClusterState, ends: Timestamp) {
        self.spend(pod, 0, cluster, ends);
    }

    fn spend(&mut self, pod: &Pod, pods: u32, cluster: &ClusterState, at: Timestamp) {
        for budget in cluster.budgets.iter().filter(|b| selects(b, pod)) {
            let spent = self.spent.entry(budget.key()).or_default();
            spent.pods = spent.pods.saturating_add(pods).max(1);
            spent.until = spent.until.max(duration::after(at, REPLACEMENT_TIME));
        }
    }

    pub fn drain_abandoned(
        &mut self,
        node: &Name,
        how: &Abandoned,
        settings: &Settings,
        now: Timestamp,
    ) {
        let attempt = self.drains.entry(node.clone()).or_default();
        // A predecessor gave it up, and died before it had reopened the node.
        if attempt.wait_in_force(now).is_some() {
            return;
        }
        let first = (settings.scale_down.recheck_timeout).max(Duration::from_secs(1));
        let most = match how.disturbed {
            true => LONGEST_WAIT,
            false => LONGEST_WAIT_IF_HARMLESS,
        };
        attempt.begin(now);
        attempt.miss(now, first, most, how.reason.clone());
        attempt.act.seen = false;
        attempt.act.obstacle = (how.obstacle.as_ref()).map(|pod| (pod.key(), pod.uid.clone()));
    }

    pub(super) fn judge_drains(
        &mut self,
        cluster: &ClusterState,
        retiring: &BTreeSet<Name>,
        now: Timestamp,
    ) {
        self.spent.retain(|_, spent| spent.until > now);
        self.forget_unrecoverable_budgets(cluster, retiring);
        self.drains.retain(|name, attempt| {
            attempt.open &= retiring.contains(name);
            let is_there = |(key, uid): &(String, Name)| {
                let pod = cluster.find_pod(key);
                pod.is_some_and(|pod| pod.uid == *uid && !pod.is_finished())
            };
            match attempt.act.obstacle.as_ref().map(is_there) {
                Some(false) if attempt.act.seen => attempt.end_wait(now),
                is_there => attempt.act.seen = is_there == Some(true),
            }
            // Names come back with new nodes.
            let node = cluster.find_node(name).map(|id| cluster.node(id));
            node.is_some_and(|node| node.created <= attempt.at)
        });
    }

    /// One that allows nothing with all its pods healthy has lost replicas, and nodes that waited
    /// for it would use up their group's floor in vain. During a drain it can look so for a
    /// moment, between a pod and its replacement.
    fn forget_unrecoverable_budgets(&mut self, cluster: &ClusterState, retiring: &BTreeSet<Name>) {
        if self.spent.is_empty() {
            return;
        }
        let is_short_of_replicas = |budget: &&Arc<Budget>| {
            budget.disruptions_allowed <= 0
                && (budget.expected_pods..=budget.desired_healthy).contains(&budget.current_healthy)
        };
        for budget in cluster.budgets.iter().filter(is_short_of_replicas) {
            let key = budget.key();
            let is_draining = |pod: &Arc<Pod>| {
                (pod.node.as_ref()).is_some_and(|node| retiring.contains(node))
                    && selects(budget, pod)
            };
            if self.spent.contains_key(&key) && !cluster.pods.iter().any(is_draining) {
                self.spent.remove(&key);
            }
        }
    }

    /// Why the node is not drained again yet.
    pub(crate) fn drain_wait(&self, node: &str, now: Timestamp) -> Option<Reason> {
        let wait = self.drains.get(node)?.wait_in_force(now)?;
        let message = format!(
            "its removal was abandoned, and is not tried again until {:.0}: {}",
            wait.until, wait.reason.message
        );
        Some(Reason {
            message,
            ..wait.reason.clone()
        })
    }

    /// How many of the budget's pods our drains may have left unhealthy.
    pub(crate) fn spent_of(&self, budget: &Budget) -> u32 {
        match self.spent.is_empty() {
            true => 0,
            false => self.spent.get(&budget.key()).map_or(0, |spent| spent.pods),
        }
    }
}

fn selects(budget: &Budget, pod: &Pod) -> bool {
    budget.namespace == pod.namespace
        && (budget.selector.as_ref()).is_some_and(|selector| selector.matches(&pod.labels))
}
