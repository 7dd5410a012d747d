//! The one way to write to a group.
//!
//! AWS has no compare-and-swap, its reads lag, and a request without an answer may still
//! land. So a [`Keeper`] does one chore at a time, and takes each through the same [`Phase`]s.
//! It does no I/O: [`Keeper::step`] takes an [`Event`] and returns [`Command`]s.

use std::collections::BTreeSet;
use std::time::Duration;

use ebbtide_model::plan::Backoff;
use ebbtide_model::ports::{ErrorKind, PortError, PortResult, Subject};
use ebbtide_model::report::Happening;
use ebbtide_model::{Group, Name, Timestamp};

use super::calls::{Found, Query};
use super::chores::Chore;
use super::launches;
use super::rights::Right;
use super::view::GroupView;
use super::write::{self, Victim, Write};
use crate::announce::call_failed;
use crate::clock::Moment;
use crate::guard;
use crate::retirement::{self, GroupRequest, Setback};
use crate::state::GroupRecord;

/// No write rests on an older read.
const READ_LIFE: Duration = Duration::from_secs(10);
/// How long one list of the Nodes serves a row of strays.
const NODE_LIST_LIFE: Duration = Duration::from_secs(5);
const THROTTLED_TRIES: u32 = 3;
/// One lost request is bad luck; more is a broken group.
const MAX_LOST_CALLS: u32 = 2;
/// A wrong Region or role also makes a group seem deleted, and may take days to be put right.
const MISSING_PATIENCE: Duration = Duration::from_hours(7 * 24);

#[derive(Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Idle,
    Reading(Chore),
    /// The stored record has the write as unanswered, so that a successor allows for it.
    Storing(Intent),
    /// Before a termination, so that nothing comes between the look and the call.
    Looking(Intent),
    Sending(Intent),
    /// After being throttled.
    Resting,
}

#[derive(Debug, PartialEq)]
pub struct Intent {
    chore: Chore,
    write: Write,
    read: Timestamp,
    /// When it was made, and then when it was sent.
    at: Timestamp,
}

#[derive(Debug)]
pub enum Event {
    Chores(Vec<Chore>),
    Read(Box<Found>),
    Stored(PortResult<()>),
    /// The instances of all Nodes.
    NodesListed(PortResult<Vec<Name>>),
    Looked(Result<(), Setback>),
    Answered(PortResult<()>),
    Rested,
}

#[derive(Debug)]
pub enum Command {
    Read(Query),
    Store,
    ListNodes,
    /// At this node, for its retirement to judge.
    LastLook(Name),
    Send(Write),
    /// For longer with each try.
    Rest(u32),
    /// The rest get no answer. This one is for the node's retirement.
    Tell(Name, retirement::Event),
    Relist,
    Replan,
    Announce(Happening),
    Raised {
        what: Happening,
        pods: Vec<Subject>,
    },
    Warn(String),
}

#[derive(Default)]
pub struct Keeper {
    pub view: GroupView,
    agenda: BTreeSet<Chore>,
    phase: Phase,
    /// Calls in a row that were throttled, raises that got no answer, and reads that failed.
    throttled: u32,
    lost_raises: u32,
    lost_reads: u32,
    registered: Option<(Timestamp, Vec<Name>)>,
    commands: Vec<Command>,
}

impl Keeper {
    pub fn new(name: Name, record: GroupRecord) -> Self {
        Self {
            view: GroupView {
                name,
                record,
                ..GroupView::default()
            },
            ..Self::default()
        }
    }

