//! Under constant load, no group's size keeps changing direction.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::Name;

use super::{Checker, is_tenant};
use crate::report::Rule;
use crate::scenario::Change;
use crate::world::Scene;

/// Growing and then consolidating is one turn. A scheduler that places pods otherwise than
/// the simulation did can cost a second. A third is a habit.
const MAX_TURNS: u32 = 2;
/// A turn after so long is a new try, whose timing is for `Futile` to judge.
const NEW_TRY: Duration = Duration::from_mins(20);

/// Since the load last changed, or anything else went wrong.
#[derive(Default)]
pub struct Trends {
    load: Vec<u32>,
    revision: u64,
    groups: BTreeMap<Name, Trend>,
    /// Groups whose launches have been made to fail.
    short: BTreeSet<Name>,
}

impl Trends {
    pub fn start_afresh(&mut self) {
        self.groups.clear();
    }

    pub fn disturbed(&mut self, change: &Change) {
        self.start_afresh();
        if matches!(
            change,
            Change::Launches(_) | Change::ExhaustZone { .. } | Change::Suspend { .. }
        ) {
            self.short.extend(change.group().cloned());
        }
    }

    /// Withdrawing capacity is the end of a fault, and no choice of size.
    pub fn withdrawn(&mut self, group: &Name) {
        if self.short.contains(group) {
            self.groups.remove(group);
        }
    }
}

struct Trend {
    desired: u32,
    direction: Ordering,
    turns: u32,
    changed_at: Duration,
    /// It last grew during a drain, and not for its pods. The drain's end is then a turn that nobody chose.
    owes_a_turn: bool,
}

impl Checker {
    pub(super) fn check_steadiness(&mut self, scene: &Scene) {
        // Strays are a fault that lasts: replacing them one by one takes turns by design.
        let is_faulty = scene.conditions.is_faulty || self.strays.any_overdue(scene);
        let trends = &mut self.trends;
        let revision = scene.kube.revision();
        let load =
            (std::mem::replace(&mut trends.revision, revision) != revision).then(|| load(scene));
        if load.as_ref().is_some_and(|load| *load != trends.load) || is_faulty {
            trends.groups.clear();
        }
        trends.load = load.unwrap_or_else(|| std::mem::take(&mut trends.load));
        for truth in &scene.groups {
            let (name, desired) = (&truth.group.name, truth.group.desired);
            let Some(trend) = trends.groups.get_mut(name) else {
                trends.groups.insert(
                    name.clone(),
                    Trend {
                        desired,
                        direction: Ordering::Equal,
                        turns: 0,
                        changed_at: scene.now,
                        owes_a_turn: false,
                    },
                );
                continue;
            };
            let direction = desired.cmp(&std::mem::replace(&mut trend.desired, desired));
            if direction.is_ne() {
                if std::mem::replace(&mut trend.changed_at, scene.now) + NEW_TRY < scene.now {
                    (trend.turns, trend.direction) = (0, direction);
                }
                trend.turns += u32::from(direction == trend.direction.reverse());
                trend.direction = direction;
            }
            if direction.is_gt() {
                let mut nodes = truth.group.live().filter_map(|i| scene.node_of(&i.id));
                trend.owes_a_turn = nodes.any(|node| {
                    self.removals.is_under_way(node)
                        && !self.futility.grew_for_pods_of(name, &node.name)
                });
            }
            let is_owed = trend.owes_a_turn && trend.direction.is_lt();
            if trend.turns > MAX_TURNS + u32::from(is_owed) {
                let message = format!(
                    "{} keeps growing and shrinking under constant load",
                    truth.group.name
                );
                self.findings.violation(scene, Rule::Steady, message);
            }
        }
    }
}

/// What each workload wants, and then the number of bare pods.
fn load(scene: &Scene) -> Vec<u32> {
    let wanted = scene
        .kube
        .workloads()
        .filter_map(|(_, workload)| workload.wanted());
    let bare = scene
        .kube
        .pods()
        .filter(|e| e.pod.owner.is_none() && is_tenant(&e.pod));
    wanted.chain([bare.count() as u32]).collect()
}
