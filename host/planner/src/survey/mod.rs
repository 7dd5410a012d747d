//! What can be worked out from the snapshot before anything is decided.

mod budgets;
mod groups;
mod nodes;
mod pods;

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::plan::{NodeCounts, NodeState};
use ebbtide_model::policy::{Facts, GroupFacts};
use ebbtide_model::retirement::Cause;
use ebbtide_model::settings::{HealthSettings, Protection};
use ebbtide_model::{ClusterState, Group, Instance, Name, NodeId, PodId, Reason};
use rustc_hash::FxHashSet;

pub use groups::GroupSurvey;
pub use nodes::is_startup_taint;

use crate::{Inputs, Memory};

pub struct Survey {
    pub facts: Arc<Facts>,
    /// Parallel to `facts.groups`.
    pub groups: Vec<GroupSurvey>,
    /// By node: its instance, if a managed group lists it.
    pub instances: Vec<Option<Instance>>,
    /// By node: every unfinished pod bound to it, DaemonSet and mirror pods included.
    pub residents: Vec<Vec<PodId>>,
    /// Unfinished pods without a node, whether or not the scheduler has tried them.
    pub unbound: Vec<PodId>,
    /// Nodes in [`NodeState::Leaving`].
    pub leaving: Vec<NodeId>,
    /// Ready, uncordoned nodes whose pods could all be read.
    pub destinations: Vec<NodeId>,
    /// Of all nodes, managed or not.
    pub counts: NodeCounts,
    /// Set when the cluster is too unhealthy to scale in either direction.
    pub brake: Option<Reason>,
    pub warnings: Vec<String>,
    registered: FxHashSet<Name>,
}

impl Survey {
    pub fn take(inputs: &Inputs) -> Self {
        let cluster = &inputs.cluster;
        let pods = pods::survey(inputs);
        let (node_facts, instances) = nodes::survey(inputs, &pods.facts);
        let facts = Arc::new(Facts {
            now: inputs.now,
            settings: inputs.settings.clone(),
            cluster: cluster.clone(),
            groups: as_plugins_see_them(inputs),
            group_facts: group_facts(&inputs.groups, inputs.memory),
            nodes: node_facts,
            pods: pods.facts,
            pod_budgets: pods.budgets,
            budget_spent_by_us: pods.budget_spent_by_us,
            last_progress: inputs.memory.last_progress,
        });
        let registered = instances.iter().flatten().map(|i| i.id.clone()).collect();
        let groups = groups::survey(&facts, inputs.memory, &registered);

        let mut counts = NodeCounts::default();
        for (node, instance) in facts.nodes.iter().zip(&instances) {
            // A stopped warm-pool instance is unready on purpose.
            if instance.is_none() || node.group.is_some() {
                count(&mut counts, node.state);
            }
        }
        for group in &groups {
            counts.unregistered += group.plan.nodes.unregistered;
            counts.long_unregistered += group.plan.nodes.long_unregistered;
        }
        let in_state = |state| {
            let facts = &facts;
            cluster
                .node_ids()
                .filter(move |id| facts.nodes[id.index()].state == state)
        };
        let is_open = |id: &NodeId| {
            let node = cluster.node(*id);
            !node.unschedulable
                && !cluster
                    .unreadable
                    .iter()
                    .any(|u| u.concerns.is_node(&node.name))
        };
        let brake = brake(&counts, inputs);
        Self {
            leaving: in_state(NodeState::Leaving).collect(),
            destinations: in_state(NodeState::Ready).filter(is_open).collect(),
            warnings: warnings(inputs, brake.as_ref()),
            facts: facts.clone(),
            groups,
            instances,
            residents: pods.residents,
            unbound: pods.unbound,
            counts,
            brake,
            registered,
        }
    }

    /// A managed node's position in `groups`, and its group.
    pub fn group_of(&self, node: NodeId) -> Option<(usize, &Group)> {
        let index = self.facts.nodes[node.index()].group? as usize;
        Some((index, &self.facts.groups[index]))
    }

