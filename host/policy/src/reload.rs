//! Follows edits to the policy. A new set is built aside, and swapped in only if all of it works.

use std::path::PathBuf;
use std::sync::Arc;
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

type Feed = watch::Receiver<Option<Arc<ConfigMaps>>>;

pub struct Reloader {
    file: Option<PathBuf>,
    state: watch::Sender<PolicyState>,
    facts: watch::Sender<Option<Arc<Facts>>>,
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
    pub async fn run(&self, mut config_maps: Feed) {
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
                if config_maps.wait_for(Option::is_some).await.is_err() {
                    return std::future::pending().await;
                }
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

    /// On a plain thread, which unlike a blocking task does not hold up shutdown.
    async fn load(&self, maps: Arc<ConfigMaps>) -> (Result<PolicySet>, Inputs) {
        let (file, facts) = (self.file.clone(), self.facts.subscribe());
        let (done, loaded) = oneshot::channel();
        let work = move || {
            let mut loader = Loader::new(&maps);
            let outcome = loader.load(file.as_deref()).and_then(|set| {
                let facts = facts.borrow().clone();
                facts
                    .map_or(Ok(()), |facts| set.try_on(&facts))
                    .map(|()| set)
            });
            let _ = done.send((outcome, loader.inputs));
        };
        // If the thread cannot start, or dies, the sender is dropped.
        let _ = thread::Builder::new()
            .name("policy-load".into())
            .spawn(work);
        loaded.await.unwrap_or_else(|_| {
            (
                Err(Error::new("loading the policy crashed")),
                Inputs::default(),
            )
        })
    }

    fn publish(&self, outcome: Result<PolicySet>) {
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
