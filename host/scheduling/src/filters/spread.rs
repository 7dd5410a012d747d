//! `PodTopologySpread`: no domain may get more than `maxSkew` ahead of the emptiest.

use ebbtide_model::pod::SpreadConstraint;
use ebbtide_model::{NodeId, PodId, PodSpec};

use super::Verdict;
use crate::Refusal;
use crate::index::{Census, Clause, CounterId, Index, ScopeRule};

pub struct Spread {
    pub counter: CounterId,
    /// How far a domain may be ahead before the pod joins it.
    lead: u32,
    min_domains: u32,
}

impl Spread {
    /// The highest count that a domain may have and still take the pod.
    pub fn limit(&self, census: &Census<'_>) -> u32 {
        let domains = census.domains_in_scope(self.counter);
        let least = match domains < self.min_domains as usize {
            true => 0,
            false => census.counter(self.counter).tally.least(domains),
        };
        least.saturating_add(self.lead)
    }
}

pub fn prepare(index: &mut Index<'_>, id: PodId) -> Vec<Spread> {
    let pod = index.pods.get(id);
    let census = &mut index.census;
    let prepared = pod.spec.spread.iter().map(|constraint| {
        let clause = Clause::within(&pod.namespace, constraint.selector.clone());
        let rule = scope_rule(&pod.spec, constraint);
        let counter = census.spread_counter(clause, rule, &index.nodes, &index.pods);
        let counts_itself = census.would_count(counter, census.identity(id));
        Spread {
            counter,
            lead: constraint.max_skew.saturating_sub(counts_itself.into()),
            min_domains: constraint.min_domains,
        }
    });
    prepared.collect()
}

pub fn check(constraints: &[Spread], census: &Census<'_>, node: NodeId) -> Verdict {
    for (constraint, spread) in (0..).zip(constraints) {
        let Some(count) = census.count_at(spread.counter, node) else {
            let topology = census.topology(census.counter(spread.counter).topology);
            return Err(Refusal::MissingTopologyKey(topology.key.clone()));
        };
        if count > spread.limit(census) {
            return Err(Refusal::Spread { constraint });
        }
    }
    Ok(())
}

fn scope_rule(spec: &PodSpec, constraint: &SpreadConstraint) -> ScopeRule {
    let honoured = constraint.honors_affinity.then_some(spec);
    ScopeRule {
        topology_key: constraint.topology_key.clone(),
        keys: spec.spread.iter().map(|c| c.topology_key.clone()).collect(),
        node_selector: (honoured.map(|spec| spec.node_selector.clone())).unwrap_or_default(),
        node_affinity: honoured.and_then(|spec| spec.node_affinity.clone()),
        tolerations: constraint.honors_taints.then(|| spec.tolerations.clone()),
        // The scheduler takes an empty selector to match no bound pod, but every other.
        counts_only_nominees: constraint.selector.as_ref().is_some_and(|s| s.0.is_empty()),
    }
}
