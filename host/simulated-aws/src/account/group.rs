//! One group's state, and how it looks from outside.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Group, Instance, Lifecycle, Name, Timestamp};

use super::history::History;
use super::refresh::Refresh;
use super::{Chooser, Truth};
use crate::GroupSpec;

pub(super) struct GroupState {
    pub spec: GroupSpec,
    pub desired: u32,
    pub machines: BTreeMap<Name, Machine>,
    /// Launches under way that will fail.
    pub doomed: u32,
    /// After a failure, AWS launches nothing before this.
    pub retry_at: Timestamp,
    pub review_scheduled: bool,
    /// Who is to blame if the group has to shrink.
    pub surplus_cause: Chooser,
    /// Something has happened that makes AWS look at the balance of zones.
    pub rebalance_due: bool,
    /// The instance launched to level the zones, until it is in service.
    pub rebalancing: Option<Name>,
    pub refresh: Option<Refresh>,
    pub history: History,
    truth: OnceCell<Arc<Truth>>,
    changed: bool,
}

pub(super) struct Machine {
    /// Higher is younger.
    pub serial: u64,
    pub zone: Name,
    pub phase: Phase,
    pub protected: bool,
    pub joins: bool,
    pub extra_boot: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Unlisted,
    Booting,
    LaunchHook,
    InService,
    TerminationHook,
    ShuttingDown,
    Warm,
}

impl Phase {
    fn lifecycle(self) -> Option<Lifecycle> {
        match self {
            Self::Unlisted => None,
            Self::Booting | Self::LaunchHook => Some(Lifecycle::Pending),
            Self::InService => Some(Lifecycle::InService),
            Self::TerminationHook | Self::ShuttingDown => Some(Lifecycle::Leaving),
            Self::Warm => Some(Lifecycle::Aside),
        }
    }

    pub fn is_pending(self) -> bool {
        self.lifecycle() == Some(Lifecycle::Pending)
    }

    pub fn is_live(self) -> bool {
        self.lifecycle().is_some_and(Lifecycle::is_live)
    }

    /// Live, or about to be.
    pub fn is_promised(self) -> bool {
        self.is_live() || self == Self::Unlisted
    }
}

impl Machine {
    pub fn new(serial: u64, zone: Name, protected: bool) -> Self {
        Self {
            serial,
            zone,
            phase: Phase::Unlisted,
            protected,
            joins: true,
            extra_boot: Duration::ZERO,
        }
    }
}

impl GroupState {
    pub fn new(spec: GroupSpec) -> Self {
        Self {
            desired: spec.min,
            spec,
            machines: BTreeMap::new(),
            doomed: 0,
            retry_at: Timestamp::MIN,
            review_scheduled: false,
            surplus_cause: Chooser::ScaleIn(crate::OUTSIDE.into()),
            rebalance_due: true,
            rebalancing: None,
            refresh: None,
            history: History::default(),
            truth: OnceCell::new(),
            changed: true,
        }
    }

    /// Call before any change that a read could see.
    pub fn changing(&mut self) -> &mut Self {
        self.truth.take();
        self.changed = true;
        self
    }

    /// Files the present state for stale reads to find.
    pub fn remember(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.changed) {
            let truth = self.truth();
            self.history.remember(now, truth);
        }
    }

    pub fn set_desired(&mut self, desired: u32, caller: &str) {
        if desired < self.desired {
            self.surplus_cause = Chooser::ScaleIn(caller.into());
        }
        self.desired = desired;
    }

    pub fn fit_desired_to_limits(&mut self, caller: &str) {
        self.set_desired(self.desired.min(self.spec.max).max(self.spec.min), caller);
    }

    pub fn count(&self, counts: impl Fn(Phase) -> bool) -> u32 {
        self.machines.values().filter(|m| counts(m.phase)).count() as u32
    }

    pub fn zone_size(&self, zone: &str) -> u32 {
        let there = self.machines.values().filter(|m| m.zone == zone);
        there.filter(|m| m.phase.is_promised()).count() as u32
    }

    /// Of the zones that have capacity.
    pub fn emptiest_zone(&self) -> Option<Name> {
        let exhausted = &self.spec.launches.exhausted_zones;
        let usable = self.spec.zones.iter().filter(|z| !exhausted.contains(z));
        usable.min_by_key(|zone| self.zone_size(zone)).cloned()
    }

    pub fn truth(&self) -> Arc<Truth> {
        self.truth.get_or_init(|| Arc::new(self.observe())).clone()
    }

    fn observe(&self) -> Truth {
        let listed = self.machines.iter().filter_map(|(id, machine)| {
            Some(Instance {
                id: id.clone(),
                zone: machine.zone.clone(),
                lifecycle: machine.phase.lifecycle()?,
                protected: machine.protected,
            })
        });
        let runs = |m: &Machine| m.phase.is_live() || m.phase == Phase::TerminationHook;
        let running = self.machines.iter().filter(|(_, machine)| runs(machine));
        let spec = &self.spec;
        Truth {
            group: Group {
                name: spec.name.clone(),
                min: spec.min,
                max: spec.max,
                desired: self.desired,
                zones: spec.zones.clone(),
                instances: listed.collect(),
                protects_new_instances: spec.protects_new_instances,
                suspended_processes: spec.suspended_processes.clone(),
                tags: spec.tags.clone(),
                options: spec.options.clone(),
                template: spec.template.clone(),
                ..Group::default()
            },
            unlisted: self.count(|phase| phase == Phase::Unlisted),
            running: running.map(|(id, _)| id.clone()).collect(),
            refreshing: self.refresh.is_some(),
        }
    }
}
