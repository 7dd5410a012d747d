//! The capacity of a set of nodes, and what their pods ask of it.

use ebbtide_sdk::{Node, NodeId, NodeState, Resources};

pub const RESOURCES: [&str; 3] = ["CPU", "memory", "GPUs"];
const GPU: &str = "nvidia.com/gpu";

/// In the order of [`RESOURCES`].
type Amounts = [u64; 3];

#[derive(Default)]
pub struct Pool {
    /// What each node that takes pods has for them, beside its DaemonSet and mirror pods.
    pub rooms: Vec<(NodeId, Amounts)>,
    /// Includes the pods of nodes that take no more, since they are bound to move.
    pub load: Amounts,
}

impl Pool {
    pub fn add(&mut self, node: &Node) {
        let measure = |resources: Resources, quantities: &dyn Fn() -> Vec<(String, i64)>| {
            let gpus = node
                .has_gpu
                .then(quantities)
                .into_iter()
                .flatten()
                .find(|(name, _)| name == GPU);
            [
                resources.cpu_millis,
                resources.memory_bytes,
                gpus.map_or(0, |(_, count)| count),
            ]
            .map(|amount| amount.max(0) as u64)
        };
        let mut overhead = measure(node.requested, &Vec::new);
        for pod in node.pods() {
            let requests = measure(pod.requests, &|| pod.quantities());
            overhead = combine(overhead, requests, u64::saturating_sub);
            if !pod.expendable && !pod.is_terminating() {
                self.load = combine(self.load, requests, u64::saturating_add);
            }
        }
        if node.state == NodeState::Ready && !node.cordoned {
            let allocatable = measure(node.allocatable, &|| node.quantities());
            self.rooms
                .push((node.id, combine(allocatable, overhead, u64::saturating_sub)));
        }
    }

    pub fn room(&self, resource: usize) -> u128 {
        self.rooms
            .iter()
            .map(|(_, room)| u128::from(room[resource]))
            .sum()
    }
}

fn combine(a: Amounts, b: Amounts, with: fn(u64, u64) -> u64) -> Amounts {
    std::array::from_fn(|resource| with(a[resource], b[resource]))
}
