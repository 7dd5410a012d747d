//! The model itself: groups, instances, and an agenda of what AWS will do next.

mod group;
mod history;
mod refresh;
mod scaling;
mod writes;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Group, Name, Timestamp, duration};

use crate::{Behaviour, Delay, GroupSpec, LaunchFailure, WriteRecord};
use group::{GroupState, Machine, Phase};
#[cfg(feature = "wire")]
pub(crate) use history::Entry;
use writes::InTransit;

/// One account in one Region. Methods that name a group do nothing if there is none.
pub struct Account {
    /// Changes apply to whatever AWS decides from then on.
    pub behaviour: Behaviour,
    now: Timestamp,
    rng: fastrand::Rng,
    groups: BTreeMap<Name, GroupState>,
    /// The group of each instance.
    homes: BTreeMap<Name, Name>,
    /// By due time, then in the order of scheduling.
    agenda: BTreeMap<(Timestamp, u64), Task>,
    serial: u64,
    events: Vec<Event>,
    writes: Vec<WriteRecord>,
}

enum Task {
    /// Compare a group's desired capacity with its size.
    Review(Name),
    /// Move an instance on from this phase, if it is still in it.
    Progress(Name, Phase),
    FailLaunch(Name, Option<LaunchFailure>),
    Refresh(Name),
    Deliver(Box<InTransit>),
}

/// A group as it really is at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Truth {
    /// What a read that is not stale returns. Warm-pool instances are `Aside`.
    pub group: Group,
    /// Launches that will succeed, but that no call shows yet.
    pub unlisted: u32,
    /// Instances that EC2 lists as pending or running.
    pub running: Vec<Name>,
    pub refreshing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Timestamp,
    pub group: Name,
    pub instance: Name,
    pub zone: Name,
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// The machine is up, perhaps before `InService`. Its kubelet registers a Node if it `joins`.
    Running { joins: bool },
    /// Nothing can save it now. An instance that was still booting never had a `Running`.
    Terminating(Chooser),
    /// The group no longer lists it.
    Gone,
}

/// Who picked an instance for termination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chooser {
    /// This caller named it.
    Caller(Name),
    /// AWS did, because this caller's write left the desired capacity below the group's size.
    ScaleIn(Name),
    Rebalance,
    Spot,
    Refresh,
}

/// An instance that is there from the start. See [`Account::add_instance`].
#[derive(Clone, Debug, Default)]
pub struct NewInstance {
    /// Made up if absent.
    pub id: Option<Name>,
    /// The emptiest if absent.
    pub zone: Option<Name>,
    pub protected: bool,
    pub never_joins: bool,
    /// Stopped, in the warm pool. It causes no event.
    pub warm: bool,
}

