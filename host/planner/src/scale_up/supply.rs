//! How many more nodes each group may give, under its own limits and the cluster's.

use ebbtide_model::NodeId;
use ebbtide_model::plan::{NodeState, ScaleUp};
use ebbtide_scheduling::Placement;

use super::ceilings::Ceilings;
use super::outcomes::Landing;
use super::source::Source;
use crate::Memory;
use crate::survey::Survey;

#[derive(Clone)]
pub struct Supply<'a> {
    survey: &'a Survey,
    /// Parallel to the groups.
    pub sources: Vec<Source<'a>>,
    ceilings: Ceilings,
    /// The nodes added to the placement, in order, and what a pod that lands on each is told.
    made_up: Vec<(NodeId, Landing)>,
}

/// Why a group can give no more nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exhausted {
    /// The survey has a reason against it, or against the whole cluster.
    Obstacle,
    Maximum,
    PerScaleUp,
    Ceiling(&'static str),
}

impl<'a> Supply<'a> {
    pub fn new(survey: &'a Survey, memory: &'a Memory, placement: &mut Placement) -> Self {
        let facts = &survey.facts;
        let sources: Vec<Source> = (0..facts.groups.len())
            .map(|group| Source::new(survey, memory, group, placement))
            .collect();

        let mut ceilings = Ceilings::new(&facts.settings.limits);
        let stays = |id: &NodeId| facts.nodes[id.index()].state != NodeState::Leaving;
        for id in facts.cluster.node_ids().filter(stays) {
            ceilings.spend(Some(facts.cluster.node(id)), 1);
        }
        for (source, surveyed) in sources.iter().zip(&survey.groups) {
            let counted = surveyed.nodes.iter().filter(|id| stays(id)).count() as u32;
            ceilings.spend(source.node(), source.size().saturating_sub(counted));
        }
        Self {
            survey,
            sources,
            ceilings,
            made_up: Vec::new(),
        }
    }

    /// How many more nodes the group may give; never `Ok(0)`.
    pub fn headroom(&self, group: usize) -> Result<u32, Exhausted> {
        if self.survey.brake.is_some() || self.survey.groups[group].obstacle.is_some() {
            return Err(Exhausted::Obstacle);
        }
        let source = &self.sources[group];
        let per_scale_up = match self.survey.facts.settings.scale_up.max_nodes_per_scale_up {
            0 => u32::MAX,
            limit => limit.saturating_sub(source.added),
        };
        let (under_ceiling, flag) = self.ceilings.room_for(source.node());
        let under_maximum = source.group.max.saturating_sub(source.size());
        let tightest = (under_maximum, Exhausted::Maximum)
            .min((per_scale_up, Exhausted::PerScaleUp))
            .min((under_ceiling, Exhausted::Ceiling(flag)));
        match tightest {
            (0, limit) => Err(limit),
            (nodes, _) => Ok(nodes),
        }
    }

    pub fn spend(&mut self, group: usize) {
        let source = &mut self.sources[group];
        source.added += 1;
        self.ceilings.spend(source.node(), 1);
    }

    pub fn note(&mut self, node: NodeId, landing: Landing) {
        self.made_up.push((node, landing));
    }

    /// Accounts for a pod that was put on the node.
    pub fn receive(&mut self, node: NodeId) -> Landing {
        let found = self.made_up.binary_search_by_key(&node, |(id, _)| *id);
        let landing = found.map_or(Landing::Existing(node), |at| self.made_up[at].1);
        if let Landing::New(group) = landing {
            self.sources[group].served += 1;
        }
        landing
    }

    pub fn scale_ups(&self) -> Vec<ScaleUp> {
        let enforces_minimum = self.survey.facts.settings.scale_up.enforce_min_size;
        let growing = self.sources.iter().filter(|source| source.added > 0);
        growing
            .map(|source| source.scale_up(enforces_minimum))
            .collect()
    }
}
