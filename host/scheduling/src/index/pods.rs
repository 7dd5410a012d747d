//! The pods of the snapshot and those added since, and where each is.

use std::sync::Arc;

use ebbtide_model::{NodeId, Pod, PodId};

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub node: NodeId,
    pub presence: Presence,
}

/// Only topology spread tells these apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Live,
    Terminating,
    /// A nominee, for the length of one check.
    Expected,
}

pub struct Pods<'a> {
    snapshot: &'a [Arc<Pod>],
    added: Vec<Arc<Pod>>,
    bindings: Vec<Option<Binding>>,
}

impl<'a> Pods<'a> {
    pub fn new(snapshot: &'a [Arc<Pod>]) -> Self {
        Self {
            snapshot,
            added: Vec::new(),
            bindings: vec![None; snapshot.len()],
        }
    }

    pub fn get(&self, pod: PodId) -> &Arc<Pod> {
        let added = || &self.added[pod.index() - self.snapshot.len()];
        self.snapshot.get(pod.index()).unwrap_or_else(added)
    }

    pub fn binding(&self, pod: PodId) -> Option<Binding> {
        self.bindings[pod.index()]
    }

    pub(super) fn set_binding(&mut self, pod: PodId, to: Option<Binding>) -> Option<Binding> {
        std::mem::replace(&mut self.bindings[pod.index()], to)
    }

    pub(super) fn push(&mut self, pod: Arc<Pod>) -> PodId {
        self.added.push(pod);
        self.bindings.push(None);
        PodId(self.bindings.len() as u32 - 1)
    }

    pub(super) fn pop(&mut self) -> PodId {
        self.added.pop();
        self.bindings.pop();
        PodId(self.bindings.len() as u32)
    }
}
