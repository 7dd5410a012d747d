//! What a simulation found. Its JSON form is a public format: fields may be added, never
//! changed. Times are seconds since the start. Messages hold users' text unescaped.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Group, Name, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub scenario: String,
    pub description: String,
    /// Set if the scenario was generated: `ebbtide simulate --seed N` replays it.
    pub seed: Option<u64>,
    /// The virtual time at second zero, a midnight in UTC.
    pub started: Timestamp,
    /// How long it ran, settling included.
    pub seconds: u64,
    pub totals: Totals,
    /// Empty if every check held.
    pub violations: Vec<Violation>,
    /// Losses that were not Ebbtide's doing.
    pub unavoidable: Vec<Loss>,
    pub timeline: Vec<Entry>,
    pub groups: Vec<GroupHistory>,
    pub workloads: Vec<WorkloadHistory>,
    /// Every write that Ebbtide sent, except to its Lease and status.
    pub writes: Vec<WriteRecord>,
    #[serde(skip)]
    pub last_loop: Option<Arc<LoopReport>>,
    /// The cluster as it truly was at the end.
    #[serde(skip)]
    pub final_cluster: ClusterState,
    /// The groups as they truly were at the end.
    #[serde(skip)]
    pub final_groups: Vec<Group>,
}

impl Report {
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    /// The violations, one a line, and how to replay them. `None` if it passed.
    pub fn failure(&self) -> Option<String> {
        if self.passed() {
            return None;
        }
        let mut text = format!("{} failed:", self.scenario);
        for violation in &self.violations {
            text += &format!("\n  {violation}");
        }
        if let Some(seed) = self.seed {
            text += &format!("\n  replay it with: ebbtide simulate --seed {seed}");
        }
        Some(text)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// Of every instance, from its launch until it is gone.
    pub node_hours: f64,
    /// What keeping each group at its largest size all the time would have taken.
    pub peak_node_hours: f64,
    pub scale_ups: u32,
    pub nodes_removed: u32,
    /// Not counting DaemonSet pods.
    pub evictions: u32,
    /// Summed over pods: the time from creation until a node was found.
    pub pending_seconds: u64,
    pub longest_pending_seconds: u64,
    /// Pods that lost their node without an eviction, through Ebbtide's fault.
    pub pods_killed: u32,
    /// Pods that lost their node to something in [`Report::unavoidable`].
    pub pods_lost_unavoidably: u32,
    /// The same, by cause.
    pub pods_lost_by_cause: BTreeMap<LossCause, u32>,
    pub loops: u32,
    pub failed_loops: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub at_seconds: u64,
    pub kind: EntryKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum EntryKind {
    /// The scenario changed the workload.
    Load,
    /// The scenario, or AWS, broke something.
    Fault,
    ScaleUp,
    /// An instance was terminated, or capacity withdrawn.
    ScaleDown,
    /// Ebbtide met trouble: a backoff, an abandoned removal, a veto.
    Warning,
    /// Single steps, too many for an overview: taints, evictions, failed calls.
    Detail,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupHistory {
    pub name: Name,
    pub min: u32,
    pub max: u32,
    /// The first is at second zero; each holds until the next.
    pub sizes: Vec<GroupSize>,
}

impl GroupHistory {
    pub fn at(&self, seconds: u64) -> GroupSize {
        let known = self.sizes.iter().take_while(|s| s.at_seconds <= seconds);
        known.last().copied().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupSize {
    pub at_seconds: u64,
    pub desired: u32,
    /// Pending or in service.
    pub instances: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadHistory {
    /// `namespace/name`.
    pub name: String,
    /// Each holds until the next.
    pub sizes: Vec<WorkloadSize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadSize {
    pub at_seconds: u64,
    pub wanted: u32,
    pub ready: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteRecord {
    pub at_seconds: u64,
    /// The process that sent it.
    pub by: Name,
    pub kind: WriteKind,
    /// A node, group or pod. An instance goes by the name of its node.
    pub target: String,
    pub detail: String,
    /// What the sender was told, if not success.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WriteKind {
    HardTaint,
    SoftTaint,
    /// Any other change to a Node.
    EditNode,
    DeleteNode,
    Evict,
    SetDesiredCapacity,
    Terminate,
    Protect,
    Unprotect,
    UpdateGroup,
    /// What is remembered in the status ConfigMap changed.
    SaveState,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    pub at_seconds: u64,
    pub rule: Rule,
    pub message: String,
}

/// `G1` to `G8` are the guarantees of `docs/safety.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Rule {
    G1,
    G2,
    G3,
    G4,
    G5,
    G6,
    G7,
    G8,
    /// A pod that must not be disturbed is neither evicted nor left unprotected.
    Pinned,
    /// Only the holder of the Lease writes.
    OneLeader,
    /// Once faults stop, the cluster reaches a right state and stays there.
    Converges,
    /// Under constant load no group's size keeps changing direction.
    Steady,
    /// G9: no harm is done, and no node bought, in vain.
    Futile,
    /// The controller's own guard had nothing to veto.
    Guard,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = clock_time(self.at_seconds);
        write!(f, "{at} {:?}: {}", self.rule, self.message)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    pub at_seconds: u64,
    pub cause: LossCause,
    pub pods: u32,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LossCause {
    /// A Spot interruption, a health replacement, a refresh or someone else's termination.
    ForeignTermination,
    /// AZRebalance levelled zones that no termination of Ebbtide's had made uneven.
    Rebalance,
    /// Someone else lowered the desired capacity, and AWS chose.
    ForeignScaleIn,
    NodeDeleted,
    /// Something changed between Ebbtide's last read and its write.
    Race,
}

impl LossCause {
    /// Completes "lost to".
    pub fn words(self) -> &'static str {
        match self {
            Self::ForeignTermination => "terminations by others",
            Self::Rebalance => "AZRebalance",
            Self::ForeignScaleIn => "sizes lowered by others",
            Self::NodeDeleted => "deleted Nodes",
            Self::Race => "races",
        }
    }
}

/// `07:05:00` for 25,500 seconds.
pub fn clock_time(seconds: u64) -> String {
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    format!("{hours:02}:{minutes:02}:{:02}", seconds % 60)
}
