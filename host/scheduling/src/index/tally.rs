//! Sparse counts per topology domain, with their minimum at hand.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Domain;

#[derive(Default)]
pub struct Tally {
    /// Without zeros.
    counts: FxHashMap<Domain, u32>,
    /// `levels[n]` domains have a count of `n + 1`.
    levels: SmallVec<[u32; 4]>,
    /// No level below this one is occupied.
    lowest: usize,
    /// The domain of each change, once someone has asked for them.
    journal: Option<Vec<Domain>>,
}

impl Tally {
    pub fn get(&self, domain: Domain) -> u32 {
        self.counts.get(&domain).copied().unwrap_or(0)
    }

    /// How many domains count above zero.
    pub fn occupied(&self) -> usize {
        self.counts.len()
    }

    /// The domains that count above `limit`, in no particular order.
    pub fn above(&self, limit: u32) -> impl Iterator<Item = Domain> {
        let over = self.counts.iter().filter(move |(_, n)| **n > limit);
        over.map(|(domain, _)| *domain)
    }

    /// The smallest count among `domains` domains, which include all occupied ones.
    pub fn least(&self, domains: usize) -> u32 {
        if self.counts.is_empty() || self.occupied() < domains {
            return 0;
        }
        self.lowest as u32 + 1
    }

    pub fn keep_journal(&mut self) {
        self.journal.get_or_insert_default();
    }

    pub fn journal(&self) -> &[Domain] {
        self.journal.as_deref().unwrap_or_default()
    }

    pub fn add(&mut self, domain: Domain, change: i32) {
        if let Some(journal) = &mut self.journal {
            journal.push(domain);
        }
        let count = self.counts.entry(domain).or_default();
        let before = *count as usize;
        *count = count.strict_add_signed(change);
        let after = *count as usize;
        if before > 0 {
            self.levels[before - 1] -= 1;
        }
        if after > 0 {
            if self.levels.len() < after {
                self.levels.resize(after, 0);
            }
            self.levels[after - 1] += 1;
            self.lowest = self.lowest.min(after - 1);
        } else {
            self.counts.remove(&domain);
        }
        while self.levels.get(self.lowest) == Some(&0) {
            self.lowest += 1;
        }
    }
}
