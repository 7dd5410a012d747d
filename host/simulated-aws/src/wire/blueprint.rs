//! What a group launches. The model itself has no need to know; clients on the wire ask.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Blueprint {
    pub source: Source,
    /// Of the root volume.
    pub disk_gib: u32,
    pub windows: bool,
    /// Makes it the group of an EKS managed node group of the same name.
    pub nodegroup: Option<Nodegroup>,
    /// Names only: they never act.
    pub scaling_policies: Vec<String>,
    /// Names only: they never act.
    pub scheduled_actions: Vec<String>,
}

/// Where the group's instance type is to be found.
#[derive(Clone, Debug)]
pub enum Source {
    LaunchTemplate(&'static str),
    LaunchConfiguration(&'static str),
    /// A mixed instances policy.
    Overrides(Vec<&'static str>),
    /// Attribute-based selection.
    AtLeast {
        cpus: u32,
        memory_mib: u32,
    },
    /// A launch template that no longer exists.
    Deleted,
}

#[derive(Clone, Debug, Default)]
pub struct Nodegroup {
    pub labels: BTreeMap<String, String>,
    /// Key, value and effect, the last as EKS writes it: `NO_SCHEDULE`.
    pub taints: Vec<[String; 3]>,
    pub updating: bool,
}

impl Blueprint {
    pub fn of(source: Source) -> Self {
        Self {
            source,
            disk_gib: 100,
            windows: false,
            nodegroup: None,
            scaling_policies: Vec::new(),
            scheduled_actions: Vec::new(),
        }
    }
}

impl Default for Blueprint {
    fn default() -> Self {
        Self::of(Source::LaunchTemplate("m5.xlarge"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub name: &'static str,
    pub architecture: &'static str,
    pub cpus: u32,
    pub memory_gib: u32,
    pub gpus: u32,
    pub interfaces: u32,
    pub addresses_per_interface: u32,
}

const fn hardware(name: &'static str, cpus: u32, memory_gib: u32, network: (u32, u32)) -> Hardware {
    Hardware {
        name,
        architecture: "x86_64",
        cpus,
        memory_gib,
        gpus: 0,
        interfaces: network.0,
        addresses_per_interface: network.1,
    }
}

/// All that the simulated Region offers.
pub const INSTANCE_TYPES: &[Hardware] = &[
    hardware("c5.xlarge", 4, 8, (4, 15)),
    hardware("m5.large", 2, 8, (3, 10)),
    hardware("m5.xlarge", 4, 16, (4, 15)),
    hardware("m5.2xlarge", 8, 32, (4, 15)),
    hardware("m5.4xlarge", 16, 64, (8, 30)),
    Hardware {
        architecture: "arm64",
        ..hardware("m6g.xlarge", 4, 16, (4, 15))
    },
    Hardware {
        gpus: 1,
        ..hardware("g4dn.xlarge", 4, 16, (3, 10))
    },
];

/// Identifiers carry what a later look-up needs, so that the server keeps no table of them.
pub(super) fn template_id(group: &str) -> String {
    format!("lt-{group}")
}

pub(super) const ROOT_DEVICE: &str = "/dev/xvda";
pub(super) const LINUX_IMAGE: &str = "ami-00000000000000001";
pub(super) const WINDOWS_IMAGE: &str = "ami-00000000000000002";
/// Base64 of "cluster-join-secret": clients must not keep it.
pub(super) const USER_DATA: &str = "Y2x1c3Rlci1qb2luLXNlY3JldA==";

impl Blueprint {
    pub(super) fn image(&self) -> &'static str {
        if self.windows {
            WINDOWS_IMAGE
        } else {
            LINUX_IMAGE
        }
    }
}
