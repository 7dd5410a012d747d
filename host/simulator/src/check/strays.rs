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
pub struct Ledger {
    /// By live instance: since when it has had no Node.
    nodeless: BTreeMap<Name, Duration>,
    /// Instances whose Node some loop has seen.
    veterans: BTreeSet<Name>,
    /// The managed instances that had a Node in this leader's previous loop.
    had_node: BTreeSet<Name>,
    /// Instances that a leader saw lose their Node, from one loop to the next. True once it
    /// has saved its state, without which a successor cannot know.
    seen_to_lose: BTreeMap<Name, bool>,
    /// By group: the veteran that we last terminated, and when.
    last_veteran: BTreeMap<Name, (Name, Duration)>,
}

impl Ledger {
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

    pub fn new_leader(&mut self) {
        self.had_node.clear();
        self.seen_to_lose.retain(|_, saved| *saved);
    }

    pub fn state_saved(&mut self) {
        self.seen_to_lose
            .values_mut()
            .for_each(|saved| *saved = true);
    }

    pub fn loop_finished(&mut self, facts: &Facts) {
        let nodes = facts.cluster.nodes.iter();
        let registered: BTreeSet<&str> = nodes.filter_map(|node| node.instance_id()).collect();
        let managed = facts
            .groups
            .iter()
            .flat_map(Group::live)
            .map(|i| i.id.clone());
        let (with, without): (BTreeSet<Name>, _) =
            managed.partition(|id| registered.contains(id.as_str()));
        let lost = self.had_node.intersection(&without);
        self.seen_to_lose.extend(lost.map(|id| (id.clone(), false)));
        // What is known of a group goes when it is no longer managed.
        self.seen_to_lose.retain(|id, _| without.contains(id));
        self.veterans.extend(with.iter().cloned());
        self.had_node = with;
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
        let is_veteran = self.strays.veterans.contains(id);
        // A Node that came and went between two loops restarts no clock of Ebbtide's.
        let went_unseen = !is_veteran && self.floors.lost_its_node(id);
        let waited = self
            .strays
            .nodeless_for(id, scene.now)
            .filter(|_| !went_unseen);
        if waited.is_some_and(|waited| waited < scene.settings.health.max_node_provision_time) {
            return Err("it had not been without a Node for the provisioning time".into());
        }
        if !is_veteran {
            return Ok(());
        }
        // An instance that is alone in its group, with an unknown past, is judged by the cluster.
        let is_lone = group.live_count() == 1 && !self.strays.seen_to_lose.contains_key(id);
        let peers: Vec<&Group> = if is_lone {
            scene.managed_groups().collect()
        } else {
            vec![group]
        };
        if self.most_lack_nodes(scene, &peers) {
            return Err("most instances had no Node".into());
        }
        let latest = (id.clone(), scene.now);
        let earlier = self.strays.last_veteran.insert(group.name.clone(), latest);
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
    fn most_lack_nodes(&self, scene: &Scene, groups: &[&Group]) -> bool {
        let blind = self.blind_time(scene);
        let live = || groups.iter().flat_map(|group| group.live());
        let lacking = live()
            .filter(|i| scene.node_of(&i.id).is_none())
            .filter(|i| self.strays.nodeless_for(&i.id, scene.now) > Some(blind));
        let since = scene.now.saturating_sub(blind);
        let lately_lost: usize = groups
            .iter()
            .map(|g| self.floors.losses_since(&g.name, since))
            .sum();
        lacking.count() * 2 > live().count() + lately_lost
    }
}
