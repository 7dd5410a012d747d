//! A control plane with a fleet, and what tests ask of the two.

use std::path::PathBuf;

use ebbtide_e2e::autoscaler::Autoscaler;
use ebbtide_e2e::fleet::{Fleet, has_taint};
use ebbtide_e2e::{ControlPlane, objects, wait_for};
use ebbtide_model::{Name, keys};
use ebbtide_simulated_aws::{Chooser, GroupSpec, NewInstance, OUTSIDE, Write};
use serde_json::{Value, json};

use crate::ready::is_ready;

pub const CLUSTER: &str = "e2e";
pub const DISCOVERY: &str = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,\
                             k8s.io/cluster-autoscaler/e2e";
pub const PODS: &str = "/api/v1/namespaces/default/pods";

pub struct World {
    pub fleet: Fleet,
    pub plane: ControlPlane,
    /// Of the autoscalers started from now on; at first the administrator's.
    pub kubeconfig: PathBuf,
}

/// With the tags that [`DISCOVERY`] looks for.
pub fn group(name: &str, min: u32, max: u32) -> GroupSpec {
    let tag = |end| (format!("k8s.io/cluster-autoscaler/{end}"), "owned");
    let tags = ["enabled", CLUSTER].map(tag).into_iter().collect();
    GroupSpec {
        tags,
        ..GroupSpec::new(name, min, max)
    }
}

impl World {
    pub async fn start() -> Self {
        let plane = ControlPlane::start().await;
        Self {
            fleet: Fleet::start(&plane).await,
            kubeconfig: plane.kubeconfig(),
            plane,
        }
    }

    /// Adds a group whose instances have all registered.
    pub async fn add_group(&self, spec: GroupSpec, size: usize) -> Vec<Name> {
        self.add_group_of(spec, vec![NewInstance::default(); size])
            .await
    }

    pub async fn add_group_of(&self, spec: GroupSpec, instances: Vec<NewInstance>) -> Vec<Name> {
        let joining = instances.iter().filter(|new| !new.never_joins).count();
        let (name, expected) = (spec.name.clone(), self.nodes().await.len() + joining);
        let ids = {
            let mut account = self.fleet.account();
            account.add_group(spec);
            instances
                .into_iter()
                .map(|new| account.add_instance(&name, new))
                .collect()
        };
        self.wait_for_nodes(expected).await;
        ids
    }

    pub fn autoscaler(&self, name: &str, args: &[&str]) -> Autoscaler {
        Autoscaler::start(name, &self.plane, &self.fleet, &self.kubeconfig, args)
    }

    pub async fn nodes(&self) -> Vec<Value> {
        self.plane.list("/api/v1/nodes").await
    }

    pub async fn nodes_with_taint(&self, key: &str) -> usize {
        self.nodes()
            .await
            .iter()
            .filter(|node| has_taint(node, key))
            .count()
    }

    pub async fn pods(&self, app: &str) -> Vec<Value> {
        self.plane
            .list(&format!("{PODS}?labelSelector=app%3D{app}"))
            .await
    }

    pub async fn deploy(&self, app: &str, replicas: u32, cpu: &str) {
        self.plane
            .create(&objects::deployment(app, replicas, cpu))
            .await;
    }

    pub async fn scale(&self, app: &str, replicas: u32) {
        let path = format!("/apis/apps/v1/namespaces/default/deployments/{app}");
        self.plane
            .patch(&path, &json!({"spec": {"replicas": replicas}}))
            .await;
    }

    /// A bare pod `pinned` that says it is not safe to evict.
    pub async fn pin(&self, node: &str) {
        let mut pod = objects::pod("pinned", "100m");
        pod["metadata"]["annotations"] =
            json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"});
        pod["spec"]["nodeName"] = json!(node);
        self.plane.create(&pod).await;
        self.wait_for_ready("pinned", 1).await;
    }

