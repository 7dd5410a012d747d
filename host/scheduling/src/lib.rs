//! Where a pod may run, as kube-scheduler's default filters would judge it.
//!
//! A [`Placement`] is a cluster snapshot on which moves can be tried and undone. It has
//! three layers:
//!
//! - `index` keeps what filters ask about (free room, pods per topology domain, attached
//!   volumes) up to date move by move, so that no question needs a scan of the pods.
//! - `filters` holds one module per scheduler plugin. They alone decide whether a pod fits.
//! - `search` finds the first fitting node among thousands, by striking out with bitsets
//!   those that a filter is certain to refuse. It changes the speed, never the answer.

mod filters;
mod index;
mod placement;
mod refusal;
mod search;

pub use filters::taints::{CORDON, tolerates_closing};
pub use placement::{Checkpoint, Placement};
pub use refusal::Refusal;
pub use search::Destinations;
