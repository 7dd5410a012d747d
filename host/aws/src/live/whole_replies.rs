//! Refuses XML replies that are not whole. The SDK reads as far as it can and takes what is
//! missing for empty, so half a reply would pass for fewer groups or instances.

use aws_sdk_autoscaling::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_autoscaling::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_autoscaling::error::BoxError;
use xmlparser::{ElementEnd, Token, Tokenizer};

/// Each read, and the list that its reply has even when there is nothing to list.
const LISTS: [(&str, &str); 11] = [
    ("DescribeAutoScalingGroups", "AutoScalingGroups"),
    ("DescribeImages", "imagesSet"),
    ("DescribeInstanceRefreshes", "InstanceRefreshes"),
    ("DescribeInstanceTypes", "instanceTypeSet"),
    ("DescribeInstances", "reservationSet"),
    ("DescribeLaunchConfigurations", "LaunchConfigurations"),
    ("DescribeLaunchTemplateVersions", "launchTemplateVersionSet"),
    ("DescribePolicies", "ScalingPolicies"),
    ("DescribeScalingActivities", "Activities"),
    ("DescribeScheduledActions", "ScheduledUpdateGroupActions"),
    ("DescribeWarmPool", "Instances"),
];

/// Where each entry of that list has a list of instances in turn: the names of the two.
const INSTANCES_OF_ITEMS: [(&str, (&str, &str)); 2] = [
    ("DescribeAutoScalingGroups", ("member", "Instances")),
    ("DescribeInstances", ("item", "instancesSet")),
];

/// The SDK treats its refusal as it does a broken connection.
#[derive(Debug)]
pub struct WholeReplies;

impl Intercept for WholeReplies {
    fn name(&self) -> &'static str {
        "WholeReplies"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let reply = context.response();
        if !reply.status().is_success() {
            return Ok(());
        }
        check(str::from_utf8(reply.body().bytes().unwrap_or_default())?)
    }
}

fn check(xml: &str) -> Result<(), BoxError> {
    let (root, elements) = outline(xml).ok_or("its XML is cut short or malformed")?;
    let call = root.strip_suffix("Response").ok_or("it is not AWS's")?;
    if !call.starts_with("Describe") {
        return Ok(());
    }
    // A new read fails its first test, rather than go unchecked.
    let list = named_for(call, &LISTS).ok_or_else(|| format!("{call} has no known list"))?;
    let count = |parent, name| elements.iter().filter(|e| **e == (parent, name)).count();
    // Auto Scaling wraps the list in one more element than EC2 does.
    let result = format!("{call}Result");
    if count(root, list) + count(&result, list) == 0 {
        return Err(format!("it lacks the list {list}").into());
    }
    if let Some((item, instances)) = named_for(call, &INSTANCES_OF_ITEMS)
        && count(item, instances) < count(list, item)
    {
        return Err(format!("an entry lacks the list {instances}").into());
    }
    Ok(())
}

fn named_for<T: Copy>(call: &str, table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|row| row.0 == call).map(|row| row.1)
}

/// The root's name, and each other element's after its parent's, if all are closed in turn.
/// The tokenizer is the SDK's own, so it stumbles wherever the SDK would.
fn outline(xml: &str) -> Option<(&str, Vec<(&str, &str)>)> {
    let (mut open, mut elements) = (Vec::<&str>::new(), Vec::new());
    for token in Tokenizer::from(xml) {
        match token.ok()? {
            Token::ElementStart { local, .. } => {
                elements.extend(open.last().map(|parent| (*parent, local.as_str())));
                open.push(local.as_str());
            }
            Token::ElementEnd { end, .. } if end != ElementEnd::Open => {
                let name = open.pop()?;
                if matches!(end, ElementEnd::Close(_, closed) if closed != name) {
                    return None;
                }
                if open.is_empty() {
                    return Some((name, elements));
                }
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUPS: &str = r#"<?xml version="1.0"?>
        <DescribeAutoScalingGroupsResponse xmlns="x"><DescribeAutoScalingGroupsResult>
          <AutoScalingGroups><member><Instances/><Status>ok</Status></member></AutoScalingGroups>
        </DescribeAutoScalingGroupsResult><ResponseMetadata/></DescribeAutoScalingGroupsResponse>"#;
    const NO_INSTANCES: &str =
        "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>";
    const WRITTEN: &str = "<SetDesiredCapacityResponse/>";

    #[test]
    fn a_reply_cut_at_any_byte_is_refused() {
        for whole in [GROUPS, NO_INSTANCES, WRITTEN] {
            check(whole).unwrap();
            for end in 0..whole.len() {
                assert!(check(&whole[..end]).is_err(), "{}", &whole[..end]);
            }
        }
    }

    #[test]
    fn so_is_one_that_ends_well_but_would_be_read_in_part() {
        for (xml, cause) in [
            (GROUPS.replace("</member>", ""), "malformed"),
            (
                GROUPS.replace("<Instances/>", ""),
                "lacks the list Instances",
            ),
            (GROUPS.replace("ok", "\u{1}"), "malformed"),
            (
                GROUPS.replace("AutoScalingGroups>", "Other>"),
                "lacks the list",
            ),
            (
                NO_INSTANCES.replace("<reservationSet/>", "<a><reservationSet/></a>"),
                "lacks the list",
            ),
            (
                NO_INSTANCES.replace("Instances", "Volumes"),
                "no known list",
            ),
            ("<html>Sign in</html>".to_owned(), "not AWS's"),
        ] {
            let error = check(&xml).unwrap_err().to_string();
            assert!(error.contains(cause), "{xml}: {error}");
        }
    }
}
