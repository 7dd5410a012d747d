//! What earlier loops left for this one.

use std::collections::BTreeMap;

use ebbtide_model::plan::{Backoff, Move};
use ebbtide_model::policy::Facts;
use ebbtide_model::{Name, Reason, Timestamp, duration};
use serde::{Deserialize, Serialize};

use crate::Attempts;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// By node name.
    pub unneeded_since: BTreeMap<Name, Timestamp>,
    /// By node name, from their first check until the Node is gone or open again.
    pub retirements: BTreeMap<Name, RetirementUnderWay>,
    pub attempts: Attempts,
    /// When a removal last began or ended well.
    pub last_progress: Option<Timestamp>,
    pub groups: BTreeMap<Name, GroupMemory>,
    /// Whose marks are ours. Without a controller, anyone's are.
    pub install: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RetirementUnderWay {
    /// Where its pods were to go when it began.
    pub moves: Vec<Move>,
    pub started: Timestamp,
    /// Its start, until a pod is evicted.
    pub last_eviction: Timestamp,
    /// It had pods to evict.
    pub drains: bool,
    /// Some replacements can be placed only once the Node is deleted.
    pub awaits_deletion: bool,
    /// The instance has been told to terminate, so there is no way back.
    pub committed: bool,
}

impl RetirementUnderWay {
    /// Whether replacements may still be kept waiting for the Node's deletion. That of a
    /// StatefulSet's pod takes its name, and so begins to wait only when it has stopped.
    pub(crate) fn is_within_spread_pause(&self, facts: &Facts) -> bool {
        let namesakes = (self.moves.iter()).filter_map(|step| facts.cluster.find_pod(&step.pod));
        let births = namesakes
            .filter(|pod| pod.node.is_none())
            .map(|pod| pod.created);
        let began = births.fold(self.last_eviction, Timestamp::max);
        duration::since(began, facts.now) < facts.settings.scale_down.spread_pause_timeout
    }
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
    /// Why reading it keeps failing. Other groups serve the pods until a read succeeds.
    pub unreadable: Option<String>,
    pub refreshing: bool,
    /// It has had more live instances than desired for the whole settling time.
    pub lasting_surplus: bool,
    /// Live instances without a Node, by ID.
    pub nodeless: BTreeMap<Name, Nodeless>,
    /// When one that may have run pods was last terminated.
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
    /// Nothing says that it was ever meant for this cluster.
    Unknown,
}

impl Memory {
    pub fn group(&self, name: &str) -> &GroupMemory {
        static NOTHING: std::sync::LazyLock<GroupMemory> =
            std::sync::LazyLock::new(Default::default);
        self.groups.get(name).unwrap_or(&NOTHING)
    }
}
