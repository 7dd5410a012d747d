//! Checks for `ebbtide doctor`. They only read: AWS has no dry run for Auto Scaling's writes.

use ebbtide_model::Name;
use ebbtide_model::ports::{ErrorKind, PortResult};

use super::{AwsCloud, lookups};
use crate::inventory::Subject;
use crate::{Hazard, Inventory, RIGHTS, Right};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub right: &'static Right,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Granted,
    Denied,
    /// The call failed for this other reason.
    Failed(String),
    /// It is a write, or no group could be listed to try it on.
    Untested,
    /// No managed group has what it describes.
    Unneeded,
}

impl AwsCloud {
    /// Tries each of [`RIGHTS`] that reads, on one object that it applies to.
    pub async fn probe_rights(&self) -> Vec<Probe> {
        let inventory = self.inventory().await;
        let mut probes = Vec::new();
        for right in RIGHTS {
            let access = match (&inventory, right.action) {
                (_, "autoscaling:DescribeAutoScalingGroups") if !self.selection.is_empty() => {
                    access(inventory.as_ref().map(drop).map_err(Clone::clone))
                }
                (Ok(inventory), action) if !right.writes => self.probe(inventory, action).await,
                _ => Access::Untested,
            };
            probes.push(Probe { right, access });
        }
        probes
    }

    async fn probe(&self, inventory: &Inventory, action: &str) -> Access {
        let Some(group) = inventory.selected(&self.selection).next() else {
            return Access::Untested;
        };
        let (api, group) = (&self.api, group.auto_scaling_group_name.as_str());
        access(match action {
            "autoscaling:DescribeScalingActivities" => api.activities(group).await.map(drop),
            "autoscaling:DescribeInstanceRefreshes" => {
                api.has_active_refresh(group).await.map(drop)
            }
            "autoscaling:DescribePolicies" => api.scaling_policies(group).await.map(drop),
            "autoscaling:DescribeScheduledActions" => api.scheduled_actions(group).await.map(drop),
            "ec2:DescribeInstances" => api.running_instances(group).await.map(drop),
            _ => {
                let subjects = lookups::subjects(inventory);
                match subjects
                    .iter()
                    .find(|subject| action_for(subject) == action)
                {
                    Some(subject) => lookups::try_out(api, subject).await,
                    None => return Access::Unneeded,
                }
            }
        })
    }

    /// [`Inventory::hazards`], and whatever else sets the groups' desired capacity. Look-ups
    /// that are denied are passed over: [`AwsCloud::probe_rights`] reports those.
    pub async fn hazards(&self) -> PortResult<Vec<Hazard>> {
        let inventory = self.inventory().await?;
        let mut hazards = inventory.hazards(&self.selection);
        for group in inventory.selected(&self.selection) {
            let group = group.auto_scaling_group_name.as_str();
            let rivals = [
                (
                    "ScalingPolicy",
                    "scaling policy",
                    self.api.scaling_policies(group).await,
                ),
                (
                    "ScheduledAction",
                    "scheduled action",
                    self.api.scheduled_actions(group).await,
                ),
            ];
            for (code, kind, names) in rivals {
                let names = match names {
                    Err(error) if error.kind == ErrorKind::Denied => continue,
                    names => names?,
                };
                hazards.extend(names.iter().map(|name| Hazard {
                    group: Name::new(group),
                    code,
                    problem: format!(
                        "the {kind} {name:?} also resizes it, and AWS then picks the instances \
                         that go, undrained"
                    ),
                    fix: "delete it, or pass --instance-protection=all",
                }));
            }
        }
        hazards.sort_by(|a, b| a.group.cmp(&b.group));
        Ok(hazards)
    }
}

fn action_for(subject: &Subject) -> &'static str {
    match subject {
        Subject::Template(_) => "ec2:DescribeLaunchTemplateVersions",
        Subject::Configuration(_) => "autoscaling:DescribeLaunchConfigurations",
        Subject::InstanceTypes => "ec2:DescribeInstanceTypes",
        Subject::Image(_) => "ec2:DescribeImages",
        Subject::Nodegroup(..) => "eks:DescribeNodegroup",
        Subject::WarmPool(_) => "autoscaling:DescribeWarmPool",
    }
}

fn access(result: PortResult<()>) -> Access {
    match result {
        Ok(()) => Access::Granted,
        // AWS checks the right before it looks for the object.
        Err(error) if error.kind == ErrorKind::NotFound => Access::Granted,
        Err(error) if error.kind == ErrorKind::Denied => Access::Denied,
        Err(error) => Access::Failed(error.message),
    }
}
