//! Each test plays events to a keeper, and reads off what it writes and records.

use std::time::Duration;

use ebbtide_model::cluster::{Concern, Unreadable};
use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::report::RemovalKind;
use ebbtide_model::{Instance, Settings, duration};
use ebbtide_planner::{History, Inputs, Memory};

use super::calls::Found;
use super::*;
use crate::retirement::GroupRequest;
use crate::state::{Lowering, Raise};

struct Bench {
    keeper: Keeper,
    settings: Settings,
    now: Timestamp,
}

fn group(desired: u32, live: u32) -> Group {
    let instance = |n| Instance {
        id: format!("i-{n}").into(),
        zone: "a".into(),
        lifecycle: Lifecycle::InService,
        protected: false,
    };
    Group {
        name: "web".into(),
        max: 9,
        desired,
        instances: (0..live).map(instance).collect(),
        ..Group::default()
    }
}

fn raise(from: u32, to: u32) -> Chore {
    Chore::Raise {
        from,
        to,
        pods: Vec::new(),
    }
}

fn terminate(instance: &str) -> Chore {
    let request = GroupRequest::Terminate(RemovalKind::Empty);
    Chore::Retirement {
        request,
        node: "n".into(),
        instance: instance.into(),
    }
}

fn failed(kind: ErrorKind) -> PortError {
    PortError::new(kind, "no")
}

