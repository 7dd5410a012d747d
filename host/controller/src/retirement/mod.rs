//! A node's way from unneeded to gone.
//!
//! The planner decides that a node is to go, and reviews that on every loop. A [`Retirement`]
//! then takes it through the [`Phase`]s, in their order. It does no I/O: [`Retirement::step`]
//! takes an [`Event`] and returns [`Command`]s. It has one call in flight at a time, or else
//! sleeps until it is due.

pub mod calls;
mod drain;
mod messages;

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::plan::Move;
use ebbtide_model::ports::{ErrorKind, Eviction};
use ebbtide_model::report::{Happening, RemovalKind};
use ebbtide_model::{Lifecycle, Name, Node, Reason, Timestamp, duration, keys};
use ebbtide_planner::{Continuation, RetirementUnderWay, Review};

use crate::announce::call_failed;
use crate::clock::Moment;
use crate::marks::{self, RemovalMark};
use drain::{Drain, Next};
pub use messages::{Call, Command, Event, Evictions, GroupRequest, Look, Setback};

/// Failed calls in a row before the node is given up.
const MAX_FAILURES: u32 = 6;
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const NOT_YET_RETRY: Duration = Duration::from_secs(5);
/// DaemonSet pods get a chance to flush, but never hold a node for long.
const DAEMON_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    /// Its mark was found on a Node in the cache, which may lag. The time is the latest at
    /// which its instance may have been told to terminate.
    Inherited(Option<Timestamp>),
    /// Would AWS let the instance go?
    CheckingGroup,
    /// Would every eviction be accepted? They are tried as dry runs.
    CheckingPods,
    /// The taint, the cordon and the mark are going on.
    Closing,
    Draining,
    /// Last, so that networking and logging outlive the other pods.
    EvictingDaemons {
        uids: Vec<Name>,
        until: Timestamp,
    },
    /// Other controllers may ask for time, by annotation.
    AwaitingRelease {
        until: Timestamp,
    },
    /// Its group is storing the intent, and will ask for a last look.
    Terminating,
    /// The call is on its way, and cannot be called off.
    AwaitingAnswer,
    /// The call may have landed. The node stays closed until it is gone, unless a read begun
    /// at `read_at` or later shows that the instance lives on.
    Terminated {
        seen: LastRead,
        read_at: Timestamp,
    },
    /// It stays after all.
    Reopening,
    Ended,
}

/// What AWS last said of an instance that should be going.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastRead {
    Unknown,
    Leaving,
    NotInGroup,
}

pub struct Retirement {
    node: Arc<Node>,
    instance: Name,
    mark: RemovalMark,
    moves: Vec<Move>,
    phase: Phase,
    /// `None` while a call is in flight.
    due: Option<Timestamp>,
    /// Our taint may be on the Node.
    may_be_closed: bool,
    /// Its start has been announced, by us or a predecessor.
    has_begun: bool,
    /// AWS has confirmed our call to terminate the instance.
    is_confirmed: bool,
    failures: u32,
    /// What takes effect once the call in flight has returned.
    called_off: Option<Setback>,
    drain: Drain,
    commands: Vec<Command>,
}

impl Retirement {
    pub fn new(
        node: Arc<Node>,
        instance: Name,
        mark: RemovalMark,
        moves: Vec<Move>,
        now: Timestamp,
    ) -> Self {
        Self {
            node,
            instance,
            mark,
            moves,
            phase: Phase::CheckingGroup,
            due: Some(now),
            may_be_closed: false,
            has_begun: false,
            is_confirmed: false,
            failures: 0,
            called_off: None,
            drain: Drain::new(now),
            commands: Vec::new(),
        }
    }

    /// Carries on what a predecessor began.
    pub fn inherited(self, terminated: Option<Timestamp>) -> Self {
        Self {
            phase: Phase::Inherited(terminated),
            may_be_closed: true,
            has_begun: true,
            ..self
        }
    }

    pub fn step(&mut self, event: Event, at: Moment) -> Vec<Command> {
        match event {
            Event::Reviewed {
                node,
                review,
                is_confirmed,
            } => self.reviewed(node, review, is_confirmed, at),
            Event::ShutDown => self.call_off(Setback::ShuttingDown, at),
            Event::Due => {
                self.due = None;
                self.act(at);
            }
            answer => self.answered(answer, at),
        }
        std::mem::take(&mut self.commands)
    }

