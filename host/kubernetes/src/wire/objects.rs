//! Every kind but the pod.

use std::collections::BTreeMap;

use ebbtide_model::{Name, TaintEffect};
use serde::{Deserialize, Serialize};

use super::{Condition, EbsVolume, LabelSelector, Metadata, NodeSelector, Pod, Quantities, Text};
use crate::Amount;

wire! {
    struct Node {
        metadata: Metadata,
        spec: NodeSpec,
        status: NodeStatus,
    }

    struct NodeSpec {
        #[serde(rename = "providerID")]
        provider_id: Name,
        unschedulable: bool,
        taints: Vec<Taint>,
    }

    /// Only a Node's provider ID, which must be found even if the rest is unreadable.
    struct Registration {
        spec: RegistrationSpec,
    }

    struct RegistrationSpec {
        #[serde(rename = "providerID")]
        provider_id: Name,
    }

    struct NodeStatus {
        capacity: Quantities,
        allocatable: Option<Quantities>,
        conditions: Vec<Condition>,
    }

    struct Budget {
        api_version: Name,
        metadata: Metadata,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Option<Amount>,
        max_unavailable: Option<Amount>,
        unhealthy_pod_eviction_policy: Name,
    }

    struct BudgetStatus {
        observed_generation: i64,
        disruptions_allowed: Option<i32>,
        current_healthy: i32,
        desired_healthy: i32,
        expected_pods: Option<i32>,
    }

    /// A workload without its template: its pods speak for themselves.
    struct Scaled {
        metadata: Metadata,
        spec: ScaledSpec,
    }

    struct ScaledSpec {
        replicas: Option<u32>,
    }

    struct Templated {
        metadata: Metadata,
        spec: TemplatedSpec,
    }

    struct TemplatedSpec {
        replicas: Option<u32>,
        parallelism: Option<u32>,
        template: Option<Pod>,
        volume_claim_templates: Vec<Claim>,
    }

    struct Namespace {
        metadata: Metadata,
    }

    struct Claim {
        metadata: Metadata,
        spec: ClaimSpec,
        status: ClaimStatus,
    }

    struct ClaimSpec {
        volume_name: Text,
        storage_class_name: Text,
        access_modes: Vec<Name>,
    }

    struct ClaimStatus {
        phase: Name,
    }

    struct Volume {
        metadata: Metadata,
        spec: VolumeSpec,
    }

    struct VolumeSpec {
        node_affinity: VolumeAffinity,
        csi: Option<CsiVolume>,
        aws_elastic_block_store: Option<EbsVolume>,
    }

    struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    struct CsiVolume {
        driver: Name,
        volume_handle: Text,
    }

    struct StorageClass {
        metadata: Metadata,
        provisioner: Name,
        volume_binding_mode: Name,
        allowed_topologies: Vec<TopologyTerm>,
    }

    struct TopologyTerm {
        match_label_expressions: Vec<TopologyLabel>,
    }

    struct TopologyLabel {
        key: Name,
        values: Vec<Text>,
    }

    struct CsiNode {
        metadata: Metadata,
        spec: CsiNodeSpec,
    }

    struct CsiNodeSpec {
        drivers: Vec<CsiDriver>,
    }

    struct CsiDriver {
        name: Name,
        allocatable: CsiAllocatable,
    }

    struct CsiAllocatable {
        count: Option<u32>,
    }

    struct ConfigMap {
        metadata: Metadata,
        data: BTreeMap<String, Text>,
        binary_data: BTreeMap<String, Text>,
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "an object")]
pub struct Taint {
    pub key: Name,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub value: Text,
    #[serde(with = "Effect")]
    pub effect: TaintEffect,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "TaintEffect")]
enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}
