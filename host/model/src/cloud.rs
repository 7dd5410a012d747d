//! Auto Scaling groups and their instances.

use std::sync::Arc;
use std::time::Duration;

use crate::storage::AttachLimits;
use crate::{Labels, Name, Resources, Taint, Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub name: Name,
    /// The group's own minimum, or a higher one from `--nodes`.
    pub min: u32,
    /// The group's own maximum, or a lower one from `--nodes`.
    pub max: u32,
    pub desired: u32,
    pub zones: Vec<Name>,
    /// Sorted by ID. Its length is not the group's size: see [`Group::live`].
    pub instances: Vec<Instance>,
    pub protects_new_instances: bool,
    pub suspended_processes: Vec<Name>,
    pub tags: Labels,
    pub options: GroupOptions,
    /// What a new node would look like, judging by AWS alone.
    pub template: Option<Arc<NodeTemplate>>,
    /// Why the group must be left alone: weights, another capacity type, deletion.
    pub unsupported: Option<String>,
    /// Things set aside while reading it: a malformed tag, a missing launch template.
    pub problems: Vec<String>,
}

impl Group {
    /// Instances that count towards the desired capacity.
    pub fn live(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|i| i.lifecycle.is_live())
    }

    pub fn live_count(&self) -> u32 {
        self.live().count() as u32
    }

    pub fn instance(&self, id: &str) -> Option<&Instance> {
        let found = self.instances.binary_search_by(|i| i.id.as_str().cmp(id));
        found.ok().map(|at| &self.instances[at])
    }

    pub fn is_suspended(&self, process: &str) -> bool {
        self.suspended_processes.iter().any(|p| p == process)
    }

    /// Whether AWS replaces instances by itself to keep the zones level.
    pub fn rebalances_zones(&self) -> bool {
        self.zones.len() > 1 && !self.is_suspended(AZ_REBALANCE)
    }
}

pub const AZ_REBALANCE: &str = "AZRebalance";
pub const LAUNCH: &str = "Launch";

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: Name,
    pub zone: Name,
    pub lifecycle: Lifecycle,
    pub protected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    /// `Pending*`: it counts, but cannot be protected yet.
    Pending,
    InService,
    /// `Terminating*`, `Terminated`, `Detaching` or `Detached`.
    Leaving,
    /// Standby, a warm pool, or a state we do not know: not capacity, and never touched.
    Aside,
}

impl Lifecycle {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Pending | Self::InService)
    }
}

/// Overrides of flags, from `k8s.io/cluster-autoscaler/node-template/autoscaling-options/` tags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupOptions {
    pub utilization_threshold: Option<f64>,
    pub gpu_utilization_threshold: Option<f64>,
    pub unneeded_time: Option<Duration>,
    pub unready_time: Option<Duration>,
    pub ignore_daemonsets_utilization: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeTemplate {
    /// Without a hostname. Zone labels name the group's first zone.
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub attach_limits: AttachLimits,
    /// The group launches several instance types and this describes the smallest, so a
    /// live node may be roomier than the next one.
    pub mixed: bool,
}

/// An entry of a group's scaling history.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    pub id: Name,
    pub kind: ActivityKind,
    pub status: ActivityStatus,
    pub instance: Option<Name>,
    pub started: Timestamp,
    pub cause: String,
    /// AWS's explanation of a failure.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivityKind {
    Launch,
    Terminate,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivityStatus {
    /// Any status that is not final, known or not.
    Open,
    Successful,
    /// Failed or cancelled.
    Failed,
}
