//! Which groups grow, and what becomes of each pending pod.
//!
//! A pod takes the first room it finds: on a node that exists, on one that a removal's end
//! will open to it, on one that is on its way, and only then on a new one.

mod ceilings;
mod estimate;
mod expander;
mod outcomes;
mod packing;
mod priorities;
mod rehearsal;
mod reuse;
mod similar;
mod source;
mod stuck;
mod supply;
mod taints;
mod template;
mod triage;
mod upcoming;
mod waiting;
mod zones;

use std::time::Duration;

use ebbtide_model::plan::{PendingPod, ScaleUp};
use ebbtide_model::{Name, NodeId, PodId, duration};
use ebbtide_scheduling::{Destinations, Placement};

use crate::Memory;
use crate::survey::Survey;
use expander::Expanders;
use outcomes::{Landing, Outcomes};
use supply::Supply;
use triage::Triage;
use waiting::Class;

#[derive(Default)]
pub struct Growth {
    /// `from` is the group's desired capacity; `to` counts from its live instances if they are more.
    pub scale_ups: Vec<ScaleUp>,
    pub pending_pods: Vec<PendingPod>,
    /// Unbound pods that fit on nodes that exist. They stay bound there in the placement.
    pub booked: Vec<(PodId, NodeId)>,
    /// Unbound pods that fit once a Node that we are removing has been deleted.
    pub held: Vec<PodId>,
    /// Nodes to reopen, each with a pod that has no other place.
    pub recalled: Vec<(NodeId, PodId)>,
    /// Pods that had a node ordered in any rehearsal, each with its group if that grows.
    pub ordered_for: Vec<(PodId, Name)>,
    pub warnings: Vec<String>,
}

/// The reason code of a pod that is [recalled](Growth::recalled).
pub const AWAITING_REOPENING: &str = "AwaitingReopening";
/// How long a pod waits for a node to be reopened, before one is bought for it.
const REOPENING_TIME: Duration = Duration::from_mins(2);

/// One loop's scale-up in progress.
struct Pass<'a, 'p> {
    survey: &'a Survey,
    memory: &'a Memory,
    placement: &'a mut Placement<'p>,
    /// Every node that takes pods: real ones first, then made-up ones as they are added.
    open: Destinations,
    /// The pods without a place so far, in the order they get to choose.
    classes: Vec<Class>,
    outcomes: Outcomes<'a>,
    ordered_for: Vec<(PodId, Name)>,
}

/// `placement` arrives with the retiring nodes closed, and is left as it was but for
/// [`Growth::booked`].
pub fn plan(survey: &Survey, memory: &Memory, placement: &mut Placement) -> Growth {
    let mut warnings = Vec::new();
    let expanders = Expanders::new(&survey.facts, &mut warnings);
    let start = placement.checkpoint();
    let mut pass = Pass {
        survey,
        memory,
        placement,
        open: Destinations::new(vec![survey.destinations.clone()]),
        classes: Vec::new(),
        outcomes: Outcomes::new(&survey.facts),
        ordered_for: Vec::new(),
    };
    pass.gather();
    pass.place_on_real_nodes(Landing::Existing);
    if pass.finish_recent_retirements() {
        pass.place_on_real_nodes(|_| Landing::Held);
    }
    pass.set_aside_unproven();
    let scale_ups = pass.grow(&expanders);

    (pass.ordered_for).retain(|(_, group)| scale_ups.iter().any(|up| up.group == *group));
    let growth = Growth {
        ordered_for: pass.ordered_for,
        ..pass.outcomes.into_growth(scale_ups, warnings)
    };
    placement.rollback(start);
    for &(pod, node) in &growth.booked {
        placement.bind(pod, node);
    }
    growth
}

impl Pass<'_, '_> {
    fn gather(&mut self) {
        let mut waiting = Vec::new();
        for &pod in &self.survey.unbound {
            match triage::sort(self.survey, pod) {
                Triage::Ignored(reason) => self.outcomes.ignore(pod, reason),
                Triage::Nominated(node) => {
                    self.placement.bind(pod, node);
                    self.outcomes.land(pod, Landing::Existing(node));
                }
                Triage::Waiting => waiting.push(pod),
            }
        }
        self.classes = waiting::classes(&self.survey.facts.cluster, waiting);
    }

    fn place_on_real_nodes(&mut self, landing: impl Fn(NodeId) -> Landing) {
        for class in &mut self.classes {
            class.offer(&self.survey.facts.cluster, |pod| {
                let found = self.placement.find(pod, &mut self.open);
                found.is_some_and(|node| {
                    self.placement.bind(pod, node);
                    self.outcomes.land(pod, landing(node));
                    true
                })
            });
        }
    }

    /// A drained Node holds spread pods back until it is deleted. Buying a node for them
    /// would undo the removal, so for a while it is taken to be gone.
    fn finish_recent_retirements(&mut self) -> bool {
        let facts = &self.survey.facts;
        let recent = (self.memory.retirements.iter())
            .filter(|(_, retirement)| retirement.is_within_spread_pause(facts))
            .filter_map(|(name, _)| facts.cluster.find_node(name));
        let mut any = false;
        for node in recent {
            self.placement.delete(node);
            any = true;
        }
        any
    }

    /// Pods take room on real nodes from birth, but must prove their need to cause growth.
    fn set_aside_unproven(&mut self) {
        let mut proven = Vec::new();
        let classes = std::mem::take(&mut self.classes);
        for pod in classes.into_iter().flat_map(|class| class.pods) {
            match triage::unproven(&self.survey.facts, pod) {
                Some(reason) => self.outcomes.ignore(pod, reason),
                None => match self.node_to_reopen_for(pod) {
                    Some(node) => self.outcomes.land(pod, Landing::Reopened(node)),
                    None => proven.push(pod),
                },
            }
        }
        self.classes = waiting::classes(&self.survey.facts.cluster, proven);
    }

    /// Calling a drain off is quicker and cheaper than buying a node for what it has evicted.
    fn node_to_reopen_for(&self, pod: PodId) -> Option<NodeId> {
        let facts = &self.survey.facts;
        let pod = facts.cluster.pod(pod);
        let is_young = duration::since(pod.created, facts.now) < REOPENING_TIME;
        let drained = (self.memory.attempts.moved_from(pod))
            .filter(|&node| (self.memory.retirements.get(node)).is_some_and(|r| !r.committed));
        drained
            .filter_map(|name| facts.cluster.find_node(name))
            .find(|&id| is_young && self.could_be_reopened(id))
    }

    fn could_be_reopened(&self, id: NodeId) -> bool {
        let instance = self.survey.instances[id.index()].as_ref();
        self.survey.facts.cluster.node(id).ready
            && instance.is_some_and(|instance| instance.lifecycle.is_live())
    }

    fn grow(&mut self, expanders: &Expanders) -> Vec<ScaleUp> {
        let settings = &self.survey.facts.settings.scale_up;
        if self.classes.is_empty() && !settings.enforce_min_size {
            return Vec::new();
        }
        let mut supply = Supply::new(self.survey, self.memory, self.placement);
        self.match_classes(&mut supply);
        let supply = self.rehearse(&supply, expanders);
        self.reuse_drained_nodes();
        self.explain_stuck(&supply);
        supply.scale_ups()
    }
}
