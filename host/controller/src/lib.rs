//! The control loop and everything that writes: election, guard, drains and AWS calls.
//!
//! What to do next is decided by values with pure step functions: a [`retirement`] for each
//! node that goes, and a keeper for each of the [`groups`]. The [`leader`] carries their
//! commands to the ports, and the answers back.
//!
//! [`Controller::run`] waits only on its ports and on tokio's timers, so the simulator can run
//! it in virtual time, stall it, or drop it after any write.

mod announce;
mod cleanup;
mod clock;
mod groups;
mod guard;
mod leader;
mod lease;
mod marks;
mod retirement;
mod state;
mod status;
mod store;

use std::sync::Arc;

use ebbtide_model::policy::{Policy, PolicySource};
use ebbtide_model::ports::{Clock, Cloud, Cluster};
use ebbtide_model::report::{Happening, Observer};
use ebbtide_model::{ClusterState, Group, Settings, Timestamp};
pub use ebbtide_planner::Planned;
use ebbtide_planner::{Inputs, Memory};
use futures::future::BoxFuture;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use cleanup::{CleanupReport, cleanup};
use clock::ServerClock;
use lease::{Election, Fence};

pub struct Controller {
    pub cluster: Arc<dyn Cluster>,
    pub cloud: Arc<dyn Cloud>,
    pub clock: Arc<dyn Clock>,
    pub policy: Arc<dyn PolicySource>,
    pub planner: Arc<dyn Planner>,
    pub observer: Arc<dyn Observer>,
    pub settings: Settings,
    /// The Lease's holder identity; unique among replicas.
    pub identity: String,
    /// For jitter.
    pub seed: u64,
}

/// All that one loop's plan depends on.
pub struct Planning {
    pub now: Timestamp,
    pub settings: Arc<Settings>,
    pub cluster: Arc<ClusterState>,
    pub groups: Arc<[Group]>,
    pub memory: Arc<Memory>,
    pub policy: Option<Arc<dyn Policy>>,
}

impl Planning {
    /// With its plugins, it may compute for seconds.
    pub fn run(self) -> Planned {
        let Self {
            now,
            settings,
            cluster,
            groups,
            memory,
            policy,
        } = self;
        let (memory, policy) = (&*memory, policy.as_deref());
        ebbtide_planner::plan(&Inputs {
            now,
            settings,
            cluster,
            groups,
            memory,
            policy,
        })
    }
}

/// Where planning runs.
pub trait Planner: Send + Sync {
    fn run(&self, planning: Planning) -> BoxFuture<'_, Planned>;
}

/// Plans on another thread, so that drains, writes and the Lease go on meanwhile.
pub struct ThreadPlanner;

impl Planner for ThreadPlanner {
    fn run(&self, planning: Planning) -> BoxFuture<'_, Planned> {
        Box::pin(async {
            let planned = tokio::task::spawn_blocking(|| planning.run()).await;
            planned.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
        })
    }
}

impl Controller {
    /// Leads whenever it can, until `shutdown`. It then rolls back its drains and gives up the Lease.
    pub async fn run(self, shutdown: CancellationToken) {
        let flags = &self.settings.controller;
        let timing = flags.election.as_ref().filter(|_| !flags.dry_run);
        while !shutdown.is_cancelled() {
            match timing {
                Some(timing) => {
                    let clock = ServerClock::read(&*self.cluster, &*self.clock);
                    let Some(clock) = shutdown.run_until_cancelled(clock).await else {
                        return;
                    };
                    let (cluster, identity) = (self.cluster.clone(), self.identity.clone());
                    let election = Election::new(cluster, clock, identity, timing.clone());
                    self.run_elected(election, &shutdown).await;
                }
                None => (self.lead(&Fence::open(), &shutdown, std::future::pending())).await,
            }
            // Another replica has taken over; do not race it for the Lease.
            shutdown
                .run_until_cancelled(tokio::time::sleep(flags.scan_interval))
                .await;
        }
    }

    async fn run_elected(&self, mut election: Election, shutdown: &CancellationToken) {
        if shutdown.run_until_cancelled(election.win()).await.is_none() {
            return;
        }
        // A task of its own, so that nothing the leader does can delay it.
        let mut renewal = JoinSet::new();
        renewal.spawn(election.clone().hold());
        let deposed = async { drop(renewal.join_next().await) };
        self.lead(election.fence(), shutdown, deposed).await;
        renewal.shutdown().await;
        if shutdown.is_cancelled() {
            election.resign().await;
        }
    }

    async fn lead(
        &self,
        fence: &Fence,
        shutdown: &CancellationToken,
        deposed: impl Future<Output = ()>,
    ) {
        let announce = |leading| {
            let what = Happening::Leading(leading);
            tracing::info!(identity = %self.identity, "{what}");
            self.observer.happened(self.clock.now(), &what);
        };
        announce(true);
        tokio::select! {
            biased;
            () = deposed => {}
            () = leader::lead(self, fence, shutdown) => {}
        }
        announce(false);
    }
}
