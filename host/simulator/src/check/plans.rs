//! G3, G6 and G8, on every plan: its moves hold, a failure shows, and all has a reason.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::plan::{Decision, NodePlan, NodeState, Outcome};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Name, Pod, Reason, Timestamp};

use super::evictions::confirmed_moves;
use super::{Checker, futility, is_expendable, is_tenant};
use crate::kube::fit::Layout;
use crate::report::Rule;
use crate::world::{ProcessId, Scene};

const PIN_RULE: &str = "safe-to-evict";
const DEFAULT_PLUGINS: [&str; 6] = [
    PIN_RULE,
    "workload",
    "pdb",
    "topology-spread",
    "utilization",
    "soft-taint",
];

#[derive(Default)]
pub struct Plans {
    /// What the real policy is made of decides what may be expected of it.
    pub has_pin_rule: bool,
    pub is_default_policy: bool,
    pub finished_at: Duration,
    pub waits_end: Option<Timestamp>,
    /// The nodes that the latest plan wants soft-tainted.
    pub soft_taints: Vec<Name>,
    /// By `namespace/name`: when a plan last had a place for the pod that the checker confirmed.
    placed: BTreeMap<String, Duration>,
}

impl Plans {
    pub fn had_place_since(&self, pod: &Pod, since: Duration) -> bool {
        self.placed.get(&pod.key()).is_some_and(|at| *at >= since)
    }

    fn learn(&mut self, scene: &Scene, report: &LoopReport, read: &ClusterState) {
        let enforcing = report.plugins.iter().filter(|plugin| !plugin.shadow);
        let names: Vec<&str> = enforcing.map(|plugin| plugin.name.as_str()).collect();
        if names.iter().any(|name| DEFAULT_PLUGINS.contains(name)) {
            self.has_pin_rule = names.contains(&PIN_RULE);
            self.is_default_policy = names.len() == DEFAULT_PLUGINS.len()
                && names.iter().all(|name| DEFAULT_PLUGINS.contains(name));
        }
        let nodes = &report.plan.nodes;
        self.finished_at = scene.now;
        self.soft_taints = nodes
            .iter()
            .filter(|n| n.soft_taint)
            .map(|n| n.name.clone())
            .collect();
        self.waits_end = report.waits_end;
        for node in nodes.iter().filter(|node| is_draining(node)) {
            let confirmed = confirmed_moves(scene, read, node);
            self.placed
                .extend(confirmed.iter().map(|pod| (pod.key(), scene.now)));
        }
    }
}

impl Checker {
    pub fn loop_finished(&mut self, scene: &Scene, by: ProcessId, report: &LoopReport) {
        self.plans
            .learn(scene, report, &self.looks.entry(by).or_default().snapshot);
        self.marks.note_managed(scene);
        self.strays.loop_finished(&report.facts);
        // A leader that was free to store a miss, and did not, excuses no successor.
        let deadline = scene.now.saturating_sub(self.blind_time(scene));
        if self.hampered_at < deadline {
            self.futility.state_saved(deadline);
        }
        if self.futility.loop_finished(report) {
            self.trends.start_afresh();
        }
        let faults = [
            (Rule::G3, unsound_move(scene, report, is_to_go)),
            (Rule::G3, unsound_move(scene, report, is_draining)),
            (Rule::Futile, futility::node_too_many(scene, report)),
            (Rule::G6, hidden_failure(report)),
            (Rule::G8, unexplained(report)),
        ];
        for (rule, fault) in faults {
            if let Some(fault) = fault {
                self.findings
                    .violation(scene, rule, format!("a plan {fault}"));
            }
        }
    }
}

fn is_to_go(node: &NodePlan) -> bool {
    node.decision == Decision::Remove && node.state != NodeState::Leaving
}

fn is_draining(node: &NodePlan) -> bool {
    node.state == NodeState::Leaving && !node.moves.is_empty()
}

/// Makes the moves of the nodes that go, on the plan's own snapshot. Spread depends on the order
/// of the removals, which a plan does not fix, so it is checked when a pod is evicted.
fn unsound_move(scene: &Scene, report: &LoopReport, goes: fn(&NodePlan) -> bool) -> Option<String> {
    let going: Vec<&NodePlan> = report.plan.nodes.iter().filter(|node| goes(node)).collect();
    if going.is_empty() {
        return None;
    }
    let cluster = &report.facts.cluster;
    let mut layout = Layout::of(cluster);
    let mut movers = Vec::new();
    for (host, plan) in layout.hosts.iter_mut().zip(&report.plan.nodes) {
        host.pods
            .retain(|pod| pod.deletion.is_none() && !is_expendable(pod, scene));
        if goes(plan) {
            movers.extend(
                host.pods
                    .drain(..)
                    .filter(|pod| is_tenant(pod))
                    .map(|pod| (pod, plan)),
            );
        } else if plan.state == NodeState::Leaving
            || (plan.unneeded_since.is_some() && is_to_go(going[0]))
        {
            host.pods.clear();
        }
    }
    for (pod, from) in movers {
        let key = pod.key();
        let Some(step) = from.moves.iter().find(|step| step.pod == key) else {
            return Some(format!("removes {} with no place for {key}", from.name));
        };
        let stays = going.iter().all(|node| node.name != step.to);
        match layout.position(&step.to) {
            Some(at) if stays && layout.hosts[at].takes(pod) && !layout.repels(pod, at) => {
                layout.hosts[at].pods.push(pod);
            }
            _ => return Some(format!("moves {key} to {}, where it cannot run", step.to)),
        }
    }
    None
}

fn hidden_failure(report: &LoopReport) -> Option<String> {
    let failed = report
        .plugins
        .iter()
        .find(|p| !p.shadow && p.failure.is_some())?;
    if let Some(node) = report.plan.nodes.iter().find(|node| is_to_go(node)) {
        return Some(format!(
            "removes {} though the plugin {} failed",
            node.name, failed.name
        ));
    }
    let is_told = report
        .plan
        .warnings
        .iter()
        .any(|w| w.contains(failed.name.as_str()));
    (!is_told).then(|| format!("does not warn that the plugin {} failed", failed.name))
}

fn unexplained(report: &LoopReport) -> Option<String> {
    let plan = &report.plan;
    let explains = |reasons: &[Reason]| !reasons.is_empty() && reasons.iter().all(is_complete);
    if plan.nodes.len() != report.facts.cluster.nodes.len() {
        return Some("leaves out some nodes".into());
    }
    let is_refused = |outcome| matches!(outcome, Outcome::Stuck | Outcome::Ignored);
    let nodes = plan
        .nodes
        .iter()
        .map(|node| (node.name.as_str(), &node.reasons[..]));
    let refused = plan
        .pending_pods
        .iter()
        .filter(|pod| is_refused(pod.outcome));
    let pods = refused.map(|pod| (pod.pod.as_str(), &pod.reasons[..]));
    let raises = plan
        .scale_ups
        .iter()
        .map(|raise| (raise.group.as_str(), &raise.reasons[..]));
    let (subject, _) = nodes
        .chain(pods)
        .chain(raises)
        .find(|(_, reasons)| !explains(reasons))?;
    Some(format!("gives no complete reason for {subject}"))
}

pub fn is_complete(
    Reason {
        code,
        plugin,
        object,
        message,
    }: &Reason,
) -> bool {
    !(code.is_empty() || plugin.is_empty() || object.is_empty() || message.is_empty())
}
