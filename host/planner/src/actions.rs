//! The part of a plan that is due now. Scale-ups are always due, so they are not repeated here.

use std::sync::Arc;

use ebbtide_model::report::RemovalKind;
use ebbtide_model::retirement::Cause;
use ebbtide_model::{Name, Node, NodeId, Pod, PodId, Reason};

use crate::History;

#[derive(Clone, Debug, Default)]
pub struct Actions {
    pub removals: Vec<Removal>,
    pub reviews: Vec<Review>,
    pub strays: Vec<Stray>,
    /// Pods for which a group grows, though the plan may give their place to others.
    pub ordered_for: Vec<(PodId, Name)>,
    /// The policy is missing or a plugin failed, so which nodes are pinned is not known.
    pub policy_failing: bool,
}

/// A node to start removing.
#[derive(Clone, Debug)]
pub struct Removal {
    pub node: NodeId,
    pub group: Name,
    pub instance: Name,
    pub cause: Cause,
    pub kind: RemovalKind,
    /// Where each pod that needs a place has one.
    pub moves: Vec<(PodId, NodeId)>,
    /// Some replacements can be placed only once the Node is deleted.
    pub awaits_deletion: bool,
}

/// Whether a retirement under way may go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    pub node: Name,
    pub continuation: Continuation,
    /// A budget of its pods is short only while pods that we evicted stop, or their
    /// replacements start.
    pub awaits_replacements: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Continuation {
    Go(Clearance),
    /// Not yet, as while our own evictions have spent a budget.
    Hold(Reason),
    Stop(Reason),
    /// Someone else is terminating its instance.
    Leaving,
}

/// The node and its pods as they were judged. It holds only for as long as they stay so.
#[derive(Clone, Debug, PartialEq)]
pub struct Clearance {
    pub node: Arc<Node>,
    pub pods: Vec<Arc<Pod>>,
}

/// An instance to terminate because it has had no Node for too long.
#[derive(Clone, Debug)]
pub struct Stray {
    pub group: Name,
    pub instance: Name,
    pub history: History,
}
