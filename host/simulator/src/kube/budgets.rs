//! The disruption controller and the Eviction API.

use std::collections::BTreeSet;

use ebbtide_kubernetes::BudgetRule;
use ebbtide_model::cluster::UnhealthyPolicy;
use ebbtide_model::pod::Phase;
use ebbtide_model::ports::{ErrorKind, Eviction, PortError, PortResult};
use ebbtide_model::{Budget, Pod};

use super::{Key, Kube, key_of};

/// A budget without its status, and the rule that gives it one.
#[derive(Clone, Debug)]
pub struct BudgetSpec {
    pub budget: Budget,
    pub rule: BudgetRule,
}

impl BudgetSpec {
    fn selects(&self, pod: &Pod) -> bool {
        let selector = self.budget.selector.as_ref();
        pod.namespace == self.budget.namespace && selector.is_some_and(|s| s.matches(&pod.labels))
    }
}

impl Kube {
    pub(super) fn budget_status(&self, spec: &BudgetSpec) -> Budget {
        let pods = self.pods().map(|entry| &*entry.pod);
        let pods: Vec<&Pod> = pods.filter(|pod| spec.selects(pod)).collect();
        let healthy = pods
            .iter()
            .filter(|p| p.ready && p.deletion.is_none())
            .count();
        let wanted = self.summed_scale(&pods).unwrap_or(0);
        let mut budget = spec.budget.clone();
        spec.rule
            .settle(&mut budget, wanted, pods.len() as u32, healthy as u32);
        budget
    }

    /// `None` if an owner has no scale, which fails the real controller's sync.
    fn summed_scale(&self, pods: &[&Pod]) -> Option<u32> {
        let owner_of = |pod: &&Pod| Some((pod.namespace.clone(), pod.owner.as_ref()?.name.clone()));
        let owners: BTreeSet<Key> = pods.iter().filter_map(owner_of).collect();
        owners
            .iter()
            .map(|key| self.workloads.get(key)?.scale())
            .sum()
    }

    pub fn budgets_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = Budget> {
        let selecting = self.budgets.values().filter(|spec| spec.selects(pod));
        selecting.map(|spec| self.budget_status(spec))
    }

    pub fn evict(&mut self, seen: &Pod, grace_seconds: u32) -> PortResult<Eviction> {
        let answer = self.judge_eviction(seen)?;
        if answer == Eviction::Accepted {
            self.delete_pod(&key_of(seen), Some(grace_seconds));
        }
        Ok(answer)
    }

    pub fn judge_eviction(&self, seen: &Pod) -> PortResult<Eviction> {
        let Some(entry) = self.find_pod(seen) else {
            return Ok(Eviction::Gone);
        };
        let pod = &entry.pod;
        if entry.is_active() && pod.phase != Phase::Pending {
            match self.budgets_of(pod).collect::<Vec<_>>().as_slice() {
                [] => {}
                [budget] if lets_go(budget, pod) => {}
                [budget] => {
                    let words = format!("the disruption budget {} allows no more", budget.name);
                    return Ok(Eviction::OverBudget(words));
                }
                _ => {
                    let message = format!("evicting {}: it has more than one budget", pod.key());
                    return Err(PortError::new(ErrorKind::Refused, message));
                }
            }
        }
        Ok(Eviction::Accepted)
    }
}

fn lets_go(budget: &Budget, pod: &Pod) -> bool {
    let is_met = budget.desired_healthy > 0 && budget.current_healthy >= budget.desired_healthy;
    let is_free = budget.unhealthy_policy == UnhealthyPolicy::AlwaysAllow || is_met;
    (!pod.ready && is_free) || budget.disruptions_allowed > 0
}
