//! Which disruption budgets select a pod.

use std::collections::HashMap;

use ebbtide_model::labels::Operator;
use ebbtide_model::{Budget, ClusterState, Labels};

/// Files each budget under a label that it requires, so that a pod meets only a few.
pub struct BudgetIndex<'a> {
    budgets: &'a [std::sync::Arc<Budget>],
    by_label: HashMap<(&'a str, &'a str, &'a str), Vec<u32>>,
    by_namespace: HashMap<&'a str, Vec<u32>>,
}

impl<'a> BudgetIndex<'a> {
    pub fn new(cluster: &'a ClusterState) -> Self {
        let mut index = Self {
            budgets: &cluster.budgets,
            by_label: HashMap::new(),
            by_namespace: HashMap::new(),
        };
        for (position, budget) in (0..).zip(&cluster.budgets) {
            let Some(selector) = &budget.selector else {
                continue;
            };
            let namespace = budget.namespace.as_str();
            let required = selector.0.iter().filter(|r| r.operator == Operator::In);
            let least_used = required.min_by_key(|r| {
                let first = r.values.first().map_or("", |value| value.as_str());
                index
                    .by_label
                    .get(&(namespace, r.key.as_str(), first))
                    .map_or(0, Vec::len)
            });
            let Some(required) = least_used else {
                index
                    .by_namespace
                    .entry(namespace)
                    .or_default()
                    .push(position);
                continue;
            };
            for value in &required.values {
                let key = (namespace, required.key.as_str(), value.as_str());
                index.by_label.entry(key).or_default().push(position);
            }
        }
        index
    }

    /// Positions in the cluster's budgets, ascending.
    pub fn selecting(&self, namespace: &str, labels: &Labels) -> Vec<u32> {
        if self.budgets.is_empty() {
            return Vec::new();
        }
        let by_label = labels.iter().filter_map(|(key, value)| {
            self.by_label
                .get(&(namespace, key.as_str(), value.as_str()))
        });
        let selects = |position: &u32| {
            let selector = &self.budgets[*position as usize].selector;
            selector
                .as_ref()
                .is_some_and(|selector| selector.matches(labels))
        };
        let possible = by_label.chain(self.by_namespace.get(namespace)).flatten();
        let mut found: Vec<u32> = possible.copied().filter(selects).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
