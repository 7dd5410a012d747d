//! Gathers the planner's [`Memory`] from the ledger, the Nodes and this term's own notes.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::{ClusterState, Name, Timestamp, duration};
use ebbtide_planner::{GroupMemory, Memory, Nodeless, RemovalUnderWay};

use crate::groups::GroupWatch;
use crate::marks::RemovalMark;
use crate::state::{GroupState, State};
use crate::term::Term;

/// How long an eviction may go on costing its budget before that is not our doing any more.
const EVICTION_MEMORY: Duration = Duration::from_mins(10);

pub fn memory(term: &Term, cluster: &ClusterState) -> Memory {
    let now = term.now();
    let mut scratch = term.scratch();
    scratch.abandoned.retain(|_, (until, _)| *until > now);
    scratch
        .evictions
        .retain(|(at, ..)| duration::since(*at, now) < EVICTION_MEMORY);
    let state = term.ledger.state();

    let mut removals = committed_removals(&state, cluster);
    removals.extend(
        scratch
            .removals
            .iter()
            .map(|(node, running)| (node.clone(), running.progress)),
    );
    let blank = GroupWatch::default();
    let group = |(name, stored): (&Name, &GroupState)| {
        (
            name.clone(),
            group_memory(term, stored, scratch.groups.get(name).unwrap_or(&blank)),
        )
    };
    let groups: BTreeMap<Name, GroupMemory> = state.groups.iter().map(group).collect();
    let begun = groups
        .values()
        .filter_map(|group| group.removals.last().copied());
    let ended = state
        .groups
        .values()
        .flat_map(|group| group.terminations.values())
        .map(|t| t.at);
    Memory {
        unneeded_since: scratch.timers.clone().unwrap_or_else(|| {
            let timers = cluster
                .nodes
                .iter()
                .filter_map(|n| Some((n.name.clone(), n.unneeded_since()?)));
            timers.map(|(node, since)| (node, since.min(now))).collect()
        }),
        removals,
        abandoned: scratch
            .abandoned
            .iter()
            .map(|(node, (_, why))| (node.clone(), why.clone()))
            .chain(scratch.regrets.held_nodes(cluster, now))
            .collect(),
        evictions: scratch
            .evictions
            .iter()
            .map(|(_, ns, labels)| (ns.clone(), labels.clone()))
            .collect(),
        last_progress: begun.chain(ended).max(),
        groups,
    }
}

fn committed_removals(state: &State, cluster: &ClusterState) -> BTreeMap<Name, RemovalUnderWay> {
    let terminations = state.groups.values().flat_map(|group| &group.terminations);
    let committed = terminations.filter_map(|(instance, termination)| {
        let node = cluster.node(cluster.find_node(&termination.node.as_ref()?.0)?);
        let mark = RemovalMark::on(node).unwrap_or_default();
        let removal = RemovalUnderWay {
            started: mark.started.unwrap_or(termination.at),
            drains: false,
            pause: mark.pause,
            committed: true,
        };
        (node.instance_id() == Some(instance)).then(|| (node.name.clone(), removal))
    });
    committed.collect()
}

fn group_memory(term: &Term, stored: &GroupState, watch: &GroupWatch) -> GroupMemory {
    let from_second = |second: &i64| Timestamp::from_second(*second).unwrap_or(Timestamp::MAX);
    let nodeless = stored.nodeless.iter().flat_map(|(&history, instances)| {
        instances.iter().map(move |(id, since)| {
            (
                id.clone(),
                Nodeless {
                    since: from_second(since),
                    history,
                },
            )
        })
    });
    GroupMemory {
        last_raise: stored.raised.map(|raise| raise.at),
        removals: stored.removals.iter().map(from_second).collect(),
        last_removal_error: stored.removal_failed,
        backoff: crate::groups::backoff_in_force(term, stored).cloned(),
        last_failure: stored.failure.as_ref().map(|failure| failure.at),
        stalled: stored.stalled,
        unsettled: crate::groups::is_unsettled(term, stored),
        refreshing: watch.refreshing,
        lasting_surplus: watch
            .surplus_since
            .is_some_and(|since| term.has_settled(since)),
        nodeless: nodeless.collect(),
        last_stray_terminated: stored.stray_terminated,
        notes: watch.notes.values().cloned().collect(),
    }
}
