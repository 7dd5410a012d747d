//! G5: nothing of anyone else's is touched, and protection is not given up while it is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::cloud::AZ_REBALANCE;
use ebbtide_model::ports::{ErrorKind, PortError, Status};
use ebbtide_model::{Name, Node, Taint, keys};
use ebbtide_simulated_aws::{OUTSIDE, Write, WriteRecord};

use super::{Checker, is_pinned};
use crate::intent::Intent;
use crate::report::Rule;
use crate::world::{ProcessId, Scene};

pub const OUR_ANNOTATIONS: &str = "ebbtide.io/";

/// Whose is what.
#[derive(Default)]
pub struct Ownership {
    /// By node: who set its hard taint, and when.
    pub hard_taints: BTreeMap<Name, (ProcessId, Duration)>,
    pub our_cordons: BTreeSet<Name>,
    /// Instances.
    pub protected_by_others: BTreeSet<Name>,
    /// Instances whose protection Ebbtide may rightly take for its own. True once it has been
    /// told otherwise, which a successor knows only after the next save.
    claimed: BTreeMap<Name, bool>,
    /// Groups whose AZRebalance someone else has suspended.
    suspended_by_others: BTreeSet<Name>,
    /// By node: when it was last managed, at a listing or at the end of a loop.
    managed_at: BTreeMap<Name, Duration>,
}

impl Ownership {
    pub fn inherited(scene: &Scene) -> Self {
        let instances = scene.groups.iter().flat_map(|truth| &truth.group.instances);
        let protected = instances.filter(|instance| instance.protected);
        Self {
            protected_by_others: protected.map(|i| i.id.clone()).collect(),
            ..Self::default()
        }
    }

    /// A taint from before the start counts as set then.
    pub fn tainted_at(&self, node: &str) -> Duration {
        self.hard_taints
            .get(node)
            .map_or(Duration::ZERO, |(_, at)| *at)
    }

    pub fn note_managed(&mut self, scene: &Scene) {
        let ids = scene.managed_groups().flat_map(|group| &group.instances);
        self.managed_at
            .extend(ids.map(|i| (scene.node_name(&i.id), scene.now)));
    }

    pub fn write_answered(&mut self, intent: &Intent, error: Option<&PortError>) {
        let did_nothing =
            error.is_some_and(|e| matches!(e.kind, ErrorKind::Denied | ErrorKind::Busy));
        match intent {
            Intent::SaveState if error.is_none() => self.claimed.retain(|_, told| !*told),
            Intent::Aws(Write::SetProtection { instances, on, .. })
                if (*on && did_nothing) || (!on && error.is_none()) =>
            {
                self.claimed
                    .extend(instances.iter().map(|id| (id.clone(), true)));
            }
            _ => {}
        }
    }

    pub fn aws_write_arrived(&mut self, record: &WriteRecord) {
        let (set, names, on) = match &record.write {
            _ if record.caller != OUTSIDE => return,
            Write::SetProtection { instances, on, .. } => {
                (&mut self.protected_by_others, &instances[..], *on)
            }
            Write::SetSuspended {
                group,
                processes,
                suspended,
            } if processes == &[AZ_REBALANCE] => (
                &mut self.suspended_by_others,
                std::slice::from_ref(group),
                *suspended,
            ),
            _ => return,
        };
        set.retain(|name| !names.contains(name));
        set.extend(names.iter().filter(|_| on).cloned());
    }
}

pub fn is_our_key(taint: &Taint) -> bool {
    taint.key == keys::HARD_TAINT || taint.key == keys::SOFT_TAINT
}

pub fn is_anothers(scene: &Scene, node: &Node) -> bool {
    let ours = &scene.settings.controller;
    let named = node
        .annotations
        .get(keys::INSTALL)
        .map(|name| name.split_once('/'));
    named.is_some_and(|name| name != Some((&ours.namespace, &ours.status_config_map)))
}

pub fn has_our_annotation(node: &Node) -> bool {
    node.annotations
        .iter()
        .any(|(key, _)| key.starts_with(OUR_ANNOTATIONS))
}

impl Checker {
    pub fn node_edited(&mut self, scene: &Scene, by: ProcessId, before: &Node, after: &Node) {
        let name = &after.name;
        if let Some(fault) = self.trespass(scene, before, after) {
            self.findings
                .violation(scene, Rule::G5, format!("on {name}, Ebbtide {fault}"));
        }
        match [before, after].map(|node| node.taint(keys::HARD_TAINT).is_some()) {
            [false, true] => {
                self.marks.hard_taints.insert(name.clone(), (by, scene.now));
                self.judge_closing(scene, name);
            }
            [true, false] => {
                self.check_reopening(scene, after);
                self.futility.reopened(scene, by, name);
            }
            _ => {}
        }
        let marks = &mut self.marks;
        match (before.unschedulable, after.unschedulable) {
            (false, true) => drop(marks.our_cordons.insert(name.clone())),
            (_, false) => drop(marks.our_cordons.remove(name)),
            (true, true) => {}
        }
    }

    pub fn state_replaced(&mut self, scene: &Scene, before: Option<&str>, after: &Status) {
        let is_garbled = |json| serde_json::from_str::<serde::de::IgnoredAny>(json).is_err();
        if before != after.state.as_deref() && before.is_some_and(is_garbled) {
            self.findings.violation(
                scene,
                Rule::G5,
                "overwrote state that it could not read".into(),
            );
        }
    }

