//! Timers, cooldowns and parallelism: which unneeded nodes start to go now.

use std::time::Duration;

use ebbtide_model::plan::{NodeState, ScaleUp};
use ebbtide_model::report::RemovalKind;
use ebbtide_model::{Group, NodeId, Reason, Timestamp, duration};

use super::floors::Timing;
use super::trial::{Emptied, Saved};
use super::{Pass, Unneeded};
use crate::survey::{GroupSurvey, Survey, cause_in};
use crate::{Inputs, Removal};

/// What keeps removals from starting, by group.
pub struct Cooldowns {
    /// Until when, and the flag that says so.
    ends: Vec<Option<(Timestamp, &'static str)>>,
    /// AWS has yet to choose a zone, and a removal would draw the launch into the one it leaves.
    awaits_launch: Vec<bool>,
}

impl Cooldowns {
    pub fn new(inputs: &Inputs, survey: &Survey, scale_ups: &[ScaleUp]) -> Self {
        let flags = &inputs.settings.scale_down;
        let grows_now = |group: &Group| scale_ups.iter().any(|up| up.group == group.name);
        let awaits_launch = |(group, surveyed): (&Group, &GroupSurvey)| {
            let is_launching = surveyed.plan.upcoming > 0 && group.desired > group.live_count();
            group.zones.len() > 1 && (grows_now(group) || is_launching)
        };
        let own = |(group, surveyed): (&Group, &GroupSurvey)| {
            let memory = inputs.memory.group(&group.name);
            let raised = if grows_now(group) {
                Some(inputs.now)
            } else {
                // A raise that failed and brought nothing must not hold up other groups.
                memory.last_raise.filter(|&at| {
                    let mut nodes = surveyed.nodes.iter().map(|&id| inputs.cluster.node(id));
                    memory.last_failure < Some(at)
                        || surveyed.plan.upcoming > 0
                        || nodes.any(|node| node.created >= at)
                })
            };
            let causes = [
                (
                    raised,
                    flags.delay_after_add,
                    "--scale-down-delay-after-add",
                ),
                (
                    memory.removals.last().copied(),
                    flags.delay_after_delete,
                    "--scale-down-delay-after-delete",
                ),
                (
                    memory.last_removal_error,
                    flags.delay_after_failure,
                    "--scale-down-delay-after-failure",
                ),
            ];
            let ends = causes
                .into_iter()
                .filter_map(|(at, delay, flag)| Some((duration::after(at?, delay), flag)));
            ends.filter(|(until, _)| *until > inputs.now).max()
        };
        let groups = || inputs.groups.iter().zip(&survey.groups);
        let mut ends: Vec<_> = groups().map(own).collect();
        if !flags.delay_is_local {
            let longest = ends.iter().copied().max().flatten();
            ends.fill(longest);
        }
        Self {
            ends,
            awaits_launch: groups().map(awaits_launch).collect(),
        }
    }

    pub fn any(&self) -> bool {
        self.ends.iter().any(Option::is_some)
    }
}

/// Room for more removals beside those under way.
struct Slots {
    removals: u32,
    drains: u32,
}

impl Pass<'_, '_> {
    /// `before` is the trials' state without the shortlist's removals.
    pub(super) fn start_ripe(
        &mut self,
        unneeded: &[Unneeded],
        before: Saved,
        cooldowns: &Cooldowns,
        pods_are_held: bool,
    ) -> Vec<Removal> {
        let going = unneeded.iter().filter(|unneeded| !unneeded.waiting);
        let ripe: Vec<NodeId> = going
            .map(|u| u.node)
            .filter(|&node| self.is_ripe(node, cooldowns))
            .collect();
        let mut slots = self.free_slots(pods_are_held);
        if ripe.is_empty() || slots.removals == 0 {
            return Vec::new();
        }
        self.trials.restore(before);
        self.trials
            .avoid(unneeded.iter().map(|unneeded| unneeded.node));

        let mut draining = self
            .inputs
            .memory
            .retirements
            .values()
            .any(|r| r.drains && !r.committed);
        let mut started = Vec::new();
        for node in ripe {
            let drains = !self.survey.facts.nodes[node.index()].pods.is_empty();
            if slots.removals == 0
                || (drains && slots.drains == 0)
                || self.floors.objection(node).is_some()
                || self.floors.fuller_zone(node, Timing::AtOnce).is_some()
            {
                continue;
            }
            // Pods that wait for a Node's deletion need their budgets to themselves.
            let accept = |emptied: &Emptied| {
                emptied.wait.is_empty() && !(emptied.awaits_deletion && (draining || !drains))
            };
            self.trials.prefer(node, &self.plans[node.index()].moves);
            let Ok(emptied) = self.trials.empty(node, &[], self.session, accept) else {
                continue;
            };
            self.floors.take(node);
            self.trials.expect_moves_from(node);
            slots.removals -= 1;
            slots.drains = if emptied.awaits_deletion {
                0
            } else {
                slots.drains - u32::from(drains)
            };
            draining |= drains;
            started.push((node, emptied.awaits_deletion));
        }
        started
            .into_iter()
            .filter_map(|(node, awaits_deletion)| self.removal(node, awaits_deletion))
            .collect()
    }

