//! The checkers. They watch Ebbtide from outside: what it read, what it wrote, and what was true.
//!
//! A guarantee binds Ebbtide's writes given what it read. So each rule is tested twice over:
//! the read must have been fresh, and the write must suit it. Only harm that gets past both
//! is counted apart, as a race.

mod audit;
mod capacity;
mod convergence;
mod evictions;
mod floors;
mod futility;
mod looks;
mod marks;
mod plans;
mod rebalance;
mod removals;
mod steadiness;
mod strays;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use ebbtide_model::ports::PortError;
use ebbtide_model::report::Happening;
use ebbtide_model::{Group, Pod, keys};
use ebbtide_simulated_aws::{Action, Write, WriteRecord};

use crate::intent::{Intent, adds};
use crate::report::{Loss, LossCause, Rule, Violation};
use crate::scenario::{Change, Misbehaviour};
use crate::world::{ProcessId, Scene};
use looks::Looks;

/// Past this many, further violations are most likely echoes of the first.
const MAX_VIOLATIONS: usize = 20;

#[derive(Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    pub losses: Vec<Loss>,
    pub pods_killed: u32,
}

impl Findings {
    fn violation(&mut self, scene: &Scene, rule: Rule, message: String) {
        let is_new = self.violations.iter().all(|known| known.message != message);
        if is_new && self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(Violation {
                at_seconds: scene.now.as_secs(),
                rule,
                message,
            });
        }
    }

    fn loss(&mut self, scene: &Scene, cause: LossCause, pods: u32, message: String) {
        self.losses.push(Loss {
            at_seconds: scene.now.as_secs(),
            cause,
            pods,
            message,
        });
    }
}

#[derive(Default)]
pub struct Checker {
    pub findings: Findings,
    looks: BTreeMap<ProcessId, Looks>,
    removals: removals::Terminations,
    strays: strays::Strays,
    capacity: capacity::Resizes,
    floors: floors::Floors,
    marks: marks::Ownership,
    plans: plans::Plans,
    futility: futility::Misses,
    zones: rebalance::Zones,
    suspicions: audit::Suspicions,
    trends: steadiness::Trends,
    stir: convergence::Stir,
    /// When Ebbtide was last kept from running, seeing or acting.
    hampered_at: Duration,
    /// When the policy last talked nonsense.
    senseless_at: Option<Duration>,
    /// When the policy was last in working order.
    policy_worked_at: Duration,
    /// From when protecting instances was first denied to when it last was.
    protection_denied: Option<Range<Duration>>,
    /// The longest that a watch has lagged so far, and that planning has taken.
    worst_lag: Duration,
    worst_planning: Duration,
}

impl Checker {
    pub fn looks(&mut self, by: ProcessId) -> &mut Looks {
        self.looks.entry(by).or_default()
    }

    pub fn begin(&mut self, scene: &Scene) {
        self.marks = marks::Ownership::inherited(scene);
    }

    pub fn tick(&mut self, scene: &Scene) {
        self.note_conditions(scene);
        self.strays.tick(scene);
        self.capacity.tick(scene);
        self.zones.tick(scene);
        self.futility.tick(scene);
        self.count_late_arrivals(scene);
        self.audit(scene);
        self.check_steadiness(scene);
    }

    /// The change has begun, or ended.
    pub fn disturbed(&mut self, scene: &Scene, change: &Change) {
        self.stir.at = scene.now;
        self.trends.disturbed(change);
        self.futility.disturbed(scene, change);
        match change {
            Change::Crash {} | Change::Restart {} => self.hampered_at = scene.now,
            Change::SetLimits { group, .. } => self.floors.limits_changed(scene, group),
            _ => {}
        }
    }

    pub fn note_conditions(&mut self, scene: &Scene) {
        let (now, conditions) = (scene.now, &scene.conditions);
        if conditions
            .aws
            .denied
            .contains(&Action::SetInstanceProtection)
        {
            self.protection_denied.get_or_insert(now..now).end = now;
        }
        if conditions.is_hampered {
            self.hampered_at = now;
        }
        self.worst_lag = self
            .worst_lag
            .max(conditions.lag.nodes)
            .max(conditions.lag.pods);
        self.worst_planning = self.worst_planning.max(conditions.planning_time);
        self.futility.note_refusals(scene);
        match conditions.policy {
            Some(Misbehaviour::Fails | Misbehaviour::Invalid) => {}
            Some(_) => (self.senseless_at, self.policy_worked_at) = (Some(now), now),
            None => self.policy_worked_at = now,
        }
    }

    pub fn groups_listed(&mut self, scene: &Scene, by: ProcessId, groups: &[Group]) {
        self.looks(by).read_listing(groups);
        self.marks.note_managed(scene);
    }

