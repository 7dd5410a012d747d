//! The Auto Scaling groups: a [`Keeper`] for each, and the listing that they share.

pub mod calls;
mod chores;
mod keeper;
mod launches;
mod listing;
mod observe;
pub mod protection;
mod rights;
mod size;
mod terminate;
mod view;
mod write;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ebbtide_model::plan::NodeState;
use ebbtide_model::{ClusterState, Group, Lifecycle, Name, Timestamp};
use ebbtide_planner::{GroupMemory, Planned, Stray};

pub use chores::Chore;
pub use keeper::{Command, Event};
use keeper::{Keeper, backed_off};
pub use listing::Listing;
use protection::Pins;
pub use write::Write;

use crate::clock::Moment;
use crate::marks::{ProtectionMark, ProtectionMarks};
use crate::state::{GroupRecord, is_default};

/// Each with its group.
pub type Commands = Vec<(Name, Command)>;

#[derive(Default)]
pub struct Groups {
    keepers: BTreeMap<Name, Keeper>,
    listing: Option<Listing>,
    /// A write or a fresh read has overtaken the listing.
    is_outdated: bool,
    /// The latest try to list them failed.
    listing_fails: bool,
    /// While lost state is being recovered: the groups that this is done for.
    recovered: Option<BTreeSet<Name>>,
    /// Groups that bear our marks and are not listed, and when each is next seen to.
    unmanaged: BTreeMap<Name, Timestamp>,
}

impl Groups {
    pub fn new(records: BTreeMap<Name, GroupRecord>, recovering: bool) -> Self {
        let keeper = |(name, record): (Name, _)| (name.clone(), Keeper::new(name, record));
        Self {
            keepers: records.into_iter().map(keeper).collect(),
            recovered: recovering.then(BTreeSet::new),
            ..Self::default()
        }
    }

    fn keeper(&mut self, name: &Name) -> &mut Keeper {
        let new = || Keeper::new(name.clone(), GroupRecord::default());
        self.keepers.entry(name.clone()).or_insert_with(new)
    }

    pub fn step(&mut self, name: &Name, event: Event, at: Moment) -> Commands {
        let commands = self.keeper(name).step(event, at).into_iter();
        commands.map(|command| (name.clone(), command)).collect()
    }

    /// The listing to ask for, unless the last will do.
    pub fn next_listing(&mut self, cluster: &ClusterState, at: Moment) -> Option<Listing> {
        let next = Listing::new(cluster, at.now);
        let is_changing = self
            .keepers
            .values()
            .any(|keeper| keeper.view.is_changing(at));
        let is_current = self
            .listing
            .is_some_and(|last| last.is_current(&next, is_changing, at));
        (std::mem::take(&mut self.is_outdated) || !is_current).then_some(next)
    }

    pub fn outdate_listing(&mut self) {
        self.is_outdated = true;
    }

    pub fn listing_failed(&mut self) {
        (self.is_outdated, self.listing_fails) = (true, true);
    }

    pub fn listing_fails(&self) -> bool {
        self.listing_fails
    }

    pub fn has_usable_listing(&self, at: Moment) -> bool {
        self.listing.is_some_and(|listing| listing.is_usable(at))
    }

    pub fn listed(&mut self, listing: Listing, groups: Vec<Group>) {
        (self.listing, self.listing_fails) = (Some(listing), false);
        self.keepers
            .values_mut()
            .for_each(|keeper| keeper.view.listed = None);
        for group in groups {
            let keeper = self.keeper(&group.name);
            keeper.view.listed = Some((group, listing.at));
        }
    }

