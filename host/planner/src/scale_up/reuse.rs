//! A drained node for pods that no group can grow for.
//!
//! Its termination would at best make room under a maximum, for the same node to be bought again.

use std::sync::Arc;

use ebbtide_model::{NodeId, keys};
use ebbtide_scheduling::CORDON;

use super::Pass;
use super::outcomes::Landing;

impl Pass<'_, '_> {
    pub(super) fn reuse_drained_nodes(&mut self) {
        if self.classes.is_empty() {
            return;
        }
        let cluster = &self.survey.facts.cluster;
        for node in self.drained_nodes() {
            let before = self.placement.checkpoint();
            let reopened = self.reopen(node);
            let mut is_used = false;
            for class in &mut self.classes {
                is_used |= class.offer(cluster, |pod| {
                    let fits = self.placement.check(pod, reopened).is_ok();
                    if fits {
                        self.placement.bind(pod, reopened);
                        self.outcomes.land(pod, Landing::Reopened(node));
                    }
                    fits
                });
            }
            if !is_used {
                self.placement.rollback(before);
            }
        }
        self.classes.retain(|class| !class.pods.is_empty());
    }

    /// Those that could stay: they work, and their group has no surplus.
    fn drained_nodes(&self) -> Vec<NodeId> {
        let (survey, facts) = (self.survey, &self.survey.facts);
        let could_stay = |&id: &NodeId| {
            facts.nodes[id.index()].pods.is_empty()
                && self.could_be_reopened(id)
                && (survey.group_of(id)).is_some_and(|(_, g)| g.live_count() <= g.desired)
        };
        (self.memory.retirements.iter())
            .filter(|(_, retirement)| retirement.drains && !retirement.committed)
            .filter_map(|(name, _)| facts.cluster.find_node(name))
            .filter(could_stay)
            .collect()
    }

    /// Puts an open copy, with the same daemons, in the node's place.
    fn reopen(&mut self, id: NodeId) -> NodeId {
        let cluster = &self.survey.facts.cluster;
        let mut node = (**cluster.node(id)).clone();
        node.unschedulable = false;
        node.taints
            .retain(|taint| taint.key != keys::HARD_TAINT && taint.key != CORDON);
        let limits = cluster.storage.attach_limits.get(&node.name);
        let limits = limits.cloned().unwrap_or_default();
        self.placement.delete(id);
        let copy = self.placement.add_node(Arc::new(node), &limits);
        for &daemon in &self.survey.residents[id.index()] {
            if !cluster.pod(daemon).is_finished() {
                self.placement.bind(daemon, copy);
            }
        }
        copy
    }
}