    pub fn write_sent(&mut self, scene: &Scene, by: ProcessId, intent: &Intent) {
        if !matches!(intent, Intent::SaveState) {
            self.check_leadership(scene, by, intent);
            self.stirred(scene, || {
                let (target, detail) = intent.describe(scene);
                format!("{:?} {target} {detail}", intent.kind())
            });
        }
        match intent {
            Intent::EditNode(node, edit) if adds(edit, keys::HARD_TAINT) => {
                self.check_removal_start(scene, node);
            }
            Intent::EditNode(..) | Intent::SaveState => {}
            Intent::DeleteNode(node) => self.check_node_deletion(scene, node),
            Intent::Evict(pod, grace) => self.check_eviction(scene, by, pod, *grace),
            Intent::Aws(Write::Terminate {
                instance,
                decrement,
            }) => {
                self.check_repeat(scene, instance, *decrement);
                self.check_termination(scene, by, instance);
                self.note_effect_on_zones(scene, instance, *decrement);
            }
            Intent::Aws(Write::SetDesiredCapacity { group, desired }) => {
                self.check_resize(scene, by, group, *desired);
            }
            Intent::Aws(write) => self.check_group_marks(scene, by, write),
        }
    }

    pub fn write_answered(&mut self, intent: &Intent, sent: Duration, error: Option<&PortError>) {
        self.marks.write_answered(intent, error);
        if let (Intent::SaveState, None) = (intent, error) {
            self.futility.state_saved(sent);
        }
        if let (Intent::Aws(write), Some(error)) = (intent, error) {
            self.capacity.write_failed(write, error);
            self.removals.write_failed(write, sent, error);
        }
    }

    pub fn aws_write_arrived(&mut self, scene: &Scene, record: &WriteRecord) {
        if record.result.is_ok() {
            self.marks.aws_write_arrived(record);
            self.check_effect_on_capacity(scene, record);
        }
    }

    pub fn happened(&mut self, scene: &Scene, by: ProcessId, what: &Happening) {
        self.judge_outcome(scene, what);
        let (rule, message) = match what {
            Happening::Leading(true) => return self.removals.begun.clear(),
            Happening::Leading(false) => {
                let lease = scene
                    .settings
                    .controller
                    .election
                    .as_ref()
                    .map(|e| e.lease_duration);
                let was_free = lease.is_some_and(|lease| scene.now > self.hampered_at + 2 * lease);
                if !was_free || scene.processes[by].shutdown.is_cancelled() {
                    return;
                }
                (
                    Rule::G6,
                    "the leader stepped down with nothing in its way".into(),
                )
            }
            Happening::Vetoed(reason) => (Rule::Guard, reason.message.clone()),
            Happening::RemovalAbandoned { reason, .. } if !plans::is_complete(reason) => {
                (Rule::G8, format!("an incomplete reason: {reason:?}"))
            }
            _ => return,
        };
        self.findings.violation(scene, rule, message);
    }

    pub fn process_died(&mut self, scene: &Scene, how: &str) {
        self.findings
            .violation(scene, Rule::G6, format!("Ebbtide stopped: {how}"));
    }

    fn check_leadership(&mut self, scene: &Scene, by: ProcessId, intent: &Intent) {
        let identity = &scene.processes[by].identity;
        let holder = scene
            .kube
            .lease
            .as_ref()
            .map(|lease| lease.value.holder.as_str());
        if scene.settings.controller.election.is_some() && holder != Some(identity) {
            let (kind, target) = (intent.kind(), intent.describe(scene).0);
            let message =
                format!("{identity} sent {kind:?} for {target} without holding the Lease");
            self.findings.violation(scene, Rule::OneLeader, message);
        }
    }

    /// How old the picture behind a decision can be, through no fault of Ebbtide's.
    fn blind_time(&self, scene: &Scene) -> Duration {
        let source = self.worst_lag.max(crate::world::conditions::MAX_STALENESS);
        source + scene.settings.controller.scan_interval + 2 * self.worst_planning + looks::FRESH
    }

    /// Whether a policy that keeps pinned pods has been in force since `since`, or longer.
    fn honours_pins_since(&self, scene: &Scene, since: Duration) -> bool {
        let margin = self.blind_time(scene);
        self.plans.has_pin_rule && self.senseless_at.is_none_or(|at| at + margin < since)
    }
}

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// Whether a pod stands between its node and being empty.
fn is_tenant(pod: &Pod) -> bool {
    !pod.is_finished() && !pod.mirror && !pod.is_daemon()
}

fn is_pinned(pod: &Pod) -> bool {
    is_tenant(pod) && pod.deletion.is_none() && pod.annotations.get(SAFE_TO_EVICT) == Some("false")
}

fn is_expendable(pod: &Pod, scene: &Scene) -> bool {
    pod.spec.priority < scene.settings.scale_up.expendable_priority_cutoff
}

/// Whether the process was frozen at some time from `since` on, with its calls in flight.
fn was_stalled(scene: &Scene, identity: &str, since: Duration) -> bool {
    let mut processes = scene.processes.iter();
    processes.any(|p| p.identity == identity && !p.stall.is_empty() && p.stall.end >= since)
}
