//! One caller's connection to the account: the `Cloud` port, with faults.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use ebbtide_model::cloud::{AZ_REBALANCE, Activity};
use ebbtide_model::ports::{Cloud, PortResult};
use ebbtide_model::{Group, Name, Timestamp};

use crate::shared::lock;
use crate::{Account, Action, ApiError, Delay, Delivery, Faults, SharedAccount, Truth, Write};

/// Clones share their faults and their counts of calls.
#[derive(Clone)]
pub struct SimulatedCloud {
    account: SharedAccount,
    identity: Name,
    link: Arc<Mutex<Link>>,
}

struct Link {
    faults: Faults,
    rng: fastrand::Rng,
    calls: BTreeMap<Action, u64>,
}

/// What the network does with a write.
enum Fate {
    Answered,
    ReplyLost,
    Lost,
    Late(Duration),
    Duplicated(Duration),
}

impl SimulatedCloud {
    /// `identity` is the caller's name in the log of writes.
    pub fn new(account: SharedAccount, identity: impl Into<Name>, seed: u64) -> Self {
        let link = Link {
            faults: Faults::default(),
            rng: fastrand::Rng::with_seed(seed),
            calls: BTreeMap::new(),
        };
        Self {
            account,
            identity: identity.into(),
            link: Arc::new(Mutex::new(link)),
        }
    }

    /// A clone under another name.
    pub fn as_caller(&self, identity: impl Into<Name>) -> Self {
        Self {
            identity: identity.into(),
            ..self.clone()
        }
    }

    pub fn account(&self) -> &SharedAccount {
        &self.account
    }

    pub fn set_faults(&self, faults: Faults) {
        self.edit_faults(|old| *old = faults);
    }

    pub fn edit_faults(&self, edit: impl FnOnce(&mut Faults)) {
        edit(&mut lock(&self.link).faults);
    }

    /// How often each call was tried, successfully or not.
    pub fn calls(&self) -> BTreeMap<Action, u64> {
        lock(&self.link).calls.clone()
    }

    /// Answers with `look`, which is told the moment whose state it should show.
    pub(crate) async fn read<T>(
        &self,
        action: Action,
        group: Option<&str>,
        look: impl FnOnce(&Account, Timestamp) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        self.travel().await;
        self.admit(action, group)?;
        let staleness = lock(&self.link).staleness()?;
        let answer = {
            let account = self.account.lock();
            let now = account.now();
            look(&account, now.checked_sub(staleness).unwrap_or(now))
        };
        self.travel().await;
        answer
    }

    pub(crate) async fn send(&self, write: Write) -> Result<(), ApiError> {
        self.travel().await;
        let group = self.account.lock().target_of(&write).cloned();
        self.admit(write.action(), group.as_deref())?;
        let answer = self.hand_over(write);
        self.travel().await;
        answer
    }

    fn hand_over(&self, write: Write) -> Result<(), ApiError> {
        let (fate, caller) = (lock(&self.link).fate(), &self.identity);
        let mut account = self.account.lock();
        match fate {
            Fate::Answered => return account.write(caller, write),
            Fate::ReplyLost => drop(account.write(caller, write)),
            Fate::Lost => {}
            Fate::Late(wait) => account.write_later(caller, write, Delivery::Late, wait),
            Fate::Duplicated(wait) => {
                account.write_later(caller, write.clone(), Delivery::Duplicate, wait);
                drop(account.write(caller, write));
            }
        }
        Err(ApiError::new(ApiError::NO_REPLY, "the connection broke"))
    }

    async fn travel(&self) {
        let latency = {
            let link = &mut *lock(&self.link);
            link.faults.latency.draw(&mut link.rng)
        };
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
    }

    fn admit(&self, action: Action, group: Option<&str>) -> Result<(), ApiError> {
        let link = &mut *lock(&self.link);
        *link.calls.entry(action).or_default() += 1;
        if link.rng.f64() < link.faults.throttled {
            return Err(ApiError::new(ApiError::THROTTLING, "Rate exceeded"));
        }
        if link.faults.denied.contains(&action) {
            let (user, action) = (&self.identity, action.iam_name());
            let message = format!("User: {user} is not authorized to perform: {action}");
            return Err(ApiError::new(ApiError::DENIED, message));
        }
        match group {
            Some(group) if link.faults.broken_groups.contains(group) => Err(contention()),
            _ => Ok(()),
        }
    }

    async fn truth(&self, action: Action, group: &str) -> PortResult<Arc<Truth>> {
        let read = self.read(action, Some(group), |account, then| {
            let truth = account.truth_at(group, then);
            truth.ok_or_else(|| ApiError::no_such_group(group))
        });
        read.await.map_err(|error| error.into_port_error(action))
    }

