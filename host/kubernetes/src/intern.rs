//! Lets replicas share one copy of what they have in common.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use ebbtide_model::pod::Owner;
use ebbtide_model::{Labels, Name, PodSpec};

/// A [`Name`] up to this long holds its text inline, so there is nothing to share.
const INLINE_BYTES: usize = 23;
const FIRST_SWEEP_AT: usize = 1024;

/// Forgets unused entries whenever it has doubled, so churn does not make it grow.
#[derive(Default)]
pub struct Interner {
    texts: HashSet<Arc<str>>,
    labels: HashSet<Labels>,
    owners: HashSet<Arc<Owner>>,
    specs: HashSet<Arc<PodSpec>>,
    len_after_sweep: usize,
}

impl Interner {
    pub fn name(&mut self, name: &Name) -> Name {
        if name.len() <= INLINE_BYTES {
            return name.clone();
        }
        if let Some(known) = self.texts.get(name.as_str()) {
            return known.clone().into();
        }
        self.sweep_if_doubled();
        let text: Arc<str> = name.clone().into();
        self.texts.insert(text.clone());
        text.into()
    }

    pub fn labels(&mut self, labels: &Labels) -> Labels {
        if let Some(known) = self.labels.get(labels) {
            return known.clone();
        }
        self.sweep_if_doubled();
        let pairs = labels.iter().map(|(k, v)| (self.name(k), self.name(v)));
        let labels: Labels = pairs.collect();
        self.labels.insert(labels.clone());
        labels
    }

    pub fn owner(&mut self, owner: Owner) -> Arc<Owner> {
        self.sweep_if_doubled();
        share(&mut self.owners, owner)
    }

    pub fn spec(&mut self, spec: PodSpec) -> Arc<PodSpec> {
        self.sweep_if_doubled();
        share(&mut self.specs, spec)
    }

    fn len(&self) -> usize {
        self.texts.len() + self.labels.len() + self.owners.len() + self.specs.len()
    }

    fn sweep_if_doubled(&mut self) {
        if self.len() < FIRST_SWEEP_AT.max(2 * self.len_after_sweep) {
            return;
        }
        self.specs.retain(|spec| Arc::strong_count(spec) > 1);
        self.owners.retain(|owner| Arc::strong_count(owner) > 1);
        self.labels.retain(|labels| !labels.is_unshared());
        // Last, because the labels just dropped were holding texts.
        self.texts.retain(|text| Arc::strong_count(text) > 1);
        self.len_after_sweep = self.len();
    }
}

fn share<T: Eq + Hash>(known: &mut HashSet<Arc<T>>, value: T) -> Arc<T> {
    if let Some(shared) = known.get(&value) {
        return shared.clone();
    }
    let shared = Arc::new(value);
    known.insert(shared.clone());
    shared
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn churn_is_forgotten_and_what_is_in_use_stays_shared() {
        let labels = |n: u32| Labels::from_iter([("revision", format!("{n:040}"))]);
        let mut interner = Interner::default();
        let held = interner.labels(&labels(0));
        for n in 1..20_000 {
            interner.labels(&labels(n));
        }
        assert!(interner.len() <= FIRST_SWEEP_AT + 2, "{}", interner.len());
        assert_eq!(interner.labels(&labels(0)).address(), held.address());
    }
}
