//! When the steps of a scenario begin and end.

use std::collections::VecDeque;
use std::time::Duration;

use ebbtide_model::{Name, duration};

use super::conditions::{self, Conditions};
use super::{ProcessId, World, describe};
use crate::intent::Intent;
use crate::report::EntryKind;
use crate::scenario::values::Choice;
use crate::scenario::{Change, Nature, Side, Step};

pub(super) struct Timeline {
    /// In order of time.
    coming: VecDeque<Step>,
    /// Steps whose time has come, and that wait for a write.
    armed: Vec<Step>,
    in_force: Vec<Begun>,
}

/// A change, with its choices made.
pub(super) struct Begun {
    pub change: Change,
    /// Empty unless the change is to a node.
    pub node: Name,
    pub process: Option<ProcessId>,
    pub until: Duration,
}

impl Timeline {
    pub fn new(steps: &[Step]) -> Self {
        let mut coming = steps.to_vec();
        coming.sort_by_key(|step| step.at);
        Self {
            coming: coming.into(),
            armed: Vec::new(),
            in_force: Vec::new(),
        }
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.in_force.iter().map(|begun| &begun.change)
    }
}

impl World {
    pub(super) fn play_timeline(&mut self) {
        let now = self.scene.now;
        while let Some(at) = self.timeline.in_force.iter().position(|b| b.until <= now) {
            let ended = self.timeline.in_force.remove(at);
            self.undo(&ended);
            self.reconsider(&ended.change);
            let message = format!("over: {}", describe::change(&ended, &self.scene));
            self.checker.disturbed(&self.scene, &ended.change);
            self.recorder.note(now, EntryKind::Detail, message);
        }
        while let Some(step) = self.timeline.coming.pop_front_if(|step| step.at <= now) {
            match step.trigger {
                Some(_) => self.timeline.armed.push(step),
                None => self.begin(step, None, self.scene.leader()),
            }
        }
        if now >= self.scene.scenario.duration {
            self.timeline.armed.clear();
        }
    }

    pub(super) fn fire_triggers(&mut self, side: Side, by: ProcessId, intent: &Intent) {
        let fires = |step: &mut Step| {
            let matching = (step.trigger.as_mut())
                .filter(|t| t.side == side && t.write.is_none_or(|kind| kind == intent.kind()));
            matching.is_some_and(|trigger| {
                let is_next = trigger.skip == 0;
                trigger.skip = trigger.skip.saturating_sub(1);
                is_next
            })
        };
        let fired: Vec<Step> = self.timeline.armed.extract_if(.., fires).collect();
        for step in fired {
            self.begin(step, intent.node(&self.scene), Some(by));
            self.sync(self.scene.now);
        }
    }

    fn begin(&mut self, step: Step, that: Option<Name>, process: Option<ProcessId>) {
        let (now, nature) = (self.scene.now, step.change.nature());
        let node = match step.change.node().map(|choice| choice.0) {
            None => Some(Name::default()),
            Some(Choice::Named(name)) => self.scene.instance_named(&name).map(|_| name),
            Some(Choice::That) => that,
            Some(Choice::Any) => {
                let names: Vec<&Name> = self.scene.kube.nodes().map(|node| &node.name).collect();
                self.rng.choice(names).cloned()
            }
        };
        let Some(node) = node else {
            let message = format!(
                "skipped the step at {}: no such node",
                duration::format(step.at)
            );
            return self.recorder.note(now, EntryKind::Fault, message);
        };
        let is_crash = matches!(step.change, Change::Crash {});
        let lasts = step.lasts.or(is_crash.then_some(Duration::ZERO));
        let mut until = lasts.map_or(Duration::MAX, |lasts| now + lasts);
        if nature == Nature::Fault {
            until = until.min(self.scene.scenario.duration);
        }
        let begun = Begun {
            change: step.change,
            node,
            process,
            until,
        };

        let mut message = describe::change(&begun, &self.scene);
        if let Some(lasts) = step.lasts {
            message += &format!(" (for {})", duration::format(lasts));
        }
        let kind = if nature == Nature::Load {
            EntryKind::Load
        } else {
            EntryKind::Fault
        };
        self.recorder.note(now, kind, message);
        self.checker.disturbed(&self.scene, &begun.change);
        if self.make(&begun) && matches!(nature, Nature::Fault | Nature::Choice) {
            let change = begun.change.clone();
            self.timeline.in_force.push(begun);
            self.reconsider(&change);
        }
    }

    /// Works the conditions out again, now that `change` has begun or ended.
    fn reconsider(&mut self, change: &Change) {
        let conditions = Conditions::of(self.timeline.changes());
        self.cloud.set_faults(conditions.aws.clone());
        self.scene.kube.bind_delay = conditions.bind_delay;
        self.scene.kube.set_pods_stuck(conditions.pods_are_stuck);
        self.scene.conditions = conditions;
        self.checker.note_conditions(&self.scene);

        let is_about_launches = matches!(change, Change::Launches(_) | Change::ExhaustZone { .. });
        if let Some(group) = change.group().filter(|_| is_about_launches) {
            let mut launches = conditions::launches(group, self.timeline.changes());
            let is_scripted = |c: &Change| matches!(c, Change::Launches(l) if l.group == *group && !l.next.is_empty());
            let keeps_script = self.timeline.changes().any(is_scripted);
            self.cloud.account().lock().edit_group(group, |spec| {
                if keeps_script {
                    launches.next = std::mem::take(&mut spec.launches.next);
                }
                spec.launches = launches;
            });
        }
    }
}
