//! `InterPodAffinity`: the pod's own terms, and other pods' anti-affinity against it.

use std::sync::Arc;

use ebbtide_model::pod::AffinityTerm;
use ebbtide_model::{NodeId, PodId};
use smallvec::SmallVec;

use super::Verdict;
use crate::Refusal;
use crate::index::{Census, Clause, CounterId, IdentityId, Index};

pub struct Affinity {
    identity: IdentityId,
    /// Per affinity term, the pods that match *all* the terms.
    pub sought: SmallVec<[CounterId; 2]>,
    seeks_its_own_kind: bool,
    /// Per anti-affinity term, the pods that match it.
    avoided: SmallVec<[CounterId; 2]>,
}

impl Affinity {
    pub fn prepare(index: &mut Index<'_>, id: PodId) -> Self {
        let pod = index.pods.get(id);
        let identity = index.census.identity(id);
        let mut counter = |matching: &[AffinityTerm], by: &AffinityTerm| {
            let clause = |term| Clause::of_own_term(&pod.namespace, term);
            let clauses: Arc<[Clause]> = matching.iter().map(clause).collect();
            (index.census).affinity_counter(clauses, &by.topology_key, &index.nodes, &index.pods)
        };
        let (affinity, anti_affinity) = (&pod.spec.affinity, &pod.spec.anti_affinity);
        let sought: SmallVec<_> = affinity.iter().map(|t| counter(affinity, t)).collect();
        let avoided = (anti_affinity.iter())
            .map(|term| counter(std::slice::from_ref(term), term))
            .collect();
        Self {
            identity,
            seeks_its_own_kind: (sought.iter()).all(|&c| index.census.would_count(c, identity)),
            sought,
            avoided,
        }
    }

    /// The first of a group of pods that seek each other may start it anywhere.
    pub fn is_first(&self, census: &Census<'_>) -> bool {
        let is_empty = |&id: &CounterId| census.counter(id).tally.occupied() == 0;
        self.seeks_its_own_kind && self.sought.iter().all(is_empty)
    }

    /// Whether the pod has terms, or any bound pod's anti-affinity is aimed at it.
    pub fn is_in_play(&self, census: &Census<'_>) -> bool {
        let is_occupied = |id| census.counter(id).tally.occupied() > 0;
        !(self.sought.is_empty() && self.avoided.is_empty())
            || census.repellers_of(self.identity).any(is_occupied)
    }

    /// Counters that must be zero in the node's domain, and the refusal if one is not.
    pub fn repelled_by(&self, census: &Census<'_>) -> impl Iterator<Item = (CounterId, Refusal)> {
        let own = (self.avoided.iter()).map(|&id| (id, Refusal::PodAntiAffinity));
        let others = census.repellers_of(self.identity);
        own.chain(others.map(|id| (id, Refusal::ExistingAntiAffinity)))
    }

    pub fn check(&self, census: &Census<'_>, node: NodeId) -> Verdict {
        let is_met = |&id: &CounterId| {
            (census.count_at(id, node)).is_some_and(|count| count > 0 || self.is_first(census))
        };
        if !self.sought.iter().all(is_met) {
            return Err(Refusal::PodAffinity);
        }
        let is_present = |id| census.count_at(id, node).is_some_and(|count| count > 0);
        let repelled = self.repelled_by(census).find(|(id, _)| is_present(*id));
        repelled.map_or(Ok(()), |(_, refusal)| Err(refusal))
    }
}
