//! Scaling activities, whose kind and instance AWS gives only in prose.

use aws_sdk_autoscaling::types as sdk;
use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::{Name, Timestamp};

pub fn convert(activity: &sdk::Activity) -> Activity {
    let description = activity.description().unwrap_or_default();
    let kind = match description.split(' ').next() {
        Some("Launching") => ActivityKind::Launch,
        Some("Terminating") => ActivityKind::Terminate,
        _ => ActivityKind::Other,
    };
    let status = match activity.status_code().map(|code| code.as_str()) {
        Some("Successful") => ActivityStatus::Successful,
        Some("Failed" | "Cancelled") => ActivityStatus::Failed,
        _ => ActivityStatus::Open,
    };
    let mut words = description.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let started = activity.start_time().map(|time| time.as_nanos());
    Activity {
        id: activity.activity_id().unwrap_or_default().into(),
        kind,
        status,
        instance: words.find(|word| word.starts_with("i-")).map(Name::new),
        started: started
            .and_then(|n| Timestamp::from_nanosecond(n).ok())
            .unwrap_or_default(),
        cause: activity.cause().unwrap_or_default().to_owned(),
        message: activity.status_message().unwrap_or_default().to_owned(),
    }
}
