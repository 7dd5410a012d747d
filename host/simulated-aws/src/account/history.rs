//! A group's past: its scaling activities, and the earlier states that stale reads return.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::{Name, Timestamp, duration};

use super::{Account, Chooser, Truth};

/// No read is staler than this, whatever the faults ask for.
const STATES_KEPT_FOR: Duration = Duration::from_mins(10);
const ACTIVITIES_KEPT: usize = 1000;
const ACTIVITIES_PER_PAGE: usize = 100;

#[derive(Default)]
pub(super) struct History {
    states: VecDeque<(Timestamp, Arc<Truth>)>,
    activities: VecDeque<Entry>,
    activities_ever: u64,
}

/// An activity with its final status, which shows only from `ended` on.
#[derive(Clone)]
pub(crate) struct Entry {
    pub activity: Activity,
    pub ended: Option<Timestamp>,
}

impl History {
    pub fn remember(&mut self, now: Timestamp, truth: Arc<Truth>) {
        self.states.push_back((now, truth));
        let is_old = |(at, _): &(Timestamp, _)| duration::since(*at, now) > STATES_KEPT_FOR;
        while self.states.get(1).is_some_and(is_old) {
            self.states.pop_front();
        }
    }

    pub fn begin_launch(&mut self, now: Timestamp, instance: &Name, rebalancing: bool) {
        let cause = if rebalancing {
            "an instance was launched to aid in balancing the group's zones"
        } else {
            LAUNCH_CAUSE
        };
        self.begin(now, ActivityKind::Launch, Some(instance), cause);
    }

    pub fn failed_launch(&mut self, now: Timestamp, message: String) {
        let entry = self.begin(now, ActivityKind::Launch, None, LAUNCH_CAUSE);
        entry.fail(now, message);
    }

    pub fn begin_termination(&mut self, now: Timestamp, instance: &Name, chooser: &Chooser) {
        let taken_out =
            |why| format!("instance {instance} was taken out of service in response to {why}");
        let selected =
            |why| format!("{why}. At {now:.0} instance {instance} was selected for termination");
        let cause = match chooser {
            Chooser::Caller(_) => taken_out("a user request"),
            Chooser::Spot => taken_out("an EC2 Spot Instance interruption notice"),
            Chooser::Refresh => taken_out("an instance refresh"),
            Chooser::ScaleIn(_) => selected(SCALE_IN_CAUSE),
            Chooser::Rebalance => selected("instances were launched to balance instances in zones"),
        };
        self.begin(now, ActivityKind::Terminate, Some(instance), &cause);
    }

    /// Said once, not at every review.
    pub fn all_protected(&mut self, now: Timestamp) {
        const MESSAGE: &str = "Could not scale to desired capacity because all remaining \
                               instances are protected from scale in.";
        let last = self.activities.back();
        if last.is_none_or(|entry| entry.activity.message != MESSAGE) {
            let entry = self.begin(now, ActivityKind::Other, None, SCALE_IN_CAUSE);
            entry.fail(now, MESSAGE.into());
        }
    }

    /// The unfinished activity that concerns `instance`.
    pub fn open(&mut self, instance: &str) -> Option<&mut Entry> {
        let mut open = self
            .activities
            .iter_mut()
            .rev()
            .filter(|e| e.ended.is_none());
        open.find(|entry| entry.activity.instance.as_deref() == Some(instance))
    }

    fn begin(
        &mut self,
        now: Timestamp,
        kind: ActivityKind,
        instance: Option<&Name>,
        cause: &str,
    ) -> &mut Entry {
        if self.activities.len() >= ACTIVITIES_KEPT {
            self.activities.pop_front();
        }
        self.activities_ever += 1;
        let activity = Activity {
            id: format!("00000000-0000-4000-8000-{:012x}", self.activities_ever).into(),
            kind,
            status: ActivityStatus::Successful,
            instance: instance.cloned(),
            started: now,
            cause: format!("At {now:.0} {cause}."),
            message: String::new(),
        };
        let ended = None;
        self.activities.push_back_mut(Entry { activity, ended })
    }
}

const LAUNCH_CAUSE: &str =
    "an instance was started in response to a difference between desired and actual capacity";
const SCALE_IN_CAUSE: &str = "an instance was taken out of service in response to a difference \
                              between desired and actual capacity";

impl Entry {
    pub(super) fn fail(&mut self, now: Timestamp, message: String) {
        self.ended = Some(now);
        self.activity.status = ActivityStatus::Failed;
        self.activity.message = message;
    }

    fn as_of(&self, then: Timestamp) -> Self {
        let mut entry = self.clone();
        entry.ended = self.ended.filter(|ended| *ended <= then);
        if entry.ended.is_none() {
            entry.activity.status = ActivityStatus::Open;
            entry.activity.message.clear();
        }
        entry
    }
}

impl Account {
    /// The group as it was at `then`, or as early as is remembered.
    pub fn truth_at(&self, group: &str, then: Timestamp) -> Option<Arc<Truth>> {
        let group = self.groups.get(group)?;
        let states = &group.history.states;
        let earlier = states.iter().rev().find(|(at, _)| *at <= then);
        match earlier.or(states.front()) {
            Some((_, truth)) if then < self.now => Some(truth.clone()),
            _ => Some(group.truth()),
        }
    }

    /// The first page of the history as it was at `then`: unfinished first, then the latest.
    pub fn activities_at(&self, group: &str, then: Timestamp) -> Option<Vec<Activity>> {
        let entries = self.entries_at(group, then)?;
        Some(entries.into_iter().map(|entry| entry.activity).collect())
    }

    pub(crate) fn entries_at(&self, group: &str, then: Timestamp) -> Option<Vec<Entry>> {
        let latest_first = self.groups.get(group)?.history.activities.iter().rev();
        let mut begun: Vec<_> = latest_first
            .filter(|e| e.activity.started <= then)
            .collect();
        begun.sort_by_key(|entry| entry.ended.is_some_and(|ended| ended <= then));
        let page = begun.into_iter().take(ACTIVITIES_PER_PAGE);
        Some(page.map(|entry| entry.as_of(then)).collect())
    }
}
