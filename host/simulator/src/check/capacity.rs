//! G2: what may be done to a group's desired capacity.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::{Group, Lifecycle, Name};
use ebbtide_simulated_aws::{Delivery, OUTSIDE, Truth, Write, WriteRecord};

use super::looks::FRESH;
use super::{Checker, was_stalled};
use crate::report::{LossCause, Rule};
use crate::world::conditions::MAX_STALENESS;
use crate::world::{ProcessId, Scene};

#[derive(Default)]
pub struct Resizes {
    /// By instance: when we sent a terminate with a decrement that may have taken effect.
    decrements: BTreeMap<Name, Duration>,
    /// By group and the number asked for.
    resizes: BTreeMap<(Name, u32), Resize>,
    /// By group: when its desired capacity last rose by our hand, and by someone else's.
    raised_by_us: BTreeMap<Name, Duration>,
    raised_by_others: BTreeMap<Name, Duration>,
    /// Groups that a race has left with a surplus.
    raced: BTreeSet<Name>,
}

struct Resize {
    sent: Duration,
    /// The desired capacity that the fresh read showed.
    from: u32,
}

impl Resizes {
    pub fn tick(&mut self, scene: &Scene) {
        let has_surplus = |t: &Truth| t.group.live_count() + t.unlisted > t.group.desired;
        self.raced
            .retain(|group| scene.group(group).is_some_and(has_surplus));
    }

    pub fn has_raced(&self, group: &str) -> bool {
        self.raced.contains(group)
    }

    pub fn write_failed(&mut self, write: &Write, error: &PortError) {
        if let Write::Terminate {
            instance,
            decrement: true,
        } = write
            && error.kind != ErrorKind::Unknown
        {
            self.decrements.remove(instance);
        }
    }
}

impl Checker {
    /// A second decrement is blind unless the first has had its time and visibly did nothing.
    pub(super) fn check_repeat(&mut self, scene: &Scene, instance: &Name, decrement: bool) {
        let decrements = &mut self.capacity.decrements;
        let Some(first) = decrement
            .then(|| decrements.insert(instance.clone(), scene.now))
            .flatten()
        else {
            return;
        };
        let is_live = scene
            .instance(instance)
            .is_some_and(|(_, i)| i.lifecycle.is_live());
        if !is_live || scene.now + FRESH < first + scene.settings.controller.aws_settle_time {
            let message = format!("sent a second decrement for {}", scene.node_name(instance));
            self.findings.violation(scene, Rule::G2, message);
        }
    }

    pub(super) fn check_resize(&mut self, scene: &Scene, by: ProcessId, group: &Name, to: u32) {
        let look = self.looks(by).group_reads.get(group);
        let Some(read) = look
            .and_then(|look| look.if_fresh(scene.now, &scene.processes[by]))
            .cloned()
        else {
            let message = format!("set {group} to {to} without a fresh read of it");
            return self.findings.violation(scene, Rule::G2, message);
        };
        let from = read.desired;
        let resize = Resize {
            sent: scene.now,
            from,
        };
        self.capacity.resizes.insert((group.clone(), to), resize);
        if to < read.min {
            let message = format!("set {group} to {to}, below its minimum of {}", read.min);
            self.findings.violation(scene, Rule::G4, message);
        }
        if to > from.max(read.live_count()) {
            self.judge_raise(scene, group, to);
        }
        let settling = scene.settings.controller.aws_settle_time;
        let just_raised = self
            .capacity
            .raised_by_us
            .get(group)
            .is_some_and(|at| scene.now < *at + settling);
        let hazard = hazard_of_lowering(&read, to)
            .or(just_raised.then_some("its last raise was still settling"));
        if let Some(hazard) = hazard.filter(|_| to < from) {
            let message = format!("lowered {group} from {from} to {to} while {hazard}");
            self.findings.violation(scene, Rule::G2, message);
        }
    }

    pub(super) fn check_effect_on_capacity(&mut self, scene: &Scene, record: &WriteRecord) {
        let Some(before) = &record.before else {
            return;
        };
        let (name, is_ours) = (&before.group.name, record.caller != OUTSIDE);
        match record.write {
            Write::SetDesiredCapacity { desired, .. } if desired > before.group.desired => {
                let Resizes {
                    raised_by_us,
                    raised_by_others,
                    ..
                } = &mut self.capacity;
                let raises = if is_ours {
                    raised_by_us
                } else {
                    raised_by_others
                };
                raises.insert(name.clone(), scene.now);
            }
            Write::Update { min: Some(min), .. } if min > before.group.desired => {
                self.capacity
                    .raised_by_others
                    .insert(name.clone(), scene.now);
            }
            Write::SetDesiredCapacity { desired, .. }
                if is_ours && desired < before.group.desired =>
            {
                self.check_cut(scene, record, before, desired);
                self.trends.withdrawn(name);
            }
            // A repeat of our own has been reported as it was sent.
            Write::Terminate {
                ref instance,
                decrement: true,
            } if is_ours && !before.group.live().any(|live| live.id == *instance) => {
                let how = match record.delivery {
                    Delivery::Duplicate => "the network repeated the call to terminate it",
                    _ => "it was already leaving when the call to terminate it arrived",
                };
                self.note_race(scene, name, format!("{}: {how}", scene.node_name(instance)));
            }
            _ => {}
        }
    }

    /// The write has lowered the group, whether or not it was meant to.
    fn check_cut(&mut self, scene: &Scene, record: &WriteRecord, before: &Truth, to: u32) {
        let (name, was) = (&before.group.name, before.group.desired);
        let Some(&Resize { sent, from }) = self.capacity.resizes.get(&(name.clone(), to)) else {
            return;
        };
        let cut = format!("a write of {to} found {name} at {was}");
        if was <= from && to < from {
            if before.unlisted > 0 || hazard_of_lowering(&before.group, to).is_some() {
                self.note_race(scene, name, format!("{cut}, changed since the last read"));
            }
            return;
        }
        let unseen = |at: &Duration| *at + MAX_STALENESS + FRESH >= sent;
        if self.capacity.raised_by_others.get(name).is_some_and(unseen) {
            self.note_race(
                scene,
                name,
                format!("{cut}, raised by someone since the last read"),
            );
        } else if was_stalled(scene, &record.caller, sent) {
            self.note_race(
                scene,
                name,
                format!("{cut}, having been held up by a freeze"),
            );
        } else {
            self.findings
                .violation(scene, Rule::G2, format!("{cut} and cut it, unplanned"));
        }
    }

    fn note_race(&mut self, scene: &Scene, group: &Name, message: String) {
        self.capacity.raced.insert(group.clone());
        self.findings.loss(scene, LossCause::Race, 0, message);
    }
}

fn hazard_of_lowering(group: &Group, to: u32) -> Option<&'static str> {
    let hazards = [
        (
            group.live().any(|i| i.lifecycle == Lifecycle::Pending),
            "a launch was in flight",
        ),
        (
            group.live().any(|i| !i.protected),
            "an instance was not protected",
        ),
        (
            !group.protects_new_instances,
            "a new instance would not have been protected",
        ),
        (group.live_count() > to, "it had more instances than that"),
    ];
    hazards
        .into_iter()
        .find_map(|(holds, hazard)| holds.then_some(hazard))
}
