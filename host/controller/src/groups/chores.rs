//! What may need doing to a group: when each chore is due, what it reads, and what it then writes.

use std::time::Duration;

use ebbtide_model::ports::Subject;
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Lifecycle, Name};
use ebbtide_planner::{History, Stray};

use super::calls::{Found, Query};
use super::rights::Right;
use super::size::{self, Withdrawal};
use super::view::GroupView;
use super::write::{Victim, Write};
use super::{launches, protection, terminate};
use crate::clock::Moment;
use crate::retirement::{GroupRequest, Setback};

/// How long one answer about a refresh serves a row of strays.
const REPLACING_ANSWER_LIFE: Duration = Duration::from_secs(10);

/// The most urgent first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chore {
    /// The pods are those to tell.
    Raise {
        from: u32,
        to: u32,
        pods: Vec<Subject>,
    },
    FullProtection,
    Protection,
    Retirement {
        request: GroupRequest,
        node: Name,
        instance: Name,
    },
    /// Looks for failed launches, and for who terminated what we did not.
    ReadActivities,
    CheckReplacing,
    CheckReadable,
    Withdraw,
    Rebalance,
    Strays,
    /// For a group that is no longer managed.
    GiveBack,
}

impl Chore {
    /// Considered once in each loop. In most loops none is due, and then no call is made.
    pub const UPKEEP: [Self; 8] = [
        Self::FullProtection,
        Self::Protection,
        Self::ReadActivities,
        Self::CheckReplacing,
        Self::CheckReadable,
        Self::Withdraw,
        Self::Rebalance,
        Self::Strays,
    ];

    /// What to read for it, if it is due. `known` is the corrected listing.
    pub fn query(&self, view: &GroupView, known: Option<&Group>, at: Moment) -> Option<Query> {
        let record = &view.record;
        let nothing = Query {
            withheld: view.rights.withheld(at),
            ..Query::default()
        };
        let fresh = Query {
            group: true,
            ..nothing.clone()
        };
        let may_try = |right| view.rights.may_try(right, at);
        match self {
            Self::Raise { .. } | Self::GiveBack => Some(fresh),
            Self::Retirement { request, .. } => Some(Query {
                replacing: *request == GroupRequest::Check,
                ..fresh
            }),
            Self::FullProtection if wants_full_protection(view, known?, at) => {
                let is_on = record.is_fully_protected();
                // Nothing is protected for a withdrawal that could not be finished.
                let probes = !is_on && at.settings.controller.protection == Protection::Pinned;
                let is_due =
                    !is_on || (!known?.protects_new_instances && may_try(Right::ProtectNew));
                is_due.then_some(Query {
                    replacing: probes,
                    running: probes,
                    ..fresh
                })
            }
            Self::FullProtection => {
                let is_settled = record
                    .full_protection
                    .as_ref()?
                    .ended
                    .is_none_or(|ended| at.has_settled(ended));
                (is_settled && (may_try(Right::ProtectNew) || !record.owns_flag())).then_some(fresh)
            }
            Self::Protection => {
                view.pins
                    .next_write(record, [known?; 2], &view.protected_at, at)?;
                may_try(Right::Protect).then_some(fresh)
            }
            Self::ReadActivities => {
                let is_due = launches::waiting_since(record).is_some()
                    || view.observations.has_unexplained_losses();
                is_due.then_some(Query {
                    activities: true,
                    ..nothing
                })
            }
            Self::CheckReplacing => {
                let is_launching = known?.live().any(|i| i.lifecycle == Lifecycle::Pending);
                let matters = view.is_draining
                    || view.replacing.0
                    || (is_launching && record.suspended_az_rebalance);
                matters.then_some(Query {
                    replacing: true,
                    ..nothing
                })
            }
            Self::CheckReadable => view.unreadable.is_some().then_some(fresh),
            Self::Withdraw => match view.withdrawal(known, at) {
                Withdrawal::Due => Some(Query {
                    replacing: true,
                    running: true,
                    activities: true,
                    ..fresh
                }),
                Withdrawal::Settled => Some(fresh),
                _ => None,
            },
            Self::Rebalance => rebalance(view, known?, at)
                .filter(|_| may_try(Right::SuspendRebalance))
                .map(|_| fresh),
            Self::Strays => {
                let replacing = at.since(view.replacing.1) >= REPLACING_ANSWER_LIFE;
                (!view.strays.is_empty()).then_some(Query { replacing, ..fresh })
            }
        }
    }

