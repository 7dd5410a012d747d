//! All that is known of one group: its record, its latest listing, and what the plan wants.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use ebbtide_model::plan::Backoff;
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Lifecycle, Name, Reason, Timestamp};
use ebbtide_planner::{GroupMemory, Nodeless, Stray};

use super::observe::Observations;
use super::protection::{self, Pins};
use super::rights::Rights;
use super::size::{self, Steady, Withdrawal};
use super::write::{self, Victim, Write};
use super::{launches, object};
use crate::clock::Moment;
use crate::state::GroupRecord;

const REMOVAL_HISTORY: Duration = Duration::from_hours(24);

#[derive(Default)]
pub struct GroupView {
    pub name: Name,
    pub record: GroupRecord,
    /// As last listed, and when that was asked for. `None` if it is not among the managed groups.
    pub listed: Option<(Group, Timestamp)>,
    pub observations: Observations,
    pub rights: Rights,
    pub steady: Option<Steady>,
    /// Whether AWS or EKS is replacing its instances, and when that was last asked.
    pub replacing: (bool, Timestamp),
    /// By instance: when AWS accepted its protection, if a read may not show that yet.
    pub protected_at: BTreeMap<Name, Timestamp>,
    /// Why a raise could not read it.
    pub unreadable: Option<String>,
    /// The rest is the latest plan's.
    pub pins: Pins,
    pub strays: Vec<Stray>,
    pub is_draining: bool,
}

impl GroupView {
    /// The latest listing, corrected.
    pub fn known(&self, at: Moment) -> Option<Group> {
        let (read, listed) = self.listed.as_ref()?;
        Some(write::corrected(read, &self.record, at.as_of(*listed)))
    }

    /// Terminations that had no answer, and that the listing shows to have landed.
    pub fn confirm_terminations(&mut self) -> Vec<Write> {
        let Some((read, listed)) = &self.listed else {
            return Vec::new();
        };
        let mut confirmed = Vec::new();
        for (id, termination) in self
            .record
            .terminations
            .iter_mut()
            .filter(|(_, t)| !t.confirmed && t.at <= *listed)
        {
            if read
                .instance(id)
                .is_none_or(|i| i.lifecycle == Lifecycle::Leaving)
            {
                termination.confirmed = true;
                let node = termination
                    .node
                    .clone()
                    .map(|(name, kind)| Victim::Node(name, kind));
                let victim = node.unwrap_or(Victim::Stray {
                    may_run_pods: false,
                });
                confirmed.push(Write::Terminate {
                    instance: id.clone(),
                    desired_after: termination.desired_after,
                    victim,
                });
            }
        }
        confirmed
    }

    /// Follows the latest listing. Returns a backoff that this has started.
    pub fn observe(
        &mut self,
        registered: &HashSet<&str>,
        in_flight: Option<&Write>,
        at: Moment,
    ) -> Option<Backoff> {
        let known = self.known(at)?;
        let ((read, listed), record) = (self.listed.as_ref()?, &mut self.record);
        let listed = at.as_of(*listed);
        let terminating = match in_flight {
            Some(Write::Terminate { instance, .. }) => Some(instance),
            _ => None,
        };
        record.missing_since = None;
        record
            .known_size
            .take_if(|known| listed.has_settled(known.at));
        record.protecting.take_if(|since| at.has_settled(*since));
        self.observations
            .follow_instances(record, read, registered, terminating, listed);
        self.observations
            .follow_nodeless(record, &known, registered, at);
        // The listing may show that write already, which is not on the record yet.
        if !matches!(in_flight, Some(Write::Lower { .. })) {
            self.observations.follow_size(record, &known, at.now);
        }
        record.may_have_cut &= known.live_count() > known.desired
            || record
                .last_resize()
                .is_some_and(|then| !listed.has_settled(then));
        protection::adopt_newborns(record, &known);
        self.steady = Steady::after(self.steady.as_ref(), record, &known, at);
        launches::notice_timeout(record, at)
    }

    /// `retiring` names the instances whose Nodes are closed.
    pub fn forget_the_past(&mut self, retiring: &BTreeSet<&Name>, listed: Moment) {
        let (record, read) = (&mut self.record, self.listed.as_ref().map(|(read, _)| read));
        // The record of a call that has not landed keeps a second one from decrementing again.
        record.terminations.retain(|id, termination| {
            let is_live = read.map(|read| read.instance(id).is_some_and(|i| i.lifecycle.is_live()));
            let is_meant_to_go = termination.node.is_none() || retiring.contains(id);
            !listed.has_settled(termination.at)
                || (is_meant_to_go && is_live.unwrap_or(retiring.contains(id)))
        });
        let day_ago = listed.now.as_second() - REMOVAL_HISTORY.as_secs() as i64;
        record.removals.retain(|&second| second > day_ago);
        let reset = listed.settings.scale_up.backoff_reset;
        record
            .failure
            .take_if(|failure| listed.since(failure.backoff.until) > reset);
    }

    pub fn withdrawal(&self, known: Option<&Group>, at: Moment) -> Withdrawal {
        size::withdrawal(&self.record, known, self.steady.as_ref(), at)
    }

    /// Whether it is worth listing on every loop.
    pub fn is_changing(&self, at: Moment) -> bool {
        let record = &self.record;
        let mut live = self.listed.iter().flat_map(|(read, _)| read.live());
        (record.short_since.is_some()
            && (!record.stalled || launches::backoff(record, at).is_some()))
            || record
                .last_resize()
                .is_some_and(|then| !at.has_settled(then))
            || live.any(|instance| instance.lifecycle == Lifecycle::Pending)
    }

    pub fn memory(&self, known: Option<&Group>, at: Moment) -> GroupMemory {
        let record = &self.record;
        let from_second = |second: &i64| Timestamp::from_second(*second).unwrap_or(Timestamp::MAX);
        let nodeless = record.nodeless.iter().flat_map(|(&history, instances)| {
            (instances.iter()).map(move |(id, since)| {
                (
                    id.clone(),
                    Nodeless {
                        since: from_second(since),
                        history,
                    },
                )
            })
        });
        let lasting_surplus = self
            .observations
            .surplus_since
            .is_some_and(|since| at.has_settled(since));
        let mut notes: Vec<Reason> = self.rights.notes(&self.name).collect();
        if let Some(group) = known.filter(|_| lasting_surplus) {
            let message = format!(
                "it has {} instances for a desired size of {}, so no protection is released; raise the desired size to end that",
                group.live_count(),
                group.desired
            );
            notes.push(Reason::host("GroupSurplus", object(&self.name), message));
        }
        if at.settings.controller.protection == Protection::Off
            && self.withdrawal(known, at) == Withdrawal::Preparing
        {
            let message = "capacity that will not come is left standing, because --instance-protection is off";
            notes.push(Reason::host(
                "CapacityLeftStanding",
                object(&self.name),
                message,
            ));
        }
        GroupMemory {
            last_raise: record.raised.map(|raise| raise.at),
            removals: record.removals.iter().map(from_second).collect(),
            last_removal_error: record.removal_failed,
            backoff: launches::backoff(record, at).cloned(),
            last_failure: record.failure.as_ref().map(|failure| failure.at),
            stalled: record.stalled,
            unsettled: size::is_unsettled(record, at),
            unreadable: self.unreadable.clone(),
            refreshing: self.replacing.0,
            lasting_surplus,
            nodeless: nodeless.collect(),
            last_stray_terminated: record.stray_terminated,
            notes,
        }
    }
}
