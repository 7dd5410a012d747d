//! Which nodes may go, and which of them go now.
//!
//! Retirements under way are judged again first. Then the candidates are emptied in turn, each
//! on the cluster that the earlier ones leave behind. Those whose timers have run are tried
//! once more on the cluster as it is, since they need not ripen in that order.

mod eligibility;
mod floors;
mod quotas;
mod review;
mod shortlist;
mod start;
mod trial;

use ebbtide_model::plan::{Decision, Move, NodePlan};
use ebbtide_model::policy::{PLUGIN_FAILED, PluginReport, Session, SoftTaintOffer};
use ebbtide_model::{NodeId, Reason, keys};
use ebbtide_scheduling::Placement;

use crate::scale_up::Growth;
use crate::survey::Survey;
use crate::{Actions, Inputs};
use floors::Floors;
use quotas::Quotas;
pub use review::arrived;
use trial::Trials;

pub struct Shrinkage {
    pub nodes: Vec<NodePlan>,
    pub actions: Actions,
    pub plugins: Vec<PluginReport>,
    pub in_cooldown: bool,
    pub warnings: Vec<String>,
}

/// One loop's scale-down in progress.
struct Pass<'a, 'p> {
    inputs: &'a Inputs<'a>,
    survey: &'a Survey,
    session: &'a mut dyn Session,
    trials: Trials<'a, 'p>,
    floors: Floors<'a>,
    quotas: Quotas,
    /// Parallel to the cluster's nodes.
    plans: &'a mut [NodePlan],
}

/// A node that will really go, or that waits to.
struct Unneeded {
    node: NodeId,
    waiting: bool,
}

pub fn plan(
    inputs: &Inputs,
    survey: &Survey,
    growth: &Growth,
    placement: &mut Placement,
) -> Shrinkage {
    let mut nodes = eligibility::blank_plans(survey);
    let cooldowns = start::Cooldowns::new(inputs, survey, &growth.scale_ups);
    let (mut actions, mut plugins) = (Actions::default(), Vec::new());
    if let Some(policy) = inputs.policy {
        let mut session = policy.begin(survey.facts.clone());
        let pass = Pass {
            inputs,
            survey,
            session: &mut *session,
            trials: Trials::new(survey, placement),
            floors: Floors::new(inputs, survey),
            quotas: Quotas::default(),
            plans: &mut nodes,
        };
        actions = pass.run(growth, &cooldowns);
        plugins = session.finish();
    }

    let failure = policy_failure(inputs, &plugins);
    if let Some(reason) = &failure {
        // Answers given before a plugin failed are no more trustworthy than the missing ones.
        for plan in &mut nodes {
            keep_despite_plan(plan, reason);
        }
        actions = Actions {
            reviews: review::hold_all(inputs, survey, reason),
            policy_failing: true,
            ..Actions::default()
        };
    }
    Shrinkage {
        nodes,
        actions,
        plugins,
        in_cooldown: cooldowns.any(),
        warnings: failure.into_iter().map(|reason| reason.message).collect(),
    }
}

/// Why nothing that the plugins said in this loop can be trusted.
fn policy_failure(inputs: &Inputs, plugins: &[PluginReport]) -> Option<Reason> {
    if inputs.policy.is_none() {
        let message = "no valid policy has loaded, so nothing is removed; correct the policy";
        let object = format!("ConfigMap/{}", keys::POLICY_CONFIG_MAP);
        return Some(Reason::host("PolicyInvalid", object, message));
    }
    let mut enforcing = plugins.iter().filter(|report| !report.shadow);
    enforcing.find_map(|report| {
        let (name, cause) = (&report.name, &report.failure.as_ref()?.message);
        Some(Reason {
            code: PLUGIN_FAILED.into(),
            plugin: name.clone(),
            object: format!("Plugin/{name}"),
            message: format!(
                "plugin {name} failed, so nothing is removed; fix or disable it: {cause}"
            ),
        })
    })
}

fn keep_despite_plan(plan: &mut NodePlan, reason: &Reason) {
    let is_leaving = plan.state == ebbtide_model::plan::NodeState::Leaving;
    if plan.reasons.is_empty() || (plan.decision == Decision::Remove && !is_leaving) {
        plan.decision = Decision::Keep;
        plan.reasons = vec![reason.clone()];
    }
    plan.moves.clear();
    plan.soft_taint = false;
    plan.unneeded_since = None;
}

impl Pass<'_, '_> {
    fn run(mut self, growth: &Growth, cooldowns: &start::Cooldowns) -> Actions {
        self.trials.admit(&growth.booked);
        let reviews = self.review_retirements(&growth.recalled);
        let candidates = self.candidates();
        let before = self.trials.save();
        let unneeded = self.shortlist(candidates, &growth.held);
        self.offer_soft_taints(&unneeded);
        Actions {
            removals: self.start_ripe(&unneeded, before, cooldowns, !growth.held.is_empty()),
            reviews,
            ..Actions::default()
        }
    }

    fn offer_soft_taints(&mut self, unneeded: &[Unneeded]) {
        if unneeded.is_empty() || self.inputs.settings.scale_down.max_soft_taints_per_loop == 0 {
            return;
        }
        let now = self.inputs.now;
        let offer = |&Unneeded { node, waiting }: &Unneeded| {
            let taint = self.inputs.cluster.node(node).taint(keys::SOFT_TAINT);
            SoftTaintOffer {
                node,
                waiting,
                unneeded_since: self.plans[node.index()].unneeded_since.unwrap_or(now),
                tainted_since: taint.map(|taint| taint.stamp().unwrap_or(now)),
            }
        };
        let offers: Vec<_> = unneeded.iter().map(offer).collect();
        for node in self.session.soft_taints(&offers) {
            if let Some(plan) = self.plans.get_mut(node.index()) {
                plan.soft_taint = plan.unneeded_since.is_some();
            }
        }
    }

    /// Writes down where the node's own pods stand in the placement now.
    fn record_moves(&mut self, node: NodeId) {
        let cluster = &self.inputs.cluster;
        let describe = |(pod, to)| Move {
            pod: cluster.pod(pod).key(),
            to: cluster.node(to).name.clone(),
        };
        self.plans[node.index()].moves = self.trials.moves_from(node).map(describe).collect();
    }
}
