//! PodDisruptionBudgets, and the arithmetic that gives one its status.

use ebbtide_model::Budget;
use ebbtide_model::cluster::UnhealthyPolicy;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{namespace, selector};
use crate::wire::{self, Text};

/// What a budget's spec asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BudgetRule {
    MinAvailable(Amount),
    MaxUnavailable(Amount),
    /// Neither is set. The disruption controller then expects no pods and allows nothing.
    Unset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Pods(u32),
    Percent(u32),
}

impl BudgetRule {
    /// Fills in the status as the disruption controller would, given how many pods the
    /// `owners` of the selected pods want, and how many are `selected` and `healthy`.
    pub fn settle(self, budget: &mut Budget, owners: u32, selected: u32, healthy: u32) {
        let (expected, desired) = match self {
            Self::MinAvailable(Amount::Pods(count)) => (selected, count),
            Self::MinAvailable(share) => (owners, share.of(owners)),
            Self::MaxUnavailable(amount) => (owners, owners.saturating_sub(amount.of(owners))),
            Self::Unset => (0, 0),
        };
        let spare = healthy.saturating_sub(desired);
        let signed = |count: u32| i32::try_from(count).unwrap_or(i32::MAX);
        budget.expected_pods = signed(expected);
        budget.desired_healthy = signed(desired);
        budget.current_healthy = signed(healthy);
        budget.disruptions_allowed = if expected == 0 { 0 } else { signed(spare) };
        budget.observed = true;
    }
}

impl Amount {
    /// Percentages round up.
    fn of(self, total: u32) -> u32 {
        match self {
            Self::Pods(count) => count,
            Self::Percent(percent) => total.saturating_mul(percent).div_ceil(100),
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Text(text) = Text::deserialize(deserializer)?;
        let amount = match text.strip_suffix('%') {
            Some(percent) => percent.parse().map(Self::Percent),
            None => text.parse().map(Self::Pods),
        };
        amount.map_err(|_| D::Error::custom(format!("{text:?} is not a count or a percentage")))
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Pods(count) => serializer.serialize_u32(*count),
            Self::Percent(percent) => serializer.collect_str(&format_args!("{percent}%")),
        }
    }
}

pub fn budget(budget: &wire::Budget) -> Budget {
    let (metadata, spec, status) = (&budget.metadata, &budget.spec, &budget.status);
    let selector = spec.selector.as_ref().map(selector::labels);
    let empty_selects_none = budget.api_version == "policy/v1beta1";
    Budget {
        namespace: namespace(&metadata.namespace),
        name: metadata.name.0.clone(),
        selector: selector.filter(|s| !(empty_selects_none && s.0.is_empty())),
        disruptions_allowed: status.disruptions_allowed.unwrap_or(0),
        current_healthy: status.current_healthy,
        desired_healthy: status.desired_healthy,
        expected_pods: status.expected_pods.unwrap_or(0),
        observed: status.observed_generation >= metadata.generation,
        unhealthy_policy: match spec.unhealthy_pod_eviction_policy.as_str() {
            "" | "IfHealthyBudget" => UnhealthyPolicy::IfHealthyBudget,
            "AlwaysAllow" => UnhealthyPolicy::AlwaysAllow,
            _ => UnhealthyPolicy::Unknown,
        },
    }
}

pub fn rule(budget: &wire::Budget) -> BudgetRule {
    match (budget.spec.max_unavailable, budget.spec.min_available) {
        (Some(amount), _) => BudgetRule::MaxUnavailable(amount),
        (None, Some(amount)) => BudgetRule::MinAvailable(amount),
        (None, None) => BudgetRule::Unset,
    }
}

/// No status, or the zeros that `kubectl create --dry-run` prints for one.
pub fn lacks_status(budget: &wire::Budget) -> bool {
    let status = &budget.status;
    let counts = (status.disruptions_allowed, status.expected_pods);
    counts.0.is_none() || (counts == (Some(0), Some(0)) && budget.metadata.generation == 0)
}
