//! The state that filters read, updated in place.
//!
//! Everything here is a function of which pod is on which node and of each node's status.
//! So a move is undone by its inverse, and an index first built halfway through a trial
//! is still right after the rollback.

mod census;
mod pod_sets;
mod pods;
mod room;
mod scope;
mod tally;
mod topology;
mod volumes;

use std::sync::Arc;

use ebbtide_model::storage::AttachLimits;
use ebbtide_model::{ClusterState, Node, NodeId, Pod, PodId};
use rustc_hash::FxHashMap;

pub use census::{Census, Counter, CounterId};
pub use pod_sets::{Clause, IdentityId};
pub use pods::{Binding, Pods, Presence};
pub use room::{Resource, Room, demands};
pub use scope::ScopeRule;
pub use topology::{Domain, Topology, TopologyId};
pub use volumes::{Mount, Source, Token, Volumes};

pub struct Index<'a> {
    pub nodes: Vec<NodeEntry>,
    pub pods: Pods<'a>,
    pub census: Census<'a>,
    pub volumes: Volumes<'a>,
    pub expendable_below: i32,
}

pub struct NodeEntry {
    pub node: Arc<Node>,
    pub status: Status,
    pub room: Room,
    pub attach_limits: AttachLimits,
    /// In no particular order.
    pub pods: Vec<PodId>,
    /// Those of `pods` that have host ports.
    pub port_holders: Vec<PodId>,
    /// Pods that wait for their preemption victims to leave this node.
    pub nominees: Vec<PodId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Open,
    Closed,
    Deleted,
}

impl<'a> Index<'a> {
    pub fn new(cluster: &'a ClusterState, expendable_below: i32) -> Self {
        let mut index = Self {
            nodes: Vec::with_capacity(cluster.nodes.len()),
            pods: Pods::new(&cluster.pods),
            census: Census::new(&cluster.namespaces),
            volumes: Volumes::new(&cluster.storage),
            expendable_below,
        };
        let unlimited = AttachLimits::new();
        let mut by_name = FxHashMap::default();
        for node in &cluster.nodes {
            let limits = cluster.storage.attach_limits.get(&node.name);
            let id = index.push_node(node.clone(), limits.unwrap_or(&unlimited));
            by_name.insert(node.name.as_str(), id);
        }
        let end = PodId(cluster.pods.len() as u32);
        index.census.enrol(end, &index.pods, &index.nodes);
        for (id, pod) in cluster.pod_ids().zip(&cluster.pods) {
            index.volumes.enrol(id, pod);
            if pod.is_finished() {
                continue;
            }
            let presence = pod
                .deletion
                .map_or(Presence::Live, |_| Presence::Terminating);
            if let Some(name) = &pod.node {
                let node = by_name.get(name.as_str());
                index.rebind(id, node.map(|&node| Binding { node, presence }));
            } else if let Some(name) = &pod.nominated_node
                && let Some(node) = by_name.get(name.as_str())
                && presence == Presence::Live
            {
                index.nodes[node.index()].nominees.push(id);
            }
        }
        index
    }

    /// Moves a pod, and returns where it was.
    pub fn rebind(&mut self, pod: PodId, to: Option<Binding>) -> Option<Binding> {
        let was = self.pods.set_binding(pod, to);
        if let Some(binding) = was {
            self.count(pod, binding, -1);
        }
        if let Some(binding) = to {
            self.count(pod, binding, 1);
        }
        was
    }

    pub fn set_status(&mut self, node: NodeId, status: Status) {
        let entry = &mut self.nodes[node.index()];
        let was = std::mem::replace(&mut entry.status, status);
        self.census.rescope(node, entry, was, &self.pods);
    }

    pub fn push_node(&mut self, node: Arc<Node>, limits: &AttachLimits) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        self.census.push_node(&node);
        self.nodes.push(NodeEntry {
            room: Room::new(&node.allocatable),
            node,
            status: Status::Deleted,
            attach_limits: limits.clone(),
            pods: Vec::new(),
            port_holders: Vec::new(),
            nominees: Vec::new(),
        });
        self.set_status(id, Status::Open);
        id
    }

    /// Forgets the last node, which must be empty.
    pub fn pop_node(&mut self) {
        self.set_status(NodeId(self.nodes.len() as u32 - 1), Status::Deleted);
        self.census.pop_node();
        self.nodes.pop();
    }

    pub fn push_pod(&mut self, pod: Arc<Pod>) -> PodId {
        let id = self.pods.push(pod);
        self.census.enrol(PodId(id.0 + 1), &self.pods, &self.nodes);
        self.volumes.enrol(id, self.pods.get(id));
        id
    }

    /// Forgets the last pod, which must be unbound.
    pub fn pop_pod(&mut self) {
        let id = self.pods.pop();
        self.census.pop_pod();
        self.volumes.forget(id);
    }

    fn count(&mut self, id: PodId, binding: Binding, change: i32) {
        let pod = self.pods.get(id);
        let entry = &mut self.nodes[binding.node.index()];
        let expendable = pod.spec.priority < self.expendable_below;
        entry.room.count(&pod.spec.requests, expendable, change);
        list(&mut entry.pods, id, change);
        if !pod.spec.host_ports.is_empty() {
            list(&mut entry.port_holders, id, change);
        }
        self.census.count(id, binding, change);
        if !(pod.claims.is_empty() && pod.spec.inline_ebs_volumes.is_empty()) {
            self.volumes.count(id, binding.node, change);
        }
    }
}

fn list(pods: &mut Vec<PodId>, pod: PodId, change: i32) {
    if change > 0 {
        pods.push(pod);
    } else if let Some(at) = pods.iter().rposition(|&listed| listed == pod) {
        pods.swap_remove(at);
    }
}
