//! Every IAM action that Ebbtide uses.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Right {
    /// As in a policy: `autoscaling:SetDesiredCapacity`.
    pub action: &'static str,
    pub writes: bool,
    /// Whether the Cluster Autoscaler's documented policy grants it.
    pub in_cluster_autoscaler_policy: bool,
    /// What is lost without it, as a sentence without its full stop.
    pub without: &'static str,
}

const fn usual(action: &'static str, without: &'static str) -> Right {
    Right {
        action,
        writes: false,
        in_cluster_autoscaler_policy: true,
        without,
    }
}

const fn extra(action: &'static str, without: &'static str) -> Right {
    Right {
        in_cluster_autoscaler_policy: false,
        ..usual(action, without)
    }
}

const fn write(right: Right) -> Right {
    Right {
        writes: true,
        ..right
    }
}

#[rustfmt::skip]
pub const RIGHTS: &[Right] = &[
    usual("autoscaling:DescribeAutoScalingGroups", "nothing works"),
    write(usual("autoscaling:SetDesiredCapacity", "no group grows")),
    write(usual("autoscaling:TerminateInstanceInAutoScalingGroup", "no group shrinks")),
    usual("autoscaling:DescribeScalingActivities", "failed launches show only as timeouts, and capacity that never comes is not withdrawn"),
    usual("autoscaling:DescribeLaunchConfigurations", "a group with a launch configuration needs resource tags to grow from zero"),
    usual("ec2:DescribeLaunchTemplateVersions", "a group with a launch template may need resource tags to grow from zero"),
    usual("ec2:DescribeInstanceTypes", "every group needs resource tags to grow from zero"),
    usual("ec2:DescribeImages", "an empty group is taken to run Linux unless a tag or EKS says otherwise"),
    usual("eks:DescribeNodegroup", "an empty managed node group's labels and taints are unknown, and so are its updates"),
    write(extra("autoscaling:SetInstanceProtection", "AWS may pick the node of a pod that must stay, and capacity that never comes is not withdrawn")),
    write(extra("autoscaling:UpdateAutoScalingGroup", "new instances start unprotected, so capacity that never comes is not withdrawn")),
    extra("ec2:DescribeInstances", "capacity that never comes is not withdrawn"),
    extra("autoscaling:DescribeInstanceRefreshes", "an instance refresh is noticed only from the group's activities"),
    write(extra("autoscaling:SuspendProcesses", "--suspend-az-rebalance has no effect")),
    write(extra("autoscaling:ResumeProcesses", "cleanup cannot undo --suspend-az-rebalance")),
    extra("autoscaling:DescribeWarmPool", "Nodes of warm-pool instances show as unmanaged"),
    extra("autoscaling:DescribePolicies", "doctor cannot look for scaling policies"),
    extra("autoscaling:DescribeScheduledActions", "doctor cannot look for scheduled actions"),
];
