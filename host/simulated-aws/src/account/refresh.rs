//! Instance refresh: AWS replaces a group's instances one at a time.

use std::time::Duration;

use ebbtide_model::{Name, Timestamp, duration};

use super::group::Phase;
use super::{Account, Chooser, Task};
use crate::RefreshProtected;

/// A refresh that makes no progress for this long fails.
const PATIENCE: Duration = Duration::from_hours(1);
const SHORTEST_STEP: Duration = Duration::from_millis(100);

pub(super) struct Refresh {
    protected: RefreshProtected,
    /// Instances with a lower serial are replaced.
    older_than: u64,
    last_progress: Timestamp,
}

impl Account {
    /// Does nothing if one is running already.
    pub fn start_refresh(&mut self, name: &str, protected: RefreshProtected) {
        let refresh = Refresh {
            protected,
            older_than: self.serial + 1,
            last_progress: self.now,
        };
        if let Some(group) = self.group_mut(name).filter(|g| g.refresh.is_none()) {
            group.refresh = Some(refresh);
            self.schedule_refresh_step(name);
        }
    }

    pub fn cancel_refresh(&mut self, name: &str) {
        if let Some(group) = self.group_mut(name) {
            group.refresh = None;
        }
    }

    fn schedule_refresh_step(&mut self, name: &str) {
        let wait = self.draw(|timing| timing.reaction).max(SHORTEST_STEP);
        self.schedule(wait, Task::Refresh(name.into()));
    }

    pub(super) fn continue_refresh(&mut self, name: &Name) {
        let Some(group) = self.groups.get_mut(name) else {
            return;
        };
        let is_whole = group.count(|phase| phase == Phase::InService) >= group.desired;
        let Some(refresh) = &mut group.refresh else {
            return;
        };
        let old: Vec<_> = (group.machines.iter())
            .filter(|(_, m)| m.phase.is_live() && m.serial < refresh.older_than)
            .filter(|(_, m)| !(m.protected && refresh.protected == RefreshProtected::Ignore))
            .collect();
        let has_failed = duration::since(refresh.last_progress, self.now) > PATIENCE;
        if has_failed || (is_whole && old.is_empty()) {
            return self.cancel_refresh(name);
        }
        let forced = refresh.protected == RefreshProtected::Refresh;
        let next = old.iter().find(|(_, machine)| forced || !machine.protected);
        if let Some(id) = next.filter(|_| is_whole).map(|(id, _)| Name::clone(id)) {
            refresh.last_progress = self.now;
            self.begin_termination(&id, Chooser::Refresh);
        }
        self.schedule_refresh_step(name);
    }
}