    /// If the node has to wait, adds why to its plan.
    fn is_ripe(&mut self, node: NodeId, cooldowns: &Cooldowns) -> bool {
        let Some((index, group)) = self.survey.group_of(node) else {
            return false;
        };
        let (now, flags) = (self.inputs.now, &self.inputs.settings.scale_down);
        let plan = &mut self.plans[node.index()];
        let (wait, flag): (Duration, _) = match plan.state {
            NodeState::Unready => (
                group.options.unready_time.unwrap_or(flags.unready_time),
                "--scale-down-unready-time",
            ),
            _ => (
                group.options.unneeded_time.unwrap_or(flags.unneeded_time),
                "--scale-down-unneeded-time",
            ),
        };
        let timer = (
            duration::after(plan.unneeded_since.unwrap_or(now), wait),
            flag,
        );
        let countdown = |(until, flag): (Timestamp, &str)| {
            let left = duration::format(duration::since(now, until));
            format!("it can go in {left} ({flag})")
        };
        let (code, message) = match cooldowns.ends[index] {
            Some(cooldown) if cooldown.0 > timer.0 => ("InCooldown", countdown(cooldown)),
            _ if timer.0 > now => ("TimerRunning", countdown(timer)),
            _ if cooldowns.awaits_launch[index] => (
                "AwaitingLaunch",
                format!(
                    "it can go once AWS has launched what {} is growing by",
                    group.name
                ),
            ),
            _ => return true,
        };
        plan.reasons.push(Reason::host(
            code,
            self.inputs.cluster.node(node).object(),
            message,
        ));
        false
    }

    fn free_slots(&self, pods_are_held: bool) -> Slots {
        let flags = &self.inputs.settings.scale_down;
        let removals = self.inputs.memory.retirements.values();
        let open = removals.clone().filter(|removal| !removal.committed);
        let pods_await_deletion = pods_are_held
            || removals.clone().any(|removal| {
                removal.awaits_deletion
                    && (!removal.committed || removal.is_within_spread_pause(&self.survey.facts))
            });
        let drains = open.clone().filter(|removal| removal.drains).count() as u32;
        Slots {
            removals: flags
                .max_parallel_removals
                .saturating_sub(open.count() as u32),
            drains: if pods_await_deletion {
                0
            } else {
                flags.max_parallel_drains.saturating_sub(drains)
            },
        }
    }

    fn removal(&self, node: NodeId, awaits_deletion: bool) -> Option<Removal> {
        let known = &self.survey.facts.nodes[node.index()];
        let (_, group) = self.survey.group_of(node)?;
        Some(Removal {
            node,
            group: group.name.clone(),
            cause: cause_in(self.inputs, group),
            instance: self.survey.instances[node.index()].as_ref()?.id.clone(),
            kind: match known.state {
                NodeState::Unready => RemovalKind::Unready,
                _ if known.pods.is_empty() => RemovalKind::Empty,
                _ => RemovalKind::Underutilized,
            },
            moves: self.trials.moves_from(node).collect(),
            awaits_deletion,
        })
    }
}
