//! Claims, volumes, storage classes and attach limits.

use ebbtide_model::Name;
use ebbtide_model::labels::{NodeSelector, NodeSelectorTerm, Operator, Requirement};
use ebbtide_model::storage::{AttachLimits, Claim, StorageClass, Volume};

use super::{non_empty, selector};
use crate::intern::Interner;
use crate::wire;

const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const IN_TREE_EBS: &str = "kubernetes.io/aws-ebs";
const EBS_DRIVER: Name = Name::new_static("ebs.csi.aws.com");

pub fn claim(claim: &wire::Claim) -> Claim {
    let (metadata, spec) = (&claim.metadata, &claim.spec);
    let annotation = |key| metadata.annotations.get(key).map(Name::from);
    let class = annotation(BETA_CLASS).unwrap_or_else(|| spec.storage_class_name.0.clone());
    Claim {
        volume: non_empty(&spec.volume_name),
        class: non_empty(&class),
        read_write_once_pod: spec.access_modes.iter().any(|m| m == "ReadWriteOncePod"),
        selected_node: annotation(SELECTED_NODE),
        unusable: claim.status.phase == "Lost" || metadata.deletion_timestamp.is_some(),
    }
}

pub fn volume(volume: &wire::Volume, interner: &mut Interner) -> Volume {
    let spec = &volume.spec;
    let csi = spec.csi.as_ref();
    let in_tree = spec.aws_elastic_block_store.as_ref();
    Volume {
        labels: interner.labels(&volume.metadata.labels.0),
        node_affinity: spec.node_affinity.required.as_ref().map(selector::nodes),
        csi: csi
            .map(|csi| (csi.driver.clone(), csi.volume_handle.0.clone()))
            .or_else(|| in_tree.map(|ebs| (EBS_DRIVER, ebs.id()))),
    }
}

pub fn class(class: &wire::StorageClass) -> StorageClass {
    let requirement = |label: &wire::TopologyLabel| Requirement {
        key: label.key.clone(),
        operator: Operator::In,
        values: selector::names(&label.values),
    };
    let term = |term: &wire::TopologyTerm| NodeSelectorTerm {
        labels: selector::canonical(term.match_label_expressions.iter().map(requirement)),
        name: Vec::new(),
    };
    let terms: Vec<_> = class.allowed_topologies.iter().map(term).collect();
    StorageClass {
        provisioner: match class.provisioner.as_str() {
            IN_TREE_EBS => EBS_DRIVER,
            _ => class.provisioner.clone(),
        },
        waits_for_first_consumer: class.volume_binding_mode == "WaitForFirstConsumer",
        allowed_topologies: (!terms.is_empty()).then_some(NodeSelector(terms)),
    }
}

pub fn attach_limits(node: &wire::CsiNode) -> AttachLimits {
    let limit = |d: &wire::CsiDriver| Some((d.name.clone(), d.allocatable.count?));
    node.spec.drivers.iter().filter_map(limit).collect()
}
