//! The calls that change a group, with AWS's refusals in AWS's words.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Name, Timestamp};

use super::group::{GroupState, Phase};
use super::{Account, Chooser, Task, Truth};
use crate::{ApiError, Delivery, Write, WriteRecord};

const MOST_PROTECTED_PER_CALL: usize = 50;
const PROCESSES: [&str; 9] = [
    "AZRebalance",
    "AddToLoadBalancer",
    "AlarmNotification",
    "HealthCheck",
    "InstanceRefresh",
    "Launch",
    "ReplaceUnhealthy",
    "ScheduledActions",
    "Terminate",
];

type Outcome = Result<(), ApiError>;

pub(super) struct InTransit {
    caller: Name,
    write: Write,
    delivery: Delivery,
    sent: Timestamp,
    when_sent: Option<Arc<Truth>>,
}

impl Account {
    /// Applies a write now, and logs it.
    pub fn write(&mut self, caller: &str, write: Write) -> Outcome {
        let write = self.dispatch(caller, write, Delivery::Prompt);
        self.deliver(write)
    }

    /// Applies a write after `wait`, even if its caller is dead by then.
    pub fn write_later(&mut self, caller: &str, write: Write, delivery: Delivery, wait: Duration) {
        let write = self.dispatch(caller, write, delivery);
        self.schedule(wait, Task::Deliver(Box::new(write)));
    }

    /// The group that a write concerns.
    pub fn target_of<'a>(&'a self, write: &'a Write) -> Option<&'a Name> {
        match write {
            Write::Terminate { instance, .. } => self.group_of(instance),
            Write::SetDesiredCapacity { group, .. }
            | Write::SetProtection { group, .. }
            | Write::Update { group, .. }
            | Write::SetSuspended { group, .. } => Some(group),
        }
    }

    fn dispatch(&self, caller: &str, write: Write, delivery: Delivery) -> InTransit {
        InTransit {
            caller: caller.into(),
            when_sent: self.target_of(&write).and_then(|group| self.truth(group)),
            write,
            delivery,
            sent: self.now,
        }
    }

    pub(super) fn deliver(&mut self, transit: InTransit) -> Outcome {
        let target = self.target_of(&transit.write).cloned();
        let before = target.as_ref().and_then(|group| self.truth(group));
        let result = self.apply(&transit.caller, &transit.write);
        if let Some(group) = target {
            self.review_soon(&group);
        }
        self.writes.push(WriteRecord {
            caller: transit.caller,
            write: transit.write,
            delivery: transit.delivery,
            sent: transit.sent,
            arrived: self.now,
            when_sent: transit.when_sent,
            before,
            result: result.clone(),
        });
        result
    }

    fn apply(&mut self, caller: &str, write: &Write) -> Outcome {
        let partially = self.behaviour.unconfirmed.protects_partially;
        match write {
            Write::SetDesiredCapacity { group, desired } => {
                self.existing(group)?.resize(*desired, caller)
            }
            Write::Terminate {
                instance,
                decrement,
            } => self.terminate(caller, instance, *decrement),
            Write::SetProtection {
                group,
                instances,
                on,
            } => self.existing(group)?.protect(instances, *on, partially),
            Write::Update {
                group,
                min,
                max,
                protects_new_instances,
            } => (self.existing(group)?).update(*min, *max, *protects_new_instances, caller),
            Write::SetSuspended {
                group,
                processes,
                suspended,
            } => self.existing(group)?.suspend(processes, *suspended),
        }
    }

    fn existing(&mut self, group: &str) -> Result<&mut GroupState, ApiError> {
        self.group_mut(group)
            .ok_or_else(|| ApiError::no_such_group(group))
    }

