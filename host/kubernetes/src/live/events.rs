//! Posts Kubernetes events, at a pace that leaves the API server to more urgent calls.

use std::time::Duration;

use ebbtide_model::ports::{Event, Subject};
use ebbtide_model::text::{printable, truncated};
use ebbtide_model::{Name, Timestamp};
use http::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;

use super::api::Api;

/// Events beyond these are dropped.
pub const QUEUE: usize = 1000;
const PAUSE: Duration = Duration::from_millis(20);
/// Dashboards and alerts select on it.
const SOURCE: &str = "cluster-autoscaler";
const MAX_MESSAGE_BYTES: usize = 4096;
/// Leaves room for the suffix within a name's 253 bytes.
const MAX_NAME_BYTES: usize = 230;

pub async fn post_all(api: Api, own_namespace: Name, mut queue: Receiver<(Timestamp, Event)>) {
    let mut was_failing = false;
    while let Some((at, event)) = queue.recv().await {
        let (namespace, body) = render(&event, &own_namespace, at);
        let path = format!("/api/v1/namespaces/{namespace}/events");
        let posted = api.write("create an event", Method::POST, &path, &body);
        let failure = posted.await.err();
        if let Some(failure) = failure.as_ref().filter(|_| !was_failing) {
            tracing::warn!("{failure}");
        }
        was_failing = failure.is_some();
        tokio::time::sleep(PAUSE).await;
    }
}

fn render<'a>(event: &'a Event, own_namespace: &'a str, at: Timestamp) -> (&'a str, Value) {
    let (kind, namespace, name, uid) = match &event.subject {
        Subject::Node { name, uid } => ("Node", None, name, Some(uid)),
        Subject::Pod {
            namespace,
            name,
            uid,
        } => ("Pod", Some(namespace.as_str()), name, Some(uid)),
        Subject::ConfigMap { name } => ("ConfigMap", Some(own_namespace), name, None),
    };
    let prefix = truncated(name, MAX_NAME_BYTES).trim_end_matches(['-', '.']);
    let time = format!("{at:.0}");
    let body = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": format!("{prefix}.{:x}{:04x}", at.as_nanosecond(), fastrand::u16(..))},
        "involvedObject": {
            "apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name, "uid": uid,
        },
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": printable(truncated(&event.message, MAX_MESSAGE_BYTES)),
        "source": {"component": SOURCE},
        "reportingComponent": SOURCE,
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    });
    (namespace.unwrap_or("default"), body)
}
