//! `VolumeBinding`: each claim has, or can be given, a volume within the node's reach.

use ebbtide_model::labels::NodeSelector;
use ebbtide_model::{Node, NodeId};

use super::Verdict;
use crate::Refusal;
use crate::index::{Mount, Source, Volumes};

pub fn check_claims(mounts: &[Mount<'_>]) -> Verdict {
    mounts.iter().try_for_each(|mount| match mount.source {
        Source::Unusable => Err(Refusal::ClaimUnusable(mount.name.clone())),
        Source::Unbound => Err(Refusal::ClaimUnbound(mount.name.clone())),
        Source::Inline | Source::Bound(_) | Source::Delayed(..) => Ok(()),
    })
}

pub fn check(volumes: &Volumes<'_>, mounts: &[Mount<'_>], id: NodeId, node: &Node) -> Verdict {
    let is_promised_elsewhere = |mount: &Mount<'_>| match mount.source {
        // Until its volume exists, a claim is tied to the node of its first pod.
        Source::Delayed(claim, _) => match &claim.selected_node {
            Some(selected) => *selected != node.name,
            None => volumes.is_used(mount.token) && !volumes.is_used_on(mount.token, id),
        },
        _ => false,
    };
    let out_of_reach = mounts.iter().find(|mount| {
        is_promised_elsewhere(mount)
            || reach(mount).is_some_and(|reach| !reach.matches(&node.name, &node.labels))
    });
    out_of_reach.map_or(Ok(()), |m| Err(Refusal::VolumeAffinity(m.name.clone())))
}

/// The nodes that can reach the volume; `None` if all can.
pub fn reach<'a>(mount: &Mount<'a>) -> Option<&'a NodeSelector> {
    match mount.source {
        Source::Bound(volume) => volume.node_affinity.as_ref(),
        Source::Delayed(_, class) => class.allowed_topologies.as_ref(),
        Source::Inline | Source::Unbound | Source::Unusable => None,
    }
}
