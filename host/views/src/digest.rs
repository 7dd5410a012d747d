//! What the text and the page both work out from a plan.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ebbtide_model::plan::{Decision, GroupPlan, NodePlan, NodeState, Outcome, PendingPod};
use ebbtide_model::report::LoopReport;
use ebbtide_model::text::counted;
use ebbtide_model::{ClusterState, Plan, Pod, Reason};

use crate::units;

/// A decision, with kept nodes told apart by whether anyone could do something about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Going,
    Waiting,
    Blocked,
    Needed,
    Unmanaged,
}

impl Fate {
    pub const ALL: [Self; 5] = [
        Self::Going,
        Self::Waiting,
        Self::Blocked,
        Self::Needed,
        Self::Unmanaged,
    ];

    pub fn of(node: &NodePlan) -> Self {
        let is_busy = node.reasons.iter().any(|r| r.code == "NotUnderutilized");
        match node.decision {
            Decision::Remove => Self::Going,
            Decision::Unmanaged => Self::Unmanaged,
            Decision::Keep if node.unneeded_since.is_some() => Self::Waiting,
            Decision::Keep if is_busy || node.state == NodeState::Starting => Self::Needed,
            Decision::Keep => Self::Blocked,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Going => "can go",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Needed => "in use",
            Self::Unmanaged => "unmanaged",
        }
    }
}

pub fn decision_word(decision: Decision) -> &'static str {
    match decision {
        Decision::Remove => "remove",
        Decision::Keep => "keep",
        Decision::Unmanaged => "unmanaged",
    }
}

/// A reason as one line, which names the object to blame unless that is plain already.
pub fn sentence(reason: &Reason) -> String {
    let (kind, key) = reason.object.split_once('/').unwrap_or_default();
    match kind {
        "" | "Node" | "Group" => reason.message.clone(),
        _ if reason.message.contains(key) && kind == "Pod" => reason.message.clone(),
        "Pod" => format!("{key}: {}", reason.message),
        "PodDisruptionBudget" => format!("PDB {key}: {}", reason.message),
        _ => format!("{kind} {key}: {}", reason.message),
    }
}

/// Whatever is unusual about a node, in a word or two each.
pub fn marks(node: &NodePlan) -> Vec<&'static str> {
    let state = match node.state {
        NodeState::Ready => None,
        NodeState::Starting => Some("starting"),
        NodeState::Unready => Some("unready"),
        NodeState::Leaving => Some("leaving"),
    };
    let soft_taint = node.soft_taint.then_some("soft taint");
    let pinned = node.pinned.then_some("pinned");
    [state, soft_taint, pinned].into_iter().flatten().collect()
}

#[derive(Clone, Copy, Default)]
pub struct Capacity {
    pub nodes: usize,
    pub cpu_millis: i64,
    pub memory_bytes: i64,
}

impl Capacity {
    pub fn with_fate(plan: &Plan, fate: Fate) -> Self {
        let mut capacity = Self::default();
        let nodes = plan.nodes.iter().filter(|node| Fate::of(node) == fate);
        nodes.for_each(|node| capacity.add(node));
        capacity
    }

    fn add(&mut self, node: &NodePlan) {
        self.nodes += 1;
        self.cpu_millis = self.cpu_millis.saturating_add(node.cpu_millis);
        self.memory_bytes = self.memory_bytes.saturating_add(node.memory_bytes);
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = units::cores(self.cpu_millis);
        write!(
            f,
            "{cores} CPU, {} GiB",
            units::gibibytes(self.memory_bytes)
        )
    }
}

pub fn headline(plan: &Plan) -> String {
    let going = Capacity::with_fate(plan, Fate::Going);
    let nodes = counted(plan.nodes.len(), "node");
    match going.nodes {
        0 => format!("0 of {nodes} can go."),
        count => format!("{count} of {nodes} can go, freeing {going}."),
    }
}

