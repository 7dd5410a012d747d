//! What was tried, and what came of it.
//!
//! An act that missed its purpose is repeated only after a wait, which doubles with each miss
//! and ends early when its cause changes. This is a stored format: fields may be added with a
//! default, never renamed or retyped.

mod drains;
mod moves;
mod purchases;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::plan::PendingPod;
use ebbtide_model::{Name, Pod, Reason, Timestamp, duration, text};
use serde::{Deserialize, Serialize};

use crate::Planned;
pub use drains::Abandoned;
use drains::{Drain, Spent};
use moves::Move;
pub(crate) use purchases::Caution;
use purchases::Purchase;

const LONGEST_WAIT: Duration = Duration::from_hours(24);
/// After an act that bought a node in vain. It outlasts the default timers, so that nodes are
/// not bought as fast as they are removed.
const FIRST_WAIT_AFTER_PURCHASE: Duration = Duration::from_mins(30);
/// Of each kind. Past this the oldest are forgotten, and may be repeated early.
const MAX_ATTEMPTS: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempts {
    /// By node. A drain is meant to end in the node's termination.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    drains: BTreeMap<Name, Attempt<Drain>>,
    /// By workload. A move is meant to find room on the nodes that stay.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    moves: BTreeMap<String, Attempt<Move>>,
    /// By workload and group. A purchase is meant to give pending pods a node.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    purchases: BTreeMap<String, Attempt<Purchase>>,
    /// By budget: what the drains have taken from it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    spent: BTreeMap<String, Spent>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Attempt<T: Default> {
    /// When the latest try began.
    at: Timestamp,
    /// Its outcome is not known yet.
    open: bool,
    misses: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<Wait>,
    #[serde(flatten)]
    act: T,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wait {
    until: Timestamp,
    /// What went wrong.
    reason: Reason,
}

impl<T: Default> Attempt<T> {
    fn begin(&mut self, now: Timestamp) {
        if !std::mem::replace(&mut self.open, true) {
            self.at = now;
        }
    }

    fn miss(&mut self, now: Timestamp, first: Duration, most: Duration, mut reason: Reason) {
        let until = duration::after(now, duration::doubled(first, self.misses, most.max(first)));
        reason.message = text::truncated(&reason.message, MAX_MESSAGE_BYTES).into();
        (self.open, self.wait) = (false, Some(Wait { until, reason }));
        self.misses = self.misses.saturating_add(1);
    }

    fn wait_in_force(&self, now: Timestamp) -> Option<&Wait> {
        self.wait.as_ref().filter(|wait| wait.until > now)
    }

    /// The misses stay counted, so the next wait is longer all the same.
    fn end_wait(&mut self, now: Timestamp) {
        if let Some(wait) = &mut self.wait {
            wait.until = wait.until.min(now);
        }
    }

    fn last_touched(&self) -> Timestamp {
        self.wait.as_ref().map_or(self.at, |w| w.until.max(self.at))
    }
}

/// The pods without a node, by workload, each with what the plan makes of it.
type Pending<'a> = BTreeMap<String, Vec<(&'a Pod, &'a PendingPod)>>;

impl Attempts {
    /// Judges the open attempts by what this loop found, and opens those that its plan begins.
    /// `retiring` names the nodes whose retirement is under way.
    pub fn judge(&mut self, planned: &Planned, retiring: &BTreeSet<Name>) {
        let (cluster, now) = (&planned.facts.cluster, planned.facts.now);
        let mut pending = Pending::new();
        if !(self.moves.is_empty() && self.purchases.is_empty()) {
            for entry in &planned.plan.pending_pods {
                if let Some(pod) = cluster.find_pod(&entry.pod) {
                    let pods = pending.entry(pod.workload()).or_default();
                    pods.push((pod, entry));
                }
            }
        }
        self.judge_drains(cluster, retiring, now);
        self.judge_moves(cluster, &pending, retiring, now);
        self.judge_purchases(planned, &pending);
        forget_the_old(&mut self.drains, now);
        forget_the_old(&mut self.moves, now);
        forget_the_old(&mut self.purchases, now);
    }

    /// When the last of the waits in force ends.
    pub fn waits_end(&self, now: Timestamp) -> Option<Timestamp> {
        let drains = self.drains.values().map(|a| a.wait_in_force(now));
        let moves = self.moves.values().map(|a| a.wait_in_force(now));
        let purchases = self.purchases.values().map(|a| a.wait_in_force(now));
        let waits = drains.chain(moves).chain(purchases).flatten();
        waits.map(|wait| wait.until).max()
    }
}

fn forget_the_old<K: Ord, T: Default>(attempts: &mut BTreeMap<K, Attempt<T>>, now: Timestamp) {
    attempts.retain(|_, attempt| {
        (attempt.open || attempt.misses > 0)
            && duration::since(attempt.last_touched(), now) < LONGEST_WAIT
    });
    let mut excess = attempts.len().saturating_sub(MAX_ATTEMPTS);
    if excess > 0 {
        let mut times: Vec<_> = attempts.values().map(Attempt::last_touched).collect();
        let newest_to_go = *times.select_nth_unstable(excess - 1).1;
        attempts.retain(|_, attempt| {
            let goes = excess > 0 && attempt.last_touched() <= newest_to_go;
            excess -= usize::from(goes);
            !goes
        });
    }
}

/// Kubernetes stamps objects in whole seconds.
fn is_since(created: Timestamp, at: Timestamp) -> bool {
    created.as_second() >= at.as_second()
}

#[cfg(test)]
mod tests;