    fn trespass(&self, scene: &Scene, before: &Node, after: &Node) -> Option<&'static str> {
        let foreign = |node: &Node| {
            let taints = node.taints.iter().filter(|taint| !is_our_key(taint));
            let notes = node
                .annotations
                .iter()
                .filter(|(key, _)| !key.starts_with(OUR_ANNOTATIONS));
            (
                taints.cloned().collect::<Vec<_>>(),
                notes.cloned().collect::<Vec<_>>(),
            )
        };
        let in_unmanaged_group = scene
            .live_instance_of(after)
            .is_some_and(|(group, _)| scene.conditions.unmanaged.contains(&group.name));
        let managed_at = self.marks.managed_at.get(&after.name);
        let is_unmanaged = in_unmanaged_group
            && managed_at.is_none_or(|at| *at + 2 * self.blind_time(scene) < scene.now);
        let gained_a_taint = after.taints.iter().any(|t| before.taint(&t.key).is_none());
        let repeats = |key| after.taints.iter().filter(|taint| taint.key == key).count() > 1;
        let uncordons = before.unschedulable && !after.unschedulable;
        let faults = [
            (
                is_anothers(scene, before),
                "changed a node that another install has marked",
            ),
            (
                foreign(before) != foreign(after),
                "changed someone else's taint or annotation",
            ),
            (
                uncordons && !self.marks.our_cordons.contains(&after.name),
                "lifted someone else's cordon",
            ),
            (
                is_unmanaged && gained_a_taint,
                "tainted a node that it does not manage",
            ),
            (
                is_unmanaged && !has_our_annotation(before),
                "changed an unmanaged node without its mark",
            ),
            (
                repeats(keys::HARD_TAINT) || repeats(keys::SOFT_TAINT),
                "set one taint twice",
            ),
        ];
        faults
            .into_iter()
            .find_map(|(holds, fault)| holds.then_some(fault))
    }

    pub(super) fn check_group_marks(&mut self, scene: &Scene, by: ProcessId, write: &Write) {
        match write {
            Write::SetProtection {
                group,
                instances,
                on: false,
            } => {
                for instance in instances {
                    if let Some((rule, fault)) = self.fault_in_release(scene, by, group, instance) {
                        let message = format!("released {} {fault}", scene.node_name(instance));
                        self.findings.violation(scene, rule, message);
                    }
                    self.marks.claimed.insert(instance.clone(), false);
                }
            }
            // What both sides set at the same moment belongs to both.
            Write::SetProtection {
                group,
                instances,
                on: true,
            } => {
                let seen = self
                    .looks
                    .get(&by)
                    .and_then(|looks| looks.groups.get(group));
                for id in instances {
                    if seen
                        .and_then(|group| group.instance(id))
                        .is_some_and(|i| !i.protected)
                    {
                        self.marks.protected_by_others.remove(id);
                        self.marks.claimed.insert(id.clone(), false);
                    }
                }
            }
            Write::SetSuspended {
                group,
                suspended: true,
                ..
            } => {
                let seen = self
                    .looks
                    .get(&by)
                    .and_then(|looks| looks.groups.get(group));
                if seen.is_some_and(|seen| !seen.is_suspended(AZ_REBALANCE)) {
                    self.marks.suspended_by_others.remove(group);
                }
            }
            Write::SetSuspended { group, .. } if self.marks.suspended_by_others.contains(group) => {
                let message =
                    format!("resumed AZRebalance on {group}, which someone else had suspended");
                self.findings.violation(scene, Rule::G5, message);
            }
            _ => {}
        }
    }

    fn fault_in_release(
        &self,
        scene: &Scene,
        by: ProcessId,
        group: &Name,
        id: &Name,
    ) -> Option<(Rule, &'static str)> {
        let (truth, _) = scene
            .instance(id)
            .filter(|(_, i)| i.lifecycle.is_live() && i.protected)?;
        let has_surplus = |group: &ebbtide_model::Group| group.live_count() > group.desired;
        let seen = self
            .looks
            .get(&by)
            .and_then(|looks| looks.groups.get(group));
        let is_managed = !scene.conditions.unmanaged.contains(group)
            && self
                .looks
                .get(&by)
                .is_some_and(|looks| looks.listed.contains(group));
        let blind = self.blind_time(scene);
        let node = scene.node_name(id);
        let mut pods = scene.kube.pods_on(&node);
        let holds_a_pin =
            pods.any(|entry| is_pinned(&entry.pod) && entry.bound_at + blind < scene.now);
        if self.marks.protected_by_others.contains(id) && !self.marks.claimed.contains_key(id) {
            Some((Rule::G5, "from someone else's protection"))
        } else if !is_managed && !self.capacity.has_raced(group) {
            // Whoever lowered the size of a group that is not ours any more may have their way.
            None
        } else if has_surplus(truth) && seen.is_none_or(has_surplus) {
            Some((
                Rule::G1,
                "while its group had a surplus, for AWS to choose from",
            ))
        } else if !is_managed {
            None
        } else if holds_a_pin && self.honours_pins_since(scene, scene.now) {
            Some((Rule::Pinned, "with a pod on it that is not safe to evict"))
        } else if scene.now > self.policy_worked_at + blind {
            Some((Rule::G6, "while the policy was failing"))
        } else {
            None
        }
    }
}
