//! Asks the real kube-scheduler which nodes pass its filters, without letting it bind.
//!
//! The scheduler hands the nodes that pass to its extenders. Ours writes them down and
//! refuses them all, so the cluster never changes and every pod sees the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use ebbtide_e2e::{ControlPlane, Process, tool, wait_for};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::stage::text;

pub struct Judgement {
    pub feasible: BTreeSet<String>,
    /// The scheduler's summary, to show with a difference.
    pub message: String,
}

/// By name, for each unbound pod. A fresh scheduler has seen every object before it starts.
pub async fn judge(plane: &ControlPlane) -> BTreeMap<String, Judgement> {
    let offered = Arc::new(Mutex::new(BTreeMap::<String, BTreeSet<String>>::new()));
    let record = offered.clone();
    let filter = async move |Json(mut request): Json<Value>| {
        let nodes = serde_json::from_value(request["NodeNames"].take()).expect("node names");
        let pod = text(&request["Pod"]["metadata"]["name"]).to_owned();
        record.lock().expect("no panic").insert(pod, nodes);
        Json(json!({"NodeNames": []}))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    let router = Router::new().route("/filter", post(filter));
    let extender = tokio::spawn(axum::serve(listener, router).into_future());

    let mut scheduler = start(plane, &url);
    let messages: Vec<(String, String)> = wait_for("a verdict on every pod", async || {
        scheduler.assert_running();
        let pods = plane
            .list("/api/v1/pods?fieldSelector=spec.nodeName%3D")
            .await;
        let message = |pod: &Value| {
            let message = pod["status"]["conditions"][0]["message"].as_str()?;
            Some((
                text(&pod["metadata"]["name"]).to_owned(),
                message.to_owned(),
            ))
        };
        pods.iter().map(message).collect()
    })
    .await;
    drop(scheduler);
    extender.abort();

    let mut offered = offered.lock().expect("no panic");
    let judgements = messages.into_iter().map(|(pod, message)| {
        let feasible = offered.remove(&pod).unwrap_or_default();
        (pod, Judgement { feasible, message })
    });
    judgements.collect()
}

fn start(plane: &ControlPlane, extender: &str) -> Process {
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": plane.kubeconfig(), "qps": 1000, "burst": 2000},
        "leaderElection": {"leaderElect": false},
        "percentageOfNodesToScore": 100,
        "podInitialBackoffSeconds": 600,
        "podMaxBackoffSeconds": 600,
        "extenders": [{
            "urlPrefix": extender,
            "filterVerb": "filter",
            "nodeCacheCapable": true,
            "httpTimeout": "60s",
        }],
    });
    let path = plane.dir().join("scheduler.json");
    std::fs::write(&path, config.to_string()).expect("a writable folder");
    let mut command = Command::new(tool("kube-scheduler"));
    command.arg("--secure-port=0").arg("--config").arg(path);
    Process::spawn(&mut command, &plane.dir().join("kube-scheduler.log"))
}