impl Account {
    pub fn new(seed: u64, now: Timestamp, behaviour: Behaviour) -> Self {
        Self {
            behaviour,
            now,
            rng: fastrand::Rng::with_seed(seed),
            groups: BTreeMap::new(),
            homes: BTreeMap::new(),
            agenda: BTreeMap::new(),
            serial: 0,
            events: Vec::new(),
            writes: Vec::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// When AWS next acts by itself.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.agenda.first_key_value().map(|((due, _), _)| *due)
    }

    /// Does everything that is due by `now`. Time never runs backwards.
    pub fn advance(&mut self, now: Timestamp) {
        while let Some(next) = self.agenda.first_entry().filter(|e| e.key().0 <= now) {
            let ((due, _), task) = next.remove_entry();
            self.move_clock(due);
            match task {
                Task::Review(group) => self.review(&group),
                Task::Progress(instance, from) => self.progress(&instance, from),
                Task::FailLaunch(group, failure) => self.fail_launch(&group, failure),
                Task::Refresh(group) => self.continue_refresh(&group),
                Task::Deliver(write) => drop(self.deliver(*write)),
            }
        }
        self.move_clock(now);
    }

    /// Starts empty, with its minimum as desired capacity.
    pub fn add_group(&mut self, spec: GroupSpec) {
        let name = spec.name.clone();
        self.groups.insert(name.clone(), GroupState::new(spec));
        self.review_soon(&name);
    }

    /// Changes a group behind the controller's back: its launches, tags, template or limits.
    pub fn edit_group(&mut self, name: &str, edit: impl FnOnce(&mut GroupSpec)) {
        if let Some(group) = self.group_mut(name) {
            edit(&mut group.spec);
            group.fit_desired_to_limits(crate::OUTSIDE);
            group.rebalance_due = true;
            self.review_soon(name);
        }
    }

    /// Adds an instance that is `InService` at once, raises the desired capacity to cover it,
    /// and reports it as [`EventKind::Running`].
    ///
    /// # Panics
    /// If there is no such group.
    pub fn add_instance(&mut self, group: &str, new: NewInstance) -> Name {
        let (serial, made_up) = self.new_instance_id();
        let id = new.id.unwrap_or(made_up);
        let state = self.group_mut(group).expect("the group was added first");
        let zone = new.zone.or_else(|| state.emptiest_zone());
        let mut machine = Machine::new(serial, zone.unwrap_or_default(), new.protected);
        machine.joins = !new.never_joins;
        machine.phase = if new.warm {
            Phase::Warm
        } else {
            Phase::InService
        };
        let joins = machine.joins;
        state.machines.insert(id.clone(), machine);
        state.desired = state.desired.max(state.count(Phase::is_live));
        self.homes.insert(id.clone(), group.into());
        if !new.warm {
            self.emit(&id, EventKind::Running { joins });
        }
        id
    }

    /// A Spot interruption, which protection does not stop. AWS replaces the instance.
    pub fn reclaim(&mut self, instance: &str) {
        self.begin_termination(instance, Chooser::Spot);
    }

    pub fn group_names(&self) -> Vec<Name> {
        self.groups.keys().cloned().collect()
    }

    pub fn spec(&self, group: &str) -> Option<&GroupSpec> {
        self.groups.get(group).map(|group| &group.spec)
    }

    pub fn group_of(&self, instance: &str) -> Option<&Name> {
        self.homes.get(instance)
    }

    pub fn truth(&self, group: &str) -> Option<Arc<Truth>> {
        self.groups.get(group).map(GroupState::truth)
    }

    /// Every group, by name.
    pub fn truths(&self) -> Vec<Arc<Truth>> {
        self.groups.values().map(GroupState::truth).collect()
    }

    /// What has happened since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Every write so far, in the order of arrival.
    pub fn writes(&self) -> &[WriteRecord] {
        &self.writes
    }

    fn move_clock(&mut self, to: Timestamp) {
        if to > self.now {
            for group in self.groups.values_mut() {
                group.remember(self.now);
            }
            self.now = to;
        }
    }

    fn group_mut(&mut self, name: &str) -> Option<&mut GroupState> {
        self.groups.get_mut(name).map(GroupState::changing)
    }

    fn draw(&mut self, delay: impl FnOnce(&crate::Timing) -> Delay) -> Duration {
        delay(&self.behaviour.timing).draw(&mut self.rng)
    }

    fn schedule(&mut self, wait: Duration, task: Task) {
        self.serial += 1;
        let due = duration::after(self.now, wait);
        self.agenda.insert((due, self.serial), task);
    }

    /// IDs are scrambled, so that nothing can come to rely on their order.
    fn new_instance_id(&mut self) -> (u64, Name) {
        self.serial += 1;
        let scrambled = self.serial.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (self.serial, format!("i-0{scrambled:016x}").into())
    }

    fn emit(&mut self, instance: &Name, kind: EventKind) {
        let group = &self.homes[instance];
        self.events.push(Event {
            at: self.now,
            group: group.clone(),
            instance: instance.clone(),
            zone: self.groups[group].machines[instance].zone.clone(),
            kind,
        });
    }
}