    pub async fn ready(&self, app: &str) -> usize {
        self.pods(app)
            .await
            .iter()
            .filter(|pod| is_ready(pod))
            .count()
    }

    pub async fn wait_for_ready(&self, app: &str, count: usize) {
        until(&format!("{count} Ready pods of {app}"), async || {
            self.ready(app).await == count
        })
        .await;
    }

    pub async fn wait_for_nodes(&self, count: usize) {
        until(&format!("{count} Nodes"), async || {
            self.nodes().await.len() == count
        })
        .await;
    }

    /// Patient for as long as Nodes keep going.
    pub async fn wait_to_shrink_to(&self, most: usize) {
        loop {
            let count = self.nodes().await.len();
            if count <= most {
                return;
            }
            let what = format!("fewer than {count} Nodes, on the way to {most}");
            until(&what, async || self.nodes().await.len() < count).await;
        }
    }

    pub async fn wait_for_event(&self, reason: &str, words: &str) {
        let path = format!("/api/v1/events?fieldSelector=reason%3D{reason}");
        let says = |event: &Value| event["message"].as_str().is_some_and(|m| m.contains(words));
        let what = format!("an event {reason} that says {words:?}");
        until(&what, async || {
            self.plane.list(&path).await.iter().any(says)
        })
        .await;
    }

    /// Each desired capacity that an autoscaler asked for, with the one before it.
    pub fn resizes(&self, group: &str) -> Vec<(u32, u32)> {
        let account = self.fleet.account();
        let ours = account
            .writes()
            .iter()
            .filter(|record| record.caller != OUTSIDE);
        let resizes = ours.filter_map(|record| match &record.write {
            Write::SetDesiredCapacity {
                group: name,
                desired,
            } if name == group => Some((record.before.as_ref()?.group.desired, *desired)),
            _ => None,
        });
        resizes.collect()
    }

    /// Each call to terminate: its caller, its instance and whether it asked to decrement.
    pub fn terminations(&self) -> Vec<(Name, Name, bool)> {
        let account = self.fleet.account();
        let calls = account
            .writes()
            .iter()
            .filter_map(|record| match &record.write {
                Write::Terminate {
                    instance,
                    decrement,
                } => Some((record.caller.clone(), instance.clone(), *decrement)),
                _ => None,
            });
        calls.collect()
    }

    /// Every instance that left was named, and its Node, if it had one, was tainted and empty.
    /// AWS refused nothing.
    #[track_caller]
    pub fn assert_nothing_was_lost(&self) {
        for departure in self.fleet.departures() {
            let was_named = matches!(departure.chooser, Chooser::Caller(_));
            let was_drained =
                departure.was_tainted != Some(false) && departure.pods_killed.is_empty();
            assert!(was_named && was_drained, "{departure:?}");
        }
        let writes = self.fleet.account().writes().to_vec();
        for record in writes {
            assert_eq!(record.result, Ok(()), "{:?}", record.write);
        }
    }

    pub async fn wait_until_unmarked(&self) {
        let is_marked = |node: &Value| {
            let taints = [keys::HARD_TAINT, keys::SOFT_TAINT];
            node["spec"]["unschedulable"] == true || taints.iter().any(|key| has_taint(node, key))
        };
        until("taints and cordons to come off", async || {
            !self.nodes().await.iter().any(is_marked)
        })
        .await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    wait_for(what, async || holds().await.then_some(())).await;
}

/// For showing that something does not happen: waits for `count` more loops to finish.
pub async fn let_loops_pass(autoscaler: &Autoscaler, count: u64) {
    const LOOPS: &str = "cluster_autoscaler_function_duration_seconds_count{function=\"main\"} ";
    let loops = async || {
        let metrics = autoscaler.get("/metrics").await?;
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(LOOPS)?.parse::<u64>().ok())
    };
    until("the policy to load", async || autoscaler.has_its_rules()).await;
    let first = wait_for("a first loop", &loops).await;
    until("more loops", async || loops().await >= Some(first + count)).await;
}
