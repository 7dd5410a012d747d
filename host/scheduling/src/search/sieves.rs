//! Sets of destinations that share a property, as bitsets in order of preference.

use std::collections::BTreeMap;

use ebbtide_model::pod::Toleration;
use ebbtide_model::{Name, NodeId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Refusal;
use crate::filters::{attach_limits, taints};
use crate::index::{Counter, CounterId, Domain, Index, Resource, Status, TopologyId};

/// A property that moves can change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Changing {
    Open,
    HasRoom {
        resource: Resource,
        amount: i64,
        preempts: bool,
    },
    CanAttach {
        driver: Name,
        count: u32,
    },
}

impl Changing {
    fn holds(&self, index: &Index<'_>, node: NodeId) -> bool {
        let entry = &index.nodes[node.index()];
        match self {
            Self::Open => entry.status == Status::Open,
            Self::HasRoom {
                resource,
                amount,
                preempts,
            } => entry.room.has(resource, *amount, *preempts),
            Self::CanAttach { driver, count } => {
                attach_limits::can_attach(index, node, driver, *count)
            }
        }
    }
}

/// The nodes that refuse one list of tolerations.
#[derive(Default)]
pub struct Tainted {
    tolerations: Vec<Toleration>,
    pub all: FixedBitSet,
    pub by_cause: BTreeMap<Refusal, FixedBitSet>,
}

impl Tainted {
    fn cover(&mut self, index: &Index<'_>, order: &[NodeId], from: usize) {
        for (place, node) in order.iter().enumerate().skip(from) {
            if let Err(cause) = taints::check(&self.tolerations, &index.nodes[node.index()].node) {
                self.all.grow_and_insert(place);
                self.by_cause
                    .entry(cause)
                    .or_default()
                    .grow_and_insert(place);
            }
        }
    }
}

#[derive(Default)]
pub struct Sieves {
    order: Vec<NodeId>,
    /// By node ID, its place in `order`.
    places: Vec<Option<u32>>,
    /// How many of the placement's changes `changing` reflects.
    seen: usize,
    /// How much of `order` the bitsets cover.
    covered: usize,
    changing: FxHashMap<Changing, FixedBitSet>,
    /// Nodes in a domain or, for `None`, in any domain of the topology.
    labelled: FxHashMap<(TopologyId, Option<Domain>), FixedBitSet>,
    tainted: FxHashMap<usize, Tainted>,
    /// By counter and limit, with how much of the counter's journal each reflects.
    crowded: FxHashMap<(CounterId, u32), (FixedBitSet, usize)>,
}

impl Sieves {
    pub fn push(&mut self, node: NodeId) {
        (self.places).resize(self.places.len().max(node.index() + 1), None);
        self.places[node.index()].get_or_insert_with(|| {
            self.order.push(node);
            self.order.len() as u32 - 1
        });
    }

    pub fn node_at(&self, place: usize) -> NodeId {
        self.order[place]
    }

    pub fn place_of(&self, node: NodeId) -> Option<usize> {
        place_in(&self.places, node)
    }

    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.order.len())
    }

    /// Takes in the placement's new changes, and the nodes pushed since the last time.
    pub fn catch_up(&mut self, index: &Index<'_>, changed: &[NodeId]) {
        let news = &changed[std::mem::replace(&mut self.seen, changed.len())..];
        let pushed = std::mem::replace(&mut self.covered, self.order.len())..self.order.len();
        if !pushed.is_empty() {
            for (&(topology, domain), nodes) in &mut self.labelled {
                nodes.grow(pushed.end);
                let is_in = |&place: &usize| is_in(index, topology, domain, self.order[place]);
                nodes.extend(pushed.clone().filter(is_in));
            }
            for tainted in self.tainted.values_mut() {
                tainted.cover(index, &self.order, pushed.start);
            }
        }
        let moved = news.iter().filter_map(|&node| self.place_of(node));
        let mut places: SmallVec<[usize; 16]> = moved.chain(pushed).collect();
        places.sort_unstable();
        places.dedup();
        for (property, nodes) in &mut self.changing {
            nodes.grow(self.order.len());
            for &place in &places {
                nodes.set(place, property.holds(index, self.order[place]));
            }
        }
    }

    pub fn having(&mut self, index: &Index<'_>, property: Changing) -> &FixedBitSet {
        let entry = self.changing.entry(property);
        entry.or_insert_with_key(|property| select(&self.order, |n| property.holds(index, n)))
    }

    pub fn labelled(
        &mut self,
        index: &Index<'_>,
        topology: TopologyId,
        domain: Option<Domain>,
    ) -> &FixedBitSet {
        let entry = self.labelled.entry((topology, domain));
        entry.or_insert_with(|| select(&self.order, |n| is_in(index, topology, domain, n)))
    }

    /// Nodes whose domain counts above `limit`; ones pushed lately may be missing. There can
    /// be a thousand of these sets, so each follows only its own counter's changes.
    pub fn crowded(&mut self, index: &mut Index<'_>, id: CounterId, limit: u32) -> &FixedBitSet {
        index.census.keep_journal(id);
        let Counter {
            topology, tally, ..
        } = index.census.counter(id);
        let refresh = |nodes: &mut FixedBitSet, domain: Domain| {
            let members = index.census.topology(*topology).members(domain).iter();
            for place in members.filter_map(|&node| place_in(&self.places, node)) {
                nodes.grow(place + 1);
                nodes.set(place, tally.get(domain) > limit);
            }
        };
        let (nodes, seen) = self.crowded.entry((id, limit)).or_insert_with(|| {
            let mut nodes = FixedBitSet::with_capacity(self.order.len());
            tally
                .above(limit)
                .for_each(|domain| refresh(&mut nodes, domain));
            (nodes, tally.journal().len())
        });
        for &domain in &tally.journal()[*seen..] {
            refresh(nodes, domain);
        }
        *seen = tally.journal().len();
        nodes
    }

    /// `id` must be equal for equal tolerations.
    pub fn tainted(&mut self, index: &Index, id: usize, tolerations: &[Toleration]) -> &Tainted {
        self.tainted.entry(id).or_insert_with(|| {
            let mut tainted = Tainted {
                tolerations: tolerations.to_vec(),
                ..Tainted::default()
            };
            tainted.cover(index, &self.order, 0);
            tainted
        })
    }
}

fn place_in(places: &[Option<u32>], node: NodeId) -> Option<usize> {
    Some((*places.get(node.index())?)? as usize)
}

fn is_in(index: &Index<'_>, topology: TopologyId, domain: Option<Domain>, node: NodeId) -> bool {
    let found = index.census.topology(topology).domain_of(node);
    found.is_some() && (domain.is_none() || domain == found)
}

fn select(order: &[NodeId], test: impl Fn(NodeId) -> bool) -> FixedBitSet {
    let mut selected = FixedBitSet::with_capacity(order.len());
    selected.extend((0..order.len()).filter(|&place| test(order[place])));
    selected
}
