//! The cluster at one moment, from watches, files or the simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::pod::Owner;
use crate::storage::Storage;
use crate::{Labels, Name, Node, Pod, Selector};

/// A position in [`ClusterState::nodes`]; meaningful within one snapshot only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// A position in [`ClusterState::pods`]; meaningful within one snapshot only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PodId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl PodId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every list is sorted by namespace and name, so that equal clusters give equal plans.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterState {
    pub nodes: Vec<Arc<Node>>,
    pub pods: Vec<Arc<Pod>>,
    pub budgets: Vec<Arc<Budget>>,
    /// One pod per DaemonSet, as its template would make it, owned by that DaemonSet.
    pub daemon_templates: Vec<Arc<Pod>>,
    pub workloads: Arc<BTreeMap<WorkloadKey, Workload>>,
    /// Labels by namespace.
    pub namespaces: Arc<BTreeMap<Name, Labels>>,
    pub storage: Arc<Storage>,
    /// The ConfigMaps of the autoscaler's own namespace.
    pub config_maps: Arc<ConfigMaps>,
    /// Kinds (`ReplicaSet`) that the source could not supply. Owners of such a kind are
    /// taken to exist.
    pub unknown_kinds: BTreeSet<Name>,
    pub unreadable: Vec<Unreadable>,
}

impl ClusterState {
    pub fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.nodes[id.index()]
    }

    pub fn pod(&self, id: PodId) -> &Arc<Pod> {
        &self.pods[id.index()]
    }

    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn pod_ids(&self) -> impl DoubleEndedIterator<Item = PodId> + use<> {
        (0..self.pods.len() as u32).map(PodId)
    }

    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        let found = self.nodes.binary_search_by(|n| n.name.as_str().cmp(name));
        found.ok().map(|at| NodeId(at as u32))
    }

    /// By [`Pod::key`].
    pub fn find_pod(&self, key: &str) -> Option<&Arc<Pod>> {
        let key = key.split_once('/')?;
        let order = |pod: &Arc<Pod>| (pod.namespace.as_str(), pod.name.as_str()).cmp(&key);
        Some(&self.pods[self.pods.binary_search_by(order).ok()?])
    }

    /// Puts hand-built lists into the required order.
    pub fn sort(&mut self) {
        let by_name =
            |a: &Arc<Pod>, b: &Arc<Pod>| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name));
        self.nodes.sort_by(|a, b| a.name.cmp(&b.name));
        self.pods.sort_by(by_name);
        self.daemon_templates.sort_by(by_name);
        self.budgets
            .sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    }
}

/// A PodDisruptionBudget as the Eviction API will read it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Budget {
    pub namespace: Name,
    pub name: Name,
    pub selector: Option<Selector>,
    pub disruptions_allowed: i32,
    pub current_healthy: i32,
    pub desired_healthy: i32,
    pub expected_pods: i32,
    /// The status describes the current spec (`observedGeneration` has caught up).
    pub observed: bool,
    pub unhealthy_policy: UnhealthyPolicy,
}

impl Budget {
    /// `namespace/name`.
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnhealthyPolicy {
    #[default]
    IfHealthyBudget,
    AlwaysAllow,
    Unknown,
}

/// A ReplicaSet, ReplicationController, StatefulSet, Job or DaemonSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkloadKey {
    pub namespace: Name,
    pub kind: Name,
    pub name: Name,
}

impl WorkloadKey {
    pub fn of_owner(namespace: &str, owner: &Owner) -> Self {
        Self {
            namespace: namespace.into(),
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// `spec.replicas`, for the kinds that have it.
    pub replicas: Option<u32>,
}

pub type ConfigMaps = BTreeMap<Name, Arc<ConfigMap>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigMap {
    /// `data` and decoded `binaryData` together; Kubernetes keeps their keys apart.
    pub entries: BTreeMap<String, Vec<u8>>,
}

/// An object, or a whole kind, that could not be read. The nodes it may concern are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Unreadable {
    /// `Pod/default/web-1`, or only the kind.
    pub object: String,
    pub concerns: Concern,
    pub cause: String,
}

impl Unreadable {
    /// Such a Node is missing from the snapshot, so its instance seems to have none.
    pub fn is_a_node(&self) -> bool {
        self.object.starts_with("Node/")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Concern {
    /// No node depends on it, as with a pod that is not bound yet.
    Nothing,
    Node(Name),
    /// Every node with a pod of this namespace to evict.
    Namespace(Name),
    /// Every node with a pod to evict.
    AllNamespaces,
}

impl Concern {
    pub fn is_node(&self, name: &str) -> bool {
        matches!(self, Self::Node(node) if node == name)
    }
}