    /// What to write, given a fresh `read` and its correction.
    pub fn decide(
        &self,
        view: &mut GroupView,
        found: &Found,
        [read, known]: [&Group; 2],
        at: Moment,
    ) -> Result<Option<Write>, Setback> {
        let is_replacing = view.replacing.0;
        Ok(match self {
            // The plan was made for another size.
            Self::Raise { from, .. } if *from != known.desired => return Err(Setback::NotYet),
            Self::Raise { to, .. } => size::raise(&view.record, read, known, *to, at),
            Self::FullProtection => match view
                .known(at)
                .is_some_and(|listed| wants_full_protection(view, &listed, at))
            {
                true if found.replacing == Some(true) => None,
                true => protection::begin_full(&mut view.record, read, at),
                false => protection::end_full(&mut view.record, read, at.as_of(found.asked)),
            },
            Self::Protection => {
                view.pins
                    .next_write(&view.record, [read, known], &view.protected_at, at)
            }
            Self::Retirement {
                request,
                node,
                instance,
            } => match *request {
                GroupRequest::Check => {
                    terminate::check(known, instance, is_replacing).map(|()| None)?
                }
                GroupRequest::Terminate(kind) => Some(terminate::terminate(
                    &view.record,
                    known,
                    instance,
                    Victim::Node(node.clone(), kind),
                )?),
                GroupRequest::Locate => None,
            },
            Self::Withdraw if view.record.lowered.is_some() => {
                size::conclude(&mut view.record, read, known, at)
            }
            Self::Withdraw => size::lower(&view.record, view.steady.as_ref(), found, at),
            Self::Rebalance => rebalance(view, read, at),
            Self::Strays => next_stray(view, known, at).transpose()?,
            Self::GiveBack if view.listed.is_some() || view.record.lowered.is_some() => None,
            Self::GiveBack => protection::give_back(&mut view.record, known, at.as_of(found.asked)),
            Self::ReadActivities | Self::CheckReplacing | Self::CheckReadable => None,
        })
    }
}

fn wants_full_protection(view: &GroupView, known: &Group, at: Moment) -> bool {
    let rights = [Right::ListInstances, Right::Protect, Right::ProtectNew];
    protection::can_be_protected(known)
        && match (
            at.settings.controller.protection,
            view.withdrawal(Some(known), at),
        ) {
            (Protection::All, _) => true,
            (Protection::Off, _) | (_, Withdrawal::NotNeeded) => false,
            (_, Withdrawal::Preparing | Withdrawal::Due) => {
                rights.iter().all(|&right| view.rights.may_try(right, at))
            }
            (_, Withdrawal::Settling | Withdrawal::Settled) => true,
        }
}

fn rebalance(view: &GroupView, group: &Group, at: Moment) -> Option<Write> {
    // An EKS update relies on AZRebalance to place its new nodes.
    match at.settings.controller.suspend_az_rebalance
        && group.unsupported.is_none()
        && !view.replacing.0
    {
        true => group.rebalances_zones().then_some(Write::SuspendRebalance),
        false => view
            .record
            .suspended_az_rebalance
            .then_some(Write::ResumeRebalance),
    }
}

fn next_stray(view: &mut GroupView, known: &Group, at: Moment) -> Option<Result<Write, Setback>> {
    let may_run_pods = |stray: &Stray| stray.history != History::NeverJoined;
    let one_has_just_gone = view
        .record
        .stray_terminated
        .is_some_and(|then| !at.has_settled(then));
    view.strays.retain(|stray| {
        let is_live = known
            .instance(&stray.instance)
            .is_some_and(|i| i.lifecycle.is_live());
        is_live && !view.replacing.0 && !(one_has_just_gone && may_run_pods(stray))
    });
    view.strays.first()?;
    // From a fullest zone first, where it need not be replaced.
    let level = (view.strays.iter())
        .position(|stray| terminate::fuller_zone(known, &stray.instance).is_none());
    let stray = view.strays.remove(level.unwrap_or(0));
    let victim = Victim::Stray {
        may_run_pods: may_run_pods(&stray),
    };
    Some(terminate::terminate(
        &view.record,
        known,
        &stray.instance,
        victim,
    ))
}
