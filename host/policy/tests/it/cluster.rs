//! Hand-built facts.

use std::sync::Arc;

use ebbtide_model::plan::NodeState;
use ebbtide_model::pod::{Owner, Phase};
use ebbtide_model::policy::{Facts, GroupFacts, NodeFacts, OwnerState, PodFacts};
use ebbtide_model::{Budget, ClusterState, Group, Node, NodeId, Pod, PodId, Resources, Timestamp};

pub const NOW: Timestamp = Timestamp::constant(1_767_614_400, 0);

/// Nodes `n0`, `n1`, … of the group `web`, alternating between two zones and a fifth used.
/// Each has pods `default/n0-0`, … of one ReplicaSet, under the budget `web`, which allows one.
pub fn facts(nodes: u32, pods_each: u32, change: impl Fn(&mut Pod)) -> Facts {
    let owner = Owner {
        api_group: "apps".into(),
        kind: "ReplicaSet".into(),
        name: "web".into(),
    };
    let replica = Pod {
        namespace: "default".into(),
        owner: Some(Arc::new(owner)),
        phase: Phase::Running,
        ready: true,
        ..Pod::default()
    };
    let budget = Budget {
        namespace: "default".into(),
        name: "web".into(),
        disruptions_allowed: 1,
        observed: true,
        ..Budget::default()
    };
    let mut cluster = ClusterState {
        budgets: vec![Arc::new(budget)],
        ..ClusterState::default()
    };
    let (mut node_facts, mut pod_facts) = (Vec::new(), Vec::new());
    for n in 0..nodes {
        cluster.nodes.push(Arc::new(Node {
            name: format!("n{n}").into(),
            ..Node::default()
        }));
        node_facts.push(NodeFacts {
            group: Some(0),
            zone: ["a", "b"][n as usize % 2].into(),
            state: NodeState::Ready,
            utilization: 0.2,
            has_gpu: false,
            requested: Resources::default(),
            pods: (0..pods_each).map(|p| PodId(p * nodes + n)).collect(),
            unneeded_since: None,
        });
    }
    // As in a real snapshot, a node's pods are far apart.
    for (p, n) in (0..pods_each).flat_map(|p| (0..nodes).map(move |n| (p, n))) {
        let mut pod = Pod {
            name: format!("n{n}-{p}").into(),
            ..replica.clone()
        };
        change(&mut pod);
        let owner = match pod.owner {
            Some(_) => OwnerState::BuiltIn {
                replicas: Some(nodes * pods_each),
                pods: nodes * pods_each,
            },
            None => OwnerState::Bare,
        };
        cluster.pods.push(Arc::new(pod));
        pod_facts.push(PodFacts {
            node: Some(NodeId(n)),
            owner,
            expendable: false,
            budgets: 0..1,
            twin: PodId(pod_facts.len() as u32),
        });
    }
    Facts {
        now: NOW,
        settings: Arc::default(),
        cluster: Arc::new(cluster),
        groups: Arc::new([Group {
            name: "web".into(),
            max: nodes,
            desired: nodes,
            ..Group::default()
        }]),
        group_facts: vec![GroupFacts::default()],
        nodes: node_facts,
        pods: pod_facts,
        pod_budgets: vec![0],
        budget_spent_by_us: vec![0],
        last_progress: None,
    }
}

/// Three nodes with a pod each. That on `n1` is not safe to evict.
pub fn three_nodes() -> Facts {
    facts(3, 1, |pod| {
        if pod.name == "n1-0" {
            let key = "cluster-autoscaler.kubernetes.io/safe-to-evict";
            pod.annotations = pod.annotations.with(key, Some("false"));
        }
    })
}
