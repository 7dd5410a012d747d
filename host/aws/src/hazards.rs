//! Settings under which AWS resizes a group or removes its instances without being asked.

use ebbtide_model::cloud::{AZ_REBALANCE, LAUNCH};
use ebbtide_model::{Name, duration};

use crate::shapes::AutoScalingGroup;
use crate::{Inventory, template};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub group: Name,
    /// `AZRebalance`, `LaunchSuspended`, `MaxInstanceLifetime`, `LoadBalancerHealthCheck`,
    /// `Spot`, `CapacityRebalance`, `ScalingPolicy` or `ScheduledAction`.
    pub code: &'static str,
    pub problem: String,
    pub fix: &'static str,
}

pub(crate) fn of(inventory: &Inventory, group: &AutoScalingGroup) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    let mut report = |code, problem: &str, fix| {
        hazards.push(Hazard {
            group: Name::new(&group.auto_scaling_group_name),
            code,
            problem: problem.to_owned(),
            fix,
        });
    };
    if group.availability_zones.len() > 1 && !group.is_suspended(AZ_REBALANCE) {
        report(
            "AZRebalance",
            "it spans several zones, and AWS terminates instances undrained to keep them level",
            "pass --suspend-az-rebalance, or use one group per zone",
        );
    }
    if group.is_suspended(LAUNCH) {
        report(
            "LaunchSuspended",
            "its Launch process is suspended, so it cannot grow",
            "run aws autoscaling resume-processes --scaling-processes Launch on it",
        );
    }
    if let Some(seconds) = group.max_instance_lifetime.filter(|seconds| *seconds > 0) {
        let lifetime = duration::format(std::time::Duration::from_secs(seconds.into()));
        report(
            "MaxInstanceLifetime",
            &format!("AWS replaces its unprotected instances after {lifetime}, undrained"),
            "set its maximum instance lifetime to 0, or run a termination handler",
        );
    }
    let checks = group.health_check_type.as_deref().unwrap_or_default();
    if checks.contains("ELB") || checks.contains("VPC_LATTICE") {
        report(
            "LoadBalancerHealthCheck",
            "AWS replaces any instance that a load balancer finds unhealthy, even a protected one",
            "set its health check type to EC2",
        );
    }
    if uses_spot(inventory, group) {
        report(
            "Spot",
            "AWS can reclaim its Spot instances, even protected ones",
            "keep pods that must not be interrupted on an On-Demand group",
        );
    }
    if group.capacity_rebalance && group.nodegroup().is_none() {
        report(
            "CapacityRebalance",
            "AWS replaces its unprotected Spot instances ahead of an interruption, undrained",
            "run a termination handler, or turn Capacity Rebalancing off",
        );
    }
    hazards
}

fn uses_spot(inventory: &Inventory, group: &AutoScalingGroup) -> bool {
    let policy = group.mixed_instances_policy.as_ref();
    let distribution = policy.map(|policy| &policy.instances_distribution);
    let on_demand = distribution.and_then(|d| d.on_demand_percentage_above_base_capacity);
    on_demand.is_some_and(|percent| percent < 100)
        || template::launches(inventory, group)
            .iter()
            .any(|launch| launch.spot)
}
