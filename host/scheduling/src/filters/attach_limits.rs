//! `NodeVolumeLimits`: distinct volumes per CSI driver.

use ebbtide_model::{Name, NodeId};
use smallvec::SmallVec;

use super::Verdict;
use crate::Refusal;
use crate::index::{Index, Mount, Token};

pub fn check(index: &Index<'_>, mounts: &[Mount<'_>], node: NodeId) -> Verdict {
    let wanted = to_attach(mounts, |token| !index.volumes.is_used_on(token, node));
    let mut wanted = wanted.into_iter();
    let over = wanted.find(|(driver, count)| !can_attach(index, node, driver, *count));
    over.map_or(Ok(()), |(name, _)| Err(Refusal::AttachLimit(name.clone())))
}

/// How many distinct volumes, of those that `is_new` picks, each driver must attach.
pub fn to_attach<'m>(
    mounts: &'m [Mount<'_>],
    is_new: impl Fn(Token) -> bool,
) -> SmallVec<[(&'m Name, u32); 2]> {
    let attachments = mounts.iter().filter_map(|mount| mount.attachment.as_ref());
    let mut new: SmallVec<[_; 4]> = attachments.filter(|(_, token)| is_new(*token)).collect();
    new.sort_unstable();
    new.dedup();
    let by_driver = new.chunk_by(|a, b| a.0 == b.0);
    by_driver.map(|run| (&run[0].0, run.len() as u32)).collect()
}

pub fn can_attach(index: &Index<'_>, node: NodeId, driver: &Name, count: u32) -> bool {
    let mut limits = index.nodes[node.index()].attach_limits.iter();
    let limit = limits.find(|(limited, _)| limited == driver);
    limit.is_none_or(|(_, limit)| index.volumes.attached(node, driver) + count <= *limit)
}
