//! When an instance may be terminated, and whether its group then shrinks.

use ebbtide_model::{Group, Instance, Lifecycle, Name, Reason};

use super::object;
use super::write::{Victim, Write};
use crate::retirement::Setback;
use crate::state::GroupRecord;

/// Checks before a drain what would refuse its termination afterwards.
pub fn check(group: &Group, instance: &str, is_replacing: bool) -> Result<(), Setback> {
    let keep = |code, message: String| Err(Reason::host(code, object(&group.name), message).into());
    let has_surplus = group.live_count() > group.desired;
    match group.instance(instance).map(|i| i.lifecycle) {
        Some(Lifecycle::InService) => {}
        Some(Lifecycle::Pending) => {
            return keep("NodeChanged", format!("{instance} is not in service"));
        }
        _ => return Err(Setback::InstanceLeaving),
    }
    if is_replacing {
        keep("GroupRefreshing", "its group is replacing instances".into())
    } else if group.live_count() <= group.min || !(has_surplus || group.desired > group.min) {
        keep(
            "GroupAtMinimum",
            format!(
                "{} has come down to its minimum of {}",
                group.name, group.min
            ),
        )
    } else {
        Ok(())
    }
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

/// A stray may go even at the minimum, to be replaced.
pub fn terminate(
    record: &GroupRecord,
    group: &Group,
    instance: &Name,
    victim: Victim,
) -> Result<Write, Setback> {
    let is_repeat = record.terminations.contains_key(instance);
    let fuller_zone = fuller_zone(group, instance);
    if let Victim::Node(..) = victim {
        check(group, instance, false)?;
        if let Some(zone) = fuller_zone.filter(|_| !is_repeat) {
            let message =
                format!("removing it now would make AZRebalance terminate a node in {zone}");
            return Err(Reason::host("WouldUnbalanceZones", object(&group.name), message).into());
        }
    }
    // An unanswered call may have left its zone as full as it was.
    let is_unanswered = |i: &Instance| record.terminations.get(&i.id).is_some_and(|t| !t.confirmed);
    let own = group.instance(instance).map(|i| &i.zone);
    let mut fullest = group.clone();
    for other in fullest
        .instances
        .iter_mut()
        .filter(|i| is_unanswered(i) && Some(&i.zone) != own)
    {
        other.lifecycle = Lifecycle::InService;
    }
    if fuller_zone.is_none() && !is_repeat && self::fuller_zone(&fullest, instance).is_some() {
        return Err(Setback::NotYet);
    }
    // An earlier call may have decremented already, and a surplus needs none. A stray is
    // better replaced than rebalanced for.
    let decrements = !is_repeat
        && fuller_zone.is_none()
        && group.desired > group.min
        && group.live_count() <= group.desired;
    Ok(Write::Terminate {
        instance: instance.clone(),
        desired_after: decrements.then(|| group.desired - 1),
        victim,
    })
}
