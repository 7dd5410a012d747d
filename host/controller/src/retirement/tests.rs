//! Each test plays events to a retirement, and reads off what it asks for.

use ebbtide_model::ports::{PortError, PortResult};
use ebbtide_model::{Pod, Settings, Taint};
use ebbtide_planner::Clearance;

use super::*;

struct Bench {
    retirement: Retirement,
    settings: Settings,
    now: Timestamp,
    pods: Vec<Arc<Pod>>,
}

fn pod(name: &str) -> Arc<Pod> {
    Arc::new(Pod {
        name: name.into(),
        uid: name.into(),
        ..Pod::default()
    })
}

fn node() -> Arc<Node> {
    Arc::new(Node {
        taints: vec![Taint::hard(Timestamp::UNIX_EPOCH)],
        annotations: [(keys::REMOVAL, "{}")].into_iter().collect(),
        ready: true,
        ..Node::default()
    })
}

fn error(kind: ErrorKind) -> PortError {
    PortError::new(kind, "no")
}

fn failure(kind: ErrorKind) -> Event {
    Event::Setback(Setback::cloud(error(kind)))
}

fn stop() -> Event {
    review(
        Continuation::Stop(Reason::host("Whim", "Node/n", "stay")),
        false,
    )
}

fn review(continuation: Continuation, awaits_replacements: bool) -> Event {
    let review = Some(Review {
        node: Name::default(),
        continuation,
        awaits_replacements,
    });
    Event::Reviewed {
        node: Some(node()),
        review,
        is_confirmed: false,
    }
}

impl Bench {
    fn new() -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let mark = RemovalMark {
            pods: 2,
            ..RemovalMark::default()
        };
        let retirement = Retirement::new(node(), "i-1".into(), mark, Vec::new(), now);
        Self {
            retirement,
            settings: Settings::default(),
            now,
            pods: vec![pod("db"), pod("web")],
        }
    }

    /// The calls that the event leads to, by name.
    fn step(&mut self, event: Event) -> String {
        if let Event::Due = event {
            self.now = self
                .retirement
                .due()
                .expect("no call is in flight")
                .max(self.now);
        }
        let at = Moment {
            now: self.now,
            settings: &self.settings,
        };
        let name = |command: Command| match command {
            Command::Call(call) => Some(format!("{call:?}")),
            Command::AskGroup(request) => Some(format!("{request:?}")),
            Command::Store | Command::Abandoned { .. } => Some(format!("{command:?}")),
            _ => None,
        };
        let names = self.retirement.step(event, at).into_iter().filter_map(name);
        let words = names.map(|name| name.chars().take_while(char::is_ascii_alphabetic).collect());
        words.collect::<Vec<String>>().join(" ")
    }

    fn look(&self) -> Look {
        Look {
            node: node(),
            pods: self.pods.clone(),
            unreadable: Vec::new(),
        }
    }

    fn looked(&self) -> Event {
        Event::Looked(self.look())
    }

    fn go(&self) -> Event {
        review(
            Continuation::Go(Clearance {
                node: node(),
                pods: self.pods.clone(),
            }),
            false,
        )
    }

    fn answers(&self, first: PortResult<Eviction>) -> Evictions {
        let results = [first, Ok(Eviction::Accepted)];
        self.pods.iter().cloned().zip(results).collect()
    }

    fn last_look(&mut self) -> Result<(), Setback> {
        let at = Moment {
            now: self.now,
            settings: &self.settings,
        };
        self.retirement.last_look(&self.look(), at)
    }

    /// After this many of the steps of [`SMOOTH`].
    #[track_caller]
    fn after(steps: usize) -> Self {
        let mut bench = Self::new();
        for (number, (event, calls)) in SMOOTH.iter().enumerate().take(steps) {
            let event = event(&mut bench);
            assert_eq!(bench.step(event), *calls, "step {number}");
        }
        bench
    }
}

