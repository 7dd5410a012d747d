//! Which pods to evict next. Every answer rests on a fresh look and a recent review that agree.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, Eviction};
use ebbtide_model::{Labels, Name, Pod, Reason, Timestamp, keys};
use ebbtide_planner::{Abandoned, Clearance, Continuation, Review};

use super::{Evictions, Look, Setback};
use crate::clock::Moment;

const REVIEW_LIFE: Duration = Duration::from_secs(15);
/// For loops that fail, and for caches that lag.
const REVIEW_PATIENCE: Duration = Duration::from_mins(5);

#[derive(Debug, PartialEq)]
pub enum Next {
    Evict(Vec<Arc<Pod>>),
    Wait,
    AskPlanner,
    Empty,
}

pub struct Drain {
    /// Those that must be gone before the instance may be, at the last look.
    occupants: Vec<Arc<Pod>>,
    /// Those whose eviction was accepted, or may have been.
    evicted: Vec<Arc<Pod>>,
    last_eviction: Option<Timestamp>,
    progressed: Timestamp,
    review: Option<(Timestamp, Review)>,
    /// Since when no review has covered what the looks show.
    unreviewed: Option<Timestamp>,
}

impl Drain {
    pub fn new(now: Timestamp) -> Self {
        Self {
            occupants: Vec::new(),
            evicted: Vec::new(),
            last_eviction: None,
            progressed: now,
            review: None,
            unreviewed: None,
        }
    }

    pub fn occupants(&self) -> &[Arc<Pod>] {
        &self.occupants
    }

    pub fn last_eviction(&self) -> Option<Timestamp> {
        self.last_eviction
    }

    pub fn progressed(&mut self, at: Timestamp) {
        self.progressed = self.progressed.max(at);
    }

    /// Returns whether it may be what the drain is waiting for.
    pub fn reviewed(&mut self, review: Review, at: Moment) -> bool {
        if review.awaits_replacements {
            self.progressed(at.now);
        }
        let is_repeat = (self.review.as_ref())
            .is_some_and(|(then, last)| *last == review && at.since(*then) <= REVIEW_LIFE);
        self.review = Some((at.now, review));
        self.unreviewed.is_some() && !is_repeat
    }

    /// Returns the pods that have yet to be evicted.
    pub fn take_stock(&mut self, look: &Look, at: Moment) -> Result<Vec<Arc<Pod>>, Reason> {
        if let Some(unreadable) = look.unreadable.first() {
            let message = format!(
                "{} could not be read: {}",
                unreadable.object, unreadable.cause
            );
            return Err(Reason::host("Unreadable", &unreadable.object, message));
        }
        let occupies =
            |pod: &&Arc<Pod>| pod.occupies_node() && !pod.is_stranded_on(&look.node, at.now);
        let mut occupants: Vec<_> = look.pods.iter().filter(occupies).cloned().collect();
        // Large pods first, while there is still room that only they could use.
        occupants.sort_by_key(|pod| {
            Reverse((pod.spec.requests.cpu_millis, pod.spec.requests.memory_bytes))
        });
        let before = std::mem::replace(&mut self.occupants, occupants);

        // With a `nodeName` in their template they land here again, and evicting would never end.
        let is_replacement = |pod: &&Arc<Pod>| {
            let is_sibling =
                |old: &Arc<Pod>| old.namespace == pod.namespace && old.owner == pod.owner;
            pod.owner.is_some()
                && before.iter().all(|old| old.uid != pod.uid)
                && self.evicted.iter().any(is_sibling)
        };
        if let Some(pod) = self.occupants.iter().find(is_replacement) {
            let message = format!(
                "{} came in place of an evicted pod; check its nodeName and tolerations",
                pod.key()
            );
            return Err(Reason::host("PodArrived", pod.object(), message));
        }
        if let Some(pod) = self
            .occupants
            .iter()
            .find(|pod| pod.is_stuck_terminating(at.now))
        {
            let message = format!(
                "{} outstayed its grace period; check its finalizers and its kubelet",
                pod.key()
            );
            return Err(Reason::host("PodStuckTerminating", pod.object(), message));
        }
        let staying = self.occupants.iter().filter(|pod| pod.deletion.is_none());
        Ok(staying.cloned().collect())
    }

    pub fn next(&mut self, look: &Look, was_empty: bool, at: Moment) -> Result<Next, Reason> {
        let node = &look.node;
        if node.taint(keys::HARD_TAINT).is_none() {
            return Err(Reason::host(
                "NodeChanged",
                node.object(),
                "someone took its taint off",
            ));
        }
        let mut due = self.take_stock(look, at)?;
        if let Some(pod) = self.occupants.first().filter(|_| was_empty) {
            return Err(ebbtide_planner::arrived(pod));
        }
        if due.len() < self.occupants.len() {
            self.progressed(at.now);
        }
        let band = |pod: &Arc<Pod>| at.settings.drain.band(pod);
        let lowest = self.occupants.iter().map(band).min();
        due.retain(|pod| Some(band(pod)) == lowest);
        let unreviewed = self.unreviewed.take().unwrap_or(at.now);
        if due.is_empty() && !self.occupants.is_empty() {
            return Ok(Next::Wait);
        }
        let recent = (self.review.as_ref()).filter(|(then, _)| at.since(*then) <= REVIEW_LIFE);
        match recent.map(|(_, review)| &review.continuation) {
            Some(Continuation::Hold(reason)) => {
                self.endure(reason.clone(), at).map(|()| Next::Wait)
            }
            Some(Continuation::Go(cleared)) if self.is_as_judged(look, cleared) => {
                if !due.is_empty() {
                    return Ok(Next::Evict(due));
                }
                self.progressed(at.now);
                Ok(Next::Empty)
            }
            _ if at.since(unreviewed) >= REVIEW_PATIENCE => {
                let message = "no loop has managed to judge it as it is now";
                Err(Reason::host("RemovalFailed", node.object(), message))
            }
            _ => {
                self.unreviewed = Some(unreviewed);
                Ok(Next::AskPlanner)
            }
        }
    }