    /// Makes the call that the phase begins with.
    fn act(&mut self, at: Moment) {
        match self.phase {
            Phase::CheckingGroup => self.ask_group(GroupRequest::Check),
            Phase::Terminated { .. } if self.owes_deletion() => self.call(Call::DeleteNode),
            Phase::Terminated { read_at, .. } if at.now < read_at => self.due = Some(read_at),
            // The cache may show a dead node as ready.
            Phase::Terminated {
                seen: LastRead::NotInGroup,
                ..
            } if self.node.ready => self.call(Call::Look),
            // A dead node takes no pods, so only doubt is worth a call.
            Phase::Terminated { seen, .. } if seen == LastRead::Unknown || self.node.ready => {
                self.ask_group(GroupRequest::Locate);
            }
            Phase::Terminated { seen, .. } => self.stay_closed(seen, at.now, at),
            Phase::Reopening => self.call(Call::Reopen),
            _ => self.call(Call::Look),
        }
    }

    fn answered(&mut self, answer: Event, at: Moment) {
        // These have happened, whatever has been called off meanwhile.
        match &answer {
            Event::Closed => self.begin(),
            Event::Evicted(evictions) => self.note_evictions(evictions),
            Event::TerminateSent { is_confirmed } => {
                self.called_off = None;
                self.is_confirmed = *is_confirmed;
                return self.stay_closed(LastRead::Unknown, at.now, at);
            }
            _ => {}
        }
        if let Some(setback) = self.called_off.take() {
            return self.give_up(setback, at);
        }
        let outcome = match answer {
            Event::Setback(setback) => Err(setback),
            answer => self.advance(answer, at),
        };
        if let Err(setback) = outcome {
            self.suffer(setback, at);
        }
    }

    fn advance(&mut self, answer: Event, at: Moment) -> Result<(), Setback> {
        match (self.phase.clone(), answer) {
            (Phase::Inherited(terminated), Event::Looked(look)) => {
                match (RemovalMark::on(&look.node), terminated) {
                    (None, _) => self.phase = Phase::Ended,
                    (Some(_), Some(sent)) => self.stay_closed(LastRead::Unknown, sent, at),
                    (Some(_), None) => self.enter(Phase::CheckingGroup, at),
                }
            }
            (Phase::CheckingGroup, Event::Done) => self.enter(Phase::CheckingPods, at),
            (Phase::CheckingPods, Event::Looked(look)) => {
                self.node = look.node.clone();
                let pods = self.drain.take_stock(&look, at)?;
                self.call(Call::TryEvictions(pods));
            }
            (Phase::CheckingPods, Event::Tried(evictions)) => {
                drain::expect_acceptance(evictions, self.has_begun)?;
                self.close(at)?;
            }
            (Phase::Closing, Event::Closed) => self.let_bindings_land(at),
            (Phase::Draining, Event::Evicted(evictions)) => {
                self.drain.judge_evictions(&evictions, at)?;
                self.poll(at);
            }
            (
                Phase::Draining | Phase::EvictingDaemons { .. } | Phase::AwaitingRelease { .. },
                Event::Looked(look),
            ) => {
                match self.drain.next(&look, self.phase != Phase::Draining, at)? {
                    Next::Evict(pods) => self.call(Call::evict(pods, at)),
                    Next::Wait => self.poll(at),
                    Next::AskPlanner => {
                        self.commands.push(Command::Replan);
                        self.poll(at);
                    }
                    Next::Empty => self.finish(&look, at),
                }
                // A look that succeeds does not make up for a termination that keeps failing.
                if self.phase != Phase::Terminating {
                    self.failures = 0;
                }
            }
            (Phase::EvictingDaemons { until, .. }, Event::Evicted(evictions)) => {
                let accepted = evictions
                    .iter()
                    .filter(|(_, e)| *e == Ok(Eviction::Accepted));
                let uids = accepted.map(|(pod, _)| pod.uid.clone()).collect();
                self.enter(Phase::EvictingDaemons { uids, until }, at);
            }
            (Phase::Terminated { seen, .. }, Event::Looked(look)) => {
                self.node = look.node;
                match self.node.ready {
                    true => self.ask_group(GroupRequest::Locate),
                    false => self.stay_closed(seen, at.now, at),
                }
            }
            (Phase::Terminated { seen, .. }, Event::Located(lifecycle)) => match lifecycle {
                Some(Lifecycle::Pending | Lifecycle::InService) => {
                    self.drain = Drain::new(at.now);
                    self.enter(Phase::CheckingGroup, at);
                }
                Some(Lifecycle::Leaving) => self.stay_closed(LastRead::Leaving, at.now, at),
                None if seen != LastRead::NotInGroup => {
                    self.stay_closed(LastRead::NotInGroup, at.now, at)
                }
                // Set aside or detached, and so no longer ours to remove.
                Some(Lifecycle::Aside) | None => self.enter(Phase::Reopening, at),
            },
            (Phase::Terminated { .. }, Event::Done) => {
                self.mark.awaits_deletion = false;
                self.commands.push(Command::Replan);
                self.act(at);
            }
            (Phase::Reopening, Event::Reopened) => {
                self.phase = Phase::Ended;
                self.commands.push(Command::Replan);
            }
            // The wait before the next try has been stored.
            _ => self.act(at),
        }
        Ok(())
    }