type Step = (fn(&mut Bench) -> Event, &'static str);

/// A retirement in which nothing goes wrong.
const SMOOTH: [Step; 15] = [
    (|_| Event::Due, "Check"),
    (|_| Event::Done, "Look"),
    (|b| b.looked(), "TryEvictions"),
    (|b| Event::Tried(b.answers(Ok(Eviction::Accepted))), "Close"),
    (|_| Event::Closed, ""),
    (|b| b.go(), ""),
    (|_| Event::Due, "Look"),
    (|b| b.looked(), "Evict"),
    (|b| Event::Evicted(b.answers(Ok(Eviction::Accepted))), ""),
    (
        |b| {
            b.pods.clear();
            b.go()
        },
        "",
    ),
    (|_| Event::Due, "Look"),
    (|b| b.looked(), "Evict"),
    (|_| Event::Evicted(Vec::new()), "Look"),
    (|b| b.looked(), "Terminate"),
    (
        |b| {
            b.last_look().unwrap();
            Event::TerminateSent {
                is_confirmed: false,
            }
        },
        "",
    ),
];
const TRYING: usize = 3;
const CLOSED: usize = 5;
const LOOKING: usize = 7;
const EVICTING: usize = 8;
const TERMINATING: usize = 14;
const TERMINATED: usize = 15;

#[test]
fn a_node_goes_from_unneeded_to_gone() {
    let mut bench = Bench::after(TERMINATED);
    bench.step(Event::Reviewed {
        node: None,
        review: None,
        is_confirmed: true,
    });
    assert_eq!(*bench.retirement.phase(), Phase::Ended);
}

#[test]
fn each_phase_meets_a_setback_in_its_own_way() {
    let table: [(usize, Step); 11] = [
        (0, (|_| stop(), "")),
        (1, (|_| failure(ErrorKind::Denied), "Abandoned")),
        (
            TRYING,
            (
                |b| Event::Tried(b.answers(Err(error(ErrorKind::Denied)))),
                "Abandoned",
            ),
        ),
        (
            TRYING,
            (
                |b| Event::Tried(b.answers(Ok(Eviction::OverBudget("no".into())))),
                "Abandoned",
            ),
        ),
        (
            TRYING,
            (|b| Event::Tried(b.answers(Err(error(ErrorKind::Busy)))), ""),
        ),
        (CLOSED, (|_| stop(), "Abandoned Store")),
        (CLOSED, (|_| Event::ShutDown, "Store")),
        (
            EVICTING,
            (
                |b| Event::Evicted(b.answers(Err(error(ErrorKind::Denied)))),
                "Abandoned Store",
            ),
        ),
        (
            TERMINATING,
            (|_| failure(ErrorKind::Refused), "Abandoned Store"),
        ),
        (TERMINATED, (|_| stop(), "")),
        (TERMINATED, (|_| Event::ShutDown, "")),
    ];
    for (row, (steps, (event, calls))) in table.into_iter().enumerate() {
        let mut bench = Bench::after(steps);
        let event = event(&mut bench);
        assert_eq!(bench.step(event), calls, "row {row}");
    }
}

#[test]
fn a_pod_that_has_changed_since_its_review_is_not_evicted() {
    let mut bench = Bench::after(LOOKING);
    Arc::make_mut(&mut bench.pods[0]).annotations = [("safe", "no")].into_iter().collect();
    assert_eq!(bench.step(bench.looked()), "");
    bench.step(bench.go());
    bench.step(Event::Due);
    assert_eq!(bench.step(bench.looked()), "Evict");
}

#[test]
fn only_waiting_for_our_own_replacements_outlasts_the_patience() {
    for (awaits_replacements, calls) in [(true, ""), (false, "Abandoned Store")] {
        let mut bench = Bench::after(LOOKING);
        bench.now = duration::after(bench.now, Duration::from_mins(3));
        let hold = Continuation::Hold(Reason::host("Whim", "Node/n", "wait"));
        bench.step(review(hold, awaits_replacements));
        assert_eq!(bench.step(bench.looked()), calls);
    }
}

#[test]
fn a_drained_node_that_was_asked_to_wait_outlasts_one_failing_loop() {
    let mut bench = Bench::after(TERMINATING - 1);
    let mut asking = (*node()).clone();
    let key = format!("{}agent", keys::DELAY_DELETION_PREFIX);
    asking.annotations = [(keys::REMOVAL, "{}"), (&key, "")].into_iter().collect();
    let node = Arc::new(asking);
    bench.settings.drain.deletion_delay_timeout = Duration::from_hours(1);
    let go = Continuation::Go(Clearance {
        node: node.clone(),
        pods: Vec::new(),
    });
    let hold = Continuation::Hold(Reason::host("Whim", "Node/n", "wait"));
    for continuation in [go.clone(), go.clone(), go, hold] {
        bench.now = duration::after(bench.now, Duration::from_mins(1));
        bench.step(review(continuation, false));
        let look = Look {
            node: node.clone(),
            ..bench.look()
        };
        assert_eq!(bench.step(Event::Looked(look)), "");
        bench.step(Event::Due);
    }
}

#[test]
fn the_last_look_refuses_a_newcomer_and_a_late_stop() {
    let mut bench = Bench::after(TERMINATING);
    bench.pods.push(pod("late"));
    assert!(matches!(bench.last_look(), Err(Setback::Keep(why)) if why.code == "PodArrived"));

    let mut bench = Bench::after(TERMINATING);
    bench.step(stop());
    let setback = bench.last_look().unwrap_err();
    assert_eq!(bench.step(Event::Setback(setback)), "Abandoned Store");
}

#[test]
fn after_the_call_to_terminate_only_a_successful_read_can_reopen_the_node() {
    let mut bench = Bench::after(TERMINATED);
    let sent = bench.now;
    for kind in [ErrorKind::Denied, ErrorKind::NotFound, ErrorKind::Unknown].repeat(10) {
        assert_eq!(bench.step(Event::Due), "Locate");
        assert!(duration::since(sent, bench.now) >= bench.settings.controller.aws_settle_time);
        assert_eq!(bench.step(failure(kind)), "");
    }
    bench.step(Event::Due);
    assert_eq!(
        bench.step(Event::Located(Some(Lifecycle::InService))),
        "Check"
    );
    bench.step(stop());
    assert_eq!(bench.step(Event::Done), "Abandoned Store");
    assert_eq!(bench.step(Event::Done), "Reopen");
}

#[test]
fn a_node_that_has_left_its_group_is_reopened_only_if_it_is_seen_to_live() {
    for ready in [true, false] {
        let mut bench = Bench::after(TERMINATED);
        bench.step(Event::Due);
        assert_eq!(bench.step(Event::Located(None)), "");
        assert_eq!(bench.step(Event::Due), "Look");
        let mut look = bench.look();
        Arc::make_mut(&mut look.node).ready = ready;
        let next = bench.step(Event::Looked(look));
        if ready {
            assert_eq!(next, "Locate");
            assert_eq!(bench.step(Event::Located(None)), "Reopen");
        } else {
            assert_eq!((next, bench.step(Event::Due)), Default::default());
        }
    }
}

#[test]
fn a_successor_resumes_a_drain_but_not_one_that_may_have_ended() {
    for (terminated, calls) in [(None, "Check"), (Some(Timestamp::UNIX_EPOCH), "")] {
        let mut bench = Bench::new();
        bench.retirement = bench.retirement.inherited(terminated);
        assert_eq!(bench.step(Event::Due), "Look");
        assert_eq!(bench.step(bench.looked()), calls);
        assert_eq!(
            bench.retirement.under_way(bench.now).committed,
            terminated.is_some()
        );
    }
}
