//! The control loop and everything that writes: election, guard, drains and AWS calls.
//!
//! [`Controller::run`] is one future that waits only on its ports and on tokio's timers, so
//! the simulator can run it in virtual time, stall it, or drop it after any write.

mod announce;
mod cleanup;
mod election;
mod groups;
mod guard;
mod ledger;
mod marks;
mod recall;
mod regrets;
mod removal;
mod state;
mod status;
mod term;
mod tick;

use std::sync::Arc;

use ebbtide_model::Settings;
use ebbtide_model::policy::PolicySource;
use ebbtide_model::ports::{Clock, Cloud, Cluster};
use ebbtide_model::report::{Happening, Observer};
use tokio_util::sync::CancellationToken;

pub use cleanup::{CleanupReport, cleanup};
use election::{Election, Fence};

pub struct Controller {
    pub cluster: Arc<dyn Cluster>,
    pub cloud: Arc<dyn Cloud>,
    pub clock: Arc<dyn Clock>,
    pub policy: Arc<dyn PolicySource>,
    pub observer: Arc<dyn Observer>,
    pub settings: Settings,
    /// The Lease's holder identity; unique among replicas.
    pub identity: String,
    /// For jitter.
    pub seed: u64,
}

impl Controller {
    /// Leads whenever it can, until `shutdown`. It then rolls back its drains and gives up the Lease.
    pub async fn run(self, shutdown: CancellationToken) {
        let flags = &self.settings.controller;
        let timing = flags.election.as_ref().filter(|_| !flags.dry_run);
        while !shutdown.is_cancelled() {
            match timing {
                Some(timing) => {
                    self.run_elected(Election::new(&self, timing), &shutdown)
                        .await
                }
                None => {
                    self.lead(&Fence::open(), &shutdown, std::future::pending())
                        .await
                }
            }
            // Another replica has taken over; do not race it for the Lease.
            shutdown
                .run_until_cancelled(tokio::time::sleep(flags.scan_interval))
                .await;
        }
    }

    async fn run_elected(&self, mut election: Election<'_>, shutdown: &CancellationToken) {
        let fence = Fence::closed();
        if shutdown
            .run_until_cancelled(election.win(&fence))
            .await
            .is_none()
        {
            return;
        }
        self.lead(&fence, shutdown, election.hold(&fence)).await;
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
            () = term::serve(self, fence, shutdown) => {}
        }
        announce(false);
    }
}
