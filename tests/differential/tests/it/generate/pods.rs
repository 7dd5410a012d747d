//! Pods that run, pods that are nominated, and the probes that get a verdict.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Dice, VALUES, ZONE, any_node, constraints, storage};

pub fn bound(rng: &mut Rng, number: usize) -> Value {
    let mut pod = pod(rng, &format!("bound-{number}"), false);
    pod["spec"]["nodeName"] = any_node(rng).into();
    pod["status"] = json!({"phase": "Running"});
    match rng.u32(..12) {
        0 => pod["status"]["phase"] = rng.pick(&["Succeeded", "Failed"]).into(),
        1 | 2 => pod["metadata"]["deletionGracePeriodSeconds"] = 3600.into(),
        3..=5 => resize(rng, &mut pod["status"]),
        _ => {}
    }
    pod
}

pub fn nominee(rng: &mut Rng, number: usize) -> Value {
    let mut pod = pod(rng, &format!("nominee-{number}"), false);
    pod["status"] = json!({"nominatedNodeName": any_node(rng)});
    pod
}

pub fn probe(rng: &mut Rng, number: usize) -> Value {
    let mut pod = pod(rng, &format!("probe-{number}"), true);
    pod["spec"]["schedulingGates"] = rng.maybe(1, |_| json!([{"name": "example.com/gate"}]));
    pod
}

fn pod(rng: &mut Rng, name: &str, is_probe: bool) -> Value {
    let mut containers = vec![container(rng, "app")];
    if rng.chance(20) {
        containers.push(container(rng, "second"));
    }
    let init_containers = (0..rng.pick(&[0, 0, 0, 1, 2, 3])).map(|number| {
        let mut container = container(rng, &format!("init-{number}"));
        container["restartPolicy"] = rng.maybe(50, |_| "Always".into());
        container
    });
    let init_containers: Vec<Value> = init_containers.collect();
    let is_lone = containers.len() + init_containers.len() == 1;
    let pod_level = |rng: &mut Rng| json!({"requests": {"cpu": rng.pick(&["1", "1500m"])}});
    let spec = json!({
        "containers": containers,
        "initContainers": init_containers,
        "resources": rng.maybe(if is_lone { 20 } else { 0 }, pod_level),
        "overhead": rng.maybe(10, |_| json!({"cpu": "250m", "memory": "500Mi"})),
        "nodeSelector": rng.maybe(8, |rng| json!({ZONE: rng.pick(&VALUES)})),
        "affinity": constraints::affinity(rng, if is_probe { 20 } else { 8 }),
        "topologySpreadConstraints": constraints::spread(rng),
        "tolerations": rng.some(60, constraints::toleration),
        "volumes": storage::volumes(rng, is_probe),
        "priority": rng.pick(&[-20, 0, 0, 100]),
        // Preemption would change the cluster between one probe and the next.
        "preemptionPolicy": "Never",
    });
    let (namespace, labels) = (
        rng.pick(&["one", "one", "two"]),
        constraints::pod_labels(rng),
    );
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    if rng.chance(20) {
        let has_init = !pod["spec"]["initContainers"][0].is_null();
        let list = if has_init && rng.bool() {
            "initContainers"
        } else {
            "containers"
        };
        pod["spec"][list][0]["ports"] = json!([port(rng)]);
    }
    pod
}

fn container(rng: &mut Rng, name: &str) -> Value {
    let requests = json!({
        "cpu": rng.pick(&["0", "100m", "0.25", "500m", "1"]),
        "memory": rng.maybe(70, |rng| rng.pick(&["128Mi", "500M", "1Gi"]).into()),
        "ephemeral-storage": rng.maybe(10, |_| "1Gi".into()),
    });
    let limits = json!({"example.com/device": rng.maybe(5, |_| "1".into())});
    json!({"name": name, "image": "app", "resources": {"requests": requests, "limits": limits}})
}

fn port(rng: &mut Rng) -> Value {
    json!({
        "containerPort": 80,
        "hostPort": rng.pick(&[80, 80, 81]),
        "protocol": rng.pick(&[None, Some("TCP"), Some("UDP")]),
        "hostIP": rng.pick(&[None, Some("0.0.0.0"), Some("127.0.0.1"), Some("127.0.0.2")]),
    })
}

/// The first container runs with other requests than its spec asks for.
fn resize(rng: &mut Rng, status: &mut Value) {
    let amounts = |rng: &mut Rng| json!({"cpu": rng.pick(&["50m", "500m", "2"])});
    status["containerStatuses"] = json!([{
        "name": "app",
        "image": "app",
        "resources": {"requests": amounts(rng)},
        "allocatedResources": rng.maybe(70, amounts),
    }]);
    status["conditions"] = rng.maybe(60, |rng| {
        let reason = rng.pick(&["Infeasible", "Deferred"]);
        json!([{"type": "PodResizePending", "status": "True", "reason": reason}])
    });
}
