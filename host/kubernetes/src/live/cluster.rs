//! The `Cluster` port on a real API server, within the Cluster Autoscaler's own rights.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::ports::{
    Cluster, ErrorKind, Event, Eviction, Lease, NodeEdit, NodePods, PortError, PortResult, Status,
    Versioned,
};
use ebbtide_model::{ClusterState, Name, Node, Pod, Timestamp};
use http::Method;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::api::{self, Api, Failure, collection};
use super::cache::{Cache, read_object};
use super::watch::Watcher;
use super::{Connection, edits, events};
use crate::intern::Interner;
use crate::kind::Kind;
use crate::object::{self, Object};
use crate::{convert, wire};

/// Its watches run until it is dropped.
pub struct LiveCluster {
    api: Api,
    cache: Arc<Cache>,
    status: Singleton,
    lease: Singleton,
    events: mpsc::Sender<(Timestamp, Event)>,
    _tasks: JoinSet<()>,
}

impl Connection {
    /// Starts the watches, on the current tokio runtime.
    pub fn watch(&self) -> LiveCluster {
        let (api, options, cache) = (&self.api, &self.options, Arc::<Cache>::default());
        let namespace = &options.namespace;
        let mut tasks = JoinSet::new();
        for kind in Kind::ALL {
            tasks.spawn(Watcher::new(api.clone(), kind, self.path(kind), cache.clone()).run());
        }
        let (events, queue) = mpsc::channel(events::QUEUE);
        tasks.spawn(events::post_all(api.clone(), namespace.clone(), queue));
        let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
        let config_maps = self.path(Kind::ConfigMap);
        LiveCluster {
            api: api.clone(),
            cache,
            status: Singleton::new("ConfigMap", config_maps, &options.status_config_map),
            lease: Singleton::new("Lease", leases, &options.lease),
            events,
            _tasks: tasks,
        }
    }
}

impl LiveCluster {
    /// The ConfigMaps of our namespace; `None` until they have been listed.
    pub fn config_maps(&self) -> watch::Receiver<Option<Arc<ConfigMaps>>> {
        self.cache.config_maps.subscribe()
    }

    /// Waits until every kind has been listed or has failed, and says whether that is
    /// enough for a snapshot. The watches keep trying either way.
    pub async fn synced(&self) -> PortResult<()> {
        // It cannot fail: the sender lives in `self`.
        let _ = self.cache.attempted.subscribe().wait_for(|all| *all).await;
        self.cache.snapshot().map(drop)
    }

    async fn post_eviction(
        &self,
        pod: &Pod,
        query: &str,
        mut options: Value,
    ) -> PortResult<Eviction> {
        let pods = collection(Kind::Pod, Some(&pod.namespace));
        let path = format!("{pods}/{}/eviction{query}", pod.name);
        let call = format!("evict {}", pod.object());
        options["preconditions"] = json!({"uid": pod.uid});
        let body = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": options,
        });
        let reply = self.api.write(&call, Method::POST, &path, &body).await;
        reply.map_or_else(refused_eviction, |_| Ok(Eviction::Accepted))
    }
}

#[async_trait]
impl Cluster for LiveCluster {
    fn snapshot(&self) -> PortResult<ClusterState> {
        self.cache.snapshot()
    }

    async fn pod_turned_unschedulable(&self) {
        self.cache.turned_unschedulable.notified().await;
    }

    async fn time(&self) -> PortResult<Timestamp> {
        Ok(self.api.time().await?)
    }

    async fn node(&self, name: &str) -> PortResult<Option<Arc<Node>>> {
        let (what, path) = node_address(name);
        let found = self.api.get(&what, &path).await?;
        found.as_ref().map(read_node).transpose()
    }

    async fn registered_instances(&self) -> PortResult<Vec<Name>> {
        let mut nodes = Vec::new();
        let keep = |json: &str| nodes.push(api::json::<wire::Registration>("list nodes", json));
        let path = collection(Kind::Node, None);
        self.api.list(Kind::Node, &path, "", keep).await?;
        let mut instances = Vec::new();
        for registration in nodes {
            let node = Node {
                provider_id: registration?.spec.provider_id,
                ..Node::default()
            };
            instances.extend(node.instance_id().map(Name::from));
        }
        Ok(instances)
    }

    async fn pods_on(&self, node: &str) -> PortResult<NodePods> {
        let (mut found, mut interner) = (NodePods::default(), Interner::default());
        let keep = |json: &str| match read_object(Kind::Pod, json, &mut interner).object {
            Object::Pod(pod) => found.pods.push(pod),
            Object::Unreadable(what) => found.unreadable.push(Arc::unwrap_or_clone(what)),
            _ => {}
        };
        let (path, selector) = (collection(Kind::Pod, None), format!("spec.nodeName={node}"));
        self.api.list(Kind::Pod, &path, &selector, keep).await?;
        Ok(found)
    }

    async fn edit_node(&self, node: &Node, edit: &NodeEdit) -> PortResult<Arc<Node>> {
        let (what, path) = node_address(&node.name);
        let mut object = at_version(&self.api, &what, &path, &node.version).await?;
        edits::edit_node(&mut object, edit);
        let call = format!("update {what}");
        read_node(&self.api.write(&call, Method::PUT, &path, &object).await?)
    }