    /// The group's live instances that have no Node.
    pub fn nodeless_in<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Instance> {
        group.live().filter(|i| !self.registered.contains(&i.id))
    }
}

fn count(counts: &mut NodeCounts, state: NodeState) {
    *match state {
        NodeState::Ready => &mut counts.ready,
        NodeState::Starting => &mut counts.starting,
        NodeState::Unready => &mut counts.unready,
        NodeState::Leaving => &mut counts.leaving,
    } += 1;
}

fn too_many_unready(counts: &NodeCounts, health: &HealthSettings) -> bool {
    let total = counts.ready + counts.starting + counts.unready + counts.leaving;
    counts.unready > health.ok_unready_count
        && f64::from(counts.unready) * 100.0 > health.max_unready_percentage * f64::from(total)
}

fn brake(counts: &NodeCounts, inputs: &Inputs) -> Option<Reason> {
    let message = if too_many_unready(counts, &inputs.settings.health) {
        format!(
            "{} nodes are unready, so nothing is scaled; repair them or raise \
             --max-total-unready-percentage",
            counts.unready
        )
    } else if counts.ready == 0 && !inputs.settings.scale_up.from_zero {
        "no node is ready and --scale-up-from-zero is off, so nothing is scaled".into()
    } else {
        return None;
    };
    Some(Reason::host("ClusterUnhealthy", "Cluster", message))
}

fn warnings(inputs: &Inputs, brake: Option<&Reason>) -> Vec<String> {
    let unreadable = inputs.cluster.unreadable.iter();
    let problems = inputs.groups.iter().flat_map(|group| {
        let all = group.unsupported.iter().chain(&group.problems);
        all.map(|problem| format!("Group {}: {problem}", group.name))
    });
    unreadable
        .map(|u| format!("{} could not be read: {}", u.object, u.cause))
        .chain(problems)
        .chain(brake.map(|reason| reason.message.clone()))
        .chain(oversize(&inputs.cluster))
        .collect()
}

/// Without the counts, so that it is the same warning from loop to loop.
fn oversize(cluster: &ClusterState) -> Option<String> {
    let message = "The cluster is past the 5,000 nodes or 150,000 pods that Kubernetes supports. \
        Every node is still weighed, so loops take longer in proportion.";
    (cluster.nodes.len() > 5_000 || cluster.pods.len() > 150_000).then(|| message.into())
}

fn group_facts(groups: &[Group], memory: &Memory) -> Vec<GroupFacts> {
    let facts = |group: &Group| GroupFacts {
        removals: memory.group(&group.name).removals.clone(),
    };
    groups.iter().map(facts).collect()
}

/// Why the group's nodes would be retired now.
pub fn cause_in(inputs: &Inputs, group: &Group) -> Cause {
    // Under full protection AWS cannot meet a lower desired capacity, so we do.
    let owes_removals = inputs.settings.controller.protection == Protection::All
        && inputs.memory.group(&group.name).lasting_surplus
        && group.live_count() > group.desired;
    match owes_removals {
        true => Cause::Surplus,
        false => Cause::Unneeded,
    }
}

/// Plugins know no causes, but ask for each group's threshold and timer. So those are lifted
/// where the cause does not obey them, and every other rule of theirs still holds.
fn as_plugins_see_them(inputs: &Inputs) -> Arc<[Group]> {
    const ANY_UTILIZATION: f64 = 1000.0;
    let mut groups = inputs.groups.clone();
    for (at, group) in inputs.groups.iter().enumerate() {
        let terms = cause_in(inputs, group).terms();
        if !terms.threshold {
            let options = &mut Arc::make_mut(&mut groups)[at].options;
            options.utilization_threshold = Some(ANY_UTILIZATION);
            options.gpu_utilization_threshold = Some(ANY_UTILIZATION);
        }
        if !terms.timer {
            Arc::make_mut(&mut groups)[at].options.unneeded_time = Some(Duration::ZERO);
        }
    }
    groups
}