/// The plan in a sentence or three.
pub fn summary(plan: &Plan) -> String {
    let mut text = headline(plan);
    let added = counted(nodes_to_add(plan), "node");
    match plan.scale_ups.len() {
        0 => {}
        1 => text += &format!(" 1 group grows by {added}."),
        groups => text += &format!(" {groups} groups grow by {added}."),
    }
    match pods_with(plan, Outcome::Stuck) {
        0 => text,
        stuck => format!(
            "{text} No group can help {}.",
            counted(stuck, "pending pod")
        ),
    }
}

pub fn nodes_to_add(plan: &Plan) -> u64 {
    let added = plan
        .scale_ups
        .iter()
        .map(|up| up.to.saturating_sub(up.from));
    added.map(u64::from).sum()
}

pub fn pods_with(plan: &Plan, outcome: Outcome) -> usize {
    let pods = plan.pending_pods.iter();
    pods.filter(|pod| pod.outcome == outcome).count()
}

/// A group's nodes, or the unmanaged ones.
pub struct Pool<'a> {
    pub group: Option<&'a GroupPlan>,
    /// With their positions in the plan; those that go first, then the emptiest.
    pub nodes: Vec<(usize, &'a NodePlan)>,
}

impl Pool<'_> {
    pub fn name(&self) -> &str {
        self.group.map_or("In no managed group", |g| &g.name)
    }

    pub fn size(&self) -> String {
        let nodes = counted(self.nodes.len(), "node");
        let Some(group) = self.group else {
            return nodes;
        };
        let mut text = format!("{nodes}, min {}, max {}", group.min, group.max);
        if group.desired as usize != self.nodes.len() {
            text += &format!(", desired {}", group.desired);
        }
        if group.upcoming > 0 {
            text += &format!(", {} on the way", group.upcoming);
        }
        text
    }

    /// What limits the group.
    pub fn notes(&self) -> Vec<String> {
        let backoff = self.group.and_then(|group| group.backoff.as_ref());
        let backoff = backoff.map(|b| format!("backed off until {:.0}: {}", b.until, b.message));
        let reasons = self.group.iter().flat_map(|group| &group.reasons);
        let reasons = reasons.map(|reason| reason.message.clone());
        backoff.into_iter().chain(reasons).collect()
    }
}

pub fn pools(plan: &Plan) -> Vec<Pool<'_>> {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for (at, node) in plan.nodes.iter().enumerate() {
        let nodes = by_group.entry(node.group.as_ref()).or_default();
        nodes.push((at, node));
    }
    let mut pools = Vec::new();
    for group in plan.groups.iter().map(Some).chain([None]) {
        let name = group.map(|group| &group.name);
        let mut nodes = by_group.remove(&name).unwrap_or_default();
        nodes.sort_by_key(|(_, node)| (Fate::of(node), units::percent(node.utilization)));
        if group.is_some() || !nodes.is_empty() {
            pools.push(Pool { group, nodes });
        }
    }
    pools
}

/// One cause that keeps nodes which are not otherwise in use.
pub struct Blocker<'a> {
    /// A workload, budget or group; empty if each node is its own culprit.
    pub culprit: String,
    pub example: &'a Reason,
    /// That of the example's node.
    pub fate: Fate,
    pub holds: Capacity,
}

/// Most capacity first. A node with two blockers counts for both.
pub fn blockers(report: &LoopReport) -> Vec<Blocker<'_>> {
    let mut found = BTreeMap::new();
    let is_held = |node: &&NodePlan| matches!(Fate::of(node), Fate::Blocked | Fate::Waiting);
    for node in report.plan.nodes.iter().filter(is_held) {
        let mut seen = BTreeSet::new();
        for reason in &node.reasons {
            let culprit = culprit(&report.facts.cluster, &reason.object);
            let key = (&reason.code, culprit.clone());
            if seen.insert(key.clone()) {
                let blocker = found.entry(key).or_insert(Blocker {
                    culprit,
                    example: reason,
                    fate: Fate::of(node),
                    holds: Capacity::default(),
                });
                blocker.holds.add(node);
            }
        }
    }
    let mut blockers: Vec<_> = found.into_values().collect();
    blockers.sort_by_key(|blocker| Reverse((blocker.holds.cpu_millis, blocker.holds.nodes)));
    blockers
}

