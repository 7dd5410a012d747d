//! Pods that wait for a place, in classes that any one node type treats alike.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use ebbtide_model::{ClusterState, Pod, PodId, PodSpec, Timestamp};

/// Pods with one spec and the same claims. Their labels may differ.
#[derive(Clone)]
pub struct Class {
    /// Those still without a place.
    pub pods: Vec<PodId>,
    pub spec: Arc<PodSpec>,
    pub standing: Standing,
}

/// What a group needs to know of a class to say whether it serves it.
#[derive(Clone, Copy)]
pub struct Standing {
    /// The class's position in each source's `hosts`.
    pub id: usize,
    pub oldest: Timestamp,
    pub newest: Timestamp,
}

/// In the order of first-fit decreasing, after priority.
pub fn classes(cluster: &ClusterState, mut pods: Vec<PodId>) -> Vec<Class> {
    pods.sort_unstable();
    let mut classes = Vec::new();
    let mut positions = HashMap::new();
    for id in pods {
        let pod = cluster.pod(id);
        let claims = (!pod.claims.is_empty()).then_some((&pod.namespace, &pod.claims));
        let position = *positions.entry((&pod.spec, claims)).or_insert_with(|| {
            classes.push(Class {
                pods: Vec::new(),
                spec: pod.spec.clone(),
                standing: Standing {
                    id: classes.len(),
                    oldest: pod.created,
                    newest: pod.created,
                },
            });
            classes.len() - 1
        });
        let class = &mut classes[position];
        class.pods.push(id);
        let standing = &mut class.standing;
        standing.oldest = standing.oldest.min(pod.created);
        standing.newest = standing.newest.max(pod.created);
    }
    classes.sort_by_key(|class| Reverse((class.spec.priority, class.size())));
    classes
}

impl Class {
    /// Offers each pod a place, and drops those that take one. Once a pod is refused, the
    /// replicas next to it are not asked. True if any was placed.
    pub fn offer(&mut self, cluster: &ClusterState, mut place: impl FnMut(PodId) -> bool) -> bool {
        let before = self.pods.len();
        let mut refused: Option<&Pod> = None;
        self.pods.retain(|&id| {
            let pod = cluster.pod(id);
            let is_replica = |of: &Pod| of.namespace == pod.namespace && of.labels == pod.labels;
            if refused.is_some_and(is_replica) {
                return true;
            }
            refused = (!place(id)).then_some(pod);
            refused.is_some()
        });
        self.pods.len() < before
    }

    /// In millicores, counting 4 GiB as a core as general-purpose instances do.
    fn size(&self) -> i64 {
        const BYTES_PER_MILLICORE: i64 = (4 << 30) / 1000;
        let requests = &self.spec.requests;
        (requests.cpu_millis).saturating_add(requests.memory_bytes / BYTES_PER_MILLICORE)
    }
}