impl Bench {
    fn new() -> Self {
        let keeper = Keeper::new("web".into(), GroupRecord::default());
        Self {
            keeper,
            settings: Settings::default(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    fn at(&self) -> Moment<'_> {
        Moment {
            now: self.now,
            settings: &self.settings,
        }
    }

    fn step(&mut self, event: Event) -> Vec<Command> {
        self.keeper.step(
            event,
            Moment {
                now: self.now,
                settings: &self.settings,
            },
        )
    }

    fn wait(&mut self, seconds: u64) {
        self.now = duration::after(self.now, Duration::from_secs(seconds));
    }

    fn read(&mut self, chore: Chore, result: Result<Group, PortError>) {
        self.step(Event::Chores(vec![chore]));
        let (group, error) = (result.clone().ok(), result.err());
        let found = Found {
            group,
            error,
            asked: self.now,
            answered: self.now,
            ..Found::default()
        };
        self.step(Event::Read(Box::new(found)));
    }

    /// Takes the chore as far as its write, if it has one.
    fn send(&mut self, chore: Chore, read: Group) -> Option<Write> {
        self.read(chore, Ok(read));
        self.step(Event::Stored(Ok(())));
        self.step(Event::Looked(Ok(())));
        self.keeper.in_flight()
    }

    fn record(&self) -> &GroupRecord {
        &self.keeper.view.record
    }
}

#[test]
fn what_a_write_leaves_on_record_depends_on_its_answer() {
    // Whether the raise is on record and confirmed, and whether the group is backed off.
    for (answer, expected) in [
        (Ok(()), (Some(true), false)),
        (Err(ErrorKind::Unknown), (Some(false), false)),
        (Err(ErrorKind::Busy), (None, false)),
        (Err(ErrorKind::Denied), (None, true)),
    ] {
        let mut bench = Bench::new();
        assert_eq!(
            bench.send(raise(2, 4), group(2, 2)),
            Some(Write::Raise { from: 2, to: 4 })
        );
        bench.step(Event::Answered(answer.map_err(failed)));
        let record = bench.keeper.record_to_store();
        assert_eq!(
            (
                record.raised.map(|raise| raise.confirmed),
                record.failure.is_some()
            ),
            expected
        );
    }
}

#[test]
fn nothing_is_sent_without_a_stored_intent_and_a_recent_read() {
    for (seconds, stored, is_sent) in [
        (1, Ok(()), true),
        (11, Ok(()), false),
        (1, Err(ErrorKind::Unknown), false),
    ] {
        let mut bench = Bench::new();
        bench.read(raise(2, 4), Ok(group(2, 2)));
        assert!(bench.keeper.record_to_store().raised.is_some() && bench.record().raised.is_none());
        bench.wait(seconds);
        bench.step(Event::Stored(stored.map_err(failed)));
        assert_eq!(bench.keeper.in_flight().is_some(), is_sent);
        assert_eq!(bench.keeper.record_to_store().raised.is_some(), is_sent);
    }
}

#[test]
fn no_raise_is_sent_while_another_size_may_land_or_a_withdrawal_is_open() {
    let at = Timestamp::UNIX_EPOCH;
    let unanswered = GroupRecord {
        raised: Some(Raise {
            at,
            to: 2,
            confirmed: false,
        }),
        ..GroupRecord::default()
    };
    let lowered = GroupRecord {
        lowered: Some(Lowering { at, from: 4, to: 2 }),
        ..GroupRecord::default()
    };
    for (record, seconds, is_sent) in [
        (&unanswered, 60, false),
        (&unanswered, 120, true),
        (&lowered, 600, false),
    ] {
        let mut bench = Bench::new();
        bench.keeper.view.record = record.clone();
        bench.wait(seconds);
        assert_eq!(bench.send(raise(2, 4), group(2, 2)).is_some(), is_sent);
    }
}

#[test]
fn an_instance_costs_one_decrement_however_often_it_is_terminated() {
    let mut bench = Bench::new();
    for expected in [Some(2), None] {
        let write = bench.send(terminate("i-0"), group(3, 3));
        assert!(
            matches!(write, Some(Write::Terminate { desired_after, .. }) if desired_after == expected)
        );
        bench.step(Event::Answered(Err(failed(ErrorKind::Unknown))));
        bench.wait(120);
    }
}

#[test]
fn an_old_listing_is_corrected_for_as_long_as_it_is_used() {
    let mut bench = Bench::new();
    bench.keeper.view.listed = Some((group(3, 3), bench.now));
    bench.send(terminate("i-0"), group(3, 3));
    bench.step(Event::Answered(Ok(())));
    bench.wait(280);
    let known = bench.keeper.view.known(bench.at()).unwrap();
    assert_eq!((known.desired, known.live_count()), (2, 2));
}

#[test]
fn failed_reads_pass_a_group_over_only_until_one_succeeds() {
    let mut bench = Bench::new();
    for _ in 0..2 {
        bench.read(raise(2, 4), Err(failed(ErrorKind::Unknown)));
    }
    assert!(bench.keeper.view.unreadable.is_some() && bench.record().failure.is_none());
    bench.read(Chore::CheckReadable, Ok(group(2, 2)));
    assert_eq!(bench.keeper.view.unreadable, None);
}

#[test]
fn the_marks_on_a_group_that_seems_deleted_are_remembered_for_a_week() {
    let mut bench = Bench::new();
    bench.keeper.view.record.protected.insert("i-0".into());
    for (days, has_marks) in [(0, true), (6, true), (1, false)] {
        bench.wait(days * 86_400);
        bench.read(Chore::GiveBack, Err(failed(ErrorKind::NotFound)));
        assert_eq!(bench.record().has_marks(), has_marks);
    }
}

#[test]
fn a_group_that_is_no_longer_ours_is_released_despite_its_surplus() {
    let mut bench = Bench::new();
    bench.keeper.view.record.protected.insert("i-0".into());
    assert_eq!(
        bench.send(Chore::GiveBack, group(1, 3)),
        Some(Write::Release(vec!["i-0".into()]))
    );
}

#[test]
fn a_termination_is_forgotten_once_it_shows_even_if_its_node_lingers() {
    let mut bench = Bench::new();
    bench.send(terminate("i-2"), group(3, 3));
    bench.step(Event::Answered(Ok(())));
    let instance = Name::from("i-2");
    for (seconds, records) in [(60, 1), (60, 0)] {
        bench.wait(seconds);
        bench.keeper.view.listed = Some((group(2, 2), bench.now));
        let listed = Moment {
            now: bench.now,
            settings: &bench.settings,
        };
        bench
            .keeper
            .view
            .forget_the_past(&[&instance].into(), listed);
        assert_eq!(bench.record().terminations.len(), records);
    }
}

#[test]
fn no_zone_is_thinned_on_the_strength_of_an_unanswered_termination() {
    let mut read = group(3, 3);
    read.zones = vec!["a".into(), "b".into()];
    read.instances[2].zone = "b".into();
    for (answer, is_sent) in [(Ok(()), true), (Err(ErrorKind::Unknown), false)] {
        let mut bench = Bench::new();
        bench.send(terminate("i-0"), read.clone());
        bench.step(Event::Answered(answer.map_err(failed)));
        assert_eq!(
            bench.send(terminate("i-2"), read.clone()).is_some(),
            is_sent
        );
    }
}

#[test]
fn nothing_is_released_while_a_surplus_shows_even_if_we_have_terminated_it() {
    let mut record = GroupRecord::default();
    record.protected.insert("i-0".into());
    let (bench, known) = (Bench::new(), group(2, 2));
    for (read, is_released) in [(group(2, 2), true), (group(2, 3), false)] {
        let write = Pins::default().next_write(&record, [&read, &known], &[].into(), bench.at());
        assert_eq!(write.is_some(), is_released);
    }
}

#[test]
fn a_row_of_strays_shares_one_list_of_nodes_and_lets_a_pin_go_first() {
    let mut bench = Bench::new();
    let read = group(4, 4);
    let stray = |n| Stray {
        group: "web".into(),
        instance: format!("i-{n}").into(),
        history: History::NeverJoined,
    };
    bench.keeper.view.listed = Some((read.clone(), bench.now));
    bench.keeper.view.strays = (1..4).map(stray).collect();
    bench.read(Chore::Strays, Ok(read.clone()));
    bench.step(Event::Stored(Ok(())));
    bench.step(Event::NodesListed(Ok(Vec::new())));
    bench.step(Event::Answered(Ok(())));

    let second = bench.send(Chore::Protection, read.clone());
    assert!(matches!(second, Some(Write::Terminate { instance, .. }) if instance == "i-2"));
    bench.keeper.view.pins.pinned.insert("i-0".into());
    bench.step(Event::Answered(Ok(())));
    assert_eq!(
        bench.send(Chore::Strays, read),
        Some(Write::Protect(vec!["i-0".into()]))
    );
}

#[test]
fn an_instance_whose_node_cannot_be_read_stays_protected() {
    let (bench, read) = (Bench::new(), group(1, 1));
    let mut record = GroupRecord::default();
    record.protected.insert("i-0".into());
    let unreadable = Unreadable {
        object: "Node/n".into(),
        concerns: Concern::Node("n".into()),
        cause: "no".into(),
    };
    for (unreadable, is_released) in [(vec![], true), (vec![unreadable], false)] {
        let mut planned = ebbtide_planner::plan(&Inputs {
            now: bench.now,
            settings: Settings::default().into(),
            cluster: ClusterState {
                unreadable,
                ..ClusterState::default()
            }
            .into(),
            groups: [read.clone()].into(),
            memory: &Memory::default(),
            policy: None,
        });
        planned.actions.policy_failing = false;
        let pins = Pins::by_group(&planned).remove("web").unwrap_or_default();
        let write = pins.next_write(&record, [&read; 2], &[].into(), bench.at());
        assert_eq!(write.is_some(), is_released);
    }
}

#[test]
fn a_group_that_seems_deleted_says_nothing_of_where_an_instance_is() {
    let mut bench = Bench::new();
    bench.step(Event::Chores(vec![Chore::Retirement {
        request: GroupRequest::Locate,
        node: "n".into(),
        instance: "i-0".into(),
    }]));
    let commands = bench.step(Event::Read(Box::new(Found {
        error: Some(failed(ErrorKind::NotFound)),
        ..Found::default()
    })));
    assert!(matches!(
        commands[..],
        [Command::Tell(_, crate::retirement::Event::Setback(_))]
    ));
}