    fn close(&mut self, at: Moment) -> Result<(), Setback> {
        let is_marked = RemovalMark::on(&self.node).is_some();
        if self.has_begun || (self.may_be_closed && is_marked) {
            self.begin();
            self.let_bindings_land(at);
        } else if self
            .node
            .other_install(&at.settings.controller.install())
            .is_some()
        {
            let message = "another install has marked it";
            return Err(Reason::host("NodeChanged", self.node.object(), message).into());
        } else {
            (self.phase, self.may_be_closed) = (Phase::Closing, true);
            self.call(Call::Close(marks::close(&self.node, &self.mark, at)));
        }
        Ok(())
    }

    fn begin(&mut self) {
        let is_new = !std::mem::replace(&mut self.has_begun, true);
        self.commands.push(Command::Began {
            pods: self.drain.occupants().to_vec(),
            moves: self.moves.clone(),
            is_new,
        });
        if is_new {
            let (node, group, pods) = (self.node.name.clone(), self.group(), self.mark.pods);
            self.commands
                .push(Command::Announce(Happening::RemovalStarted {
                    node,
                    group,
                    pods,
                }));
        }
    }

    fn let_bindings_land(&mut self, at: Moment) {
        let until = at.after(at.settings.drain.delay_after_taint);
        self.drain.progressed(until);
        (self.phase, self.due, self.failures) = (Phase::Draining, Some(until), 0);
    }

    fn note_evictions(&mut self, evictions: &Evictions) {
        for (pod, result) in evictions {
            match result {
                Ok(Eviction::Accepted) => self.commands.push(Command::Evicted(pod.clone())),
                Ok(_) => {}
                Err(error) => self
                    .commands
                    .push(Command::Announce(call_failed(false, error))),
            }
        }
        self.drain.note_evictions(evictions);
    }

    /// The node is empty, and a plan that saw it so still lets it go.
    fn finish(&mut self, look: &Look, at: Moment) {
        let asks_for_time = |(key, _): &(Name, Name)| key.starts_with(keys::DELAY_DELETION_PREFIX);
        match &self.phase {
            Phase::Draining => {
                let until = at.after(DAEMON_PATIENCE);
                self.phase = Phase::EvictingDaemons {
                    uids: Vec::new(),
                    until,
                };
                self.call(Call::evict(
                    drain::daemons(look, self.mark.pods > 0, at),
                    at,
                ));
            }
            Phase::EvictingDaemons { uids, until } => {
                if at.now < *until
                    && look.node.ready
                    && look.pods.iter().any(|pod| uids.contains(&pod.uid))
                {
                    return self.poll(at);
                }
                let until = at.after(at.settings.drain.deletion_delay_timeout);
                self.phase = Phase::AwaitingRelease { until };
                self.finish(look, at);
            }
            Phase::AwaitingRelease { until }
                if at.now < *until && look.node.annotations.iter().any(asks_for_time) =>
            {
                self.poll(at);
            }
            _ => {
                self.phase = Phase::Terminating;
                let kind = self.mark.kind.unwrap_or(RemovalKind::Underutilized);
                self.ask_group(GroupRequest::Terminate(kind));
            }
        }
    }

    /// The last thing before the instance is terminated. After `Ok` there is no way back.
    pub fn last_look(&mut self, look: &Look, at: Moment) -> Result<(), Setback> {
        if self.called_off.is_some() || self.drain.next(look, true, at)? != Next::Empty {
            return Err(Setback::NotYet);
        }
        self.phase = Phase::AwaitingAnswer;
        Ok(())
    }

    fn stay_closed(&mut self, seen: LastRead, since: Timestamp, at: Moment) {
        let read_at = duration::after(since, at.settings.controller.aws_settle_time);
        self.phase = Phase::Terminated { seen, read_at };
        self.due = Some(if self.owes_deletion() {
            at.now
        } else {
            read_at.max(at.after(Duration::from_secs(1)))
        });
    }

    fn owes_deletion(&self) -> bool {
        self.mark.awaits_deletion && self.is_confirmed && !self.node.deleting
    }

    fn reviewed(
        &mut self,
        node: Option<Arc<Node>>,
        review: Option<Review>,
        is_confirmed: bool,
        at: Moment,
    ) {
        if let Phase::Terminated { .. } = self.phase {
            match node.filter(|node| node.uid == self.node.uid) {
                Some(node) => self.node = node,
                None if self.due.is_some() => self.phase = Phase::Ended,
                None => {}
            }
            let is_news = is_confirmed && !std::mem::replace(&mut self.is_confirmed, true);
            self.due = self.due.map(|due| if is_news { at.now } else { due });
            return;
        }
        let Some(review) = review else { return };
        match review.continuation {
            Continuation::Stop(reason) => self.call_off(Setback::Keep(reason), at),
            Continuation::Leaving => self.call_off(Setback::InstanceLeaving, at),
            _ if self.drain.reviewed(review, at) => self.due = self.due.map(|_| at.now),
            _ => {}
        }
    }