    async fn delete_node(&self, node: &Node) -> PortResult<()> {
        let (what, path) = node_address(&node.name);
        let call = format!("delete {what}");
        let body = json!({"preconditions": {"uid": node.uid}});
        self.api.write(&call, Method::DELETE, &path, &body).await?;
        Ok(())
    }

    async fn evict(&self, pod: &Pod, grace_seconds: u32) -> PortResult<Eviction> {
        let options = json!({"gracePeriodSeconds": grace_seconds});
        self.post_eviction(pod, "", options).await
    }

    /// The server heeds either `dryRun`, but admission webhooks are told only of the query's.
    async fn evict_dry_run(&self, pod: &Pod) -> PortResult<Eviction> {
        let options = json!({"dryRun": ["All"]});
        self.post_eviction(pod, "?dryRun=All", options).await
    }

    async fn status(&self) -> PortResult<Option<Versioned<Status>>> {
        self.status.get(&self.api, edits::read_status).await
    }

    async fn put_status(&self, status: &Status, version: Option<&str>) -> PortResult<Name> {
        let write = |map: &mut Value| edits::write_status(map, status, Timestamp::now());
        self.status.put(&self.api, version, write).await
    }

    async fn lease(&self) -> PortResult<Option<Versioned<Lease>>> {
        self.lease.get(&self.api, edits::read_lease).await
    }

    async fn put_lease(&self, lease: &Lease, version: Option<&str>) -> PortResult<Name> {
        let write = |object: &mut Value| edits::write_lease(object, lease);
        self.lease.put(&self.api, version, write).await
    }

    fn record(&self, event: Event) {
        if self.events.try_send((Timestamp::now(), event)).is_err() {
            tracing::debug!("dropped an event: too many are waiting");
        }
    }
}

fn node_address(name: &str) -> (String, String) {
    let nodes = collection(Kind::Node, None);
    (format!("Node/{name}"), format!("{nodes}/{name}"))
}

fn read_node(object: &Value) -> PortResult<Arc<Node>> {
    match object::parse("Node", &object.to_string()) {
        Ok(node) => Ok(convert::node::node(&node, &mut Interner::default()).into()),
        Err(error) => Err(PortError::new(
            ErrorKind::Unknown,
            format!("cannot read {error}"),
        )),
    }
}

fn refused_eviction(failure: Failure) -> PortResult<Eviction> {
    let mut details = failure.details.iter();
    if let Some((_, words)) = details.find(|(kind, _)| kind == "DisruptionBudget") {
        return Ok(Eviction::OverBudget(object::brief(words)));
    }
    let kind = match failure.code {
        Some(404) => return Ok(Eviction::Gone),
        Some(409) if failure.cause.contains("UID") => return Ok(Eviction::Gone),
        // The server lost a race to update the budget, and the pod is still there.
        Some(409) => ErrorKind::Busy,
        Some(500) if failure.cause.contains("more than one PodDisruptionBudget") => {
            ErrorKind::Refused
        }
        _ => failure.kind(),
    };
    Err(PortError::new(kind, failure.to_string()))
}

/// The whole object, provided that it still has this version.
async fn at_version(api: &Api, what: &str, path: &str, version: &str) -> PortResult<Value> {
    let (kind, cause) = match api.get(what, path).await? {
        Some(object) if edits::version(&object) == version => return Ok(object),
        Some(_) => (ErrorKind::Conflict, "it has changed since it was read"),
        None => (ErrorKind::NotFound, "it no longer exists"),
    };
    Err(PortError::new(
        kind,
        format!("cannot update {what}: {cause}"),
    ))
}

/// An object with a fixed name that we share with others: the status ConfigMap or the Lease.
struct Singleton {
    what: String,
    name: Name,
    collection: String,
    /// As last seen, which spares a read before each write.
    seen: Mutex<Value>,
}

impl Singleton {
    fn new(kind: &str, collection: String, name: &Name) -> Self {
        Self {
            what: format!("{kind}/{name}"),
            name: name.clone(),
            collection,
            seen: Mutex::default(),
        }
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    fn swap_seen(&self, object: Value) -> Value {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut seen, object)
    }

    async fn get<T>(&self, api: &Api, read: fn(&Value) -> T) -> PortResult<Option<Versioned<T>>> {
        let found = api.get(&self.what, &self.path()).await?;
        Ok(found.map(|object| {
            let (value, version) = (read(&object), edits::version(&object).into());
            self.swap_seen(object);
            Versioned { value, version }
        }))
    }

    async fn put(
        &self,
        api: &Api,
        version: Option<&str>,
        write: impl FnOnce(&mut Value),
    ) -> PortResult<Name> {
        let seen = self.swap_seen(Value::Null);
        let mut object = match version {
            None => json!({"metadata": {"name": self.name}}),
            Some(version) if !seen.is_null() && edits::version(&seen) == version => seen,
            Some(version) => at_version(api, &self.what, &self.path(), version).await?,
        };
        write(&mut object);
        let (verb, method, path) = match version {
            None => ("create", Method::POST, self.collection.clone()),
            Some(_) => ("update", Method::PUT, self.path()),
        };
        let call = format!("{verb} {}", self.what);
        let written = api.write(&call, method, &path, &object).await?;
        let version = edits::version(&written).into();
        self.swap_seen(written);
        Ok(version)
    }
}
