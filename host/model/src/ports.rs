//! What the controller needs from the outside. Each port has a real and a simulated adapter.
//!
//! Adapters never repeat a write: whether that is safe is for the controller to decide.

use std::sync::Arc;

use async_trait::async_trait;

use crate::cloud::Activity;
use crate::cluster::Unreadable;
use crate::{ClusterState, Group, Name, Node, Pod, Taint, Timestamp};

/// Wall time. Waiting uses tokio's timers, which the simulator runs in virtual time.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct PortError {
    pub kind: ErrorKind,
    /// Names the call, the object and the cause.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Throttled, or `ScalingActivityInProgress`. Nothing happened; try later.
    Busy,
    /// A permission is missing. Nothing happened.
    Denied,
    NotFound,
    /// A version or UID precondition failed. Nothing happened.
    Conflict,
    /// Refused for any other reason, such as the group's minimum. Nothing happened.
    Refused,
    /// A timeout, a broken connection or a 5xx: a write may have happened, or still may.
    Unknown,
}

impl PortError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }
}

pub type PortResult<T> = Result<T, PortError>;

#[async_trait]
pub trait Cloud: Send + Sync {
    /// Every managed group, sorted by name. A listing that is not complete is an error.
    async fn groups(&self) -> PortResult<Vec<Group>>;

    /// One group, in a single uncached call. It need not carry a template.
    async fn group(&self, name: &str) -> PortResult<Group>;

    /// The latest page of the group's history, unfinished activities included.
    async fn activities(&self, group: &str) -> PortResult<Vec<Activity>>;

    /// Whether an instance refresh is replacing instances.
    async fn is_refreshing(&self, group: &str) -> PortResult<bool>;

    /// Whether EKS is updating or deleting the node group behind it, if there is one.
    async fn is_updating(&self, group: &str) -> PortResult<bool>;

    /// The pending and running instances that EC2 lists with this group's tag.
    async fn running_instances(&self, group: &str) -> PortResult<Vec<Name>>;

    async fn set_desired_capacity(&self, group: &str, desired: u32) -> PortResult<()>;

    async fn terminate(&self, instance: &str, decrement: bool) -> PortResult<()>;

    /// At most [`PROTECTION_BATCH`] instances.
    async fn set_protection(&self, group: &str, instances: &[Name], on: bool) -> PortResult<()>;

    async fn set_new_instance_protection(&self, group: &str, on: bool) -> PortResult<()>;

    async fn set_az_rebalance_suspended(&self, group: &str, suspended: bool) -> PortResult<()>;
}

pub const PROTECTION_BATCH: usize = 50;

#[async_trait]
pub trait Cluster: Send + Sync {
    /// The watch caches, which may lag. An error until they are complete, and while the
    /// watches of nodes or pods are failing.
    fn snapshot(&self) -> PortResult<ClusterState>;

    /// Resolves once a pod has turned unschedulable since the last call resolved.
    async fn pod_turned_unschedulable(&self);

    /// The API server's clock, rounded down to the second.
    async fn time(&self) -> PortResult<Timestamp>;

    /// Read from the API server, not a cache.
    async fn node(&self, name: &str) -> PortResult<Option<Arc<Node>>>;

    /// The instance IDs of all Nodes, read from the API server.
    async fn registered_instances(&self) -> PortResult<Vec<Name>>;

    /// Read from the API server, not a cache.
    async fn pods_on(&self, node: &str) -> PortResult<NodePods>;

    /// Changes nothing but what `edit` names. `Conflict` unless the Node still has the
    /// version of `node`.
    async fn edit_node(&self, node: &Node, edit: &NodeEdit) -> PortResult<Arc<Node>>;

    /// `Conflict` if the name now belongs to another UID.
    async fn delete_node(&self, node: &Node) -> PortResult<()>;

    /// One request to the Eviction API, with the pod's UID as precondition.
    async fn evict(&self, pod: &Pod, grace_seconds: u32) -> PortResult<Eviction>;

    /// What [`Cluster::evict`] would answer now, admission included. It changes nothing.
    async fn evict_dry_run(&self, pod: &Pod) -> PortResult<Eviction>;

    /// Read from the API server, not a cache.
    async fn status(&self) -> PortResult<Option<Versioned<Status>>>;

    /// Creates the status ConfigMap if `version` is `None`, else replaces that version.
    /// Returns the new version.
    async fn put_status(&self, status: &Status, version: Option<&str>) -> PortResult<Name>;

    async fn lease(&self) -> PortResult<Option<Versioned<Lease>>>;

    /// As [`Cluster::put_status`].
    async fn put_lease(&self, lease: &Lease, version: Option<&str>) -> PortResult<Name>;

    /// Queues a Kubernetes event. Best effort; never waits.
    fn record(&self, event: Event);
}

#[derive(Clone, Debug, Default)]
pub struct NodePods {
    pub pods: Vec<Arc<Pod>>,
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeEdit {
    /// Keys; removed before `add_taints` is applied.
    pub remove_taints: Vec<Name>,
    pub add_taints: Vec<Taint>,
    pub unschedulable: Option<bool>,
    /// `None` removes the annotation.
    pub annotations: Vec<(Name, Option<String>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Eviction {
    /// Graceful deletion has begun.
    Accepted,
    /// The pod no longer exists, or its name has another UID.
    Gone,
    /// A disruption budget said no, in these words.
    OverBudget(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Versioned<T> {
    pub value: T,
    pub version: Name,
}

/// The status ConfigMap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// The key `status`, in the Cluster Autoscaler's format; `None` leaves the key out.
    pub text: Option<String>,
    /// The annotation [`crate::keys::GROUP_STATE`].
    pub state: Option<String>,
    /// The key [`crate::keys::STATE_OVERFLOW`] of `binaryData`.
    pub overflow: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lease {
    /// Empty once released.
    pub holder: String,
    pub duration_seconds: u32,
    pub acquired: Timestamp,
    pub renewed: Timestamp,
    pub transitions: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub subject: Subject,
    pub warning: bool,
    /// `ScaleDown`, `TriggeredScaleUp`.
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Node {
        name: Name,
        uid: Name,
    },
    Pod {
        namespace: Name,
        name: Name,
        uid: Name,
    },
    /// In the autoscaler's namespace.
    ConfigMap {
        name: Name,
    },
}
