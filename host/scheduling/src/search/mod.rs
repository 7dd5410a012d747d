//! First fit among thousands of nodes.

mod narrow;
mod sieves;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use ebbtide_model::NodeId;

use crate::Refusal;
use crate::filters::{self, Query};
use crate::index::Index;
use narrow::narrow;
use sieves::Sieves;

/// Nodes to search, in order of preference, for use with one [`crate::Placement`].
///
/// It remembers what searches learn about its nodes and follows the placement's moves, so
/// make one and reuse it. Closed and deleted nodes are skipped.
pub struct Destinations(RefCell<Sieves>);

impl Destinations {
    /// An earlier tier is preferred and, inside a tier, an earlier node.
    pub fn new(tiers: Vec<Vec<NodeId>>) -> Self {
        let mut destinations = Self(RefCell::default());
        for node in tiers.into_iter().flatten() {
            destinations.push(node);
        }
        destinations
    }

    /// Adds a node as the last resort.
    pub fn push(&mut self, node: NodeId) {
        self.0.get_mut().push(node);
    }

    pub(crate) fn first_fit(
        &mut self,
        index: &mut Index<'_>,
        changed: &[NodeId],
        query: &Query,
    ) -> Option<NodeId> {
        let sieves = self.0.get_mut();
        sieves.catch_up(index, changed);
        let left = narrow(sieves, index, query, None);
        let mut nodes = left.ones().map(|at| sieves.node_at(at));
        nodes.find(|&node| filters::check(index, query, node).is_ok())
    }

    pub(crate) fn refusals(
        &self,
        index: &mut Index<'_>,
        changed: &[NodeId],
        query: &Query,
    ) -> Vec<(Refusal, u32)> {
        let sieves = &mut *self.0.borrow_mut();
        sieves.catch_up(index, changed);
        let mut counts = BTreeMap::new();
        for at in narrow(sieves, index, query, Some(&mut counts)).ones() {
            if let Err(refusal) = filters::check(index, query, sieves.node_at(at)) {
                *counts.entry(refusal).or_default() += 1;
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, nodes)| Reverse(*nodes));
        counts
    }
}