    pub fn step(&mut self, event: Event, at: Moment) -> Vec<Command> {
        match (std::mem::take(&mut self.phase), event) {
            (phase, Event::Chores(chores)) => {
                self.agenda.extend(chores);
                self.phase = phase;
            }
            (Phase::Reading(chore), Event::Read(found)) => self.decide(chore, &found, at),
            (Phase::Storing(intent), Event::Stored(Ok(()))) => self.take_last_look(intent, at),
            (Phase::Looking(intent), Event::NodesListed(Ok(instances))) => {
                self.registered = Some((at.now, instances));
                self.take_last_look(intent, at);
            }
            (Phase::Looking(intent), Event::Looked(Ok(()))) => self.send(intent, at),
            (Phase::Looking(intent), Event::Looked(Err(setback))) => {
                self.fail(intent.chore, setback)
            }
            (
                Phase::Storing(intent) | Phase::Looking(intent),
                Event::Stored(Err(error)) | Event::NodesListed(Err(error)),
            ) => {
                self.fail(intent.chore, Setback::cluster(error));
            }
            (Phase::Sending(intent), Event::Answered(result)) => self.answered(intent, result, at),
            (Phase::Resting, Event::Rested) => {}
            (phase, _) => self.phase = phase,
        }
        if self.phase == Phase::Idle && !self.agenda.is_empty() {
            self.begin_next(at);
        }
        std::mem::take(&mut self.commands)
    }

    fn begin_next(&mut self, at: Moment) {
        let known = self.view.known(at);
        while let Some(chore) = self.agenda.pop_first() {
            if let Some(query) = chore.query(&self.view, known.as_ref(), at) {
                self.phase = Phase::Reading(chore);
                return self.commands.push(Command::Read(query));
            }
        }
    }

    fn decide(&mut self, chore: Chore, found: &Found, at: Moment) {
        self.learn(&chore, found, at);
        if let Some(error) = &found.error {
            return self.read_failed(chore, error.clone(), at);
        }
        let Some(read) = &found.group else { return };
        let known = write::corrected(read, &self.view.record, at.as_of(found.asked));
        if self
            .view
            .listed
            .as_ref()
            .is_some_and(|(listed, _)| differs(listed, read))
        {
            self.commands.push(Command::Relist);
        }
        let write = match chore.decide(&mut self.view, found, [read, &known], at) {
            Ok(Some(write)) => write,
            Ok(None) => {
                return self.tell(&chore, |request, instance| match request {
                    GroupRequest::Locate => {
                        retirement::Event::Located(read.instance(instance).map(|i| i.lifecycle))
                    }
                    _ => retirement::Event::Done,
                });
            }
            Err(setback) => return self.fail(chore, setback),
        };
        if let Write::Lower { to, .. } = write
            && let Err(veto) = guard::lowering(read, to, &found.activities)
        {
            return self.announce(Happening::Vetoed(veto));
        }
        self.phase = Phase::Storing(Intent {
            chore,
            write,
            read: found.answered,
            at: at.now,
        });
        self.commands.push(Command::Store);
    }

    fn learn(&mut self, chore: &Chore, found: &Found, at: Moment) {
        for &(right, error) in &found.rights {
            self.learn_right(right, error, at);
        }
        let view = &mut self.view;
        view.replacing = found
            .replacing
            .map_or(view.replacing, |answer| (answer, at.now));
        if found.group.is_some() {
            (self.lost_reads, view.record.missing_since) = (0, None);
            self.commands
                .extend(view.unreadable.take().map(|_| Command::Replan));
        }
        if *chore == Chore::ReadActivities {
            let backoff = launches::notice_failure(&mut view.record, &found.activities, at);
            for (instance, cause) in view.observations.explain_losses(&found.activities, at) {
                let what = Happening::ForeignTermination {
                    group: view.name.clone(),
                    instance,
                    cause,
                };
                self.commands.push(Command::Announce(what));
            }
            self.commands.extend(backed_off(&view.name, backoff));
        }
    }

    fn learn_right(&mut self, right: Right, error: Option<ErrorKind>, at: Moment) {
        if self.view.rights.learn(right, error, at) {
            self.commands.push(Command::Warn(format!(
                "group {}: {}",
                self.view.name,
                right.missing()
            )));
        }
    }

    /// It is no fault of the group's, so it starts no backoff.
    fn read_failed(&mut self, chore: Chore, error: PortError, at: Moment) {
        let (record, is_missing) = (&mut self.view.record, error.kind == ErrorKind::NotFound);
        match &chore {
            Chore::GiveBack if is_missing => {
                if at.since(*record.missing_since.get_or_insert(at.now)) >= MISSING_PATIENCE {
                    *record = GroupRecord::default();
                }
                return;
            }
            Chore::Raise { .. } => {
                self.lost_reads += 1;
                if self.lost_reads >= MAX_LOST_CALLS {
                    self.view.unreadable = Some(error.message.clone());
                }
                self.commands.push(Command::Replan);
            }
            _ => {}
        }
        self.fail(chore, Setback::cloud(error));
    }

