//! Each group's nodes, what is on its way, and whether it can grow.

use ebbtide_model::cloud::LAUNCH;
use ebbtide_model::plan::{GroupPlan, NodeCounts};
use ebbtide_model::policy::Facts;
use ebbtide_model::{Group, Name, NodeId, Reason, duration};
use rustc_hash::FxHashSet;

use crate::{GroupMemory, History, Memory};

pub struct GroupSurvey {
    /// Its `upcoming` counts Nodes that are still starting as well as those yet to register.
    pub plan: GroupPlan,
    pub nodes: Vec<NodeId>,
    /// Why it must not be raised now. Being at its maximum is not counted here.
    pub obstacle: Option<Reason>,
}

pub fn survey(facts: &Facts, memory: &Memory, registered: &FxHashSet<Name>) -> Vec<GroupSurvey> {
    let mut members = vec![Vec::new(); facts.groups.len()];
    for (id, node) in facts.cluster.node_ids().zip(&facts.nodes) {
        if let Some(group) = node.group {
            members[group as usize].push(id);
        }
    }
    let describe = |(group, nodes): (&Group, Vec<NodeId>)| {
        survey_one(facts, group, memory.group(&group.name), nodes, registered)
    };
    facts.groups.iter().zip(members).map(describe).collect()
}

fn survey_one(
    facts: &Facts,
    group: &Group,
    memory: &GroupMemory,
    nodes: Vec<NodeId>,
    registered: &FxHashSet<Name>,
) -> GroupSurvey {
    let health = &facts.settings.health;
    let mut counts = NodeCounts::default();
    for node in &nodes {
        super::count(&mut counts, facts.nodes[node.index()].state);
    }
    let mut upcoming = counts.starting;
    for instance in group.live().filter(|i| !registered.contains(&i.id)) {
        let nodeless = memory.nodeless.get(&instance.id);
        let waited = nodeless.map(|nodeless| duration::since(nodeless.since, facts.now));
        if waited.is_some_and(|waited| waited >= health.max_node_provision_time) {
            counts.long_unregistered += 1;
        } else {
            counts.unregistered += 1;
            // A kubelet whose Node was deleted does not register again.
            upcoming += u32::from(nodeless.is_none_or(|n| n.history != History::LostNode));
        }
    }
    if !memory.stalled && !group.is_suspended(LAUNCH) && group.unsupported.is_none() {
        upcoming += group.desired.saturating_sub(group.live_count());
    }
    let healthy = !super::too_many_unready(&counts, health);
    let obstacle = obstacle(group, memory, healthy);
    let plan = GroupPlan {
        name: group.name.clone(),
        min: group.min,
        max: group.max,
        desired: group.desired,
        nodes: counts,
        upcoming,
        healthy,
        backoff: memory.backoff.clone(),
        reasons: obstacle.iter().chain(&memory.notes).cloned().collect(),
    };
    GroupSurvey {
        plan,
        nodes,
        obstacle,
    }
}

fn obstacle(group: &Group, memory: &GroupMemory, healthy: bool) -> Option<Reason> {
    let (code, message) = if let Some(why) = &group.unsupported {
        ("GroupUnsupported", why.clone())
    } else if group.is_suspended(LAUNCH) {
        (
            "LaunchSuspended",
            "its Launch process is suspended; resume it to let the group grow".into(),
        )
    } else if let Some(backoff) = &memory.backoff {
        let message = format!(
            "in backoff after failed scale-up, until {:.0}: {}",
            backoff.until, backoff.message
        );
        ("GroupBackedOff", message)
    } else if memory.stalled {
        let message = "AWS has not launched the instances already asked for; see the group's scaling activities";
        ("CapacityNotComing", message.into())
    } else if memory.unsettled {
        let message =
            "a change of its size may still land, so the next waits for --aws-settle-time";
        ("GroupUnsettled", message.into())
    } else if let Some(cause) = &memory.unreadable {
        let message = format!("it is passed over until it can be read again: {cause}");
        ("GroupUnreadable", message)
    } else if !healthy {
        (
            "GroupUnhealthy",
            "too many of its nodes are unready; repair or remove them".into(),
        )
    } else {
        return None;
    };
    Some(Reason::host(code, format!("Group/{}", group.name), message))
}
