//! What the watches have delivered, and whether it can be trusted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebbtide_model::cluster::{Concern, ConfigMaps, Unreadable};
use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use ebbtide_model::{ClusterState, Name};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::api::Failure;
use crate::intern::Interner;
use crate::kind::Kind;
use crate::object::{self, Decoded, Key, Object};
use crate::store::{Store, Table};
use crate::wire;

/// How long a kind other than nodes and pods may lag before the snapshot says so.
const GRACE: Duration = Duration::from_secs(60);

enum Health {
    Live,
    Failing {
        since: Instant,
        failure: Failure,
    },
    /// Its watcher is gone, so its table will never change again.
    Stopped,
}

#[derive(Default)]
struct State {
    store: Store,
    /// A kind is absent until its first attempt has ended, one way or the other.
    health: BTreeMap<Kind, Health>,
}

#[derive(Default)]
pub struct Cache {
    state: Mutex<State>,
    pub turned_unschedulable: Notify,
    pub config_maps: watch::Sender<Option<Arc<ConfigMaps>>>,
    /// Whether every kind's first attempt has ended.
    pub attempted: watch::Sender<bool>,
}

impl Cache {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn snapshot(&self) -> PortResult<ClusterState> {
        let mut state = self.state();
        let mut gaps = Vec::new();
        for kind in Kind::ALL {
            match state.health.get(&kind) {
                None => {
                    let message = format!("still listing {}", kind.resource());
                    return Err(PortError::new(ErrorKind::Busy, message));
                }
                Some(Health::Live) => {}
                Some(Health::Stopped) => {
                    let message = format!("the watch of {} has stopped for good", kind.resource());
                    return Err(PortError::new(ErrorKind::Unknown, message));
                }
                Some(Health::Failing { since, failure }) => {
                    let gap = kind_gap(kind, failure)?;
                    if failure.is_lasting() || since.elapsed() > GRACE {
                        gaps.push(gap);
                    } else if state.store.table(kind).is_none() {
                        return Err(failure.clone().into());
                    }
                }
            }
        }
        let mut snapshot = state.store.snapshot();
        snapshot.unreadable.extend(gaps);
        Ok(snapshot)
    }

    /// Returns whether the kind was failing until now.
    pub fn set_health(&self, kind: Kind, failure: Option<&Failure>) -> bool {
        let mut state = self.state();
        let failing_since = match state.health.get(&kind) {
            Some(Health::Failing { since, .. }) => Some(*since),
            _ => None,
        };
        let health = failure.map_or(Health::Live, |failure| Health::Failing {
            since: failing_since.unwrap_or_else(Instant::now),
            failure: failure.clone(),
        });
        self.record_health(&mut state, kind, health);
        failing_since.is_some()
    }

    pub fn set_stopped(&self, kind: Kind) {
        self.record_health(&mut self.state(), kind, Health::Stopped);
    }

    fn record_health(&self, state: &mut State, kind: Kind, health: Health) {
        state.health.insert(kind, health);
        (self.attempted).send_replace(state.health.len() == Kind::ALL.len());
    }

    /// The cached copy if nothing has changed, so that a second listing costs little memory.
    pub fn reuse(&self, kind: Kind, key: Key, object: Object) -> (Key, Object) {
        let state = self.state();
        match state.store.table(kind).and_then(|t| t.get_key_value(&key)) {
            Some((key, cached)) if *cached == object => (key.clone(), cached.clone()),
            _ => (key, object),
        }
    }

    /// Swaps in a complete listing.
    pub fn replace(&self, kind: Kind, table: Table) {
        let mut state = self.state();
        let current = state.store.table_mut(kind);
        let wakes = |(key, new)| turned_unschedulable(current.get(key), new);
        if table.iter().any(wakes) {
            self.turned_unschedulable.notify_one();
        }
        *current = table;
        self.publish(kind, &state);
    }

    /// Sets one object, or with `None` removes it.
    pub fn update(&self, kind: Kind, key: Key, object: Option<Object>) {
        let mut state = self.state();
        let cached = state.store.table(kind).and_then(|table| table.get(&key));
        if cached == object.as_ref() {
            return;
        }
        if (object.as_ref()).is_some_and(|new| turned_unschedulable(cached, new)) {
            self.turned_unschedulable.notify_one();
        }
        match object {
            Some(object) => state.store.table_mut(kind).insert(key, object),
            None => state.store.table_mut(kind).remove(&key),
        };
        self.publish(kind, &state);
    }

    fn publish(&self, kind: Kind, state: &State) {
        if kind == Kind::ConfigMap {
            let maps = Some(Arc::new(state.store.config_maps()));
            (self.config_maps).send_if_modified(|sent| std::mem::replace(sent, maps) != *sent);
        }
    }
}

fn turned_unschedulable(old: Option<&Object>, new: &Object) -> bool {
    match (old, new) {
        (Some(Object::Pod(old)), Object::Pod(new)) if old.uid == new.uid => {
            new.unschedulable && !old.unschedulable
        }
        (_, Object::Pod(new)) => new.unschedulable,
        _ => false,
    }
}

/// What it means that a whole kind cannot be read: for nodes and pods, that nothing can go on.
pub fn kind_gap(kind: Kind, failure: &Failure) -> PortResult<Unreadable> {
    let concerns = match kind {
        Kind::Node | Kind::Pod => return Err(failure.clone().into()),
        Kind::Budget => Concern::AllNamespaces,
        _ => Concern::Nothing,
    };
    Ok(Unreadable {
        object: kind.name().to_owned(),
        concerns,
        cause: failure.to_string(),
    })
}

/// An object from the API server. One that cannot be read stands in as [`Unreadable`].
pub fn read_object(kind: Kind, json: &str, interner: &mut Interner) -> Decoded {
    object::decode(kind, json, interner).unwrap_or_else(|error| {
        let wire::Identity { metadata } = serde_json::from_str(json).unwrap_or_default();
        let key = object::key(kind, &metadata.namespace, &metadata.name);
        let unreadable = Unreadable {
            concerns: concern(kind, &key, json),
            cause: error.detail(),
            object: error.object,
        };
        Decoded {
            key,
            version: metadata.resource_version.0,
            object: Object::Unreadable(unreadable.into()),
        }
    })
}

/// A missing claim, volume or class already makes its pods immovable.
fn concern(kind: Kind, (namespace, name): &Key, json: &str) -> Concern {
    match kind {
        Kind::Node | Kind::CsiNode => Concern::Node(name.clone()),
        Kind::Budget => Concern::Namespace(namespace.clone()),
        Kind::Pod => match serde_json::from_str::<Value>(json) {
            Ok(pod) => (pod["spec"]["nodeName"].as_str())
                .map_or(Concern::Nothing, |node| Concern::Node(Name::from(node))),
            Err(_) => Concern::AllNamespaces,
        },
        _ => Concern::Nothing,
    }
}
