//! Strikes out, many nodes at a time, destinations that a filter is certain to refuse.
//!
//! Any step may strike out too few, since the filters judge what is left. None may
//! strike out too many.

use std::collections::BTreeMap;

use ebbtide_model::Selector;
use ebbtide_model::labels::{NodeSelector, Operator, Requirement};
use fixedbitset::FixedBitSet;

use super::sieves::{Changing, Sieves};
use crate::Refusal;
use crate::filters::{self, Query, attach_limits, volume_binding};
use crate::index::{CounterId, Domain, Index, TopologyId};

/// Up to this many domains, as with zones, each is worth a bitset of its own.
const FEW_DOMAINS: usize = 32;
/// From this many nodes on, a set is worth keeping as a bitset.
const MANY_NODES: usize = 128;
/// Requests are rounded down to this many bits, so that near ones share a bitset.
const REQUEST_BITS: u32 = 4;

/// The places of the open destinations that may still fit. With `causes`, also counts why
/// the others do not.
pub fn narrow(
    sieves: &mut Sieves,
    index: &mut Index<'_>,
    query: &Query,
    causes: Option<&mut BTreeMap<Refusal, u32>>,
) -> FixedBitSet {
    let nodes = sieves.having(index, Changing::Open).clone();
    let mut search = Narrowing {
        sieves,
        index,
        left: Left { nodes, causes },
    };
    if let Err(cause) = filters::check_pod(search.index, query) {
        search.left.keep(&search.sieves.none(), || cause);
    } else {
        search.by_taints(query);
        search.by_node_affinity(query);
        search.by_room(query);
        search.by_volumes(query);
        search.by_spread(query);
        search.by_pod_affinity(query);
    }
    search.left.nodes
}

struct Left<'s> {
    nodes: FixedBitSet,
    causes: Option<&'s mut BTreeMap<Refusal, u32>>,
}

impl Left<'_> {
    fn keep(&mut self, passing: &FixedBitSet, cause: impl FnOnce() -> Refusal) {
        self.apply(|nodes| nodes.intersect_with(passing), cause);
    }

    fn strike(&mut self, failing: &FixedBitSet, cause: impl FnOnce() -> Refusal) {
        self.apply(|nodes| nodes.difference_with(failing), cause);
    }

    fn apply(&mut self, step: impl FnOnce(&mut FixedBitSet), cause: impl FnOnce() -> Refusal) {
        let Some(causes) = &mut self.causes else {
            return step(&mut self.nodes);
        };
        let before = self.nodes.count_ones(..);
        step(&mut self.nodes);
        let struck = before - self.nodes.count_ones(..);
        if struck > 0 {
            *causes.entry(cause()).or_default() += struck as u32;
        }
    }
}

struct Narrowing<'s, 'a> {
    sieves: &'s mut Sieves,
    index: &'s mut Index<'a>,
    left: Left<'s>,
}

impl Narrowing<'_, '_> {
    fn by_taints(&mut self, query: &Query) {
        let (id, tolerations) = (query.shape.tolerations_id, &query.spec().tolerations);
        let tainted = self.sieves.tainted(self.index, id, tolerations);
        if self.left.causes.is_none() {
            return self.left.nodes.difference_with(&tainted.all);
        }
        for (cause, nodes) in &tainted.by_cause {
            self.left.strike(nodes, || cause.clone());
        }
    }

    fn by_node_affinity(&mut self, query: &Query) {
        let spec = query.spec();
        if !spec.node_selector.0.is_empty() {
            let matching = self.matching_all(&spec.node_selector);
            self.left.keep(&matching, || Refusal::NodeAffinity);
        }
        if let Some(terms) = &spec.node_affinity {
            let matching = self.matching_any(terms);
            self.left.keep(&matching, || Refusal::NodeAffinity);
        }
    }

    fn by_room(&mut self, query: &Query) {
        for (resource, amount) in &query.shape.demands {
            let dropped_bits = (amount.ilog2() + 1).saturating_sub(REQUEST_BITS);
            let room = Changing::HasRoom {
                resource: resource.clone(),
                amount: amount >> dropped_bits << dropped_bits,
                preempts: query.shape.preempts,
            };
            let roomy = self.sieves.having(self.index, room);
            (self.left).keep(roomy, || Refusal::Insufficient(resource.name()));
        }
    }

