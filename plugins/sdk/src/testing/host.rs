//! The host's imports, answered from the made-up cluster.

use std::collections::BTreeMap;

use super::{Details, Draft, NOTHING, NOW, WORLD, World};
use crate::bindings::log::Level;
use crate::bindings::types::*;

fn records<T: Copy>(list: fn(&World) -> &Vec<Draft<T>>) -> Vec<T> {
    WORLD.with_borrow(|world| list(world).iter().map(|draft| draft.record).collect())
}

fn details<R>(of: Subject, read: impl FnOnce(&Details) -> R) -> R {
    WORLD.with_borrow(|world| {
        read(match of {
            Subject::Node(id) => &world.nodes[id as usize].details,
            Subject::Pod(id) | Subject::OwnerOf(id) => &world.pods[id as usize].details,
            Subject::Group(id) => &world.groups[id as usize].details,
            Subject::Budget(id) => &world.budgets[id as usize].details,
        })
    })
}

fn pairs(map: &BTreeMap<String, String>) -> Vec<(String, String)> {
    map.clone().into_iter().collect()
}

pub fn log(level: Level, message: &str) {
    eprintln!("{level:?}: {message}");
}

/// The time of the snapshot. It stands still during a loop.
pub fn now() -> Timestamp {
    WORLD.with_borrow(|world| world.now.unwrap_or(NOW))
}

/// When a removal last began or ended well.
pub fn last_progress() -> Option<Timestamp> {
    WORLD.with_borrow(|world| world.last_progress)
}

pub fn flag(name: &str, group: Option<GroupId>) -> Option<FlagValue> {
    let set = |group| WORLD.with_borrow(|world| world.flags.get(&(name.into(), group)).cloned());
    set(group)
        .or_else(|| set(None))
        .or_else(|| default_flag(name))
}

fn default_flag(name: &str) -> Option<FlagValue> {
    Some(match name {
        "scale-down-utilization-threshold" | "scale-down-gpu-utilization-threshold" => {
            FlagValue::Number(0.5)
        }
        "min-replica-count" => FlagValue::Number(0.0),
        "expendable-pods-priority-cutoff" => FlagValue::Number(-10.0),
        "skip-nodes-with-local-storage"
        | "skip-nodes-with-system-pods"
        | "skip-nodes-with-custom-controller-pods" => FlagValue::Boolean(true),
        "blocking-system-pod-distruption-timeout" => FlagValue::Seconds(3600),
        "scale-down-unneeded-time" => FlagValue::Seconds(600),
        "scale-down-unready-time" => FlagValue::Seconds(1200),
        "scan-interval" => FlagValue::Seconds(10),
        _ => return None,
    })
}

pub fn name(of: Subject) -> String {
    details(of, |details| match (of, &details.owner) {
        (Subject::OwnerOf(_), Some(owner)) => owner.name.clone(),
        _ => details.name.clone(),
    })
}

pub fn labels(of: Subject) -> Vec<(String, String)> {
    details(of, |details| pairs(&details.labels))
}

pub fn label(of: Subject, key: &str) -> Option<String> {
    details(of, |details| details.labels.get(key).cloned())
}

pub fn annotations(of: Subject) -> Vec<(String, String)> {
    details(of, |details| pairs(&details.annotations))
}

pub fn annotation(of: Subject, key: &str) -> Option<String> {
    details(of, |details| details.annotations.get(key).cloned())
}

pub fn quantities(of: Subject) -> Vec<(String, i64)> {
    let amounts = match of {
        Subject::Node(id) => get_node(id).allocatable,
        Subject::Pod(id) => get_pod(id).requests,
        _ => NOTHING,
    };
    let all = [
        ("cpu".into(), amounts.cpu_millis),
        ("memory".into(), amounts.memory_bytes),
    ];
    all.into_iter().filter(|(_, amount)| *amount != 0).collect()
}

/// Every node, managed or not.
pub fn nodes() -> Vec<Node> {
    records(|world| &world.nodes)
}

pub fn get_node(id: NodeId) -> Node {
    WORLD.with_borrow(|world| world.nodes[id as usize].record)
}

