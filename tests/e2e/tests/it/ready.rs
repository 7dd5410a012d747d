//! The fewest pods of an app that were ever Ready at once. A watch sees every step; polling
//! would not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ebbtide_e2e::{ControlPlane, wait_for};
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use serde_json::Value;

pub struct FewestReady(Arc<AtomicUsize>);

impl FewestReady {
    /// Counts from now on.
    pub async fn watch(plane: &ControlPlane, app: &str) -> Self {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Pod"));
        let pods = Api::<DynamicObject>::all_with(plane.client(), &kind);
        let config = watcher::Config::default().labels(&format!("app={app}"));
        let mut events = watcher::watcher(pods, config).default_backoff().boxed();
        let this = Self(Arc::new(AtomicUsize::new(usize::MAX)));
        let fewest = this.0.clone();
        tokio::spawn(async move {
            let mut ready = BTreeSet::new();
            while let Some(event) = events.next().await {
                let is_listing = matches!(event, Ok(Event::Init | Event::InitApply(_)) | Err(_));
                match event {
                    Ok(Event::Init) => ready.clear(),
                    Ok(Event::InitApply(pod) | Event::Apply(pod)) if serves(&pod) => {
                        ready.insert(pod.name_any());
                    }
                    Ok(Event::Apply(pod) | Event::Delete(pod)) => {
                        ready.remove(&pod.name_any());
                    }
                    _ => {}
                }
                if !is_listing {
                    fewest.fetch_min(ready.len(), Ordering::Relaxed);
                }
            }
        });
        wait_for("the watch of pods", async || {
            (this.get() < usize::MAX).then_some(())
        })
        .await;
        this
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

fn serves(pod: &DynamicObject) -> bool {
    serde_json::to_value(pod).is_ok_and(|pod| is_ready(&pod))
}

/// As a disruption budget counts: a pod that is being deleted is not.
pub fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    pod["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|c| c["type"] == "Ready" && c["status"] == "True")
}
