//! How far groups, zones and the cluster may shrink, counting removals under way.

use std::collections::BTreeMap;

use ebbtide_model::plan::NodeState;
use ebbtide_model::retirement::Cause;
use ebbtide_model::{Lifecycle, NodeId, Reason};

use crate::Inputs;
use crate::survey::{Survey, cause_in};

#[derive(Clone)]
pub struct Floors<'a> {
    survey: &'a Survey,
    groups: Vec<GroupStock<'a>>,
    cpu_millis: i128,
    memory_bytes: i128,
}

/// What a group has left.
#[derive(Clone)]
struct GroupStock<'a> {
    live: u32,
    ready: u32,
    /// While the group is draining down to someone else's number: that number.
    target: Option<u32>,
    zones: BTreeMap<&'a str, ZoneStock>,
}

#[derive(Clone, Copy, Default)]
struct ZoneStock {
    /// As AWS counts them now.
    listed: u32,
    left: u32,
}

/// Whether removals in other zones may be counted on.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    InTurn,
    /// They may be slow, or be abandoned.
    AtOnce,
}

impl<'a> Floors<'a> {
    pub fn new(inputs: &Inputs, survey: &'a Survey) -> Self {
        let stock = |(group, known): (&'a ebbtide_model::Group, &crate::survey::GroupSurvey)| {
            let mut zones: BTreeMap<&str, ZoneStock> = BTreeMap::new();
            for instance in group.live() {
                let zone = zones.entry(&instance.zone).or_default();
                zone.listed += 1;
                zone.left += 1;
            }
            GroupStock {
                live: group.live_count(),
                ready: known.plan.nodes.ready,
                target: (cause_in(inputs, group) == Cause::Surplus).then_some(group.desired),
                zones,
            }
        };
        let mut floors = Self {
            survey,
            groups: survey
                .facts
                .groups
                .iter()
                .zip(&survey.groups)
                .map(stock)
                .collect(),
            cpu_millis: 0,
            memory_bytes: 0,
        };
        for id in inputs.cluster.node_ids() {
            let lifecycle = survey.instances[id.index()].as_ref().map(|i| i.lifecycle);
            let is_leaving = survey.facts.nodes[id.index()].state == NodeState::Leaving;
            // A Node outlives its instance, and then looks like one of no group that is not ready.
            let counts_unlisted = !is_leaving && inputs.cluster.node(id).ready;
            if lifecycle.map_or(counts_unlisted, Lifecycle::is_live) {
                let (cpu_millis, memory_bytes) = floors.size_of(id);
                floors.cpu_millis += cpu_millis;
                floors.memory_bytes += memory_bytes;
            }
        }
        floors
    }

    /// The floor that removing the node would break.
    pub fn objection(&self, id: NodeId) -> Option<Reason> {
        let (index, group) = self.survey.group_of(id)?;
        let (stock, limits) = (&self.groups[index], &self.survey.facts.settings.limits);
        let (cpu_millis, memory_bytes) = self.size_of(id);
        let (name, min) = (&group.name, group.min);
        let on_group = |code, message| Some(Reason::host(code, format!("Group/{name}"), message));
        let on_cluster = |message| Some(Reason::host("ResourceFloor", "Cluster", message));
        if stock.live <= min {
            on_group(
                "GroupAtMinimum",
                format!("{name} needs it to stay at its minimum of {min}; lower that to free it"),
            )
        } else if self.is_ready(id) && stock.ready <= min {
            on_group(
                "GroupAtMinimum",
                format!(
                    "{name} needs it for its minimum of {min} until more of its nodes are ready"
                ),
            )
        } else if let Some(target) = stock.target.filter(|&target| stock.live <= target) {
            on_group(
                "SurplusMet",
                format!("{name} is first being drained to its desired size of {target}"),
            )
        } else if self.cpu_millis - cpu_millis < i128::from(*limits.cores.start()) * 1000 {
            on_cluster(format!(
                "the cluster must keep {} cores; lower --cores-total to free it",
                limits.cores.start()
            ))
        } else if self.memory_bytes - memory_bytes < i128::from(*limits.memory_gib.start()) << 30 {
            on_cluster(format!(
                "the cluster must keep {} GiB; lower --memory-total to free it",
                limits.memory_gib.start()
            ))
        } else {
            None
        }
    }

    /// AZRebalance acts on a difference of two, so only a fullest zone may lose a node.
    pub fn fuller_zone(&self, id: NodeId, timing: Timing) -> Option<&'a str> {
        let (index, _) = self
            .survey
            .group_of(id)
            .filter(|(_, group)| group.rebalances_zones())?;
        let zones = &self.groups[index].zones;
        let own = self.survey.facts.nodes[id.index()].zone.as_str();
        let left = zones.get(own)?.left;
        let size = |zone: &ZoneStock| {
            if timing == Timing::InTurn {
                zone.left
            } else {
                zone.listed
            }
        };
        let fuller = zones
            .iter()
            .find(|(name, zone)| **name != own && size(zone) > left);
        fuller.map(|(name, _)| *name)
    }

    pub fn rebalance_objection(&self, id: NodeId) -> Option<Reason> {
        let fuller = self.fuller_zone(id, Timing::InTurn)?;
        let (_, group) = self.survey.group_of(id)?;
        let message = format!(
            "removing it would make AZRebalance terminate a node in {fuller}; \
             use --suspend-az-rebalance, or one group per zone"
        );
        Some(Reason::host(
            "WouldUnbalanceZones",
            format!("Group/{}", group.name),
            message,
        ))
    }

    /// Counts a node whose instance is still live as gone.
    pub fn take(&mut self, id: NodeId) {
        let (cpu_millis, memory_bytes) = self.size_of(id);
        self.cpu_millis -= cpu_millis;
        self.memory_bytes -= memory_bytes;
        let was_ready = self.is_ready(id);
        let Some((index, _)) = self.survey.group_of(id) else {
            return;
        };
        let stock = &mut self.groups[index];
        stock.live = stock.live.saturating_sub(1);
        stock.ready = stock.ready.saturating_sub(u32::from(was_ready));
        if let Some(zone) = stock
            .zones
            .get_mut(self.survey.facts.nodes[id.index()].zone.as_str())
        {
            zone.left = zone.left.saturating_sub(1);
        }
    }

    fn is_ready(&self, id: NodeId) -> bool {
        self.survey.facts.nodes[id.index()].state == NodeState::Ready
    }

    fn size_of(&self, id: NodeId) -> (i128, i128) {
        let node = self.survey.facts.cluster.node(id);
        let (capacity, allocatable) = (&node.capacity, &node.allocatable);
        (
            capacity.cpu_millis.max(allocatable.cpu_millis).into(),
            capacity.memory_bytes.max(allocatable.memory_bytes).into(),
        )
    }
}
