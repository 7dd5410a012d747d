//! The clients, and one function for each thing read from AWS.

use std::collections::BTreeSet;
use std::error::Error;
use std::time::Instant;

use aws_sdk_autoscaling::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_autoscaling::operation::describe_auto_scaling_groups::builders::DescribeAutoScalingGroupsFluentBuilder as GroupsRequest;
use ebbtide_model::Name;
use ebbtide_model::cloud::Activity;
use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use ebbtide_model::text::printable;

use super::{CallHook, activities, errors, from_sdk};
use crate::shapes::{
    AutoScalingGroup, Image, Instance, InstanceType, LaunchConfiguration, LaunchTemplateVersion,
    Nodegroup, TemplateReference,
};

const NAMES_PER_CALL: usize = 50;
/// Of one listing: enough for 20,000 groups. Endless pages would hold up the loop.
const MOST_PAGES: usize = 200;

pub struct Api {
    pub autoscaling: aws_sdk_autoscaling::Client,
    /// Never retries: a second terminate could lower the desired capacity twice.
    pub writer: aws_sdk_autoscaling::Client,
    pub ec2: aws_sdk_ec2::Client,
    pub eks: aws_sdk_eks::Client,
    pub on_call: Option<CallHook>,
}

/// Every item of every page, or an error: a short or empty page need not be the last.
macro_rules! all_pages {
    ($api:expr, $action:literal, $about:expr, $request:expr, |$page:ident| $items:expr) => {{
        let (request, mut items, mut tokens) = ($request, Vec::new(), Tokens::default());
        loop {
            let next = request.clone().set_next_token(tokens.next.take());
            let $page = $api.call($action, $about, next.send()).await?;
            items.extend($items);
            if !tokens.follow($action, $page.next_token())? {
                break items;
            }
        }
    }};
}

#[derive(Default)]
struct Tokens {
    next: Option<String>,
    seen: BTreeSet<String>,
}

impl Tokens {
    fn follow(&mut self, action: &str, token: Option<&str>) -> PortResult<bool> {
        self.next = token.filter(|token| !token.is_empty()).map(str::to_owned);
        let Some(token) = &self.next else {
            return Ok(false);
        };
        let message = if !self.seen.insert(token.clone()) {
            format!("{action}: its pages go round in a circle")
        } else if self.seen.len() >= MOST_PAGES {
            format!("{action}: it has more than {MOST_PAGES} pages")
        } else {
            return Ok(true);
        };
        Err(PortError::new(ErrorKind::Unknown, message))
    }
}

