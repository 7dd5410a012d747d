//! G1 for instances without a Node, which may still run pods if they once had one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::policy::Facts;
use ebbtide_model::{Group, Name};

use super::Checker;
use super::looks::FRESH;
use crate::time::TICK;
use crate::world::{ProcessId, Scene};

#[derive(Default)]
pub struct Strays {
    /// By live instance: since when it has had no Node.
    nodeless: BTreeMap<Name, Duration>,
    /// Instances whose Node some loop has seen.
    had_node: BTreeSet<Name>,
    /// By group: the last of those that we terminated, and when.
    last_with_a_past: BTreeMap<Name, (Name, Duration)>,
}

impl Strays {
    pub fn tick(&mut self, scene: &Scene) {
        let live = scene.groups.iter().flat_map(|truth| truth.group.live());
        let nodeless = live.filter(|instance| scene.node_of(&instance.id).is_none());
        let since = |id| self.nodeless.get(id).copied().unwrap_or(scene.now);
        self.nodeless = nodeless.map(|i| (i.id.clone(), since(&i.id))).collect();
    }

    pub fn any_overdue(&self, scene: &Scene) -> bool {
        let limit = Some(scene.settings.health.max_node_provision_time);
        let mut ids = self.nodeless.keys();
        ids.any(|id| self.nodeless_for(id, scene.now) >= limit)
    }

    pub fn loop_finished(&mut self, facts: &Facts) {
        let is_managed = |id: &&str| {
            facts
                .groups
                .iter()
                .any(|group| group.instance(id).is_some())
        };
        for id in facts
            .cluster
            .nodes
            .iter()
            .filter_map(|node| node.instance_id())
            .filter(is_managed)
        {
            if !self.had_node.contains(id) {
                self.had_node.insert(id.into());
            }
        }
    }

    /// Rounded up by what the ticks may have missed.
    fn nodeless_for(&self, id: &Name, now: Duration) -> Option<Duration> {
        self.nodeless.get(id).map(|since| now - *since + 2 * TICK)
    }
}

impl Checker {
    pub(super) fn saw_no_node(&self, scene: &Scene, by: ProcessId, id: &Name) -> bool {
        let look = self
            .looks
            .get(&by)
            .and_then(|looks| looks.registered.as_ref());
        let seen = look.and_then(|look| look.if_fresh(scene.now, &scene.processes[by]));
        seen.is_some_and(|registered| !registered.contains(id))
    }

    pub(super) fn may_go_as_stray(
        &mut self,
        scene: &Scene,
        by: ProcessId,
        group: &Group,
        id: &Name,
    ) -> Result<(), String> {
        if !self.saw_no_node(scene, by, id) {
            return Err("there was no fresh read that showed it without a Node".into());
        }
        let had_node = self.strays.had_node.contains(id);
        // A Node that came and went between two loops restarts no clock of Ebbtide's.
        let went_unseen = !had_node && self.floors.lost_its_node(id);
        let waited = self
            .strays
            .nodeless_for(id, scene.now)
            .filter(|_| !went_unseen);
        if waited.is_some_and(|waited| waited < scene.settings.health.max_node_provision_time) {
            return Err("it had not been without a Node for the provisioning time".into());
        }
        if !had_node {
            return Ok(());
        }
        if self.most_lack_nodes(scene, group) {
            return Err("most instances had no Node".into());
        }
        let latest = (id.clone(), scene.now);
        let earlier = self
            .strays
            .last_with_a_past
            .insert(group.name.clone(), latest);
        let too_soon = earlier.is_some_and(|(other, at)| {
            let went = !group.live().any(|instance| instance.id == other);
            went && scene.now + FRESH < at + scene.settings.controller.aws_settle_time
        });
        match too_soon {
            true => Err("another that had lost its Node went within the settling time".into()),
            false => Ok(()),
        }
    }

    /// Leaving aside what has happened too lately for Ebbtide to know.
    fn most_lack_nodes(&self, scene: &Scene, group: &Group) -> bool {
        let blind = self.blind_time(scene);
        let lacking = group
            .live()
            .filter(|i| scene.node_of(&i.id).is_none())
            .filter(|i| self.strays.nodeless_for(&i.id, scene.now) > Some(blind));
        let since = scene.now.saturating_sub(blind);
        lacking.count() * 2 > group.live().count() + self.floors.losses_since(&group.name, since)
    }
}
