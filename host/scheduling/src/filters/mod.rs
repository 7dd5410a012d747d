//! kube-scheduler's default filters, one module each, and the order they run in.

pub mod attach_limits;
pub mod node_affinity;
pub mod pod_affinity;
mod ports;
mod query;
mod resources;
pub mod spread;
pub mod taints;
pub mod volume_binding;
mod volume_restrictions;
mod volume_zone;

use ebbtide_model::{NodeId, PodId};
use smallvec::SmallVec;

use crate::Refusal;
use crate::index::{Binding, Index, Presence, Status};
pub use query::{Query, Shapes};

pub type Verdict = Result<(), Refusal>;

pub fn check(index: &mut Index<'_>, query: &Query, node: NodeId) -> Verdict {
    if index.nodes[node.index()].status != Status::Open {
        return Err(Refusal::Leaving);
    }
    check_pod(index, query)?;
    check_beside_nominees(index, query, node)?;
    run_filters(index, query, node, true)
}

/// What refuses the pod on every node alike.
pub fn check_pod(index: &Index<'_>, query: &Query) -> Verdict {
    let spec = query.spec();
    if let Some(what) = &spec.unmodelled {
        return Err(Refusal::Unmodelled(what.clone()));
    }
    if spec.gated {
        return Err(Refusal::Gated);
    }
    let mounts = query.mounts(index);
    volume_binding::check_claims(mounts)?;
    volume_restrictions::check_claims(&index.volumes, mounts)
}

/// A node's nominees of at least the pod's priority may or may not arrive, so the pod
/// must fit with them as well as without.
fn check_beside_nominees(index: &mut Index<'_>, query: &Query, node: NodeId) -> Verdict {
    let goes_first = |&nominee: &PodId| {
        nominee != query.pod
            && index.pods.binding(nominee).is_none()
            && index.pods.get(nominee).spec.priority >= query.spec().priority
    };
    let nominees = index.nodes[node.index()].nominees.iter().copied();
    let nominees: SmallVec<[PodId; 4]> = nominees.filter(goes_first).collect();
    if nominees.is_empty() {
        return Ok(());
    }
    // The scheduler skips a filter that finds nothing to do before the nominees are added.
    let heeds_affinity = query.shape.affinity.is_in_play(&index.census);
    let heeds_claims = !query.spec().inline_ebs_volumes.is_empty();
    let presence = Presence::Expected;
    for &nominee in &nominees {
        index.rebind(nominee, Some(Binding { node, presence }));
    }
    let claims = if heeds_claims {
        check_pod(index, query)
    } else {
        Ok(())
    };
    let verdict = claims.and_then(|()| run_filters(index, query, node, heeds_affinity));
    for &nominee in &nominees {
        index.rebind(nominee, None);
    }
    verdict
}

fn run_filters(index: &Index<'_>, query: &Query, id: NodeId, heeds_affinity: bool) -> Verdict {
    let entry = &index.nodes[id.index()];
    let spec = query.spec();
    let mounts = query.mounts(index);
    taints::check(&spec.tolerations, &entry.node)?;
    node_affinity::check(spec, &entry.node)?;
    ports::check(spec, entry, &index.pods)?;
    resources::check(query, &entry.room)?;
    if !mounts.is_empty() {
        volume_restrictions::check(&index.volumes, mounts, id)?;
        attach_limits::check(index, mounts, id)?;
        volume_binding::check(&index.volumes, mounts, id, &entry.node)?;
        volume_zone::check(mounts, &entry.node)?;
    }
    spread::check(&query.shape.spread, &index.census, id)?;
    if heeds_affinity {
        query.shape.affinity.check(&index.census, id)?;
    }
    Ok(())
}
