//! What outlives the process, as JSON.
//!
//! This is a stored format. Fields may be added with a default, never renamed or retyped. A later
//! version needs a compressed key of its own, so that this release has a place to write beside it.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::plan::Backoff;
use ebbtide_model::report::RemovalKind;
use ebbtide_model::{Name, Timestamp};
use ebbtide_planner::{Attempts, History};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    version: u32,
    /// The term of leadership that wrote it. Finding another means we were deposed.
    #[serde(default)]
    pub writer: String,
    #[serde(default)]
    pub groups: BTreeMap<Name, GroupRecord>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Attempts,
    /// Earlier state was lost, and the marks on Nodes have yet to fill the gap.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recovering: bool,
    /// This only points to the compressed copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spilled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GroupRecord {
    #[serde(skip_serializing_if = "is_default")]
    pub raised: Option<Raise>,
    #[serde(rename = "floor", skip_serializing_if = "is_default")]
    pub known_size: Option<KnownSize>,
    #[serde(skip_serializing_if = "is_default")]
    pub lowered: Option<Lowering>,
    /// Since when it has had fewer live instances than desired.
    #[serde(skip_serializing_if = "is_default")]
    pub short_since: Option<Timestamp>,
    /// We have given up on that shortfall.
    #[serde(skip_serializing_if = "is_default")]
    pub stalled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// By instance ID, from just before the call until reads are sure to show its effect.
    #[serde(skip_serializing_if = "is_default")]
    pub terminations: BTreeMap<Name, Termination>,
    /// Instances without a Node, and the Unix second since when.
    #[serde(skip_serializing_if = "is_default")]
    pub nodeless: BTreeMap<History, BTreeMap<Name, i64>>,
    #[serde(skip_serializing_if = "is_default")]
    pub stray_terminated: Option<Timestamp>,
    /// Unix seconds at which removals began in the last day.
    #[serde(skip_serializing_if = "is_default")]
    pub removals: Vec<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub removal_failed: Option<Timestamp>,
    /// Instances whose protection is our doing, and so ours to take away.
    #[serde(skip_serializing_if = "is_default")]
    pub protected: BTreeSet<Name>,
    /// When a request to protect was sent whose outcome we have not learnt.
    #[serde(skip_serializing_if = "is_default")]
    pub protecting: Option<Timestamp>,
    #[serde(rename = "arming", skip_serializing_if = "is_default")]
    pub full_protection: Option<FullProtection>,
    #[serde(skip_serializing_if = "is_default")]
    pub suspended_az_rebalance: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub last_termination: Option<Timestamp>,
    /// How many of its instances have a Node; `None` until one has had in this cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: Option<u32>,
    /// No listing has yet shown that our last change of its size left no surplus.
    #[serde(skip_serializing_if = "is_default")]
    pub may_have_cut: bool,
    /// Since when AWS has denied that it exists.
    #[serde(skip_serializing_if = "is_default")]
    pub missing_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raise {
    pub at: Timestamp,
    pub to: u32,
    /// AWS answered. Until then the request may still land, at any time.
    pub confirmed: bool,
}

/// A desired capacity that the group has reached, or been told to. For the settling time,
/// a read below it is taken to be stale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownSize {
    pub at: Timestamp,
    pub desired: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lowering {
    pub at: Timestamp,
    pub from: u32,
    pub to: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub at: Timestamp,
    /// How often the backoff has doubled.
    pub doublings: u32,
    pub backoff: Backoff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Termination {
    pub at: Timestamp,
    /// The desired capacity that its decrement leaves; `None` without one.
    pub desired_after: Option<u32>,
    pub confirmed: bool,
    /// `None` for a stray.
    pub node: Option<(Name, RemovalKind)>,
}

/// Every instance of the group is being kept protected, new ones included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FullProtection {
    pub since: Timestamp,
    /// We turned on the protection of new instances.
    pub flag_is_ours: bool,
    /// Instances that the flag does not protect: those born before it, and those released since.
    pub theirs: BTreeSet<Name>,
    /// Instances launched just before this may still arrive protected.
    pub ended: Option<Timestamp>,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for State {
    fn default() -> Self {
        Self {
            version: VERSION,
            writer: String::new(),
            groups: BTreeMap::new(),
            attempts: Attempts::default(),
            recovering: false,
            spilled: false,
        }
    }
}

impl State {
    pub fn decode(json: &str) -> Result<Self, String> {
        let state: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        match state.version {
            VERSION => Ok(state),
            other => Err(format!(
                "it has version {other}, and this release reads version {VERSION}"
            )),
        }
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Leaves out what only delays things or explains them, and keeps what is owed to AWS.
    pub fn shed(&mut self) {
        self.attempts = Attempts::default();
        for group in self.groups.values_mut() {
            group.nodeless.clear();
            group.removals.clear();
            if let Some(failure) = &mut group.failure {
                failure.backoff.message.clear();
            }
        }
    }

    pub fn termination(&self, instance: &str) -> Option<&Termination> {
        self.groups
            .values()
            .find_map(|group| group.terminations.get(instance))
    }
}

impl GroupRecord {
    pub fn is_fully_protected(&self) -> bool {
        (self.full_protection.as_ref()).is_some_and(|full| full.ended.is_none())
    }

    pub fn owns_flag(&self) -> bool {
        (self.full_protection.as_ref()).is_some_and(|full| full.flag_is_ours)
    }

    pub fn has_marks(&self) -> bool {
        !self.protected.is_empty() || self.full_protection.is_some() || self.suspended_az_rebalance
    }

    /// When we last changed, or tried to change, its size.
    pub fn last_resize(&self) -> Option<Timestamp> {
        let terminations = self.terminations.values().map(|t| t.at);
        terminations
            .chain(self.raised.map(|r| r.at))
            .chain(self.lowered.map(|l| l.at))
            .max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the first release wrote it. Never edit this: every later release must read it whole.
    const FIRST_RELEASE: &str = include_str!("../tests/state-v1.json");

    #[test]
    fn the_first_stored_format_reads_back_whole() {
        let parse = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
        let state = State::decode(FIRST_RELEASE).unwrap();
        assert_eq!(parse(&state.encode()), parse(FIRST_RELEASE));
    }

    #[test]
    fn a_later_version_is_refused() {
        assert!(
            State::decode(r#"{"version": 2}"#)
                .unwrap_err()
                .contains("version 2")
        );
    }
}
