//! Which nodes may go, and which of them go now.
//!
//! Removals under way are judged again first. Then the candidates are emptied in turn, each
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
use crate::{Actions, Continuation, Inputs, Review};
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
    let cooldowns = start::Cooldowns::new(inputs, &growth.scale_ups);
    let outcome = with_pass(inputs, survey, placement, &mut nodes, |pass| {
        pass.trials.admit(&growth.booked);
        let reviews = pass.review_removals();
        let candidates = pass.candidates();
        let before = pass.trials.save();
        let unneeded = pass.shortlist(candidates, &growth.held);
        pass.offer_soft_taints(&unneeded);
        let removals = pass.start_ripe(&unneeded, before, &cooldowns, !growth.held.is_empty());
        Actions {
            removals,
            reviews,
            ..Actions::default()
        }
    });

    let (mut actions, plugins, failure) = outcome;
    if let Some(reason) = &failure {
        // Answers given before a plugin failed are no more trustworthy than the missing ones.
        for plan in &mut nodes {
            keep_despite_plan(plan, reason);
        }
        actions = Actions {
            reviews: refuse_all(inputs, reason),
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

pub fn review(inputs: &Inputs, survey: &Survey, placement: &mut Placement) -> Vec<Review> {
    let mut nodes = eligibility::blank_plans(survey);
    match with_pass(inputs, survey, placement, &mut nodes, |pass| {
        pass.review_removals()
    }) {
        (reviews, _, None) => reviews,
        (_, _, Some(failure)) => refuse_all(inputs, &failure),
    }
}

/// Runs `work` with the plugins at hand. Also says why its result cannot be trusted, if so.
fn with_pass<T: Default>(
    inputs: &Inputs,
    survey: &Survey,
    placement: &mut Placement,
    plans: &mut [NodePlan],
    work: impl FnOnce(&mut Pass) -> T,
) -> (T, Vec<PluginReport>, Option<Reason>) {
    let Some(policy) = inputs.policy else {
        let message = "no valid policy has loaded, so nothing is removed; correct the policy";
        let object = format!("ConfigMap/{}", keys::POLICY_CONFIG_MAP);
        return (
            T::default(),
            Vec::new(),
            Some(Reason::host("PolicyInvalid", object, message)),
        );
    };
    let mut session = policy.begin(survey.facts.clone());
    let result = work(&mut Pass {
        inputs,
        survey,
        session: &mut *session,
        trials: Trials::new(survey, placement),
        floors: Floors::new(inputs, survey),
        quotas: Quotas::default(),
        plans,
    });
    let reports = session.finish();
    let failure = reports
        .iter()
        .filter(|report| !report.shadow)
        .find_map(|report| {
            let cause = &report.failure.as_ref()?.message;
            Some(Reason {
                code: PLUGIN_FAILED.into(),
                plugin: report.name.clone(),
                object: format!("Plugin/{}", report.name),
                message: format!(
                    "plugin {} failed, so nothing is removed; fix or disable it: {cause}",
                    report.name
                ),
            })
        });
    (result, reports, failure)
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

fn refuse_all(inputs: &Inputs, reason: &Reason) -> Vec<Review> {
    let open = inputs
        .memory
        .removals
        .iter()
        .filter(|(_, removal)| !removal.committed);
    open.map(|(node, _)| Review {
        node: node.clone(),
        ruling: Continuation::Stop(reason.clone()),
    })
    .collect()
}

impl Pass<'_, '_> {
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
