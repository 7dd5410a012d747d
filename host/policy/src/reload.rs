//! Follows edits to the policy. A new set is built aside, and swapped in only if all of it works.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::policy::{Facts, PolicySource, PolicyState};
use ebbtide_model::text::printable;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use crate::load::Inputs;
use crate::{Error, Loader, Plugin, PolicySet, Result};

/// How often files are looked at. ConfigMaps announce their changes.
const FILE_POLL: Duration = Duration::from_millis(500);
/// A registry may come back, or the cluster change, without any edit.
const RETRY: Duration = Duration::from_secs(30);

/// How long the ConfigMaps may stay unlisted before that counts as an error.
const SYNC_PATIENCE: Duration = Duration::from_mins(1);
/// How many sets a standby keeps to fall back on.
const UNTRIED_KEPT: usize = 3;

type Feed = watch::Receiver<Option<Arc<ConfigMaps>>>;

pub struct Reloader {
    file: Option<PathBuf>,
    state: watch::Sender<PolicyState>,
    facts: watch::Sender<Option<Arc<Facts>>>,
    /// The latest sets that were swapped in before there were any facts, newest first.
    untried: Mutex<Vec<PolicySet>>,
}

impl Reloader {
    /// Follows `file` if there is one, else the policy ConfigMap. There is no policy until
    /// [`run`](Self::run) has loaded a good one.
    pub fn new(file: Option<PathBuf>) -> Self {
        let state = PolicyState {
            policy: None,
            error: None,
            generation: 0,
        };
        Self {
            file,
            state: watch::Sender::new(state),
            facts: watch::Sender::new(None),
            untried: Mutex::default(),
        }
    }

    /// Gives it the latest loop's facts, on which the next edit is tried.
    pub fn observe(&self, facts: Arc<Facts>) {
        self.facts.send_replace(Some(facts));
    }

    /// Resolves once the first load has succeeded or failed.
    pub async fn settled(&self) {
        let mut states = self.state.subscribe();
        let _ = states
            .wait_for(|state| state.policy.is_some() || state.error.is_some())
            .await;
    }

    /// Runs until it is dropped. `config_maps` holds `None` until their watch has synced.
    pub async fn run(&self, config_maps: Feed) {
        tokio::join!(self.follow(config_maps), self.try_on_first_facts());
    }

    async fn follow(&self, mut config_maps: Feed) {
        loop {
            let maps = config_maps.borrow_and_update().clone();
            let is_synced = maps.is_some();
            let maps = maps.unwrap_or_default();
            // A newer edit does not wait for a slow registry or a long compilation.
            let policy_itself = Inputs::of_policy(self.file.as_deref(), &maps);
            let (outcome, inputs) = tokio::select! {
                biased;
                loaded = self.load(maps) => loaded,
                () = changed(&policy_itself, &mut config_maps) => continue,
            };
            // Before the sync, a missing ConfigMap is not known to be missing.
            if !is_synced && inputs.has_config_maps() {
                self.await_sync(&mut config_maps).await;
                continue;
            }
            if has_changed(&inputs, &mut config_maps) {
                continue;
            }
            let patience = if outcome.is_ok() {
                Duration::MAX
            } else {
                RETRY
            };
            self.publish(outcome);
            let _ = timeout(patience, changed(&inputs, &mut config_maps)).await;
        }
    }

    async fn await_sync(&self, config_maps: &mut Feed) {
        let mut synced = async || {
            if config_maps.wait_for(Option::is_some).await.is_err() {
                std::future::pending().await
            }
        };
        if timeout(SYNC_PATIENCE, synced()).await.is_err() {
            let cause = "the ConfigMaps cannot be read; grant list and watch on them";
            self.publish(Err(Error::new(cause)));
            synced().await;
        }
    }

    async fn load(&self, maps: Arc<ConfigMaps>) -> (Result<PolicySet>, Inputs) {
        let (file, facts) = (self.file.clone(), self.facts.subscribe());
        let loaded = aside(move || {
            let mut loader = Loader::new(&maps);
            let outcome = loader.load(file.as_deref()).and_then(|set| {
                let facts = facts.borrow().clone();
                facts
                    .map_or(Ok(()), |facts| set.try_on(&facts))
                    .map(|()| set)
            });
            (outcome, loader.inputs)
        });
        let crashed = || Err(Error::new("loading the policy crashed"));
        (loaded.await).unwrap_or_else(|| (crashed(), Inputs::default()))
    }

    /// A standby has no facts, so it accepts edits that the leader may have refused. When it
    /// comes to lead, it goes back to the latest set that passes.
    async fn try_on_first_facts(&self) -> Option<()> {
        let mut feed = self.facts.subscribe();
        let facts = feed.wait_for(Option::is_some).await.ok()?.clone()?;
        let (sets, generation) = (
            std::mem::take(&mut *self.untried()),
            self.current().generation,
        );
        let trial = aside(move || {
            let (latest, earlier) = sets.split_first().filter(|_| sets.len() > 1)?;
            let error = latest.try_on(&facts).err()?;
            let good = earlier.iter().find(|set| set.try_on(&facts).is_ok())?;
            Some((good.clone(), error))
        });
        let (good, error) = trial.await??;
        if self.current().generation == generation {
            self.publish(Ok(good));
            self.publish(Err(error));
        }
        Some(())
    }

    fn untried(&self) -> MutexGuard<'_, Vec<PolicySet>> {
        self.untried.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn publish(&self, outcome: Result<PolicySet>) {
        if let (Ok(set), true) = (&outcome, self.facts.borrow().is_none()) {
            let mut untried = self.untried();
            untried.insert(0, set.clone());
            untried.truncate(UNTRIED_KEPT);
        }
        self.state.send_modify(|state| match outcome {
            Ok(set) => {
                let names: Vec<&str> = set.plugins().iter().map(Plugin::name).collect();
                tracing::info!(plugins = names.join(","), "loaded the policy");
                *state = PolicyState {
                    policy: Some(Arc::new(set)),
                    error: None,
                    generation: state.generation + 1,
                };
            }
            Err(Error(cause)) => {
                if state.error.as_ref() != Some(&cause) {
                    tracing::error!("refused the policy: {}", printable(&cause));
                }
                state.error = Some(cause);
            }
        });
    }
}

/// On a plain thread, which unlike a blocking task does not hold up shutdown. `None` if the
/// thread cannot start, or dies.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, result) = oneshot::channel();
    let thread = thread::Builder::new().name("policy-load".into());
    thread.spawn(move || drop(done.send(work()))).ok()?;
    result.await.ok()
}

async fn changed(inputs: &Inputs, config_maps: &mut Feed) {
    while !has_changed(inputs, config_maps) {
        tokio::select! {
            biased;
            Ok(()) = config_maps.changed() => {}
            () = sleep(FILE_POLL) => {}
        }
    }
}

fn has_changed(inputs: &Inputs, config_maps: &mut Feed) -> bool {
    let maps = config_maps.borrow_and_update().clone();
    match maps {
        Some(maps) => inputs.changed(&maps),
        // Losing sight of the ConfigMaps is not their deletion.
        None => !inputs.has_config_maps() && inputs.changed(&ConfigMaps::new()),
    }
}

impl PolicySource for Reloader {
    fn current(&self) -> PolicyState {
        self.state.borrow().clone()
    }
}
