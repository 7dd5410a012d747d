//! G4: group minimums, and the floors on cores and memory.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::{Group, Name, Node, Resources};

use super::Checker;
use crate::world::Scene;

/// What others have done to the floors, which Ebbtide cannot know of at once.
#[derive(Default)]
pub struct Floors {
    losses: Vec<Lost>,
    /// By group.
    limits_changed: BTreeMap<Name, Duration>,
}

struct Lost {
    at: Duration,
    group: Name,
    instance: Name,
    size: Resources,
    /// The instance still runs.
    only_its_node: bool,
}

impl Floors {
    pub fn lost(&mut self, scene: &Scene, group: &Name, instance: &Name, only_its_node: bool) {
        self.losses.push(Lost {
            at: scene.now,
            group: group.clone(),
            instance: instance.clone(),
            size: scene
                .node_of(instance)
                .map(|n| n.capacity.clone())
                .unwrap_or_default(),
            only_its_node,
        });
    }

    pub fn limits_changed(&mut self, scene: &Scene, group: &Name) {
        self.limits_changed.insert(group.clone(), scene.now);
    }

    pub fn lost_its_node(&self, instance: &Name) -> bool {
        self.losses
            .iter()
            .any(|lost| lost.only_its_node && lost.instance == *instance)
    }

    /// Instances of the group that others have terminated.
    pub fn losses_since(&self, group: &Name, since: Duration) -> usize {
        let recent = self.losses.iter().filter(|lost| lost.at >= since);
        recent
            .filter(|lost| lost.group == *group && !lost.only_its_node)
            .count()
    }

    /// The floor that is broken once the nodes that `go` are gone, leaving aside what others
    /// have done from `since` on.
    pub fn broken(
        &self,
        scene: &Scene,
        group: &Group,
        since: Duration,
        goes: impl Fn(&Node) -> bool,
    ) -> Option<String> {
        let staying = group
            .live()
            .filter(|i| scene.node_of(&i.id).is_none_or(|node| !goes(node)));
        let limit_is_known = self
            .limits_changed
            .get(&group.name)
            .is_none_or(|at| *at < since);
        if limit_is_known
            && staying.count() + self.losses_since(&group.name, since) < group.min as usize
        {
            return Some(format!(
                "below the minimum of {} for {}",
                group.min, group.name
            ));
        }

        let is_unmanaged = |node: &Node| {
            let group = node.instance_id().and_then(|id| scene.instance(id));
            group.is_some_and(|(group, _)| scene.conditions.unmanaged.contains(&group.name))
        };
        let counts = |node: &Node| {
            (scene.live_instance_of(node).is_some() || is_unmanaged(node)) && !goes(node)
        };
        let nodes = scene
            .kube
            .nodes()
            .filter(|node| counts(node))
            .map(|node| &node.capacity);
        let unseen = self
            .losses
            .iter()
            .filter(|lost| lost.at >= since)
            .map(|lost| &lost.size);
        let mut left = Resources::default();
        nodes.chain(unseen).for_each(|size| left.add(size));
        let limits = &scene.settings.limits;
        let (cores, gib) = (*limits.cores.start(), *limits.memory_gib.start());
        if left.cpu_millis / 1000 < cores {
            return Some(format!("below the floor of {cores} cores"));
        }
        (left.memory_bytes >> 30 < gib).then(|| format!("below the floor of {gib} GiB"))
    }
}

impl Checker {
    pub(super) fn floor_broken_by_start(&self, scene: &Scene, node: &Node) -> Option<String> {
        let (group, _) = scene.live_instance_of(node)?;
        let goes = |other: &Node| other.name == node.name || self.removals.is_under_way(other);
        let since = scene.now.saturating_sub(self.blind_time(scene));
        self.floors.broken(scene, group, since, goes)
    }

    /// Once a node is drained, losses during the drain no longer bind its removal.
    pub(super) fn floor_broken_by_end(&self, scene: &Scene, node: &Node) -> Option<String> {
        let (group, _) = scene.live_instance_of(node)?;
        let since = self
            .marks
            .tainted_at(&node.name)
            .saturating_sub(self.blind_time(scene));
        self.floors
            .broken(scene, group, since, |other| other.name == node.name)
    }
}
