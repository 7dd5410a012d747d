//! Pods counted per topology domain, for spread, affinity and anti-affinity.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebbtide_model::{Labels, Name, Node, NodeId, Pod, PodId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pod_sets::{PodSets, SetId};
use super::scope::Scope;
use super::tally::Tally;
use super::{
    Binding, Clause, IdentityId, NodeEntry, Pods, ScopeRule, Status, Topology, TopologyId,
};

pub type CounterId = u32;
type ScopeId = usize;
type Counters = SmallVec<[CounterId; 2]>;

pub struct Counter {
    pub topology: TopologyId,
    /// For spread, which counts only live pods on nodes in scope.
    scope: Option<ScopeId>,
    pub tally: Tally,
}

#[derive(Default)]
struct SetCounters {
    /// Count the set's own pods.
    members: Counters,
    /// Count the pods whose anti-affinity is aimed at the set.
    repellers: Counters,
}

struct Enrolment {
    identity: IdentityId,
    /// The `repellers` counters of the pod's anti-affinity terms.
    repels: Counters,
}

pub struct Census<'a> {
    sets: PodSets<'a>,
    /// By [`SetId`].
    by_set: Vec<SetCounters>,
    /// By [`PodId`].
    enrolled: Vec<Enrolment>,
    counters: Vec<Counter>,
    topologies: Vec<Topology>,
    topology_ids: FxHashMap<Name, TopologyId>,
    scopes: Vec<Scope>,
    scope_ids: FxHashMap<ScopeRule, ScopeId>,
}

impl<'a> Census<'a> {
    pub(super) fn new(namespaces: &'a BTreeMap<Name, Labels>) -> Self {
        Self {
            sets: PodSets::new(namespaces),
            by_set: Vec::new(),
            enrolled: Vec::new(),
            counters: Vec::new(),
            topologies: Vec::new(),
            topology_ids: FxHashMap::default(),
            scopes: Vec::new(),
            scope_ids: FxHashMap::default(),
        }
    }

    pub fn identity(&self, pod: PodId) -> IdentityId {
        self.enrolled[pod.index()].identity
    }

    pub fn counter(&self, id: CounterId) -> &Counter {
        &self.counters[id as usize]
    }

    pub fn topology(&self, id: TopologyId) -> &Topology {
        &self.topologies[id]
    }

    /// The count in the node's domain, or `None` if the node lacks the topology key.
    pub fn count_at(&self, id: CounterId, node: NodeId) -> Option<u32> {
        let counter = self.counter(id);
        let domain = self.topologies[counter.topology].domain_of(node)?;
        Some(counter.tally.get(domain))
    }

    /// How many domains have a node in a spread counter's scope.
    pub fn domains_in_scope(&self, id: CounterId) -> usize {
        let scope = self.counter(id).scope;
        scope.map_or(0, |scope| self.scopes[scope].domain_count())
    }

    /// Whether the counter would count pods of this identity.
    pub fn would_count(&self, id: CounterId, identity: IdentityId) -> bool {
        (self.sets_of(identity)).any(|set| set.members.contains(&id))
    }

    /// Counters of the pods whose anti-affinity is aimed at this identity.
    pub fn repellers_of(&self, identity: IdentityId) -> impl Iterator<Item = CounterId> {
        (self.sets_of(identity)).flat_map(|set| set.repellers.iter().copied())
    }

    fn sets_of(&self, identity: IdentityId) -> impl Iterator<Item = &SetCounters> {
        let sets = self.sets.sets_of(identity).iter();
        sets.map(|&set| &self.by_set[set as usize])
    }
}

