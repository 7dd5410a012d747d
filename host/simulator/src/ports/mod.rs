//! One process's ports. Every call passes the checkers, the triggers and the faults.

mod cloud;
mod cluster;
mod observer;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebbtide_controller::{Planned, Planner, Planning};
use ebbtide_model::ports::{Clock, PortResult};
use ebbtide_model::{Settings, Timestamp};
use ebbtide_simulated_aws::SimulatedCloud;
use futures::future::BoxFuture;
use tokio::time::Instant;

use crate::Scenario;
use crate::intent::Intent;
use crate::time::timestamp;
use crate::world::{ProcessId, World};

/// Tokio's paused time.
pub struct VirtualClock(Instant);

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        timestamp(self.0.elapsed())
    }
}

/// The world, for the runner and every process to share.
pub struct Stage {
    world: Mutex<World>,
    clock: Arc<VirtualClock>,
}

impl Stage {
    pub fn new(scenario: Arc<Scenario>, settings: Settings) -> Self {
        let clock = Arc::new(VirtualClock(Instant::now()));
        let world = Mutex::new(World::new(scenario, settings, clock.clone()));
        Self { world, clock }
    }

    pub fn now(&self) -> Duration {
        self.clock.0.elapsed()
    }

    pub fn instant(&self, moment: Duration) -> Instant {
        self.clock.0 + moment
    }

    /// The world as it was left. A controller that panics must not take the report with it.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The world, brought up to the present.
    pub fn present(&self) -> MutexGuard<'_, World> {
        let mut world = self.world();
        let now = self.now();
        world.sync(now);
        world
    }
}

pub struct Ports {
    stage: Arc<Stage>,
    id: ProcessId,
    aws: SimulatedCloud,
}

/// The process's own clock, which may be wrong.
impl Clock for Ports {
    fn now(&self) -> Timestamp {
        let conditions = &self.stage.world().scene.conditions;
        let ahead = timestamp(self.stage.now() + conditions.clock_ahead);
        ahead.checked_sub(conditions.clock_behind).unwrap_or(ahead)
    }
}

impl Planner for Ports {
    fn run(&self, planning: Planning) -> BoxFuture<'_, Planned> {
        let (planned, time) = (
            planning.run(),
            self.stage.world().scene.conditions.planning_time,
        );
        Box::pin(async move {
            if !time.is_zero() {
                tokio::time::sleep(time).await;
            }
            planned
        })
    }
}

impl Ports {
    pub fn new(stage: Arc<Stage>, id: ProcessId) -> Self {
        let aws = {
            let world = stage.world();
            world
                .cloud
                .as_caller(world.scene.processes[id].identity.clone())
        };
        Self { stage, id, aws }
    }

    /// Waits out a stall, and never returns to a process that is dead.
    async fn while_running(&self) {
        let (is_alive, stall_ends) = {
            let process = &self.stage.world().scene.processes[self.id];
            (process.is_alive(), process.stall.end)
        };
        if !is_alive {
            std::future::pending::<()>().await;
        }
        if stall_ends > self.stage.now() {
            tokio::time::sleep_until(self.stage.instant(stall_ends)).await;
        }
    }

    async fn write<T>(
        &self,
        intent: Intent<'_>,
        call: impl Future<Output = PortResult<T>>,
    ) -> PortResult<T> {
        self.while_running().await;
        let sent = self.stage.now();
        let position = self.stage.present().write_sent(self.id, &intent);
        self.while_running().await;
        let result = call.await;
        {
            let world = &mut *self.stage.present();
            let error = result.as_ref().err();
            world.recorder.writes[position].error = error.map(|error| error.message.clone());
            world.checker.write_answered(&intent, sent, error);
            world.write_arrived(self.id, &intent);
        }
        self.while_running().await;
        result
    }
}
