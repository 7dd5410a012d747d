//! The port through which the planner consults plugins, and how their verdicts combine.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::NodeState;
use crate::{
    ClusterState, Group, Name, NodeId, Pod, PodId, Reason, Resources, Settings, Timestamp,
};

/// A loaded set of plugins.
pub trait Policy: Send + Sync {
    /// Fresh plugin instances for one loop.
    fn begin(&self, facts: Arc<Facts>) -> Box<dyn Session + '_>;
}

/// The policy in force, which may change between loops.
pub trait PolicySource: Send + Sync {
    fn current(&self) -> PolicyState;
}

#[derive(Clone)]
pub struct PolicyState {
    /// `None` if no good set has ever loaded: nothing may be removed then.
    pub policy: Option<Arc<dyn Policy>>,
    /// Why the latest edit was refused.
    pub error: Option<String>,
    /// Counts the sets that have been swapped in.
    pub generation: u64,
}

/// A policy that never changes.
impl PolicySource for PolicyState {
    fn current(&self) -> PolicyState {
        self.clone()
    }
}

/// One loop's conversation with the plugins. Answers are already validated, and those of
/// shadow plugins left out. A plugin that fails answers "keep", with [`PLUGIN_FAILED`].
pub trait Session {
    /// Runs the selection pipeline over the nodes that the host would let go. Each comes
    /// back exactly once, as a candidate or as left out.
    fn select(&mut self, eligible: &[NodeId]) -> Selection;

    /// Opinions on a node and on the pods in its [`NodeFacts::pods`].
    fn judge_node(&mut self, node: NodeId) -> Vec<Opinion>;

    /// Opinions on the moves that would empty `node`. They may include pods that the
    /// plan has moved there from nodes that go earlier.
    fn judge_moves(&mut self, node: NodeId, moves: &[TrialMove]) -> Vec<Opinion>;

    /// Those of `offered` that should carry the soft taint.
    fn soft_taints(&mut self, offered: &[SoftTaintOffer]) -> Vec<NodeId>;

    fn finish(self: Box<Self>) -> Vec<PluginReport>;
}

pub const PLUGIN_FAILED: &str = "PluginFailed";

/// What plugins may know: the snapshot, and what the host has worked out from it.
#[derive(Debug)]
pub struct Facts {
    pub now: Timestamp,
    pub settings: Arc<Settings>,
    pub cluster: Arc<ClusterState>,
    pub groups: Arc<[Group]>,
    /// Parallel to `groups`.
    pub group_facts: Vec<GroupFacts>,
    /// Parallel to `cluster.nodes`.
    pub nodes: Vec<NodeFacts>,
    /// Parallel to `cluster.pods`.
    pub pods: Vec<PodFacts>,
    /// Positions in `cluster.budgets`; each pod has a range of this.
    pub pod_budgets: Vec<u32>,
    /// Parallel to `cluster.budgets`: pods that our own recent drains took from each
    /// budget and that may not be healthy again yet.
    pub budget_spent_by_us: Vec<u32>,
    /// When a removal last began or ended well.
    pub last_progress: Option<Timestamp>,
}

impl Facts {
    /// Positions in `cluster.budgets` of the budgets that select the pod.
    pub fn budgets_of(&self, pod: PodId) -> &[u32] {
        let range = &self.pods[pod.index()].budgets;
        &self.pod_budgets[range.start as usize..range.end as usize]
    }

    /// The pod or a [twin](Pod::is_twin_of) of it. A node's pods lie scattered in memory, but
    /// the few twins that stand for them stay in the processor's cache.
    pub fn twin_of(&self, pod: PodId) -> &Pod {
        self.cluster.pod(self.pods[pod.index()].twin)
    }
}