pub fn node_zone(node: NodeId) -> String {
    details(Subject::Node(node), |details| details.zone.clone())
}

pub fn node_taints(node: NodeId) -> Vec<Taint> {
    details(Subject::Node(node), |details| details.taints.clone())
}

pub fn pods_on(node: NodeId) -> Vec<Pod> {
    let mut pods = records(|world| &world.pods);
    pods.retain(|pod| pod.node == Some(node));
    pods
}

pub fn pods_annotated(node: NodeId, key: &str) -> Vec<(Pod, String)> {
    let with_value = |pod: Pod| Some((pod, pod.annotation(key)?));
    pods_on(node).into_iter().filter_map(with_value).collect()
}

pub fn pod_outlines(node: NodeId) -> Vec<PodOutline> {
    let outline = |pod: Pod| PodOutline {
        id: pod.id,
        traits: u32::from(pod.ready)
            | u32::from(pod.in_kube_system) << 1
            | u32::from(pod.local_volume_count > 0) << 2
            | u32::from(pod.ownership == Ownership::BuiltIn) << 3
            | u32::from(pod.owner_replicas.is_some()) << 4
            | u32::from(pod.budget_count > 0) << 5
            | u32::from(pod.budget_count > 1) << 6,
        owner_replicas: pod.owner_replicas.unwrap_or(0),
        budget: pod.budget.unwrap_or(0),
    };
    pods_on(node).into_iter().map(outline).collect()
}

pub fn get_pod(id: PodId) -> Pod {
    WORLD.with_borrow(|world| world.pods[id as usize].record)
}

pub fn pod_namespace(pod: PodId) -> String {
    details(Subject::Pod(pod), |details| details.namespace.clone())
}

pub fn namespace_labels(pod: PodId) -> Vec<(String, String)> {
    details(Subject::Pod(pod), |details| {
        pairs(&details.namespace_labels)
    })
}

pub fn pod_owner(pod: PodId) -> Option<Owner> {
    details(Subject::Pod(pod), |details| details.owner.clone())
}

pub fn local_volumes(pod: PodId) -> Vec<LocalVolume> {
    details(Subject::Pod(pod), |details| details.volumes.clone())
}

pub fn spread_constraints(pod: PodId) -> Vec<SpreadConstraint> {
    details(Subject::Pod(pod), |details| details.spread.clone())
}

pub fn budgets(pod: PodId) -> Vec<Budget> {
    details(Subject::Pod(pod), |details| details.budgets.clone())
}

pub fn get_budget(id: BudgetId) -> Budget {
    WORLD.with_borrow(|world| world.budgets[id as usize].record)
}

/// Every managed group.
pub fn groups() -> Vec<Group> {
    records(|world| &world.groups)
}

pub fn get_group(id: GroupId) -> Group {
    WORLD.with_borrow(|world| world.groups[id as usize].record)
}

pub fn group_zones(group: GroupId) -> Vec<ZoneTotals> {
    let mut members = nodes();
    members.retain(|node| node.group == Some(group));
    members.sort_by_key(Node::zone);
    let totals = |nodes: &[Node]| {
        let in_state = |state| nodes.iter().filter(move |node| node.state == state);
        let sum = |of: fn(&Node) -> Resources| Resources {
            cpu_millis: in_state(NodeState::Ready).map(|n| of(n).cpu_millis).sum(),
            memory_bytes: in_state(NodeState::Ready).map(|n| of(n).memory_bytes).sum(),
        };
        ZoneTotals {
            zone: nodes[0].zone(),
            ready: in_state(NodeState::Ready).count() as u32,
            starting: in_state(NodeState::Starting).count() as u32,
            unready: in_state(NodeState::Unready).count() as u32,
            leaving: in_state(NodeState::Leaving).count() as u32,
            allocatable: sum(|node| node.allocatable),
            requested: sum(|node| node.requested),
        }
    };
    members
        .chunk_by(|a, b| a.zone() == b.zone())
        .map(totals)
        .collect()
}

pub fn group_removals(group: GroupId) -> Vec<Timestamp> {
    details(Subject::Group(group), |details| details.removals.clone())
}
