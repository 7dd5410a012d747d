//! The controllers of ReplicaSets, StatefulSets, Jobs and DaemonSets.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::cluster::WorkloadKey;
use ebbtide_model::{Name, Node, Pod};

use super::fit::{selects_node, tolerates_node};
use super::{Key, Kube, PodEntry, PodTemplate, key_of};

#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: WorkloadKind,
    /// A Job's parallelism. Unused by a DaemonSet.
    pub replicas: u32,
    /// Its pod is named after the workload, and owned by it.
    pub template: PodTemplate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job { completions_left: u32 },
}

impl WorkloadKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReplicaSet => "ReplicaSet",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::Job { .. } => "Job",
        }
    }
}

impl Workload {
    pub(super) fn key(&self) -> WorkloadKey {
        WorkloadKey {
            namespace: self.template.pod.namespace.clone(),
            kind: Name::new_static(self.kind.name()),
            name: self.template.pod.name.clone(),
        }
    }

    /// How many pods it wants running; `None` for a DaemonSet.
    pub fn wanted(&self) -> Option<u32> {
        match self.kind {
            WorkloadKind::DaemonSet => None,
            WorkloadKind::Job { completions_left } => Some(completions_left.min(self.replicas)),
            _ => Some(self.replicas),
        }
    }

    /// `spec.replicas`, for the kinds that have it.
    pub fn scale(&self) -> Option<u32> {
        let has_scale = matches!(
            self.kind,
            WorkloadKind::ReplicaSet | WorkloadKind::StatefulSet
        );
        has_scale.then_some(self.replicas)
    }
}

impl Kube {
    pub fn workloads(&self) -> impl Iterator<Item = (&Key, &Workload)> {
        self.workloads.iter()
    }

    pub fn scale(&mut self, key: &Key, replicas: u32) {
        if let Some(workload) = self.workloads.get_mut(key) {
            workload.replicas = replicas;
            self.touch();
        }
    }

    /// Starts one of the workload's pods on this node, past the scheduler.
    pub fn place(&mut self, key: &Key, node: Name) {
        if let Some(workload) = self.workloads.get(key).cloned() {
            let name = match workload.kind {
                WorkloadKind::StatefulSet => {
                    format!("{}-{}", key.1, self.pods_of(key).count()).into()
                }
                _ => self.pod_name(key),
            };
            self.create_pod(&workload.template, name, Some(node));
        }
    }

    pub fn pods_of<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a PodEntry> {
        let (namespace, name) = key;
        // Pods are named after their owner, so they sort right behind its key.
        let following = self.pods.range(key.clone()..);
        following
            .take_while(move |((ns, pod), _)| ns == namespace && pod.starts_with(name.as_str()))
            .map(|(_, entry)| entry)
            .filter(move |entry| entry.pod.owner.as_ref().is_some_and(|o| o.name == *name))
    }

    pub(super) fn count_completion(&mut self, owner: &Key) {
        let kind = self.workloads.get_mut(owner).map(|w| &mut w.kind);
        if let Some(WorkloadKind::Job { completions_left }) = kind {
            *completions_left = completions_left.saturating_sub(1);
        }
    }

    pub(super) fn reconcile_workloads(&mut self) {
        let workloads = self.workloads.iter().map(|(k, w)| (k.clone(), w.clone()));
        for (key, workload) in workloads.collect::<Vec<_>>() {
            let template = &workload.template;
            match (workload.kind, workload.wanted()) {
                (_, None) => self.keep_one_per_node(&key, template),
                (WorkloadKind::StatefulSet, Some(n)) => self.keep_ordinals(&key, template, n),
                (_, Some(wanted)) => self.keep_count(&key, template, wanted),
            }
        }
    }

    fn keep_count(&mut self, key: &Key, template: &PodTemplate, wanted: u32) {
        let active = self.pods_of(key).filter(|entry| entry.is_active());
        let active: Vec<&Pod> = active.map(|entry| &*entry.pod).collect();
        let missing = (wanted as usize).saturating_sub(active.len());
        for pod in surplus(active, wanted as usize) {
            self.delete_pod(&pod, None);
        }
        for _ in 0..missing {
            let name = self.pod_name(key);
            self.create_pod(template, name, None);
        }
    }

    fn keep_ordinals(&mut self, key: &Key, template: &PodTemplate, replicas: u32) {
        let names = (0..replicas).map(|ordinal| Name::from(format!("{}-{ordinal}", key.1)));
        let wanted: BTreeSet<Key> = names.map(|name| (key.0.clone(), name)).collect();
        let active = self.pods_of(key).filter(|entry| entry.is_active());
        let active: BTreeSet<Key> = active.map(|entry| key_of(&entry.pod)).collect();
        for pod in active.difference(&wanted) {
            self.delete_pod(pod, None);
        }
        for pod in wanted {
            if !self.pods.contains_key(&pod) {
                self.create_pod(template, pod.1, None);
            }
        }
    }

    fn keep_one_per_node(&mut self, key: &Key, template: &PodTemplate) {
        let served: BTreeSet<&Name> = self.pods_of(key).filter_map(PodEntry::host).collect();
        let wants = |node: &Node| {
            !served.contains(&node.name)
                && selects_node(&template.pod, node)
                && tolerates_node(&template.pod, node)
        };
        let unserved = self.nodes().filter(|node| wants(node));
        for node in unserved.map(|node| node.name.clone()).collect::<Vec<_>>() {
            let name = self.pod_name(key);
            self.create_pod(template, name, Some(node));
        }
    }

    fn pod_name(&mut self, owner: &Key) -> Name {
        format!("{}-p{}", owner.1, self.next_serial()).into()
    }
}

/// The pods that a ReplicaSet deletes: unbound, then unready, then doubled up, then young.
fn surplus(mut pods: Vec<&Pod>, wanted: usize) -> Vec<Key> {
    let Some(excess @ 1..) = pods.len().checked_sub(wanted) else {
        return Vec::new();
    };
    let mut crowd: BTreeMap<&Option<Name>, u32> = BTreeMap::new();
    for pod in &pods {
        *crowd.entry(&pod.node).or_default() += 1;
    }
    pods.sort_by_key(|p| {
        (
            p.node.is_some(),
            p.ready,
            Reverse((crowd[&p.node], p.created)),
        )
    });
    pods.into_iter().take(excess).map(key_of).collect()
}
