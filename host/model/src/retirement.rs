//! Why a node is retired, and what each cause must obey.

use serde::{Deserialize, Serialize};

/// Stored in the mark on the Node, so a name never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// Someone lowered the desired capacity, and our protection keeps AWS from meeting it.
    Surplus,
    /// Its pods fit elsewhere. A cause from a later release is read as this, the strictest.
    #[default]
    #[serde(other)]
    Unneeded,
}

/// The rules that only some causes obey. Verdicts, floors, cooldowns and slots bind them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The node must be under the utilisation threshold.
    pub threshold: bool,
    /// It must have been unneeded for `--scale-down-unneeded-time`.
    pub timer: bool,
}

impl Cause {
    pub fn terms(self) -> Terms {
        let (threshold, timer) = match self {
            Self::Unneeded => (true, true),
            Self::Surplus => (false, false),
        };
        Terms { threshold, timer }
    }
}
