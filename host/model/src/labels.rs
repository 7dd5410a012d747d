//! Labels, and the selectors that match them.

use std::sync::Arc;

use crate::Name;

/// An immutable string map (labels, annotations or tags), sorted and cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Labels(Arc<[(Name, Name)]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let at = self.0.binary_search_by(|(k, _)| k.as_str().cmp(key)).ok()?;
        Some(&self.0[at].1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &(Name, Name)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A copy with `key` set, or removed if `value` is `None`.
    pub fn with(&self, key: &str, value: Option<&str>) -> Self {
        let others = self.iter().filter(|(k, _)| k != key).cloned();
        others
            .chain(value.map(|value| (key.into(), value.into())))
            .collect()
    }

    /// Equal for clones of one map, so a cache key that needs no hashing of the contents.
    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    /// Whether this is the last handle, so that an interner can let it go.
    pub fn is_unshared(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

/// Of repeated keys, the last wins.
impl<K: Into<Name>, V: Into<Name>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut pairs: Vec<(Name, Name)> = pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    /// Node selectors only.
    Gt,
    /// Node selectors only.
    Lt,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Requirement {
    pub key: Name,
    pub operator: Operator,
    pub values: Vec<Name>,
}

impl Requirement {
    pub fn equals(key: impl Into<Name>, value: impl Into<Name>) -> Self {
        Self {
            key: key.into(),
            operator: Operator::In,
            values: vec![value.into()],
        }
    }

    /// Whether the key's value, or its absence, satisfies this requirement.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|v| v == value));
        let compared = || match self.values.as_slice() {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compared().is_some_and(|order| order.is_gt()),
            Operator::Lt => compared().is_some_and(|order| order.is_lt()),
        }
    }
}

/// Requirements that must all hold; none matches everything. Kubernetes' null
/// selector, which matches nothing, is `Option::None` wherever it can occur.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|r| r.accepts(labels.get(&r.key)))
    }
}

/// A node must match one of the terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSelector(pub Vec<NodeSelectorTerm>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSelectorTerm {
    pub labels: Selector,
    /// `matchFields`, whose only field is the node's name.
    pub name: Vec<Requirement>,
}

impl NodeSelector {
    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        self.0.iter().any(|term| {
            let is_empty = term.labels.0.is_empty() && term.name.is_empty();
            !is_empty
                && term.labels.matches(labels)
                && term.name.iter().all(|r| r.accepts(Some(name)))
        })
    }
}
