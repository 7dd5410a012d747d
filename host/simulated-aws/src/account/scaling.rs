//! What AWS does by itself: launching, scaling in and levelling zones.

use std::collections::BTreeMap;

use ebbtide_model::cloud::{AZ_REBALANCE, LAUNCH};
use ebbtide_model::{Name, duration};

use super::group::{GroupState, Machine, Phase};
use super::{Account, Chooser, EventKind, Task};
use crate::{Launch, LaunchFailure, TerminationPolicy};

impl Account {
    pub(super) fn review_soon(&mut self, name: &str) {
        if let Some(group) = self.groups.get_mut(name)
            && !std::mem::replace(&mut group.review_scheduled, true)
        {
            let wait = self.draw(|timing| timing.reaction);
            self.schedule(wait, Task::Review(name.into()));
        }
    }

    /// Acts on the desired capacity and the size as they are now, not as they were when written.
    pub(super) fn review(&mut self, name: &Name) {
        let Some(group) = self.groups.get_mut(name) else {
            return;
        };
        group.review_scheduled = false;
        let may_launch = !group.spec.is_suspended(LAUNCH) && group.retry_at <= self.now;
        let wanted = group.desired + u32::from(group.rebalancing.is_some());
        let promised = group.count(Phase::is_promised) + group.doomed;
        let surplus = group.count(Phase::is_live).saturating_sub(wanted);
        if surplus > 0 {
            self.scale_in(name, surplus);
        } else if may_launch && promised < wanted {
            (promised..wanted).for_each(|_| drop(self.launch(name)));
        } else if may_launch && group.should_rebalance() {
            let launched = self.launch(name);
            self.state(name).rebalancing = launched;
        }
    }

    fn state(&mut self, group: &str) -> &mut GroupState {
        self.group_mut(group).expect("groups are never removed")
    }

    fn launch(&mut self, name: &Name) -> Option<Name> {
        let roll = self.rng.f64();
        let (serial, id) = self.new_instance_id();
        let group = self.state(name);
        let zone = group.emptiest_zone();
        let outcome = match zone {
            Some(_) => group.next_outcome(roll),
            None => Launch::Fails(LaunchFailure::NoCapacity),
        };
        let protected = group.spec.protects_new_instances;
        let mut machine = Machine::new(serial, zone.unwrap_or_default(), protected);
        match outcome {
            Launch::Succeeds => {}
            Launch::Slow(extra) => machine.extra_boot = extra,
            Launch::NeverJoins => machine.joins = false,
            Launch::Fails(failure) => return self.doom(name, Some(failure)),
            Launch::Vanishes => return self.doom(name, None),
        }
        group.machines.insert(id.clone(), machine);
        self.homes.insert(id.clone(), name.clone());
        let wait = self.draw(|timing| timing.listing);
        self.schedule(wait, Task::Progress(id.clone(), Phase::Unlisted));
        Some(id)
    }

    fn doom(&mut self, name: &Name, failure: Option<LaunchFailure>) -> Option<Name> {
        self.state(name).doomed += 1;
        let wait = self.draw(|timing| timing.failure);
        self.schedule(wait, Task::FailLaunch(name.clone(), failure));
        None
    }

    /// AWS keeps trying for as long as the group is short.
    pub(super) fn fail_launch(&mut self, name: &Name, failure: Option<LaunchFailure>) {
        let (now, wait) = (self.now, self.draw(|timing| timing.retry));
        let group = self.state(name);
        group.doomed -= 1;
        if let Some(failure) = failure {
            group.history.failed_launch(now, failure.message());
        }
        if group.retry_at <= now {
            group.retry_at = duration::after(now, wait);
            self.schedule(wait, Task::Review(name.clone()));
        }
    }

    pub(super) fn progress(&mut self, id: &Name, from: Phase) {
        let Some(name) = self.homes.get(id).cloned() else {
            return;
        };
        let now = self.now;
        let group = self.state(&name);
        let Some(machine) = group.machines.get(id).filter(|m| m.phase == from) else {
            return;
        };
        let (joins, extra_boot) = (machine.joins, machine.extra_boot);
        let rebalancing = group.rebalancing.as_ref() == Some(id);
        if matches!(from, Phase::LaunchHook | Phase::ShuttingDown)
            && let Some(entry) = group.history.open(id)
        {
            entry.ended = Some(now);
        }
        match from {
            Phase::Unlisted => {
                group.history.begin_launch(now, id, rebalancing);
                let wait = self.draw(|timing| timing.boot) + extra_boot;
                self.enter(id, Phase::Booting, Some(wait));
            }
            Phase::Booting => {
                self.emit(id, EventKind::Running { joins });
                let wait = self.draw(|timing| timing.launch_hook);
                self.enter(id, Phase::LaunchHook, Some(wait));
            }
            Phase::LaunchHook => {
                if rebalancing {
                    group.rebalancing = None;
                    group.surplus_cause = Chooser::Rebalance;
                }
                self.enter(id, Phase::InService, None);
            }
            Phase::TerminationHook => {
                let wait = self.draw(|timing| timing.linger);
                self.enter(id, Phase::ShuttingDown, Some(wait));
            }
            Phase::ShuttingDown => {
                self.emit(id, EventKind::Gone);
                self.state(&name).machines.remove(id);
                self.homes.remove(id);
            }
            Phase::InService | Phase::Warm => {}
        }
        self.review_soon(&name);
    }

