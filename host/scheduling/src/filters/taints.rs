//! `NodeUnschedulable` and `TaintToleration`.

use ebbtide_model::pod::Toleration;
use ebbtide_model::{Name, Node, Taint, TaintEffect, keys};

use super::Verdict;
use crate::Refusal;

/// The key of the taint that a cordon amounts to.
pub const CORDON: &str = "node.kubernetes.io/unschedulable";

pub fn check(tolerations: &[Toleration], node: &Node) -> Verdict {
    if node.unschedulable && !tolerates(tolerations, &no_schedule(CORDON)) {
        return Err(Refusal::Cordoned);
    }
    untolerated(tolerations, node).map_or(Ok(()), |taint| Err(Refusal::Taint(taint.key.clone())))
}

/// The first taint that keeps the pod off the node. `PreferNoSchedule` never does.
pub fn untolerated<'n>(tolerations: &[Toleration], node: &'n Node) -> Option<&'n Taint> {
    let mut taints = node.taints.iter();
    taints.find(|t| t.effect != TaintEffect::PreferNoSchedule && !tolerates(tolerations, t))
}

/// Whether the taints of a hard-tainted, cordoned node are both tolerated.
pub fn tolerates_closing(tolerations: &[Toleration]) -> bool {
    let closing = [keys::HARD_TAINT, CORDON].map(no_schedule);
    closing.iter().all(|taint| tolerates(tolerations, taint))
}

fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations.iter().any(|t| t.tolerates(taint))
}

fn no_schedule(key: &'static str) -> Taint {
    Taint {
        key: Name::new_static(key),
        value: Name::default(),
        effect: TaintEffect::NoSchedule,
    }
}
