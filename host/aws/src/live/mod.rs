//! The `Cloud` port on the AWS SDK.

mod activities;
mod api;
mod cache;
mod cloud_config;
mod connect;
mod doctor;
mod errors;
mod from_sdk;
mod lookups;
mod whole_replies;
mod writes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use ebbtide_model::cloud::Activity;
use ebbtide_model::ports::{Cloud, ErrorKind, PortError, PortResult};
use ebbtide_model::{Group, Name};

use crate::shapes::AutoScalingGroup;
use crate::{Inventory, Selection, group};
use api::Api;
pub use connect::{CallHook, Config, ConnectError};
pub use doctor::{Access, Probe};
use lookups::Lookups;

pub struct AwsCloud {
    api: Arc<Api>,
    region: String,
    selection: Selection,
    lookups: Lookups,
    /// The EKS cluster and node group behind each group, as last read.
    owners: Mutex<BTreeMap<String, Option<(String, String)>>>,
    /// What has been said about the selection, so that it is said once.
    warned: Mutex<Vec<String>>,
}

impl AwsCloud {
    pub fn region(&self) -> &str {
        &self.region
    }

    /// The managed groups, read afresh, with all they refer to.
    pub async fn inventory(&self) -> PortResult<Inventory> {
        let mut inventory = Inventory::default();
        let mut groups = self.api.groups_tagged(&self.selection.tags).await?;
        // The filter's wildcards and AWS's imitations may match more than was asked for.
        groups.retain(|group| self.selection.includes(group));
        let named = self.selection.named.iter().map(|named| named.name.as_str());
        let is_new = |name: &&str| groups.iter().all(|g| g.auto_scaling_group_name != *name);
        let undiscovered: Vec<_> = named.filter(is_new).collect();
        groups.extend(self.api.groups_named(&undiscovered).await?);
        *lock(&self.owners) = groups.iter().map(owner).collect();
        inventory.add_groups(groups);
        self.lookups.complete(&mut inventory).await;
        Ok(inventory)
    }

    async fn describe(&self, name: &str) -> PortResult<AutoScalingGroup> {
        let found = self.api.groups_named(&[name]).await?.pop();
        let absent = || format!("the Auto Scaling group {name:?} does not exist");
        found.ok_or_else(|| PortError::new(ErrorKind::NotFound, absent()))
    }
}

fn owner(group: &AutoScalingGroup) -> (String, Option<(String, String)>) {
    let nodegroup = group.nodegroup().map(|(c, n)| (c.to_owned(), n.to_owned()));
    (group.auto_scaling_group_name.clone(), nodegroup)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[async_trait]
impl Cloud for AwsCloud {
    async fn groups(&self) -> PortResult<Vec<Group>> {
        let groups = self.inventory().await?.groups(&self.selection);
        let warnings = self.selection.unmatched(&groups);
        let mut warned = lock(&self.warned);
        for warning in warnings.iter().filter(|warning| !warned.contains(warning)) {
            tracing::warn!(region = self.region, "{warning}");
        }
        *warned = warnings;
        Ok(groups)
    }

    async fn group(&self, name: &str) -> PortResult<Group> {
        let mut described = self.describe(name).await?;
        self.lookups.add_known_warm_pool(&mut described);
        Ok(group::convert(&described, &self.selection))
    }

    async fn activities(&self, group: &str) -> PortResult<Vec<Activity>> {
        self.api.activities(group).await
    }

    async fn is_refreshing(&self, group: &str) -> PortResult<bool> {
        self.api.has_active_refresh(group).await
    }

    async fn is_updating(&self, group: &str) -> PortResult<bool> {
        let known = lock(&self.owners).get(group).cloned();
        let owner = match known {
            Some(owner) => owner,
            None => owner(&self.describe(group).await?).1,
        };
        let Some((cluster, name)) = owner else {
            return Ok(false);
        };
        match self.api.nodegroup(&cluster, &name).await {
            Ok(nodegroup) => Ok(matches!(
                nodegroup.status.as_deref(),
                Some("UPDATING" | "DELETING")
            )),
            // Tags outlive their node group, and get copied to groups that never had one.
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn running_instances(&self, group: &str) -> PortResult<Vec<Name>> {
        self.api.running_instances(group).await
    }

    async fn set_desired_capacity(&self, group: &str, desired: u32) -> PortResult<()> {
        self.api.set_desired_capacity(group, desired).await
    }

    async fn terminate(&self, instance: &str, decrement: bool) -> PortResult<()> {
        self.api.terminate(instance, decrement).await
    }

    async fn set_protection(&self, group: &str, instances: &[Name], on: bool) -> PortResult<()> {
        self.api.set_protection(group, instances, on).await
    }

    async fn set_new_instance_protection(&self, group: &str, on: bool) -> PortResult<()> {
        self.api.set_new_instance_protection(group, on).await
    }

    async fn set_az_rebalance_suspended(&self, group: &str, suspended: bool) -> PortResult<()> {
        self.api.set_az_rebalance_suspended(group, suspended).await
    }
}
