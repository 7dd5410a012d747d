//! An API server on which objects stay exactly as they are written.

use ebbtide_e2e::{ControlPlane, Options};
use ebbtide_kubernetes::dump;
use ebbtide_model::ClusterState;
use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

/// Namespaces, and the value of each one's label `team`.
pub const NAMESPACES: [(&str, &str); 2] = [("one", "a"), ("two", "b")];

const NAMESPACED: [(&str, &str); 3] = [
    ("/api/v1", "pods"),
    ("/api/v1", "persistentvolumeclaims"),
    ("/apis/policy/v1", "poddisruptionbudgets"),
];
const CLUSTER_WIDE: [&str; 4] = [
    "/api/v1/nodes",
    "/api/v1/persistentvolumes",
    "/apis/storage.k8s.io/v1/storageclasses",
    "/apis/storage.k8s.io/v1/csinodes",
];

pub struct Stage(pub ControlPlane);

impl Stage {
    pub async fn start() -> Self {
        // Without these, pods may state their priority and overhead, and claims go at once.
        let admission =
            "--disable-admission-plugins=Priority,RuntimeClass,StorageObjectInUseProtection";
        let plane = ControlPlane::start_with(Options {
            api_server_args: vec![admission.into()],
            ..Options::bare()
        });
        let plane = plane.await;
        for (name, team) in NAMESPACES {
            let metadata = json!({"name": name, "labels": {"team": team}});
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            plane.create(&namespace).await;
        }
        Self(plane)
    }

    /// Replaces whatever the last round left. Objects get the `status` they carry, and those
    /// with a `deletionGracePeriodSeconds` are left terminating.
    pub async fn set(&self, objects: &[Value]) {
        let namespaced = NAMESPACES.iter().flat_map(|(namespace, _)| {
            NAMESPACED.map(|(root, plural)| format!("{root}/namespaces/{namespace}/{plural}"))
        });
        let at_once = json!({"gracePeriodSeconds": 0});
        for path in namespaced.chain(CLUSTER_WIDE.map(String::from)) {
            self.0.send(Method::DELETE, &path, &at_once).await;
        }
        (stream::iter(objects).for_each_concurrent(8, |object| self.put(object))).await;
    }

    async fn put(&self, object: &Value) {
        self.0.create(object).await;
        let (root, plural) = match object["kind"].as_str() {
            Some("Pod") => NAMESPACED[0],
            Some("PersistentVolumeClaim") => NAMESPACED[1],
            Some("PodDisruptionBudget") => NAMESPACED[2],
            _ => return,
        };
        let metadata = &object["metadata"];
        let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
        let path = format!("{root}/namespaces/{namespace}/{plural}/{name}");
        if let Some(status) = object.get("status") {
            (self
                .0
                .patch(&format!("{path}/status"), &json!({"status": status})))
            .await;
        }
        if let Some(grace) = metadata.get("deletionGracePeriodSeconds") {
            (self
                .0
                .send(Method::DELETE, &path, &json!({"gracePeriodSeconds": grace})))
            .await;
        }
    }

    /// The server's own lists, through the reader that `plan` uses.
    pub async fn snapshot(&self) -> ClusterState {
        let namespaced = NAMESPACED.map(|(root, plural)| format!("{root}/{plural}"));
        let paths = namespaced.iter().map(String::as_str).chain(CLUSTER_WIDE);
        let mut lists = String::new();
        for path in paths.chain(["/api/v1/namespaces"]) {
            lists += &self
                .0
                .send(Method::GET, path, &Value::Null)
                .await
                .to_string();
        }
        let read = dump::read_from("lists.json", lists.as_bytes(), &dump::Options::default());
        read.expect("the server's lists to be readable").cluster
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
