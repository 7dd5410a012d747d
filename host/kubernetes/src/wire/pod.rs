//! Pods and pod templates.

use ebbtide_model::Name;

use super::{Condition, LabelSelector, Metadata, NodeSelector, Present, Quantities, Text, TextMap};

wire! {
    struct Pod {
        metadata: Metadata,
        spec: PodSpec,
        status: PodStatus,
    }

    struct PodSpec {
        node_name: Text,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Quantities,
        node_selector: TextMap,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        host_network: bool,
        volumes: Vec<PodVolume>,
        priority: Option<i32>,
        priority_class_name: Text,
        preemption_policy: Name,
        scheduler_name: Name,
        scheduling_gates: Vec<Present>,
        resource_claims: Vec<Present>,
        termination_grace_period_seconds: Option<i64>,
    }

    struct Container {
        name: Text,
        restart_policy: Name,
        resources: Requirements,
        ports: Vec<Port>,
    }

    struct Requirements {
        requests: Quantities,
        limits: Quantities,
    }

    struct Port {
        container_port: u16,
        host_port: u16,
        #[serde(rename = "hostIP")]
        host_ip: Name,
        protocol: Name,
    }

    struct Affinity {
        node_affinity: NodeAffinity,
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
    }

    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<AffinityTerm>,
    }

    struct AffinityTerm {
        topology_key: Name,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<Name>,
        mismatch_label_keys: Vec<Name>,
        namespaces: Vec<Text>,
        namespace_selector: Option<LabelSelector>,
    }

    struct Toleration {
        key: Name,
        operator: Name,
        value: Text,
        effect: Name,
    }

    struct SpreadConstraint {
        topology_key: Name,
        when_unsatisfiable: Name,
        max_skew: u32,
        min_domains: u32,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<Name>,
        node_affinity_policy: Name,
        node_taints_policy: Name,
    }

    struct PodVolume {
        name: Text,
        empty_dir: Option<EmptyDir>,
        host_path: Option<Present>,
        persistent_volume_claim: Option<ClaimReference>,
        ephemeral: Option<Present>,
        aws_elastic_block_store: Option<EbsVolume>,
        gce_persistent_disk: Option<Present>,
        iscsi: Option<Present>,
        rbd: Option<Present>,
    }

    struct EmptyDir {
        medium: Name,
    }

    struct ClaimReference {
        claim_name: Text,
    }

    struct EbsVolume {
        #[serde(rename = "volumeID")]
        volume_id: Name,
    }

    struct PodStatus {
        phase: Name,
        conditions: Vec<Condition>,
        nominated_node_name: Name,
        /// Where an infeasible resize was reported before Kubernetes 1.33.
        resize: Name,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
    }

    struct ContainerStatus {
        name: Text,
        resources: Option<Requirements>,
        allocated_resources: Quantities,
    }
}

impl Container {
    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl EbsVolume {
    /// The `vol-…` of either `vol-…` or `aws://<zone>/vol-…`.
    pub fn id(&self) -> Name {
        self.volume_id.rsplit('/').next().unwrap_or("").into()
    }
}
