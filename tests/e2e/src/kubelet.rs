//! Stands in for every kubelet: starts pods that are bound, and ends those that are deleted.

use std::path::PathBuf;
use std::pin::pin;
use std::thread;
use std::time::Duration;

use futures::StreamExt;
use http::Method;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::control_plane::client;
use crate::objects;
use crate::requests::request;

/// While a pod has this annotation it is neither started nor, once deleted, ended.
pub const LEAVE_ALONE: &str = "e2e.ebbtide.io/leave-alone";
const ATTEMPTS: u32 = 30;

/// It has a thread of its own, so that a test which blocks does not stop it.
pub struct Kubelet {
    _stop_on_drop: oneshot::Sender<()>,
}

impl Kubelet {
    pub fn start(kubeconfig: PathBuf) -> Self {
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            runtime.expect("a runtime").block_on(async {
                tokio::spawn(tend_all(client(&kubeconfig)));
                let _ = stopped.await;
            });
        });
        Self {
            _stop_on_drop: stop,
        }
    }
}

async fn tend_all(client: kube::Client) {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Pod"));
    let pods = Api::<DynamicObject>::all_with(client.clone(), &kind);
    let bound = watcher::Config::default().fields("spec.nodeName!=");
    let mut changes = pin!(watcher(pods, bound).default_backoff().applied_objects());
    while let Some(change) = changes.next().await {
        if let Some((method, path, body)) = change.ok().as_ref().and_then(next_step) {
            for _ in 0..ATTEMPTS {
                match request(&client, method.clone(), &path, &body).await {
                    // A conflict means that a newer version of the pod is on its way.
                    Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => break,
                    Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
                    Ok(_) => break,
                }
            }
        }
    }
}

fn next_step(pod: &DynamicObject) -> Option<(Method, String, Value)> {
    let path = format!(
        "/api/v1/namespaces/{}/pods/{}",
        pod.namespace()?,
        pod.name_any()
    );
    if pod.annotations().contains_key(LEAVE_ALONE) {
        None
    } else if pod.metadata.deletion_timestamp.is_some() {
        let at_once = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
        Some((Method::DELETE, path, at_once))
    } else if pod.data["status"]["phase"] == "Pending" {
        let started = json!({
            "metadata": {"resourceVersion": pod.resource_version()},
            "status": objects::running(),
        });
        Some((Method::PATCH, format!("{path}/status"), started))
    } else {
        None
    }
}
