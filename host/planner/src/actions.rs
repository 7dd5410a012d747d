//! The part of a plan that is due now. Scale-ups are always due, so they are not repeated here.

use std::sync::Arc;

use ebbtide_model::report::RemovalKind;
use ebbtide_model::{Name, NodeId, Pod, PodId, Reason};

use crate::History;

#[derive(Clone, Debug, Default)]
pub struct Actions {
    pub removals: Vec<Removal>,
    pub reviews: Vec<Review>,
    pub strays: Vec<Stray>,
    /// The policy is missing or a plugin failed, so which nodes are pinned is not known.
    pub policy_failing: bool,
}

/// A node to start removing.
#[derive(Clone, Debug)]
pub struct Removal {
    pub node: NodeId,
    pub group: Name,
    pub instance: Name,
    pub kind: RemovalKind,
    /// Where each pod that needs a place has one.
    pub moves: Vec<(PodId, NodeId)>,
    pub pause: bool,
}

/// Whether a removal under way may go on.
#[derive(Clone, Debug)]
pub struct Review {
    pub node: Name,
    /// The pods that may be evicted, or why the node must stay.
    pub verdict: Result<Vec<Arc<Pod>>, Reason>,
}

/// An instance to terminate because it has had no Node for too long.
#[derive(Clone, Debug)]
pub struct Stray {
    pub group: Name,
    pub instance: Name,
    pub history: History,
}