    /// Brings the records up to date with the listing and the Nodes. `retiring` names instances.
    pub fn observe(
        &mut self,
        cluster: &ClusterState,
        retiring: &BTreeSet<&Name>,
        at: Moment,
    ) -> Commands {
        self.recover(cluster, at);
        let registered: HashSet<&str> = cluster
            .nodes
            .iter()
            .filter_map(|node| node.instance_id())
            .collect();
        let listed = at.as_of(self.listing.map_or(Timestamp::MIN, |listing| listing.at));
        let mut commands = Vec::new();
        self.keepers.retain(|name, keeper| {
            let (in_flight, is_idle) = (keeper.in_flight(), keeper.is_idle());
            let view = &mut keeper.view;
            let confirmed = view
                .confirm_terminations()
                .into_iter()
                .filter_map(|write| write.happening(name));
            let backoff = view.observe(&registered, in_flight.as_ref(), at);
            let news = confirmed
                .map(Command::Announce)
                .chain(backed_off(name, backoff));
            commands.extend(news.map(|command| (name.clone(), command)));
            view.forget_the_past(retiring, listed);
            view.listed.is_some()
                || !is_idle
                || view.record.has_marks()
                || !view.record.terminations.is_empty()
        });
        commands
    }

    fn recover(&mut self, cluster: &ClusterState, at: Moment) {
        let Some(recovered) = &mut self.recovered else {
            return;
        };
        let mut marks = ProtectionMark::all(cluster, &at.settings.controller.install());
        for (name, keeper) in &mut self.keepers {
            let Some((group, _)) = &keeper.view.listed else {
                continue;
            };
            if recovered.insert(name.clone()) {
                protection::recover(&mut keeper.view.record, group, &marks, at.now);
            }
            marks.retain(|instance, _| group.instance(instance).is_none());
        }
        // The rest may be of groups that a later listing has.
        self.recovered.take_if(|_| marks.is_empty());
    }

    /// The managed groups as the planner is to see them, sorted by name, and what is remembered.
    pub fn for_planner(&self, at: Moment) -> (Vec<Group>, BTreeMap<Name, GroupMemory>) {
        let (mut groups, mut memories) = (Vec::new(), BTreeMap::new());
        for (name, keeper) in &self.keepers {
            let mut known = keeper.view.known(at);
            let mut memory = keeper.view.memory(known.as_ref(), at);
            if let Some(group) = &mut known {
                keeper.view.observations.add_departed(group);
                // Or the same pods would be served again.
                if let Some(size) = keeper.ordered_size(group.desired) {
                    (group.desired, memory.last_raise) = (size, Some(at.now));
                }
            }
            groups.extend(known);
            memories.insert(name.clone(), memory);
        }
        (groups, memories)
    }

    /// Hands each group its part of the plan. `draining` names groups.
    pub fn follow(
        &mut self,
        planned: &Planned,
        strays: &[&Stray],
        draining: &BTreeSet<Name>,
        at: Moment,
    ) -> Commands {
        let (facts, mut commands) = (&planned.facts, Vec::new());
        for (node, known) in facts.cluster.nodes.iter().zip(&facts.nodes) {
            if let Some(group) = known.group.filter(|_| known.state == NodeState::Unready) {
                let name = &facts.groups[group as usize].name;
                let backoff =
                    launches::notice_dead_start(&mut self.keeper(name).view.record, node, at);
                commands.extend(backed_off(name, backoff).map(|command| (name.clone(), command)));
            }
        }
        let mut pins = Pins::by_group(planned);
        let mut unmanaged = std::mem::take(&mut self.unmanaged);
        for (name, keeper) in &mut self.keepers {
            let view = &mut keeper.view;
            view.pins = pins.remove(name).unwrap_or_default();
            view.strays = strays
                .iter()
                .filter(|stray| stray.group == *name)
                .map(|&stray| stray.clone())
                .collect();
            view.is_draining = draining.contains(name);
            let mut chores = Vec::new();
            if view.listed.is_some() {
                chores.extend(Chore::UPKEEP);
            } else if view.record.has_marks() {
                let next = at.after(at.settings.controller.aws_settle_time);
                let due = unmanaged.remove(name).unwrap_or(next);
                chores.extend(
                    [Chore::Withdraw, Chore::GiveBack]
                        .into_iter()
                        .filter(|_| due <= at.now),
                );
                self.unmanaged
                    .insert(name.clone(), if due <= at.now { next } else { due });
            }
            commands.extend(
                keeper
                    .step(Event::Chores(chores), at)
                    .into_iter()
                    .map(|command| (name.clone(), command)),
            );
        }
        commands
    }

