//! What may be wrong for a loop or two, but not for longer while Ebbtide is free to act.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Lifecycle, Node, keys};

use super::marks::is_anothers;
use super::{Checker, is_pinned};
use crate::report::Rule;
use crate::world::Scene;

const EVERY_SECONDS: u64 = 30;

/// Each with the time it was first noticed.
#[derive(Default)]
pub struct Suspicions(BTreeMap<(Rule, String), Duration>);

impl Checker {
    pub(super) fn audit(&mut self, scene: &Scene) {
        if !scene.now.as_secs().is_multiple_of(EVERY_SECONDS) || scene.settings.controller.dry_run {
            return;
        }
        let mut wrongs = Vec::new();
        if scene.now
            > self.plans.finished_at + scene.settings.controller.scan_interval + self.worst_planning
        {
            wrongs.push((Rule::G6, "no loop finishes".to_owned()));
        }
        for node in scene.kube.nodes() {
            if let Some((group, _)) = scene
                .live_instance_of(node)
                .filter(|(g, _)| is_reachable(scene, g))
            {
                wrongs.extend(
                    self.idle_soft_taint(scene, group, node)
                        .map(|wrong| (Rule::G5, wrong)),
                );
                wrongs.extend(
                    self.exposed_pin(scene, node)
                        .map(|wrong| (Rule::Pinned, wrong)),
                );
            }
        }

        let controller = &scene.settings.controller;
        let takeover = controller
            .election
            .as_ref()
            .map_or(Duration::ZERO, |e| e.lease_duration * 2);
        let patience = (controller.scan_interval + self.worst_planning) * 3
            + takeover
            + Duration::from_mins(1);
        let mut earlier = std::mem::take(&mut self.suspicions.0);
        for wrong in wrongs {
            let since = earlier.remove(&wrong).unwrap_or(scene.now);
            if scene.now > since.max(self.hampered_at) + patience {
                self.findings.violation(scene, wrong.0, wrong.1.clone());
            }
            self.suspicions.0.insert(wrong, since);
        }
    }

    fn idle_soft_taint(&self, scene: &Scene, group: &Group, node: &Node) -> Option<String> {
        let name = &node.name;
        node.taint(keys::SOFT_TAINT)
            .filter(|_| !is_anothers(scene, node))
            .filter(|_| node.taint(keys::HARD_TAINT).is_none())?;
        if !self.plans.soft_taints.contains(name) {
            return Some(format!(
                "{name} keeps a soft taint that the plan does not want"
            ));
        }
        let is_marked = |other: &Node| {
            other.taints.iter().any(super::marks::is_our_key)
                && scene
                    .live_instance_of(other)
                    .is_some_and(|(g, _)| is_reachable(scene, g))
        };
        let floor = self.floors.broken(scene, group, Duration::MAX, is_marked)?;
        Some(format!(
            "{name} is soft-tainted, though all such nodes would take the cluster {floor}"
        ))
    }

    fn exposed_pin(&self, scene: &Scene, node: &Node) -> Option<String> {
        let (_, instance) = scene.live_instance_of(node)?;
        let may_protect = scene.settings.controller.protection != Protection::Off
            // A new right may go unnoticed for as long as it was missing.
            && (self.protection_denied.as_ref()).is_none_or(|denied| scene.now > denied.end + (denied.end - denied.start))
            && scene.conditions.policy.is_none()
            && self.plans.has_pin_rule;
        let is_exposed = instance.lifecycle == Lifecycle::InService && !instance.protected;
        let mut pods = scene.kube.pods_on(&node.name);
        let pinned = (may_protect && is_exposed).then(|| pods.find(|e| is_pinned(&e.pod)))??;
        Some(format!(
            "{} is not protected, though it holds {}",
            node.name,
            pinned.pod.key()
        ))
    }
}

fn is_reachable(scene: &Scene, group: &Group) -> bool {
    let conditions = &scene.conditions;
    !conditions.unmanaged.contains(&group.name)
        && !conditions.aws.broken_groups.contains(&group.name)
}
