//! Nodes.

use ebbtide_model::{Node, Taint};

use crate::intern::Interner;
use crate::wire;

pub fn node(node: &wire::Node, interner: &mut Interner) -> Node {
    let (metadata, status) = (&node.metadata, &node.status);
    let condition = |name| wire::condition(&status.conditions, name);
    let holds = |name| condition(name).is_some_and(wire::Condition::is_true);
    let taint = |taint: &wire::Taint| Taint {
        key: taint.key.clone(),
        value: taint.value.0.clone(),
        effect: taint.effect,
    };
    let allocatable = status.allocatable.as_ref().unwrap_or(&status.capacity);
    Node {
        name: interner.name(&metadata.name),
        uid: metadata.uid.0.clone(),
        version: metadata.resource_version.0.clone(),
        labels: interner.labels(&metadata.labels.0),
        annotations: interner.labels(&metadata.annotations),
        taints: node.spec.taints.iter().map(taint).collect(),
        unschedulable: node.spec.unschedulable,
        provider_id: node.spec.provider_id.clone(),
        capacity: status.capacity.resources(),
        allocatable: allocatable.resources(),
        ready: holds("Ready") && !holds("DiskPressure") && !holds("NetworkUnavailable"),
        created: metadata.creation_timestamp.unwrap_or_default(),
        deleting: metadata.deletion_timestamp.is_some(),
    }
}
