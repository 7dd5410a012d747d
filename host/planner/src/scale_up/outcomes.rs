//! What became of each unbound pod, and how the plan says it.

use std::sync::Arc;

use ebbtide_model::plan::{Outcome, PendingPod, ScaleUp};
use ebbtide_model::policy::Facts;
use ebbtide_model::{NodeId, PodId, Reason};

use super::{AWAITING_REOPENING, Growth};

/// Where a pod found room. Groups are positions in [`Facts::groups`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Landing {
    Existing(NodeId),
    /// On a real node, once a Node that is being removed has been deleted.
    Held,
    /// On a node that is being drained, once that is open again.
    Reopened(NodeId),
    Upcoming(usize),
    New(usize),
}

pub struct Outcomes<'a> {
    facts: &'a Facts,
    pub landed: Vec<(PodId, Landing)>,
    others: Vec<(PodId, Outcome, Arc<[Reason]>)>,
}

impl<'a> Outcomes<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            landed: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn land(&mut self, pod: PodId, landing: Landing) {
        self.landed.push((pod, landing));
    }

    pub fn ignore(&mut self, pod: PodId, reason: Reason) {
        self.settle(pod, Outcome::Ignored, [reason].into());
    }

    pub fn settle(&mut self, pod: PodId, outcome: Outcome, reasons: Arc<[Reason]>) {
        self.others.push((pod, outcome, reasons));
    }

    pub fn into_growth(mut self, scale_ups: Vec<ScaleUp>, warnings: Vec<String>) -> Growth {
        let mut growth = Growth {
            scale_ups,
            warnings,
            ..Growth::default()
        };
        let mut entries = Vec::new();
        let mut enter = |pod: PodId, outcome, group, reasons| {
            let entry = PendingPod {
                pod: self.facts.cluster.pod(pod).key(),
                outcome,
                group,
                reasons,
            };
            entries.push((pod, entry));
        };
        self.landed.sort_by_key(|&(pod, landing)| (landing, pod));
        for together in self.landed.chunk_by(|a, b| a.1 == b.1) {
            let landing = together[0].1;
            let reasons: Arc<[Reason]> = [describe(self.facts, landing)].into();
            for &(pod, _) in together {
                let (mut outcome, mut grows) = (Outcome::Fits, None);
                match landing {
                    Landing::Existing(node) => growth.booked.push((pod, node)),
                    Landing::Held => growth.held.push(pod),
                    Landing::Reopened(node) => growth.recalled.push((node, pod)),
                    Landing::Upcoming(_) => {}
                    Landing::New(group) => {
                        outcome = Outcome::ScaleUp;
                        grows = Some(self.facts.groups[group].name.clone());
                    }
                }
                enter(pod, outcome, grows, reasons.clone());
            }
        }
        for (pod, outcome, reasons) in self.others {
            enter(pod, outcome, None, reasons);
        }
        entries.sort_by_key(|(pod, _)| *pod);
        growth.pending_pods = entries.into_iter().map(|(_, entry)| entry).collect();
        growth
    }
}

fn describe(facts: &Facts, landing: Landing) -> Reason {
    let about_group = |code, group: usize, which| {
        let name = &facts.groups[group].name;
        let message = format!("it fits on a node of {name} that {which}");
        Reason::host(code, format!("Group/{name}"), message)
    };
    match landing {
        Landing::Existing(node) => {
            let name = &facts.cluster.node(node).name;
            let message = format!("it fits on {name}, so it waits only for the scheduler");
            Reason::host("FitsExistingNode", format!("Node/{name}"), message)
        }
        Landing::Held => Reason::host(
            "AwaitingNodeDeletion",
            "Cluster",
            "it fits once the Node being removed is deleted; no node is added for it until \
             --spread-pause-timeout has passed",
        ),
        Landing::Reopened(node) => {
            let node = facts.cluster.node(node);
            let message = format!("the drain of {} is being called off for it", node.name);
            Reason::host(AWAITING_REOPENING, node.object(), message)
        }
        Landing::Upcoming(group) => about_group("FitsUpcomingNode", group, "is on its way"),
        Landing::New(group) => about_group("TriggeredScaleUp", group, "is being added"),
    }
}
