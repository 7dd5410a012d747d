//! `VolumeRestrictions`: volumes that only one pod may use.

use ebbtide_model::NodeId;

use super::Verdict;
use crate::Refusal;
use crate::index::{Mount, Source, Volumes};

/// A ReadWriteOncePod claim has one user in the whole cluster.
pub fn check_claims(volumes: &Volumes<'_>, mounts: &[Mount<'_>]) -> Verdict {
    let is_taken = |mount: &&Mount<'_>| mount.read_write_once_pod && volumes.is_used(mount.token);
    let taken = mounts.iter().find(is_taken);
    taken.map_or(Ok(()), |mount| Err(Refusal::ClaimInUse(mount.name.clone())))
}

/// An inline EBS volume has one user per node.
pub fn check(volumes: &Volumes<'_>, mounts: &[Mount<'_>], node: NodeId) -> Verdict {
    let mut inline = mounts.iter().filter(|m| matches!(m.source, Source::Inline));
    let taken = inline.find(|mount| volumes.is_used_on(mount.token, node));
    taken.map_or(Ok(()), |m| Err(Refusal::VolumeInUse(m.name.clone())))
}
