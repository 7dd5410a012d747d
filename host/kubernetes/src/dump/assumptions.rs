//! What a dump leaves unsaid, and what is assumed in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ebbtide_model::cluster::WorkloadKey;
use ebbtide_model::text::counted;
use ebbtide_model::{Budget, ClusterState, Pod};

use super::Fault;
use crate::BudgetRule;
use crate::kind::Kind;
use crate::object::{Object, brief};
use crate::store::Store;

/// No nodes is a mistake, unless the input shows a cluster waiting to grow from zero.
pub fn require_nodes(cluster: &ClusterState, has_other_documents: bool) -> Result<(), Fault> {
    let says_something = !cluster.pods.is_empty() || !lacks(cluster, Kind::Node);
    let none_bound = || cluster.pods.iter().all(|pod| pod.node.is_none());
    if !cluster.nodes.is_empty() || (has_other_documents && says_something && none_bound()) {
        return Ok(());
    }
    Err(Fault::new(
        "there are no Nodes in the input; add the output of `kubectl get nodes -o json`",
    ))
}

/// Gives a status to each budget that came without one.
pub fn settle_budgets(store: &Store, cluster: &mut ClusterState) -> Option<String> {
    let mut settled = Vec::new();
    for (position, object) in store.table(Kind::Budget)?.values().enumerate() {
        if let Object::BudgetWithoutStatus(pair) = object {
            let (mut budget, rule) = (pair.0.clone(), pair.1);
            settle(&mut budget, rule, cluster);
            cluster.budgets[position] = Arc::new(budget);
            settled.push(position);
        }
    }
    let first = &cluster.budgets[*settled.first()?];
    Some(format!(
        "{} came without a status, first {}: it was worked out from the pods.",
        counted(settled.len(), "PodDisruptionBudget"),
        brief(&format!("{}/{}", first.namespace, first.name)),
    ))
}

fn settle(budget: &mut Budget, rule: BudgetRule, cluster: &ClusterState) {
    let start = (cluster.pods).partition_point(|pod| pod.namespace < budget.namespace);
    let selector = budget.selector.as_ref();
    let pods = cluster.pods[start..]
        .iter()
        .take_while(|pod| pod.namespace == budget.namespace)
        .filter(|pod| !pod.is_finished() && selector.is_some_and(|s| s.matches(&pod.labels)));
    let (mut selected, mut healthy) = (0, 0);
    let mut by_owner = BTreeMap::<_, u32>::new();
    for pod in pods {
        selected += 1;
        healthy += u32::from(pod.ready && pod.deletion.is_none());
        if let Some(owner) = &pod.owner {
            *by_owner.entry(owner).or_default() += 1;
        }
    }
    let wanted = by_owner.into_iter().map(|(owner, pods)| {
        let workload = cluster.workloads.get(&WorkloadKey {
            namespace: budget.namespace.clone(),
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        });
        workload.and_then(|w| w.replicas).unwrap_or(pods)
    });
    let owners = wanted.fold(0, u32::saturating_add);
    rule.settle(budget, owners, selected, healthy);
}

/// A warning for each absent kind that could have changed the plan, and for stray pods.
pub fn about_gaps(cluster: &ClusterState) -> Vec<String> {
    let absent = Kind::ALL.into_iter().filter(|&kind| lacks(cluster, kind));
    let warn = |kind: Kind| {
        let (name, assumed) = (kind.name(), assumed_without(kind, cluster)?);
        let resource = kind.resource();
        Some(format!(
            "No {name} objects were given, so {assumed} (add `kubectl get {resource}`)."
        ))
    };
    absent.filter_map(warn).chain(strays(cluster)).collect()
}

fn lacks(cluster: &ClusterState, kind: Kind) -> bool {
    cluster.unknown_kinds.contains(kind.name())
}

fn assumed_without(kind: Kind, cluster: &ClusterState) -> Option<&'static str> {
    let any = |test: &dyn Fn(&Pod) -> bool| cluster.pods.iter().any(|pod| test(pod));
    let owns_pods = || any(&|pod| pod.owner.as_ref().is_some_and(|o| o.kind == kind.name()));
    let has_claims = || any(&|pod| !pod.claims.is_empty());
    let selects_namespaces = |pod: &Pod| {
        let mut terms = pod.spec.affinity.iter().chain(&pod.spec.anti_affinity);
        terms.any(|term| term.namespace_selector.is_some())
    };
    let mut claims = cluster.storage.claims.values();
    Some(match kind {
        Kind::Pod => "every node looks empty",
        Kind::Budget => "no budget is taken to limit evictions",
        _ if Kind::OWNERS.contains(&kind) && owns_pods() => {
            "those that own pods are taken to exist"
        }
        Kind::Namespace if any(&selects_namespaces) => "namespaces are taken to have no labels",
        Kind::Claim if has_claims() => "pods with claims cannot be placed",
        Kind::Volume if claims.any(|claim| claim.volume.is_some()) => {
            "pods with bound claims cannot be placed"
        }
        Kind::StorageClass if claims.any(|claim| claim.volume.is_none()) => {
            "pods with unbound claims cannot be placed"
        }
        Kind::CsiNode if has_claims() => "nodes are taken to attach any number of volumes",
        _ => return None,
    })
}

fn strays(cluster: &ClusterState) -> Option<String> {
    let unfinished = cluster.pods.iter().filter(|pod| !pod.is_finished());
    let named = unfinished.filter_map(|pod| pod.node.as_ref());
    let missing: BTreeSet<_> = named.filter(|n| cluster.find_node(n).is_none()).collect();
    let first = brief(missing.first()?);
    let nodes = counted(missing.len(), "node");
    Some(format!(
        "Some pods run on {nodes} not in the input, first {first}: they are left out."
    ))
}
