//! What a group would give if it were chosen, for the expanders to compare.
//!
//! This is first-fit decreasing by arithmetic on requests, whole classes at a time, so that
//! every group can be weighed for every choice. Only the winner's nodes are then packed
//! pod by pod, under all the filters, and that count is the one asked of AWS.

use ebbtide_model::{Pod, Resources, keys};
use ebbtide_scheduling::Placement;

use super::template::{Template, take};
use super::waiting::Class;

/// Only this many kinds of part-filled node are looked at again, which bounds the work
/// when thousands of pods all differ in size.
const OPEN_RUNS: usize = 32;

pub struct Estimate {
    pub nodes: i64,
    pub pods: i64,
    /// The unused share of the new nodes' CPU plus that of their memory.
    pub waste: f64,
}

/// Nodes that are filled alike.
struct Run {
    nodes: i64,
    free: Resources,
}

/// `None` if it would place no pod.
pub fn estimate<'c>(
    placement: &Placement,
    template: &Template,
    classes: impl Iterator<Item = &'c Class>,
    headroom: u32,
) -> Option<Estimate> {
    let mut runs: Vec<Run> = Vec::new();
    let mut unopened = Run {
        nodes: headroom.into(),
        free: template.free.clone(),
    };
    let (mut pods, mut cpu, mut memory) = (0, 0.0, 0.0);
    for class in classes {
        let pod = placement.pod(*class.pods.first()?);
        let mut left = class.pods.len() as i64;
        let mut filled = Vec::new();
        let most = if needs_own_node(pod) { 1 } else { left };
        for run in runs.iter_mut().chain([&mut unopened]) {
            left -= run.fill(&pod.spec.requests, left, most, &mut filled);
        }
        runs.append(&mut filled);
        runs.retain(|run| run.nodes > 0 && run.free.pods > 0);
        runs.drain(..runs.len().saturating_sub(OPEN_RUNS));

        let placed = class.pods.len() as i64 - left;
        pods += placed;
        cpu += placed as f64 * pod.spec.requests.cpu_millis as f64;
        memory += placed as f64 * pod.spec.requests.memory_bytes as f64;
    }
    let nodes = i64::from(headroom) - unopened.nodes;
    let node = template.node();
    let unused = |used: f64, name: &str| {
        let size = node
            .capacity
            .get(name)
            .max(node.allocatable.get(name))
            .max(1);
        1.0 - used / (nodes as f64 * size as f64)
    };
    (pods > 0).then(|| Estimate {
        nodes,
        pods,
        waste: unused(cpu, "cpu") + unused(memory, "memory"),
    })
}

impl Run {
    /// Puts up to `pods` pods, at most `most` each, on these nodes. The nodes that take any
    /// move to `filled`. Returns how many were placed.
    fn fill(&mut self, requests: &Resources, pods: i64, most: i64, filled: &mut Vec<Run>) -> i64 {
        if pods == 0 || self.free.cpu_millis < requests.cpu_millis {
            return 0;
        }
        let room = requests
            .iter()
            .map(|(name, amount)| self.free.get(name) / amount);
        let each = room.fold(most.min(self.free.pods), i64::min);
        if each <= 0 {
            return 0;
        }
        let mut placed = 0;
        for (nodes, each) in [(pods / each, each), (1, pods % each)] {
            let nodes = nodes.min(self.nodes);
            if nodes > 0 && each > 0 {
                let mut free = self.free.clone();
                take(&mut free, requests, each);
                filled.push(Run { nodes, free });
                self.nodes -= nodes;
                placed += nodes * each;
            }
        }
        placed
    }
}

/// Whether two replicas cannot share a node.
fn needs_own_node(pod: &Pod) -> bool {
    let mut by_host = (pod.spec.anti_affinity.iter()).filter(|t| t.topology_key == keys::HOSTNAME);
    !pod.spec.host_ports.is_empty()
        || by_host.any(|term| {
            term.selector
                .as_ref()
                .is_some_and(|s| s.matches(&pod.labels))
        })
}
