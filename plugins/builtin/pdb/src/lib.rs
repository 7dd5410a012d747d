//! Predicts the Eviction API, by making its checks in its order.
//!
//! A budget limits how many pods are down at once. It is no quota on candidates: one that
//! allows a single disruption lets any number of pods go, one after another.

use std::cell::RefCell;

use ebbtide_sdk::{
    Budget, BudgetId, Drainability, Node, Opinion, Phase, Plugin, Pod, PodOutline, Settings,
    Subject, UnhealthyPolicy, Verdict, cluster,
};

#[derive(Default)]
struct Pdb {
    /// By budget, once it has been looked up.
    has_room: RefCell<Vec<Option<bool>>>,
}

ebbtide_sdk::export!(Pdb: Drainability);

impl Plugin for Pdb {
    fn load(settings: Settings) -> Result<Self, String> {
        settings.none().map(|()| Self::default())
    }
}

impl Drainability for Pdb {
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        // The verdict depends on nothing else, so one pod can stand for its like.
        let likeness = |pod: &Pod| (pod.budget, pod.budget_count, pod.ready);
        let mut refused = Vec::new();
        let mut opinions = Vec::new();
        for pod in node.pods_where(|pod| self.is_in_doubt(pod)) {
            let needs_no_budget = pod.phase == Phase::Pending || pod.is_terminating();
            if needs_no_budget || refused.contains(&likeness(&pod)) {
                continue;
            }
            if let Some(verdict) = refusal(&pod) {
                refused.push(likeness(&pod));
                opinions.push(verdict.for_now().on(&pod));
            }
        }
        opinions
    }
}

impl Pdb {
    fn is_in_doubt(&self, pod: &PodOutline) -> bool {
        pod.budget()
            .is_some_and(|id| pod.has_several_budgets() || !pod.is_ready() || !self.has_room(id))
    }

    fn has_room(&self, id: BudgetId) -> bool {
        let (mut known, at) = (self.has_room.borrow_mut(), id as usize);
        if known.len() <= at {
            known.resize(at + 1, None);
        }
        *known[at].get_or_insert_with(|| {
            let budget = cluster::get_budget(id);
            budget.observed && budget.disruptions_allowed > 0
        })
    }
}

fn refusal(pod: &Pod) -> Option<Verdict> {
    if pod.budget_count > 1 {
        let names: Vec<String> = pod.budgets().iter().map(Budget::name).collect();
        let message = format!(
            "PodDisruptionBudgets {} select the same pod, which the Eviction API refuses to evict; \
             narrow their selectors until only one does",
            names.join(" and ")
        );
        return Some(Verdict::block("MultiplePdbs", message));
    }
    let budget = cluster::get_budget(pod.budget?);
    let verdict = match (pod.ready, budget.unhealthy_policy) {
        (true, _) => spend(pod, &budget)?,
        (false, UnhealthyPolicy::AlwaysAllow) => return None,
        (false, UnhealthyPolicy::IfHealthyBudget) if is_met(&budget) => return None,
        (false, UnhealthyPolicy::IfHealthyBudget) => spend(pod, &budget)?,
        (false, UnhealthyPolicy::Unknown) => Verdict::block(
            "UnknownUnhealthyPolicy",
            format!(
                "pod {} is not ready, and its budget has an unknown unhealthyPodEvictionPolicy; \
                 use IfHealthyBudget or AlwaysAllow",
                pod.name()
            ),
        ),
    };
    Some(verdict.blaming(Subject::Budget(budget.id)))
}

fn is_met(budget: &Budget) -> bool {
    budget.desired_healthy > 0 && budget.current_healthy >= budget.desired_healthy
}

