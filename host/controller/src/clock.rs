//! The time that decisions go by.
//!
//! It is compared with stamps made by the API server and by earlier leaders, so it is the API
//! server's, whatever this machine's clock says.

use std::time::Duration;

use ebbtide_model::ports::{Clock, Cluster};
use ebbtide_model::{Settings, Timestamp, duration};
use tokio::time::Instant;

/// The server tells its time in whole seconds, so a clock this near is as good.
const TOLERANCE: Duration = Duration::from_millis(1500);
const READ_AGAIN_AFTER: Duration = Duration::from_mins(5);
const FIRST_TRIES: u32 = 8;

#[derive(Clone, Copy)]
pub struct ServerClock {
    reading: Timestamp,
    taken: Instant,
}

impl ServerClock {
    /// Goes by `local` if the server will not tell.
    pub async fn read(cluster: &dyn Cluster, local: &dyn Clock) -> Self {
        let unchecked = Self::at(local.now());
        for _ in 0..FIRST_TRIES {
            if let Some(clock) = unchecked.checked(cluster, local).await {
                return clock;
            }
        }
        tracing::warn!("cannot read the API server's clock, so this machine's is used for now");
        unchecked
    }

    pub async fn checked(self, cluster: &dyn Cluster, local: &dyn Clock) -> Option<Self> {
        let asked = Instant::now();
        let told = cluster.time().await.ok()?;
        // A slow answer says little about when it was given.
        (asked.elapsed() <= 2 * TOLERANCE).then_some(())?;
        let server = duration::after(told, Duration::from_millis(500) + asked.elapsed() / 2);
        let agrees = |time: &Timestamp| time.duration_since(server).unsigned_abs() <= TOLERANCE;
        let agreeing = [local.now(), self.now()].into_iter().find(agrees);
        Some(Self::at(agreeing.unwrap_or(server)))
    }

    fn at(reading: Timestamp) -> Self {
        let taken = Instant::now();
        Self { reading, taken }
    }

    pub fn needs_checking(&self) -> bool {
        self.taken.elapsed() >= READ_AGAIN_AFTER
    }

    pub fn now(&self) -> Timestamp {
        duration::after(self.reading, self.taken.elapsed())
    }
}

/// What a pure step knows of the world besides its event.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
}

impl Moment<'_> {
    pub fn since(self, at: Timestamp) -> Duration {
        duration::since(at, self.now)
    }

    pub fn after(self, wait: Duration) -> Timestamp {
        duration::after(self.now, wait)
    }

    /// Whether whatever AWS was told at `at` has had time to land and to show in reads.
    pub fn has_settled(self, at: Timestamp) -> bool {
        self.since(at) >= self.settings.controller.aws_settle_time
    }

    /// A read is judged as of when it began, however late it is used.
    pub fn as_of(self, now: Timestamp) -> Self {
        Self { now, ..self }
    }
}
