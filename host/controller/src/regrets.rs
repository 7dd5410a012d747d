//! Remembers workloads whose move made a group grow again.
//!
//! The simulation shows that every pod has a place, but the scheduler may give the only place
//! for one pod to another. It would do so every time, and the new node would be drained in turn.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::cluster::WorkloadKey;
use ebbtide_model::plan::Outcome;
use ebbtide_model::{ClusterState, Name, Pod, Reason, Timestamp, duration};
use ebbtide_planner::Planned;

/// How long after a drain began a scale-up may still be its doing.
const AFTERMATH: Duration = Duration::from_mins(15);
const FIRST_HOLD: Duration = Duration::from_mins(30);
const MAX_DOUBLINGS: u32 = 5;
/// How long after a hold a repeat still doubles it.
const GRUDGE: Duration = Duration::from_hours(24);

#[derive(Default)]
pub struct Regrets(BTreeMap<WorkloadKey, Moved>);

struct Moved {
    at: Timestamp,
    /// Once this changes, so has the load, and the record proves nothing.
    replicas: u32,
    held_until: Option<Timestamp>,
    doublings: u32,
}

impl Regrets {
    pub fn learn(&mut self, planned: &Planned) {
        let (cluster, now) = (&*planned.facts.cluster, planned.facts.now);
        self.0.retain(|key, moved| {
            let is_recent = |at, limit| duration::since(at, now) < limit;
            replicas(cluster, key) == Some(moved.replicas)
                && (is_recent(moved.at, AFTERMATH)
                    || moved.held_until.is_some_and(|at| is_recent(at, GRUDGE)))
        });
        if !self.0.is_empty() {
            self.note_growth(planned);
        }
        for (pod, _) in planned.actions.removals.iter().flat_map(|r| &r.moves) {
            if let Some(key) = workload_of(cluster.pod(*pod))
                && let Some(replicas) = replicas(cluster, &key)
            {
                let first = Moved {
                    at: now,
                    replicas,
                    held_until: None,
                    doublings: 0,
                };
                self.0.entry(key).or_insert(first).at = now;
            }
        }
    }

    fn note_growth(&mut self, planned: &Planned) {
        let now = planned.facts.now;
        let served = (planned.plan.pending_pods.iter())
            .filter(|pending| pending.outcome == Outcome::ScaleUp)
            .filter_map(|pending| planned.facts.cluster.find_pod(&pending.pod));
        for pod in served {
            if let Some(moved) = workload_of(pod).and_then(|key| self.0.get_mut(&key))
                && pod.created.as_second() >= moved.at.as_second()
                && duration::since(moved.at, now) < AFTERMATH
                && moved.held_until.is_none_or(|until| until <= moved.at)
            {
                moved.held_until = Some(duration::after(now, FIRST_HOLD * (1 << moved.doublings)));
                moved.doublings = MAX_DOUBLINGS.min(moved.doublings + 1);
            }
        }
    }

    /// The nodes that must not be drained for now, by name.
    pub fn held_nodes(&self, cluster: &ClusterState, now: Timestamp) -> BTreeMap<Name, Reason> {
        let hold = |moved: &Moved| moved.held_until.filter(|&until| until > now);
        let mut nodes = BTreeMap::new();
        if self.0.values().all(|moved| hold(moved).is_none()) {
            return nodes;
        }
        for pod in cluster.pods.iter().filter(|pod| !pod.is_finished()) {
            if let Some(node) = &pod.node
                && let Some(until) = workload_of(pod).and_then(|key| hold(self.0.get(&key)?))
            {
                nodes.entry(node.clone()).or_insert_with(|| {
                    let message = format!(
                        "when {} was last moved, the scheduler left it in need of a new node, so \
                         it stays put until {until:.0}, or until it is scaled",
                        pod.workload()
                    );
                    Reason::host("MoveCausedGrowth", pod.workload(), message)
                });
            }
        }
        nodes
    }
}

fn workload_of(pod: &Pod) -> Option<WorkloadKey> {
    Some(WorkloadKey::of_owner(&pod.namespace, pod.owner.as_ref()?))
}

fn replicas(cluster: &ClusterState, key: &WorkloadKey) -> Option<u32> {
    cluster.workloads.get(key)?.replicas
}
