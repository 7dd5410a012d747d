//! Makes a group's calls to AWS. It decides nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use ebbtide_model::cloud::{Activity, ActivityStatus};
use ebbtide_model::ports::{Cloud, ErrorKind, PortError, PortResult};
use ebbtide_model::{Group, Name, Timestamp, duration};
use tokio::time::sleep;

use super::rights::Right;
use super::write::Write;
use crate::clock::ServerClock;

const THROTTLED_TRIES: u32 = 4;
/// A refresh pauses between batches while new instances warm up.
const REFRESH_LULL: Duration = Duration::from_mins(10);

/// What to read, in this order, so that as little as possible can start before a write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub replacing: bool,
    pub running: bool,
    pub group: bool,
    pub activities: bool,
    /// Denied lately, and not worth another call yet.
    pub withheld: BTreeSet<Right>,
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    /// An instance refresh or an EKS update is under way.
    pub replacing: Option<bool>,
    pub running: Vec<Name>,
    pub group: Option<Group>,
    /// When the group was asked for, and when that was answered.
    pub asked: Timestamp,
    pub answered: Timestamp,
    pub activities: Vec<Activity>,
    /// The rights that were tried, and how each call failed.
    pub rights: Vec<(Right, Option<ErrorKind>)>,
    /// What cut the reading short.
    pub error: Option<PortError>,
}

pub struct Reader<'a> {
    pub cloud: &'a dyn Cloud,
    pub clock: ServerClock,
    pub jitter: fastrand::Rng,
}

impl Reader<'_> {
    pub async fn list(mut self) -> PortResult<Vec<Group>> {
        let cloud = self.cloud;
        self.patiently(|| cloud.groups()).await
    }

    pub async fn read(mut self, group: &str, query: Query) -> Found {
        let mut found = Found::default();
        found.error = self.fill(&mut found, group, &query).await.err();
        found
    }

    async fn fill(&mut self, found: &mut Found, name: &str, query: &Query) -> PortResult<()> {
        let cloud = self.cloud;
        if query.replacing {
            let refresh = self.exercise(Right::SeeRefreshes, query, found, || {
                cloud.is_refreshing(name)
            });
            let refreshing = match unless_forbidden(refresh.await)? {
                Some(answer) => answer,
                // Not knowing must not stop every removal, so go by the group's history instead.
                None => {
                    let activities =
                        unless_forbidden(self.patiently(|| cloud.activities(name)).await)?;
                    activities
                        .iter()
                        .flatten()
                        .any(|activity| is_of_a_refresh(activity, self.clock.now()))
                }
            };
            let update = self
                .exercise(Right::SeeUpdates, query, found, || cloud.is_updating(name))
                .await;
            found.replacing = Some(refreshing || unless_forbidden(update)? == Some(true));
        }
        if query.running {
            found.running = self
                .exercise(Right::ListInstances, query, found, || {
                    cloud.running_instances(name)
                })
                .await?;
        }
        if query.group {
            found.asked = self.clock.now();
            found.group = Some(self.patiently(|| cloud.group(name)).await?);
            found.answered = self.clock.now();
        }
        if query.activities {
            found.activities = self.patiently(|| cloud.activities(name)).await?;
        }
        Ok(())
    }

    async fn exercise<T, F: Future<Output = PortResult<T>>>(
        &mut self,
        right: Right,
        query: &Query,
        found: &mut Found,
        call: impl Fn() -> F,
    ) -> PortResult<T> {
        if query.withheld.contains(&right) {
            return Err(PortError::new(ErrorKind::Denied, right.missing()));
        }
        let result = self.patiently(call).await;
        found
            .rights
            .push((right, result.as_ref().err().map(|error| error.kind)));
        result
    }

    /// Repeats a read while it is throttled.
    async fn patiently<T, F: Future<Output = PortResult<T>>>(
        &mut self,
        call: impl Fn() -> F,
    ) -> PortResult<T> {
        for tries in 1..THROTTLED_TRIES {
            match call().await {
                Err(error) if error.kind == ErrorKind::Busy => self.rest(tries).await,
                result => return result,
            }
        }
        call().await
    }

    /// Between half and all of a delay that doubles from one second.
    pub async fn rest(&mut self, tries: u32) {
        let longest = 500u64 << tries.min(6);
        sleep(Duration::from_millis(
            self.jitter.u64(longest / 2..=longest),
        ))
        .await;
    }
}

fn unless_forbidden<T>(result: PortResult<T>) -> PortResult<Option<T>> {
    match result {
        Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::Refused) => Ok(None),
        result => result.map(Some),
    }
}

fn is_of_a_refresh(activity: &Activity, now: Timestamp) -> bool {
    (activity.status == ActivityStatus::Open
        || duration::since(activity.started, now) < REFRESH_LULL)
        && activity.cause.to_lowercase().contains("instance refresh")
}

pub async fn send(cloud: &dyn Cloud, group: &str, write: &Write) -> PortResult<()> {
    match write {
        Write::Raise { to, .. } | Write::Lower { to, .. } => {
            cloud.set_desired_capacity(group, *to).await
        }
        Write::Terminate {
            instance,
            desired_after,
            ..
        } => match cloud.terminate(instance, desired_after.is_some()).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
            result => result,
        },
        Write::Protect(instances) => cloud.set_protection(group, instances, true).await,
        Write::Release(instances) => cloud.set_protection(group, instances, false).await,
        Write::SetFlag(_) => cloud.set_new_instance_protection(group, true).await,
        Write::ClearFlag => cloud.set_new_instance_protection(group, false).await,
        Write::SuspendRebalance => cloud.set_az_rebalance_suspended(group, true).await,
        Write::ResumeRebalance => cloud.set_az_rebalance_suspended(group, false).await,
    }
}
