//! Retirements under way, judged again on every loop. A drain evicts only what this clears.

use ebbtide_model::policy::Ruling;
use ebbtide_model::{Lifecycle, NodeId, Pod, PodId, Reason, keys};

use super::Pass;
use super::trial::Emptied;
use crate::survey::Survey;
use crate::{Clearance, Continuation, Inputs, RetirementUnderWay, Review};

/// The retirements that can still be called off, oldest first.
fn uncommitted<'a>(inputs: &Inputs<'a>) -> Vec<(NodeId, &'a RetirementUnderWay)> {
    let mut open: Vec<_> = (inputs.memory.retirements.iter())
        .filter(|(_, retirement)| !retirement.committed)
        .filter_map(|(name, retirement)| Some((inputs.cluster.find_node(name)?, retirement)))
        .collect();
    open.sort_by_key(|(id, retirement)| (retirement.started, *id));
    open
}

/// `None` if no managed group lists its instance.
fn is_live(survey: &Survey, id: NodeId) -> Option<bool> {
    let instance = survey.instances[id.index()].as_ref()?;
    Some(instance.lifecycle.is_live())
}

fn review(survey: &Survey, id: NodeId, judge: impl FnOnce() -> Continuation) -> Review {
    let lifecycle = survey.instances[id.index()].as_ref().map(|i| i.lifecycle);
    Review {
        node: survey.facts.cluster.node(id).name.clone(),
        continuation: match lifecycle {
            Some(Lifecycle::Leaving) => Continuation::Leaving,
            _ => judge(),
        },
        awaits_replacements: awaits_replacements(survey, id),
    }
}

/// For a loop without a working policy. One such loop undoes no drain, but none goes on.
pub fn hold_all(inputs: &Inputs, survey: &Survey, reason: &Reason) -> Vec<Review> {
    let hold = |(id, _)| review(survey, id, || Continuation::Hold(reason.clone()));
    uncommitted(inputs).into_iter().map(hold).collect()
}

fn awaits_replacements(survey: &Survey, id: NodeId) -> bool {
    let facts = &survey.facts;
    let pods = facts.nodes[id.index()].pods.iter();
    let spent: Vec<u32> = (pods.flat_map(|&pod| facts.budgets_of(pod)).copied())
        .filter(|&budget| facts.budget_spent_by_us[budget as usize] > 0)
        .collect();
    let is_in_transit = |pod: PodId| {
        let twin = facts.twin_of(pod);
        facts.pods[pod.index()].node.is_some()
            && !twin.is_finished()
            && !twin.is_stuck_terminating(facts.now)
            && (!twin.ready || twin.deletion.is_some())
            && facts.budgets_of(pod).iter().any(|b| spent.contains(b))
    };
    !spent.is_empty() && facts.cluster.pod_ids().any(is_in_transit)
}

impl Pass<'_, '_> {
    /// Also books room for the pods of every leaving node, and counts it against the floors.
    /// `recalled` pairs nodes with pods that have found no other place.
    pub(super) fn review_retirements(&mut self, recalled: &[(NodeId, PodId)]) -> Vec<Review> {
        let (survey, open) = (self.survey, uncommitted(self.inputs));
        for &id in &survey.leaving {
            let is_open = open.iter().any(|(node, _)| *node == id);
            if !is_open || is_live(survey, id) == Some(false) {
                self.trials.make_room_for(self.trials.movers(id));
                if is_live(survey, id) == Some(true) {
                    self.floors.take(id);
                    // It may yet stay, or be open already, so its pins still count.
                    self.judge(id);
                }
            }
        }

        let mut reviews = Vec::new();
        for (id, retirement) in open {
            let homeless = recalled.iter().find(|(node, _)| *node == id);
            let review = review(survey, id, || {
                let ruling = self.judge(id);
                match homeless {
                    Some(&(_, pod)) => Continuation::Stop(self.reopened_for(id, pod)),
                    None => self.continuation(id, retirement, ruling),
                }
            });
            // Until it has been rolled back, even a refused retirement may yet go through.
            if is_live(survey, id) == Some(true) {
                self.floors.take(id);
                self.record_moves(id);
                self.trials.expect_moves_from(id);
            }
            if let Continuation::Hold(reason) | Continuation::Stop(reason) = &review.continuation {
                self.plans[id.index()].reasons.push(reason.clone());
            }
            reviews.push(review);
        }
        reviews
    }

