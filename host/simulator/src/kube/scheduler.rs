//! The scheduler: filter, score, preempt, and bind, at once or late.

use std::cmp::Reverse;
use std::sync::Arc;

use ebbtide_model::{Name, Pod, TaintEffect};

use super::fit::{Host, Layout, tolerates};
use super::{Key, Kube, key_of};

enum Choice {
    Bind(Name),
    /// The pod gets this node once these others have left it.
    Preempt(Name, Vec<Key>),
    Nowhere,
}

impl Kube {
    pub(super) fn schedule(&mut self) {
        for (key, choice) in self.choose_places() {
            match choice {
                Choice::Bind(node) if self.bind_delay.is_zero() => self.bind(&key, node),
                Choice::Bind(node) => {
                    if let Some(entry) = self.pods.get_mut(&key) {
                        (entry.assumed, entry.due) = (Some(node), Some(self.now + self.bind_delay));
                    }
                }
                Choice::Preempt(node, victims) => {
                    self.refuse(&key, Some(node));
                    victims
                        .iter()
                        .for_each(|victim| self.delete_pod(victim, None));
                }
                Choice::Nowhere => self.refuse(&key, None),
            }
        }
    }

    fn refuse(&mut self, key: &Key, nominated: Option<Name>) {
        let is_news = |pod: &Pod| !pod.unschedulable || pod.nominated_node != nominated;
        if let Some(entry) = self.pods.get_mut(key).filter(|entry| is_news(&entry.pod)) {
            let pod = Arc::make_mut(&mut entry.pod);
            self.turned_unschedulable |= !pod.unschedulable;
            (pod.unschedulable, pod.nominated_node) = (true, nominated);
            self.touch();
        }
    }

    fn choose_places(&mut self) -> Vec<(Key, Choice)> {
        let waiting = self.pods.values().filter(|entry| entry.host().is_none());
        let mut queue: Vec<&Pod> = waiting.map(|entry| &*entry.pod).collect();
        queue.retain(|pod| !pod.spec.gated && pod.spec.scheduler.is_empty());
        if queue.is_empty() {
            return Vec::new();
        }
        queue.sort_by_key(|pod| {
            (
                Reverse(pod.spec.priority),
                pod.nominated_node.is_none(),
                pod.created,
            )
        });
        let placed = self.pods.values();
        let mut layout = Layout::new(
            self.nodes.values().map(|entry| &*entry.node),
            placed.filter_map(|entry| Some((&*entry.pod, entry.host()?))),
        );
        let mut choices = Vec::new();
        let mut just_refused: Option<&Pod> = None;
        for pod in queue {
            let choice = match just_refused {
                Some(twin) if Arc::ptr_eq(&twin.spec, &pod.spec) => Choice::Nowhere,
                _ => choose(&mut layout, pod, &mut self.rng),
            };
            just_refused = matches!(choice, Choice::Nowhere).then_some(pod);
            choices.push((key_of(pod), choice));
        }
        choices
    }
}

/// Also books the place, so that the pods that come after see it taken.
fn choose<'a>(layout: &mut Layout<'a>, pod: &'a Pod, rng: &mut fastrand::Rng) -> Choice {
    let places = layout.places_for(pod).into_iter();
    if let Some(at) = places.max_by_key(|&at| (score(&layout.hosts[at], pod), rng.u32(..))) {
        layout.hosts[at].pods.push(pod);
        return Choice::Bind(layout.hosts[at].node.name.clone());
    }
    let hosts = (0..layout.hosts.len()).filter(|_| !pod.spec.never_preempts);
    let options = hosts.filter_map(|at| Some((victims(layout, at, pod)?, at)));
    let Some((victims, at)) = options.min_by_key(|(victims, _)| victims.len()) else {
        return Choice::Nowhere;
    };
    layout.hosts[at].pods.push(pod);
    Choice::Preempt(layout.hosts[at].node.name.clone(), victims)
}

/// The pods that have yet to be deleted for `pod` to fit on this host, if any would do.
fn victims(layout: &mut Layout, at: usize, pod: &Pod) -> Option<Vec<Key>> {
    let all = layout.hosts[at].pods.clone();
    let mut weaker = all.clone();
    weaker.retain(|other| other.spec.priority < pod.spec.priority);
    weaker.sort_by_key(|other| (other.deletion.is_none(), other.spec.priority));
    let enough = weaker.iter().position(|victim| {
        layout.hosts[at]
            .pods
            .retain(|other| other.uid != victim.uid);
        layout.places_for(pod).contains(&at)
    });
    layout.hosts[at].pods = all;
    let living = weaker[..=enough?]
        .iter()
        .filter(|victim| victim.deletion.is_none());
    Some(living.map(|victim| key_of(victim)).collect())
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
