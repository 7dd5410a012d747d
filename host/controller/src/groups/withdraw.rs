//! Withdrawing capacity that will not come: the only time a desired capacity is lowered.
//!
//! No read can make that safe, since AWS acts later, on a state that nobody has seen. What
//! makes it safe is that the group is armed. Doing nothing is always an option.

use ebbtide_model::cloud::{ActivityKind, ActivityStatus};
use ebbtide_model::ports::{ErrorKind, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Lifecycle, Name, Reason, Timestamp};

use super::rights::{self, Right};
use super::{belief, intend, listing, object, raise, read_fresh, upkeep, write_turn};
use crate::guard;
use crate::state::{GroupState, Lowering};
use crate::term::Term;

/// An armed group's size and members, and since when they have not changed.
pub struct Steady {
    shape: Shape,
    since: Timestamp,
}

type Shape = (u32, Vec<Name>);

/// `None` unless the group is armed and no instance is pending.
fn armed_shape(group: &Group) -> Option<Shape> {
    let is_safe = group.protects_new_instances
        && group
            .live()
            .all(|i| i.protected && i.lifecycle == Lifecycle::InService);
    is_safe.then(|| (group.desired, group.live().map(|i| i.id.clone()).collect()))
}

fn target(term: &Term, group: &Group) -> Option<u32> {
    let stalled = term.with_state(&group.name, |state| state.stalled);
    Some(group.min.max(group.live_count())).filter(|&target| stalled && target < group.desired)
}

pub async fn needs_arming(term: &Term<'_>, group: &Group) -> PortResult<bool> {
    let name = &group.name;
    let (armed, lowered) =
        term.with_state(name, |state| (state.is_armed(), state.lowered.is_some()));
    let has_rights = [Right::ListInstances, Right::Protect, Right::ProtectNew]
        .iter()
        .all(|&r| rights::may_try(term, name, r));
    if lowered || target(term, group).is_none() || !has_rights {
        return Ok(lowered);
    }
    // Nothing is armed for a withdrawal that could not be finished.
    Ok(armed
        || (running_instances(term, name).await.is_ok()
            && !upkeep::check_refresh(term, name).await?))
}

pub async fn advance(term: &Term<'_>, listed: &Group) -> PortResult<()> {
    let name = &listed.name;
    if let Some(lowered) = term.with_state(name, |state| state.lowered) {
        return if term.has_settled(lowered.at) {
            conclude(term, name, lowered).await
        } else {
            Ok(())
        };
    }
    let is_wanted = target(term, listed).is_some();
    let armed_since = term.with_state(name, |state| {
        state
            .arming
            .as_ref()
            .filter(|_| state.is_armed())
            .map(|a| a.since)
    });
    let shape = armed_shape(listed).filter(|_| is_wanted && armed_since.is_some());
    let steady_since = term.with_watch(name, |watch| {
        watch.notes.remove("withdrawal");
        if is_wanted && term.settings.controller.protection == Protection::Off {
            let message = "capacity that will not come is left standing, because --instance-protection is off";
            watch.notes.insert("withdrawal", Reason::host("CapacityLeftStanding", object(name), message));
        }
        let kept = watch.steady.take().filter(|steady| Some(&steady.shape) == shape.as_ref());
        watch.steady = kept.or_else(|| Some(Steady { shape: shape.clone()?, since: term.now() }));
        watch.steady.as_ref().map(|steady| steady.since)
    });
    match shape {
        Some(shape)
            if [steady_since, armed_since]
                .into_iter()
                .flatten()
                .all(|at| term.has_settled(at)) =>
        {
            lower(term, name, &shape).await
        }
        _ => Ok(()),
    }
}

async fn lower(term: &Term<'_>, name: &Name, shape: &Shape) -> PortResult<()> {
    let _turn = write_turn(term, name).await;
    let is_quiet = term.with_state(name, |state| {
        state.last_resize().is_none_or(|at| term.has_settled(at))
    });
    if !is_quiet || upkeep::check_refresh(term, name).await? {
        return Ok(());
    }
    let running = running_instances(term, name).await?;
    let read = read_fresh(term, name).await?;
    let Some(to) = target(term, &read) else {
        return Ok(());
    };
    if armed_shape(&read).as_ref() != Some(shape)
        || running.iter().any(|id| read.instance(id).is_none())
    {
        return Ok(());
    }
    // Read last, so that as little as possible can start between this and the write.
    let activities = term.patiently(|| term.ports.cloud.activities(name)).await?;
    if activities
        .iter()
        .any(|a| (a.kind, a.status) == (ActivityKind::Launch, ActivityStatus::Open))
    {
        return Ok(());
    }
    if let Err(veto) = guard::lowering(&read, to, &activities) {
        term.announcer.happened(Happening::Vetoed(veto));
        return Ok(());
    }

    let from = read.desired;
    let record = |state: &mut GroupState| {
        (state.lowered, state.floor) = (
            Some(Lowering {
                at: term.now(),
                from,
                to,
            }),
            None,
        )
    };
    let retract = |state: &mut GroupState| state.lowered = None;
    intend(term, name, record, retract).await?;
    let result = term
        .fence
        .pass(term.ports.cloud.set_desired_capacity(name, to))
        .await;
    listing::invalidate(term);
    match &result {
        Err(error) if error.kind != ErrorKind::Unknown => term.with_state(name, retract),
        _ => term.with_state(name, record),
    }
    if result.is_ok() {
        term.announcer.happened(Happening::Withdrawn {
            group: name.clone(),
            from,
            to,
        });
    }
    result
}

/// A launch that raced the lowering was born protected. Releasing it would let AWS choose a
/// victim, so the desired capacity goes up to meet it, and scale-down takes it from there.
async fn conclude(term: &Term<'_>, name: &Name, lowered: Lowering) -> PortResult<()> {
    let _turn = write_turn(term, name).await;
    if term.with_state(name, |state| belief::is_unsettled(term, state)) {
        return Ok(());
    }
    let read = read_fresh(term, name).await?;
    let group = belief::believe(term, read.clone());
    let size = group.live_count().min(group.max);
    if size > read.desired.max(group.desired) && !raise::set_higher(term, &read, size).await? {
        return Ok(());
    }
    term.with_state(name, |state| {
        state.lowered = None;
        // The request was lost, and the old shortfall is back.
        if read.desired == lowered.from && read.desired > size {
            state.short_since.get_or_insert(term.now());
            state.stalled = true;
        }
    });
    listing::invalidate(term);
    Ok(())
}

async fn running_instances(term: &Term<'_>, name: &Name) -> PortResult<Vec<Name>> {
    rights::exercise(term, name, Right::ListInstances, || {
        term.ports.cloud.running_instances(name)
    })
    .await
}