    fn enter(&mut self, id: &Name, phase: Phase, stay: Option<std::time::Duration>) {
        let name = self.homes[id].clone();
        if let Some(machine) = self.state(&name).machines.get_mut(id) {
            machine.phase = phase;
        }
        if let Some(stay) = stay {
            self.schedule(stay, Task::Progress(id.clone(), phase));
        }
    }

    /// Does nothing unless the instance is live.
    pub(super) fn begin_termination(&mut self, instance: &str, chooser: Chooser) {
        let Some(name) = self.homes.get(instance).cloned() else {
            return;
        };
        let (id, now) = (Name::from(instance), self.now);
        let group = self.state(&name);
        if !group.machines[instance].phase.is_live() {
            return;
        }
        if let Some(launch) = group.history.open(instance) {
            launch.fail(now, "The instance was terminated while launching.".into());
        }
        group.history.begin_termination(now, &id, &chooser);
        group.rebalancing.take_if(|rebalancing| *rebalancing == id);
        group.rebalance_due |= matches!(chooser, Chooser::Caller(_));
        self.emit(&id, EventKind::Terminating(chooser));
        let wait = self.draw(|timing| timing.termination_hook);
        self.enter(&id, Phase::TerminationHook, Some(wait));
        self.review_soon(&name);
    }

    fn scale_in(&mut self, name: &Name, surplus: u32) {
        let (now, takes_pending) = (self.now, self.behaviour.unconfirmed.scales_in_pending);
        for _ in 0..surplus {
            let roll = self.rng.u32(..) as usize;
            let group = self.state(name);
            let Some((victim, from_fullest_zone)) = group.victim(takes_pending, roll) else {
                return group.history.all_protected(now);
            };
            let chooser = group.surplus_cause.clone();
            if chooser == Chooser::Rebalance && !from_fullest_zone {
                // Protection has defeated this rebalance; AWS waits for a new reason to try.
                group.rebalance_due = false;
            }
            self.begin_termination(&victim, chooser);
        }
    }
}

impl GroupState {
    fn next_outcome(&mut self, mut roll: f64) -> Launch {
        let promised = self.count(Phase::is_promised);
        let launches = &mut self.spec.launches;
        if let Some(scripted) = launches.next.pop_front() {
            return scripted;
        }
        if launches.available.is_some_and(|most| promised >= most) {
            return Launch::Fails(LaunchFailure::NoCapacity);
        }
        let by_chance = launches.chances.iter().find(|(_, chance)| {
            roll -= chance;
            roll < 0.0
        });
        by_chance.map_or(launches.otherwise, |(outcome, _)| *outcome)
    }

    fn should_rebalance(&self) -> bool {
        let at_rest = self.doomed == 0
            && self.count(Phase::is_promised) == self.desired
            && self.count(|phase| phase == Phase::InService) == self.desired;
        if !self.rebalance_due || !at_rest || self.spec.is_suspended(AZ_REBALANCE) {
            return false;
        }
        let fullest = self.spec.zones.iter().map(|z| self.zone_size(z)).max();
        let emptiest = self.emptiest_zone().map(|zone| self.zone_size(&zone));
        matches!((fullest, emptiest), (Some(most), Some(least)) if most > least + 1)
    }

    /// From the fullest zone that has an unprotected instance, and whether no zone is fuller.
    fn victim(&self, takes_pending: bool, roll: usize) -> Option<(Name, bool)> {
        let mut sizes = BTreeMap::<&str, u32>::new();
        for machine in self.machines.values().filter(|m| m.phase.is_live()) {
            *sizes.entry(&machine.zone).or_default() += 1;
        }
        let may_go = |machine: &Machine| match machine.phase {
            Phase::InService => !machine.protected && !self.spec.is_suspended("Terminate"),
            phase => takes_pending && phase.is_pending(),
        };
        let mut choice: Vec<_> = self.machines.iter().filter(|(_, m)| may_go(m)).collect();
        let size = choice.iter().map(|(_, m)| sizes[m.zone.as_str()]).max()?;
        choice.retain(|(_, machine)| sizes[machine.zone.as_str()] == size);
        choice.sort_by_key(|(_, machine)| machine.serial);
        let (id, _) = match self.spec.termination_policy {
            TerminationPolicy::Random => choice[roll % choice.len()],
            TerminationPolicy::OldestInstance => choice[0],
            TerminationPolicy::NewestInstance => choice[choice.len() - 1],
        };
        Some((id.clone(), sizes.values().all(|other| *other <= size)))
    }
}
