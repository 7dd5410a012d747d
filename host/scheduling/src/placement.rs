//! The public face: moves, their undo log, and questions about fit.

use std::sync::Arc;

use ebbtide_model::storage::AttachLimits;
use ebbtide_model::{ClusterState, Node, NodeId, Pod, PodId};

use crate::filters::{self, Query, Shapes};
use crate::index::{Binding, Index, Presence, Status};
use crate::{Destinations, Refusal};

/// A cluster on which moves are tried. The snapshot's node and pod IDs are valid in it;
/// added nodes and pods get the next ones.
pub struct Placement<'a> {
    index: Index<'a>,
    shapes: Shapes,
    undo: Vec<Undo>,
    /// Every node that changed, undone changes included, for [`Destinations`] to catch up on.
    changed: Vec<NodeId>,
}

/// A state to return to. Rolling back invalidates later checkpoints, and the IDs of nodes
/// and pods added since, along with any [`Destinations`] that hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkpoint(usize);

enum Undo {
    Rebind(PodId, Option<Binding>),
    Restore(NodeId, Status),
    PopNode,
    PopPod,
}

impl<'a> Placement<'a> {
    /// Binds every unfinished pod to its node, and books nominated pods on theirs.
    ///
    /// Pods with a priority under `expendable_below` take no room from other pods that
    /// may preempt them. With `i32::MIN`, verdicts are exactly the scheduler's filters'.
    pub fn new(cluster: &'a ClusterState, expendable_below: i32) -> Self {
        Self {
            index: Index::new(cluster, expendable_below),
            shapes: Shapes::default(),
            undo: Vec::new(),
            changed: Vec::new(),
        }
    }

    /// Added and deleted nodes included.
    pub fn node_count(&self) -> usize {
        self.index.nodes.len()
    }

    pub fn pod(&self, pod: PodId) -> &Arc<Pod> {
        self.index.pods.get(pod)
    }

    /// In no particular order.
    pub fn pods_on(&self, node: NodeId) -> &[PodId] {
        &self.index.nodes[node.index()].pods
    }

    pub fn node_of(&self, pod: PodId) -> Option<NodeId> {
        self.index.pods.binding(pod).map(|binding| binding.node)
    }

    /// Puts the pod on the node, whether it fits or not. It counts as live there even if
    /// it was terminating, since it stands for its successor.
    pub fn bind(&mut self, pod: PodId, node: NodeId) {
        let presence = Presence::Live;
        let was = self.rebind(pod, Some(Binding { node, presence }));
        self.undo.push(Undo::Rebind(pod, was));
    }

    pub fn unbind(&mut self, pod: PodId) {
        let was = self.rebind(pod, None);
        self.undo.push(Undo::Rebind(pod, was));
    }

    /// Hard-taints and cordons the node. It takes no more pods, but remains a spread
    /// domain for constraints that do not honour taints.
    pub fn close(&mut self, node: NodeId) {
        if self.index.nodes[node.index()].status == Status::Open {
            self.set_status(node, Status::Closed);
            self.undo.push(Undo::Restore(node, Status::Open));
        }
    }

    /// Removes the Node object, and unbinds whatever was still on it.
    pub fn delete(&mut self, node: NodeId) {
        while let Some(&pod) = self.index.nodes[node.index()].pods.last() {
            self.unbind(pod);
        }
        let was = self.index.nodes[node.index()].status;
        self.set_status(node, Status::Deleted);
        self.undo.push(Undo::Restore(node, was));
    }

    pub fn add_node(&mut self, node: Arc<Node>, limits: &AttachLimits) -> NodeId {
        self.undo.push(Undo::PopNode);
        self.index.push_node(node, limits)
    }

    /// Adds the pod unbound, whatever node it names.
    pub fn add_pod(&mut self, pod: Arc<Pod>) -> PodId {
        self.undo.push(Undo::PopPod);
        self.index.push_pod(pod)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.undo.len())
    }

    pub fn rollback(&mut self, to: Checkpoint) {
        while self.undo.len() > to.0
            && let Some(step) = self.undo.pop()
        {
            match step {
                Undo::Rebind(pod, binding) => drop(self.rebind(pod, binding)),
                Undo::Restore(node, status) => self.set_status(node, status),
                Undo::PopNode => self.index.pop_node(),
                Undo::PopPod => self.index.pop_pod(),
            }
        }
    }

    /// Whether the node would take the pod, which must be unbound. The pod's own
    /// `nodeName` plays no part.
    pub fn check(&mut self, pod: PodId, node: NodeId) -> Result<(), Refusal> {
        let query = self.query(pod);
        filters::check(&mut self.index, &query, node)
    }

    /// The first node of `among` that would take the pod.
    pub fn find(&mut self, pod: PodId, among: &mut Destinations) -> Option<NodeId> {
        let query = self.query(pod);
        among.first_fit(&mut self.index, &self.changed, &query)
    }

    /// Why nodes of `among` refuse the pod, with how many do, most common first. A node
    /// with several causes counts once; closed and deleted nodes do not count.
    pub fn refusals(&mut self, pod: PodId, among: &Destinations) -> Vec<(Refusal, u32)> {
        let query = self.query(pod);
        among.refusals(&mut self.index, &self.changed, &query)
    }

    fn query(&mut self, pod: PodId) -> Query {
        debug_assert_eq!(self.node_of(pod), None, "unbind a pod before placing it");
        self.shapes.query(&mut self.index, pod)
    }

    fn rebind(&mut self, pod: PodId, to: Option<Binding>) -> Option<Binding> {
        let was = self.index.rebind(pod, to);
        let nodes = was.into_iter().chain(to).map(|binding| binding.node);
        for node in nodes {
            self.changed.push(node);
        }
        was
    }

    fn set_status(&mut self, node: NodeId, status: Status) {
        self.index.set_status(node, status);
        self.changed.push(node);
    }
}
