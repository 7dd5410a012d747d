//! The nodes, partitioned by the value of one label.

use ebbtide_model::{Name, Node, NodeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type TopologyId = usize;

/// One value of a topology's label.
pub type Domain = u32;

pub struct Topology {
    pub key: Name,
    by_value: FxHashMap<Name, Domain>,
    by_node: Vec<Option<Domain>>,
    members: Vec<SmallVec<[NodeId; 2]>>,
}

impl Topology {
    pub(super) fn new(key: Name) -> Self {
        Self {
            key,
            by_value: FxHashMap::default(),
            by_node: Vec::new(),
            members: Vec::new(),
        }
    }

    /// `None` if the node lacks the label.
    pub fn domain_of(&self, node: NodeId) -> Option<Domain> {
        self.by_node[node.index()]
    }

    pub fn domain_named(&self, value: &str) -> Option<Domain> {
        self.by_value.get(value).copied()
    }

    pub fn members(&self, domain: Domain) -> &[NodeId] {
        &self.members[domain as usize]
    }

    pub fn domain_count(&self) -> usize {
        self.members.len()
    }

    pub(super) fn push_node(&mut self, node: &Node) {
        let id = NodeId(self.by_node.len() as u32);
        let domain = node.labels.get(&self.key).map(|value| {
            self.domain_named(value).unwrap_or_else(|| {
                let domain = self.members.len() as Domain;
                self.by_value.insert(value.into(), domain);
                self.members.push(SmallVec::new());
                domain
            })
        });
        self.by_node.push(domain);
        if let Some(domain) = domain {
            self.members[domain as usize].push(id);
        }
    }

    pub(super) fn pop_node(&mut self) {
        if let Some(Some(domain)) = self.by_node.pop() {
            self.members[domain as usize].pop();
        }
    }
}
