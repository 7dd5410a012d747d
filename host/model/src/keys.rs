//! Well-known label, annotation and taint keys.

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
/// Marks a GPU node before its device plugin has reported any GPU.
pub const ACCELERATOR: &str = "k8s.amazonaws.com/accelerator";
pub const GPU: &str = "nvidia.com/gpu";

/// The Cluster Autoscaler's `NoSchedule` taint for a node being removed.
pub const HARD_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
/// The Cluster Autoscaler's `PreferNoSchedule` taint for a node that will go.
pub const SOFT_TAINT: &str = "DeletionCandidateOfClusterAutoscaler";

pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const DAEMONSET_POD: &str = "cluster-autoscaler.kubernetes.io/daemonset-pod";
pub const ENABLE_DAEMONSET_EVICTION: &str = "cluster-autoscaler.kubernetes.io/enable-ds-eviction";
pub const POD_SCALE_UP_DELAY: &str = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
pub const DELAY_DELETION_PREFIX: &str = "delay-deletion.cluster-autoscaler.kubernetes.io/";
pub const STARTUP_TAINT_PREFIXES: [&str; 2] = [
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
];
pub const STATUS_TAINT_PREFIX: &str = "status-taint.cluster-autoscaler.kubernetes.io/";

/// Node annotation: when the node became unneeded. Also marks its soft taint as ours.
pub const UNNEEDED_SINCE: &str = "ebbtide.io/unneeded-since";
/// Node annotation: the removal under way, as JSON. Also marks its hard taint as ours.
pub const REMOVAL: &str = "ebbtide.io/removal";
/// Node annotation: what we have set on its instance and group, in case the state is lost.
pub const PROTECTION: &str = "ebbtide.io/protection";
/// Node annotation: whose the three above are, as `namespace/status-config-map`.
pub const INSTALL: &str = "ebbtide.io/install";
pub const OUR_NODE_ANNOTATIONS: [&str; 4] = [UNNEEDED_SINCE, REMOVAL, PROTECTION, INSTALL];
/// Status ConfigMap annotation: what is remembered about each group, as JSON.
pub const GROUP_STATE: &str = "ebbtide.io/state";
/// Status ConfigMap key: the same, compressed, when the annotation cannot take it.
pub const STATE_OVERFLOW: &str = "state.json.gz";

pub const POLICY_CONFIG_MAP: &str = "ebbtide-policy";
pub const PRIORITY_CONFIG_MAP: &str = "cluster-autoscaler-priority-expander";
