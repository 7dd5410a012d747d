//! Decides what to do with a cluster.
//!
//! [`plan`] is a pure function of the snapshot, what is remembered, the settings and the
//! time: no I/O, no clock, no dependence on hash order.

mod actions;
mod attempts;
mod memory;
mod one_shot;
mod scale_down;
mod scale_up;
mod strays;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::plan::NodeCounts;
use ebbtide_model::policy::{Facts, PluginReport, Policy};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Group, Plan, Settings, Timestamp};
use ebbtide_scheduling::Placement;

pub use actions::{Actions, Clearance, Continuation, Removal, Review, Stray};
pub use attempts::{Abandoned, Attempts};
pub use memory::{GroupMemory, History, Memory, Nodeless, RetirementUnderWay};
pub use one_shot::plan_once;
pub use scale_down::arrived;
use survey::Survey;

pub struct Inputs<'a> {
    pub now: Timestamp,
    pub settings: Arc<Settings>,
    pub cluster: Arc<ClusterState>,
    /// Sorted by name.
    pub groups: Arc<[Group]>,
    pub memory: &'a Memory,
    /// Without a policy nothing is removed.
    pub policy: Option<&'a dyn Policy>,
}

pub struct Planned {
    pub plan: Plan,
    pub actions: Actions,
    pub facts: Arc<Facts>,
    pub plugins: Vec<PluginReport>,
    pub nodes: NodeCounts,
    pub healthy: bool,
    pub in_cooldown: bool,
}

pub fn plan(inputs: &Inputs) -> Planned {
    let survey = Survey::take(inputs);
    let mut placement = placement_of(&survey, inputs.memory);
    let growth = scale_up::plan(&survey, inputs.memory, &mut placement);
    let shrinkage = scale_down::plan(inputs, &survey, &growth, &mut placement);

    let mut groups: Vec<_> = survey.groups.iter().map(|g| g.plan.clone()).collect();
    let strays = strays::due(&survey, inputs.memory, &mut groups);
    let mut warnings = survey.warnings.clone();
    warnings.extend(growth.warnings);
    warnings.extend(shrinkage.warnings);
    Planned {
        plan: Plan {
            nodes: shrinkage.nodes,
            groups,
            scale_ups: growth.scale_ups,
            pending_pods: growth.pending_pods,
            warnings,
        },
        actions: Actions {
            strays,
            ordered_for: growth.ordered_for,
            ..shrinkage.actions
        },
        facts: survey.facts.clone(),
        plugins: shrinkage.plugins,
        nodes: survey.counts,
        healthy: survey.brake.is_none(),
        in_cooldown: shrinkage.in_cooldown,
    }
}

/// A node that someone else is taking away has no taint of ours, and counts as it stands.
fn placement_of<'s>(survey: &'s Survey, memory: &Memory) -> Placement<'s> {
    let cutoff = survey.facts.settings.scale_up.expendable_priority_cutoff;
    let mut placement = Placement::new(&survey.facts.cluster, cutoff);
    let cluster = &survey.facts.cluster;
    for node in memory
        .retirements
        .keys()
        .filter_map(|name| cluster.find_node(name))
    {
        placement.close(node);
    }
    placement
}

impl Planned {
    /// The report's times are left for the caller, who has a clock.
    pub fn into_report(self) -> LoopReport {
        LoopReport {
            facts: self.facts,
            plan: self.plan,
            plugins: self.plugins,
            policy_error: None,
            nodes: self.nodes,
            healthy: self.healthy,
            in_cooldown: self.in_cooldown,
            waits_end: None,
            planning_time: Duration::ZERO,
            loop_time: Duration::ZERO,
        }
    }
}
