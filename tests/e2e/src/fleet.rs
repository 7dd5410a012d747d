//! Joins a simulated AWS account to the control plane: instances that come up register Nodes,
//! and those that go lose them.

use std::sync::{Arc, Mutex};

use ebbtide_model::ports::SystemClock;
use ebbtide_model::{Group, Name, Timestamp, keys};
use ebbtide_simulated_aws::wire::{REGION, Server};
use ebbtide_simulated_aws::{
    Account, AccountGuard, Behaviour, Chooser, Event, EventKind, SharedAccount, Timing,
};
use http::Method;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::requests::request;
use crate::{ControlPlane, objects};

/// A label that names the Node's group. The Node itself is named after its instance.
pub const GROUP_LABEL: &str = "e2e.ebbtide.io/group";

/// Every Node is an `m5.xlarge` with four allocatable CPUs.
pub struct Fleet {
    pub server: Server,
    departures: Arc<Mutex<Vec<Departure>>>,
    task: JoinHandle<()>,
}

/// An instance that began to terminate, and what its Node looked like just then.
#[derive(Clone, Debug)]
pub struct Departure {
    pub instance: Name,
    pub chooser: Chooser,
    /// `None` if it had no Node.
    pub was_tainted: Option<bool>,
    /// Names of its pods, other than those of DaemonSets.
    pub pods_killed: Vec<String>,
}

impl Fleet {
    /// An account with no groups yet, in which things take a second or so.
    pub async fn start(plane: &ControlPlane) -> Self {
        let behaviour = Behaviour {
            timing: Timing::brisk(),
            ..Behaviour::default()
        };
        let account = Account::new(1, Timestamp::now(), behaviour);
        let account = SharedAccount::new(account, Arc::new(SystemClock));
        let departures = Arc::default();
        Self {
            server: Server::start(account.clone(), 1)
                .await
                .expect("a loopback port"),
            task: tokio::spawn(follow(account, plane.client(), Arc::clone(&departures))),
            departures,
        }
    }

    pub fn account(&self) -> AccountGuard<'_> {
        assert!(!self.task.is_finished(), "Nodes no longer follow instances");
        self.server.cloud().account().lock()
    }

    pub fn group(&self, name: &str) -> Group {
        let truth = self.account().truth(name);
        truth.expect("a group of that name").group.clone()
    }

    pub fn departures(&self) -> Vec<Departure> {
        self.departures.lock().expect("no panic so far").clone()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn follow(account: SharedAccount, client: kube::Client, log: Arc<Mutex<Vec<Departure>>>) {
    let api = Api(client);
    loop {
        for event in account.events().await {
            let instance = &event.instance;
            match &event.kind {
                EventKind::Running { joins: false } => {}
                EventKind::Running { joins: true } => {
                    api.send(Method::POST, "/api/v1/nodes", node(&event)).await;
                }
                EventKind::Terminating(chooser) => {
                    let departure = api.departure(instance, chooser).await;
                    log.lock().expect("no panic so far").push(departure);
                }
                EventKind::Gone => api.forget(instance).await,
            }
        }
    }
}

fn node(
    Event {
        instance,
        zone,
        group,
        at,
        ..
    }: &Event,
) -> Value {
    let mut node = objects::node(instance, 4);
    for (key, value) in [
        (GROUP_LABEL, group.as_str()),
        (keys::ZONE, zone),
        (keys::INSTANCE_TYPE, "m5.xlarge"),
        ("topology.kubernetes.io/region", REGION),
        ("kubernetes.io/arch", "amd64"),
    ] {
        node["metadata"]["labels"][key] = json!(value);
    }
    node["spec"] = json!({"providerID": format!("aws:///{zone}/{instance}")});
    node["status"]["conditions"][0]["lastTransitionTime"] = json!(format!("{at:.0}"));
    node
}

struct Api(kube::Client);

impl Api {
    /// `None` if there is no such object.
    async fn send(&self, method: Method, path: &str, body: Value) -> Option<Value> {
        match request(&self.0, method, path, &body).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            reply => Some(reply.unwrap_or_else(|error| panic!("{path}: {error}"))),
        }
    }

    async fn pods_on(&self, node: &str) -> Vec<Value> {
        let path = format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{node}");
        let list = self.send(Method::GET, &path, Value::Null).await;
        list.and_then(|list| list["items"].as_array().cloned())
            .unwrap_or_default()
    }

    async fn departure(&self, instance: &Name, chooser: &Chooser) -> Departure {
        let path = format!("/api/v1/nodes/{instance}");
        let (node, mut pods) = tokio::join!(
            self.send(Method::GET, &path, Value::Null),
            self.pods_on(instance)
        );
        pods.retain(|pod| pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet");
        Departure {
            instance: instance.clone(),
            chooser: chooser.clone(),
            was_tainted: node.map(|node| has_taint(&node, keys::HARD_TAINT)),
            pods_killed: pods.iter().map(|pod| name_of(pod).to_owned()).collect(),
        }
    }

    /// As the cloud controller would, and then the pod collector without its delay.
    async fn forget(&self, node: &str) {
        self.send(
            Method::DELETE,
            &format!("/api/v1/nodes/{node}"),
            Value::Null,
        )
        .await;
        for pod in self.pods_on(node).await {
            let namespace = pod["metadata"]["namespace"].as_str().unwrap_or_default();
            let path = format!("/api/v1/namespaces/{namespace}/pods/{}", name_of(&pod));
            self.send(Method::DELETE, &path, json!({"gracePeriodSeconds": 0}))
                .await;
        }
    }
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().expect("a name")
}

pub fn has_taint(node: &Value, key: &str) -> bool {
    let mut taints = node["spec"]["taints"].as_array().into_iter().flatten();
    taints.any(|taint| taint["key"] == key)
}
