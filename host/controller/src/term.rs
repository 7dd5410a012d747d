//! One term of leadership: the loop, the jobs that run beside it, and what they share.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::{Labels, Name, Reason, Settings, Timestamp, duration};
use futures::StreamExt;
use futures::channel::mpsc;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::announce::Announcer;
use crate::election::Fence;
use crate::groups::{self, GroupWatch, Listing};
use crate::ledger::Ledger;
use crate::regrets::Regrets;
use crate::state::GroupState;
use crate::{Controller, marks, removal, tick};

/// Inside Kubernetes' default 30 s between SIGTERM and SIGKILL, with time left to resign.
const WIND_DOWN: Duration = Duration::from_secs(20);
const THROTTLED_ATTEMPTS: u32 = 4;

pub struct Term<'a> {
    pub ports: &'a Controller,
    pub settings: Arc<Settings>,
    pub began: Timestamp,
    pub fence: &'a Fence,
    pub ledger: Ledger<'a>,
    pub announcer: Announcer<'a>,
    pub shutdown: &'a CancellationToken,
    /// Starts the next loop early.
    pub wake: Notify,
    scratch: Mutex<Scratch>,
    jitter: Mutex<fastrand::Rng>,
    jobs: mpsc::UnboundedSender<Job>,
}

/// What a successor can do without, or work out again.
#[derive(Default)]
pub struct Scratch {
    pub listing: Option<Listing>,
    pub groups: BTreeMap<Name, GroupWatch>,
    /// By node name; `None` until the first plan, which resumes them from the Nodes.
    pub timers: Option<BTreeMap<Name, Timestamp>>,
    pub wanted_marks: marks::Wanted,
    pub removals: BTreeMap<Name, removal::Running>,
    pub abandoned: BTreeMap<Name, (Timestamp, Reason)>,
    pub regrets: Regrets,
    pub evictions: VecDeque<(Timestamp, Name, Labels)>,
    busy: BTreeSet<JobKey>,
}

/// Work that may take a while, and so must not hold up the loop or other groups.
pub enum Job {
    Raise(groups::RaiseOrder),
    Upkeep(groups::Upkeep),
    Remove(removal::Order),
    Marks(marks::Sweep),
    Save,
}

