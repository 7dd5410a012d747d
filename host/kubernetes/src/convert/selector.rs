//! Label and node selectors, in one canonical form so that equal ones compare equal.

use ebbtide_model::labels::{NodeSelector, NodeSelectorTerm, Operator, Requirement};
use ebbtide_model::{Labels, Name, Selector};

use crate::wire;

pub fn canonical(requirements: impl IntoIterator<Item = Requirement>) -> Selector {
    let mut requirements: Vec<_> = requirements.into_iter().collect();
    requirements.sort();
    requirements.dedup();
    requirements.shrink_to_fit();
    Selector(requirements)
}

pub fn equal_to(labels: &Labels) -> impl Iterator<Item = Requirement> {
    let pairs = labels.iter().cloned();
    pairs.map(|(key, value)| Requirement::equals(key, value))
}

pub fn labels(selector: &wire::LabelSelector) -> Selector {
    let expressions = selector.match_expressions.iter().map(requirement);
    canonical(equal_to(&selector.match_labels.0).chain(expressions))
}

/// Adds the pod's own values for `matchLabelKeys` and `mismatchLabelKeys`. Newer API servers
/// have done so already, and doing it again changes nothing.
pub fn with_own_values(
    selector: Option<&wire::LabelSelector>,
    own: &Labels,
    matching: &[Name],
    differing: &[Name],
) -> Option<Selector> {
    let matching = matching.iter().map(|key| (key, Operator::In));
    let differing = differing.iter().map(|key| (key, Operator::NotIn));
    let added = matching.chain(differing).filter_map(|(key, operator)| {
        Some(Requirement {
            key: key.clone(),
            operator,
            values: vec![own.get(key)?.into()],
        })
    });
    Some(canonical(labels(selector?).0.into_iter().chain(added)))
}

pub fn nodes(selector: &wire::NodeSelector) -> NodeSelector {
    let term = |term: &wire::NodeSelectorTerm| NodeSelectorTerm {
        labels: canonical(term.match_expressions.iter().map(requirement)),
        name: term.match_fields.iter().map(requirement).collect(),
    };
    NodeSelector(selector.node_selector_terms.iter().map(term).collect())
}

pub fn names(texts: &[wire::Text]) -> Vec<Name> {
    texts.iter().map(|text| text.0.clone()).collect()
}

fn requirement(expression: &wire::Expression) -> Requirement {
    Requirement {
        key: expression.key.clone(),
        operator: match expression.operator {
            wire::Operator::In => Operator::In,
            wire::Operator::NotIn => Operator::NotIn,
            wire::Operator::Exists => Operator::Exists,
            wire::Operator::DoesNotExist => Operator::DoesNotExist,
            wire::Operator::Gt => Operator::Gt,
            wire::Operator::Lt => Operator::Lt,
        },
        values: names(&expression.values),
    }
}
