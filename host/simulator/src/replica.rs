//! One replica of Ebbtide: a process that can be frozen or killed, and is then replaced.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use ebbtide_controller::Controller;
use ebbtide_model::policy::Policy;
use futures::FutureExt;
use tokio::task::JoinHandle;

use crate::policy::Policies;
use crate::ports::{Ports, Stage};
use crate::world::ProcessId;

/// What each process is made of.
pub struct Build<'a> {
    pub policy: Arc<dyn Policy>,
    pub alter: &'a (dyn Fn(&mut Controller) + Sync),
}

pub struct Replica {
    id: ProcessId,
    task: JoinHandle<()>,
}

impl Replica {
    pub fn start(stage: &Arc<Stage>, build: &Build) -> Self {
        let id = stage.world().scene.start_process();
        let ports = Arc::new(Ports::new(stage.clone(), id));
        let world = &mut *stage.world();
        let process = &world.scene.processes[id];
        let mut controller = Controller {
            cluster: ports.clone(),
            cloud: ports.clone(),
            clock: ports.clone(),
            planner: ports.clone(),
            policy: Arc::new(Policies {
                stage: stage.clone(),
                real: build.policy.clone(),
            }),
            observer: ports,
            settings: world.scene.settings.clone(),
            identity: process.identity.to_string(),
            seed: world.rng.u64(..),
        };
        (build.alter)(&mut controller);
        let run = controller.run(process.shutdown.clone());
        Self {
            id,
            task: tokio::spawn(at_the_mercy_of(stage.clone(), id, run)),
        }
    }

    /// As a kubelet would: notices an exit, and starts a successor when its time has come.
    pub fn supervise(&mut self, stage: &Arc<Stage>, build: &Build) {
        let mut guard = stage.world();
        let world = &mut *guard;
        let now = world.scene.now;
        let process = &mut world.scene.processes[self.id];
        if process.is_alive() && self.task.is_finished() {
            process.replaced_at = Some(now);
            match (&mut self.task).now_or_never() {
                Some(Ok(())) if process.shutdown.is_cancelled() => {}
                Some(Err(panic)) => world.checker.process_died(&world.scene, &panic_text(panic)),
                _ => world
                    .checker
                    .process_died(&world.scene, "it exited unasked"),
            }
        }
        let Some(replaced_at) = world.scene.processes[self.id].replaced_at else {
            return;
        };
        drop(guard);
        self.task.abort();
        if replaced_at <= now {
            *self = Self::start(stage, build);
        }
    }
}

/// Without the task's ID, which differs from run to run.
fn panic_text(error: tokio::task::JoinError) -> String {
    let payload = error.try_into_panic().ok();
    let text = payload.as_ref().and_then(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        owned.or(payload.downcast_ref::<&str>().copied())
    });
    format!("it panicked: {}", text.unwrap_or_default())
}

/// Polls `run` only while the process is alive and not frozen.
async fn at_the_mercy_of(stage: Arc<Stage>, id: ProcessId, run: impl Future<Output = ()>) {
    let mut run = Box::pin(run);
    let mut thaw = pin!(tokio::time::sleep(std::time::Duration::ZERO));
    poll_fn(|context| {
        let (is_alive, stall_ends) = {
            let process = &stage.world().scene.processes[id];
            (process.is_alive(), process.stall.end)
        };
        if !is_alive {
            return Poll::Ready(());
        }
        if stall_ends > stage.now() {
            thaw.as_mut().reset(stage.instant(stall_ends));
            std::task::ready!(thaw.as_mut().poll(context));
        }
        run.as_mut().poll(context)
    })
    .await;
}
