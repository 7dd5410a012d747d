//! Nodes that are on their way, and those that a group's minimum calls for.

use std::sync::Arc;

use ebbtide_model::plan::NodeState;
use ebbtide_model::{Node, NodeId, PodId};

use super::Pass;
use super::outcomes::Landing;
use super::source::Source;
use super::supply::Supply;
use super::template::{self, is_arriving};
use crate::History;

/// However many more a group is waiting for, they change no decision.
const MOST_UPCOMING: u32 = 10_000;

/// A node on its way, as the placement knows it.
struct Upcoming {
    group: usize,
    node: NodeId,
    is_launched: bool,
}

impl Pass<'_, '_> {
    /// Adds the nodes on their way, and gives them the pods that they can take.
    pub(super) fn add_upcoming(&mut self, supply: &mut Supply) {
        let mut upcoming = Vec::new();
        for (group, source) in supply.sources.iter_mut().enumerate() {
            self.add_upcoming_of(group, source, &mut upcoming);
        }
        for &Upcoming { group, node, .. } in &upcoming {
            supply.note(node, Landing::Upcoming(group));
            self.open.push(node);
        }
        while !upcoming.is_empty() && self.sweep(supply, &[]) {}
        self.note_idle(supply, &upcoming);
    }

    fn add_upcoming_of(&mut self, group: usize, source: &mut Source, into: &mut Vec<Upcoming>) {
        let facts = &self.survey.facts;
        let surveyed = &self.survey.groups[group];
        let mut add = |node, is_launched| {
            into.push(Upcoming {
                group,
                node,
                is_launched,
            });
        };
        let mut unregistered = surveyed.plan.upcoming;
        for &id in surveyed.nodes.iter().filter(|&&id| is_arriving(facts, id)) {
            add(self.finish_starting(id, source), true);
            let was_counted = facts.nodes[id.index()].state == NodeState::Starting;
            unregistered = unregistered.saturating_sub(was_counted.into());
        }
        let Some(template) = &source.template else {
            return;
        };
        let mut booting: Vec<_> = self.survey.nodeless_in(source.group).collect();
        // Those that the survey has given up on come last.
        booting.sort_by_key(|instance| {
            let known = source.memory.nodeless.get(&instance.id);
            known.map(|n| (n.history == History::LostNode, std::cmp::Reverse(n.since)))
        });
        let hopeless = surveyed.plan.nodes.long_unregistered as usize;
        booting.truncate(booting.len().saturating_sub(hopeless));
        let mut booting = booting.into_iter();
        for _ in 0..unregistered.min(MOST_UPCOMING) {
            let launched = booting.next().and_then(|i| source.zones.position(&i.zone));
            let zone = launched.unwrap_or_else(|| source.zones.launch_anywhere());
            add(template.add(self.placement, zone), launched.is_some());
        }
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

    fn note_idle(&self, supply: &mut Supply, upcoming: &[Upcoming]) {
        let facts = &self.survey.facts;
        let is_idle = |node: NodeId| {
            let mut pods = self.placement.pods_on(node).iter();
            !pods.any(|&pod| self.placement.pod(pod).occupies_node())
        };
        for idle in upcoming.iter().filter(|upcoming| is_idle(upcoming.node)) {
            let source = &mut supply.sources[idle.group];
            source.idle_since.push(facts.now);
            source.awaits_zone |= !idle.is_launched;
        }
        for &node in &self.survey.destinations {
            if let Some((group, _)) = self.survey.group_of(node)
                && !is_arriving(facts, node)
                && is_idle(node)
            {
                let created = facts.cluster.node(node).created;
                supply.sources[group].idle_since.push(created);
            }
        }
    }

    pub(super) fn raise_to_minimums(&mut self, supply: &mut Supply) {
        for group in 0..supply.sources.len() {
            let source = &supply.sources[group];
            let missing = source.group.min.saturating_sub(source.size());
            let headroom = supply.headroom(group).unwrap_or(0);
            for _ in 0..missing.min(headroom).min(MOST_UPCOMING) {
                supply.buy(group);
                let source = &mut supply.sources[group];
                source.added_for_minimum += 1;
                if let Some(template) = &source.template {
                    let node = template.add(self.placement, source.zones.launch_anywhere());
                    supply.note(node, Landing::New(group));
                    self.open.push(node);
                }
            }
        }
        self.sweep(supply, &[]);
    }
}