    /// For a node that a predecessor closed: its group, and the latest time at which its instance
    /// may have been told to terminate.
    pub fn trace(&self, instance: &str, at: Moment) -> (Option<Name>, Option<Timestamp>) {
        let found = self.keepers.iter().find_map(|(name, Keeper { view, .. })| {
            let listed = view
                .listed
                .as_ref()
                .and_then(|(group, _)| group.instance(instance));
            let sent = view
                .record
                .terminations
                .get(instance)
                .map(|termination| termination.at);
            (listed.is_some() || sent.is_some()).then_some((name, listed, sent))
        });
        // A record is dropped only once the call has settled.
        let long_ago = Timestamp::UNIX_EPOCH;
        let terminated = match found {
            Some((_, _, Some(sent))) => Some(sent),
            _ if self.recovered.is_some() => Some(at.now),
            Some((_, Some(listed), _)) if listed.lifecycle == Lifecycle::InService => None,
            _ => Some(long_ago),
        };
        (found.map(|(name, ..)| name.clone()), terminated)
    }

    pub fn record(&mut self, name: &Name) -> &mut GroupRecord {
        &mut self.keeper(name).view.record
    }

    pub fn is_confirmed(&self, group: &str, instance: &str) -> bool {
        let termination = self
            .keepers
            .get(group)
            .and_then(|keeper| keeper.view.record.terminations.get(instance));
        termination.is_some_and(|termination| termination.confirmed)
    }

    /// When a removal last began or ended well.
    pub fn last_progress(&self) -> Option<Timestamp> {
        let of = |Keeper { view, .. }: &Keeper| {
            let begun = view
                .record
                .removals
                .last()
                .and_then(|&second| Timestamp::from_second(second).ok());
            begun.max(view.record.last_termination)
        };
        self.keepers.values().filter_map(of).max()
    }

    pub fn max_size(&self, name: &str) -> Option<u32> {
        Some(self.keepers.get(name)?.view.listed.as_ref()?.0.max)
    }

    pub fn protection_marks(&self) -> ProtectionMarks {
        let mut marks = ProtectionMarks {
            wanted: BTreeMap::new(),
            keep_others: self.recovered.is_some(),
        };
        for Keeper { view, .. } in self
            .keepers
            .values()
            .filter(|keeper| keeper.view.record.has_marks())
        {
            marks.keep_others |= view.listed.is_none();
            let live = view.listed.iter().flat_map(|(group, _)| group.live());
            let wanted = live.map(|instance| {
                (
                    instance.id.clone(),
                    protection::mark(&view.record, &instance.id),
                )
            });
            marks
                .wanted
                .extend(wanted.filter(|(_, mark)| !is_default(mark)));
        }
        marks
    }

    /// The records to store, and whether lost state is still being recovered.
    pub fn to_store(&self) -> (BTreeMap<Name, GroupRecord>, bool) {
        let records = self
            .keepers
            .iter()
            .map(|(name, keeper)| (name.clone(), keeper.record_to_store()));
        (
            records.filter(|(_, record)| !is_default(record)).collect(),
            self.recovered.is_some(),
        )
    }

    pub fn wind_down(&mut self) {
        self.keepers.values_mut().for_each(Keeper::wind_down);
    }

    pub fn are_idle(&self) -> bool {
        self.keepers.values().all(Keeper::is_idle)
    }
}

fn object(group: &str) -> String {
    format!("Group/{group}")
}

#[cfg(test)]
mod tests;
