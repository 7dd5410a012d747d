//! Writes objects straight into etcd. The API server would need many minutes for as many,
//! and it serves them no differently.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::Request;
use serde_json::{Value, json};

/// etcd takes 128 operations in a transaction.
const BATCH: usize = 100;

pub struct Etcd(kube::Client);

/// kube's client speaks plain HTTP to anything.
pub fn http_client(url: &str) -> Result<kube::Client> {
    Ok(kube::Config::new(url.parse()?).try_into()?)
}

impl Etcd {
    pub fn new(url: &str) -> Result<Self> {
        http_client(url).map(Self)
    }

    pub async fn put(&self, objects: impl Iterator<Item = Value>) -> Result<()> {
        let put = |o: Value| json!({"requestPut": {"key": key(&o), "value": BASE64.encode(o.to_string())}});
        self.commit(objects.map(put)).await
    }

    pub async fn delete(&self, objects: impl Iterator<Item = Value>) -> Result<()> {
        let delete = |object| json!({"requestDeleteRange": {"key": key(&object)}});
        self.commit(objects.map(delete)).await
    }

    async fn commit(&self, mut operations: impl Iterator<Item = Value>) -> Result<()> {
        loop {
            let batch: Vec<_> = operations.by_ref().take(BATCH).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let body = json!({"success": batch}).to_string().into_bytes();
            (self.0.request_text(Request::post("/v3/kv/txn").body(body)?)).await?;
        }
    }
}

fn key(object: &Value) -> String {
    let folder = match object["kind"].as_str().unwrap_or_default() {
        "Node" => "minions".to_owned(),
        kind => format!("{}s", kind.to_lowercase()),
    };
    let metadata = &object["metadata"];
    let parts = [
        Some(&*folder),
        metadata["namespace"].as_str(),
        metadata["name"].as_str(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    BASE64.encode(format!("/registry/{}", parts.join("/")))
}