type JobKey = (&'static str, Name);

const REMOVE: &str = "remove";

impl Job {
    /// Of jobs with one key, only one runs at a time.
    fn key(&self) -> JobKey {
        match self {
            Self::Raise(order) => ("raise", order.scale_up.group.clone()),
            Self::Upkeep(upkeep) => ("upkeep", upkeep.group.clone()),
            Self::Remove(order) => (REMOVE, order.node.name.clone()),
            Self::Marks(_) => ("marks", Name::default()),
            Self::Save => ("save", Name::default()),
        }
    }
}

/// Returns after `shutdown`, or once another leader has written the status ConfigMap.
pub async fn serve(ports: &Controller, fence: &Fence, shutdown: &CancellationToken) {
    let Some(ledger) = shutdown
        .run_until_cancelled(open_ledger(ports, fence))
        .await
    else {
        return;
    };
    let (jobs, queue) = mpsc::unbounded();
    let term = Term {
        ports,
        settings: Arc::new(ports.settings.clone()),
        began: ports.clock.now(),
        fence,
        ledger,
        announcer: Announcer::new(ports),
        shutdown,
        wake: Notify::new(),
        scratch: Mutex::default(),
        jitter: Mutex::new(fastrand::Rng::with_seed(ports.seed)),
        jobs,
    };
    let workers = async {
        queue.for_each_concurrent(None, |job| term.work(job)).await;
        if !term.settings.controller.dry_run {
            term.save().await;
        }
    };
    let looping = async {
        shutdown.run_until_cancelled(tick::run(&term)).await;
        term.jobs.close_channel();
        sleep(WIND_DOWN).await;
    };
    tokio::select! {
        biased;
        () = term.ledger.overtaken.cancelled() => {}
        () = workers => {}
        () = looping => {}
    }
}

/// Claims the ledger before anything else is touched, which shuts the predecessor out.
async fn open_ledger<'a>(ports: &'a Controller, fence: &'a Fence) -> Ledger<'a> {
    let writer = format!("{}@{}", ports.identity, ports.clock.now());
    let flags = &ports.settings.controller;
    loop {
        let open = async {
            let ledger = Ledger::load(&*ports.cluster, fence, writer.clone()).await?;
            if !flags.dry_run {
                ledger.save().await?;
            }
            PortResult::Ok(ledger)
        };
        match open.await {
            Ok(ledger) => return ledger,
            Err(error) => {
                let cause = format!(
                    "cannot keep state in the ConfigMap {}: {error}",
                    flags.status_config_map
                );
                tracing::error!("{cause}");
                ports.observer.loop_failed(ports.clock.now(), &cause);
            }
        }
        sleep(flags.scan_interval).await;
    }
}

impl Term<'_> {
    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub fn scratch(&self) -> MutexGuard<'_, Scratch> {
        lock(&self.scratch)
    }

    pub fn with_state<T>(&self, group: &Name, work: impl FnOnce(&mut GroupState) -> T) -> T {
        work(self.ledger.state().groups.entry(group.clone()).or_default())
    }

    pub fn with_watch<T>(&self, group: &Name, work: impl FnOnce(&mut GroupWatch) -> T) -> T {
        work(self.scratch().groups.entry(group.clone()).or_default())
    }

    /// Whether whatever AWS was told at `at` has had time to land and to show in reads.
    pub fn has_settled(&self, at: Timestamp) -> bool {
        duration::since(at, self.now()) >= self.settings.controller.aws_settle_time
    }

    /// Drops the job if one like it is still running: the next loop will ask again.
    pub fn start(&self, job: Job) {
        let key = job.key();
        if self.scratch().busy.insert(key.clone()) && self.jobs.unbounded_send(job).is_err() {
            self.scratch().busy.remove(&key);
        }
    }

    /// True until the job has finished rolling back, too.
    pub fn is_removing(&self, node: &Name) -> bool {
        self.scratch().busy.contains(&(REMOVE, node.clone()))
    }

    async fn work(&self, job: Job) {
        let key = job.key();
        match job {
            Job::Raise(order) => groups::raise(self, order).await,
            Job::Upkeep(upkeep) => groups::upkeep(self, upkeep).await,
            Job::Remove(order) => removal::run(self, order).await,
            Job::Marks(sweep) => marks::reconcile(self, sweep).await,
            Job::Save => self.save().await,
        }
        self.scratch().busy.remove(&key);
    }

    /// For changes that may wait for the next loop if this fails.
    pub async fn save(&self) {
        if let Err(error) = self.ledger.save().await {
            self.call_failed(false, &error);
        }
    }

    /// Repeats a read, or a write that sets an absolute value, while it is throttled.
    pub async fn patiently<T, F>(&self, call: impl Fn() -> F) -> PortResult<T>
    where
        F: Future<Output = PortResult<T>>,
    {
        for attempt in 1..THROTTLED_ATTEMPTS {
            match call().await {
                Err(error) if error.kind == ErrorKind::Busy => self.back_off(attempt).await,
                result => return result,
            }
        }
        call().await
    }

    /// Between half and all of a delay that doubles from one second, up to half a minute.
    pub async fn back_off(&self, attempt: u32) {
        let longest = 500u64 << attempt.min(6);
        let millis = lock(&self.jitter).u64(longest / 2..=longest);
        sleep(Duration::from_millis(millis)).await;
    }

    pub fn call_failed(&self, cloud: bool, error: &PortError) {
        let message = error.message.clone();
        self.announcer
            .happened(Happening::CallFailed { cloud, message });
    }
}

/// Locks are never held across an await, and a panic ends the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
