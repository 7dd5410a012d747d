//! A control plane with a fleet, and what tests ask of the two.

use std::path::PathBuf;

use ebbtide_e2e::autoscaler::Autoscaler;
use ebbtide_e2e::fleet::{Fleet, has_taint, name_of};
use ebbtide_e2e::{ControlPlane, LEAVE_ALONE, objects, wait_for};
use ebbtide_model::{Name, keys};
use ebbtide_simulated_aws::{Chooser, GroupSpec, NewInstance, OUTSIDE, Write};
use serde_json::{Value, json};

use crate::ready::is_ready;

pub const CLUSTER: &str = "e2e";
pub const DISCOVERY: &str = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,\
                             k8s.io/cluster-autoscaler/e2e";
pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler";
pub const STATUS: &str = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";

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

    /// Evicted pods then stay, and hold their drain open.
    pub async fn set_slow_to_stop(&self, pods: &[Value], slow: bool) {
        let patch = json!({"metadata": {"annotations": {LEAVE_ALONE: slow.then_some("true")}}});
        for pod in pods {
            let path = format!("{PODS}/{}", name_of(pod));
            self.plane.patch(&path, &patch).await;
        }
    }

    /// Gives each node one bare pod of `app`, which may be evicted and has ten minutes to stop.
    pub async fn put_one_on_each(&self, app: &str, nodes: &[Name]) -> Vec<Value> {
        for node in nodes {
            let mut pod = objects::pod(app, "100m");
            pod["metadata"]["name"] = json!(format!("{app}-{node}"));
            pod["metadata"]["annotations"] =
                json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"});
            pod["spec"]["nodeName"] = json!(node);
            pod["spec"]["terminationGracePeriodSeconds"] = json!(600);
            self.plane.create(&pod).await;
        }
        self.wait_for_ready(app, nodes.len()).await;
        self.pods(app).await
    }

    pub async fn leader(&self) -> String {
        let lease = self.plane.get(LEASE).await.unwrap_or_default();
        let holder = lease["spec"]["holderIdentity"].as_str();
        holder.unwrap_or_default().to_owned()
    }

    pub fn is_protected(&self, group: &str, instance: &str) -> bool {
        self.fleet
            .group(group)
            .instance(instance)
            .unwrap()
            .protected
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

pub fn is_evicted(pod: &Value) -> bool {
    !pod["metadata"]["deletionTimestamp"].is_null()
}

/// The sum of the series whose names and labels hold all of `words`.
pub async fn metric(autoscaler: &Autoscaler, words: &[&str]) -> f64 {
    let metrics = autoscaler.get("/metrics").await.unwrap_or_default();
    let samples = metrics.lines().filter_map(|line| line.rsplit_once(' '));
    samples
        .filter(|(series, _)| words.iter().all(|word| series.contains(word)))
        .filter_map(|(_, value)| value.parse::<f64>().ok())
        .sum()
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