    /// Protection is no obstacle here.
    fn terminate(&mut self, caller: &str, id: &Name, decrement: bool) -> Outcome {
        let unknown = || {
            ApiError::validation(format!(
                "Instance Id not found - No managed instance found for instance ID: {id}"
            ))
        };
        let unconfirmed = self.behaviour.unconfirmed;
        let name = self.group_of(id).ok_or_else(unknown)?.clone();
        let group = self.existing(&name)?;
        let phase = group.machines[id].phase;
        match phase {
            Phase::Unlisted => return Err(unknown()),
            Phase::Warm => {
                return Err(ApiError::validation(format!(
                    "The instance {id} is in a warm pool and cannot be terminated by this call."
                )));
            }
            _ if phase.is_pending() && !unconfirmed.terminates_pending => {
                let message = "Scaling activity is in progress and blocks this action";
                return Err(ApiError::new(ApiError::IN_PROGRESS, message));
            }
            _ => {}
        }
        if decrement && (phase.is_live() || unconfirmed.decrements_twice) {
            if group.desired <= group.spec.min {
                return Err(ApiError::validation(format!(
                    "Currently, desiredSize equals minSize ({}). Terminating instance without \
                     replacement will violate group's min size constraint. Either set \
                     shouldDecrementDesiredCapacity flag to false or lower group's min size.",
                    group.spec.min
                )));
            }
            group.desired -= 1;
            if !phase.is_live() {
                group.surplus_cause = Chooser::ScaleIn(caller.into());
            }
        }
        self.begin_termination(id, Chooser::Caller(caller.into()));
        Ok(())
    }
}

impl GroupState {
    fn resize(&mut self, desired: u32, caller: &str) -> Outcome {
        let refusal = |side, bound| {
            Err(ApiError::validation(format!(
                "New SetDesiredCapacity value {desired} is {side} value {bound} for the \
                 AutoScalingGroup."
            )))
        };
        if desired < self.spec.min {
            return refusal("below min", self.spec.min);
        }
        if desired > self.spec.max {
            return refusal("above max", self.spec.max);
        }
        self.set_desired(desired, caller);
        Ok(())
    }

    fn protect(&mut self, ids: &[Name], on: bool, partially: bool) -> Outcome {
        if ids.is_empty() || ids.len() > MOST_PROTECTED_PER_CALL {
            return Err(ApiError::validation(format!(
                "The number of instance ids must be between 1 and {MOST_PROTECTED_PER_CALL}."
            )));
        }
        let refusal = ids.iter().enumerate().find_map(|(at, id)| {
            let problem = match self.machines.get(id).map(|machine| machine.phase) {
                Some(Phase::InService) => return None,
                None | Some(Phase::Unlisted) => {
                    format!("is not part of Auto Scaling group {}", self.spec.name)
                }
                Some(_) => "is not in InService or EnteringStandby or Standby".into(),
            };
            Some((at, format!("The instance {id} {problem}.")))
        });
        let changed = match refusal {
            None => ids,
            Some((at, _)) if partially => &ids[..at],
            Some(_) => &[],
        };
        for id in changed {
            self.machines
                .entry(id.clone())
                .and_modify(|m| m.protected = on);
        }
        refusal.map_or(Ok(()), |(_, message)| Err(ApiError::validation(message)))
    }

    fn update(
        &mut self,
        min: Option<u32>,
        max: Option<u32>,
        protects: Option<bool>,
        caller: &str,
    ) -> Outcome {
        let spec = &mut self.spec;
        let (min, max) = (min.unwrap_or(spec.min), max.unwrap_or(spec.max));
        if max < min {
            return Err(ApiError::validation(format!(
                "Max bound, {max}, must be greater than or equal to min bound, {min}"
            )));
        }
        (spec.min, spec.max) = (min, max);
        spec.protects_new_instances = protects.unwrap_or(spec.protects_new_instances);
        self.fit_desired_to_limits(caller);
        Ok(())
    }

    fn suspend(&mut self, named: &[Name], suspended: bool) -> Outcome {
        if let Some(unknown) = named.iter().find(|p| !PROCESSES.contains(&p.as_str())) {
            return Err(ApiError::validation(format!("Invalid process: {unknown}")));
        }
        let is_meant = |process: &str| named.is_empty() || named.iter().any(|p| p == process);
        let now_suspended = PROCESSES.into_iter().filter(|process| {
            if is_meant(process) {
                suspended
            } else {
                self.spec.is_suspended(process)
            }
        });
        self.spec.suspended_processes = now_suspended.map(Name::new_static).collect();
        self.rebalance_due = true;
        Ok(())
    }
}
