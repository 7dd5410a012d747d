//! Under constant load, no group's size keeps changing direction.

use std::cmp::Ordering;

use ebbtide_model::keys;

use super::{Checker, is_tenant};
use crate::report::Rule;
use crate::world::Scene;

/// Growing and then consolidating is one turn. A scheduler that places pods otherwise than
/// the simulation did can cost a second. A third is a habit.
const MAX_TURNS: u32 = 2;

/// Since the load last changed, or anything else went wrong.
#[derive(Default)]
pub struct Trends {
    load: Vec<u32>,
    revision: u64,
    /// Parallel to the scene's groups.
    groups: Vec<Trend>,
}

struct Trend {
    desired: u32,
    direction: Ordering,
    turns: u32,
    /// It last grew during a drain, whose end is then a turn that nobody chose.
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
        for (at, truth) in scene.groups.iter().enumerate() {
            let desired = truth.group.desired;
            let Some(trend) = trends.groups.get_mut(at) else {
                trends.groups.push(Trend {
                    desired,
                    direction: Ordering::Equal,
                    turns: 0,
                    owes_a_turn: false,
                });
                continue;
            };
            let direction = desired.cmp(&std::mem::replace(&mut trend.desired, desired));
            if direction.is_ne() {
                trend.turns += u32::from(direction == trend.direction.reverse());
                trend.direction = direction;
            }
            if direction.is_gt() {
                let mut nodes = truth.group.live().filter_map(|i| scene.node_of(&i.id));
                trend.owes_a_turn = nodes.any(|node| node.taint(keys::HARD_TAINT).is_some());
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
