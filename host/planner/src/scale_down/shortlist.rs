//! The candidates that can all go, one after another.

use std::collections::VecDeque;

use ebbtide_model::plan::Decision;
use ebbtide_model::{PodId, Reason};

use super::eligibility::Candidate;
use super::floors::Timing;
use super::{Pass, Unneeded};

impl Pass<'_, '_> {
    /// Leaves the trials with all of them gone, and the floors as they were.
    pub(super) fn shortlist(
        &mut self,
        mut candidates: Vec<Candidate>,
        held: &[PodId],
    ) -> Vec<Unneeded> {
        if candidates.is_empty() {
            return Vec::new();
        }
        // A node that waits for a pod to finish must not use up a floor that one could go under now.
        candidates.sort_by_key(|candidate| candidate.ruling.lasting);
        self.trials
            .avoid(candidates.iter().map(|candidate| candidate.node));
        for &node in &self.survey.leaving {
            self.trials.delete(node);
        }
        self.trials.make_room_for(held.iter().copied());

        let floors_now = self.floors.clone();
        let mut unneeded = Vec::new();
        // By group: candidates whose turn comes when a fuller zone has shrunk.
        let mut deferred: Vec<VecDeque<Candidate>> =
            self.survey.groups.iter().map(|_| VecDeque::new()).collect();
        for candidate in candidates {
            let Some((group, _)) = self.survey.group_of(candidate.node) else {
                continue;
            };
            if !self.has_its_turn(&candidate) {
                deferred[group].push_back(candidate);
                continue;
            }
            let mut next = Some(candidate);
            while let Some(candidate) = next {
                unneeded.extend(self.consider(candidate));
                let due = deferred[group].iter().position(|c| self.has_its_turn(c));
                next = due.and_then(|at| deferred[group].remove(at));
            }
        }
        for candidate in deferred.into_iter().flatten() {
            unneeded.extend(self.consider(candidate));
        }
        for going in unneeded.iter().filter(|unneeded| !unneeded.waiting) {
            self.record_moves(going.node);
        }
        self.floors = floors_now;
        unneeded
    }

    fn has_its_turn(&self, candidate: &Candidate) -> bool {
        self.floors
            .fuller_zone(candidate.node, Timing::InTurn)
            .is_none()
    }

    fn consider(&mut self, Candidate { node, ruling }: Candidate) -> Option<Unneeded> {
        let objection = self
            .floors
            .objection(node)
            .or_else(|| self.floors.rebalance_objection(node))
            .or_else(|| self.quotas.objection(node));
        let trial = match objection {
            Some(reason) => Err(vec![reason]),
            None => self
                .trials
                .empty(node, &ruling.waited_out, self.session, |_| true),
        };
        let plan = &mut self.plans[node.index()];
        plan.reasons = ruling.wait;
        let emptied = match trial {
            Ok(emptied) => emptied,
            Err(reasons) => {
                plan.reasons.extend(reasons);
                return None;
            }
        };
        self.trials.delete(node);
        self.floors.take(node);
        self.quotas.take(node);
        plan.reasons.extend(emptied.wait);
        let known = &self.survey.facts.nodes[node.index()];
        plan.unneeded_since = Some(known.unneeded_since.unwrap_or(self.inputs.now));
        let waiting = !plan.reasons.is_empty();
        if !waiting {
            let (code, message) = match (known.pods.len(), emptied.awaits_deletion) {
                (0, _) => ("Empty", "it has no pods to move".to_owned()),
                (1, false) => ("Underutilized", "its one pod fits elsewhere".to_owned()),
                (pods, false) => ("Underutilized", format!("its {pods} pods fit elsewhere")),
                (_, true) => (
                    "Underutilized",
                    "its pods fit elsewhere, some only once its Node is deleted".to_owned(),
                ),
            };
            plan.decision = Decision::Remove;
            plan.reasons.push(Reason::host(
                code,
                self.inputs.cluster.node(node).object(),
                message,
            ));
        }
        Some(Unneeded { node, waiting })
    }
}
