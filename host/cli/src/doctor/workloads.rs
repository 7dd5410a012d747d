//! Budgets and constraints that will keep nodes however idle the cluster gets.

use std::collections::BTreeSet;

use ebbtide_model::policy::Facts;
use ebbtide_model::text::counted;
use ebbtide_model::{Budget, Pod, PodId, keys};

use super::{Finding, Severity};

pub fn examine(facts: &Facts) -> Vec<Finding> {
    let budgets = facts.cluster.budgets.iter();
    let mut findings: Vec<_> = budgets.filter_map(|budget| airtight(budget)).collect();
    let mut seen = BTreeSet::new();
    for &id in facts.nodes.iter().flat_map(|node| &node.pods) {
        let pod = facts.cluster.pod(id);
        let object = pod.workload();
        if seen.insert(object.clone()) {
            let troubles = [overlap(facts, id), spread(pod), anti_affinity(pod)];
            findings.extend(troubles.into_iter().flatten().map(|(code, message, fix)| {
                Finding::new(Severity::Warning, code, &object, message, fix)
            }));
        }
    }
    findings
}

fn airtight(budget: &Budget) -> Option<Finding> {
    let pods = budget.expected_pods;
    (pods > 0 && budget.desired_healthy >= pods).then(|| {
        Finding::new(
            Severity::Warning,
            "BudgetNeverAllows",
            format!("PodDisruptionBudget/{}/{}", budget.namespace, budget.name),
            format!(
                "it covers {} and wants {} healthy, so it can never allow an eviction",
                counted(pods, "pod"),
                budget.desired_healthy
            ),
            "set maxUnavailable: 1 instead, or run more replicas than minAvailable",
        )
    })
}

/// A code, a message and a fix.
type Trouble = (&'static str, String, &'static str);

fn overlap(facts: &Facts, pod: PodId) -> Option<Trouble> {
    let budgets = facts.budgets_of(pod).iter();
    let name = |&at: &u32| facts.cluster.budgets[at as usize].name.as_str();
    let names: Vec<_> = budgets.map(name).collect();
    (names.len() > 1).then(|| {
        let names = names.join(" and ");
        (
            "BudgetsOverlap",
            format!("the budgets {names} select it, and the API server evicts no such pod"),
            "narrow their selectors until one is left",
        )
    })
}

fn spread(pod: &Pod) -> Option<Trouble> {
    let mut constraints = pod.spec.spread.iter();
    let constraint = constraints.find(|c| c.topology_key == keys::HOSTNAME && !c.honors_taints)?;
    let most = counted(constraint.max_skew, "pod");
    Some((
        "SpreadCountsDrainingNodes",
        format!(
            "its spread over hosts counts a draining node as an empty one, so no other node may \
             hold more than {most} of it until that Node is deleted"
        ),
        "add nodeTaintsPolicy: Honor to the constraint",
    ))
}

fn anti_affinity(pod: &Pod) -> Option<Trouble> {
    let mut terms = pod.spec.anti_affinity.iter();
    let repels_itself = terms.any(|term| {
        let selector = term.selector.as_ref();
        term.topology_key == keys::HOSTNAME && selector.is_some_and(|s| s.matches(&pod.labels))
    });
    (repels_itself && pod.owner.is_some()).then(|| {
        (
            "NodePerReplica",
            "its required anti-affinity keeps a node for each replica".into(),
            "if replicas may share a node, make it preferred, or use a topology spread constraint",
        )
    })
}
