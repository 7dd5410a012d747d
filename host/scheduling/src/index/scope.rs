//! The nodes that a spread constraint takes into account.

use ebbtide_model::labels::NodeSelector;
use ebbtide_model::pod::Toleration;
use ebbtide_model::{Name, NodeId, Selector};
use fixedbitset::FixedBitSet;

use super::tally::Tally;
use super::{Binding, NodeEntry, Presence, Status, Topology, TopologyId};
use crate::filters::{node_affinity, taints};

/// Most constraints in a cluster come down to the same few rules, and share their scopes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ScopeRule {
    pub topology_key: Name,
    /// The topology keys of all the pod's constraints: a node needs every one.
    pub keys: Vec<Name>,
    pub node_selector: Selector,
    pub node_affinity: Option<NodeSelector>,
    /// `None` if taints are ignored.
    pub tolerations: Option<Vec<Toleration>>,
    pub counts_only_nominees: bool,
}

impl ScopeRule {
    pub(super) fn admits(&self, entry: &NodeEntry) -> bool {
        let node = &entry.node;
        let tolerated = |tolerations: &Vec<Toleration>| {
            taints::untolerated(tolerations, node).is_none()
                && (entry.status == Status::Open || taints::tolerates_closing(tolerations))
        };
        entry.status != Status::Deleted
            && self.keys.iter().all(|key| node.labels.get(key).is_some())
            && node_affinity::matches(&self.node_selector, self.node_affinity.as_ref(), node)
            && self.tolerations.as_ref().is_none_or(tolerated)
    }
}

pub(super) struct Scope {
    pub rule: ScopeRule,
    pub topology: TopologyId,
    members: FixedBitSet,
    nodes_per_domain: Tally,
}

impl Scope {
    pub fn new(rule: ScopeRule, topology: TopologyId) -> Self {
        Self {
            rule,
            topology,
            members: FixedBitSet::new(),
            nodes_per_domain: Tally::default(),
        }
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.members.contains(node.index())
    }

    pub fn counts(&self, binding: Binding) -> bool {
        let is_counted = match binding.presence {
            Presence::Live => !self.rule.counts_only_nominees,
            Presence::Terminating => false,
            Presence::Expected => true,
        };
        is_counted && self.contains(binding.node)
    }

    pub fn domain_count(&self) -> usize {
        self.nodes_per_domain.occupied()
    }

    /// Takes the node in if it was out, and out if it was in.
    pub fn toggle(&mut self, node: NodeId, topology: &Topology) {
        self.members.grow(node.index() + 1);
        self.members.toggle(node.index());
        if let Some(domain) = topology.domain_of(node) {
            let change = if self.contains(node) { 1 } else { -1 };
            self.nodes_per_domain.add(domain, change);
        }
    }
}
