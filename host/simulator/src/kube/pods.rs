//! A pod's life: created, bound, started, perhaps finished, and deleted with grace.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::pod::Phase;
use ebbtide_model::{Name, Pod, duration};

use super::{Key, Kube, key_of};
use crate::time::timestamp;

const DEFAULT_GRACE_SECONDS: u32 = 30;

#[derive(Clone, Debug)]
pub struct PodTemplate {
    pub pod: Arc<Pod>,
    pub timing: Timing,
}

/// What the containers do, which a manifest does not say.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// From binding to Ready.
    pub start: Duration,
    /// From Ready to Succeeded; `None` runs for ever.
    pub run: Option<Duration>,
    /// From deletion to exit, if the grace period allows.
    pub stop: Duration,
}

#[derive(Clone, Debug)]
pub struct PodEntry {
    pub pod: Arc<Pod>,
    pub bound_at: Duration,
    pub(super) timing: Timing,
    /// The node that the scheduler has chosen but not yet bound it to.
    pub(super) assumed: Option<Name>,
    /// When its next step comes.
    pub(super) due: Option<Duration>,
}

impl PodEntry {
    /// Where the scheduler counts it.
    pub(super) fn host(&self) -> Option<&Name> {
        self.pod.node.as_ref().or(self.assumed.as_ref())
    }

    pub fn is_active(&self) -> bool {
        !self.pod.is_finished() && self.pod.deletion.is_none()
    }
}

impl Kube {
    pub fn pods(&self) -> impl Iterator<Item = &PodEntry> {
        self.pods.values()
    }

    pub fn pods_on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a PodEntry> {
        self.pods()
            .filter(move |entry| entry.pod.node.as_deref() == Some(node))
    }

    /// The pod with this name and UID, if it still exists.
    pub fn find_pod(&self, pod: &Pod) -> Option<&PodEntry> {
        let entry = self.pods.get(&key_of(pod));
        entry.filter(|entry| entry.pod.uid == pod.uid)
    }

    /// How long each pod waited for a node, or has waited so far.
    pub fn waits(&self) -> impl Iterator<Item = Duration> {
        let waiting = self.pods().filter(|entry| entry.pod.node.is_none());
        let so_far = waiting.map(|entry| self.age(&entry.pod));
        self.waits.iter().copied().chain(so_far)
    }

    pub fn set_pods_stuck(&mut self, stuck: bool) {
        if std::mem::replace(&mut self.pods_are_stuck, stuck) != stuck {
            self.resume_terminations();
        }
    }

    /// Makes every bound pod Ready, as at the start of a scenario.
    pub fn start_all_pods(&mut self) {
        let bound = self.pods().filter(|entry| entry.pod.node.is_some());
        for key in bound.map(|entry| key_of(&entry.pod)).collect::<Vec<_>>() {
            self.start(&key);
        }
    }

    pub(super) fn create_pod(&mut self, template: &PodTemplate, name: Name, node: Option<Name>) {
        let pod = Pod {
            name,
            uid: self.next_serial(),
            created: timestamp(self.now),
            node: None,
            ..Pod::clone(&template.pod)
        };
        let key = key_of(&pod);
        let entry = PodEntry {
            pod: Arc::new(pod),
            bound_at: Duration::MAX,
            timing: template.timing,
            assumed: None,
            due: None,
        };
        self.pods.insert(key.clone(), entry);
        self.touch();
        if let Some(node) = node.or_else(|| template.pod.node.clone()) {
            self.bind(&key, node);
        }
    }

    pub(super) fn bind(&mut self, key: &Key, node: Name) {
        let now = self.now;
        let exists = self.nodes.contains_key(&node);
        let Some(entry) = self.edit_pod(key) else {
            return;
        };
        (entry.assumed, entry.due) = (None, None);
        if exists {
            (entry.bound_at, entry.due) = (now, Some(now + entry.timing.start));
            let pod = Arc::make_mut(&mut entry.pod);
            (pod.node, pod.nominated_node, pod.unschedulable) = (Some(node), None, false);
            let waited = duration::since(pod.created, timestamp(now));
            self.waits.push(waited);
        }
    }

    /// Begins a graceful deletion. `grace` overrides the pod's own period.
    pub(super) fn delete_pod(&mut self, key: &Key, grace: Option<u32>) {
        let now = self.now;
        let Some(entry) = self.edit_pod(key) else {
            return;
        };
        if entry.pod.node.is_none() || entry.pod.is_finished() {
            return self.forget_pod(key);
        }
        let seconds = grace.or(entry.pod.spec.grace_seconds);
        let grace = Duration::from_secs(seconds.unwrap_or(DEFAULT_GRACE_SECONDS).into());
        let deadline = timestamp(now + grace);
        if entry.pod.deletion.is_none_or(|earlier| deadline < earlier) {
            entry.due = Some(now + entry.timing.stop.min(grace));
            Arc::make_mut(&mut entry.pod).deletion = Some(deadline);
        }
    }

    pub(super) fn forget_pod(&mut self, key: &Key) {
        if let Some(entry) = self.pods.remove(key).filter(|e| e.pod.node.is_none()) {
            self.waits.push(self.age(&entry.pod));
        }
        self.touch();
    }

    pub(super) fn run_kubelets(&mut self) {
        let due = self
            .pods()
            .filter(|e| e.due.is_some_and(|due| due <= self.now));
        for key in due.map(|entry| key_of(&entry.pod)).collect::<Vec<_>>() {
            let Some(entry) = self.pods.get_mut(&key) else {
                continue;
            };
            entry.due = None;
            let (pod, assumed) = (entry.pod.clone(), entry.assumed.clone());
            match (&pod.node, assumed) {
                (_, Some(node)) => self.bind(&key, node),
                (Some(node), _) if !self.has_kubelet(node) => {}
                _ if pod.deletion.is_some() && self.pods_are_stuck => {}
                _ if pod.deletion.is_some() => self.forget_pod(&key),
                _ if pod.ready => self.finish(&key),
                _ => self.start(&key),
            }
        }
    }

    /// Gives the terminating pods that were held up another chance to go.
    pub(super) fn resume_terminations(&mut self) {
        let held_up = self.pods.values_mut();
        for entry in held_up.filter(|e| e.pod.deletion.is_some() && e.due.is_none()) {
            entry.due = Some(self.now);
        }
        self.next_due = self.now;
    }

    fn start(&mut self, key: &Key) {
        let now = self.now;
        if let Some(entry) = self.edit_pod(key) {
            entry.due = entry.timing.run.map(|run| now + run);
            let pod = Arc::make_mut(&mut entry.pod);
            (pod.phase, pod.ready) = (Phase::Running, true);
        }
    }

    fn finish(&mut self, key: &Key) {
        if let Some(entry) = self.edit_pod(key) {
            let pod = Arc::make_mut(&mut entry.pod);
            (pod.phase, pod.ready) = (Phase::Succeeded, false);
            if let Some(owner) = pod.owner.clone() {
                self.count_completion(&(key.0.clone(), owner.name.clone()));
            }
        }
    }

    fn edit_pod(&mut self, key: &Key) -> Option<&mut PodEntry> {
        let entry = self.pods.get_mut(key)?;
        self.revision += 1;
        Some(entry)
    }

    fn age(&self, pod: &Pod) -> Duration {
        duration::since(pod.created, timestamp(self.now))
    }
}
