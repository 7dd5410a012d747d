//! How two policies decide differently on one cluster.

use ebbtide_model::plan::{Decision, NodePlan};
use ebbtide_model::{Name, Plan, Reason};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Change {
    pub node: Name,
    pub before: Side,
    pub after: Side,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Side {
    pub decision: Decision,
    pub soft_taint: bool,
    pub pinned: bool,
    pub reasons: Vec<Reason>,
}

/// The nodes that would be treated differently. Both plans must be of the same snapshot.
pub fn changes(before: &Plan, after: &Plan) -> Vec<Change> {
    let treatment = |node: &NodePlan| (node.decision, node.soft_taint, node.pinned);
    let side = |node: &NodePlan| Side {
        decision: node.decision,
        soft_taint: node.soft_taint,
        pinned: node.pinned,
        reasons: node.reasons.clone(),
    };
    (before.nodes.iter().zip(&after.nodes))
        .filter(|(before, after)| treatment(before) != treatment(after))
        .map(|(before, after)| Change {
            node: after.name.clone(),
            before: side(before),
            after: side(after),
        })
        .collect()
}
