//! A pod, prepared for the filters. The work is done once for all its replicas.

use std::sync::Arc;

use ebbtide_model::pod::Toleration;
use ebbtide_model::{PodId, PodSpec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pod_affinity::Affinity;
use super::spread::{self, Spread};
use crate::index::{IdentityId, Index, Mount, Resource, demands};

pub struct Query {
    pub pod: PodId,
    pub shape: Arc<Shape>,
    has_mounts: bool,
}

impl Query {
    pub fn spec(&self) -> &PodSpec {
        &self.shape.spec
    }

    pub fn mounts<'i, 'a>(&self, index: &'i Index<'a>) -> &'i [Mount<'a>] {
        match self.has_mounts {
            true => index.volumes.mounts(self.pod),
            false => &[],
        }
    }
}

/// What pods with one namespace, set of labels and spec have in common.
pub struct Shape {
    spec: Arc<PodSpec>,
    pub demands: SmallVec<[(Resource, i64); 3]>,
    /// It may take the room of expendable pods.
    pub preempts: bool,
    /// Equal for equal lists of tolerations.
    pub tolerations_id: usize,
    pub spread: Vec<Spread>,
    pub affinity: Affinity,
}

#[derive(Default)]
pub struct Shapes {
    /// By the spec's address, which the shape keeps from being reused.
    shapes: FxHashMap<(IdentityId, usize), Arc<Shape>>,
    tolerations: FxHashMap<Vec<Toleration>, usize>,
}

impl Shapes {
    pub fn query(&mut self, index: &mut Index<'_>, pod: PodId) -> Query {
        let address = Arc::as_ptr(&index.pods.get(pod).spec) as usize;
        let key = (index.census.identity(pod), address);
        let shape = self.shapes.entry(key).or_insert_with(|| {
            let spec = index.pods.get(pod).spec.clone();
            Arc::new(Shape {
                demands: demands(&spec.requests).collect(),
                preempts: spec.priority >= index.expendable_below && !spec.never_preempts,
                tolerations_id: number(&mut self.tolerations, &spec.tolerations),
                spread: spread::prepare(index, pod),
                affinity: Affinity::prepare(index, pod),
                spec,
            })
        });
        Query {
            pod,
            shape: shape.clone(),
            has_mounts: !index.volumes.mounts(pod).is_empty(),
        }
    }
}

fn number(known: &mut FxHashMap<Vec<Toleration>, usize>, tolerations: &[Toleration]) -> usize {
    known.get(tolerations).copied().unwrap_or_else(|| {
        known.insert(tolerations.to_vec(), known.len());
        known.len() - 1
    })
}