/// Indexes are made when first asked for, and kept up to date from then on.
impl Census<'_> {
    pub fn topology_of(&mut self, key: &Name, nodes: &[NodeEntry]) -> TopologyId {
        if let Some(&id) = self.topology_ids.get(key) {
            return id;
        }
        let mut topology = Topology::new(key.clone());
        for entry in nodes {
            topology.push_node(&entry.node);
        }
        self.topology_ids.insert(key.clone(), self.topologies.len());
        self.topologies.push(topology);
        self.topologies.len() - 1
    }

    /// Counts the pods that match every clause, terminating or not, on every node.
    pub fn affinity_counter(
        &mut self,
        clauses: Arc<[Clause]>,
        key: &Name,
        nodes: &[NodeEntry],
        pods: &Pods<'_>,
    ) -> CounterId {
        let topology = self.topology_of(key, nodes);
        self.member_counter(clauses, topology, None, pods)
    }

    /// Counts the live pods that match, on the nodes that the rule admits.
    pub fn spread_counter(
        &mut self,
        clause: Clause,
        rule: ScopeRule,
        nodes: &[NodeEntry],
        pods: &Pods<'_>,
    ) -> CounterId {
        let scope = self.scope(rule, nodes);
        let topology = self.scopes[scope].topology;
        self.member_counter([clause].into(), topology, Some(scope), pods)
    }

    pub fn keep_journal(&mut self, id: CounterId) {
        self.counters[id as usize].tally.keep_journal();
    }

    fn member_counter(
        &mut self,
        clauses: Arc<[Clause]>,
        topology: TopologyId,
        scope: Option<ScopeId>,
        pods: &Pods<'_>,
    ) -> CounterId {
        let set = self.set(clauses);
        let next = self.counters.len() as CounterId;
        let listed = &mut self.by_set[set as usize].members;
        let id = find_or_add(&mut self.counters, listed, topology, scope);
        if id == next {
            let counter = &mut self.counters[id as usize];
            for binding in self.sets.members(set).filter_map(|pod| pods.binding(pod)) {
                counter.count(binding, 1, &self.topologies, &self.scopes);
            }
        }
        id
    }

    fn repeller_counters(&mut self, pod: &Pod, nodes: &[NodeEntry]) -> Counters {
        let terms = pod.spec.anti_affinity.iter();
        let counters = terms.map(|term| {
            let topology = self.topology_of(&term.topology_key, nodes);
            let set = self.set([Clause::of_term(&pod.namespace, term)].into());
            let listed = &mut self.by_set[set as usize].repellers;
            find_or_add(&mut self.counters, listed, topology, None)
        });
        counters.collect()
    }

    fn set(&mut self, clauses: Arc<[Clause]>) -> SetId {
        let set = self.sets.set(clauses);
        if set as usize == self.by_set.len() {
            self.by_set.push(SetCounters::default());
        }
        set
    }

    fn scope(&mut self, rule: ScopeRule, nodes: &[NodeEntry]) -> ScopeId {
        if let Some(&id) = self.scope_ids.get(&rule) {
            return id;
        }
        let topology = self.topology_of(&rule.topology_key, nodes);
        let mut scope = Scope::new(rule.clone(), topology);
        for (id, entry) in (0..).map(NodeId).zip(nodes) {
            if rule.admits(entry) {
                scope.toggle(id, &self.topologies[topology]);
            }
        }
        self.scope_ids.insert(rule, self.scopes.len());
        self.scopes.push(scope);
        self.scopes.len() - 1
    }
}

