//! Plays a scenario from start to finish.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_controller::Controller;
use ebbtide_model::Settings;
use ebbtide_model::policy::Policy;

use crate::ports::Stage;
use crate::replica::{Build, Replica};
use crate::time::TICK;
use crate::{Report, Scenario};

const PROGRESS_EVERY: u64 = 600;

/// In virtual time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Stays at `of_seconds` while the cluster settles.
    pub seconds: u64,
    pub of_seconds: u64,
}

/// Blocks until the scenario has been played. It uses a thread and a runtime of its own.
pub fn run(
    scenario: &Scenario,
    settings: Settings,
    policy: Arc<dyn Policy>,
    progress: impl FnMut(Progress) + Send,
) -> Report {
    run_build(
        scenario,
        settings,
        Build {
            policy,
            alter: &|_| {},
        },
        progress,
    )
}

/// Plays it with a controller that `alter` has tampered with, to see the checkers object.
pub fn run_altered(
    scenario: &Scenario,
    settings: Settings,
    policy: Arc<dyn Policy>,
    alter: &(dyn Fn(&mut Controller) + Sync),
) -> Report {
    run_build(scenario, settings, Build { policy, alter }, |_| {})
}

fn run_build(
    scenario: &Scenario,
    settings: Settings,
    build: Build,
    progress: impl FnMut(Progress) + Send,
) -> Report {
    let scenario = Arc::new(scenario.clone());
    let in_virtual_time = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .expect("a runtime without I/O needs nothing from the system");
        runtime.block_on(play(scenario, settings, build, progress))
    };
    let outcome = std::thread::scope(|scope| scope.spawn(in_virtual_time).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn play(
    scenario: Arc<Scenario>,
    settings: Settings,
    build: Build<'_>,
    mut progress: impl FnMut(Progress),
) -> Report {
    let stage = Arc::new(Stage::new(scenario.clone(), settings));
    let start = |_| Replica::start(&stage, &build);
    let mut replicas: Vec<Replica> = (0..scenario.replicas).map(start).collect();
    let of_seconds = scenario.duration.as_secs();
    let mut now = Duration::ZERO;
    loop {
        stage.world().tick(now);
        for replica in &mut replicas {
            replica.supervise(&stage, &build);
        }
        if now.as_secs().is_multiple_of(PROGRESS_EVERY) {
            progress(Progress {
                seconds: now.as_secs().min(of_seconds),
                of_seconds,
            });
        }
        if now >= scenario.duration {
            let world = &mut *stage.world();
            if !scenario.settle || world.checker.has_settled(&world.scene) {
                let findings = std::mem::take(&mut world.checker.findings);
                return std::mem::take(&mut world.recorder).into_report(&world.scene, findings);
            }
        }
        now += TICK;
        tokio::time::sleep_until(stage.instant(now)).await;
    }
}
