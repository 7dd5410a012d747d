//! Growing a group without ever cutting it.

use ebbtide_model::plan::ScaleUp;
use ebbtide_model::ports::{ErrorKind, PortResult, Subject};
use ebbtide_model::report::Happening;
use ebbtide_model::{Group, Name};

use super::{belief, failures, intend, listing, read_fresh, write_turn};
use crate::state::{Floor, GroupState, Raise};
use crate::term::Term;

const THROTTLED_ATTEMPTS: u32 = 3;
/// One lost request is bad luck; more is a broken group.
const MAX_LOST_RAISES: u32 = 2;

pub struct RaiseOrder {
    pub scale_up: ScaleUp,
    /// The pods to tell.
    pub pods: Vec<Subject>,
}

pub async fn raise(term: &Term<'_>, order: RaiseOrder) {
    let group = &order.scale_up.group;
    for attempt in 1..=THROTTLED_ATTEMPTS {
        let Err(error) = attempt_raise(term, &order).await else {
            return;
        };
        term.call_failed(true, &error);
        match error.kind {
            ErrorKind::Busy => term.back_off(attempt).await,
            ErrorKind::Unknown if !note_lost_raise(term, group) => return,
            _ => return failures::back_off(term, group, "cloudProviderError", &error.message),
        }
    }
}

/// Returns whether that was one too many.
fn note_lost_raise(term: &Term, group: &Name) -> bool {
    term.with_watch(group, |watch| {
        watch.lost_raises += 1;
        watch.lost_raises >= MAX_LOST_RAISES
    })
}

async fn attempt_raise(term: &Term<'_>, order: &RaiseOrder) -> PortResult<()> {
    let ScaleUp {
        group: name,
        from,
        to,
        ..
    } = &order.scale_up;
    let _turn = write_turn(term, name).await;
    let read = read_fresh(term, name).await?;
    let believed = belief::believe(term, read.clone());
    if believed.desired != *from {
        listing::invalidate(term);
        term.wake.notify_one();
        return Ok(());
    }
    let must_wait = term.with_state(name, |state| {
        belief::is_unsettled(term, state) || failures::backoff_in_force(term, state).is_some()
    });
    // A read that shows less than we know to be there is stale, and no base for a raise.
    if must_wait || read.desired < believed.desired {
        return Ok(());
    }
    // A read that lacks one of our decrements costs a spare node rather than a cut.
    let target = to
        .saturating_add(read.desired - believed.desired)
        .max(believed.live_count())
        .min(read.max);
    if target > read.desired && set_higher(term, &read, target).await? {
        term.with_watch(name, |watch| watch.lost_raises = 0);
        let what = Happening::ScaledUp {
            group: name.clone(),
            from: read.desired,
            to: target,
        };
        term.announcer.scaled_up(what, &order.pods, read.max);
    }
    Ok(())
}

/// The one place that raises a desired capacity. `read` must be fresh, and the write turn held.
/// Returns false if the intent could not be stored, which is no fault of the group's.
pub async fn set_higher(term: &Term<'_>, read: &Group, target: u32) -> PortResult<bool> {
    let (name, at) = (&read.name, term.now());
    let before = term.with_state(name, |state| (state.raised, state.floor, state.short_since));
    let record = |state: &mut GroupState| {
        state.raised = Some(Raise {
            at,
            to: target,
            confirmed: false,
        });
        state.floor = Some(Floor {
            at,
            desired: target,
        });
        state.short_since.get_or_insert(at);
    };
    let retract = |state: &mut GroupState| (state.raised, state.floor, state.short_since) = before;
    if let Err(error) = intend(term, name, record, retract).await {
        term.call_failed(false, &error);
        return Ok(false);
    }
    let result = term
        .fence
        .pass(term.ports.cloud.set_desired_capacity(name, target))
        .await;
    // The settling time runs from the answer: until then the request was still on its way.
    let at = term.now();
    term.with_state(name, |state| match &result {
        Err(error) if error.kind != ErrorKind::Unknown => retract(state),
        result => {
            state.raised = Some(Raise {
                at,
                to: target,
                confirmed: result.is_ok(),
            });
            state.floor = Some(Floor {
                at,
                desired: target,
            });
        }
    });
    term.save().await;
    result.map(|()| true)
}
