//! Compact objects by kind and key, from which snapshots are taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebbtide_model::cluster::{ConfigMaps, Workload, WorkloadKey};
use ebbtide_model::storage::Storage;
use ebbtide_model::{ClusterState, Labels, Name};

use crate::kind::Kind;
use crate::object::{Key, Object};

pub type Table = BTreeMap<Key, Object>;

#[derive(Default)]
pub struct Store {
    /// A kind without a table is unknown, which is not the same as empty.
    tables: BTreeMap<Kind, Table>,
    // Parts of the snapshot that seldom change, kept until they do.
    workloads: Option<Arc<BTreeMap<WorkloadKey, Workload>>>,
    namespaces: Option<Arc<BTreeMap<Name, Labels>>>,
    storage: Option<Arc<Storage>>,
}

impl Store {
    pub fn table(&self, kind: Kind) -> Option<&Table> {
        self.tables.get(&kind)
    }

    /// Makes the kind known, if it was not.
    pub fn table_mut(&mut self, kind: Kind) -> &mut Table {
        match kind {
            Kind::Namespace => self.namespaces = None,
            Kind::Claim | Kind::Volume | Kind::StorageClass | Kind::CsiNode => self.storage = None,
            _ if Kind::OWNERS.contains(&kind) => self.workloads = None,
            _ => {}
        }
        self.tables.entry(kind).or_default()
    }

    pub fn snapshot(&mut self) -> ClusterState {
        let tables = &self.tables;
        let unknown = Kind::ALL.iter().filter(|kind| !tables.contains_key(kind));
        let mut state = ClusterState {
            pods: Vec::with_capacity(tables.get(&Kind::Pod).map_or(0, Table::len)),
            config_maps: Arc::new(self.config_maps()),
            workloads: cached(&mut self.workloads, || workloads(tables)),
            namespaces: cached(&mut self.namespaces, || namespaces(tables)),
            storage: cached(&mut self.storage, || storage(tables)),
            unknown_kinds: unknown.map(|kind| Name::new_static(kind.name())).collect(),
            ..ClusterState::default()
        };
        for object in tables.values().flat_map(Table::values) {
            match object {
                Object::Node(node) => state.nodes.push(node.clone()),
                Object::Pod(pod) => state.pods.push(pod.clone()),
                Object::Budget(budget) => state.budgets.push(budget.clone()),
                Object::BudgetWithoutStatus(pair) => state.budgets.push(pair.0.clone().into()),
                Object::DaemonSet(template) => state.daemon_templates.extend(template.clone()),
                Object::Unreadable(what) => state.unreadable.push((**what).clone()),
                _ => {}
            }
        }
        state
    }

    pub fn config_maps(&self) -> ConfigMaps {
        let maps = entries(&self.tables, Kind::ConfigMap);
        maps.filter_map(|((_, name), object)| match object {
            Object::ConfigMap(map) => Some((name.clone(), map.clone())),
            _ => None,
        })
        .collect()
    }
}

fn cached<T>(slot: &mut Option<Arc<T>>, make: impl FnOnce() -> T) -> Arc<T> {
    slot.get_or_insert_with(|| Arc::new(make())).clone()
}

fn entries(tables: &BTreeMap<Kind, Table>, kind: Kind) -> impl Iterator<Item = (&Key, &Object)> {
    tables.get(&kind).into_iter().flatten()
}

/// A workload that could not be read still exists, which is what its pods need to know.
fn workloads(tables: &BTreeMap<Kind, Table>) -> BTreeMap<WorkloadKey, Workload> {
    let of_kind = |kind: Kind| {
        entries(tables, kind).map(move |((namespace, name), object)| {
            let key = WorkloadKey {
                namespace: namespace.clone(),
                kind: Name::new_static(kind.name()),
                name: name.clone(),
            };
            match object {
                Object::Workload(workload) => (key, workload.clone()),
                _ => (key, Workload::default()),
            }
        })
    };
    Kind::OWNERS.into_iter().flat_map(of_kind).collect()
}

fn namespaces(tables: &BTreeMap<Kind, Table>) -> BTreeMap<Name, Labels> {
    entries(tables, Kind::Namespace)
        .filter_map(|((_, name), object)| match object {
            Object::Namespace(labels) => Some((name.clone(), (**labels).clone())),
            _ => None,
        })
        .collect()
}

fn storage(tables: &BTreeMap<Kind, Table>) -> Storage {
    let mut storage = Storage::default();
    let kinds = [Kind::Claim, Kind::Volume, Kind::StorageClass, Kind::CsiNode];
    for (key, object) in kinds.into_iter().flat_map(|kind| entries(tables, kind)) {
        let name = key.1.clone();
        match object {
            Object::Claim(it) => drop(storage.claims.insert(key.clone(), (**it).clone())),
            Object::Volume(it) => drop(storage.volumes.insert(name, (**it).clone())),
            Object::StorageClass(it) => drop(storage.classes.insert(name, (**it).clone())),
            Object::CsiNode(it) => drop(storage.attach_limits.insert(name, (**it).clone())),
            _ => {}
        }
    }
    storage
}
