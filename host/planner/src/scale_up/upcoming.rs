//! Nodes that are on their way, and those that a group's minimum calls for.

use std::sync::Arc;

use ebbtide_model::plan::NodeState;
use ebbtide_model::{Instance, Node, NodeId, PodId, duration};

use super::Pass;
use super::outcomes::Landing;
use super::source::Source;
use super::supply::Supply;
use super::template;
use crate::History;

/// However many more a group is waiting for, they change no decision.
const MOST_UPCOMING: u32 = 10_000;

/// A node on its way, as the placement knows it.
pub struct Upcoming {
    group: usize,
    node: NodeId,
    is_launched: bool,
}

impl Pass<'_, '_> {
    /// Adds the group's nodes that are on their way.
    pub(super) fn add_upcoming(&mut self, supply: &mut Supply, group: usize) -> Vec<Upcoming> {
        let surveyed = &self.survey.groups[group];
        let source = &mut supply.sources[group];
        let mut nodes = Vec::new();
        for &id in &surveyed.nodes {
            if self.survey.facts.nodes[id.index()].state == NodeState::Starting {
                nodes.push((self.finish_starting(id, source), true));
            }
        }
        if let Some(template) = &source.template {
            let unregistered = surveyed.plan.upcoming.saturating_sub(nodes.len() as u32);
            let mut booting = self.booting(source).into_iter();
            for _ in 0..unregistered.min(MOST_UPCOMING) {
                let launched = booting.next().and_then(|i| source.zones.position(&i.zone));
                let zone = launched.unwrap_or(source.zones.next());
                if launched.is_none() {
                    source.zones.launch_in(zone);
                }
                nodes.push((template.add(self.placement, zone), launched.is_some()));
            }
        }
        let open = |(node, is_launched)| {
            supply.note(node, Landing::Upcoming(group));
            self.open.push(node);
            Upcoming {
                group,
                node,
                is_launched,
            }
        };
        nodes.into_iter().map(open).collect()
    }

    /// The instances that are still expected to get a Node.
    fn booting(&self, source: &Source) -> Vec<Instance> {
        let facts = &self.survey.facts;
        let is_expected = |instance: &&Instance| {
            source
                .memory
                .nodeless
                .get(&instance.id)
                .is_none_or(|known| {
                    let waited = duration::since(known.since, facts.now);
                    known.history != History::LostNode
                        && waited < facts.settings.health.max_node_provision_time
                })
        };
        let nodeless = self.survey.nodeless_in(source.group);
        nodeless.filter(is_expected).cloned().collect()
    }

    /// Swaps a node that is still starting for the node it will become.
    fn finish_starting(&mut self, id: NodeId, source: &Source) -> NodeId {
        let facts = &self.survey.facts;
        let mut node = Node::clone(facts.cluster.node(id));
        template::settle(&mut node, &facts.settings.health);
        let expected = source.node().into_iter().flat_map(|n| n.allocatable.iter());
        for (name, amount) in expected {
            if node.allocatable.get(name) == 0 {
                node.allocatable.set(name, amount);
            }
        }
        let limits = (facts.cluster.storage.attach_limits.get(&node.name))
            .filter(|limits| !limits.is_empty())
            .or(source.template.as_ref().map(|t| &t.attach_limits));

        let residents: Vec<PodId> = self.placement.pods_on(id).to_vec();
        self.placement.delete(id);
        let started = (self.placement).add_node(Arc::new(node), limits.unwrap_or(&Vec::new()));
        let mut present = Vec::new();
        for pod in residents {
            self.placement.bind(pod, started);
            present.push(self.placement.pod(pod).clone());
        }
        template::start_daemons(facts, self.placement, started, &present, |_| true);
        started
    }

    /// Whether the node holds nothing but daemons.
    pub(super) fn is_idle(&self, node: NodeId) -> bool {
        let mut pods = self.placement.pods_on(node).iter();
        !pods.any(|&pod| self.placement.pod(pod).occupies_node())
    }

    pub(super) fn note_idle(&self, supply: &mut Supply, upcoming: &[Upcoming]) {
        let facts = &self.survey.facts;
        for idle in upcoming.iter().filter(|coming| self.is_idle(coming.node)) {
            let source = &mut supply.sources[idle.group];
            source.idle_since.push(facts.now);
            source.awaits_zone |= !idle.is_launched;
        }
        for &node in &self.survey.destinations {
            if let Some((group, _)) = self.survey.group_of(node)
                && self.is_idle(node)
            {
                let created = facts.cluster.node(node).created;
                supply.sources[group].idle_since.push(created);
            }
        }
    }

    pub(super) fn raise_to_minimum(&mut self, supply: &mut Supply, group: usize) {
        let source = &supply.sources[group];
        let missing = source.group.min.saturating_sub(source.size());
        let headroom = supply.headroom(group).unwrap_or(0);
        for _ in 0..missing.min(headroom).min(MOST_UPCOMING) {
            let zone = supply.sources[group].zones.next();
            self.buy(supply, group, zone);
        }
    }
}