#[derive(Clone, Debug, Default)]
pub struct GroupFacts {
    /// When our removals in the last day began, oldest first, those under way included.
    pub removals: Vec<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct NodeFacts {
    /// A position in [`Facts::groups`]; `None` for an unmanaged node.
    pub group: Option<u32>,
    pub zone: Name,
    pub state: NodeState,
    /// The larger of the CPU and memory shares requested, or the GPU share on a GPU node.
    pub utilization: f64,
    pub has_gpu: bool,
    /// By every unfinished pod, DaemonSet and mirror pods included.
    pub requested: Resources,
    /// The pods that a drain would evict: not DaemonSet, mirror or finished pods.
    pub pods: Vec<PodId>,
    pub unneeded_since: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct PodFacts {
    pub node: Option<NodeId>,
    pub owner: OwnerState,
    pub expendable: bool,
    pub budgets: Range<u32>,
    /// See [`Facts::twin_of`].
    pub twin: PodId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerState {
    Bare,
    /// Of a built-in kind, and not in the cluster.
    Missing,
    /// A ReplicaSet, ReplicationController, StatefulSet, Job or DaemonSet.
    BuiltIn {
        /// `spec.replicas`, if the owner could be read and has it.
        replicas: Option<u32>,
        /// Its live pods in the snapshot.
        pods: u32,
    },
    Custom {
        pods: u32,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Best first.
    pub candidates: Vec<NodeId>,
    pub left_out: Vec<(NodeId, Reason)>,
    /// Those of every plugin in the pipeline.
    pub quotas: Vec<Quota>,
}

/// A cap on how many candidates may go, spent only by those that pass every other test.
#[derive(Clone, Debug)]
pub struct Quota {
    pub allowance: u64,
    /// What removing each node spends.
    pub costs: Vec<(NodeId, u64)>,
    /// For a node that costs more than is left.
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TrialMove {
    pub pod: PodId,
    pub to: NodeId,
    /// Set if the pod fits only once the drained Node is deleted: the position, in its
    /// `spec.spread`, of the constraint that holds it back until then.
    pub paused_by: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SoftTaintOffer {
    pub node: NodeId,
    /// Held by a `wait`; otherwise it will really go.
    pub waiting: bool,
    pub unneeded_since: Timestamp,
    pub tainted_since: Option<Timestamp>,
}

/// Weakest first: on one pod, the strongest verdict stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Keeps the node unless some plugin allows the pod.
    Object,
    Allow,
    /// Stop feeding the node, but do not drain it yet. Its timer keeps running.
    Wait,
    Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    /// `None` is an opinion on the node itself, which no opinion on a pod overrides.
    pub pod: Option<PodId>,
    pub verdict: Verdict,
    /// For `Block` and `Wait`: the pod must not be disturbed at all, so its instance is
    /// protected. False for what passes by itself, such as a spent budget.
    pub lasting: bool,
    /// Absent only for `Allow`.
    pub reason: Option<Reason>,
}

/// What all opinions on a node come to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ruling {
    /// Blocks, then objections that nobody overrode.
    pub keep: Vec<Reason>,
    pub wait: Vec<Reason>,
    /// Sorted.
    pub allowed: Vec<PodId>,
    /// Pods under a lasting wait: they are waited out, not moved. Sorted.
    pub waited_out: Vec<PodId>,
    /// Some pod, or the node itself, is under a lasting block or wait.
    pub lasting: bool,
}

impl Ruling {
    /// The order of `opinions` affects nothing, so adding a plugin cannot mask another.
    pub fn combine(opinions: Vec<Opinion>) -> Self {
        let mut ruling = Self::default();
        let (allows, mut others): (Vec<_>, Vec<_>) = opinions
            .into_iter()
            .partition(|o| o.verdict == Verdict::Allow);
        let node_allowed = allows.iter().any(|o| o.pod.is_none());
        ruling.allowed = allows.iter().filter_map(|o| o.pod).collect();
        ruling.allowed.sort_unstable();

        let rank = |o: &Opinion| {
            let source = o
                .reason
                .as_ref()
                .map(|r| (r.plugin.clone(), r.code.clone()));
            (std::cmp::Reverse((o.verdict, o.lasting)), o.pod, source)
        };
        others.sort_by_cached_key(rank);
        let mut waiting = Vec::new();
        for opinion in others {
            ruling.lasting |= opinion.lasting && opinion.verdict >= Verdict::Wait;
            match opinion.verdict {
                Verdict::Wait => {
                    // A wait that passes by itself must not hide an objection that stays.
                    waiting.extend(opinion.lasting.then_some(opinion.pod));
                    ruling
                        .waited_out
                        .extend(opinion.pod.filter(|_| opinion.lasting));
                    ruling.wait.extend(opinion.reason);
                }
                Verdict::Object if waiting.contains(&opinion.pod) => {}
                Verdict::Object if opinion.pod.map_or(node_allowed, |p| ruling.allows(p)) => {}
                _ => ruling.keep.extend(opinion.reason),
            }
        }
        ruling
    }

    pub fn allows(&self, pod: PodId) -> bool {
        self.allowed.binary_search(&pod).is_ok()
    }
}

/// How one plugin fared in one loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PluginReport {
    pub name: Name,
    pub digest: String,
    pub shadow: bool,
    pub calls: u64,
    pub fuel: u64,
    pub peak_memory_bytes: u64,
    pub time: Duration,
    pub failure: Option<PluginFailure>,
    /// For a shadow plugin: the nodes whose fate it would have changed.
    pub differences: Vec<ShadowDifference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginFailure {
    /// From a closed set: `fuel`, `time`, `memory`, `trap`, `output`, `invalid`.
    pub kind: Name,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShadowDifference {
    pub node: Name,
    pub message: String,
}
