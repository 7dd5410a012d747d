//! The calls AWS answers, its refusals, and the log of writes.

use std::sync::Arc;

use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::{Name, Timestamp};

use crate::Truth;

/// The caller of writes that no controller made: a person, Terraform, a scaling policy.
pub const OUTSIDE: &str = "outside";

macro_rules! actions {
    ($($service:literal: [$($action:ident),+ $(,)?]),+ $(,)?) => {
        /// An API call, named as in IAM policies.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Action {
            $($($action),+),+
        }

        impl Action {
            pub const ALL: &[Self] = &[$($(Self::$action),+),+];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$action => stringify!($action)),+),+
                }
            }

            /// The prefix in IAM policies.
            pub fn service(self) -> &'static str {
                match self {
                    $($(Self::$action)|+ => $service),+
                }
            }
        }
    };
}

actions! {
    "autoscaling": [
        DescribeAutoScalingGroups,
        DescribeInstanceRefreshes,
        DescribeLaunchConfigurations,
        DescribePolicies,
        DescribeScalingActivities,
        DescribeScheduledActions,
        DescribeWarmPool,
        ResumeProcesses,
        SetDesiredCapacity,
        SetInstanceProtection,
        SuspendProcesses,
        TerminateInstanceInAutoScalingGroup,
        UpdateAutoScalingGroup,
    ],
    "ec2": [
        DescribeImages,
        DescribeInstances,
        DescribeInstanceTypes,
        DescribeLaunchTemplateVersions,
    ],
    "eks": [DescribeNodegroup],
}

impl Action {
    /// Of the calls above, those in the Cluster Autoscaler's documented IAM policy.
    pub const CLUSTER_AUTOSCALER: &[Self] = &[
        Self::DescribeAutoScalingGroups,
        Self::DescribeLaunchConfigurations,
        Self::DescribeScalingActivities,
        Self::SetDesiredCapacity,
        Self::TerminateInstanceInAutoScalingGroup,
        Self::DescribeImages,
        Self::DescribeInstanceTypes,
        Self::DescribeLaunchTemplateVersions,
        Self::DescribeNodegroup,
    ];

    /// As in IAM policies: `autoscaling:SetDesiredCapacity`.
    pub fn iam_name(self) -> String {
        format!("{}:{}", self.service(), self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    SetDesiredCapacity {
        group: Name,
        desired: u32,
    },
    Terminate {
        instance: Name,
        decrement: bool,
    },
    SetProtection {
        group: Name,
        instances: Vec<Name>,
        on: bool,
    },
    /// `UpdateAutoScalingGroup`: only the fields that are set change.
    Update {
        group: Name,
        min: Option<u32>,
        max: Option<u32>,
        protects_new_instances: Option<bool>,
    },
    /// `SuspendProcesses` or `ResumeProcesses`. No process means all of them.
    SetSuspended {
        group: Name,
        processes: Vec<Name>,
        suspended: bool,
    },
}

impl Write {
    pub fn action(&self) -> Action {
        match self {
            Self::SetDesiredCapacity { .. } => Action::SetDesiredCapacity,
            Self::Terminate { .. } => Action::TerminateInstanceInAutoScalingGroup,
            Self::SetProtection { .. } => Action::SetInstanceProtection,
            Self::Update { .. } => Action::UpdateAutoScalingGroup,
            Self::SetSuspended { suspended, .. } if *suspended => Action::SuspendProcesses,
            Self::SetSuspended { .. } => Action::ResumeProcesses,
        }
    }
}

/// A write that reached AWS, accepted or refused. Throttled and denied calls do not get so far.
#[derive(Clone, Debug)]
pub struct WriteRecord {
    pub caller: Name,
    pub write: Write,
    pub delivery: Delivery,
    pub sent: Timestamp,
    pub arrived: Timestamp,
    /// The group concerned when the caller sent the write. `None` if there is no such group.
    pub when_sent: Option<Arc<Truth>>,
    /// The same just before the write took effect.
    pub before: Option<Arc<Truth>>,
    pub result: Result<(), ApiError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// While the caller waited, though the reply may have been lost.
    Prompt,
    /// After the caller gave up waiting.
    Late,
    /// The network's second copy of a write that the caller sent once.
    Duplicate,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct ApiError {
    pub code: &'static str,
    pub message: String,
}

impl ApiError {
    pub(crate) const VALIDATION: &str = "ValidationError";
    pub(crate) const IN_PROGRESS: &str = "ScalingActivityInProgress";
    pub(crate) const THROTTLING: &str = "Throttling";
    pub(crate) const DENIED: &str = "AccessDenied";
    pub(crate) const CONTENTION: &str = "ResourceContention";
    /// Not AWS's: stands for a reply that never came.
    pub(crate) const NO_REPLY: &str = "NoReply";

    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }

    pub(crate) fn validation(message: impl Into<String>) -> Self {
        Self::new(Self::VALIDATION, message)
    }

    pub(crate) fn no_such_group(name: &str) -> Self {
        Self::validation(format!("AutoScalingGroup name not found - {name}"))
    }

    pub(crate) fn into_port_error(self, action: Action) -> PortError {
        let kind = match self.code {
            Self::THROTTLING | Self::IN_PROGRESS => ErrorKind::Busy,
            Self::DENIED => ErrorKind::Denied,
            Self::CONTENTION | Self::NO_REPLY => ErrorKind::Unknown,
            _ if self.message.contains("not found") => ErrorKind::NotFound,
            _ => ErrorKind::Refused,
        };
        PortError::new(kind, format!("{}: {self}", action.iam_name()))
    }
}