    fn take_last_look(&mut self, intent: Intent, at: Moment) {
        let registered = self
            .registered
            .as_ref()
            .filter(|(then, _)| at.since(*then) <= NODE_LIST_LIFE);
        let command = match (&intent.write, registered) {
            (
                Write::Terminate {
                    victim: Victim::Node(node, _),
                    ..
                },
                _,
            ) => Command::LastLook(node.clone()),
            (Write::Terminate { .. }, None) => Command::ListNodes,
            // It has a Node after all.
            (Write::Terminate { instance, .. }, Some((_, instances)))
                if instances.contains(instance) =>
            {
                return;
            }
            _ => return self.send(intent, at),
        };
        self.phase = Phase::Looking(intent);
        self.commands.push(command);
    }

    fn send(&mut self, intent: Intent, at: Moment) {
        if at.since(intent.read) > READ_LIFE {
            return self.fail(intent.chore, Setback::NotYet);
        }
        self.commands.push(Command::Send(intent.write.clone()));
        self.phase = Phase::Sending(Intent {
            at: at.now,
            ..intent
        });
    }

    fn answered(
        &mut self,
        Intent {
            chore,
            write,
            at: sent,
            ..
        }: Intent,
        result: PortResult<()>,
        at: Moment,
    ) {
        let error = result.as_ref().err().map(|error| error.kind);
        let mut may_have_landed = matches!(error, None | Some(ErrorKind::Unknown));
        if let Write::Protect(instances) | Write::Release(instances) = &write
            && error != Some(ErrorKind::Busy)
        {
            // A refused batch may have been applied in part.
            may_have_landed |= error == Some(ErrorKind::Refused);
            self.view
                .pins
                .note_tried(instances, error == Some(ErrorKind::Refused));
            let protected_at = &mut self.view.protected_at;
            protected_at.retain(|id, then| !at.has_settled(*then) && !instances.contains(id));
            if let (Write::Protect(_), None) = (&write, error) {
                protected_at.extend(instances.iter().map(|id| (id.clone(), at.now)));
            }
            self.agenda
                .extend((chore == Chore::Protection).then_some(Chore::Protection));
        }
        if may_have_landed {
            write.note(&mut self.view.record, error.is_none(), sent, at.now);
            self.commands.push(Command::Relist);
        }
        if let Some(right) = write.right() {
            self.learn_right(right, error, at);
        }
        self.throttled = if error == Some(ErrorKind::Busy) {
            self.throttled + 1
        } else {
            0
        };
        let Err(error) = result else {
            return self.confirmed(chore, &write);
        };
        match (&chore, error.kind) {
            (Chore::Retirement { .. }, ErrorKind::Unknown) => {
                self.tell(&chore, |_, _| retirement::Event::TerminateSent {
                    is_confirmed: false,
                });
                return self.announce(call_failed(true, &error));
            }
            (Chore::Retirement { .. }, _) => {}
            (_, ErrorKind::Busy) if self.throttled < THROTTLED_TRIES => {
                self.agenda.insert(chore.clone());
                self.phase = Phase::Resting;
                self.commands.push(Command::Rest(self.throttled));
            }
            (_, ErrorKind::Busy) => self.throttled = 0,
            (Chore::Raise { .. }, kind) => {
                self.lost_raises += 1;
                if kind != ErrorKind::Unknown || self.lost_raises >= MAX_LOST_CALLS {
                    let backoff = launches::back_off(
                        &mut self.view.record,
                        "cloudProviderError",
                        &error.message,
                        at,
                    );
                    self.commands
                        .extend(backed_off(&self.view.name, Some(backoff)));
                }
            }
            _ => {}
        }
        self.fail(chore, Setback::cloud(error));
    }

