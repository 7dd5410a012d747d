//! Listing the groups: on every loop while something is changing, and rarely otherwise.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::PortResult;
use ebbtide_model::{ClusterState, Group, Lifecycle, Timestamp, duration};

use crate::term::Term;

const QUIET_INTERVAL: Duration = Duration::from_secs(30);
/// Every write reads its group afresh, so planning may go on with an older listing for a while.
const MAX_AGE: Duration = Duration::from_mins(5);

pub struct Listing {
    groups: Arc<[Group]>,
    at: Timestamp,
    /// Known to be out of date.
    outdated: bool,
    /// Nodes come and go when instances do, and watching them costs AWS nothing.
    nodes_digest: u64,
}

pub fn listed(term: &Term) -> Option<Arc<[Group]>> {
    term.scratch()
        .listing
        .as_ref()
        .map(|listing| listing.groups.clone())
}

pub fn invalidate(term: &Term) {
    if let Some(listing) = &mut term.scratch().listing {
        listing.outdated = true;
    }
}

/// Returns whether AWS was asked, which takes time.
pub async fn refresh_listing(term: &Term<'_>, cluster: &ClusterState) -> PortResult<bool> {
    let nodes_digest = digest(cluster);
    let at = term.now();
    let current = term.scratch().listing.as_ref().map(|listing| {
        (
            listing.groups.clone(),
            duration::since(listing.at, at),
            listing.outdated || listing.nodes_digest != nodes_digest,
        )
    });
    if let Some((groups, age, false)) = &current {
        let changing = groups.iter().any(|group| is_changing(term, group));
        let scan = term.settings.controller.scan_interval;
        if *age
            < if changing {
                (scan / 2).min(QUIET_INTERVAL)
            } else {
                QUIET_INTERVAL
            }
        {
            return Ok(false);
        }
    }
    match term.patiently(|| term.ports.cloud.groups()).await {
        Ok(groups) => {
            term.scratch().listing = Some(Listing {
                groups: groups.into(),
                at,
                outdated: false,
                nodes_digest,
            })
        }
        Err(error) if current.is_some_and(|(_, age, _)| age < MAX_AGE) => {
            term.call_failed(true, &error)
        }
        Err(error) => return Err(error),
    }
    Ok(true)
}

fn is_changing(term: &Term, group: &Group) -> bool {
    let state = term.ledger.state();
    let written = state.groups.get(&group.name).is_some_and(|state| {
        (state.short_since.is_some() && !state.stalled)
            || state.last_resize().is_some_and(|at| !term.has_settled(at))
    });
    written
        || group
            .live()
            .any(|instance| instance.lifecycle == Lifecycle::Pending)
}

fn digest(cluster: &ClusterState) -> u64 {
    let mut hasher = DefaultHasher::new();
    for node in &cluster.nodes {
        (&node.provider_id, node.ready).hash(&mut hasher);
    }
    hasher.finish()
}
