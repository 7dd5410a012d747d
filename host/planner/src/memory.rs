//! What earlier loops left for this one.

use std::collections::BTreeMap;

use ebbtide_model::plan::Backoff;
use ebbtide_model::{Labels, Name, Reason, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// By node name, as are the next two.
    pub unneeded_since: BTreeMap<Name, Timestamp>,
    /// From the hard taint until the Node is gone.
    pub removals: BTreeMap<Name, RemovalUnderWay>,
    /// Nodes left alone for now because an earlier removal went wrong, and how it did.
    pub abandoned: BTreeMap<Name, Reason>,
    /// Namespace and labels of the pods we evicted lately.
    pub evictions: Vec<(Name, Labels)>,
    /// When a removal last began or ended well.
    pub last_progress: Option<Timestamp>,
    pub groups: BTreeMap<Name, GroupMemory>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RemovalUnderWay {
    pub started: Timestamp,
    /// It had pods to evict.
    pub drains: bool,
    /// Some replacements can be placed only once the Node is deleted.
    pub pause: bool,
    /// The instance has been told to terminate, so there is no way back.
    pub committed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct GroupMemory {
    pub last_raise: Option<Timestamp>,
    /// When removals began in the last day, oldest first.
    pub removals: Vec<Timestamp>,
    pub last_removal_error: Option<Timestamp>,
    /// Set only while it lasts.
    pub backoff: Option<Backoff>,
    /// When a scale-up last failed, even if its backoff is over.
    pub last_failure: Option<Timestamp>,
    /// The gap between desired and live instances is not going to be filled.
    pub stalled: bool,
    /// A write of the desired capacity may still land, so no other may be sent.
    pub unsettled: bool,
    pub refreshing: bool,
    /// It has had more live instances than desired for the whole settling time.
    pub lasting_surplus: bool,
    /// Live instances without a Node, by ID.
    pub nodeless: BTreeMap<Name, Nodeless>,
    pub last_stray_terminated: Option<Timestamp>,
    /// What the actuator wants shown with the group, such as a missing permission.
    pub notes: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nodeless {
    pub since: Timestamp,
    pub history: History,
}

/// Whether an instance without a Node may once have had one, and so may still run pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum History {
    NeverJoined,
    LostNode,
    /// It was there before we were.
    Unknown,
}

impl Memory {
    pub fn group(&self, name: &str) -> &GroupMemory {
        static NOTHING: std::sync::LazyLock<GroupMemory> =
            std::sync::LazyLock::new(Default::default);
        self.groups.get(name).unwrap_or(&NOTHING)
    }
}
