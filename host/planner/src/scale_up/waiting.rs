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
    pub key: ClassKey,
}

/// What a group needs to know of a class to say whether it serves it.
#[derive(Clone, Copy)]
pub struct ClassKey {
    /// The class's position in each source's `prospects`.
    pub id: usize,
    /// When the first of its pods was created.
    pub oldest: Timestamp,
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
                key: ClassKey {
                    id: classes.len(),
                    oldest: pod.created,
                },
            });
            classes.len() - 1
        });
        let class = &mut classes[position];
        class.pods.push(id);
        class.key.oldest = class.key.oldest.min(pod.created);
    }
    classes.sort_by_key(|class| Reverse((class.spec.priority, class.spec.requests.size())));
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
}
