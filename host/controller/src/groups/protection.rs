//! Scale-in protection of single instances. Only what we protected is ever released.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::ports::{ErrorKind, PROTECTION_BATCH, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Instance, Lifecycle, Name};
use ebbtide_planner::Planned;

use super::rights::{self, Right};
use super::{arming, belief, intend, listing, read_fresh, write_turn};
use crate::state::GroupState;
use crate::term::Term;

/// What the plan says of a group's instances, by ID.
#[derive(Default)]
pub struct Pins {
    pinned: BTreeSet<Name>,
    /// Not known to be pinned, but not known to be free either.
    in_doubt: BTreeSet<Name>,
}

impl Pins {
    pub fn by_group(planned: &Planned) -> BTreeMap<Name, Self> {
        let cluster = &planned.facts.cluster;
        let mut groups: BTreeMap<Name, Self> = BTreeMap::new();
        for (node, plan) in cluster.nodes.iter().zip(&planned.plan.nodes) {
            let in_doubt = (cluster.unreadable.iter()).any(|u| u.concerns.is_node(&node.name));
            if let (Some(group), Some(instance), true) =
                (&plan.group, node.instance_id(), plan.pinned || in_doubt)
            {
                let pins = groups.entry(group.clone()).or_default();
                if plan.pinned {
                    &mut pins.pinned
                } else {
                    &mut pins.in_doubt
                }
                .insert(instance.into());
            }
        }
        if planned.actions.policy_failing {
            for group in planned.facts.groups.iter() {
                let pins = groups.entry(group.name.clone()).or_default();
                pins.in_doubt.extend(group.live().map(|i| i.id.clone()));
            }
        }
        groups
    }
}

#[derive(Default, PartialEq)]
struct Changes {
    protect: Vec<Name>,
    release: Vec<Name>,
}

pub async fn reconcile(term: &Term<'_>, listed: &Group, pins: &Pins) -> PortResult<()> {
    let name = &listed.name;
    forget_the_departed(term, listed);
    if changes(term, listed, pins) == Changes::default()
        || !rights::may_try(term, name, Right::Protect)
    {
        return Ok(());
    }
    let _turn = write_turn(term, name).await;
    let group = belief::believe(term, read_fresh(term, name).await?);
    listing::invalidate(term);
    let Changes { protect, release } = changes(term, &group, pins);
    for (instances, on) in [(protect, true), (release, false)] {
        for batch in instances.chunks(PROTECTION_BATCH) {
            match set(term, name, batch, on).await {
                // One instance that has just left fails the whole call.
                Err(error) if error.kind == ErrorKind::Refused && batch.len() > 1 => {
                    for instance in batch.chunks(1) {
                        set(term, name, instance, on)
                            .await
                            .unwrap_or_else(|error| term.call_failed(true, &error));
                    }
                }
                result => result?,
            }
        }
    }
    Ok(())
}

fn changes(term: &Term, group: &Group, pins: &Pins) -> Changes {
    let honours_pins =
        term.settings.controller.protection != Protection::Off && can_be_protected(group);
    let just_written = term.with_watch(&group.name, |watch| {
        watch
            .protection_written
            .is_some_and(|at| !term.has_settled(at))
    });
    term.with_state(&group.name, |state| {
        let is_wanted =
            |i: &Instance| state.is_armed() || (honours_pins && pins.pinned.contains(&i.id));
        let unanswered = state.protecting.is_some_and(|at| !term.has_settled(at));
        // With a surplus, AWS terminates an instance the moment it is released.
        let may_release =
            !unanswered && (group.live_count() <= group.desired || !can_be_protected(group));
        let mut changes = Changes::default();
        for instance in group.live().filter(|i| i.lifecycle == Lifecycle::InService) {
            let ours = state.protected.contains(&instance.id);
            if is_wanted(instance) {
                let only_looks_unprotected = ours && just_written && !unanswered;
                changes.protect.extend(
                    (!instance.protected && !only_looks_unprotected).then(|| instance.id.clone()),
                );
            } else if ours && may_release && !(honours_pins && pins.in_doubt.contains(&instance.id))
            {
                changes.release.push(instance.id.clone());
            }
        }
        changes
    })
}

/// Protection would only stall the deletion of a group that is being taken down.
pub fn can_be_protected(group: &Group) -> bool {
    group.unsupported.is_none() && group.max > 0
}

async fn set(term: &Term<'_>, name: &Name, instances: &[Name], on: bool) -> PortResult<()> {
    let before = term.with_state(name, |state| (state.protected.clone(), state.protecting));
    let retract = |state: &mut GroupState| (state.protected, state.protecting) = before.clone();
    if on {
        let record = |state: &mut GroupState| {
            state.protected.extend(instances.iter().cloned());
            state.protecting = Some(term.now());
        };
        intend(term, name, record, retract).await?;
    }
    let call = || term.ports.cloud.set_protection(name, instances, on);
    let result = rights::exercise(term, name, Right::Protect, call).await;
    term.with_state(name, |state| match &result {
        Ok(()) if on => state.protecting = before.1.filter(|&at| !term.has_settled(at)),
        Ok(()) => {
            state.protected.retain(|id| !instances.contains(id));
            arming::disown(state, instances);
        }
        Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::Busy) => retract(state),
        // A refused batch may have been applied in part, and an unanswered one in full.
        Err(_) => state.protecting = Some(term.now()),
    });
    if result.is_ok() {
        term.with_watch(name, |watch| watch.protection_written = Some(term.now()));
        term.announcer.happened(Happening::Protected {
            group: name.clone(),
            instances: instances.to_vec(),
            on,
        });
        if !on {
            // Or a successor would release them again, whoever has protected them since.
            term.save().await;
        }
    }
    result
}

fn forget_the_departed(term: &Term, group: &Group) {
    term.with_watch(&group.name, |watch| {
        term.with_state(&group.name, |state| {
            // One that a stale listing lacks is still among the sightings.
            let stays =
                |id: &Name| group.instance(id).is_some() || watch.instances.contains_key(id);
            if term.has_settled(term.began) {
                state.protected.retain(stays);
            }
            state.protecting.take_if(|at| term.has_settled(*at));
        });
    });
}
