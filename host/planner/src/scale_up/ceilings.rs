//! What is left under the cluster-wide limits on nodes, cores and memory.

use ebbtide_model::Node;
use ebbtide_model::settings::Limits;

/// Each of these is parallel to [`FLAGS`].
type Amounts = [i64; 3];

const FLAGS: [&str; 3] = ["--max-nodes-total", "--cores-total", "--memory-total"];

#[derive(Clone)]
pub struct Ceilings {
    left: Amounts,
}

impl Ceilings {
    pub fn new(limits: &Limits) -> Self {
        let left = [
            limits.max_nodes.map_or(i64::MAX, i64::from),
            limits.cores.end().saturating_mul(1000),
            limits.memory_gib.end().saturating_mul(1 << 30),
        ];
        Self { left }
    }

    /// Counts nodes like this one. Of a node of unknown size, only the node counts.
    pub fn spend(&mut self, node: Option<&Node>, count: u32) {
        for (left, cost) in self.left.iter_mut().zip(cost(node)) {
            *left = left.saturating_sub(cost.saturating_mul(count.into()));
        }
    }

    /// How many more such nodes there may be, and the flag that says so.
    pub fn room_for(&self, node: Option<&Node>) -> (u32, &'static str) {
        let cost = cost(node);
        let room = |at: usize| {
            let nodes = self.left[at].checked_div(cost[at]).unwrap_or(i64::MAX);
            (nodes.clamp(0, u32::MAX.into()) as u32, FLAGS[at])
        };
        room(0).min(room(1)).min(room(2))
    }
}

fn cost(node: Option<&Node>) -> Amounts {
    let size = |name| node.map_or(0, |n| n.capacity.get(name).max(n.allocatable.get(name)));
    [1, size("cpu").max(0), size("memory").max(0)]
}
