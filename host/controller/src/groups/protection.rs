//! What scale-in protection a group should have. Only what we protected is ever released.
//!
//! Instances with pinned pods are protected. Under full protection all are, new ones from
//! birth, so that a desired capacity that is too low finds no victim. That lasts under
//! `--instance-protection=all`, and otherwise only while capacity is being withdrawn.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::ports::PROTECTION_BATCH;
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Instance, Lifecycle, Name, Timestamp};
use ebbtide_planner::Planned;

use super::write::Write;
use crate::clock::Moment;
use crate::marks::ProtectionMark;
use crate::state::{FullProtection, GroupRecord};

/// What the plan says of a group's instances, by ID, and how acting on that has gone.
#[derive(Default)]
pub struct Pins {
    pub(super) pinned: BTreeSet<Name>,
    /// Not known to be pinned, but not known to be free either.
    in_doubt: BTreeSet<Name>,
    /// Written in this loop, with whatever result.
    tried: BTreeSet<Name>,
    /// One instance that has just left fails a whole call.
    one_by_one: bool,
}

impl Pins {
    pub fn by_group(planned: &Planned) -> BTreeMap<Name, Self> {
        let cluster = &planned.facts.cluster;
        let mut groups: BTreeMap<Name, Self> = BTreeMap::new();
        let mut known = BTreeSet::new();
        for (node, plan) in cluster.nodes.iter().zip(&planned.plan.nodes) {
            let (Some(group), Some(instance)) = (&plan.group, node.instance_id()) else {
                continue;
            };
            if plan.pinned {
                groups
                    .entry(group.clone())
                    .or_default()
                    .pinned
                    .insert(instance.into());
            }
            if !cluster.unreadable.is_empty()
                && !cluster
                    .unreadable
                    .iter()
                    .any(|u| u.concerns.is_node(&node.name))
            {
                known.insert(instance);
            }
        }
        let is_failing = planned.actions.policy_failing;
        // A Node that cannot be read does not even say which instance it is.
        if is_failing || !cluster.unreadable.is_empty() {
            for group in planned.facts.groups.iter() {
                let doubtful = group
                    .live()
                    .filter(|i| is_failing || !known.contains(i.id.as_str()));
                let pins = groups.entry(group.name.clone()).or_default();
                pins.in_doubt.extend(doubtful.map(|i| i.id.clone()));
            }
        }
        groups
    }

    pub fn note_tried(&mut self, instances: &[Name], was_refused: bool) {
        match was_refused && instances.len() > 1 {
            true => self.one_by_one = true,
            false => self.tried.extend(instances.iter().cloned()),
        }
    }

    /// `group` is the corrected `read`.
    pub fn next_write(
        &self,
        record: &GroupRecord,
        [read, group]: [&Group; 2],
        protected_at: &BTreeMap<Name, Timestamp>,
        at: Moment,
    ) -> Option<Write> {
        let honours_pins =
            at.settings.controller.protection != Protection::Off && can_be_protected(group);
        let is_recent = |then: Option<Timestamp>| then.is_some_and(|then| !at.has_settled(then));
        let unanswered = is_recent(record.protecting);
        // With a surplus, AWS terminates an instance the moment it is released.
        let has_surplus = [read, group]
            .iter()
            .any(|group| group.live_count() > group.desired);
        let may_release = !(unanswered || (has_surplus && can_be_protected(group)));
        let (mut protect, mut release) = (Vec::new(), Vec::new());
        for instance in group
            .live()
            .filter(|i| i.lifecycle == Lifecycle::InService && !self.tried.contains(&i.id))
        {
            let (id, is_ours) = (&instance.id, record.protected.contains(&instance.id));
            if record.is_fully_protected() || (honours_pins && self.pinned.contains(id)) {
                let only_looks_unprotected =
                    is_ours && is_recent(protected_at.get(id).copied()) && !unanswered;
                protect
                    .extend((!instance.protected && !only_looks_unprotected).then(|| id.clone()));
            } else if is_ours && may_release && !(honours_pins && self.in_doubt.contains(id)) {
                release.push(id.clone());
            }
        }
        let batch = |ids: Vec<Name>| {
            Some(
                ids.chunks(if self.one_by_one { 1 } else { PROTECTION_BATCH })
                    .next()?
                    .to_vec(),
            )
        };
        batch(protect)
            .map(Write::Protect)
            .or(batch(release).map(Write::Release))
    }
}

/// Protection would only stall the deletion of a group that is being taken down.
pub fn can_be_protected(group: &Group) -> bool {
    group.unsupported.is_none() && group.max > 0
}

