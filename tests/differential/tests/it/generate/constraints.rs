//! Selectors, affinity, spread and tolerations.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Dice, VALUES, ZONE, any_node};

const TOPOLOGIES: [&str; 3] = ["kubernetes.io/hostname", ZONE, "rack"];

pub fn pod_labels(rng: &mut Rng) -> Value {
    let mut labels = json!({"app": rng.pick(&VALUES), "revision": rng.pick(&["1", "2"])});
    if rng.bool() {
        labels["tier"] = rng.pick(&VALUES).into();
    }
    labels
}

pub fn pod_selector(rng: &mut Rng) -> Value {
    match rng.u32(..20) {
        0 => Value::Null,
        1 => json!({}),
        2..=13 => json!({"matchLabels": {"app": rng.pick(&VALUES)}}),
        _ => json!({"matchExpressions": rng.some(100, |rng| {
            let key = rng.pick(&["app", "tier"]);
            requirement(rng, key)
        })}),
    }
}

fn requirement(rng: &mut Rng, key: &str) -> Value {
    let operator = rng.pick(&["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"]);
    let listed = if operator.ends_with("In") { 100 } else { 0 };
    let values = rng.some(listed, |rng| rng.pick(&VALUES).into());
    json!({"key": key, "operator": operator, "values": values})
}

pub fn node_selector(rng: &mut Rng) -> Value {
    let expression = |rng: &mut Rng| match rng.chance(70) {
        true => requirement(rng, ZONE),
        false => {
            let bound = rng.u32(..4).to_string();
            json!({"key": "rack", "operator": rng.pick(&["Gt", "Lt"]), "values": [bound]})
        }
    };
    let terms = rng.some(
        100,
        |rng| json!({"matchExpressions": rng.some(95, expression)}),
    );
    json!({"nodeSelectorTerms": terms})
}

/// Few running pods have anti-affinity, or it would be the only refusal ever seen.
pub fn affinity(rng: &mut Rng, anti_affinity_chance: u32) -> Value {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let node_affinity = |rng: &mut Rng| {
        let mut selector = node_selector(rng);
        selector["nodeSelectorTerms"][0]["matchFields"] = rng.maybe(20, |rng| {
            let (operator, name) = (rng.pick(&["In", "NotIn"]), any_node(rng));
            json!([{"key": "metadata.name", "operator": operator, "values": [name]}])
        });
        json!({REQUIRED: selector})
    };
    json!({
        "nodeAffinity": rng.maybe(15, node_affinity),
        "podAffinity": {REQUIRED: rng.some(20, term)},
        "podAntiAffinity": {REQUIRED: rng.some(anti_affinity_chance, term)},
    })
}

fn term(rng: &mut Rng) -> Value {
    let namespace_selector = |rng: &mut Rng| match rng.u32(..3) {
        0 => json!({}),
        1 => json!({"matchLabels": {"kubernetes.io/metadata.name": "two"}}),
        _ => json!({"matchExpressions": [requirement(rng, "team")]}),
    };
    let mut term = json!({
        "topologyKey": rng.pick(&TOPOLOGIES),
        "labelSelector": pod_selector(rng),
        "namespaces": rng.some(20, |rng| rng.pick(&["one", "two"]).into()),
        "namespaceSelector": rng.maybe(25, namespace_selector),
    });
    if !term["labelSelector"].is_null() && rng.chance(25) {
        term[rng.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["revision"]);
    }
    term
}

pub fn spread(rng: &mut Rng) -> Value {
    let mut keys = TOPOLOGIES;
    rng.shuffle(&mut keys);
    let count = rng.pick(&[0, 0, 0, 1, 1, 2]);
    let constraint = |key: &&str| {
        let policy = |rng: &mut Rng| rng.pick(&[None, Some("Honor"), Some("Ignore")]);
        let (is_hard, selector) = (rng.chance(90), pod_selector(rng));
        json!({
            "topologyKey": key,
            "maxSkew": rng.pick(&[1, 1, 2]),
            "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
            "minDomains": rng.maybe(if is_hard { 25 } else { 0 }, |rng| rng.u32(2..6).into()),
            "matchLabelKeys": rng.maybe(if selector.is_null() { 0 } else { 25 }, |_| json!(["revision"])),
            "labelSelector": selector,
            "nodeAffinityPolicy": policy(rng),
            "nodeTaintsPolicy": policy(rng),
        })
    };
    keys[..count].iter().map(constraint).collect()
}

pub fn toleration(rng: &mut Rng) -> Value {
    let effect = rng.pick(&[None, None, Some("NoSchedule"), Some("NoExecute")]);
    let key = rng.pick(&["a", "b", "c", "node.kubernetes.io/unschedulable"]);
    match rng.u32(..4) {
        0 => json!({"operator": "Exists", "effect": effect}),
        1 => json!({"key": key, "operator": "Exists", "effect": effect}),
        _ => json!({"key": key, "value": rng.pick(&["", "x"]), "effect": effect}),
    }
}
