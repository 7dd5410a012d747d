//! Each pod's node, owner and budgets.

use std::collections::HashMap;

use ebbtide_model::cluster::WorkloadKey;
use ebbtide_model::pod::Owner;
use ebbtide_model::policy::{OwnerState, PodFacts};
use ebbtide_model::{ClusterState, NodeId, Pod, PodId};
use rustc_hash::FxHashMap;

use super::budgets::BudgetIndex;
use crate::Inputs;

const BUILT_IN_OWNERS: [(&str, &str); 5] = [
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "Job"),
    ("", "ReplicationController"),
];

pub struct PodSurvey {
    pub facts: Vec<PodFacts>,
    pub budgets: Vec<u32>,
    pub budget_spent_by_us: Vec<u32>,
    pub residents: Vec<Vec<PodId>>,
    pub unbound: Vec<PodId>,
}

pub fn survey(inputs: &Inputs) -> PodSurvey {
    let cluster = &*inputs.cluster;
    let cutoff = inputs.settings.scale_up.expendable_priority_cutoff;
    let index = BudgetIndex::new(cluster);
    let node_ids: FxHashMap<&str, NodeId> = cluster
        .node_ids()
        .map(|id| (cluster.node(id).name.as_str(), id))
        .collect();
    let mut owners = Owners::default();
    let mut survey = PodSurvey {
        facts: Vec::with_capacity(cluster.pods.len()),
        budgets: Vec::new(),
        budget_spent_by_us: (cluster.budgets.iter())
            .map(|budget| inputs.memory.attempts.spent_of(budget))
            .collect(),
        residents: vec![Vec::new(); cluster.nodes.len()],
        unbound: Vec::new(),
    };

    // Replicas sort next to each other, so most pods can reuse their neighbour's answers.
    let mut previous: Option<&Pod> = None;
    let (mut budgets, mut twin) = (0..0, PodId(0));
    for (id, pod) in cluster.pod_ids().zip(&cluster.pods) {
        let neighbour = previous
            .replace(pod)
            .filter(|p| p.namespace == pod.namespace);
        if neighbour.is_none_or(|n| n.labels.address() != pod.labels.address()) {
            let start = survey.budgets.len() as u32;
            survey
                .budgets
                .extend(index.selecting(&pod.namespace, &pod.labels));
            budgets = start..survey.budgets.len() as u32;
        }
        if !neighbour.is_some_and(|n| n.is_twin_of(pod)) {
            twin = id;
        }
        owners.add(pod, neighbour);
        let node = pod
            .node
            .as_deref()
            .and_then(|name| node_ids.get(name).copied());
        match node {
            _ if pod.is_finished() => {}
            Some(node) => survey.residents[node.index()].push(id),
            None if pod.node.is_none() => survey.unbound.push(id),
            None => {}
        }
        survey.facts.push(PodFacts {
            node,
            owner: OwnerState::Bare,
            expendable: pod.spec.priority < cutoff,
            budgets: budgets.clone(),
            twin,
        });
    }
    owners.describe(cluster, &mut survey.facts);
    survey
}

/// Counts the live pods of each owner.
#[derive(Default)]
struct Owners<'a> {
    positions: HashMap<(&'a str, &'a Owner), u32>,
    counted: Vec<(&'a str, &'a Owner, u32)>,
    /// By pod: its owner's position in `counted`.
    of_pod: Vec<Option<u32>>,
}

impl<'a> Owners<'a> {
    fn add(&mut self, pod: &'a Pod, neighbour: Option<&Pod>) {
        let position = match (&pod.owner, neighbour) {
            (None, _) => None,
            (Some(_), Some(n)) if n.owner == pod.owner => self.of_pod.last().copied().flatten(),
            (Some(owner), _) => {
                let entry = self.positions.entry((&pod.namespace, owner));
                Some(*entry.or_insert_with(|| {
                    self.counted.push((&pod.namespace, owner, 0));
                    self.counted.len() as u32 - 1
                }))
            }
        };
        if let Some(position) = position.filter(|_| !pod.is_finished() && pod.deletion.is_none()) {
            self.counted[position as usize].2 += 1;
        }
        self.of_pod.push(position);
    }

    fn describe(self, cluster: &ClusterState, facts: &mut [PodFacts]) {
        let states: Vec<OwnerState> = self
            .counted
            .iter()
            .map(|&(namespace, owner, pods)| owner_state(cluster, namespace, owner, pods))
            .collect();
        for (facts, position) in facts.iter_mut().zip(self.of_pod) {
            facts.owner = position.map_or(OwnerState::Bare, |at| states[at as usize]);
        }
    }
}

fn owner_state(cluster: &ClusterState, namespace: &str, owner: &Owner, pods: u32) -> OwnerState {
    // Hand-written manifests often leave the owner's apiVersion out.
    let built_in = BUILT_IN_OWNERS.iter().any(|&(group, kind)| {
        owner.kind == kind && (owner.api_group == group || owner.api_group.is_empty())
    });
    if !built_in {
        return OwnerState::Custom { pods };
    }
    let key = WorkloadKey::of_owner(namespace, owner);
    match cluster.workloads.get(&key) {
        Some(workload) => OwnerState::BuiltIn {
            replicas: workload.replicas,
            pods,
        },
        None if cluster.unknown_kinds.contains(&owner.kind) => OwnerState::BuiltIn {
            replicas: None,
            pods,
        },
        None => OwnerState::Missing,
    }
}
