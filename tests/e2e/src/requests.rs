//! Talking to the API server as its administrator.

use std::process::Stdio;

use http::{Method, Request, header};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{ControlPlane, tool};

/// A `PATCH` is a JSON merge patch. A `Null` body is left out.
pub(crate) async fn request(
    client: &kube::Client,
    method: Method,
    path: &str,
    body: &Value,
) -> kube::Result<Value> {
    let content_type = match method {
        Method::PATCH => "application/merge-patch+json",
        _ => "application/json",
    };
    let body = if body.is_null() {
        String::new()
    } else {
        body.to_string()
    };
    let request = Request::builder().method(method).uri(path);
    let request = request.header(header::CONTENT_TYPE, content_type);
    (client.request(request.body(body.into_bytes()).expect("a valid path"))).await
}

impl ControlPlane {
    /// One request. A `PATCH` is a JSON merge patch, and a `Null` body is left out.
    pub async fn try_send(&self, method: Method, path: &str, body: &Value) -> kube::Result<Value> {
        request(&self.client, method, path, body).await
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Value {
        let reply = self.try_send(method.clone(), path, body).await;
        reply.unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    /// `None` if there is no such object.
    pub async fn get(&self, path: &str) -> Option<Value> {
        match self.try_send(Method::GET, path, &Value::Null).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            reply => Some(reply.unwrap_or_else(|error| panic!("GET {path}: {error}"))),
        }
    }

    /// The items of a collection, such as `/api/v1/pods`.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let mut list = self.send(Method::GET, path, &Value::Null).await;
        serde_json::from_value(list["items"].take()).unwrap_or_default()
    }

    /// Much quicker than [`ControlPlane::apply`]. Only a Node keeps the `status` it is given;
    /// other kinds take a [`ControlPlane::patch`] of `…/status`.
    pub async fn create(&self, object: &Value) -> Value {
        self.send(Method::POST, &collection_of(object), object)
            .await
    }

    pub async fn patch(&self, path: &str, merge_patch: &Value) -> Value {
        self.send(Method::PATCH, path, merge_patch).await
    }

    pub async fn delete(&self, path: &str) {
        self.send(Method::DELETE, path, &Value::Null).await;
    }

    /// `kubectl apply --server-side` of YAML or JSON.
    pub async fn apply(&self, manifests: &str) {
        let args = [
            "apply",
            "--server-side",
            "--force-conflicts",
            "--validate=false",
            "-f",
            "-",
        ];
        let applied = self.try_kubectl(&args, manifests).await;
        applied.unwrap_or_else(|errors| panic!("kubectl apply: {errors}"));
    }

    /// Its standard output.
    pub async fn kubectl(&self, args: &[&str]) -> String {
        let output = self.try_kubectl(args, "").await;
        output.unwrap_or_else(|errors| panic!("kubectl {}: {errors}", args.join(" ")))
    }

    /// Its standard output or, if it fails, its errors.
    pub async fn try_kubectl(&self, args: &[&str], input: &str) -> Result<String, String> {
        let mut command = Command::new(tool("kubectl"));
        command.arg("--kubeconfig").arg(self.kubeconfig());
        command.arg("--cache-dir").arg(self.dir().join("kubectl"));
        command.args(args).kill_on_drop(true);
        (command.stdin(Stdio::piped()).stdout(Stdio::piped())).stderr(Stdio::piped());
        let mut child = command.spawn().expect("kubectl to start");
        let mut stdin = child.stdin.take().expect("a pipe");
        let feed = async move { stdin.write_all(input.as_bytes()).await };
        // If kubectl stops reading, its exit status says why.
        let (_, output) = tokio::join!(feed, child.wait_with_output());
        let output = output.expect("kubectl's output");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match output.status.success() {
            true => Ok(text(&output.stdout)),
            false => Err(text(&output.stderr)),
        }
    }
}

fn collection_of(object: &Value) -> String {
    const CLUSTER_WIDE: [&str; 10] = [
        "Node",
        "Namespace",
        "PersistentVolume",
        "StorageClass",
        "CSINode",
        "CSIDriver",
        "PriorityClass",
        "RuntimeClass",
        "ClusterRole",
        "ClusterRoleBinding",
    ];
    let version = object["apiVersion"].as_str().expect("an apiVersion");
    let kind = object["kind"].as_str().expect("a kind");
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .unwrap_or("default");
    let scope = match CLUSTER_WIDE.contains(&kind) {
        true => String::new(),
        false => format!("/namespaces/{namespace}"),
    };
    let plural = if kind.ends_with('s') { "es" } else { "s" };
    format!("/{root}/{version}{scope}/{}{plural}", kind.to_lowercase())
}
