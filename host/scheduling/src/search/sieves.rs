//! Sets of destinations that share a property, as bitsets in order of preference.

use std::collections::BTreeMap;

use ebbtide_model::pod::Toleration;
use ebbtide_model::{Name, NodeId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::Refusal;
use crate::filters::{attach_limits, taints};
use crate::index::{CounterId, Domain, Index, Resource, Status, TopologyId};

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
    /// Only for topologies with a domain per node: a move changes no other node's count.
    CountsAtMost {
        counter: CounterId,
        limit: u32,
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
            Self::CountsAtMost { counter, limit } => {
                (index.census.count_at(*counter, node)).is_none_or(|count| count <= *limit)
            }
        }
    }
}

/// The nodes that refuse one list of tolerations.
pub struct Tainted {
    pub all: FixedBitSet,
    pub by_cause: BTreeMap<Refusal, FixedBitSet>,
}

pub struct Sieves {
    order: Vec<NodeId>,
    /// By node ID, its place in `order`.
    places: Vec<Option<u32>>,
    /// How many of the placement's changes `changing` reflects.
    seen: usize,
    changing: FxHashMap<Changing, FixedBitSet>,
    /// Nodes in a domain or, for `None`, in any domain of the topology.
    labelled: FxHashMap<(TopologyId, Option<Domain>), FixedBitSet>,
    tainted: FxHashMap<usize, Tainted>,
}

impl Sieves {
    pub fn new(nodes: impl Iterator<Item = NodeId>) -> Self {
        let (mut order, mut places) = (Vec::new(), Vec::new());
        for node in nodes {
            places.resize(places.len().max(node.index() + 1), None);
            places[node.index()].get_or_insert_with(|| {
                order.push(node);
                order.len() as u32 - 1
            });
        }
        Self {
            order,
            places,
            seen: 0,
            changing: FxHashMap::default(),
            labelled: FxHashMap::default(),
            tainted: FxHashMap::default(),
        }
    }

    pub fn node_at(&self, place: usize) -> NodeId {
        self.order[place]
    }

    pub fn place_of(&self, node: NodeId) -> Option<usize> {
        Some((*self.places.get(node.index())?)? as usize)
    }

    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.order.len())
    }

    pub fn catch_up(&mut self, index: &Index<'_>, changed: &[NodeId]) {
        let news = &changed[std::mem::replace(&mut self.seen, changed.len())..];
        if self.changing.is_empty() {
            return;
        }
        let mut places: Vec<usize> = news.iter().filter_map(|&n| self.place_of(n)).collect();
        places.sort_unstable();
        places.dedup();
        for (property, nodes) in &mut self.changing {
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
        self.labelled.entry((topology, domain)).or_insert_with(|| {
            let topology = index.census.topology(topology);
            let is_wanted = |found| domain.is_none_or(|wanted| wanted == found);
            select(&self.order, |n| {
                topology.domain_of(n).is_some_and(is_wanted)
            })
        })
    }

    /// `id` must be equal for equal tolerations.
    pub fn tainted(&mut self, index: &Index, id: usize, tolerations: &[Toleration]) -> &Tainted {
        self.tainted.entry(id).or_insert_with(|| {
            let none = || FixedBitSet::with_capacity(self.order.len());
            let (mut all, mut by_cause) = (none(), BTreeMap::new());
            for (place, node) in self.order.iter().enumerate() {
                if let Err(cause) = taints::check(tolerations, &index.nodes[node.index()].node) {
                    all.insert(place);
                    by_cause.entry(cause).or_insert_with(none).insert(place);
                }
            }
            Tainted { all, by_cause }
        })
    }
}

fn select(order: &[NodeId], test: impl Fn(NodeId) -> bool) -> FixedBitSet {
    let mut selected = FixedBitSet::with_capacity(order.len());
    selected.extend((0..order.len()).filter(|&place| test(order[place])));
    selected
}
