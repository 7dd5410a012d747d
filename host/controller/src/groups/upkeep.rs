//! One group's chores in one loop. Most loops have none, and then make no call.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::ports::{ErrorKind, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::{Group, Lifecycle, Name, Reason, Timestamp, duration};
use ebbtide_planner::{History, Planned, Stray};

use super::observe::{Fate, Sighting};
use super::protection::Pins;
use super::rights::{self, Right};
use super::{
    Target, arming, belief, failures, listing, object, protection, release, terminate, withdraw,
};
use crate::removal::Setback;
use crate::term::Term;

/// A refresh pauses between batches while new instances warm up.
const REFRESH_LULL: Duration = Duration::from_mins(10);

pub struct Upkeep {
    pub group: Name,
    pins: Pins,
    strays: Vec<Stray>,
}

impl Upkeep {
    /// One for each managed group, and for each other that still bears our marks.
    pub fn for_all(term: &Term, planned: &Planned, strays: &[&Stray]) -> Vec<Self> {
        let mut pins: BTreeMap<Name, Pins> = Pins::by_group(planned);
        let names: Vec<Name> = term.ledger.state().groups.keys().cloned().collect();
        let upkeep = |group: Name| Self {
            pins: pins.remove(&group).unwrap_or_default(),
            strays: strays
                .iter()
                .filter(|stray| stray.group == group)
                .map(|&stray| stray.clone())
                .collect(),
            group,
        };
        names.into_iter().map(upkeep).collect()
    }
}

pub async fn upkeep(
    term: &Term<'_>,
    Upkeep {
        group: name,
        pins,
        strays,
    }: Upkeep,
) {
    // Denials have been reported as missing permissions, or fail the same way on every try.
    let report = |result: PortResult<()>| {
        if let Some(error) = result.err().filter(|error| error.kind != ErrorKind::Denied) {
            term.call_failed(true, &error);
        }
    };
    let listed = listing::listed(term).unwrap_or_default();
    let Some(read) = listed.iter().find(|group| group.name == name) else {
        return report(release::release_unmanaged(term, &name).await);
    };
    let group = belief::believe(term, read.clone());
    report(arming::reconcile(term, &group).await);
    report(protection::reconcile(term, &group, &pins).await);
    report(read_activities(term, &name).await);
    if refresh_matters(term, &group) {
        report(check_refresh(term, &name).await.map(drop));
    }
    report(terminate_strays(term, read, strays).await);
    report(withdraw::advance(term, &group).await);
    report(reconcile_az_rebalance(term, &group).await);
}

/// Asking costs a call, so a group at rest is not asked.
fn refresh_matters(term: &Term, group: &Group) -> bool {
    let name = &group.name;
    let is_draining = (term.scratch().removals.values()).any(|removal| removal.group == *name);
    let is_launching = group.live().any(|i| i.lifecycle == Lifecycle::Pending);
    is_draining
        || term.with_watch(name, |watch| watch.refreshing)
        || (is_launching && term.with_state(name, |state| state.suspended_az_rebalance))
}

/// Looks for failed launches, and for who terminated what we did not.
async fn read_activities(term: &Term<'_>, name: &Name) -> PortResult<()> {
    let taken: Vec<(Name, Timestamp)> = term.with_watch(name, |watch| {
        let taken = |(id, sighting): (&Name, &Sighting)| match sighting.fate {
            Fate::Taken(at) => Some((id.clone(), at)),
            _ => None,
        };
        watch.instances.iter().filter_map(taken).collect()
    });
    if taken.is_empty() && term.with_state(name, |state| failures::waiting_since(state).is_none()) {
        return Ok(());
    }
    let activities = term.patiently(|| term.ports.cloud.activities(name)).await;
    let known = activities.as_deref().unwrap_or_default();
    failures::notice_failed_launches(term, name, known);
    for (instance, at) in taken {
        let is_its_end = |a: &&Activity| {
            a.kind == ActivityKind::Terminate && a.instance.as_ref() == Some(&instance)
        };
        let cause = match known.iter().find(is_its_end) {
            Some(activity) => activity.cause.clone(),
            None if term.has_settled(at) => "AWS has given no cause".into(),
            None => continue,
        };
        term.with_watch(name, |watch| {
            if let Some(sighting) = watch.instances.get_mut(&instance) {
                sighting.fate = Fate::Gone(term.now());
            }
        });
        term.announcer.happened(Happening::ForeignTermination {
            group: name.clone(),
            instance,
            cause,
        });
    }
    activities.map(drop)
}

