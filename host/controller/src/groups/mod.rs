//! Everything that reads or writes Auto Scaling groups.
//!
//! AWS has no compare-and-swap, its reads lag, and a request without an answer may still
//! land. So each write here starts from a fresh read, is stored as an intent first, is the
//! only one in flight for its group, and is never repeated blindly.

mod arming;
mod belief;
mod failures;
mod listing;
mod observe;
mod protection;
mod raise;
mod release;
mod rights;
mod terminate;
mod upkeep;
mod withdraw;

use std::collections::BTreeMap;
use std::sync::Arc;

use ebbtide_model::ports::PortResult;
use ebbtide_model::{Group, Name, Reason, Timestamp};
use tokio::sync::{Mutex, OwnedMutexGuard};

pub use belief::{believed, is_unsettled};
pub use failures::{back_off_from_dead_starts, backoff_in_force};
pub use listing::{Listing, refresh_listing};
pub use observe::observe;
pub use raise::{RaiseOrder, raise};
pub use release::release;
pub use terminate::{Target, preflight, terminate, unanswered_terminations};
pub use upkeep::{Upkeep, upkeep};

use crate::state::GroupState;
use crate::term::Term;

/// What this term has noticed about a group.
#[derive(Default)]
pub struct GroupWatch {
    pub refreshing: bool,
    pub surplus_since: Option<Timestamp>,
    /// By topic: what to show with the group.
    pub notes: BTreeMap<&'static str, Reason>,
    writing: Arc<Mutex<()>>,
    /// Its intent is stored, but the last look is still to come.
    about_to_terminate: Option<Name>,
    /// The desired capacity believed in the previous loop; `None` before the first.
    desired: Option<u32>,
    instances: BTreeMap<Name, observe::Sighting>,
    denials: BTreeMap<rights::Right, rights::Denial>,
    steady: Option<withdraw::Steady>,
    protection_written: Option<Timestamp>,
    /// Raises in a row that got no answer and never landed.
    lost_raises: u32,
    /// Since when a group that bears our marks has not been among the managed ones.
    unlisted_since: Option<Timestamp>,
}

/// Held from a write's fresh read until its answer.
async fn write_turn(term: &Term<'_>, group: &Name) -> OwnedMutexGuard<()> {
    term.with_watch(group, |watch| watch.writing.clone())
        .lock_owned()
        .await
}

async fn read_fresh(term: &Term<'_>, group: &str) -> PortResult<Group> {
    term.patiently(|| term.ports.cloud.group(group)).await
}

/// Stores an intent, and takes it back with `retract` if that fails.
async fn intend(
    term: &Term<'_>,
    group: &Name,
    record: impl FnOnce(&mut GroupState),
    retract: impl FnOnce(&mut GroupState),
) -> PortResult<()> {
    term.with_state(group, record);
    term.ledger
        .save()
        .await
        .inspect_err(|_| term.with_state(group, retract))
}

fn object(group: &str) -> String {
    format!("Group/{group}")
}
