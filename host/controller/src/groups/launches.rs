//! Noticing that a group cannot deliver, and backing off from it. None of this lowers its size.

use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::plan::Backoff;
use ebbtide_model::{Node, Timestamp, duration, text};
use ebbtide_planner::History;

use crate::clock::Moment;
use crate::state::{Failure, GroupRecord};

/// AWS's clock is not quite the API server's.
const CLOCK_SKEW: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 500;
const LAUNCH_FAILED: &str = "launchFailed";

pub fn backoff<'a>(record: &'a GroupRecord, at: Moment) -> Option<&'a Backoff> {
    Some(&record.failure.as_ref()?.backoff).filter(|backoff| backoff.until > at.now)
}

/// A failure during a backoff extends it; one after it doubles it.
pub fn back_off(
    record: &mut GroupRecord,
    code: &'static str,
    message: &str,
    at: Moment,
) -> Backoff {
    let flags = &at.settings.scale_up;
    let last = record.failure.as_ref();
    let doublings = last.map_or(0, |last| {
        last.doublings
            .saturating_add((last.backoff.until <= at.now).into())
    });
    let backoff = Backoff {
        until: at.after(duration::doubled(
            flags.initial_backoff,
            doublings,
            flags.max_backoff,
        )),
        code: code.into(),
        message: text::truncated(message, MAX_MESSAGE_BYTES).to_owned(),
    };
    record.failure = Some(Failure {
        at: at.now,
        doublings,
        backoff: backoff.clone(),
    });
    backoff
}

/// AWS has made up for a failed launch by itself. Another failure doubles the backoff all the same.
pub fn lift_backoff(record: &mut GroupRecord, now: Timestamp) {
    if let Some(failure) = record
        .failure
        .as_mut()
        .filter(|f| f.backoff.code == LAUNCH_FAILED)
    {
        failure.backoff.until = failure.backoff.until.min(now);
    }
}

/// Since when we have been waiting for the group's shortfall, unless we have given up.
pub fn waiting_since(record: &GroupRecord) -> Option<Timestamp> {
    record.short_since.filter(|_| !record.stalled)
}

pub fn notice_failure(
    record: &mut GroupRecord,
    activities: &[Activity],
    at: Moment,
) -> Option<Backoff> {
    let since = waiting_since(record)?;
    let failed = activities.iter().find(|activity| {
        (activity.kind, activity.status) == (ActivityKind::Launch, ActivityStatus::Failed)
            && duration::after(activity.started, CLOCK_SKEW) >= since
    })?;
    record.stalled = true;
    Some(back_off(
        record,
        LAUNCH_FAILED,
        &format!("a launch failed: {}", failed.message),
        at,
    ))
}

pub fn notice_timeout(record: &mut GroupRecord, at: Moment) -> Option<Backoff> {
    let limit = at.settings.health.max_node_provision_time;
    let waiting =
        waiting_since(record).map(|since| record.raised.map_or(since, |raise| since.max(raise.at)));
    let unjoined = record
        .nodeless
        .get(&History::NeverJoined)
        .into_iter()
        .flatten();
    let mut launched = unjoined.filter_map(|(_, &since)| Timestamp::from_second(since).ok());
    let message = if waiting.is_some_and(|since| at.since(since) >= limit) {
        record.stalled = true;
        format!(
            "instances were not launched within {}",
            duration::format(limit)
        )
    } else if launched.any(|since| is_news(record, duration::after(since, limit), at)) {
        format!(
            "instances did not join the cluster within {}; check the launch template",
            duration::format(limit)
        )
    } else {
        return None;
    };
    Some(back_off(record, "timeout", &message, at))
}

/// For an unready node, which may never have been ready.
pub fn notice_dead_start(record: &mut GroupRecord, node: &Node, at: Moment) -> Option<Backoff> {
    let limit = at.settings.health.max_node_startup_time;
    let lately = 2 * at.settings.controller.scan_interval + Duration::from_mins(1);
    let deadline = duration::after(node.created, limit);
    (at.since(deadline) < lately && is_news(record, deadline, at)).then(|| {
        let message = format!(
            "{} did not become ready within {}",
            node.name,
            duration::format(limit)
        );
        back_off(record, "timeout", &message, at)
    })
}

/// Whether the deadline has passed since the group's last failure.
fn is_news(record: &GroupRecord, deadline: Timestamp, at: Moment) -> bool {
    deadline <= at.now && Some(deadline) > record.failure.as_ref().map(|failure| failure.at)
}