/// Why the pod cannot take one disruption from the budget now.
fn spend(pod: &Pod, budget: &Budget) -> Option<Verdict> {
    if !budget.observed {
        let message = "the budget's status does not describe its spec yet; if that lasts, check kube-controller-manager";
        return Some(Verdict::block("PdbNotObserved", message));
    }
    if budget.disruptions_allowed > 0 {
        return None;
    }
    if budget.allowed_after_our_drains() > 0 {
        let message = "an earlier drain has used up the budget; this one can start once those pods are healthy again";
        return Some(Verdict::wait("PdbRecovering", message));
    }
    let advice = if !pod.ready {
        "make the pod ready, or set unhealthyPodEvictionPolicy: AlwaysAllow"
    } else if budget.current_healthy < budget.expected_pods {
        "make its other pods healthy, or relax the budget"
    } else {
        "add a replica, or relax minAvailable or maxUnavailable"
    };
    let message = format!(
        "the budget allows no disruption of pod {} ({} healthy, {} required); {advice}",
        pod.name(),
        budget.current_healthy,
        budget.desired_healthy
    );
    Some(Verdict::block("NotEnoughPdb", message))
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{Draft, NOW, budget, node, pod, summary};

    use super::*;

    const SPENT: [&str; 1] = ["block NotEnoughPdb for now"];
    const EVICTABLE: [&str; 0] = [];

    /// Three such pods under one budget.
    fn judge(budget: Draft<Budget>, change: fn(&mut Pod)) -> Vec<String> {
        let (node, budget) = (node("n1").add(), budget.add());
        for name in ["a", "b", "c"] {
            pod(name).on(&node).budget(&budget).with(change).add();
        }
        summary(&Pdb::default().judge_node(&node))
    }

    fn short_by(missing: i32) -> Draft<Budget> {
        budget("web", 0).with(|budget| budget.current_healthy -= missing)
    }

    #[test]
    fn one_disruption_is_enough_for_many_pods() {
        assert_eq!(judge(budget("web", 1), |_| {}), EVICTABLE);
        assert_eq!(judge(budget("web", 0), |_| {}), SPENT);
    }

    #[test]
    fn a_budget_that_only_we_spent_is_waited_for() {
        let spent = |missing| short_by(missing).with(|budget| budget.spent_by_us = 2);
        assert_eq!(judge(spent(1), |_| {}), ["wait PdbRecovering for now"]);
        assert_eq!(judge(spent(2), |_| {}), SPENT);
    }

    #[test]
    fn pending_and_terminating_pods_bypass_budgets() {
        assert_eq!(
            judge(budget("web", 0), |pod| pod.phase = Phase::Pending),
            EVICTABLE
        );
        assert_eq!(
            judge(budget("web", 0), |pod| pod.deletion = Some(NOW)),
            EVICTABLE
        );
    }

    #[test]
    fn an_unready_pod_follows_the_unhealthy_policy() {
        let unready = |missing, policy| {
            let budget = short_by(missing).with(|budget| budget.unhealthy_policy = policy);
            judge(budget, |pod| pod.ready = false)
        };
        assert_eq!(unready(1, UnhealthyPolicy::AlwaysAllow), EVICTABLE);
        assert_eq!(unready(0, UnhealthyPolicy::IfHealthyBudget), EVICTABLE);
        assert_eq!(unready(1, UnhealthyPolicy::IfHealthyBudget), SPENT);
        assert_eq!(
            unready(0, UnhealthyPolicy::Unknown),
            ["block UnknownUnhealthyPolicy for now"]
        );
    }

    #[test]
    fn a_stale_status_is_not_trusted() {
        let stale = budget("web", 5).with(|budget| budget.observed = false);
        assert_eq!(judge(stale, |_| {}), ["block PdbNotObserved for now"]);
    }

    #[test]
    fn two_budgets_block_and_are_both_named() {
        let node = node("n1").add();
        pod("a")
            .on(&node)
            .budget(&budget("web", 5).add())
            .budget(&budget("all", 5).add())
            .add();
        let opinions = Pdb::default().judge_node(&node);
        assert_eq!(summary(&opinions), ["block MultiplePdbs for now"]);
        assert!(
            opinions[0]
                .verdict
                .reason()
                .unwrap()
                .message
                .contains("web and all")
        );
    }
}
