//! The scheduler: filter, score, and bind, at once or late. It does not preempt.

use std::cmp::Reverse;
use std::sync::Arc;

use ebbtide_model::{Name, Pod, TaintEffect};

use super::fit::{Host, Layout, tolerates};
use super::{Key, Kube, key_of};

impl Kube {
    pub(super) fn schedule(&mut self) {
        for (key, place) in self.choose_places() {
            let Some(entry) = self.pods.get_mut(&key) else {
                continue;
            };
            match place {
                Some(node) if self.bind_delay.is_zero() => self.bind(&key, node),
                Some(node) => {
                    entry.assumed = Some(node);
                    entry.due = Some(self.now + self.bind_delay);
                }
                None if entry.pod.unschedulable => {}
                None => {
                    Arc::make_mut(&mut entry.pod).unschedulable = true;
                    self.last_unschedulable = Some(self.now);
                    self.touch();
                }
            }
        }
    }

    fn choose_places(&mut self) -> Vec<(Key, Option<Name>)> {
        let waiting = self.pods.values().filter(|entry| entry.host().is_none());
        let mut queue: Vec<&Pod> = waiting.map(|entry| &*entry.pod).collect();
        queue.retain(|pod| !pod.spec.gated && pod.spec.scheduler.is_empty());
        if queue.is_empty() {
            return Vec::new();
        }
        queue.sort_by_key(|pod| (Reverse(pod.spec.priority), pod.created));
        let placed = self.pods.values();
        let mut layout = Layout::new(
            self.nodes.values().map(|entry| &*entry.node),
            placed.filter_map(|entry| Some((&*entry.pod, entry.host()?))),
        );
        let mut choices = Vec::new();
        let mut just_refused: Option<&Pod> = None;
        for pod in queue {
            let is_twin = just_refused.is_some_and(|other| Arc::ptr_eq(&other.spec, &pod.spec));
            let places = if is_twin {
                Vec::new()
            } else {
                layout.places_for(pod)
            };
            let ranked = places.into_iter();
            let best = ranked.max_by_key(|&at| (score(&layout.hosts[at], pod), self.rng.u32(..)));
            just_refused = best.is_none().then_some(pod);
            let node = best.map(|at| {
                layout.hosts[at].pods.push(pod);
                layout.hosts[at].node.name.clone()
            });
            choices.push((key_of(pod), node));
        }
        choices
    }
}

/// Fewest untolerated `PreferNoSchedule` taints, then least allocated, in per cent.
fn score(host: &Host, pod: &Pod) -> (Reverse<usize>, i64) {
    let taints = host.node.taints.iter();
    let shunned =
        taints.filter(|t| t.effect == TaintEffect::PreferNoSchedule && !tolerates(pod, t));
    let free_share = |resource| {
        let free = host
            .free(resource)
            .saturating_sub(pod.spec.requests.get(resource));
        free.saturating_mul(100) / host.node.allocatable.get(resource).max(1)
    };
    let free = free_share("cpu").saturating_add(free_share("memory"));
    (Reverse(shunned.count()), free)
}
