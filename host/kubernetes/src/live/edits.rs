//! Changes to raw JSON, which leave every field they do not name as it was.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ebbtide_model::ports::{Lease, NodeEdit, Status};
use ebbtide_model::{Timestamp, keys};
use serde_json::{Value, json};

use crate::wire;

const LAST_UPDATED: &str = "cluster-autoscaler.kubernetes.io/last-updated";
const STATUS_KEY: &str = "status";

/// Sets the field at `path`, making the objects on the way, or with `None` removes it.
fn set(object: &mut Value, path: &[&str], value: Option<Value>) {
    let Some((key, rest)) = path.split_first() else {
        return;
    };
    if value.is_some() && !object.is_object() {
        *object = json!({});
    }
    let Some(fields) = object.as_object_mut() else {
        return;
    };
    match (rest, value) {
        ([], Some(value)) => drop(fields.insert((*key).to_owned(), value)),
        ([], None) => drop(fields.remove(*key)),
        (_, None) if !fields.contains_key(*key) => {}
        (_, value) => set(fields.entry(*key).or_insert(Value::Null), rest, value),
    }
}

fn annotate(object: &mut Value, key: &str, value: Option<&str>) {
    set(
        object,
        &["metadata", "annotations", key],
        value.map(Value::from),
    );
}

pub fn version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().unwrap_or("")
}

pub fn edit_node(node: &mut Value, edit: &NodeEdit) {
    let mut taints = node["spec"]["taints"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    taints.retain(|taint| !(edit.remove_taints.iter()).any(|key| taint["key"] == key.as_str()));
    for taint in &edit.add_taints {
        let added = json!(wire::Taint {
            key: taint.key.clone(),
            value: wire::Text(taint.value.clone()),
            effect: taint.effect,
        });
        taints.retain(|t| (&t["key"], &t["effect"]) != (&added["key"], &added["effect"]));
        taints.push(added);
    }
    set(
        node,
        &["spec", "taints"],
        (!taints.is_empty()).then(|| taints.into()),
    );
    if let Some(cordoned) = edit.unschedulable {
        set(
            node,
            &["spec", "unschedulable"],
            cordoned.then_some(true.into()),
        );
    }
    for (key, value) in &edit.annotations {
        annotate(node, key, value.as_deref());
    }
}

pub fn read_status(map: &Value) -> Status {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let overflow = map["binaryData"][keys::STATE_OVERFLOW].as_str();
    Status {
        text: text(&map["data"][STATUS_KEY]),
        state: text(&map["metadata"]["annotations"][keys::GROUP_STATE]),
        overflow: overflow.and_then(|encoded| BASE64.decode(encoded).ok()),
    }
}

pub fn write_status(map: &mut Value, status: &Status, now: Timestamp) {
    set(
        map,
        &["data", STATUS_KEY],
        status.text.clone().map(Value::from),
    );
    annotate(map, keys::GROUP_STATE, status.state.as_deref());
    let overflow = status
        .overflow
        .as_ref()
        .map(|bytes| BASE64.encode(bytes).into());
    set(map, &["binaryData", keys::STATE_OVERFLOW], overflow);
    let in_go_format = now.strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string();
    annotate(map, LAST_UPDATED, Some(&in_go_format));
}

pub fn read_lease(lease: &Value) -> Lease {
    let spec = &lease["spec"];
    let count = |field: &str| spec[field].as_u64().and_then(|n| n.try_into().ok());
    let time = |field: &str| spec[field].as_str().and_then(|text| text.parse().ok());
    Lease {
        holder: spec["holderIdentity"].as_str().unwrap_or("").to_owned(),
        duration_seconds: count("leaseDurationSeconds").unwrap_or_default(),
        acquired: time("acquireTime").unwrap_or_default(),
        renewed: time("renewTime").unwrap_or_default(),
        transitions: count("leaseTransitions").unwrap_or_default(),
    }
}

pub fn write_lease(object: &mut Value, lease: &Lease) {
    // The API server takes exactly six decimals, and no duration of zero.
    let micro_time = |time: Timestamp| json!(format!("{time:.6}"));
    for (field, value) in [
        ("holderIdentity", json!(lease.holder)),
        ("leaseDurationSeconds", json!(lease.duration_seconds.max(1))),
        ("acquireTime", micro_time(lease.acquired)),
        ("renewTime", micro_time(lease.renewed)),
        ("leaseTransitions", json!(lease.transitions)),
    ] {
        set(object, &["spec", field], Some(value));
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_model::Taint;

    use super::*;

    #[test]
    fn a_node_edit_and_its_undoing_keep_fields_from_the_future() {
        let original = json!({
            "metadata": {"name": "n1", "annotations": {"theirs": "x"}},
            "spec": {
                "taints": [{"key": "theirs", "effect": "NoExecute", "timeAdded": "t", "new": 1}],
                "fromTheFuture": {"big": 9_007_199_254_740_993_u64},
            },
        });
        let taint = Taint::hard(Timestamp::UNIX_EPOCH);
        let mark = NodeEdit {
            add_taints: vec![taint.clone(), taint.clone()],
            unschedulable: Some(true),
            annotations: vec![("ours".into(), Some("y".into()))],
            ..NodeEdit::default()
        };
        let unmark = NodeEdit {
            remove_taints: vec![taint.key],
            unschedulable: Some(false),
            annotations: vec![("ours".into(), None)],
            ..NodeEdit::default()
        };

        let mut node = original.clone();
        edit_node(&mut node, &mark);
        let ours = json!({"key": keys::HARD_TAINT, "value": "0", "effect": "NoSchedule"});
        assert_eq!(
            node["spec"]["taints"],
            json!([original["spec"]["taints"][0], ours])
        );
        assert_eq!(node["spec"]["unschedulable"], true);
        edit_node(&mut node, &unmark);
        assert_eq!(node, original);
    }
}