    async fn write(&self, write: Write) -> PortResult<()> {
        let action = write.action();
        let sent = self.send(write).await;
        sent.map_err(|error| error.into_port_error(action))
    }
}

fn contention() -> ApiError {
    ApiError::new(ApiError::CONTENTION, "The request could not be completed.")
}

impl Link {
    fn staleness(&mut self) -> Result<Duration, ApiError> {
        if self.rng.f64() < self.faults.failed_reads {
            return Err(contention());
        }
        if self.rng.f64() < self.faults.stale_reads {
            return Ok(Delay::up_to(self.faults.max_staleness).draw(&mut self.rng));
        }
        Ok(Duration::ZERO)
    }

    fn fate(&mut self) -> Fate {
        let faults = &self.faults;
        let wait = Delay::up_to(faults.max_lateness).draw(&mut self.rng);
        let fates = [
            (faults.lost_replies, Fate::ReplyLost),
            (faults.lost_writes, Fate::Lost),
            (faults.late_writes, Fate::Late(wait)),
            (faults.duplicated_writes, Fate::Duplicated(wait)),
        ];
        let mut roll = self.rng.f64();
        let drawn = fates.into_iter().find(|(chance, _)| {
            roll -= chance;
            roll < 0.0
        });
        drawn.map_or(Fate::Answered, |(_, fate)| fate)
    }
}

#[async_trait]
impl Cloud for SimulatedCloud {
    async fn groups(&self) -> PortResult<Vec<Group>> {
        let action = Action::DescribeAutoScalingGroups;
        let read = self.read(action, None, |account, then| {
            let names = account.group_names();
            let truths = names.iter().filter_map(|name| account.truth_at(name, then));
            Ok(truths.map(|truth| truth.group.clone()).collect::<Vec<_>>())
        });
        let mut groups = read.await.map_err(|error| error.into_port_error(action))?;
        let link = lock(&self.link);
        for group in &mut groups {
            if link.faults.broken_groups.contains(&group.name) {
                group.template = None;
                let problem = format!("its launch template cannot be read: {}", contention());
                group.problems.push(problem);
            }
        }
        Ok(groups)
    }

    async fn group(&self, name: &str) -> PortResult<Group> {
        let truth = self.truth(Action::DescribeAutoScalingGroups, name).await?;
        Ok(truth.group.clone())
    }

    async fn activities(&self, group: &str) -> PortResult<Vec<Activity>> {
        let action = Action::DescribeScalingActivities;
        let read = self.read(action, Some(group), |account, then| {
            let activities = account.activities_at(group, then);
            activities.ok_or_else(|| ApiError::no_such_group(group))
        });
        read.await.map_err(|error| error.into_port_error(action))
    }

    async fn is_refreshing(&self, group: &str) -> PortResult<bool> {
        let truth = self.truth(Action::DescribeInstanceRefreshes, group).await?;
        Ok(truth.refreshing)
    }

    /// Only groups that are served over the wire can have a node group.
    async fn is_updating(&self, _: &str) -> PortResult<bool> {
        Ok(false)
    }

    async fn running_instances(&self, group: &str) -> PortResult<Vec<Name>> {
        let truth = self.truth(Action::DescribeInstances, group).await?;
        Ok(truth.running.clone())
    }

    async fn set_desired_capacity(&self, group: &str, desired: u32) -> PortResult<()> {
        let group = group.into();
        self.write(Write::SetDesiredCapacity { group, desired })
            .await
    }

    async fn terminate(&self, instance: &str, decrement: bool) -> PortResult<()> {
        let instance = instance.into();
        self.write(Write::Terminate {
            instance,
            decrement,
        })
        .await
    }

    async fn set_protection(&self, group: &str, instances: &[Name], on: bool) -> PortResult<()> {
        let (group, instances) = (group.into(), instances.to_vec());
        self.write(Write::SetProtection {
            group,
            instances,
            on,
        })
        .await
    }

    async fn set_new_instance_protection(&self, group: &str, on: bool) -> PortResult<()> {
        let write = Write::Update {
            group: group.into(),
            min: None,
            max: None,
            protects_new_instances: Some(on),
        };
        self.write(write).await
    }

    async fn set_az_rebalance_suspended(&self, group: &str, suspended: bool) -> PortResult<()> {
        let write = Write::SetSuspended {
            group: group.into(),
            processes: vec![Name::new_static(AZ_REBALANCE)],
            suspended,
        };
        self.write(write).await
    }
}