/// Updates.
impl Census<'_> {
    /// Takes in the pods from the first one it does not know yet up to `end`, all unbound.
    pub(super) fn enrol(&mut self, end: PodId, pods: &Pods<'_>, nodes: &[NodeEntry]) {
        let new = (self.enrolled.len() as u32..end.0).map(PodId);
        // Replicas are neighbours in a snapshot, and mostly share their labels and spec.
        let neighbour = |id: PodId| {
            let before = pods.get(PodId(id.0.checked_sub(1)?));
            (before.namespace == pods.get(id).namespace).then_some(before)
        };
        self.enrolled.reserve(new.len());
        let mut repelling = Vec::new();
        for id in new {
            let pod = pods.get(id);
            if !pod.spec.anti_affinity.is_empty() {
                repelling.push(id);
            }
            let identity = match neighbour(id) {
                Some(before) if before.labels.address() == pod.labels.address() => {
                    self.enrolled[id.index() - 1].identity
                }
                _ => self.sets.identify(pod),
            };
            self.sets.push_pod(identity, id);
            let repels = Counters::new();
            self.enrolled.push(Enrolment { identity, repels });
        }
        for id in repelling {
            let pod = pods.get(id);
            self.enrolled[id.index()].repels = match neighbour(id) {
                Some(before) if Arc::ptr_eq(&before.spec, &pod.spec) => {
                    self.enrolled[id.index() - 1].repels.clone()
                }
                _ => self.repeller_counters(pod, nodes),
            };
        }
    }

    pub(super) fn pop_pod(&mut self) {
        if let Some(enrolment) = self.enrolled.pop() {
            self.sets.pop_pod(enrolment.identity);
        }
    }

    pub(super) fn push_node(&mut self, node: &Node) {
        for topology in &mut self.topologies {
            topology.push_node(node);
        }
    }

    pub(super) fn pop_node(&mut self) {
        self.topologies.iter_mut().for_each(Topology::pop_node);
    }

    pub(super) fn count(&mut self, pod: PodId, binding: Binding, change: i32) {
        let enrolment = &self.enrolled[pod.index()];
        let sets = self.sets.sets_of(enrolment.identity).iter();
        let as_member = sets.flat_map(|&set| &self.by_set[set as usize].members);
        for &id in as_member.chain(&enrolment.repels) {
            self.counters[id as usize].count(binding, change, &self.topologies, &self.scopes);
        }
    }

    /// Moves a node whose status has changed, and its pods, into or out of each scope.
    pub(super) fn rescope(&mut self, node: NodeId, entry: &NodeEntry, was: Status, pods: &Pods) {
        let only_taints_changed = was != Status::Deleted && entry.status != Status::Deleted;
        let crosses = |scope: &Scope| {
            let may_differ = !only_taints_changed || scope.rule.tolerations.is_some();
            may_differ && scope.rule.admits(entry) != scope.contains(node)
        };
        let crossed: SmallVec<[ScopeId; 4]> = (0..self.scopes.len())
            .filter(|&id| crosses(&self.scopes[id]))
            .collect();
        if crossed.is_empty() {
            return;
        }
        let bound = || (entry.pods.iter()).filter_map(|&pod| Some((pod, pods.binding(pod)?)));
        bound().for_each(|(pod, binding)| self.count(pod, binding, -1));
        for id in crossed {
            let scope = &mut self.scopes[id];
            scope.toggle(node, &self.topologies[scope.topology]);
        }
        bound().for_each(|(pod, binding)| self.count(pod, binding, 1));
    }
}

impl Counter {
    fn count(&mut self, binding: Binding, change: i32, topologies: &[Topology], scopes: &[Scope]) {
        let in_scope = |id: ScopeId| scopes[id].counts(binding);
        if self.scope.is_none_or(in_scope)
            && let Some(domain) = topologies[self.topology].domain_of(binding.node)
        {
            self.tally.add(domain, change);
        }
    }
}

/// The counter among `listed` for this topology and scope, or else a new, empty one.
fn find_or_add(
    counters: &mut Vec<Counter>,
    listed: &mut Counters,
    topology: TopologyId,
    scope: Option<ScopeId>,
) -> CounterId {
    let is_it = |counter: &Counter| (counter.topology, counter.scope) == (topology, scope);
    if let Some(&id) = listed.iter().find(|&&id| is_it(&counters[id as usize])) {
        return id;
    }
    let id = counters.len() as CounterId;
    counters.push(Counter {
        topology,
        scope,
        tally: Tally::default(),
    });
    listed.push(id);
    id
}
