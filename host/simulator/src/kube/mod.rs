//! The true state of a simulated cluster, and the controllers that move it.

mod budgets;
pub mod fit;
mod nodes;
mod pods;
mod scheduler;
pub mod watch;
mod workloads;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::cluster::{self, ConfigMap, ConfigMaps};
use ebbtide_model::ports::{ErrorKind, Lease, PortError, PortResult, Status, Versioned};
use ebbtide_model::{ClusterState, Name, Pod};

pub use budgets::BudgetSpec;
use nodes::NodeEntry;
pub use pods::{PodEntry, PodTemplate, Timing};
pub use workloads::{Workload, WorkloadKind};

/// Namespace and name.
pub type Key = (Name, Name);

fn key_of(pod: &Pod) -> Key {
    (pod.namespace.clone(), pod.name.clone())
}

/// The name that a scenario knows the pod by: its owner's, or else its own.
pub fn workload_of(pod: &Pod) -> Key {
    let name = pod.owner.as_ref().map_or(&pod.name, |owner| &owner.name);
    (pod.namespace.clone(), name.clone())
}

/// Something that a scenario can apply.
#[derive(Clone, Debug)]
pub enum Manifest {
    Pod(PodTemplate),
    Workload(Workload),
    Budget(BudgetSpec),
    ConfigMap(Name, Arc<ConfigMap>),
}

pub struct Kube {
    now: Duration,
    rng: fastrand::Rng,
    nodes: BTreeMap<Name, NodeEntry>,
    pods: BTreeMap<Key, PodEntry>,
    workloads: BTreeMap<Key, Workload>,
    budgets: BTreeMap<Key, BudgetSpec>,
    config_maps: Arc<ConfigMaps>,
    pub status: Option<Versioned<Status>>,
    pub lease: Option<Versioned<Lease>>,
    /// The source of versions and UIDs.
    serial: u64,
    /// Counts the changes that a watch would deliver.
    revision: u64,
    /// The revision that the controllers last had nothing to add to.
    reconciled: u64,
    next_due: Duration,
    /// How long the scheduler's choice takes to become a binding.
    pub bind_delay: Duration,
    /// Terminating pods do not finish.
    pods_are_stuck: bool,
    /// Set when a pod does, for whoever waits on that to clear.
    pub turned_unschedulable: bool,
    /// For each pod that has stopped waiting for a node, how long it waited.
    waits: Vec<Duration>,
}

impl Kube {
    pub fn new(rng: fastrand::Rng) -> Self {
        Self {
            now: Duration::ZERO,
            rng,
            nodes: BTreeMap::new(),
            pods: BTreeMap::new(),
            workloads: BTreeMap::new(),
            budgets: BTreeMap::new(),
            config_maps: Arc::default(),
            status: None,
            lease: None,
            serial: 0,
            revision: 1,
            reconciled: 0,
            next_due: Duration::ZERO,
            bind_delay: Duration::ZERO,
            pods_are_stuck: false,
            turned_unschedulable: false,
            waits: Vec::new(),
        }
    }

    pub fn set_time(&mut self, now: Duration) {
        self.now = now;
    }

