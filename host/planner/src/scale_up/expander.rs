//! Chooses among the groups that could help. Each expander in turn keeps its favourites.

use std::hash::BuildHasher;

use ebbtide_model::policy::Facts;
use ebbtide_model::settings::Expander;
use ebbtide_model::{Group, Pod};
use rustc_hash::FxBuildHasher;

use super::estimate::Estimate;
use super::priorities;

pub struct Candidate {
    pub group: usize,
    pub estimate: Estimate,
}

pub struct Expanders<'a> {
    chain: &'a [Expander],
    groups: &'a [Group],
    /// By group; empty without the `priority` expander or its ConfigMap.
    priorities: Vec<Option<i64>>,
}

impl<'a> Expanders<'a> {
    pub fn new(facts: &'a Facts, warnings: &mut Vec<String>) -> Self {
        let chain = &facts.settings.scale_up.expanders;
        let priorities = match chain.contains(&Expander::Priority) {
            true => priorities::of_groups(facts, warnings),
            false => Vec::new(),
        };
        Self {
            chain,
            groups: &facts.groups,
            priorities,
        }
    }

    /// Ties fall by a hash of `pod`, so that they vary from one scale-up to the next while
    /// the same snapshot always gives the same plan.
    pub fn pick(&self, mut candidates: Vec<Candidate>, pod: &Pod) -> Option<usize> {
        let lot = |candidate: &Candidate| {
            let group = &self.groups[candidate.group];
            FxBuildHasher.hash_one((&group.name, group.desired, &pod.name, &pod.uid))
        };
        for expander in self.chain {
            let cost = |candidate: &Candidate| {
                let Candidate { group, estimate } = candidate;
                match expander {
                    Expander::LeastWaste => estimate.waste,
                    Expander::MostPods => -estimate.pods as f64,
                    Expander::LeastNodes => estimate.nodes as f64,
                    Expander::Random => lot(candidate) as f64,
                    Expander::Priority => {
                        let priority = self.priorities.get(*group).copied().flatten();
                        priority.map_or(f64::INFINITY, |priority| -(priority as f64))
                    }
                }
            };
            let least = candidates.iter().map(cost).min_by(f64::total_cmp)?;
            candidates.retain(|candidate| cost(candidate) <= least);
        }
        candidates.into_iter().min_by_key(lot).map(|c| c.group)
    }
}
