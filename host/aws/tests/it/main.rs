mod documents;
#[cfg(feature = "sdk")]
mod live;
#[cfg(feature = "sdk")]
mod moto;
mod templates;

use ebbtide_aws::{Inventory, Selection};
use ebbtide_model::Group;
use serde_json::{Value, json};

const GIB: i64 = 1 << 30;

/// An empty group `web` that launches from the template `web`, with `changes` on top.
fn described(changes: Value) -> Value {
    let group = json!({
        "AutoScalingGroupName": "web",
        "MinSize": 0,
        "MaxSize": 10,
        "DesiredCapacity": 0,
        "AvailabilityZones": ["eu-west-1b", "eu-west-1a"],
        "LaunchTemplate": {"LaunchTemplateName": "web", "LaunchTemplateId": "lt-1"},
        "Instances": [],
    });
    changed(group, changes)
}

fn changed(mut object: Value, changes: Value) -> Value {
    let changes = changes.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(changes);
    object
}

/// Keys follow `k8s.io/cluster-autoscaler/node-template/`.
fn template_tags(tags: &[(&str, &str)]) -> Value {
    let key = |key| format!("k8s.io/cluster-autoscaler/node-template/{key}");
    tags.iter()
        .map(|(k, v)| json!({"Key": key(k), "Value": v}))
        .collect()
}

fn inventory(documents: &[Value]) -> Inventory {
    let mut inventory = Inventory::default();
    for document in documents {
        assert!(inventory.add("dump.json", document).unwrap());
    }
    inventory
}

/// Also checks that a snapshot of the same documents gives the same group.
fn read(changes: Value, others: &[Value]) -> Group {
    let listing = json!({"AutoScalingGroups": [described(changes)]});
    let read = inventory(&[&[listing], others].concat());
    let mut groups = read.groups(&Selection::default());
    assert_eq!(
        inventory(&read.to_documents()).groups(&Selection::default()),
        groups
    );
    groups.remove(0)
}

#[track_caller]
fn assert_says(texts: &[String], expected: &[&str]) {
    let all_match = texts
        .iter()
        .zip(expected)
        .all(|(text, words)| text.contains(words));
    assert!(
        texts.len() == expected.len() && all_match,
        "{texts:#?} is not {expected:#?}"
    );
}