impl Api {
    /// `action` is as in IAM policies; `about` names the object, if there is one.
    pub async fn call<T, E>(
        &self,
        action: &'static str,
        about: &str,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> PortResult<T>
    where
        E: ProvideErrorMetadata + Error + 'static,
    {
        let start = Instant::now();
        // The SDK's futures are tens of kilobytes each.
        let result = Box::pin(request).await;
        if let Some(on_call) = &self.on_call {
            let status = (result.as_ref().err()).map_or("success", |e| e.code().unwrap_or("error"));
            let name = action.split_once(':').map_or(action, |(_, name)| name);
            on_call(name, status, start.elapsed());
        }
        result.map_err(|error| {
            let (kind, cause) = errors::explain(&error);
            let call = format!("{action} {}", printable(about));
            PortError::new(kind, format!("{}: {cause}", call.trim_end()))
        })
    }

    /// With no tags there are no groups. AWS would take that as a request for all.
    pub async fn groups_tagged(
        &self,
        tags: &[(String, Option<String>)],
    ) -> PortResult<Vec<AutoScalingGroup>> {
        if tags.is_empty() {
            return Ok(Vec::new());
        }
        let filters = tags.iter().map(|(key, value)| {
            let filter = aws_sdk_autoscaling::types::Filter::builder();
            match value {
                Some(value) => filter.name(format!("tag:{key}")).values(value).build(),
                None => filter.name("tag-key").values(key).build(),
            }
        });
        let request = self.autoscaling.describe_auto_scaling_groups();
        self.groups(request.set_filters(Some(filters.collect())))
            .await
    }

    pub async fn groups_named(&self, names: &[&str]) -> PortResult<Vec<AutoScalingGroup>> {
        let mut groups = Vec::new();
        for batch in names.chunks(NAMES_PER_CALL) {
            let names = batch.iter().map(|name| (*name).to_owned()).collect();
            let request = self.autoscaling.describe_auto_scaling_groups();
            groups.extend(
                self.groups(request.set_auto_scaling_group_names(Some(names)))
                    .await?,
            );
        }
        groups.retain(|group| names.contains(&group.auto_scaling_group_name.as_str()));
        Ok(groups)
    }

    async fn groups(&self, request: GroupsRequest) -> PortResult<Vec<AutoScalingGroup>> {
        let request = request.max_records(100);
        Ok(all_pages!(
            self,
            "autoscaling:DescribeAutoScalingGroups",
            "",
            request,
            |page| page.auto_scaling_groups().iter().map(from_sdk::group)
        ))
    }

    pub async fn warm_pool(&self, group: &str) -> PortResult<Vec<Instance>> {
        let request = self
            .autoscaling
            .describe_warm_pool()
            .auto_scaling_group_name(group);
        Ok(all_pages!(
            self,
            "autoscaling:DescribeWarmPool",
            group,
            request,
            |page| page.instances().iter().map(from_sdk::instance)
        ))
    }

    pub async fn activities(&self, group: &str) -> PortResult<Vec<Activity>> {
        const ACTION: &str = "autoscaling:DescribeScalingActivities";
        const WANTED: usize = 100;
        let request = self.autoscaling.describe_scaling_activities();
        let request = request
            .auto_scaling_group_name(group)
            .max_records(WANTED as i32);
        let (mut found, mut tokens) = (Vec::new(), Tokens::default());
        loop {
            let next = request.clone().set_next_token(tokens.next.take());
            let page = self.call(ACTION, group, next.send()).await?;
            found.extend(page.activities().iter().map(activities::convert));
            if found.len() >= WANTED || !tokens.follow(ACTION, page.next_token())? {
                return Ok(found);
            }
        }
    }

    pub async fn has_active_refresh(&self, group: &str) -> PortResult<bool> {
        const OVER: [&str; 5] = [
            "Successful",
            "Failed",
            "Cancelled",
            "RollbackSuccessful",
            "RollbackFailed",
        ];
        let request = self.autoscaling.describe_instance_refreshes();
        let request = request.auto_scaling_group_name(group).max_records(100);
        let active = all_pages!(
            self,
            "autoscaling:DescribeInstanceRefreshes",
            group,
            request,
            |page| {
                let statuses = page.instance_refreshes().iter().filter_map(|r| r.status());
                statuses.map(|status| !OVER.contains(&status.as_str()))
            }
        );
        Ok(active.contains(&true))
    }

    pub async fn running_instances(&self, group: &str) -> PortResult<Vec<Name>> {
        let filter = |name| aws_sdk_ec2::types::Filter::builder().name(name);
        // In EC2's filters these are wildcards.
        let literal = group
            .replace('\\', r"\\")
            .replace('*', r"\*")
            .replace('?', r"\?");
        let request = (self.ec2.describe_instances().max_results(1000))
            .filters(
                filter("tag:aws:autoscaling:groupName")
                    .values(literal)
                    .build(),
            )
            .filters(
                filter("instance-state-name")
                    .values("pending")
                    .values("running")
                    .build(),
            );
        let mut ids = all_pages!(self, "ec2:DescribeInstances", group, request, |page| {
            let instances = page.reservations().iter().flat_map(|r| r.instances());
            instances
                .filter_map(|instance| instance.instance_id())
                .map(Name::new)
        });
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    pub async fn template(&self, wanted: &TemplateReference) -> PortResult<LaunchTemplateVersion> {
        let request = self
            .ec2
            .describe_launch_template_versions()
            .versions(wanted.version());
        let request = match &wanted.launch_template_id {
            Some(id) => request.launch_template_id(id),
            None => request.set_launch_template_name(wanted.launch_template_name.clone()),
        };
        first(all_pages!(
            self,
            "ec2:DescribeLaunchTemplateVersions",
            "",
            request,
            |page| {
                page.launch_template_versions()
                    .iter()
                    .map(from_sdk::template)
            }
        ))
    }

    pub async fn configuration(&self, name: &str) -> PortResult<LaunchConfiguration> {
        let request = self.autoscaling.describe_launch_configurations();
        let request = request.launch_configuration_names(name);
        first(all_pages!(
            self,
            "autoscaling:DescribeLaunchConfigurations",
            "",
            request,
            |page| {
                page.launch_configurations()
                    .iter()
                    .map(from_sdk::configuration)
            }
        ))
    }

    pub async fn image(&self, id: &str) -> PortResult<Image> {
        let request = self
            .ec2
            .describe_images()
            .image_ids(id)
            .include_deprecated(true);
        first(all_pages!(
            self,
            "ec2:DescribeImages",
            "",
            request,
            |page| page.images().iter().map(from_sdk::image)
        ))
    }

    /// All that the Region offers: attribute-based groups may use any, and asking by name
    /// would let one group's bad name fail the call for all.
    pub async fn instance_types(&self) -> PortResult<Vec<InstanceType>> {
        let request = self.ec2.describe_instance_types().max_results(100);
        Ok(all_pages!(
            self,
            "ec2:DescribeInstanceTypes",
            "",
            request,
            |page| {
                page.instance_types()
                    .iter()
                    .filter_map(from_sdk::instance_type)
            }
        ))
    }

    pub async fn nodegroup(&self, cluster: &str, name: &str) -> PortResult<Nodegroup> {
        let request = self
            .eks
            .describe_nodegroup()
            .cluster_name(cluster)
            .nodegroup_name(name);
        let reply = self
            .call("eks:DescribeNodegroup", name, request.send())
            .await?;
        first(reply.nodegroup().map(from_sdk::nodegroup))
    }

    /// The names of the enabled scaling policies.
    pub async fn scaling_policies(&self, group: &str) -> PortResult<Vec<String>> {
        let request = self
            .autoscaling
            .describe_policies()
            .auto_scaling_group_name(group);
        Ok(all_pages!(
            self,
            "autoscaling:DescribePolicies",
            group,
            request,
            |page| {
                let enabled = page
                    .scaling_policies()
                    .iter()
                    .filter(|p| p.enabled() != Some(false));
                enabled.filter_map(|policy| policy.policy_name.clone())
            }
        ))
    }

    pub async fn scheduled_actions(&self, group: &str) -> PortResult<Vec<String>> {
        let request = self
            .autoscaling
            .describe_scheduled_actions()
            .auto_scaling_group_name(group);
        Ok(all_pages!(
            self,
            "autoscaling:DescribeScheduledActions",
            group,
            request,
            |page| {
                let actions = page.scheduled_update_group_actions().iter();
                actions.filter_map(|action| action.scheduled_action_name.clone())
            }
        ))
    }
}

fn first<T>(found: impl IntoIterator<Item = T>) -> PortResult<T> {
    let first = found.into_iter().next();
    first.ok_or_else(|| PortError::new(ErrorKind::NotFound, "it does not exist"))
}
