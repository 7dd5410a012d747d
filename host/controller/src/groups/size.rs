//! When a group's desired capacity may be written.
//!
//! A raise must never turn out to be a cut. A lowering only withdraws capacity that will not
//! come, and no read can make it safe, since AWS acts later, on a state that nobody has seen.
//! What makes it safe is that the group is fully protected.

use ebbtide_model::cloud::{ActivityKind, ActivityStatus};
use ebbtide_model::{Group, Lifecycle, Name, Timestamp};

use super::calls::Found;
use super::write::Write;
use crate::clock::Moment;
use crate::state::GroupRecord;

/// A late 76 that lands after a 94 is a cut, so no size is written while another may still land.
fn awaits_raise(record: &GroupRecord, at: Moment) -> bool {
    (record.raised).is_some_and(|raise| !raise.confirmed && !at.has_settled(raise.at))
}

pub fn is_unsettled(record: &GroupRecord, at: Moment) -> bool {
    awaits_raise(record, at) || record.lowered.is_some()
}

/// `known` is the corrected `read`.
pub fn raise(
    record: &GroupRecord,
    read: &Group,
    known: &Group,
    to: u32,
    at: Moment,
) -> Option<Write> {
    let must_wait = is_unsettled(record, at) || super::launches::backoff(record, at).is_some();
    // A read that shows less than we know to be there is stale, and no base for a raise.
    let is_stale = read.desired < known.desired;
    let (from, to) = (read.desired, to.max(known.live_count()).min(read.max));
    (!must_wait && !is_stale && to > from).then_some(Write::Raise { from, to })
}

/// How far the withdrawal of a shortfall has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Withdrawal {
    NotNeeded,
    /// Until the group has been fully protected, and unchanged, for the settling time.
    Preparing,
    Due,
    /// The lowering may still land.
    Settling,
    Settled,
}

/// A fully protected group's size and members, and since when they have not changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Steady {
    shape: (u32, Vec<Name>),
    since: Timestamp,
}

impl Steady {
    /// `None` unless a withdrawal is wanted, and AWS could find no victim.
    pub fn after(
        before: Option<&Self>,
        record: &GroupRecord,
        group: &Group,
        at: Moment,
    ) -> Option<Self> {
        // AWS may act on a raise for the settle time after it has landed, however late that is.
        let is_safe = record.is_fully_protected()
            && !awaits_raise(record, at)
            && group.protects_new_instances
            && group
                .live()
                .all(|i| i.protected && i.lifecycle == Lifecycle::InService);
        target(record, group).filter(|_| is_safe)?;
        let shape = (group.desired, group.live().map(|i| i.id.clone()).collect());
        let since = before
            .filter(|b| b.shape == shape)
            .map_or(at.now, |b| b.since);
        Some(Self { shape, since })
    }
}

fn target(record: &GroupRecord, group: &Group) -> Option<u32> {
    Some(group.min.max(group.live_count())).filter(|&to| record.stalled && to < group.desired)
}

/// `known` is `None` for a group that is not managed any more.
pub fn withdrawal(
    record: &GroupRecord,
    known: Option<&Group>,
    steady: Option<&Steady>,
    at: Moment,
) -> Withdrawal {
    let protected = record.full_protection.as_ref().map(|full| full.since);
    let mut changes = [protected, record.last_resize()].into_iter().flatten();
    match (record.lowered, steady) {
        (Some(lowered), _) if at.has_settled(lowered.at) && !awaits_raise(record, at) => {
            Withdrawal::Settled
        }
        (Some(_), _) => Withdrawal::Settling,
        _ if known.and_then(|group| target(record, group)).is_none() => Withdrawal::NotNeeded,
        (_, Some(steady))
            if at.has_settled(steady.since) && changes.all(|then| at.has_settled(then)) =>
        {
            Withdrawal::Due
        }
        _ => Withdrawal::Preparing,
    }
}

pub fn lower(
    record: &GroupRecord,
    steady: Option<&Steady>,
    found: &Found,
    at: Moment,
) -> Option<Write> {
    let read = found.group.as_ref()?;
    let is_launching = found.running.iter().any(|id| read.instance(id).is_none())
        || (found.activities.iter())
            .any(|a| (a.kind, a.status) == (ActivityKind::Launch, ActivityStatus::Open));
    let is_steady = steady.is_some() && Steady::after(steady, record, read, at).as_ref() == steady;
    let to = target(record, read)
        .filter(|_| is_steady && !is_launching && found.replacing == Some(false))?;
    Some(Write::Lower {
        from: read.desired,
        to,
    })
}

/// A launch that raced the lowering was born protected. Releasing it would let AWS choose a
/// victim, so the desired capacity goes up to meet it, and scale-down takes it from there.
pub fn conclude(
    record: &mut GroupRecord,
    read: &Group,
    known: &Group,
    at: Moment,
) -> Option<Write> {
    let size = known.live_count().min(known.max);
    if size > read.desired.max(known.desired) {
        return Some(Write::Raise {
            from: read.desired,
            to: size,
        });
    }
    // The request was lost, and the old shortfall is back.
    if record.lowered.take()?.from == read.desired && read.desired > size {
        record.short_since.get_or_insert(at.now);
        record.stalled = true;
    }
    None
}