/// Instances born under our flag are protected by our doing.
pub fn adopt_newborns(record: &mut GroupRecord, group: &Group) {
    if let Some(full) = record
        .full_protection
        .as_ref()
        .filter(|full| full.flag_is_ours)
    {
        let is_newborn = |i: &&Instance| {
            (i.protected || i.lifecycle == Lifecycle::Pending) && !full.theirs.contains(&i.id)
        };
        record
            .protected
            .extend(group.live().filter(is_newborn).map(|i| i.id.clone()));
    }
}

pub fn begin_full(record: &mut GroupRecord, read: &Group, at: Moment) -> Option<Write> {
    let (was_ours, is_on) = (record.owns_flag(), record.is_fully_protected());
    let before = record.full_protection.as_ref();
    let theirs = read.live().filter(|i| !record.protected.contains(&i.id));
    let full = FullProtection {
        since: before
            .filter(|_| is_on)
            .map_or(at.now, |before| before.since),
        flag_is_ours: was_ours,
        theirs: before.filter(|_| was_ours).map_or_else(
            || theirs.map(|i| i.id.clone()).collect(),
            |before| before.theirs.clone(),
        ),
        ended: None,
    };
    // After we have cleared it, a read that shows the flag on may be stale.
    let must_set = !read.protects_new_instances || (was_ours && !is_on);
    let write = must_set.then(|| {
        Write::SetFlag(FullProtection {
            since: at.now,
            flag_is_ours: true,
            ..full.clone()
        })
    });
    // Lasting protection is worth having even if the flag is refused.
    if !must_set || (at.settings.controller.protection == Protection::All && !was_ours) {
        record.full_protection = Some(full);
    }
    write
}

pub fn end_full(record: &mut GroupRecord, read: &Group, at: Moment) -> Option<Write> {
    adopt_newborns(record, read);
    let full = record.full_protection.as_ref()?;
    match full.ended {
        _ if !full.flag_is_ours => {}
        None => return Some(Write::ClearFlag),
        Some(ended) if !at.has_settled(ended) => return None,
        // Our request to turn it on may have landed after the one to turn it off.
        Some(_) if read.protects_new_instances => return Some(Write::ClearFlag),
        Some(_) => {}
    }
    record.full_protection = None;
    None
}

/// The next write that takes something of ours off a group that we no longer manage.
pub fn give_back(record: &mut GroupRecord, read: &Group, at: Moment) -> Option<Write> {
    let clear_flag = end_full(record, read, at);
    record.protected.retain(|id| {
        read.instance(id)
            .is_some_and(|i| i.lifecycle != Lifecycle::Leaving)
    });
    // AWS removes a surplus the moment its protection goes. Someone else's may have that end.
    let (from, to) = (read.desired, read.live_count().min(read.max));
    record.may_have_cut &= to > from && read.unsupported.is_none() && !record.protected.is_empty();
    if record.may_have_cut {
        return Some(Write::Raise { from, to });
    }
    let batch: Vec<Name> = record
        .protected
        .iter()
        .take(PROTECTION_BATCH)
        .cloned()
        .collect();
    clear_flag
        .or((!batch.is_empty()).then_some(Write::Release(batch)))
        .or(record
            .suspended_az_rebalance
            .then_some(Write::ResumeRebalance))
}

pub fn mark(record: &GroupRecord, instance: &Name) -> ProtectionMark {
    ProtectionMark {
        instance: record.protected.contains(instance),
        new_instances: record.owns_flag(),
        az_rebalance: record.suspended_az_rebalance,
    }
}

/// After the state was lost, takes from the Nodes' marks what is ours.
pub fn recover(
    record: &mut GroupRecord,
    group: &Group,
    marks: &BTreeMap<&str, ProtectionMark>,
    now: Timestamp,
) {
    let marked = || {
        group
            .live()
            .filter_map(|i| Some((i, marks.get(i.id.as_str())?)))
    };
    let ours = marked().filter(|(instance, mark)| mark.instance && instance.protected);
    record
        .protected
        .extend(ours.map(|(instance, _)| instance.id.clone()));
    record.suspended_az_rebalance |= marked().any(|(_, mark)| mark.az_rebalance);
    if !record.owns_flag() && marked().any(|(_, mark)| mark.new_instances) {
        // An instance without a mark was born since, under our flag.
        let theirs = marked().filter(|(instance, mark)| !mark.instance && instance.protected);
        let theirs = theirs.map(|(instance, _)| instance.id.clone()).collect();
        record.full_protection = Some(FullProtection {
            since: now,
            flag_is_ours: true,
            theirs,
            ended: None,
        });
    }
}
