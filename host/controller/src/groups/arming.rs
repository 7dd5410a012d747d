//! Arming a group: every instance protected, new ones from birth, so that a desired capacity
//! that is too low finds no victim. Lasting under `--instance-protection=all`; otherwise only
//! while capacity is being withdrawn.

use ebbtide_model::ports::{ErrorKind, PortResult};
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Name};

use super::rights::{self, Right};
use super::{intend, listing, protection, read_fresh, withdraw};
use crate::state::{Arming, GroupState};
use crate::term::Term;

pub async fn reconcile(term: &Term<'_>, group: &Group) -> PortResult<()> {
    let name = &group.name;
    let arming = term.with_state(name, |state| {
        adopt_newborns(state, group);
        state.arming.clone()
    });
    let wanted = protection::can_be_protected(group)
        && match term.settings.controller.protection {
            Protection::All => true,
            Protection::Pinned => withdraw::needs_arming(term, group).await?,
            Protection::Off => false,
        };
    match arming {
        Some(Arming { ended: None, .. }) if wanted && group.protects_new_instances => Ok(()),
        _ if wanted => arm(term, name).await,
        Some(arming) => disarm(term, name, &arming).await,
        None => Ok(()),
    }
}

/// Instances born under our flag are protected by our doing.
pub fn adopt_newborns(state: &mut GroupState, group: &Group) {
    if let Some(arming) = state.arming.as_ref().filter(|arming| arming.flag_is_ours) {
        let may_be_protected = |i: &&ebbtide_model::Instance| {
            i.protected || i.lifecycle == ebbtide_model::Lifecycle::Pending
        };
        let newborns = group
            .live()
            .filter(may_be_protected)
            .filter(|i| !arming.theirs.contains(&i.id));
        state.protected.extend(newborns.map(|i| i.id.clone()));
    }
}

/// Whoever protects these released instances next, it will not be our flag.
pub fn disown(state: &mut GroupState, released: &[Name]) {
    if let Some(arming) = &mut state.arming {
        arming.theirs.extend(released.iter().cloned());
    }
}

async fn arm(term: &Term<'_>, name: &Name) -> PortResult<()> {
    let before = term.with_state(name, |state| state.arming.clone());
    let is_armed = before.as_ref().is_some_and(|arming| arming.ended.is_none());
    if is_armed && !rights::may_try(term, name, Right::ProtectNew) {
        return Ok(());
    }
    let read = read_fresh(term, name).await?;
    listing::invalidate(term);
    // After our own disarming, a read that shows the flag on may be stale.
    let was_ours = before.as_ref().is_some_and(|arming| arming.flag_is_ours);
    let must_set = !read.protects_new_instances || (was_ours && !is_armed);
    let record = |state: &mut GroupState| {
        let theirs = read
            .live()
            .filter(|i| i.protected && !state.protected.contains(&i.id));
        state.arming = Some(Arming {
            since: before
                .as_ref()
                .filter(|_| is_armed && !must_set)
                .map_or(term.now(), |arming| arming.since),
            flag_is_ours: was_ours || must_set,
            theirs: match &before {
                Some(arming) if was_ours => arming.theirs.clone(),
                _ => theirs.map(|i| i.id.clone()).collect(),
            },
            ended: None,
        });
    };
    intend(term, name, record, |state| state.arming = before.clone()).await?;
    if !must_set {
        return Ok(());
    }
    let result = set_flag(term, name, true).await;
    if let Some(error) = result
        .as_ref()
        .err()
        .filter(|e| e.kind != ErrorKind::Unknown)
    {
        if error.kind == ErrorKind::Refused {
            rights::hold_off(term, name, Right::ProtectNew);
        }
        term.with_state(name, |state| {
            match (&mut state.arming, term.settings.controller.protection) {
                // The instances are still worth protecting without the flag.
                (Some(arming), Protection::All) => arming.flag_is_ours = was_ours,
                (arming, _) => *arming = before,
            }
        });
    }
    result
}

async fn disarm(term: &Term<'_>, name: &Name, arming: &Arming) -> PortResult<()> {
    let flag_may_be_on = match arming.ended {
        _ if !arming.flag_is_ours => false,
        None => true,
        Some(ended) if !term.has_settled(ended) => return Ok(()),
        // Our request to turn it on may have landed after the one to turn it off.
        Some(_) => {
            let read = read_fresh(term, name).await?;
            term.with_state(name, |state| adopt_newborns(state, &read));
            read.protects_new_instances
        }
    };
    if flag_may_be_on {
        set_flag(term, name, false).await?;
        listing::invalidate(term);
    }
    let ended = flag_may_be_on.then(|| Arming {
        ended: Some(term.now()),
        ..arming.clone()
    });
    term.with_state(name, |state| state.arming = ended);
    Ok(())
}

async fn set_flag(term: &Term<'_>, name: &Name, on: bool) -> PortResult<()> {
    rights::exercise(term, name, Right::ProtectNew, || {
        term.ports.cloud.set_new_instance_protection(name, on)
    })
    .await
}