/// Pods are lumped together under their owner, since that is what one would change.
fn culprit(cluster: &ClusterState, object: &str) -> String {
    let pod = (object.strip_prefix("Pod/")).and_then(|key| find_pod(cluster, key));
    match pod {
        Some(pod) => pod.workload(),
        None if object.starts_with("Node/") => String::new(),
        None => object.to_owned(),
    }
}

/// By `namespace/name`.
pub fn find_pod<'a>(cluster: &'a ClusterState, key: &str) -> Option<&'a Pod> {
    let key = key.split_once('/')?;
    let at = (cluster.pods).binary_search_by(|p| (p.namespace.as_str(), p.name.as_str()).cmp(&key));
    Some(&cluster.pods[at.ok()?])
}

/// Pending pods of one namespace that fare alike.
pub struct PendingSet<'a> {
    pub first: &'a PendingPod,
    pub count: usize,
}

impl PendingSet<'_> {
    pub fn name(&self) -> String {
        match self.count - 1 {
            0 => self.first.pod.clone(),
            more => format!("{} and {more} more", self.first.pod),
        }
    }
}

/// Stuck pods first, then the largest sets.
pub fn pending_sets(plan: &Plan) -> Vec<PendingSet<'_>> {
    let mut sets = BTreeMap::new();
    for first in &plan.pending_pods {
        let namespace = first.pod.split('/').next();
        // Only a stuck pod's sentences matter enough to keep it apart from the others.
        let is_stuck = first.outcome == Outcome::Stuck;
        let reasons = first.reasons.iter();
        let causes: Vec<_> = reasons
            .map(|r| (&r.code, is_stuck.then_some(&r.message)))
            .collect();
        let key = (first.outcome as u8, &first.group, namespace, causes);
        let set = sets.entry(key).or_insert(PendingSet { first, count: 0 });
        set.count += 1;
    }
    let mut sets: Vec<_> = sets.into_values().collect();
    sets.sort_by_key(|set| Reverse((set.first.outcome == Outcome::Stuck, set.count)));
    sets
}

pub fn outcome_words(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Fits => "fits",
        Outcome::ScaleUp => "scale-up",
        Outcome::Ignored => "ignored",
        Outcome::Stuck => "stuck",
    }
}

/// Why a pod is pending, a line a cause. Groups that refuse it alike share a line.
pub fn pending_lines(pod: &PendingPod) -> Vec<String> {
    let mut causes: Vec<(&str, Vec<&str>)> = Vec::new();
    for reason in pod.reasons.iter() {
        let group = reason.object.strip_prefix("Group/");
        match causes.iter_mut().find(|cause| cause.0 == reason.message) {
            Some((_, groups)) => groups.extend(group),
            None => causes.push((&reason.message, group.into_iter().collect())),
        }
    }
    let line = |(message, groups): (&str, Vec<&str>)| match groups.as_slice() {
        [] => message.to_owned(),
        [one] if message.contains(one) => message.to_owned(),
        [first, _, _, _, ..] => format!("{first} and {} more: {message}", groups.len() - 1),
        few => format!("{}: {message}", few.join(", ")),
    };
    match (&pod.group, pod.outcome) {
        _ if !causes.is_empty() => causes.into_iter().map(line).collect(),
        (Some(group), _) => vec![format!("{group} grows to make room")],
        (None, Outcome::Fits) => vec!["there is room on a node that exists or is coming".into()],
        (None, _) => vec![String::new()],
    }
}

/// Failures of the policy, and where shadow plugins would have decided otherwise.
pub fn policy_notes(report: &LoopReport) -> Vec<String> {
    let refused = report.policy_error.iter();
    let mut notes: Vec<_> = refused
        .map(|e| format!("The policy was refused: {e}"))
        .collect();
    for plugin in &report.plugins {
        let name = &plugin.name;
        let failure = plugin.failure.iter();
        notes.extend(failure.map(|failure| format!("{name} failed: {}", failure.message)));
        let differences = plugin.differences.iter();
        notes.extend(differences.map(|d| format!("{name} (shadow) on {}: {}", d.node, d.message)));
    }
    notes
}
