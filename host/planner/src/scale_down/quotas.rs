//! The caps that selection plugins put on how many candidates may go.

use ebbtide_model::policy::Quota;
use ebbtide_model::{NodeId, Reason};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Quotas {
    /// What is left of each quota, and the reason to give when that is too little.
    left: Vec<(u64, Reason)>,
    /// Positions in `left`, and what the node would spend of each.
    costs: FxHashMap<NodeId, Vec<(usize, u64)>>,
}

impl Quotas {
    pub fn new(quotas: Vec<Quota>) -> Self {
        let mut all = Self::default();
        for (at, quota) in quotas.into_iter().enumerate() {
            for (node, cost) in quota.costs {
                all.costs.entry(node).or_default().push((at, cost));
            }
            all.left.push((quota.allowance, quota.reason));
        }
        all
    }

    pub fn objection(&self, node: NodeId) -> Option<Reason> {
        self.costs.get(&node)?.iter().find_map(|&(at, cost)| {
            let (left, reason) = &self.left[at];
            (cost > *left).then(|| reason.clone())
        })
    }

    pub fn take(&mut self, node: NodeId) {
        for &(at, cost) in self.costs.get(&node).into_iter().flatten() {
            self.left[at].0 = self.left[at].0.saturating_sub(cost);
        }
    }
}
