//! Everything the flags decide. Defaults are the Cluster Autoscaler's.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::{Name, Pod};

const DEFAULT_GRACE_SECONDS: u32 = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub scale_up: ScaleUpSettings,
    pub scale_down: ScaleDownSettings,
    pub rules: RuleSettings,
    pub drain: DrainSettings,
    pub limits: Limits,
    pub health: HealthSettings,
    pub controller: ControllerSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleUpSettings {
    pub expanders: Vec<Expander>,
    pub new_pod_delay: Duration,
    /// Pods strictly below this priority cause no scale-up and need no place.
    pub expendable_priority_cutoff: i32,
    pub bypassed_schedulers: Vec<Name>,
    pub max_nodes_per_scale_up: u32,
    pub enforce_min_size: bool,
    /// Keep working when the whole cluster has no ready node.
    pub from_zero: bool,
    pub force_daemonsets: bool,
    pub balance_similar_groups: bool,
    pub balancing_ignore_labels: Vec<Name>,
    pub balancing_labels: Vec<Name>,
    pub memory_difference_ratio: f64,
    pub allocatable_difference_ratio: f64,
    pub free_difference_ratio: f64,
    pub initial_backoff: Duration,
    pub max_backoff: Duration,
    pub backoff_reset: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expander {
    LeastWaste,
    Priority,
    MostPods,
    LeastNodes,
    Random,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScaleDownSettings {
    pub enabled: bool,
    pub unready_enabled: bool,
    pub unneeded_time: Duration,
    pub unready_time: Duration,
    pub delay_after_add: Duration,
    pub delay_after_delete: Duration,
    pub delay_after_failure: Duration,
    /// Cooldowns apply per group.
    pub delay_is_local: bool,
    /// How long a node is left alone after the first drain of it that failed.
    pub recheck_timeout: Duration,
    pub max_parallel_removals: u32,
    pub max_parallel_drains: u32,
    /// Soft taints added per loop; zero turns them off.
    pub max_soft_taints_per_loop: u32,
    pub spread_pause_timeout: Duration,
    pub ignore_daemonsets_utilization: bool,
    pub ignore_mirror_pods_utilization: bool,
}

/// Flags that only plugins read.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleSettings {
    pub utilization_threshold: f64,
    pub gpu_utilization_threshold: f64,
    pub skip_nodes_with_local_storage: bool,
    pub skip_nodes_with_system_pods: bool,
    pub skip_nodes_with_custom_controller_pods: bool,
    pub blocking_system_pod_timeout: Duration,
    pub min_replica_count: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DrainSettings {
    /// `(priority, grace seconds)`, ascending. Pods leave band by band, lowest first, each
    /// in the highest band not above its priority. `--max-graceful-termination-sec` is one band.
    /// Zero seconds is no cap.
    pub grace_bands: Vec<(i32, u32)>,
    pub max_pod_eviction_time: Duration,
    pub cordon: bool,
    pub evict_daemons_from_empty_nodes: bool,
    pub evict_daemons_from_occupied_nodes: bool,
    pub delay_after_taint: Duration,
    pub deletion_delay_timeout: Duration,
}

impl DrainSettings {
    /// The pod's position in `grace_bands`.
    pub fn band(&self, pod: &Pod) -> usize {
        let mut bands = self.grace_bands.iter();
        let band = bands.rposition(|&(priority, _)| priority <= pod.spec.priority);
        band.unwrap_or(0)
    }

    /// The longest that a drain lets the pod take to stop, in seconds.
    pub fn grace_cap(&self, pod: &Pod) -> Option<u32> {
        let &(_, seconds) = self.grace_bands.get(self.band(pod))?;
        (seconds > 0).then_some(seconds)
    }

    /// The grace period that the pod is evicted with, in seconds.
    pub fn grace(&self, pod: &Pod) -> u32 {
        let own = pod.spec.grace_seconds.unwrap_or(DEFAULT_GRACE_SECONDS);
        own.min(self.grace_cap(pod).unwrap_or(u32::MAX))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    pub max_nodes: Option<u32>,
    pub cores: RangeInclusive<i64>,
    pub memory_gib: RangeInclusive<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HealthSettings {
    pub max_node_provision_time: Duration,
    /// How long after its creation an unready Node counts as still starting.
    pub max_node_startup_time: Duration,
    pub max_unready_percentage: f64,
    pub ok_unready_count: u32,
    pub startup_taints: Vec<Name>,
    pub startup_taint_prefixes: Vec<Name>,
    pub status_taints: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ControllerSettings {
    pub scan_interval: Duration,
    /// Plan and report, but write nothing and take no Lease.
    pub dry_run: bool,
    /// Whether the status ConfigMap carries the status text; it always carries group state.
    pub write_status: bool,
    /// Home of the status ConfigMap, the policy and the Lease.
    pub namespace: Name,
    pub status_config_map: Name,
    pub record_duplicated_events: bool,
    pub protection: Protection,
    pub aws_settle_time: Duration,
    pub suspend_az_rebalance: bool,
    /// `None` acts without a Lease.
    pub election: Option<ElectionSettings>,
}

impl ControllerSettings {
    /// What tells this install from another in the same cluster: where it keeps its state.
    pub fn install(&self) -> String {
        format!("{}/{}", self.namespace, self.status_config_map)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Pinned,
    All,
    Off,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ElectionSettings {
    pub lease_duration: Duration,
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

impl Default for ScaleUpSettings {
    fn default() -> Self {
        Self {
            expanders: vec![Expander::LeastWaste],
            new_pod_delay: Duration::ZERO,
            expendable_priority_cutoff: -10,
            bypassed_schedulers: Vec::new(),
            max_nodes_per_scale_up: 1000,
            enforce_min_size: false,
            from_zero: true,
            force_daemonsets: false,
            balance_similar_groups: false,
            balancing_ignore_labels: Vec::new(),
            balancing_labels: Vec::new(),
            memory_difference_ratio: 0.015,
            allocatable_difference_ratio: 0.05,
            free_difference_ratio: 0.05,
            initial_backoff: Duration::from_mins(5),
            max_backoff: Duration::from_mins(30),
            backoff_reset: Duration::from_hours(3),
        }
    }
}

impl Default for ScaleDownSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            unready_enabled: true,
            unneeded_time: Duration::from_mins(10),
            unready_time: Duration::from_mins(20),
            delay_after_add: Duration::from_mins(10),
            delay_after_delete: Duration::ZERO,
            delay_after_failure: Duration::from_mins(3),
            delay_is_local: false,
            recheck_timeout: Duration::from_mins(5),
            max_parallel_removals: 10,
            max_parallel_drains: 1,
            max_soft_taints_per_loop: 10,
            spread_pause_timeout: Duration::from_mins(5),
            ignore_daemonsets_utilization: false,
            ignore_mirror_pods_utilization: false,
        }
    }
}

impl Default for RuleSettings {
    fn default() -> Self {
        Self {
            utilization_threshold: 0.5,
            gpu_utilization_threshold: 0.5,
            skip_nodes_with_local_storage: true,
            skip_nodes_with_system_pods: true,
            skip_nodes_with_custom_controller_pods: true,
            blocking_system_pod_timeout: Duration::from_hours(1),
            min_replica_count: 0,
        }
    }
}

impl Default for DrainSettings {
    fn default() -> Self {
        Self {
            grace_bands: vec![(i32::MIN, 600)],
            max_pod_eviction_time: Duration::from_mins(2),
            cordon: true,
            evict_daemons_from_empty_nodes: false,
            evict_daemons_from_occupied_nodes: true,
            delay_after_taint: Duration::from_secs(5),
            deletion_delay_timeout: Duration::from_mins(2),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_nodes: None,
            cores: 0..=320_000,
            memory_gib: 0..=6_400_000,
        }
    }
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self {
            max_node_provision_time: Duration::from_mins(15),
            max_node_startup_time: Duration::from_mins(15),
            max_unready_percentage: 45.0,
            ok_unready_count: 3,
            startup_taints: Vec::new(),
            startup_taint_prefixes: Vec::new(),
            status_taints: Vec::new(),
        }
    }
}

impl Default for ControllerSettings {
    fn default() -> Self {
        Self {
            scan_interval: Duration::from_secs(10),
            dry_run: false,
            write_status: true,
            namespace: Name::new_static("kube-system"),
            status_config_map: Name::new_static("cluster-autoscaler-status"),
            record_duplicated_events: false,
            protection: Protection::Pinned,
            aws_settle_time: Duration::from_mins(2),
            suspend_az_rebalance: false,
            election: Some(ElectionSettings::default()),
        }
    }
}

impl Default for ElectionSettings {
    fn default() -> Self {
        Self {
            lease_duration: Duration::from_secs(15),
            renew_deadline: Duration::from_secs(10),
            retry_period: Duration::from_secs(2),
        }
    }
}
