//! What the planner decided, and why. Its JSON form is a public format: fields may be
//! added, never changed.

use serde::{Deserialize, Serialize};

use crate::{Name, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plan {
    /// In the snapshot's order.
    pub nodes: Vec<NodePlan>,
    pub groups: Vec<GroupPlan>,
    pub scale_ups: Vec<ScaleUp>,
    pub pending_pods: Vec<PendingPod>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodePlan {
    pub name: Name,
    pub group: Option<Name>,
    pub decision: Decision,
    pub state: NodeState,
    pub utilization: f64,
    /// Allocatable, for ranking blockers by the capacity they hold.
    pub cpu_millis: i64,
    pub memory_bytes: i64,
    pub soft_taint: bool,
    /// It holds a pod that its instance should be protected for.
    pub pinned: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unneeded_since: Option<Timestamp>,
    /// Never empty; the first is the one to show when there is room for one.
    pub reasons: Vec<Reason>,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Remove,
    Keep,
    Unmanaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NodeState {
    Ready,
    /// Young, and not ready, or still with a startup taint or without its GPUs.
    Starting,
    Unready,
    /// Being drained, or its instance is going or gone.
    Leaving,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub code: Name,
    /// The plugin that gave it, or [`HOST`].
    pub plugin: Name,
    /// The object to blame: `Pod/default/web-1`, `Node/n1`, `Group/web`.
    pub object: String,
    /// What is the matter, and what to change.
    pub message: String,
}

/// Stands for the plugin in reasons that the host gives itself.
pub const HOST: &str = "host";

impl Reason {
    pub fn host(code: &'static str, object: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code: Name::new_static(code),
            plugin: Name::new_static(HOST),
            object: object.into(),
            message: message.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// `namespace/name`.
    pub pod: String,
    pub to: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GroupPlan {
    pub name: Name,
    pub min: u32,
    pub max: u32,
    pub desired: u32,
    pub nodes: NodeCounts,
    /// Nodes on their way, which pending pods may count on.
    pub upcoming: u32,
    pub healthy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Backoff>,
    /// Whatever limits what can be done with the group.
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeCounts {
    pub ready: u32,
    pub starting: u32,
    pub unready: u32,
    pub leaving: u32,
    /// Instances without a Node, still within the provisioning time.
    pub unregistered: u32,
    pub long_unregistered: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    pub until: Timestamp,
    /// From a closed set: `timeout`, `launchFailed`, `cloudProviderError`.
    pub code: Name,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScaleUp {
    pub group: Name,
    pub from: u32,
    pub to: u32,
    #[serde(default)]
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingPod {
    /// `namespace/name`.
    pub pod: String,
    pub outcome: Outcome,
    /// The group that grows for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Name>,
    /// For a stuck pod, one for each group. Pods of one shape share them.
    pub reasons: std::sync::Arc<[Reason]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// On a node that exists or is on its way.
    Fits,
    ScaleUp,
    Ignored,
    Stuck,
}
