//! `run`: the controller, with its health check, metrics and page.

mod counters;
mod gauges;
mod health;
mod http;
mod monitor;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ebbtide_controller::{Controller, ThreadPlanner};
use ebbtide_flags::Options;
use ebbtide_model::ports::SystemClock;
use ebbtide_policy::Reloader;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::counters::Counters;
use self::monitor::Monitor;
use crate::aws::Account;
use crate::sources;

const WARM_UP: Duration = Duration::from_secs(30);

pub async fn run(options: Options) -> Result<ExitCode> {
    let shutdown = shutdown_on_signal()?;
    match shutdown.run_until_cancelled(start(options)).await {
        Some(Ok(controller)) => controller.run(shutdown).await,
        Some(Err(error)) => {
            tracing::error!("{error:#}");
            return Ok(ExitCode::from(2));
        }
        None => {}
    }
    Ok(ExitCode::SUCCESS)
}

async fn start(options: Options) -> Result<Controller> {
    let counters = Arc::new(Counters::default());
    let calls = counters.clone();
    let on_call = move |call, status: &str, time| calls.aws_call(call, status, time);
    let account = Account::connect(&options, on_call).await?;
    let connection = sources::connect(&options).await?;
    let identity = identity();
    tracing::info!(
        "Ebbtide {} is starting as {identity}, with Kubernetes {} at {}",
        env!("CARGO_PKG_VERSION"),
        connection.version(),
        connection.address(),
    );
    if !options.names_groups() {
        tracing::warn!("no group is managed: pass --nodes or --node-group-auto-discovery");
    }

    let cluster = Arc::new(connection.watch());
    let policy = Arc::new(Reloader::new(options.policy.clone()));
    let (reloader, config_maps) = (policy.clone(), cluster.config_maps());
    tokio::spawn(async move { reloader.run(config_maps).await });
    let settings = options.settings.clone();
    let monitor = Arc::new(Monitor::new(options, counters, policy.clone()));
    http::serve(&monitor).await?;

    // A first loop without caches or policy would only report their absence. Whatever is
    // still missing afterwards, the loop reports and works around.
    let warm = async { tokio::join!(cluster.synced(), policy.settled()) };
    let _ = tokio::time::timeout(WARM_UP, warm).await;
    Ok(Controller {
        cluster,
        cloud: account.port(),
        clock: Arc::new(SystemClock),
        policy,
        planner: Arc::new(ThreadPlanner),
        observer: monitor,
        settings,
        identity,
        seed: fastrand::u64(..),
    })
}

/// Unique to the process: pods on the host's network, and a restarted one, share a hostname.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/etc/hostname"));
    let host = host.as_deref().map_or("ebbtide", str::trim);
    format!("{host}_{:08x}", fastrand::u32(..))
}

/// The first signal asks for a graceful stop, and a second one insists.
fn shutdown_on_signal() -> Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let shutdown = CancellationToken::new();
    let trigger = shutdown.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if trigger.is_cancelled() {
                std::process::exit(1);
            }
            tracing::info!("shutting down");
            trigger.cancel();
        }
    });
    Ok(shutdown)
}
