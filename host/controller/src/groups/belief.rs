//! A read of a group, corrected by the writes that it may not show yet.

use std::cmp::Reverse;
use std::sync::Arc;

use ebbtide_model::{Group, Lifecycle};

use crate::state::GroupState;
use crate::term::Term;

/// The latest listing, corrected.
pub fn believed(term: &Term) -> Arc<[Group]> {
    let Some(listed) = super::listing::listed(term) else {
        return Arc::default();
    };
    listed
        .iter()
        .map(|group| believe(term, group.clone()))
        .collect()
}

pub fn believe(term: &Term, mut group: Group) -> Group {
    let unsent = term.with_watch(&group.name, |watch| watch.about_to_terminate.clone());
    let state = term.ledger.state();
    let Some(state) = state.groups.get(&group.name) else {
        return group;
    };
    if let Some(lowered) = state
        .lowered
        .filter(|l| !term.has_settled(l.at) && l.from == group.desired)
    {
        group.desired = lowered.to;
    }
    let mut decrements = Vec::new();
    for instance in group
        .instances
        .iter_mut()
        .filter(|i| i.lifecycle.is_live() && Some(&i.id) != unsent.as_ref())
    {
        if let Some(termination) = state
            .terminations
            .get(&instance.id)
            .filter(|t| !term.has_settled(t.at))
        {
            instance.lifecycle = Lifecycle::Leaving;
            decrements.extend(termination.desired_after);
        }
    }
    // In the order that they were sent.
    decrements.sort_unstable_by_key(|&after| Reverse(after));
    for after in decrements {
        group.desired -= u32::from(group.desired > after);
    }
    if let Some(floor) = state.floor.filter(|floor| !term.has_settled(floor.at)) {
        group.desired = group.desired.max(floor.desired.min(group.max));
    }
    group
}

/// A late 76 that lands after a 94 is a cut, so no size is written while another may still land.
pub fn is_unsettled(term: &Term, state: &GroupState) -> bool {
    let unanswered = state
        .raised
        .filter(|raise| !raise.confirmed)
        .map(|raise| raise.at);
    unanswered
        .into_iter()
        .chain(state.lowered.map(|l| l.at))
        .any(|at| !term.has_settled(at))
}
