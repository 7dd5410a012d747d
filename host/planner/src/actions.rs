//! The part of a plan that is due now. Scale-ups are always due, so they are not repeated here.

use ebbtide_model::report::RemovalKind;
use ebbtide_model::{Name, NodeId, PodId, Reason};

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
    pub ruling: Continuation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Continuation {
    /// Every pod on the node may be evicted.
    Go,
    /// Not yet, as while our own evictions have spent a budget.
    Hold(Reason),
    Stop(Reason),
}

/// An instance to terminate because it has had no Node for too long.
#[derive(Clone, Debug)]
pub struct Stray {
    pub group: Name,
    pub instance: Name,
    pub history: History,
}
