//! What the lasting changes in force add up to.

use std::collections::BTreeSet;
use std::time::Duration;

use ebbtide_model::{Name, Pod};
use ebbtide_simulated_aws::{self as aws, Delay, Launch, LaunchFailure};

use crate::kube::watch::{Lag, MAX_LAG};
use crate::kube::{Key, workload_of};
use crate::scenario::values::{Chance, Right, Span};
use crate::scenario::{ApiCalls, AwsCalls, Change, LaunchOutcome, Launches, Misbehaviour, Nature};

/// With AWS's own delays, these two stay below the default `--aws-settle-time`.
pub const MAX_STALENESS: Duration = Duration::from_secs(40);
const MAX_LATENESS: Duration = Duration::from_secs(40);
const SLOW_LAUNCH: Duration = Duration::from_mins(3);

#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub aws: aws::Faults,
    pub api: ApiCalls,
    pub lag: Lag,
    pub watch_is_down: bool,
    pub may_not_delete_nodes: bool,
    pub bind_delay: Duration,
    pub pods_are_stuck: bool,
    pub policy: Option<Misbehaviour>,
    pub unmanaged: BTreeSet<Name>,
    /// Workloads and bare pods.
    pub unevictable: BTreeSet<Key>,
    pub clock_ahead: Duration,
    pub clock_behind: Duration,
    pub planning_time: Duration,
    /// Some fault is in force.
    pub is_faulty: bool,
    /// Some fault keeps Ebbtide from running, seeing or acting, in every group.
    pub is_hampered: bool,
}

impl Conditions {
    pub fn of<'a>(changes: impl Iterator<Item = &'a Change>) -> Self {
        let mut all = Self::default();
        all.aws.latency = Delay::millis(20, 150);
        all.aws.max_staleness = MAX_STALENESS;
        all.aws.max_lateness = MAX_LATENESS;
        for change in changes {
            all.is_faulty |= change.nature() == Nature::Fault;
            all.is_hampered |= hampers(change);
            all.add(change);
        }
        all
    }

    pub fn refuses_to_evict(&self, pod: &Pod) -> bool {
        self.unevictable.contains(&workload_of(pod))
    }

    fn add(&mut self, change: &Change) {
        match change {
            Change::AwsCalls(calls) => add_aws_calls(&mut self.aws, calls),
            Change::BreakGroup(group) => drop(self.aws.broken_groups.insert(group.clone())),
            Change::Deny(rights) => {
                for right in rights {
                    match right.0 {
                        Right::Aws(action) => drop(self.aws.denied.insert(action)),
                        Right::DeleteNodes => self.may_not_delete_nodes = true,
                    }
                }
            }
            Change::ApiCalls(calls) => self.api = *calls,
            Change::WatchLag {
                nodes,
                pods,
                budgets,
            } => {
                let lag = |span: &Option<Span>| span.map_or(Duration::ZERO, |s| s.0.min(MAX_LAG));
                self.lag = Lag {
                    nodes: lag(nodes),
                    pods: lag(pods),
                    budgets: lag(budgets),
                };
            }
            Change::WatchDown {} => self.watch_is_down = true,
            Change::LateBinding(delay) => self.bind_delay = delay.0,
            Change::StuckPods {} => self.pods_are_stuck = true,
            Change::Policy(misbehaviour) => self.policy = Some(*misbehaviour),
            Change::RefuseEvictions(name) => drop(self.unevictable.insert(name.0.clone())),
            Change::ClockAhead(by) => self.clock_ahead = by.0,
            Change::ClockBehind(by) => self.clock_behind = by.0,
            Change::SlowPlanning(time) => self.planning_time = time.0,
            Change::Unmanage(group) => drop(self.unmanaged.insert(group.clone())),
            _ => {}
        }
    }
}

fn hampers(change: &Change) -> bool {
    let listing = Right::Aws(aws::Action::DescribeAutoScalingGroups);
    match change {
        Change::Deny(rights) => rights.iter().any(|right| right.0 == listing),
        Change::AwsCalls(_)
        | Change::ApiCalls(_)
        | Change::WatchLag { .. }
        | Change::WatchDown {}
        | Change::Crash {}
        | Change::Stall {}
        | Change::Partition {} => true,
        _ => false,
    }
}

fn add_aws_calls(faults: &mut aws::Faults, calls: &AwsCalls) {
    let chances = [
        (&mut faults.throttled, calls.throttled),
        (&mut faults.failed_reads, calls.failed_reads),
        (&mut faults.stale_reads, calls.stale_reads),
        (&mut faults.lost_replies, calls.lost_replies),
        (&mut faults.lost_writes, calls.lost_writes),
        (&mut faults.late_writes, calls.late_writes),
        (&mut faults.duplicated_writes, calls.duplicated_writes),
    ];
    for (so_far, Chance(chance)) in chances.into_iter().filter_map(|(f, c)| Some((f, c?))) {
        *so_far = so_far.max(chance);
    }
}

/// What becomes of the group's launches, once those that were scripted are used up.
pub fn launches<'a>(group: &str, changes: impl Iterator<Item = &'a Change>) -> aws::Launches {
    let mut launches = aws::Launches::default();
    for change in changes.filter(|change| change.group().is_some_and(|g| g == group)) {
        match change {
            Change::ExhaustZone { zone, .. } => launches.exhausted_zones.push(zone.clone()),
            Change::Launches(Launches {
                outcome,
                chance,
                available,
                ..
            }) => {
                let chance = chance.map_or(1.0, |chance| chance.0);
                launches.chances.extend(outcome.map(|o| (o.into(), chance)));
                launches.available = available.or(launches.available);
            }
            _ => {}
        }
    }
    launches
}

impl From<LaunchOutcome> for Launch {
    fn from(outcome: LaunchOutcome) -> Self {
        match outcome {
            LaunchOutcome::Succeeds => Self::Succeeds,
            LaunchOutcome::Slow => Self::Slow(SLOW_LAUNCH),
            LaunchOutcome::NeverJoins => Self::NeverJoins,
            LaunchOutcome::NoCapacity => Self::Fails(LaunchFailure::NoCapacity),
            LaunchOutcome::NoSpotCapacity => Self::Fails(LaunchFailure::NoSpotCapacity),
            LaunchOutcome::Quota => Self::Fails(LaunchFailure::Quota),
            LaunchOutcome::MissingImage => Self::Fails(LaunchFailure::MissingImage),
            LaunchOutcome::Vanishes => Self::Vanishes,
        }
    }
}
