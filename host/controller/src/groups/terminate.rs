//! Terminating one instance by name, at most one decrement each.

use ebbtide_model::ports::ErrorKind;
use ebbtide_model::report::{Happening, RemovalKind};
use ebbtide_model::{Group, Lifecycle, Name, Reason};

use super::{belief, intend, listing, object, read_fresh, upkeep, write_turn};
use crate::removal::Setback;
use crate::state::{GroupState, Termination};
use crate::term::Term;

pub struct Target {
    pub instance: Name,
    /// `None` for a stray, which may go even at the minimum, to be replaced.
    pub node: Option<(Name, RemovalKind)>,
}

/// Checks before a drain what would refuse its termination afterwards.
pub async fn preflight(term: &Term<'_>, name: &Name, instance: &str) -> Result<(), Setback> {
    if upkeep::check_refresh(term, name)
        .await
        .map_err(Setback::cloud)?
    {
        return Err(Reason::host(
            "GroupRefreshing",
            object(name),
            "its group is replacing instances",
        )
        .into());
    }
    let group = belief::believe(term, read_fresh(term, name).await.map_err(Setback::cloud)?);
    let check = match group.instance(instance).map(|i| i.lifecycle) {
        Some(Lifecycle::InService) => keeps_minimum(&group),
        _ => Err(Reason::host(
            "NodeChanged",
            object(name),
            format!("{instance} is not in service"),
        )),
    };
    Ok(check.inspect_err(|_| listing::invalidate(term))?)
}

fn keeps_minimum(group: &Group) -> Result<(), Reason> {
    let has_surplus = group.live_count() > group.desired;
    if group.live_count() > group.min && (has_surplus || group.desired > group.min) {
        return Ok(());
    }
    let message = format!(
        "{} has come down to its minimum of {}",
        group.name, group.min
    );
    Err(Reason::host("GroupAtMinimum", object(&group.name), message))
}

/// A zone in which AZRebalance would terminate an instance if this one went.
pub fn fuller_zone<'a>(group: &'a Group, id: &str) -> Option<&'a Name> {
    let own = &group
        .instance(id)
        .filter(|_| group.rebalances_zones())?
        .zone;
    let size = |zone: &Name| group.live().filter(|i| i.zone == *zone).count();
    group.zones.iter().find(|zone| size(zone) > size(own))
}