    /// Lets kubelets, workload controllers and the scheduler each take a turn.
    pub fn step(&mut self) {
        if self.reconciled == self.revision && self.now < self.next_due {
            return;
        }
        let before = self.revision;
        self.run_node_lifecycle();
        self.run_kubelets();
        self.reconcile_workloads();
        self.schedule();
        self.reconciled = before;
        let nodes = self.nodes.values().filter_map(NodeEntry::due);
        let pods = self.pods.values().filter_map(|entry| entry.due);
        self.next_due = nodes.chain(pods).min().unwrap_or(Duration::MAX);
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether nothing more will happen unless someone acts.
    pub fn is_at_rest(&self) -> bool {
        self.reconciled == self.revision && self.next_due == Duration::MAX
    }

    pub fn apply(&mut self, manifest: &Manifest) {
        match manifest {
            Manifest::Pod(template) => {
                if !self.pods.contains_key(&key_of(&template.pod)) {
                    self.create_pod(template, template.pod.name.clone(), None);
                }
            }
            Manifest::Workload(workload) => {
                let key = key_of(&workload.template.pod);
                self.workloads.insert(key, workload.clone());
            }
            Manifest::Budget(spec) => {
                let key = (spec.budget.namespace.clone(), spec.budget.name.clone());
                self.budgets.insert(key, spec.clone());
            }
            Manifest::ConfigMap(name, map) => {
                Arc::make_mut(&mut self.config_maps).insert(name.clone(), map.clone());
            }
        }
        self.touch();
    }

    /// Deletes the workload, with its pods, or the bare pod of this name.
    pub fn delete(&mut self, key: &Key) {
        let mut doomed = vec![key.clone()];
        if self.workloads.remove(key).is_some() {
            doomed.extend(self.pods_of(key).map(|entry| key_of(&entry.pod)));
        }
        for pod in doomed {
            self.delete_pod(&pod, None);
        }
        self.touch();
    }

    pub fn state(&self) -> ClusterState {
        let workloads = || self.workloads.values();
        let daemons = workloads().filter(|w| w.kind == WorkloadKind::DaemonSet);
        let described = workloads().map(|w| {
            (
                w.key(),
                cluster::Workload {
                    replicas: w.scale(),
                },
            )
        });
        let mut namespaces = BTreeMap::new();
        for (namespace, _) in self.pods.keys() {
            if !namespaces.contains_key(namespace) {
                namespaces.insert(namespace.clone(), fit::namespace_labels(namespace));
            }
        }
        let budgets = self.budgets.values();
        ClusterState {
            nodes: self.nodes().cloned().collect(),
            pods: self.pods().map(|entry| entry.pod.clone()).collect(),
            budgets: budgets.map(|b| Arc::new(self.budget_status(b))).collect(),
            daemon_templates: daemons.map(|w| w.template.pod.clone()).collect(),
            workloads: Arc::new(described.collect()),
            namespaces: Arc::new(namespaces),
            config_maps: self.config_maps.clone(),
            ..ClusterState::default()
        }
    }

    pub fn garble_state(&mut self) {
        let version = self.next_serial();
        if let Some(status) = &mut self.status {
            (status.value.state, status.version) = (Some("{\"version\":".into()), version);
        }
    }

    pub fn put_status(&mut self, status: &Status, version: Option<&str>) -> PortResult<Name> {
        let data = status.text.as_ref().map_or(0, String::len)
            + status.overflow.as_ref().map_or(0, Vec::len);
        if status
            .state
            .as_ref()
            .is_some_and(|json| json.len() > 256 << 10)
            || data > 1 << 20
        {
            return Err(PortError::new(
                ErrorKind::Refused,
                "the status ConfigMap is too long",
            ));
        }
        let next = self.next_serial();
        replace(
            "the status ConfigMap",
            &mut self.status,
            status,
            version,
            next,
        )
    }

    pub fn put_lease(&mut self, lease: &Lease, version: Option<&str>) -> PortResult<Name> {
        let next = self.next_serial();
        replace("the Lease", &mut self.lease, lease, version, next)
    }

    fn touch(&mut self) {
        self.revision += 1;
    }

    fn next_serial(&mut self) -> Name {
        self.serial += 1;
        self.serial.to_string().into()
    }
}

fn replace<T: Clone>(
    what: &str,
    slot: &mut Option<Versioned<T>>,
    value: &T,
    expected: Option<&str>,
    version: Name,
) -> PortResult<Name> {
    if slot.as_ref().map(|stored| stored.version.as_str()) != expected {
        return Err(conflict(what));
    }
    *slot = Some(Versioned {
        value: value.clone(),
        version: version.clone(),
    });
    Ok(version)
}

pub fn conflict(object: &str) -> PortError {
    let message = format!("writing {object}: the object has been modified");
    PortError::new(ErrorKind::Conflict, message)
}
