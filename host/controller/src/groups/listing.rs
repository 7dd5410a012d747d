//! Listing the groups: on every loop while something is changing, and rarely otherwise.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use ebbtide_model::{ClusterState, Timestamp};

use crate::clock::Moment;

const QUIET_INTERVAL: Duration = Duration::from_secs(30);
/// Every write reads its group afresh, so planning may go on with an older listing for a while.
const MAX_AGE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub struct Listing {
    /// When it was asked for.
    pub at: Timestamp,
    /// Nodes come and go when instances do, and watching them costs AWS nothing.
    nodes_digest: u64,
}

impl Listing {
    pub fn new(cluster: &ClusterState, at: Timestamp) -> Self {
        let mut hasher = DefaultHasher::new();
        for node in &cluster.nodes {
            (&node.provider_id, node.ready).hash(&mut hasher);
        }
        Self {
            at,
            nodes_digest: hasher.finish(),
        }
    }

    /// Whether this one will do in place of `next`.
    pub fn is_current(&self, next: &Self, is_changing: bool, at: Moment) -> bool {
        let life = match is_changing {
            true => QUIET_INTERVAL.min(at.settings.controller.scan_interval / 2),
            false => QUIET_INTERVAL,
        };
        self.nodes_digest == next.nodes_digest && at.since(self.at) < life
    }

    pub fn is_usable(&self, at: Moment) -> bool {
        at.since(self.at) < MAX_AGE
    }
}
