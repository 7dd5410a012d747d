//! Keeps one kind's cache current: list, then watch, and start over when history is lost.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::Name;
use futures::AsyncBufReadExt;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::api::{self, Api, Failure};
use super::cache::{Cache, read_object};
use crate::intern::Interner;
use crate::kind::Kind;
use crate::store::Table;
use crate::wire;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// Bookmarks come about once a minute, so a longer silence may be a dead connection.
const MAX_SILENCE: Duration = Duration::from_secs(90);
const MIN_TIME_BETWEEN_WATCHES: Duration = Duration::from_secs(1);

pub struct Watcher {
    api: Api,
    kind: Kind,
    path: String,
    cache: Arc<Cache>,
    interner: Interner,
    /// Where to resume; `None` until a listing is complete.
    version: Option<Name>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: Name,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// However its task ends, a panic included, the cache must not pass for current.
impl Drop for Watcher {
    fn drop(&mut self) {
        self.cache.set_stopped(self.kind);
    }
}

impl Watcher {
    pub fn new(api: Api, kind: Kind, path: String, cache: Arc<Cache>) -> Self {
        Self {
            api,
            kind,
            path,
            cache,
            interner: Interner::default(),
            version: None,
        }
    }

    pub async fn run(mut self) {
        let mut backoff = FIRST_BACKOFF;
        loop {
            let began = Instant::now();
            let Err(failure) = self.follow().await else {
                backoff = FIRST_BACKOFF;
                sleep_until(began + MIN_TIME_BETWEEN_WATCHES).await;
                continue;
            };
            // The server no longer has our version (410), or does not have it yet (504).
            if matches!(failure.code, Some(410 | 504)) {
                self.version = None;
            }
            if !self.cache.set_health(self.kind, Some(&failure)) {
                tracing::warn!("{failure}");
            }
            if began.elapsed() > MAX_SILENCE {
                backoff = FIRST_BACKOFF;
            }
            sleep(backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }

    /// One watch request, after a listing if one is needed.
    async fn follow(&mut self) -> Result<(), Failure> {
        let version = match self.version.clone() {
            Some(version) => version,
            None => self.list().await?,
        };
        let seconds = fastrand::u32(300..600).to_string();
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &version),
            ("timeoutSeconds", &seconds),
        ];
        let call = format!("watch {}", self.kind.resource());
        let (api, path) = (self.api.clone(), api::with_query(&self.path, &query));
        let mut stream = pin!(api.stream(&call, &path).await?);
        if self.cache.set_health(self.kind, None) {
            tracing::info!("watching {} again", self.kind.resource());
        }
        let mut line = String::new();
        // However the stream ends, the next request will show whether the server is there.
        while let Ok(Ok(_)) = timeout(MAX_SILENCE, stream.read_line(&mut line)).await
            && line.ends_with('\n')
        {
            self.apply(&call, &line)?;
            line.clear();
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn list(&mut self) -> Result<Name, Failure> {
        let mut entries = Vec::new();
        let keep = |json: &str| {
            let decoded = read_object(self.kind, json, &mut self.interner);
            entries.push(self.cache.reuse(self.kind, decoded.key, decoded.object));
        };
        let version = self.api.list(self.kind, &self.path, "", keep).await?;
        self.cache.replace(self.kind, Table::from_iter(entries));
        self.version = Some(version.clone());
        Ok(version)
    }

    fn apply(&mut self, call: &str, line: &str) -> Result<(), Failure> {
        // An event that cannot be applied leaves a hole that only a new listing fills.
        self.version = None;
        let event: Event = api::json(call, line)?;
        let json = event.object.get();
        self.version = Some(match event.r#type.as_str() {
            "ADDED" | "MODIFIED" | "DELETED" => {
                let decoded = read_object(self.kind, json, &mut self.interner);
                let object = (event.r#type != "DELETED").then_some(decoded.object);
                self.cache.update(self.kind, decoded.key, object);
                decoded.version
            }
            "BOOKMARK" => {
                let wire::Identity { metadata } = api::json(call, json)?;
                metadata.resource_version.0
            }
            _ => {
                let status: Value = api::json(call, json)?;
                let cause = status["message"].as_str().unwrap_or("an unknown event");
                return Err(Failure::new(call, cause));
            }
        });
        Ok(())
    }
}
