//! The calls that change something. Each is sent once, by the client that never retries.

use ebbtide_model::Name;
use ebbtide_model::cloud::AZ_REBALANCE;
use ebbtide_model::ports::PortResult;

use super::api::Api;

impl Api {
    pub async fn set_desired_capacity(&self, group: &str, desired: u32) -> PortResult<()> {
        let request = (self
            .writer
            .set_desired_capacity()
            .auto_scaling_group_name(group))
        .desired_capacity(desired.try_into().unwrap_or(i32::MAX))
        .honor_cooldown(false);
        self.call("autoscaling:SetDesiredCapacity", group, request.send())
            .await
            .map(drop)
    }

    pub async fn terminate(&self, instance: &str, decrement: bool) -> PortResult<()> {
        let request = (self.writer.terminate_instance_in_auto_scaling_group())
            .instance_id(instance)
            .should_decrement_desired_capacity(decrement);
        let action = "autoscaling:TerminateInstanceInAutoScalingGroup";
        self.call(action, instance, request.send()).await.map(drop)
    }

    pub async fn set_protection(&self, group: &str, ids: &[Name], on: bool) -> PortResult<()> {
        let request = (self
            .writer
            .set_instance_protection()
            .auto_scaling_group_name(group))
        .set_instance_ids(Some(ids.iter().map(Name::to_string).collect()))
        .protected_from_scale_in(on);
        self.call("autoscaling:SetInstanceProtection", group, request.send())
            .await
            .map(drop)
    }

    pub async fn set_new_instance_protection(&self, group: &str, on: bool) -> PortResult<()> {
        let request = (self
            .writer
            .update_auto_scaling_group()
            .auto_scaling_group_name(group))
        .new_instances_protected_from_scale_in(on);
        self.call("autoscaling:UpdateAutoScalingGroup", group, request.send())
            .await
            .map(drop)
    }

    /// The process is always named: an empty list would mean all of them.
    pub async fn set_az_rebalance_suspended(&self, group: &str, suspended: bool) -> PortResult<()> {
        if suspended {
            let request = self
                .writer
                .suspend_processes()
                .auto_scaling_group_name(group);
            let request = request.scaling_processes(AZ_REBALANCE);
            self.call("autoscaling:SuspendProcesses", group, request.send())
                .await
                .map(drop)
        } else {
            let request = self
                .writer
                .resume_processes()
                .auto_scaling_group_name(group);
            let request = request.scaling_processes(AZ_REBALANCE);
            self.call("autoscaling:ResumeProcesses", group, request.send())
                .await
                .map(drop)
        }
    }
}