    fn is_as_judged(&self, look: &Look, cleared: &Clearance) -> bool {
        fn foreign(annotations: &Labels) -> impl Iterator<Item = &(Name, Name)> {
            annotations
                .iter()
                .filter(|(key, _)| !keys::OUR_NODE_ANNOTATIONS.contains(&key.as_str()))
        }
        let was_judged = |pod: &Arc<Pod>| {
            let is_same = |old: &Arc<Pod>| {
                (&old.uid, &old.labels, &old.annotations)
                    == (&pod.uid, &pod.labels, &pod.annotations)
            };
            pod.deletion.is_some() || cleared.pods.iter().any(is_same)
        };
        (&look.node.uid, &look.node.labels) == (&cleared.node.uid, &cleared.node.labels)
            && foreign(&look.node.annotations).eq(foreign(&cleared.node.annotations))
            && self.occupants.iter().all(was_judged)
            // A plan that saw the last pod leave has also seen what became of its replacement.
            && self.occupants.is_empty() == cleared.pods.is_empty()
    }

    pub fn note_evictions(&mut self, evictions: &Evictions) {
        for (pod, result) in evictions.iter().filter(|(pod, _)| pod.occupies_node()) {
            let may_have_left = match result {
                Ok(eviction) => *eviction == Eviction::Accepted,
                Err(error) => error.kind == ErrorKind::Unknown,
            };
            if may_have_left && self.evicted.iter().all(|known| known.uid != pod.uid) {
                self.evicted.push(pod.clone());
            }
        }
    }

    pub fn judge_evictions(&mut self, evictions: &Evictions, at: Moment) -> Result<(), Setback> {
        let mut obstacle = None;
        for (pod, result) in evictions {
            match result {
                Ok(Eviction::Accepted | Eviction::Gone) => {
                    (self.progressed, self.last_eviction) = (at.now, Some(at.now))
                }
                Err(error) if is_refusal(error.kind) => {
                    return Err(Setback::Refused(refused(
                        pod,
                        "was refused",
                        &error.message,
                    )));
                }
                Ok(Eviction::OverBudget(cause)) => obstacle = Some((pod, cause)),
                Err(error) => obstacle = Some((pod, &error.message)),
            }
        }
        let Some((pod, cause)) = obstacle else {
            return Ok(());
        };
        let reason = refused(
            pod,
            "was not accepted within --max-pod-eviction-time",
            cause,
        );
        self.endure(reason, at).map_err(Setback::Refused)
    }

    fn endure(&self, obstacle: Reason, at: Moment) -> Result<(), Reason> {
        match at.since(self.progressed) < at.settings.drain.max_pod_eviction_time {
            true => Ok(()),
            false => Err(obstacle),
        }
    }

    /// `pods` is how many the node had at the start, which may have been under a predecessor.
    pub fn abandoned(&self, reason: Reason, pods: u32) -> Abandoned {
        let is_staying = |pod: &&Arc<Pod>| {
            pod.deletion.is_none() && self.evicted.iter().all(|gone| gone.uid != pod.uid)
        };
        let staying = || self.occupants.iter().filter(is_staying);
        let blamed = self
            .occupants
            .iter()
            .find(|pod| pod.object() == reason.object);
        Abandoned {
            disturbed: !self.evicted.is_empty() || staying().count() < pods as usize,
            obstacle: blamed.or(staying().next()).cloned(),
            reason,
        }
    }
}

/// Judges dry runs. A drain that has begun may have spent a budget itself.
pub fn expect_acceptance(dry_runs: Evictions, has_begun: bool) -> Result<(), Setback> {
    let mut failure = Ok(());
    for (pod, result) in dry_runs {
        let cause = match result {
            Ok(Eviction::OverBudget(cause)) if !has_begun => cause,
            Ok(_) => continue,
            Err(error) if is_refusal(error.kind) => error.message,
            Err(error) => {
                failure = Err(Setback::cluster(error));
                continue;
            }
        };
        return Err(Setback::Refused(refused(&pod, "would be refused", &cause)));
    }
    failure
}

pub fn daemons(look: &Look, had_pods: bool, at: Moment) -> Vec<Arc<Pod>> {
    let by_default = match had_pods {
        true => at.settings.drain.evict_daemons_from_occupied_nodes,
        false => at.settings.drain.evict_daemons_from_empty_nodes,
    };
    let is_due = |pod: &&Arc<Pod>| {
        let wanted = (pod.annotations.get(keys::ENABLE_DAEMONSET_EVICTION))
            .map_or(by_default, |v| v == "true");
        wanted && pod.is_daemon() && !pod.mirror && !pod.is_finished() && pod.deletion.is_none()
    };
    look.pods.iter().filter(is_due).cloned().collect()
}

fn is_refusal(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::Denied | ErrorKind::Refused)
}

fn refused(pod: &Pod, how: &str, cause: &str) -> Reason {
    let message = format!("the eviction of {} {how}: {cause}", pod.key());
    Reason::host("EvictionRefused", pod.object(), message)
}
