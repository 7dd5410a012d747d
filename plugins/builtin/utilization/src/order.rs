//! The order in which candidates are tried.
//!
//! Earlier candidates use up the room and the floors, so the order must hold from loop to
//! loop, or timers would never ripen: nodes that are already unneeded stay ahead.

use ebbtide_sdk::{Node, NodeId, NodeState, cluster};

/// Empty nodes, then those already unneeded, then the rest. Within each tier a group gives
/// from its fullest zone, as the counts fall, and the least disruptive node there.
pub fn best_first(nodes: &[Node]) -> Vec<NodeId> {
    let mut ranked: Vec<&Node> = nodes.iter().collect();
    ranked.sort_unstable_by_key(|node| {
        let disruption = (
            node.state == NodeState::Ready,
            node.pod_count,
            node.requested.cpu_millis,
        );
        (tier(node), node.unneeded_since, disruption, node.id)
    });

    // Each group keeps the places that its nodes earned, and fills them in zone order.
    let mut places: Vec<usize> = (0..ranked.len()).collect();
    places.sort_unstable_by_key(|&place| (ranked[place].group, place));
    let mut order = vec![0; ranked.len()];
    for places in places.chunk_by(|&a, &b| ranked[a].group == ranked[b].group) {
        let members: Vec<&Node> = places.iter().map(|&place| ranked[place]).collect();
        for (&place, node) in places.iter().zip(fullest_zone_first(&members)) {
            order[place] = node;
        }
    }
    order
}

fn tier(node: &Node) -> (bool, bool) {
    (node.pod_count > 0, node.unneeded_since.is_none())
}

/// `members` are of one group, best first.
fn fullest_zone_first(members: &[&Node]) -> Vec<NodeId> {
    let zones = members[0]
        .group
        .map(|id| cluster::get_group(id).zones())
        .unwrap_or_default();
    if zones.len() < 2 {
        return members.iter().map(|node| node.id).collect();
    }
    let mut sizes: Vec<i64> = zones.iter().map(|zone| zone.staying().into()).collect();
    let mut keyed = Vec::with_capacity(members.len());
    for (rank, node) in members.iter().enumerate() {
        let zone = node.zone();
        let at = zones
            .iter()
            .position(|totals| totals.zone == zone)
            .unwrap_or_default();
        // The size its zone will have when the node's turn comes.
        keyed.push((tier(node), -sizes[at], rank, node.id));
        sizes[at] -= 1;
    }
    keyed.sort_unstable();
    keyed.into_iter().map(|(.., id)| id).collect()
}