    fn confirmed(&mut self, chore: Chore, write: &Write) {
        self.tell(&chore, |_, _| retirement::Event::TerminateSent {
            is_confirmed: true,
        });
        let what = write.happening(&self.view.name);
        match chore {
            Chore::Raise { pods, .. } => {
                self.lost_raises = 0;
                return self
                    .commands
                    .extend(what.map(|what| Command::Raised { what, pods }));
            }
            Chore::GiveBack => {
                tracing::info!("no longer managed: {}", write.describe(&self.view.name));
                self.agenda.insert(chore);
            }
            Chore::Strays | Chore::Withdraw => drop(self.agenda.insert(chore)),
            _ => {}
        }
        self.commands.extend(what.map(Command::Announce));
    }

    /// Nothing was written. The next loop will ask again, if it is still needed.
    fn fail(&mut self, chore: Chore, setback: Setback) {
        match (&chore, setback) {
            (Chore::Retirement { .. }, setback) => {
                self.tell(&chore, |_, _| retirement::Event::Setback(setback))
            }
            (Chore::Raise { .. }, Setback::NotYet) => {
                self.commands.extend([Command::Relist, Command::Replan])
            }
            // Denials have been reported as missing permissions, or fail the same way on every try.
            (_, Setback::Failed { cloud, error })
                if error.kind != ErrorKind::Denied || matches!(chore, Chore::Raise { .. }) =>
            {
                self.announce(call_failed(cloud, &error));
            }
            _ => {}
        }
    }

    fn tell(
        &mut self,
        chore: &Chore,
        answer: impl FnOnce(GroupRequest, &Name) -> retirement::Event,
    ) {
        if let Chore::Retirement {
            request,
            node,
            instance,
        } = chore
        {
            self.commands
                .push(Command::Tell(node.clone(), answer(*request, instance)));
        }
    }

    fn announce(&mut self, what: Happening) {
        self.commands.push(Command::Announce(what));
    }

    fn intent(&self) -> Option<&Intent> {
        match &self.phase {
            Phase::Storing(intent) | Phase::Looking(intent) | Phase::Sending(intent) => {
                Some(intent)
            }
            _ => None,
        }
    }

    /// The record as a successor must find it.
    pub fn record_to_store(&self) -> GroupRecord {
        let mut record = self.view.record.clone();
        if let Some(intent) = self.intent() {
            intent.write.note(&mut record, false, intent.at, intent.at);
        }
        record
    }

    pub fn in_flight(&self) -> Option<Write> {
        self.intent()
            .filter(|_| matches!(self.phase, Phase::Sending(_)))
            .map(|intent| intent.write.clone())
    }

    /// The size that the raises in hand will leave, if any starts from `desired`.
    pub fn ordered_size(&self, desired: u32) -> Option<u32> {
        let current = match &self.phase {
            Phase::Reading(chore) => Some(chore),
            _ => self.intent().map(|intent| &intent.chore),
        };
        let size =
            current
                .into_iter()
                .chain(&self.agenda)
                .fold(desired, |size, chore| match *chore {
                    Chore::Raise { from, to, .. } if from == size => to,
                    _ => size,
                });
        (size != desired).then_some(size)
    }

    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Idle
    }

    /// Keeps only what a retirement waits for.
    pub fn wind_down(&mut self) {
        self.agenda
            .retain(|chore| matches!(chore, Chore::Retirement { .. }));
        self.view.strays.clear();
    }
}

pub fn backed_off(group: &Name, backoff: Option<Backoff>) -> impl Iterator<Item = Command> {
    backoff
        .into_iter()
        .flat_map(|Backoff { code, message, .. }| {
            [
                Command::Announce(Happening::ScaleUpFailed {
                    group: group.clone(),
                    code,
                    message,
                }),
                Command::Replan,
            ]
        })
}

fn differs(a: &Group, b: &Group) -> bool {
    (a.desired, a.min, a.max, a.protects_new_instances)
        != (b.desired, b.min, b.max, b.protects_new_instances)
        || (&a.instances, &a.suspended_processes) != (&b.instances, &b.suspended_processes)
}
