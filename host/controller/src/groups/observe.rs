//! Following a group's instances and size from one listing to the next.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityKind};
use ebbtide_model::{Group, Instance, Lifecycle, Name, Timestamp};
use ebbtide_planner::History;

use super::launches;
use crate::clock::Moment;
use crate::state::{GroupRecord, KnownSize};

/// How long a Node may go on looking ready after AWS has stopped listing its instance.
const AFTERLIFE: Duration = Duration::from_mins(5);

/// What this leader has seen of a group. A successor can do without it.
#[derive(Default)]
pub struct Observations {
    /// When it was first listed.
    began: Option<Timestamp>,
    /// As known in the previous loop.
    desired: Option<u32>,
    pub surplus_since: Option<Timestamp>,
    instances: BTreeMap<Name, Member>,
    /// Leaving instances that still have a Node, and when each was last listed.
    departed: BTreeMap<Name, (Instance, Timestamp)>,
}

/// An instance that has been seen live.
struct Member {
    /// `None` if it was there before us.
    appeared: Option<Timestamp>,
    had_node: bool,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Live,
    /// Going since then, though we did not ask; to be reported once AWS says why.
    Taken(Timestamp),
    /// Remembered a while longer, so that a stale read cannot bring it back.
    Gone(Timestamp),
}

impl Observations {
    /// `terminating` is the instance of a call in flight.
    pub fn follow_instances(
        &mut self,
        record: &mut GroupRecord,
        read: &Group,
        registered: &HashSet<&str>,
        terminating: Option<&Name>,
        listed: Moment,
    ) {
        let appeared = self.began.map(|_| listed.now);
        for instance in read.live() {
            let new = Member {
                appeared,
                had_node: false,
                fate: Fate::Live,
            };
            let member = self.instances.entry(instance.id.clone()).or_insert(new);
            member.had_node |= registered.contains(instance.id.as_str());
        }
        self.instances.retain(|id, member| {
            let is_gone = match read.instance(id) {
                Some(instance) => instance.lifecycle == Lifecycle::Leaving,
                // A stale read lacks young instances too.
                None => member.appeared.is_none_or(|at| listed.has_settled(at)),
            };
            let needs_no_cause = record.terminations.contains_key(id)
                || terminating == Some(id)
                || listed.settings.controller.dry_run;
            match member.fate {
                Fate::Live if is_gone && needs_no_cause => member.fate = Fate::Gone(listed.now),
                Fate::Live if is_gone => member.fate = Fate::Taken(listed.now),
                Fate::Gone(at) => return !listed.has_settled(at),
                _ => {}
            }
            true
        });
        let leaving = read
            .instances
            .iter()
            .filter(|i| i.lifecycle == Lifecycle::Leaving);
        self.departed
            .extend(leaving.map(|i| (i.id.clone(), (i.clone(), listed.now))));
        self.departed.retain(|id, (_, seen)| {
            registered.contains(id.as_str()) && listed.since(*seen) < AFTERLIFE
        });
        if listed.has_settled(*self.began.get_or_insert(listed.now)) {
            // One that a stale listing lacks is still among the members.
            record
                .protected
                .retain(|id| read.instance(id).is_some() || self.instances.contains_key(id));
        }
    }

    pub fn follow_nodeless(
        &self,
        record: &mut GroupRecord,
        group: &Group,
        registered: &HashSet<&str>,
        at: Moment,
    ) {
        let is_still_there = |id: &Name| match group.instance(id) {
            Some(instance) => instance.lifecycle.is_live(),
            None => self
                .instances
                .get(id)
                .is_some_and(|member| member.fate == Fate::Live),
        };
        for instances in record.nodeless.values_mut() {
            instances.retain(|id, _| is_still_there(id) && !registered.contains(id.as_str()));
        }
        let provisioning = at.settings.health.max_node_provision_time;
        let nodes = group
            .live()
            .filter(|i| registered.contains(i.id.as_str()))
            .count() as u32;
        let is_raised_for = (record.raised).is_some_and(|raise| {
            at.since(raise.at) < provisioning && group.live_count() <= raise.to
        });
        for instance in group.live().filter(|i| !registered.contains(i.id.as_str())) {
            if record
                .nodeless
                .values()
                .any(|known| known.contains_key(&instance.id))
            {
                continue;
            }
            let member = self.instances.get(&instance.id);
            // To a new leader, one that has just lost its Node looks like one that is new.
            let is_new = member.is_some_and(|member| member.appeared.is_some())
                || instance.lifecycle == Lifecycle::Pending
                || (is_raised_for
                    && record.short_since.is_some()
                    && record.nodes.unwrap_or(0) == 0);
            let history = match member {
                Some(Member { had_node: true, .. }) => History::LostNode,
                // Another cluster's group has new instances too.
                _ if is_new && (record.nodes.is_some() || nodes > 0 || is_raised_for) => {
                    History::NeverJoined
                }
                _ => History::Unknown,
            };
            // Rounded up, so that the deadline is never early.
            let since = at.now.as_second() + i64::from(at.now.subsec_nanosecond() > 0);
            record
                .nodeless
                .entry(history)
                .or_default()
                .insert(instance.id.clone(), since);
        }
        record.nodeless.retain(|_, instances| !instances.is_empty());
        record.nodes = (record.nodes.is_some() || nodes > 0).then_some(nodes);
    }

    pub fn follow_size(&mut self, record: &mut GroupRecord, group: &Group, now: Timestamp) {
        let (desired, live) = (group.desired, group.live_count());
        let before = self.desired.replace(desired);
        // Someone else's raise must not be forgotten when a later read is older.
        if before.is_some_and(|before| desired > before)
            && record
                .known_size
                .is_none_or(|known| known.desired < desired)
        {
            record.known_size = Some(KnownSize { at: now, desired });
        }
        let counts_instances = group.unsupported.is_none();
        if counts_instances && desired > live {
            record.short_since.get_or_insert(now);
        } else {
            let asked_for = before.or(record.raised.map(|raise| raise.to));
            if record.stalled && record.lowered.is_none() && asked_for <= Some(live) {
                launches::lift_backoff(record, now);
            }
            (record.short_since, record.stalled) = (None, false);
        }
        self.surplus_since =
            (counts_instances && live > desired).then(|| self.surplus_since.unwrap_or(now));
    }

    /// Or their Nodes would pass for those of another group, and count towards the floors.
    pub fn add_departed(&self, group: &mut Group) {
        for (id, (instance, _)) in &self.departed {
            if let Err(at) = group.instances.binary_search_by(|listed| listed.id.cmp(id)) {
                group.instances.insert(at, instance.clone());
            }
        }
    }

    pub fn has_unexplained_losses(&self) -> bool {
        self.instances
            .values()
            .any(|member| matches!(member.fate, Fate::Taken(_)))
    }

    /// The instances that went without our asking, each with AWS's cause, once.
    pub fn explain_losses(&mut self, activities: &[Activity], at: Moment) -> Vec<(Name, String)> {
        let explain = |(id, member): (&Name, &mut Member)| {
            let Fate::Taken(since) = member.fate else {
                return None;
            };
            let is_its_end = |a: &&Activity| {
                a.kind == ActivityKind::Terminate && a.instance.as_ref() == Some(id)
            };
            let cause = activities
                .iter()
                .find(is_its_end)
                .map(|activity| activity.cause.clone());
            let cause = cause.or_else(|| {
                at.has_settled(since)
                    .then(|| "AWS has given no cause".into())
            })?;
            member.fate = Fate::Gone(at.now);
            Some((id.clone(), cause))
        };
        self.instances.iter_mut().filter_map(explain).collect()
    }
}
