//! `NodeAffinity`: the node selector and the required terms.

use ebbtide_model::labels::NodeSelector;
use ebbtide_model::{Node, PodSpec, Selector};

use super::Verdict;
use crate::Refusal;

pub fn check(spec: &PodSpec, node: &Node) -> Verdict {
    match matches(&spec.node_selector, spec.node_affinity.as_ref(), node) {
        true => Ok(()),
        false => Err(Refusal::NodeAffinity),
    }
}

pub fn matches(selector: &Selector, affinity: Option<&NodeSelector>, node: &Node) -> bool {
    selector.matches(&node.labels)
        && affinity.is_none_or(|terms| terms.matches(&node.name, &node.labels))
}
