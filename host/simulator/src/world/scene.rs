//! How things truly stand. The checkers read this; Ebbtide sees it only through its ports.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Group, Instance, Name, Node, Settings};
use ebbtide_simulated_aws::Truth;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::conditions::Conditions;
use crate::Scenario;
use crate::kube::Kube;
use crate::kube::watch::Watch;

pub struct Scene {
    pub now: Duration,
    pub scenario: Arc<Scenario>,
    pub settings: Settings,
    pub kube: Kube,
    pub groups: Vec<Arc<Truth>>,
    pub conditions: Conditions,
    /// Every run of Ebbtide so far, dead ones included.
    pub processes: Vec<Process>,
    /// By instance ID.
    pub(super) node_names: BTreeMap<Name, Name>,
    /// By group.
    pub(super) nodes_named: BTreeMap<Name, u32>,
}

/// A position in [`Scene::processes`].
pub type ProcessId = usize;

pub struct Process {
    pub identity: Name,
    pub watch: Watch,
    /// Rung when a pod turns unschedulable.
    pub wake: Arc<Notify>,
    pub shutdown: CancellationToken,
    /// Set once it is dead: when its successor starts.
    pub replaced_at: Option<Duration>,
    /// Its latest pause.
    pub stall: Range<Duration>,
    /// Until then it cannot reach the API server.
    pub cut_off_until: Duration,
}

impl Process {
    pub fn is_alive(&self) -> bool {
        self.replaced_at.is_none()
    }
}

impl Scene {
    pub fn start_process(&mut self) -> ProcessId {
        self.processes.push(Process {
            identity: format!("ebbtide-{}", self.processes.len() + 1).into(),
            watch: Watch::listed_at(self.now),
            wake: Arc::default(),
            shutdown: CancellationToken::new(),
            replaced_at: None,
            stall: Range::default(),
            cut_off_until: Duration::ZERO,
        });
        self.processes.len() - 1
    }

    /// The holder of the Lease, or else any process that runs.
    pub fn leader(&self) -> Option<ProcessId> {
        let holder = self.kube.lease.as_ref().map(|l| l.value.holder.as_str());
        let alive = (0..self.processes.len()).filter(|&id| self.processes[id].is_alive());
        alive.max_by_key(|&id| Some(self.processes[id].identity.as_str()) == holder)
    }

    pub fn group(&self, name: &str) -> Option<&Truth> {
        let truth = self.groups.iter().find(|truth| truth.group.name == name);
        truth.map(|truth| &**truth)
    }

    /// The groups that Ebbtide is told about.
    pub fn managed_groups(&self) -> impl Iterator<Item = &Group> {
        let groups = self.groups.iter().map(|truth| &truth.group);
        groups.filter(|group| !self.conditions.unmanaged.contains(&group.name))
    }

    pub fn instance(&self, id: &str) -> Option<(&Group, &Instance)> {
        let mut groups = self.groups.iter().map(|truth| &truth.group);
        groups.find_map(|group| Some((group, group.instance(id)?)))
    }

    /// The node's instance, unless that is leaving, gone or set aside.
    pub fn live_instance_of(&self, node: &Node) -> Option<(&Group, &Instance)> {
        let found = self.instance(node.instance_id()?);
        found.filter(|(_, instance)| instance.lifecycle.is_live())
    }

    pub fn node_of(&self, instance: &str) -> Option<&Arc<Node>> {
        self.kube.node(self.node_names.get(instance)?)
    }

    /// An instance that has not booted yet goes by its ID.
    pub fn node_name(&self, instance: &Name) -> Name {
        self.node_names.get(instance).unwrap_or(instance).clone()
    }

    pub(super) fn instance_named(&self, node: &str) -> Option<Name> {
        let mut named = self.node_names.iter();
        named
            .find(|(_, name)| *name == node)
            .map(|(id, _)| id.clone())
    }

    /// `web-1`, `web-2` and so on, in the order of booting.
    pub(super) fn name_node(&mut self, group: &Name, instance: &Name) -> Name {
        let count = self.nodes_named.entry(group.clone()).or_default();
        *count += 1;
        let name = Name::from(format!("{group}-{count}"));
        self.node_names.insert(instance.clone(), name.clone());
        name
    }
}
