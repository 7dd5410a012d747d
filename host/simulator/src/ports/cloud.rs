//! The `Cloud` port: the Auto Scaling model, with a note of what each process has read.

use async_trait::async_trait;
use ebbtide_model::cloud::{AZ_REBALANCE, Activity};
use ebbtide_model::ports::{Cloud, PortResult};
use ebbtide_model::{Group, Name};
use ebbtide_simulated_aws::Write;

use super::Ports;
use crate::intent::Intent;

#[async_trait]
impl Cloud for Ports {
    async fn groups(&self) -> PortResult<Vec<Group>> {
        let mut groups = self.aws.groups().await?;
        let world = &mut *self.stage.present();
        groups.retain(|group| !world.scene.conditions.unmanaged.contains(&group.name));
        world.checker.groups_listed(&world.scene, self.id, &groups);
        Ok(groups)
    }

    async fn group(&self, name: &str) -> PortResult<Group> {
        let group = self.aws.group(name).await?;
        let world = &mut *self.stage.present();
        world
            .checker
            .looks(self.id)
            .read_group(&group, world.scene.now);
        Ok(group)
    }

    async fn activities(&self, group: &str) -> PortResult<Vec<Activity>> {
        self.aws.activities(group).await
    }

    async fn is_refreshing(&self, group: &str) -> PortResult<bool> {
        self.aws.is_refreshing(group).await
    }

    async fn is_updating(&self, group: &str) -> PortResult<bool> {
        self.aws.is_updating(group).await
    }

    async fn running_instances(&self, group: &str) -> PortResult<Vec<Name>> {
        self.aws.running_instances(group).await
    }

    async fn set_desired_capacity(&self, group: &str, desired: u32) -> PortResult<()> {
        let write = Write::SetDesiredCapacity {
            group: group.into(),
            desired,
        };
        self.write(
            Intent::Aws(write),
            self.aws.set_desired_capacity(group, desired),
        )
        .await
    }

    async fn terminate(&self, instance: &str, decrement: bool) -> PortResult<()> {
        let write = Write::Terminate {
            instance: instance.into(),
            decrement,
        };
        self.write(Intent::Aws(write), self.aws.terminate(instance, decrement))
            .await
    }

    async fn set_protection(&self, group: &str, instances: &[Name], on: bool) -> PortResult<()> {
        let write = Write::SetProtection {
            group: group.into(),
            instances: instances.to_vec(),
            on,
        };
        self.write(
            Intent::Aws(write),
            self.aws.set_protection(group, instances, on),
        )
        .await
    }

    async fn set_new_instance_protection(&self, group: &str, on: bool) -> PortResult<()> {
        let write = Write::Update {
            group: group.into(),
            min: None,
            max: None,
            protects_new_instances: Some(on),
        };
        self.write(
            Intent::Aws(write),
            self.aws.set_new_instance_protection(group, on),
        )
        .await
    }

    async fn set_az_rebalance_suspended(&self, group: &str, suspended: bool) -> PortResult<()> {
        let write = Write::SetSuspended {
            group: group.into(),
            processes: vec![AZ_REBALANCE.into()],
            suspended,
        };
        self.write(
            Intent::Aws(write),
            self.aws.set_az_rebalance_suspended(group, suspended),
        )
        .await
    }
}
