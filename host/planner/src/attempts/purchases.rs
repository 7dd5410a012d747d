//! Nodes that were bought for pods, and removed again unused while those pods still waited.

use std::collections::BTreeSet;

use ebbtide_model::plan::{NodeState, Outcome, PendingPod};
use ebbtide_model::{Name, NodeId, Pod, Reason, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Attempts, FIRST_WAIT_AFTER_PURCHASE, LONGEST_WAIT, Pending, is_since};
use crate::Planned;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Purchase {
    workload: String,
    group: Name,
    /// The nodes are on their way, or stand empty.
    awaited: bool,
    /// Those that stood empty while its pods found no place. Other pods may have come since.
    useless: BTreeSet<Name>,
}

/// How far a group may grow for a workload, given what came of that before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Caution {
    None,
    /// One node, to see whether it helps now.
    OneNode,
    /// That node has been bought.
    AwaitOutcome,
    WaitUntil(Timestamp),
}

fn key(workload: &str, group: &str) -> String {
    format!("{workload} {group}")
}

impl Attempts {
    pub(super) fn judge_purchases(&mut self, planned: &Planned, pending: &Pending) {
        let Planned { plan, facts, .. } = planned;
        let (cluster, now) = (&facts.cluster, facts.now);
        self.purchases.retain(|_, attempt| {
            let Purchase {
                workload, group, ..
            } = &attempt.act;
            let Some(waiting) = pending.get(workload) else {
                return false;
            };
            if !attempt.open {
                return true;
            }
            let members: Vec<NodeId> = (cluster.node_ids())
                .filter(|id| plan.nodes[id.index()].group.as_ref() == Some(group))
                .collect();
            let pods = |id: &NodeId| facts.nodes[id.index()].pods.iter();
            // One that came of another order would not take them either, and is no better a try.
            let is_unused = |id: &&NodeId| {
                pods(id).all(|pod| facts.pods[pod.index()].expendable)
                    && facts.nodes[id.index()].state == NodeState::Ready
                    && !cluster.node(**id).unschedulable
            };
            let unused: Vec<&NodeId> = members.iter().filter(is_unused).collect();
            let is_bought = |id: &&NodeId| is_since(cluster.node(**id).created, attempt.at);
            let stands_empty = unused.iter().any(is_bought);
            let mut placed = members.iter().filter(is_bought).flat_map(pods);
            if attempt.misses > 0 && placed.any(|&pod| cluster.pod(pod).workload() == *workload) {
                (attempt.misses, attempt.wait) = (0, None);
            }

            let is_unserved = |(pod, entry): &(&Pod, &PendingPod)| {
                pod.unschedulable && matches!(entry.outcome, Outcome::Stuck | Outcome::ScaleUp)
            };
            let is_unserved = waiting.iter().any(is_unserved);
            let (workload, group) = (workload.clone(), group.clone());
            let name = |id: NodeId| cluster.node(id).name.clone();
            let useless = &mut attempt.act.useless;
            useless.extend(unused.iter().filter(|_| is_unserved).map(|&&id| name(id)));
            useless.retain(|node| {
                let on_it = cluster
                    .find_node(node)
                    .map(|id| facts.nodes[id.index()].pods.iter());
                on_it.is_some_and(|mut pods| {
                    pods.all(|&pod| cluster.pod(pod).workload() != workload)
                })
            });
            if is_unserved
                && (planned.actions.removals.iter()).any(|r| useless.contains(&name(r.node)))
            {
                useless.clear();
                let cause = format!("a node of {group} was bought for it, and went unused");
                let reason = Reason::host("PurchaseMissed", workload, cause);
                attempt.miss(now, FIRST_WAIT_AFTER_PURCHASE, LONGEST_WAIT, reason);
            } else {
                let is_coming = (plan.groups.iter()).any(|g| g.name == group && g.upcoming > 0);
                attempt.act.awaited = is_coming || stands_empty;
                attempt.open =
                    attempt.act.awaited || is_unserved || !attempt.act.useless.is_empty();
            }
            true
        });

        let served = plan.pending_pods.iter().filter_map(|entry| {
            let group = entry.group.as_ref()?;
            Some((&**cluster.find_pod(&entry.pod)?, group))
        });
        let ordered_for = planned.actions.ordered_for.iter();
        let served = served.chain(ordered_for.map(|(pod, group)| (&**cluster.pod(*pod), group)));
        let mut previous: Option<(&Pod, &Name)> = None;
        for (pod, group) in served {
            let same = previous.replace((pod, group));
            if same.is_some_and(|(p, g)| pod.owner.is_some() && p.is_twin_of(pod) && g == group) {
                continue;
            }
            let (workload, group) = (pod.workload(), group.clone());
            let attempt = self.purchases.entry(key(&workload, &group)).or_default();
            (attempt.act.workload, attempt.act.group, attempt.act.awaited) =
                (workload, group, true);
            attempt.begin(now);
        }
    }

    /// `fits_now` says that the pod's neighbours kept it off the unused node, and no longer would.
    pub(crate) fn caution(
        &self,
        pod: &Pod,
        group: &str,
        fits_now: bool,
        now: Timestamp,
    ) -> Caution {
        let missed = (!self.purchases.is_empty())
            .then(|| self.purchases.get(&key(&pod.workload(), group)))
            .flatten()
            .filter(|attempt| attempt.misses > 0);
        match missed {
            None => Caution::None,
            Some(attempt) if attempt.open && attempt.act.awaited => Caution::AwaitOutcome,
            Some(attempt) => match attempt.wait_in_force(now).filter(|_| !fits_now) {
                Some(wait) => Caution::WaitUntil(wait.until),
                None => Caution::OneNode,
            },
        }
    }
}