    fn continuation(
        &mut self,
        id: NodeId,
        retirement: &RetirementUnderWay,
        ruling: Ruling,
    ) -> Continuation {
        let cluster = &self.inputs.cluster;
        let lasting_wait = ruling.wait.first().filter(|_| ruling.lasting);
        let pods = &self.survey.facts.nodes[id.index()].pods;
        let newcomer = pods.first().filter(|_| !retirement.drains);
        let objection = (self.lasting_objection(id))
            .or_else(|| ruling.keep.first().or(lasting_wait).cloned())
            .or_else(|| newcomer.map(|&pod| arrived(cluster.pod(pod))))
            .or_else(|| self.earlier_miss(id))
            .or_else(|| self.slow_deletion(id))
            .or_else(|| self.floors.objection(id));
        if let Some(reason) = objection {
            return Continuation::Stop(reason);
        }
        let accept = |emptied: &Emptied| retirement.awaits_deletion || !emptied.awaits_deletion;
        self.trials.prefer(id, &retirement.moves);
        match self.trials.empty(id, &[], self.session, accept) {
            Ok(emptied) => match (ruling.wait.into_iter().chain(emptied.wait).next())
                .or_else(|| self.awaited_taint(id))
            {
                Some(wait) => Continuation::Hold(wait),
                None => Continuation::Go(Clearance {
                    node: cluster.node(id).clone(),
                    pods: pods.iter().map(|&pod| cluster.pod(pod).clone()).collect(),
                }),
            },
            Err(reasons) => Continuation::Stop(reasons.into_iter().next().unwrap_or_else(|| {
                let message = "its pods no longer fit elsewhere while its Node exists";
                Reason::host("NoPlaceToMove", cluster.node(id).object(), message)
            })),
        }
    }

    /// The trials take every retiring node to be closed. To the scheduler it is a spread domain
    /// until it has its taint, which may never come.
    fn awaited_taint(&self, id: NodeId) -> Option<Reason> {
        let cluster = &self.inputs.cluster;
        let mut movers = self.trials.movers(id).map(|pod| cluster.pod(pod));
        let pod = movers.find(|pod| pod.spec.spread.iter().any(|spread| spread.honors_taints))?;
        let others = uncommitted(self.inputs)
            .into_iter()
            .filter(|(other, _)| *other != id);
        let open = others
            .map(|(other, _)| cluster.node(other))
            .find(|node| node.taint(keys::HARD_TAINT).is_none())?;
        let message = format!(
            "{} may have no place until {} has been tainted for its own removal",
            pod.key(),
            open.name
        );
        Some(Reason::host("NoPlaceToMove", pod.object(), message))
    }

    fn reopened_for(&self, id: NodeId, pod: PodId) -> Reason {
        let (node, pod) = (self.inputs.cluster.node(id), self.inputs.cluster.pod(pod));
        let mut sources = self.inputs.memory.attempts.moved_from(pod);
        let (code, cause) = match sources.any(|source| *source == node.name) {
            true => (
                "ReplacementUnplaced",
                "came in place of an evicted pod, and the scheduler found it no other node",
            ),
            false => (
                "NeededAfterDrain",
                "fits there now that it is empty, and no group can grow for it",
            ),
        };
        Reason::host(code, pod.object(), format!("{} {cause}", pod.key()))
    }
}

/// Why a node that was to go empty stays.
pub fn arrived(pod: &Pod) -> Reason {
    let message = format!("{} arrived after the node was found empty", pod.key());
    Reason::host("PodArrived", pod.object(), message)
}
