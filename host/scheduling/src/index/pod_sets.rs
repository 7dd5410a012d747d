//! Which pods each selector matches.
//!
//! Selectors see only a pod's namespace and labels, its *identity*, which replicas share.
//! A selector is tested against the identities that have its rarest required label, so
//! tens of thousands of distinct selectors cost no more than their matches.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebbtide_model::labels::{Operator, Requirement};
use ebbtide_model::pod::AffinityTerm;
use ebbtide_model::{Labels, Name, Pod, PodId, Selector};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type IdentityId = u32;
pub type SetId = u32;

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// Pods that match a selector, in namespaces that are listed or that match another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Clause {
    namespaces: SmallVec<[Name; 1]>,
    namespace_selector: Option<Selector>,
    /// `None` matches nothing.
    selector: Option<Selector>,
}

impl Clause {
    pub fn within(namespace: &Name, selector: Option<Selector>) -> Self {
        Self {
            namespaces: [namespace.clone()].into(),
            namespace_selector: None,
            selector,
        }
    }

    /// What a term means when a pod of `namespace` holds it.
    pub fn of_term(namespace: &Name, term: &AffinityTerm) -> Self {
        if term.namespaces.is_empty() && term.namespace_selector.is_none() {
            return Self::within(namespace, term.selector.clone());
        }
        Self {
            namespaces: term.namespaces.iter().cloned().collect(),
            namespace_selector: term.namespace_selector.clone(),
            selector: term.selector.clone(),
        }
    }

    /// What a term means to the pod being placed. The scheduler tests that pod's namespace
    /// selectors against no labels at all too, so one that only excludes admits every namespace.
    pub fn of_own_term(namespace: &Name, term: &AffinityTerm) -> Self {
        let mut clause = Self::of_term(namespace, term);
        if let Some(selector) = &mut clause.namespace_selector
            && selector
                .0
                .iter()
                .all(|requirement| requirement.accepts(None))
        {
            selector.0.clear();
        }
        clause
    }

    fn matches(&self, identity: &Identity, namespaces: &BTreeMap<Name, Labels>) -> bool {
        let namespace = &identity.namespace;
        // Every namespace is labelled with its name, even one that the snapshot lacks.
        let label = |key: &str| match key {
            NAMESPACE_NAME => Some(namespace.as_str()),
            _ => namespaces.get(namespace)?.get(key),
        };
        let selects = |selector: &Selector| selector.0.iter().all(|r| r.accepts(label(&r.key)));
        (self.selector.as_ref()).is_some_and(|selector| selector.matches(&identity.labels))
            && (self.namespaces.contains(namespace)
                || self.namespace_selector.as_ref().is_some_and(selects))
    }
}

struct Identity {
    namespace: Name,
    labels: Labels,
    pods: SmallVec<[PodId; 2]>,
    sets: SmallVec<[SetId; 2]>,
}

/// The pods that match every one of some clauses.
struct PodSet {
    clauses: Arc<[Clause]>,
    identities: SmallVec<[IdentityId; 2]>,
}

pub struct PodSets<'a> {
    namespaces: &'a BTreeMap<Name, Labels>,
    identities: Vec<Identity>,
    identity_ids: FxHashMap<(Name, Labels), IdentityId>,
    sets: Vec<PodSet>,
    set_ids: FxHashMap<Arc<[Clause]>, SetId>,
    postings: Postings,
}

impl<'a> PodSets<'a> {
    pub fn new(namespaces: &'a BTreeMap<Name, Labels>) -> Self {
        Self {
            namespaces,
            identities: Vec::new(),
            identity_ids: FxHashMap::default(),
            sets: Vec::new(),
            set_ids: FxHashMap::default(),
            postings: Postings::default(),
        }
    }

    /// A new identity is tested against every set, so identify the snapshot's pods first.
    pub fn identify(&mut self, pod: &Pod) -> IdentityId {
        let next = self.identities.len() as IdentityId;
        let key = (pod.namespace.clone(), pod.labels.clone());
        let id = *self.identity_ids.entry(key).or_insert(next);
        if id == next {
            self.identities.push(Identity {
                namespace: pod.namespace.clone(),
                labels: pod.labels.clone(),
                pods: SmallVec::new(),
                sets: SmallVec::new(),
            });
            for set in 0..self.sets.len() as SetId {
                self.link_if_matching(set, id);
            }
        }
        id
    }

