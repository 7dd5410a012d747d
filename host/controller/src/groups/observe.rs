//! Notes what has changed in the groups since the last loop. No I/O.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use ebbtide_model::{ClusterState, Group, Lifecycle, Name, Reason, Timestamp, duration};
use ebbtide_planner::History;

use super::{GroupWatch, belief, failures, listing, object, terminate};
use crate::state::{Floor, GroupState};
use crate::term::Term;

const REMOVAL_HISTORY: Duration = Duration::from_hours(24);

/// An instance that this term has seen live.
pub struct Sighting {
    /// `None` if it was there before us.
    appeared: Option<Timestamp>,
    had_node: bool,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Live,
    /// Going since then, though we did not ask; to be reported once AWS says why.
    Taken(Timestamp),
    /// Remembered a while longer, so that a stale read cannot bring it back.
    Gone(Timestamp),
}

pub fn observe(term: &Term, cluster: &ClusterState) {
    let registered: HashSet<&str> = cluster
        .nodes
        .iter()
        .filter_map(|node| node.instance_id())
        .collect();
    let listed = listing::listed(term).unwrap_or_default();
    for read in listed.iter() {
        terminate::confirm_departures(term, read);
        let group = belief::believe(term, read.clone());
        term.with_watch(&group.name, |watch| {
            term.with_state(&group.name, |state| {
                follow_instances(term, read, state, watch, &registered);
                follow_nodeless(term, &group, state, watch, &registered);
                follow_size(term, &group, state, watch);
            });
        });
        failures::notice_timeouts(term, &group);
    }
    forget_the_past(term, &listed, &registered);
}

fn follow_instances(
    term: &Term,
    read: &Group,
    state: &GroupState,
    watch: &mut GroupWatch,
    registered: &HashSet<&str>,
) {
    let now = term.now();
    let appeared = watch.desired.is_some().then_some(now);
    for instance in read.live() {
        let blank = Sighting {
            appeared,
            had_node: false,
            fate: Fate::Live,
        };
        watch
            .instances
            .entry(instance.id.clone())
            .or_insert(blank)
            .had_node |= registered.contains(instance.id.as_str());
    }
    watch.instances.retain(|id, sighting| {
        let is_gone = match read.instance(id).map(|instance| instance.lifecycle) {
            Some(lifecycle) => lifecycle == Lifecycle::Leaving,
            // A stale read lacks young instances too.
            None => sighting.appeared.is_none_or(|at| term.has_settled(at)),
        };
        match sighting.fate {
            Fate::Live if is_gone && state.terminations.contains_key(id) => {
                sighting.fate = Fate::Gone(now)
            }
            Fate::Live if is_gone => sighting.fate = Fate::Taken(now),
            Fate::Taken(_) if term.settings.controller.dry_run => sighting.fate = Fate::Gone(now),
            Fate::Gone(at) => return !term.has_settled(at),
            _ => {}
        }
        true
    });
}

fn follow_nodeless(
    term: &Term,
    group: &Group,
    state: &mut GroupState,
    watch: &GroupWatch,
    registered: &HashSet<&str>,
) {
    let now = term.now();
    let is_still_there = |id: &Name| match group.instance(id) {
        Some(instance) => instance.lifecycle.is_live(),
        None => watch
            .instances
            .get(id)
            .is_some_and(|sighting| sighting.fate == Fate::Live),
    };
    for instances in state.nodeless.values_mut() {
        instances.retain(|id, _| is_still_there(id) && !registered.contains(id.as_str()));
    }
    // An instance that is new to a new leader just after a raise is that raise's.
    let provisioning = term.settings.health.max_node_provision_time;
    let just_raised = state
        .raised
        .is_some_and(|raise| duration::since(raise.at, now) < provisioning);
    for instance in group.live().filter(|i| !registered.contains(i.id.as_str())) {
        if state
            .nodeless
            .values()
            .any(|known| known.contains_key(&instance.id))
        {
            continue;
        }
        let history = match watch.instances.get(&instance.id) {
            Some(Sighting { had_node: true, .. }) => History::LostNode,
            Some(Sighting {
                appeared: Some(_), ..
            }) => History::NeverJoined,
            _ if instance.lifecycle == Lifecycle::Pending
                || (just_raised && state.short_since.is_some()) =>
            {
                History::NeverJoined
            }
            _ => History::Unknown,
        };
        // Rounded up, so that the deadline is never early.
        let since = now.as_second() + i64::from(now.subsec_nanosecond() > 0);
        state
            .nodeless
            .entry(history)
            .or_default()
            .insert(instance.id.clone(), since);
    }
    state
        .nodeless
        .retain(|_, instances: &mut BTreeMap<_, _>| !instances.is_empty());
}

fn follow_size(term: &Term, group: &Group, state: &mut GroupState, watch: &mut GroupWatch) {
    let (now, live) = (term.now(), group.live_count());
    state.floor.take_if(|floor| term.has_settled(floor.at));
    // Someone else's raise must not be forgotten when a later read is older.
    let grew = watch
        .desired
        .replace(group.desired)
        .is_some_and(|before| group.desired > before);
    if grew
        && state
            .floor
            .is_none_or(|floor| floor.desired < group.desired)
    {
        state.floor = Some(Floor {
            at: now,
            desired: group.desired,
        });
    }
    let counts_instances = group.unsupported.is_none();
    if counts_instances && group.desired > live {
        state.short_since.get_or_insert(now);
    } else {
        (state.short_since, state.stalled) = (None, false);
    }
    watch.surplus_since =
        (counts_instances && live > group.desired).then(|| watch.surplus_since.unwrap_or(now));
    if watch
        .surplus_since
        .is_some_and(|since| term.has_settled(since))
    {
        let message = format!(
            "it has {live} instances for a desired size of {}, so no protection is released; raise the desired size to end that",
            group.desired
        );
        watch.notes.insert(
            "surplus",
            Reason::host("GroupSurplus", object(&group.name), message),
        );
    } else {
        watch.notes.remove("surplus");
    }
    watch.unlisted_since = None;
}

fn forget_the_past(term: &Term, listed: &[Group], registered: &HashSet<&str>) {
    let now = term.now();
    let mut scratch = term.scratch();
    let mut state = term.ledger.state();
    let find = |name: &Name| listed.iter().find(|group| group.name == *name);
    state.groups.retain(|name, stored| {
        let is_live = |id: &Name| {
            find(name)
                .and_then(|group| group.instance(id))
                .is_some_and(|i| i.lifecycle.is_live())
        };
        stored
            .terminations
            .retain(|id, termination| match &termination.node {
                _ if !term.has_settled(termination.at) => true,
                Some(_) => {
                    is_live(id) || (termination.confirmed && registered.contains(id.as_str()))
                }
                None => is_live(id),
            });
        stored.removals.retain(|&second| {
            now.as_second().saturating_sub(second) < REMOVAL_HISTORY.as_secs() as i64
        });
        stored.failure.take_if(|failure| {
            duration::since(failure.backoff.until, now) > term.settings.scale_up.backoff_reset
        });
        find(name).is_some() || stored.has_marks() || !stored.terminations.is_empty()
    });
    scratch
        .groups
        .retain(|name, _| state.groups.contains_key(name));
}
