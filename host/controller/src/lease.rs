//! Leader election on a Lease, by the rules of client-go, so that it also excludes a
//! Cluster Autoscaler that uses the same Lease.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{Cluster, ErrorKind, Lease, PortError, PortResult, Versioned};
use ebbtide_model::settings::ElectionSettings;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::clock::ServerClock;

/// Says whether writing is allowed at this instant. A process that was paused may wake in the
/// middle of a drain before it learns that it was deposed, so every write asks first.
#[derive(Clone)]
pub struct Fence {
    /// `None` without an election.
    open_until: watch::Sender<Option<Instant>>,
}

impl Fence {
    pub fn open() -> Self {
        let open_until = watch::Sender::new(None);
        Self { open_until }
    }

    /// Starts `write` only while the fence is open.
    pub async fn pass<T>(&self, write: impl Future<Output = PortResult<T>>) -> PortResult<T> {
        if self.is_open() {
            write.await
        } else {
            Err(PortError::new(
                ErrorKind::Busy,
                "the Lease has not been renewed in time",
            ))
        }
    }

    fn is_open(&self) -> bool {
        self.open_until
            .borrow()
            .is_none_or(|until| Instant::now() < until)
    }
}

#[derive(Clone)]
pub struct Election {
    cluster: Arc<dyn Cluster>,
    clock: ServerClock,
    identity: String,
    timing: ElectionSettings,
    fence: Fence,
    /// The Lease as last seen, and when it last changed by our own clock.
    seen: Option<(Versioned<Lease>, Instant)>,
}

impl Election {
    pub fn new(
        cluster: Arc<dyn Cluster>,
        clock: ServerClock,
        identity: String,
        timing: ElectionSettings,
    ) -> Self {
        let open_until = watch::Sender::new(Some(Instant::now()));
        Self {
            cluster,
            clock,
            identity,
            timing,
            fence: Fence { open_until },
            seen: None,
        }
    }

    pub fn fence(&self) -> &Fence {
        &self.fence
    }

    pub async fn win(&mut self) {
        let mut last_error = None;
        loop {
            match self.attempt(true).await {
                Ok(true) => return,
                Ok(false) => last_error = None,
                Err(error) if error.kind == ErrorKind::Conflict => {}
                Err(error) => {
                    if last_error.replace(error.kind) != Some(error.kind) {
                        tracing::warn!("cannot take the Lease: {error}");
                    }
                }
            }
            sleep(self.timing.retry_period).await;
        }
    }

    /// Resolves when leadership is lost.
    pub async fn hold(mut self) {
        loop {
            sleep(self.timing.retry_period).await;
            match self.attempt(false).await {
                Ok(true) => {}
                Ok(false) => return tracing::warn!("another replica holds the Lease"),
                Err(error) if !self.fence.is_open() => {
                    return tracing::warn!("cannot renew the Lease: {error}");
                }
                Err(_) => {}
            }
        }
    }

    /// Lets a standby take over at once.
    pub async fn resign(self) {
        let (cluster, identity) = (&self.cluster, &self.identity);
        let release = async {
            if let Some(lease) = cluster
                .lease()
                .await?
                .filter(|lease| lease.value.holder == *identity)
            {
                let vacant = Lease {
                    holder: String::new(),
                    duration_seconds: 1,
                    ..lease.value
                };
                cluster.put_lease(&vacant, Some(&lease.version)).await?;
            }
            Ok(())
        };
        if let Err(error) = within(self.timing.renew_deadline / 2, release).await {
            tracing::warn!("cannot release the Lease, so it will expire instead: {error}");
        }
    }

    /// Whether we hold the Lease afterwards.
    async fn attempt(&mut self, may_take_over: bool) -> PortResult<bool> {
        let (started, deadline) = (Instant::now(), self.timing.renew_deadline);
        let holds = within(deadline / 2, self.claim(may_take_over)).await?;
        let until = if holds { started + deadline } else { started };
        self.fence.open_until.send_replace(Some(until));
        Ok(holds)
    }

    async fn claim(&mut self, may_take_over: bool) -> PortResult<bool> {
        let current = self.cluster.lease().await?;
        let now = self.clock.now();
        let mut lease = Lease {
            holder: self.identity.clone(),
            duration_seconds: self.timing.lease_duration.as_secs_f64().ceil() as u32,
            acquired: now,
            renewed: now,
            transitions: 0,
        };
        match &current {
            Some(Versioned { value, .. }) if value.holder == self.identity => {
                (lease.acquired, lease.transitions) = (value.acquired, value.transitions);
            }
            Some(theirs) if may_take_over && self.has_lapsed(theirs) => {
                lease.transitions = theirs.value.transitions.saturating_add(1);
            }
            Some(_) => return Ok(false),
            None => {}
        }
        self.cluster
            .put_lease(&lease, current.as_ref().map(|c| c.version.as_str()))
            .await?;
        Ok(true)
    }

    /// Timed on our own clock, since the holder's may differ.
    fn has_lapsed(&mut self, lease: &Versioned<Lease>) -> bool {
        self.seen.take_if(|(seen, _)| seen.value != lease.value);
        let (_, changed) = self
            .seen
            .get_or_insert_with(|| (lease.clone(), Instant::now()));
        let duration = Duration::from_secs(lease.value.duration_seconds.into());
        lease.value.holder.is_empty() || changed.elapsed() >= duration
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = PortResult<T>>) -> PortResult<T> {
    let timed_out = |_| PortError::new(ErrorKind::Unknown, "the API server did not answer in time");
    timeout(limit, call).await.map_err(timed_out)?
}
