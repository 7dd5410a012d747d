//! Taking everything of ours off a group that we no longer manage.

use ebbtide_model::ports::{Cloud, ErrorKind, PROTECTION_BATCH, PortResult};
use ebbtide_model::text::counted;
use ebbtide_model::{Group, Lifecycle, Name};

use super::protection::can_be_protected;
use super::{arming, read_fresh};
use crate::state::{Arming, GroupState};
use crate::term::Term;

/// One write. They are made in this order.
pub enum Undo {
    /// Without this, AWS would remove the surplus the moment its protection goes.
    RaiseToSize(u32),
    ClearFlag,
    Release(Vec<Name>),
    ResumeRebalance,
}

pub fn release(group: &Group, state: &mut GroupState) -> Vec<Undo> {
    arming::adopt_newborns(state, group);
    let ours = group
        .instances
        .iter()
        .filter(|i| i.lifecycle != Lifecycle::Leaving && state.protected.contains(&i.id));
    let ours: Vec<Name> = ours.map(|instance| instance.id.clone()).collect();
    let size = group.live_count().min(group.max);
    let has_surplus = !ours.is_empty() && group.unsupported.is_none() && size > group.desired;
    let flag_is_ours = state
        .arming
        .as_ref()
        .is_some_and(|arming| arming.flag_is_ours);
    (has_surplus.then_some(Undo::RaiseToSize(size)).into_iter())
        .chain(flag_is_ours.then_some(Undo::ClearFlag))
        .chain(
            ours.chunks(PROTECTION_BATCH)
                .map(|batch| Undo::Release(batch.to_vec())),
        )
        .chain(
            state
                .suspended_az_rebalance
                .then_some(Undo::ResumeRebalance),
        )
        .collect()
}

impl Undo {
    pub async fn apply(&self, cloud: &dyn Cloud, group: &str) -> PortResult<()> {
        match self {
            Self::RaiseToSize(size) => cloud.set_desired_capacity(group, *size).await,
            Self::ClearFlag => cloud.set_new_instance_protection(group, false).await,
            Self::Release(instances) => cloud.set_protection(group, instances, false).await,
            Self::ResumeRebalance => cloud.set_az_rebalance_suspended(group, false).await,
        }
    }

    pub fn describe(&self, group: &str) -> String {
        match self {
            Self::RaiseToSize(size) => format!("raise {group} to the {size} instances it has"),
            Self::ClearFlag => format!("stop protecting new instances of {group}"),
            Self::Release(instances) => format!(
                "release {} of {group}",
                counted(instances.len(), "instance")
            ),
            Self::ResumeRebalance => {
                format!("resume AZRebalance on {group}; a rebalance may follow")
            }
        }
    }
}

pub async fn release_unmanaged(term: &Term<'_>, name: &Name) -> PortResult<()> {
    let since = term.with_watch(name, |watch| {
        *watch.unlisted_since.get_or_insert(term.now())
    });
    let mut state = term.with_state(name, |state| state.clone());
    if !term.has_settled(since) || !state.has_marks() {
        return Ok(());
    }
    // Whatever happens, the next try is a settling time away.
    term.with_watch(name, |watch| watch.unlisted_since = Some(term.now()));
    let steps = match read_fresh(term, name).await {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        read => {
            let group = read?;
            let steps = release(&group, &mut state);
            // Its size is no longer ours to change, so a surplus has to pass first.
            let has_surplus = can_be_protected(&group) && group.live_count() > group.desired;
            if has_surplus && steps.iter().any(|step| matches!(step, Undo::Release(_))) {
                return Ok(());
            }
            steps
        }
    };
    for step in steps {
        term.fence
            .pass(step.apply(&*term.ports.cloud, name))
            .await?;
        tracing::info!("no longer managed: {}", step.describe(name));
        if let Undo::Release(instances) = &step {
            arming::disown(&mut state, instances);
        }
    }
    // Instances launched just before the flag came off arrive protected, so look once more.
    let winding_down = state.arming.filter(|a| a.flag_is_ours && a.ended.is_none());
    term.with_state(name, |state| {
        state.clear_marks();
        state.arming = winding_down.map(|arming| Arming {
            ended: Some(term.now()),
            ..arming
        });
    });
    Ok(())
}