    fn call_off(&mut self, setback: Setback, at: Moment) {
        match self.phase {
            Phase::Inherited(_) | Phase::Terminated { .. } | Phase::Reopening | Phase::Ended => {}
            _ if self.due.is_some() => self.give_up(setback, at),
            _ => drop(self.called_off.get_or_insert(setback)),
        }
    }

    /// Tries again if that may help, and otherwise gives up.
    fn suffer(&mut self, setback: Setback, at: Moment) {
        // A failed call never reopens a node, nor leaves one closed.
        let must_persist = matches!(
            self.phase,
            Phase::Inherited(_) | Phase::Terminated { .. } | Phase::Reopening
        );
        let wait = match &setback {
            Setback::NodeGone => return self.phase = Phase::Ended,
            Setback::NotYet => NOT_YET_RETRY,
            Setback::Failed { cloud, error } => {
                self.commands
                    .push(Command::Announce(call_failed(*cloud, error)));
                self.failures = self.failures.saturating_add(1);
                let may_pass = matches!(
                    error.kind,
                    ErrorKind::Busy | ErrorKind::Conflict | ErrorKind::Unknown
                );
                if !must_persist && (!may_pass || self.failures > MAX_FAILURES) {
                    return self.give_up(setback, at);
                }
                duration::doubled(Duration::from_millis(500), self.failures, LONGEST_RETRY)
            }
            _ => return self.give_up(setback, at),
        };
        match self.phase {
            Phase::Closing => self.phase = Phase::CheckingPods,
            Phase::Terminating | Phase::AwaitingAnswer => {
                self.phase = Phase::AwaitingRelease { until: at.now }
            }
            _ => {}
        }
        self.due = Some(at.after(wait));
    }

    fn give_up(&mut self, setback: Setback, at: Moment) {
        let has_failed = matches!(setback, Setback::Failed { .. });
        let reason = match setback {
            Setback::InstanceLeaving if self.may_be_closed => {
                return self.stay_closed(LastRead::Unknown, at.now, at);
            }
            Setback::Keep(reason) if self.may_be_closed => Some(reason),
            Setback::Refused(reason) => Some(reason),
            Setback::Failed { error, .. } => {
                let message = format!("its removal failed: {error}");
                Some(Reason::host("RemovalFailed", self.node.object(), message))
            }
            // Nothing was tried, or a successor will try again.
            _ => None,
        };
        self.phase = if self.may_be_closed {
            Phase::Reopening
        } else {
            Phase::Ended
        };
        (self.due, self.failures) = (None, 0);
        if let Some(reason) = reason {
            let how = self.drain.abandoned(reason, self.mark.pods);
            // A cooldown for a node that was never touched would let one group hold up the others.
            self.commands.push(Command::Abandoned {
                how,
                cools_down: has_failed && self.may_be_closed,
            });
        }
        // The wait is stored first, or a successor would start again at once.
        self.commands
            .extend(self.may_be_closed.then_some(Command::Store));
    }

    fn enter(&mut self, phase: Phase, at: Moment) {
        self.phase = phase;
        self.act(at);
    }

    /// Quick while the drain is young, and slower for pods that take their time.
    fn poll(&mut self, at: Moment) {
        let age = at.since(self.mark.started.unwrap_or(at.now));
        self.due = Some(at.after((age / 5).clamp(Duration::from_secs(1), Duration::from_secs(10))));
    }

    fn call(&mut self, call: Call) {
        self.commands.push(Command::Call(call));
    }

    fn ask_group(&mut self, request: GroupRequest) {
        self.commands.push(Command::AskGroup(request));
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    pub fn instance(&self) -> &Name {
        &self.instance
    }

    pub fn group(&self) -> Name {
        self.mark.group.clone().unwrap_or_default()
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.due
    }

    /// As the planner sees it.
    pub fn under_way(&self, now: Timestamp) -> RetirementUnderWay {
        let started = self.mark.started.unwrap_or(now);
        RetirementUnderWay {
            moves: self.moves.clone(),
            started,
            last_eviction: self.drain.last_eviction().unwrap_or(started),
            drains: self.mark.kind != Some(RemovalKind::Empty)
                && (self.mark.pods > 0 || self.mark.kind.is_none()),
            awaits_deletion: self.mark.awaits_deletion,
            committed: matches!(
                self.phase,
                Phase::Inherited(Some(_)) | Phase::AwaitingAnswer | Phase::Terminated { .. }
            ),
        }
    }
}

#[cfg(test)]
mod tests;
