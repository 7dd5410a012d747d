//! Every version of every Node. A watch sees each step; polling would not.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ebbtide_e2e::ControlPlane;
use ebbtide_e2e::fleet::{has_taint, name_of};
use ebbtide_model::keys;
use futures::StreamExt;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::Value;

use crate::world::until;

pub struct NodeHistory(Arc<Mutex<Vec<Value>>>);

impl NodeHistory {
    /// From now on. There must be a Node already.
    pub async fn watch(plane: &ControlPlane) -> Self {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Node"));
        let nodes = Api::<DynamicObject>::all_with(plane.client(), &kind);
        let events = watcher(nodes, watcher::Config::default()).default_backoff();
        let mut changes = events.applied_objects().boxed();
        let this = Self(Arc::default());
        let versions = this.0.clone();
        tokio::spawn(async move {
            while let Some(change) = changes.next().await {
                let node = change.map(|node| serde_json::to_value(node).unwrap());
                versions.lock().unwrap().extend(node);
            }
        });
        until("the watch of Nodes", async || !this.versions().is_empty()).await;
        this
    }

    pub fn versions(&self) -> Vec<Value> {
        self.0.lock().unwrap().clone()
    }

    /// The Nodes that ever had the hard taint or a cordon.
    pub fn closed(&self) -> BTreeSet<String> {
        let versions = self.versions();
        let closed = versions.iter().filter(|node| closure(node) != [false; 2]);
        closed.map(|node| name_of(node).to_owned()).collect()
    }

    /// No Node lost its hard taint or its cordon, not even for a moment.
    #[track_caller]
    pub fn assert_none_was_reopened(&self) {
        let versions = self.versions();
        for name in self.closed() {
            let steps = Vec::from_iter(versions.iter().filter(|node| name_of(node) == name));
            for part in 0..2 {
                let only_closed = steps.is_sorted_by_key(|node| closure(node)[part]);
                assert!(only_closed, "{name} was reopened: {steps:#?}");
            }
        }
    }
}

fn closure(node: &Value) -> [bool; 2] {
    [
        has_taint(node, keys::HARD_TAINT),
        node["spec"]["unschedulable"] == true,
    ]
}
