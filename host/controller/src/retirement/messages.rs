//! What a retirement is told, and what it asks for.

use std::sync::Arc;

use ebbtide_model::cluster::Unreadable;
use ebbtide_model::plan::Move;
use ebbtide_model::ports::{Eviction, NodeEdit, PortError, PortResult};
use ebbtide_model::report::{Happening, RemovalKind};
use ebbtide_model::{Lifecycle, Node, Pod, Reason};
use ebbtide_planner::{Abandoned, Review};

use crate::clock::Moment;

pub type Evictions = Vec<(Arc<Pod>, PortResult<Eviction>)>;

#[derive(Debug)]
pub enum Event {
    Due,
    /// A loop has planned. The rest answer commands.
    Reviewed {
        /// As that loop saw it.
        node: Option<Arc<Node>>,
        review: Option<Review>,
        /// AWS has confirmed our call to terminate its instance.
        is_confirmed: bool,
    },
    ShutDown,
    Looked(Look),
    Tried(Evictions),
    Closed,
    Evicted(Evictions),
    TerminateSent {
        is_confirmed: bool,
    },
    /// The instance as a fresh read of its group shows it, uncorrected.
    Located(Option<Lifecycle>),
    Reopened,
    Done,
    Setback(Setback),
}

#[derive(Debug, PartialEq)]
pub enum Command {
    Call(Call),
    AskGroup(GroupRequest),
    /// Answered once the state is stored, or that has failed. The rest get no answer.
    Store,
    Replan,
    /// The node is closed with these pods on it. A predecessor's is not new.
    Began {
        pods: Vec<Arc<Pod>>,
        moves: Vec<Move>,
        is_new: bool,
    },
    Evicted(Arc<Pod>),
    Abandoned {
        how: Abandoned,
        cools_down: bool,
    },
    Announce(Happening),
}

/// To the API server.
#[derive(Debug, PartialEq)]
pub enum Call {
    Look,
    TryEvictions(Vec<Arc<Pod>>),
    Close(NodeEdit),
    /// Each with its grace period in seconds.
    Evict(Vec<(Arc<Pod>, u32)>),
    DeleteNode,
    Reopen,
}

impl Call {
    pub fn evict(pods: Vec<Arc<Pod>>, at: Moment) -> Self {
        let with_grace = |pod: Arc<Pod>| (pod.clone(), at.settings.drain.grace(&pod));
        Self::Evict(pods.into_iter().map(with_grace).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupRequest {
    /// For what would refuse the termination after the drain.
    Check,
    Terminate(RemovalKind),
    Locate,
}

/// The node and its pods, straight from the API server.
#[derive(Debug)]
pub struct Look {
    pub node: Arc<Node>,
    pub pods: Vec<Arc<Pod>>,
    pub unreadable: Vec<Unreadable>,
}

/// Why a step did not succeed.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// The node must stay.
    Keep(Reason),
    /// An eviction was refused, or would be.
    Refused(Reason),
    Failed {
        cloud: bool,
        error: PortError,
    },
    /// What is known is too old, or too uncertain, to act on.
    NotYet,
    InstanceLeaving,
    NodeGone,
    ShuttingDown,
}

impl From<Reason> for Setback {
    fn from(reason: Reason) -> Self {
        Self::Keep(reason)
    }
}

impl Setback {
    pub fn cloud(error: PortError) -> Self {
        Self::Failed { cloud: true, error }
    }

    pub fn cluster(error: PortError) -> Self {
        Self::Failed {
            cloud: false,
            error,
        }
    }
}
