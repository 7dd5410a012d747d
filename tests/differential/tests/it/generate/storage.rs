//! Classes, volumes, claims and attach limits.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{BETA_ZONE, Dice, NODES, VALUES, ZONE, any_node, constraints};
use crate::stage::NAMESPACES;

const EBS: &str = "ebs.csi.aws.com";
const DRIVERS: [&str; 3] = [EBS, EBS, "other.example.com"];
/// In each namespace, claims are numbered: first the bound ones, then the unbound.
const BOUND: u32 = 7;
const CLAIMS: u32 = 11;

pub fn objects(rng: &mut Rng) -> Vec<Value> {
    let mut objects = vec![
        class("at-once", EBS, "Immediate"),
        class("late", EBS, "WaitForFirstConsumer"),
        class("in-tree", "kubernetes.io/aws-ebs", "WaitForFirstConsumer"),
        class(
            "static",
            "kubernetes.io/no-provisioner",
            "WaitForFirstConsumer",
        ),
    ];
    let mut zonal = class("zonal", EBS, "WaitForFirstConsumer");
    let zone = json!({"key": ZONE, "values": [rng.pick(&VALUES)]});
    zonal["allowedTopologies"] = json!([{"matchLabelExpressions": [zone]}]);
    objects.push(zonal);
    for (namespace, _) in NAMESPACES {
        for number in 0..CLAIMS {
            let mut claim = claim(rng, namespace, number);
            if number < BOUND {
                objects.push(bind(rng, &mut claim, &format!("{namespace}-{number}")));
            }
            objects.push(claim);
        }
    }
    for number in 0..NODES {
        if rng.chance(80) {
            objects.push(csi_node(rng, number));
        }
    }
    objects
}

/// Only a pod that is not running can have a claim that is unbound or missing.
pub fn volumes(rng: &mut Rng, is_probe: bool) -> Vec<Value> {
    let claims = if is_probe { CLAIMS + 1 } else { BOUND };
    let mut volumes = rng.some(35, |rng| match rng.chance(85) {
        true => json!({"persistentVolumeClaim": {"claimName": format!("c{}", rng.u32(..claims))}}),
        false => json!({"awsElasticBlockStore": {"volumeID": volume_id(rng)}}),
    });
    for (number, volume) in volumes.iter_mut().enumerate() {
        volume["name"] = format!("v{number}").into();
    }
    volumes
}

fn volume_id(rng: &mut Rng) -> String {
    format!("vol-{}", rng.u32(..8))
}

fn class(name: &str, provisioner: &str, mode: &str) -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": mode,
    })
}

fn claim(rng: &mut Rng, namespace: &str, number: u32) -> Value {
    let selected = rng.maybe(15, |rng| any_node(rng).into());
    let classes = [
        "late", "late", "late", "zonal", "zonal", "in-tree", "at-once", "static", "gone",
    ];
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {
            "name": format!("c{number}"),
            "namespace": namespace,
            "annotations": {"volume.kubernetes.io/selected-node": selected},
        },
        "spec": {
            "accessModes": [if rng.chance(15) { "ReadWriteOncePod" } else { "ReadWriteOnce" }],
            "resources": {"requests": {"storage": "1Gi"}},
            "storageClassName": rng.pick(&classes),
        },
    })
}

/// Returns the volume.
fn bind(rng: &mut Rng, claim: &mut Value, name: &str) -> Value {
    claim["spec"]["volumeName"] = name.into();
    claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes".into();
    claim["status"] = json!({"phase": if rng.chance(4) { "Lost" } else { "Bound" }});
    let mut spec = json!({
        "capacity": {"storage": "1Gi"},
        "accessModes": claim["spec"]["accessModes"],
        "claimRef": {"namespace": claim["metadata"]["namespace"], "name": claim["metadata"]["name"]},
        "nodeAffinity": rng.maybe(35, |rng| json!({"required": constraints::node_selector(rng)})),
    });
    match rng.u32(..10) {
        0 => spec["awsElasticBlockStore"] = json!({"volumeID": volume_id(rng)}),
        1 => spec["hostPath"] = json!({"path": "/data"}),
        _ => spec["csi"] = json!({"driver": rng.pick(&DRIVERS), "volumeHandle": volume_id(rng)}),
    }
    let zones = rng.maybe(30, |rng| rng.pick(&["a", "b", "a__c"]).into());
    let metadata = json!({"name": name, "labels": {rng.pick(&[ZONE, BETA_ZONE]): zones}});
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
}

fn csi_node(rng: &mut Rng, number: usize) -> Value {
    let driver = |name: &&str| {
        let limit = rng.maybe(85, |rng| json!({"count": rng.u32(1..4)}));
        json!({"name": name, "nodeID": "id", "allocatable": limit})
    };
    let drivers: Vec<Value> = DRIVERS[1..].iter().map(driver).collect();
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "CSINode",
        "metadata": {"name": format!("n{number}")},
        "spec": {"drivers": drivers},
    })
}
