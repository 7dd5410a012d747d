//! Instances that have had no Node for longer than the provisioning time.

use std::time::Duration;

use ebbtide_model::plan::{GroupPlan, NodeCounts};
use ebbtide_model::text::counted;
use ebbtide_model::{Group, Reason, duration};

use crate::survey::Survey;
use crate::{GroupMemory, History, Memory, Nodeless, Stray};

/// A Node can register this long before a listing shows us its instance.
const LISTING_LAG: Duration = Duration::from_mins(5);

/// The strays to terminate now. Those held back are explained in `plans`.
pub fn due(survey: &Survey, memory: &Memory, plans: &mut [GroupPlan]) -> Vec<Stray> {
    let mut strays = Vec::new();
    for (group, plan) in survey.facts.groups.iter().zip(plans) {
        if plan.nodes.long_unregistered > 0 && group.unsupported.is_none() {
            strays.extend(due_in(survey, group, memory.group(&group.name), plan));
        }
    }
    strays
}

fn due_in(
    survey: &Survey,
    group: &Group,
    memory: &GroupMemory,
    plan: &mut GroupPlan,
) -> Vec<Stray> {
    let (now, settings) = (survey.facts.now, &survey.facts.settings);
    let overdue = survey.nodeless_in(group).filter_map(|instance| {
        let nodeless = memory.nodeless.get(&instance.id)?;
        let waited = duration::since(nodeless.since, now);
        (waited >= settings.health.max_node_provision_time).then_some((instance, nodeless))
    });
    let mut may_take_one_with_a_past = memory
        .last_stray_terminated
        .is_none_or(|at| duration::since(at, now) >= settings.controller.aws_settle_time);
    let (mut strays, mut held) = (Vec::new(), None);
    for (instance, nodeless) in overdue {
        if let Some(doubt) = doubt(survey, &plan.nodes, nodeless) {
            held = Some(doubt);
        } else if !memory.refreshing
            && (nodeless.history == History::NeverJoined
                || std::mem::take(&mut may_take_one_with_a_past))
        {
            strays.push(Stray {
                group: group.name.clone(),
                instance: instance.id.clone(),
                history: nodeless.history,
            });
        }
    }
    plan.reasons.extend(held.map(|doubt| {
        let overdue = counted(plan.nodes.long_unregistered, "instance");
        let message = format!("{overdue} without a Node will not be terminated: {doubt}");
        Reason::host("StraysKept", format!("Group/{}", group.name), message)
    }));
    strays
}

/// Why the instance may be doing real work after all.
fn doubt(survey: &Survey, counts: &NodeCounts, nodeless: &Nodeless) -> Option<String> {
    // Nodes on their way out may be gone by the time that this one is.
    let most_lack_nodes = counts.unregistered + counts.long_unregistered
        > counts.ready + counts.starting + counts.unready;
    if most_lack_nodes && nodeless.history != History::NeverJoined {
        return Some(
            "most of the group has none, so it may belong to another cluster; check the \
             discovery tags, or terminate the instances yourself"
                .into(),
        );
    }
    let cluster = &survey.facts.cluster;
    if let Some(unreadable) = cluster.unreadable.iter().find(|u| u.is_a_node()) {
        let object = &unreadable.object;
        return Some(format!("{object} cannot be read, and may be one of them"));
    }
    let unidentified = cluster.nodes.iter().find(|node| {
        node.provider_id.is_empty() && duration::after(node.created, LISTING_LAG) >= nodeless.since
    })?;
    Some(format!(
        "Node {} has no provider ID and may be one of them; check the cloud controller manager",
        unidentified.name
    ))
}
