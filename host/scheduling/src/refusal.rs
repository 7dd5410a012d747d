//! Why a node will not take a pod.

use std::fmt;

use ebbtide_model::Name;

/// Displays as a short phrase about the node, such as "not enough cpu". Names in it are
/// users' text, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Refusal {
    /// The pod has a constraint that is not modelled.
    Unmodelled(Name),
    Gated,
    /// The node was closed or deleted in this placement.
    Leaving,
    Cordoned,
    /// The key of a taint that the pod does not tolerate.
    Taint(Name),
    NodeAffinity,
    HostPort(u16),
    /// The resource that the node has too little of; `pods` for its pod slots.
    Insufficient(Name),
    /// An inline EBS volume that another pod on the node uses.
    VolumeInUse(Name),
    /// A ReadWriteOncePod claim that another pod uses.
    ClaimInUse(Name),
    /// The CSI driver that can attach no more volumes to the node.
    AttachLimit(Name),
    /// A claim that is missing, lost or being deleted, or whose volume is missing.
    ClaimUnusable(Name),
    /// A claim that has no volume, and that placing the pod will not provision.
    ClaimUnbound(Name),
    /// A claim whose volume is, or would be provisioned, out of the node's reach.
    VolumeAffinity(Name),
    /// A claim whose volume is labelled with another zone or region.
    VolumeZone(Name),
    /// The topology key of a spread constraint, which the node lacks.
    MissingTopologyKey(Name),
    /// A position in the pod's `spec.spread`.
    Spread {
        constraint: u32,
    },
    PodAffinity,
    PodAntiAffinity,
    /// The anti-affinity of a pod that is already there.
    ExistingAntiAffinity,
}

impl Refusal {
    /// The kube-scheduler plugin that would refuse, or `Unmodelled`.
    pub fn filter(&self) -> &'static str {
        match self {
            Self::Unmodelled(_) => "Unmodelled",
            Self::Gated => "SchedulingGates",
            Self::Leaving | Self::Cordoned => "NodeUnschedulable",
            Self::Taint(_) => "TaintToleration",
            Self::NodeAffinity => "NodeAffinity",
            Self::HostPort(_) => "NodePorts",
            Self::Insufficient(_) => "NodeResourcesFit",
            Self::VolumeInUse(_) | Self::ClaimInUse(_) => "VolumeRestrictions",
            Self::AttachLimit(_) => "NodeVolumeLimits",
            Self::ClaimUnusable(_) | Self::ClaimUnbound(_) | Self::VolumeAffinity(_) => {
                "VolumeBinding"
            }
            Self::VolumeZone(_) => "VolumeZone",
            Self::MissingTopologyKey(_) | Self::Spread { .. } => "PodTopologySpread",
            Self::PodAffinity | Self::PodAntiAffinity | Self::ExistingAntiAffinity => {
                "InterPodAffinity"
            }
        }
    }

    /// Whether the fault lies with the pod alone, so that every node refuses it, new or old.
    pub fn holds_everywhere(&self) -> bool {
        matches!(
            self,
            Self::Unmodelled(_)
                | Self::Gated
                | Self::ClaimInUse(_)
                | Self::ClaimUnusable(_)
                | Self::ClaimUnbound(_)
        )
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmodelled(what) => write!(f, "placement by {what} is not modelled"),
            Self::Gated => f.write_str("scheduling gates not lifted"),
            Self::Leaving => f.write_str("being removed"),
            Self::Cordoned => f.write_str("cordoned"),
            Self::Taint(key) => write!(f, "untolerated taint {key}"),
            Self::NodeAffinity => f.write_str("node selector or affinity not matched"),
            Self::HostPort(port) => write!(f, "host port {port} in use"),
            Self::Insufficient(resource) if resource == "pods" => f.write_str("no free pod slot"),
            Self::Insufficient(resource) => write!(f, "not enough {resource}"),
            Self::VolumeInUse(id) => write!(f, "volume {id} in use"),
            Self::ClaimInUse(claim) => write!(f, "ReadWriteOncePod claim {claim} in use"),
            Self::AttachLimit(driver) => write!(f, "attach limit of {driver} reached"),
            Self::ClaimUnusable(claim) => write!(f, "claim {claim} or its volume is missing"),
            Self::ClaimUnbound(claim) => write!(f, "claim {claim} is not bound"),
            Self::VolumeAffinity(claim) => write!(f, "volume of claim {claim} out of reach"),
            Self::VolumeZone(claim) => write!(f, "volume of claim {claim} in another zone"),
            Self::MissingTopologyKey(key) => write!(f, "no {key} label to spread by"),
            Self::Spread { .. } => f.write_str("topology spread would be skewed"),
            Self::PodAffinity => f.write_str("pod affinity not met"),
            Self::PodAntiAffinity => f.write_str("pod anti-affinity"),
            Self::ExistingAntiAffinity => f.write_str("another pod's anti-affinity"),
        }
    }
}
