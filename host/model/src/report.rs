//! What the controller tells whoever watches it: metrics, the page, the simulator.

use std::sync::Arc;
use std::time::Duration;

use crate::plan::NodeCounts;
use crate::policy::{Facts, PluginReport};
use crate::{Name, Plan, Reason, Timestamp};

/// Calls come from inside the loop, so they must not block.
pub trait Observer: Send + Sync {
    fn loop_started(&self, at: Timestamp);

    fn loop_finished(&self, report: Arc<LoopReport>);

    /// The loop could not plan, for lack of a snapshot or of the groups.
    fn loop_failed(&self, at: Timestamp, cause: &str);

    fn happened(&self, at: Timestamp, what: &Happening);
}

#[derive(Debug)]
pub struct LoopReport {
    /// The snapshot, groups, settings and time that the plan was made from.
    pub facts: Arc<Facts>,
    pub plan: Plan,
    pub plugins: Vec<PluginReport>,
    pub policy_error: Option<String>,
    /// All nodes, managed or not.
    pub nodes: NodeCounts,
    /// False while the cluster-health brake is on.
    pub healthy: bool,
    pub in_cooldown: bool,
    /// When the last of the waits that follow missed attempts ends.
    pub waits_end: Option<Timestamp>,
    /// Real time, even in a simulation: taking the snapshot and planning.
    pub planning_time: Duration,
    /// Real time of the whole loop.
    pub loop_time: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    Leading(bool),
    ScaledUp {
        group: Name,
        from: u32,
        to: u32,
    },
    /// The group is backed off; `code` is that of [`crate::plan::Backoff`].
    ScaleUpFailed {
        group: Name,
        code: Name,
        message: String,
    },
    /// Capacity that was not coming is no longer asked for.
    Withdrawn {
        group: Name,
        from: u32,
        to: u32,
    },
    RemovalStarted {
        node: Name,
        group: Name,
        pods: u32,
    },
    Evicted {
        node: Name,
        pod: String,
    },
    EvictionFailed {
        node: Name,
        pod: String,
        message: String,
    },
    Removed {
        node: Name,
        group: Name,
        instance: Name,
        kind: RemovalKind,
    },
    RemovalAbandoned {
        node: Name,
        group: Name,
        reason: Reason,
    },
    StrayTerminated {
        group: Name,
        instance: Name,
    },
    /// An instance went that we did not ask to go.
    ForeignTermination {
        group: Name,
        instance: Name,
        cause: String,
    },
    SoftTainted {
        node: Name,
        on: bool,
    },
    Protected {
        group: Name,
        instances: Vec<Name>,
        on: bool,
    },
    /// The guard dropped an action that would have broken a guarantee.
    Vetoed(Reason),
    /// A call failed, and will be tried again if it is still needed.
    CallFailed {
        cloud: bool,
        message: String,
    },
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "camelCase")]
pub enum RemovalKind {
    Empty,
    Underutilized,
    Unready,
}

/// One sentence, for logs, events, the page and the timeline. Holds users' text unescaped.
impl std::fmt::Display for Happening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::text::counted;
        match self {
            Self::Leading(true) => write!(f, "now leading"),
            Self::Leading(false) => write!(f, "no longer leading"),
            Self::ScaledUp { group, from, to } => write!(f, "grew {group} from {from} to {to}"),
            Self::ScaleUpFailed { group, message, .. } => {
                write!(f, "backed off from {group}: {message}")
            }
            Self::Withdrawn { group, from, to } => {
                write!(
                    f,
                    "lowered {group} from {from} to {to}: that capacity was not coming"
                )
            }
            Self::RemovalStarted { node, pods: 0, .. } => write!(f, "removing empty node {node}"),
            Self::RemovalStarted { node, pods, .. } => {
                write!(f, "draining {} from {node}", counted(*pods, "pod"))
            }
            Self::Evicted { node, pod } => write!(f, "evicted {pod} from {node}"),
            Self::EvictionFailed { node, pod, message } => {
                write!(f, "could not evict {pod} from {node}: {message}")
            }
            Self::Removed {
                node,
                group,
                instance,
                ..
            } => {
                write!(f, "terminated {node} ({instance}) of {group}")
            }
            Self::RemovalAbandoned { node, reason, .. } => {
                write!(f, "keeping {node} after all: {}", reason.message)
            }
            Self::StrayTerminated { group, instance } => {
                write!(f, "terminated {instance} of {group}, which had no Node")
            }
            Self::ForeignTermination {
                group,
                instance,
                cause,
            } => {
                write!(
                    f,
                    "{instance} of {group} was terminated, but not by Ebbtide: {cause}"
                )
            }
            Self::SoftTainted { node, on: true } => write!(f, "soft-tainted {node}"),
            Self::SoftTainted { node, on: false } => write!(f, "took the soft taint off {node}"),
            Self::Protected {
                group,
                instances,
                on,
            } => {
                let verb = if *on { "protected" } else { "released" };
                match instances.as_slice() {
                    [one] => write!(f, "{verb} {one} of {group}"),
                    many => write!(f, "{verb} {} of {group}", counted(many.len(), "instance")),
                }
            }
            Self::Vetoed(reason) => write!(f, "vetoed by the guard: {}", reason.message),
            Self::CallFailed { message, .. } => f.write_str(message),
        }
    }
}