    pub fn push_pod(&mut self, identity: IdentityId, pod: PodId) {
        self.identities[identity as usize].pods.push(pod);
    }

    pub fn pop_pod(&mut self, identity: IdentityId) {
        self.identities[identity as usize].pods.pop();
    }

    pub fn set(&mut self, clauses: Arc<[Clause]>) -> SetId {
        let next = self.sets.len() as SetId;
        let id = *self.set_ids.entry(clauses.clone()).or_insert(next);
        if id == next {
            self.postings.catch_up(&self.identities);
            let candidates = self.postings.candidates(&clauses);
            let identities = SmallVec::new();
            self.sets.push(PodSet {
                clauses,
                identities,
            });
            for identity in candidates {
                self.link_if_matching(id, identity);
            }
        }
        id
    }

    /// The sets that pods of this identity are in.
    pub fn sets_of(&self, identity: IdentityId) -> &[SetId] {
        &self.identities[identity as usize].sets
    }

    pub fn members(&self, set: SetId) -> impl Iterator<Item = PodId> {
        let identities = self.sets[set as usize].identities.iter();
        identities.flat_map(|&id| self.identities[id as usize].pods.iter().copied())
    }

    fn link_if_matching(&mut self, set_id: SetId, identity_id: IdentityId) {
        let set = &mut self.sets[set_id as usize];
        let identity = &mut self.identities[identity_id as usize];
        if (set.clauses.iter()).all(|clause| clause.matches(identity, self.namespaces)) {
            set.identities.push(identity_id);
            identity.sets.push(set_id);
        }
    }
}

type List = SmallVec<[IdentityId; 4]>;

/// Identities by namespace and by label. Built only once a selector needs it.
#[derive(Default)]
struct Postings {
    indexed: IdentityId,
    by_namespace: FxHashMap<Name, List>,
    by_key: FxHashMap<Name, KeyPostings>,
}

#[derive(Default)]
struct KeyPostings {
    any_value: List,
    by_value: FxHashMap<Name, List>,
}

/// Lists whose union holds every identity that meets some condition.
type Cover<'p> = SmallVec<[&'p List; 2]>;

impl Postings {
    fn catch_up(&mut self, identities: &[Identity]) {
        for identity in &identities[self.indexed as usize..] {
            let id = self.indexed;
            self.indexed += 1;
            let namespace = identity.namespace.clone();
            self.by_namespace.entry(namespace).or_default().push(id);
            for (key, value) in identity.labels.iter() {
                let postings = self.by_key.entry(key.clone()).or_default();
                postings.any_value.push(id);
                postings.by_value.entry(value.clone()).or_default().push(id);
            }
        }
    }

    /// A superset of the identities that match, without repeats.
    fn candidates(&self, clauses: &[Clause]) -> List {
        let covers = clauses.iter().flat_map(|clause| {
            let requirements = clause.selector.iter().flat_map(|selector| &selector.0);
            let by_label = requirements.filter_map(|r| self.cover(r));
            let by_namespace = clause.namespace_selector.is_none().then(|| {
                let lists = clause.namespaces.iter();
                lists.filter_map(|n| self.by_namespace.get(n)).collect()
            });
            let nothing = clause.selector.is_none().then(Cover::new);
            by_label.chain(by_namespace).chain(nothing)
        });
        let size = |cover: &Cover<'_>| cover.iter().map(|list| list.len()).sum::<usize>();
        let Some(smallest) = covers.min_by_key(size) else {
            return (0..self.indexed).collect();
        };
        let mut candidates: List = smallest.into_iter().flatten().copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    fn cover(&self, requirement: &Requirement) -> Option<Cover<'_>> {
        let postings = self.by_key.get(&requirement.key);
        match requirement.operator {
            Operator::In => {
                let values = requirement.values.iter();
                Some(values.filter_map(|v| postings?.by_value.get(v)).collect())
            }
            Operator::Exists => Some(postings.iter().map(|p| &p.any_value).collect()),
            _ => None,
        }
    }
}