    fn by_volumes(&mut self, query: &Query) {
        let mounts = query.mounts(self.index);
        let attached_nowhere = |token| !self.index.volumes.is_used(token);
        for (name, count) in attach_limits::to_attach(mounts, attached_nowhere) {
            let driver = name.clone();
            let able = (self.sieves).having(self.index, Changing::CanAttach { driver, count });
            self.left.keep(able, || Refusal::AttachLimit(name.clone()));
        }
        let reaches: Vec<_> = (mounts.iter())
            .filter_map(|mount| Some((mount.name.clone(), volume_binding::reach(mount)?)))
            .collect();
        for (claim, reach) in reaches {
            let matching = self.matching_any(reach);
            self.left.keep(&matching, || Refusal::VolumeAffinity(claim));
        }
    }

    fn by_spread(&mut self, query: &Query) {
        for (constraint, spread) in (0..).zip(&query.shape.spread) {
            let census = &self.index.census;
            let topology = census.counter(spread.counter).topology;
            let missing = || Refusal::MissingTopologyKey(census.topology(topology).key.clone());
            (self.left).keep(self.sieves.labelled(self.index, topology, None), missing);
            let limit = spread.limit(census);
            self.by_count(spread.counter, limit, Refusal::Spread { constraint });
        }
    }

    fn by_pod_affinity(&mut self, query: &Query) {
        let affinity = &query.shape.affinity;
        if !affinity.is_first(&self.index.census) {
            for &id in &affinity.sought {
                let counter = self.index.census.counter(id);
                let occupied = counter.tally.above(0);
                let near = within(self.sieves, self.index, counter.topology, occupied);
                self.left.keep(&near, || Refusal::PodAffinity);
            }
        }
        let repelled: Vec<_> = affinity.repelled_by(&self.index.census).collect();
        for (counter, cause) in repelled {
            self.by_count(counter, 0, cause);
        }
    }

    /// Strikes out nodes whose domain counts above `limit`. A few such nodes among many are
    /// cheaper left to the filters.
    fn by_count(&mut self, id: CounterId, limit: u32, cause: Refusal) {
        let counter = self.index.census.counter(id);
        let topology = self.index.census.topology(counter.topology);
        if topology.domain_count() <= FEW_DOMAINS {
            for domain in counter.tally.above(limit) {
                let crowded = (self.sieves).labelled(self.index, counter.topology, Some(domain));
                self.left.strike(crowded, || cause.clone());
            }
        } else if counter.tally.occupied() >= MANY_NODES {
            let crowded = self.sieves.crowded(self.index, id, limit);
            self.left.strike(crowded, || cause);
        }
    }

    fn matching_any(&mut self, terms: &NodeSelector) -> FixedBitSet {
        let mut matching = self.sieves.none();
        for term in &terms.0 {
            matching.union_with(&self.matching_all(&term.labels));
        }
        matching
    }

    fn matching_all(&mut self, selector: &Selector) -> FixedBitSet {
        let mut matching = self.left.nodes.clone();
        for requirement in &selector.0 {
            self.require(&mut matching, requirement);
        }
        matching
    }

    fn require(&mut self, nodes: &mut FixedBitSet, requirement: &Requirement) {
        let id = (self.index.census).topology_of(&requirement.key, &self.index.nodes);
        let (sieves, index) = (&mut *self.sieves, &*self.index);
        let topology = index.census.topology(id);
        let listed = (requirement.values.iter()).filter_map(|value| topology.domain_named(value));
        match requirement.operator {
            Operator::In => nodes.intersect_with(&within(sieves, index, id, listed)),
            Operator::NotIn => nodes.difference_with(&within(sieves, index, id, listed)),
            Operator::DoesNotExist => nodes.difference_with(sieves.labelled(index, id, None)),
            Operator::Exists | Operator::Gt | Operator::Lt => {
                nodes.intersect_with(sieves.labelled(index, id, None));
            }
        }
    }
}

/// The destinations in any of the domains.
fn within(
    sieves: &mut Sieves,
    index: &Index<'_>,
    id: TopologyId,
    domains: impl Iterator<Item = Domain>,
) -> FixedBitSet {
    let topology = index.census.topology(id);
    let mut nodes = sieves.none();
    for domain in domains {
        match topology.members(domain) {
            few if few.len() < MANY_NODES => {
                nodes.extend(few.iter().filter_map(|&node| sieves.place_of(node)));
            }
            _ => nodes.union_with(sieves.labelled(index, id, Some(domain))),
        }
    }
    nodes
}