/// Asks whether the group is replacing its instances, and remembers the answer.
pub async fn check_refresh(term: &Term<'_>, name: &Name) -> PortResult<bool> {
    let cloud = &term.ports.cloud;
    let refreshing = match rights::exercise(term, name, Right::SeeRefreshes, || {
        cloud.is_refreshing(name)
    })
    .await
    {
        // Not knowing must not stop every removal, so go by the group's history instead.
        Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::Refused) => {
            let is_recent = |a: &Activity| {
                a.status == ActivityStatus::Open
                    || duration::since(a.started, term.now()) < REFRESH_LULL
            };
            let activities = term.patiently(|| cloud.activities(name)).await;
            let activities = activities.or_else(|e| {
                if e.kind == ErrorKind::Denied {
                    Ok(Vec::new())
                } else {
                    Err(e)
                }
            })?;
            activities
                .iter()
                .any(|a| is_recent(a) && a.cause.to_lowercase().contains("instance refresh"))
        }
        answer => answer?,
    };
    term.with_watch(name, |watch| watch.refreshing = refreshing);
    Ok(refreshing)
}

async fn terminate_strays(term: &Term<'_>, read: &Group, mut strays: Vec<Stray>) -> PortResult<()> {
    let name = &read.name;
    if strays.is_empty() || check_refresh(term, name).await? {
        return Ok(());
    }
    while !strays.is_empty() {
        // From a fullest zone first, where it need not be replaced.
        let group = belief::believe(term, read.clone());
        let is_level = |stray: &Stray| terminate::fuller_zone(&group, &stray.instance).is_none();
        let Stray {
            instance, history, ..
        } = strays.remove(strays.iter().position(is_level).unwrap_or(0));
        let last_look = async {
            let registered = term
                .ports
                .cluster
                .registered_instances()
                .await
                .map_err(Setback::cluster)?;
            if registered.contains(&instance) {
                return Err(Reason::host(
                    "NodeChanged",
                    object(name),
                    format!("{instance} has a Node after all"),
                )
                .into());
            }
            Ok(())
        };
        if history != History::NeverJoined {
            term.with_state(name, |state| state.stray_terminated = Some(term.now()));
        }
        let target = Target {
            instance: instance.clone(),
            node: None,
        };
        let result = terminate(term, name, target, last_look).await;
        if history != History::NeverJoined {
            term.with_state(name, |state| state.stray_terminated = Some(term.now()));
        }
        if let Err(Setback::Failed { cloud, error }) = result {
            term.call_failed(cloud, &error);
        }
    }
    Ok(())
}

async fn reconcile_az_rebalance(term: &Term<'_>, group: &Group) -> PortResult<()> {
    let name = &group.name;
    // An EKS update relies on AZRebalance to place its new nodes.
    let wanted = term.settings.controller.suspend_az_rebalance
        && group.unsupported.is_none()
        && !term.with_watch(name, |watch| watch.refreshing);
    let ours = term.with_state(name, |state| state.suspended_az_rebalance);
    let is_due = if wanted {
        group.rebalances_zones()
    } else {
        ours
    };
    if !is_due || !rights::may_try(term, name, Right::SuspendRebalance) {
        return Ok(());
    }
    listing::invalidate(term);
    if wanted {
        if !super::read_fresh(term, name).await?.rebalances_zones() {
            return Ok(());
        }
        super::intend(
            term,
            name,
            |state| state.suspended_az_rebalance = true,
            |state| state.suspended_az_rebalance = ours,
        )
        .await?;
    }
    let call = || term.ports.cloud.set_az_rebalance_suspended(name, wanted);
    let result = rights::exercise(term, name, Right::SuspendRebalance, call).await;
    term.with_state(name, |state| match &result {
        Ok(()) => state.suspended_az_rebalance = wanted,
        Err(error) if error.kind != ErrorKind::Unknown => state.suspended_az_rebalance = ours,
        Err(_) => {}
    });
    result
}