/// `last_look` runs after the intent is stored, so that nothing comes between it and the call.
/// `Ok` also covers a call without an answer: the record stays, and is taken up again after
/// the settling time.
pub async fn terminate(
    term: &Term<'_>,
    name: &Name,
    target: Target,
    last_look: impl Future<Output = Result<(), Setback>>,
) -> Result<(), Setback> {
    let id = &target.instance;
    let _turn = write_turn(term, name).await;
    let group = belief::believe(term, read_fresh(term, name).await.map_err(Setback::cloud)?);
    if !group
        .instance(id)
        .is_some_and(|instance| instance.lifecycle.is_live())
    {
        listing::invalidate(term);
        return Ok(());
    }
    if target.node.is_some() {
        keeps_minimum(&group)?;
    }
    let earlier = term.with_state(name, |state| state.terminations.get(id).cloned());
    let fuller_zone = fuller_zone(&group, id);
    if let (Some(zone), Some(_), None) = (fuller_zone, &target.node, &earlier) {
        let message = format!("removing it now would make AZRebalance terminate a node in {zone}");
        return Err(Reason::host("WouldUnbalanceZones", object(name), message).into());
    }
    // An earlier call may have decremented already, and a surplus needs none. A stray is
    // better replaced than rebalanced for.
    let decrement = earlier.is_none()
        && fuller_zone.is_none()
        && group.desired > group.min
        && group.live_count() <= group.desired;
    let mut termination = Termination {
        at: term.now(),
        desired_after: decrement.then(|| group.desired - 1),
        confirmed: false,
        node: target.node,
    };
    let retract = |state: &mut GroupState| match earlier.clone() {
        Some(earlier) => drop(state.terminations.insert(id.clone(), earlier)),
        None => drop(state.terminations.remove(id)),
    };
    let record =
        |state: &mut GroupState| drop(state.terminations.insert(id.clone(), termination.clone()));
    term.with_watch(name, |watch| watch.about_to_terminate = Some(id.clone()));
    let cleared = async {
        intend(term, name, record, retract)
            .await
            .map_err(Setback::cluster)?;
        last_look
            .await
            .inspect_err(|_| term.with_state(name, retract))
    };
    let cleared = cleared.await;
    term.with_watch(name, |watch| watch.about_to_terminate = None);
    cleared?;

    crate::removal::set_committed(term, termination.node.as_ref(), true);
    let result = term
        .fence
        .pass(term.ports.cloud.terminate(id, decrement))
        .await;
    match result {
        Ok(()) => termination.confirmed = true,
        Err(error) if error.kind == ErrorKind::NotFound => termination.confirmed = true,
        Err(error) if error.kind == ErrorKind::Unknown => term.call_failed(true, &error),
        Err(error) => {
            crate::removal::set_committed(term, termination.node.as_ref(), false);
            term.with_state(name, retract);
            term.save().await;
            return Err(Setback::cloud(error));
        }
    }
    termination.at = term.now();
    let announced = term.with_state(name, |state| {
        if let Some(floor) = state.floor.as_mut().filter(|_| decrement) {
            floor.desired = floor.desired.saturating_sub(1);
        }
        let announced = state.terminations.get(id).is_some_and(|t| t.confirmed);
        termination.confirmed |= announced;
        state.terminations.insert(id.clone(), termination.clone());
        announced
    });
    if termination.confirmed && !announced {
        announce(term, name, id, &termination);
    }
    term.save().await;
    Ok(())
}

/// An instance that is going answers a call that did not.
pub fn confirm_departures(term: &Term, read: &Group) {
    let unsent = term.with_watch(&read.name, |watch| watch.about_to_terminate.clone());
    let confirmed: Vec<(Name, Termination)> = term.with_state(&read.name, |state| {
        let open = state
            .terminations
            .iter_mut()
            .filter(|(id, t)| !t.confirmed && unsent.as_ref() != Some(id));
        let gone = open.filter(|(id, _)| {
            read.instance(id)
                .is_none_or(|i| i.lifecycle == Lifecycle::Leaving)
        });
        gone.map(|(id, termination)| {
            termination.confirmed = true;
            (id.clone(), termination.clone())
        })
        .collect()
    });
    for (id, termination) in confirmed {
        announce(term, &read.name, &id, &termination);
    }
}

/// Group, instance and node of each drained node whose instance has outlived its termination
/// by the settling time.
pub fn unanswered_terminations(term: &Term) -> Vec<(Name, Name, (Name, RemovalKind))> {
    let listed = listing::listed(term).unwrap_or_default();
    let state = term.ledger.state();
    let mut found = Vec::new();
    for (group, stored) in listed
        .iter()
        .filter_map(|group| Some((group, state.groups.get(&group.name)?)))
    {
        for (id, termination) in stored
            .terminations
            .iter()
            .filter(|(_, t)| term.has_settled(t.at))
        {
            let is_live = group
                .instance(id)
                .is_some_and(|instance| instance.lifecycle.is_live());
            found.extend(
                termination
                    .node
                    .clone()
                    .filter(|_| is_live)
                    .map(|node| (group.name.clone(), id.clone(), node)),
            );
        }
    }
    found
}

fn announce(term: &Term, group: &Name, instance: &Name, termination: &Termination) {
    let (group, instance) = (group.clone(), instance.clone());
    term.announcer.happened(match termination.node.clone() {
        Some((node, kind)) => Happening::Removed {
            node,
            group,
            instance,
            kind,
        },
        None => Happening::StrayTerminated { group, instance },
    });
}
