//! Noticing that a group cannot deliver, and backing off from it. None of this lowers its size.

use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::plan::{Backoff, NodeState};
use ebbtide_model::policy::Facts;
use ebbtide_model::report::Happening;
use ebbtide_model::{Group, Name, Timestamp, duration, text};
use ebbtide_planner::History;

use crate::state::{Failure, GroupState};
use crate::term::Term;

/// AWS's clock is not ours.
const CLOCK_SKEW: Duration = Duration::from_secs(2);
const MAX_MESSAGE_BYTES: usize = 500;

pub fn backoff_in_force<'a>(term: &Term, state: &'a GroupState) -> Option<&'a Backoff> {
    state
        .failure
        .as_ref()
        .map(|failure| &failure.backoff)
        .filter(|backoff| backoff.until > term.now())
}

/// A failure during a backoff extends it; one after it doubles it.
pub fn back_off(term: &Term, group: &Name, code: &'static str, message: &str) {
    let (now, flags) = (term.now(), &term.settings.scale_up);
    let (code, message) = (
        Name::new_static(code),
        text::truncated(message, MAX_MESSAGE_BYTES).to_owned(),
    );
    term.with_state(group, |state| {
        let doublings = state.failure.as_ref().map_or(0, |last| {
            last.doublings + u32::from(last.backoff.until <= now)
        });
        let length = flags
            .initial_backoff
            .saturating_mul(1 << doublings.min(20))
            .min(flags.max_backoff);
        let backoff = Backoff {
            until: duration::after(now, length),
            code: code.clone(),
            message: message.clone(),
        };
        state.failure = Some(Failure {
            at: now,
            doublings,
            backoff,
        });
    });
    term.announcer.happened(Happening::ScaleUpFailed {
        group: group.clone(),
        code,
        message,
    });
    term.wake.notify_one();
}

fn give_up_on_shortfall(term: &Term, group: &Name, code: &'static str, message: &str) {
    if term.with_state(group, |state| {
        state.short_since.is_some() && !std::mem::replace(&mut state.stalled, true)
    }) {
        back_off(term, group, code, message);
    }
}

/// Since when we have been waiting for the group's shortfall, unless we have given up.
pub fn waiting_since(state: &GroupState) -> Option<Timestamp> {
    state.short_since.filter(|_| !state.stalled)
}

pub fn notice_failed_launches(term: &Term, group: &Name, activities: &[Activity]) {
    let Some(since) = term.with_state(group, |state| waiting_since(state)) else {
        return;
    };
    let failed = activities.iter().find(|activity| {
        (activity.kind, activity.status) == (ActivityKind::Launch, ActivityStatus::Failed)
            && duration::after(activity.started, CLOCK_SKEW) >= since
    });
    if let Some(activity) = failed {
        give_up_on_shortfall(
            term,
            group,
            "launchFailed",
            &format!("a launch failed: {}", activity.message),
        );
    }
}

pub fn notice_timeouts(term: &Term, group: &Group) {
    let (now, limit) = (term.now(), term.settings.health.max_node_provision_time);
    let (waiting, never_joined) = term.with_state(&group.name, |state| {
        let waiting = waiting_since(state)
            .map(|since| state.raised.map_or(since, |raise| since.max(raise.at)));
        let unjoined = state
            .nodeless
            .get(&History::NeverJoined)
            .into_iter()
            .flatten();
        let deadlines = unjoined.filter_map(|(_, &since)| {
            Some(duration::after(Timestamp::from_second(since).ok()?, limit))
        });
        (waiting, has_new_deadline(state, deadlines, now))
    });
    let within = duration::format(limit);
    if waiting.is_some_and(|since| duration::since(since, now) >= limit) {
        give_up_on_shortfall(
            term,
            &group.name,
            "timeout",
            &format!("instances were not launched within {within}"),
        );
    } else if never_joined {
        let message = format!(
            "instances did not join the cluster within {within}; check the launch template"
        );
        back_off(term, &group.name, "timeout", &message);
    }
}

/// Backs off from groups whose new Nodes registered but never became ready.
pub fn back_off_from_dead_starts(term: &Term, facts: &Facts) {
    let limit = term.settings.health.max_node_startup_time;
    let lately = 2 * term.settings.controller.scan_interval + Duration::from_mins(1);
    for (node, known) in facts.cluster.nodes.iter().zip(&facts.nodes) {
        let Some(group) = known.group.filter(|_| known.state == NodeState::Unready) else {
            continue;
        };
        let (group, deadline) = (
            &facts.groups[group as usize].name,
            duration::after(node.created, limit),
        );
        let is_news = duration::since(deadline, facts.now) < lately
            && term.with_state(group, |state| {
                has_new_deadline(state, [deadline].into_iter(), facts.now)
            });
        if is_news {
            back_off(
                term,
                group,
                "timeout",
                &format!(
                    "{} did not become ready within {}",
                    node.name,
                    duration::format(limit)
                ),
            );
        }
    }
}

/// Whether one of `deadlines` has passed since the group's last failure.
fn has_new_deadline(
    state: &GroupState,
    mut deadlines: impl Iterator<Item = Timestamp>,
    now: Timestamp,
) -> bool {
    let last_failure = state.failure.as_ref().map(|failure| failure.at);
    deadlines.any(|deadline| deadline <= now && Some(deadline) > last_failure)
}
