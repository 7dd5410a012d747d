//! Claims, volumes and attach limits.

use std::collections::BTreeMap;

use crate::labels::NodeSelector;
use crate::{Labels, Name};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Storage {
    /// By namespace and name.
    pub claims: BTreeMap<(Name, Name), Claim>,
    pub volumes: BTreeMap<Name, Volume>,
    pub classes: BTreeMap<Name, StorageClass>,
    /// By node name, from CSINode objects.
    pub attach_limits: BTreeMap<Name, AttachLimits>,
}

/// Volumes a node can attach, per CSI driver. A driver that is not listed has no limit.
pub type AttachLimits = Vec<(Name, u32)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    /// The volume it is bound to.
    pub volume: Option<Name>,
    pub class: Option<Name>,
    pub read_write_once_pod: bool,
    /// The node that provisioning has already been started for.
    pub selected_node: Option<Name>,
    /// Lost, or being deleted.
    pub unusable: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volume {
    pub labels: Labels,
    pub node_affinity: Option<NodeSelector>,
    /// The CSI driver and volume handle; in-tree EBS volumes count as their CSI driver's.
    pub csi: Option<(Name, Name)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StorageClass {
    pub provisioner: Name,
    pub waits_for_first_consumer: bool,
    pub allowed_topologies: Option<NodeSelector>,
}
