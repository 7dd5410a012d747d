//! `VolumeZone`: the zone and region labels that older volumes carry.

use ebbtide_model::storage::Volume;
use ebbtide_model::{Node, keys};

use super::Verdict;
use crate::Refusal;
use crate::index::{Mount, Source};

const REGION: &str = "topology.kubernetes.io/region";
const BETA_REGION: &str = "failure-domain.beta.kubernetes.io/region";

/// Each label, and the one that stands in for it on a node that lacks it.
const LABELS: [(&str, &str); 4] = [
    (keys::ZONE, keys::ZONE),
    (REGION, REGION),
    (keys::BETA_ZONE, keys::ZONE),
    (BETA_REGION, REGION),
];

pub fn check(mounts: &[Mount<'_>], node: &Node) -> Verdict {
    let elsewhere = mounts.iter().find(|mount| match mount.source {
        Source::Bound(volume) => is_elsewhere(volume, node),
        _ => false,
    });
    elsewhere.map_or(Ok(()), |m| Err(Refusal::VolumeZone(m.name.clone())))
}

fn is_elsewhere(volume: &Volume, node: &Node) -> bool {
    let differs = |(key, stand_in): &(&str, &str)| {
        volume.labels.get(key).is_some_and(|listed| {
            let here = node.labels.get(key).or_else(|| node.labels.get(stand_in));
            !listed.split("__").any(|place| Some(place) == here)
        })
    };
    // A node that says nothing of its place is taken to be in a single-zone cluster.
    LABELS.iter().any(differs) && LABELS.iter().any(|(key, _)| node.labels.get(key).is_some())
}
