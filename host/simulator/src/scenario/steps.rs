//! The timeline of a scenario: what changes, when, and for how long.

use std::time::Duration;

use ebbtide_model::Name;
use serde::Deserialize;
use serde_json::Value;

use super::values::{Chance, NodeChoice, ObjectName, Permission, Span, TaintText, Text};
use super::{Problem, manifests, read};
use crate::kube::Manifest;
use crate::report::WriteKind;

#[derive(Clone, Debug)]
pub struct Step {
    pub at: Duration,
    /// From `at` on, the step waits for a write of Ebbtide's.
    pub trigger: Option<Trigger>,
    pub lasts: Option<Duration>,
    pub change: Change,
}

#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub side: Side,
    /// `None` is any write.
    pub write: Option<WriteKind>,
    /// Matching writes to let pass first.
    pub skip: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Ebbtide has sent the write, and it has not arrived.
    Before,
    /// It has arrived, and Ebbtide has not seen the reply.
    After,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    rename_all = "camelCase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Change {
    Scale {
        workload: ObjectName,
        replicas: u32,
    },
    Apply(#[serde(deserialize_with = "manifests::deserialize")] Manifest),
    Delete(ObjectName),

    Cordon(NodeChoice),
    Taint {
        node: NodeChoice,
        taint: TaintText,
    },
    Annotate {
        node: NodeChoice,
        key: Name,
        value: Text,
    },
    Protect(NodeChoice),
    DeleteNode(NodeChoice),
    Terminate(NodeChoice),
    SetDesired {
        group: Name,
        to: Option<u32>,
        by: Option<i32>,
    },
    SetLimits {
        group: Name,
        min: Option<u32>,
        max: Option<u32>,
    },
    Suspend {
        group: Name,
        process: Process,
    },
    Unmanage(Name),
    Refresh(Name),

    Launches(Launches),
    ExhaustZone {
        group: Name,
        zone: Name,
    },
    Reclaim(NodeChoice),
    AwsCalls(AwsCalls),
    BreakGroup(Name),
    Deny(Vec<Permission>),

    ApiCalls(ApiCalls),
    WatchLag {
        nodes: Option<Span>,
        pods: Option<Span>,
        budgets: Option<Span>,
    },
    WatchDown {},
    LateBinding(Span),
    StuckPods {},
    Unready(NodeChoice),
    RefuseEvictions(ObjectName),

    Crash {},
    Restart {},
    Stall {},
    Partition {},
    Policy(Misbehaviour),
    ClockAhead(Span),
    ClockBehind(Span),
    SlowPlanning(Span),
    LoseState(StateLoss),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StateLoss {
    Deleted,
    Garbled,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum Process {
    Launch,
    AZRebalance,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Launches {
    pub group: Name,
    #[serde(default)]
    pub next: Vec<LaunchOutcome>,
    /// Once `next` is used up.
    pub outcome: Option<LaunchOutcome>,
    pub chance: Option<Chance>,
    pub available: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LaunchOutcome {
    Succeeds,
    Slow,
    NeverJoins,
    NoCapacity,
    NoSpotCapacity,
    Quota,
    MissingImage,
    Vanishes,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AwsCalls {
    pub throttled: Option<Chance>,
    pub failed_reads: Option<Chance>,
    pub stale_reads: Option<Chance>,
    pub lost_replies: Option<Chance>,
    pub lost_writes: Option<Chance>,
    pub late_writes: Option<Chance>,
    pub duplicated_writes: Option<Chance>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ApiCalls {
    pub failed: Option<Chance>,
    pub lost_replies: Option<Chance>,
    pub conflicts: Option<Chance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Misbehaviour {
    /// A plugin traps.
    Fails,
    /// No policy has loaded.
    Invalid,
    /// Selects, allows and soft-taints all that it is offered.
    AllowsEverything,
    Random,
}

impl Change {
    pub fn group(&self) -> Option<&Name> {
        match self {
            Self::SetDesired { group, .. }
            | Self::SetLimits { group, .. }
            | Self::Suspend { group, .. }
            | Self::ExhaustZone { group, .. }
            | Self::Launches(Launches { group, .. })
            | Self::Unmanage(group)
            | Self::Refresh(group)
            | Self::BreakGroup(group) => Some(group),
            _ => None,
        }
    }

    pub fn node(&self) -> Option<NodeChoice> {
        match self {
            Self::Taint { node, .. }
            | Self::Annotate { node, .. }
            | Self::Cordon(node)
            | Self::Protect(node)
            | Self::DeleteNode(node)
            | Self::Terminate(node)
            | Self::Reclaim(node)
            | Self::Unready(node) => Some(node.clone()),
            Self::Apply(Manifest::Pod(template)) => {
                Some(NodeChoice(template.pod.node.as_deref()?.into()))
            }
            _ => None,
        }
    }

    pub fn nature(&self) -> Nature {
        match self {
            Self::Scale { .. } | Self::Apply(_) | Self::Delete(_) => Nature::Load,
            Self::DeleteNode(_)
            | Self::Terminate(_)
            | Self::SetDesired { .. }
            | Self::SetLimits { .. }
            | Self::Reclaim(_)
            | Self::LoseState(_)
            | Self::Restart {} => Nature::Blow,
            Self::Cordon(_)
            | Self::Taint { .. }
            | Self::Annotate { .. }
            | Self::Protect(_)
            | Self::Suspend { .. }
            | Self::Unmanage(_) => Nature::Choice,
            _ => Nature::Fault,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Load,
    /// Over at once.
    Blow,
    /// Someone's decision: it stands until its time is up, or for good.
    Choice,
    /// It lasts until its time is up, or until the scenario's is.
    Fault,
}

impl Step {
    /// The keys that say when; the one other key of a step says what.
    const TIMING: [&str; 5] = ["at", "for", "before", "after", "skip"];

    pub(super) fn parse(value: Value) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct When {
            at: Option<Span>,
            r#for: Option<Span>,
            before: Option<Value>,
            after: Option<Value>,
            skip: Option<u32>,
        }
        let when: When = read::typed(&value)?;
        let trigger = match (when.before, when.after, when.skip) {
            (None, None, None) => None,
            (Some(write), None, skip) => Some(Trigger::parse(Side::Before, &write, skip)?),
            (None, Some(write), skip) => Some(Trigger::parse(Side::After, &write, skip)?),
            (None, None, _) => return Err(Problem::new("skip", "it needs `before` or `after`")),
            _ => {
                return Err(Problem::new(
                    "after",
                    "a step takes `before` or `after`, not both",
                ));
            }
        };
        let change = Self::change_in(value)?;
        if when.r#for.is_some() && matches!(change.nature(), Nature::Load | Nature::Blow) {
            return Err(Problem::new(
                "for",
                "this change is over at once; add a second step",
            ));
        }
        Ok(Self {
            at: when.at.map_or(Duration::ZERO, |span| span.0),
            trigger,
            lasts: when.r#for.map(|span| span.0),
            change,
        })
    }

    fn change_in(mut step: Value) -> Result<Change, Problem> {
        let Some(keys) = step.as_object_mut() else {
            return Err(Problem::new(
                "",
                "a step is a map, such as `{at: 5m, crash: {}}`",
            ));
        };
        keys.retain(|key, _| !Self::TIMING.contains(&key.as_str()));
        if keys.len() != 1 {
            let found: Vec<_> = keys.keys().map(|key| format!("`{key}`")).collect();
            let found = if found.is_empty() {
                "none".into()
            } else {
                found.join(", ")
            };
            let timing = Self::TIMING.join("`, `");
            let cause = format!("a step has exactly one change besides `{timing}`; found {found}");
            return Err(Problem::new("", cause));
        }
        read::typed(&step)
    }
}

impl Trigger {
    fn parse(side: Side, write: &Value, skip: Option<u32>) -> Result<Self, Problem> {
        let key = if side == Side::Before {
            "before"
        } else {
            "after"
        };
        let write = match write.as_str() {
            Some("anyWrite") => None,
            _ => Some(read::typed(write).map_err(|problem| problem.within(key))?),
        };
        Ok(Self {
            side,
            write,
            skip: skip.unwrap_or(0),
        })
    }
}
