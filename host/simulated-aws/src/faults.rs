//! What can go wrong between a caller and AWS.

use std::collections::BTreeSet;
use std::time::Duration;

use ebbtide_model::Name;

use crate::{Action, Delay};

/// Chances are per call, from 0 to 1. The default is a perfect connection.
///
/// A controller is safe only while `max_staleness`, `max_lateness` and the account's own
/// delays together stay below its settling time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Faults {
    /// Each way.
    pub latency: Delay,
    /// Refused before anything happens.
    pub throttled: f64,
    /// A read ends in a server error. For a listing, the chance applies to each page.
    pub failed_reads: f64,
    /// A read shows an earlier state, even one older than the previous read showed.
    pub stale_reads: f64,
    pub max_staleness: Duration,
    /// A write takes effect, but the caller never hears.
    pub lost_replies: f64,
    /// A write never arrives, and the caller cannot tell.
    pub lost_writes: f64,
    /// A write takes effect only after the caller gave up.
    pub late_writes: f64,
    /// A write takes effect, the caller never hears, and a copy takes effect again later.
    pub duplicated_writes: f64,
    pub max_lateness: Duration,
    pub denied: BTreeSet<Action>,
    /// Every call that names one of these fails. The list of all groups still shows them,
    /// without a template.
    pub broken_groups: BTreeSet<Name>,
}

impl Faults {
    /// Denies whatever the Cluster Autoscaler's documented IAM policy does not allow.
    pub fn cluster_autoscaler_policy() -> Self {
        Self::allowing_only(|action| Action::CLUSTER_AUTOSCALER.contains(&action))
    }

    pub fn allowing_only(allowed: impl Fn(Action) -> bool) -> Self {
        let all = Action::ALL.iter().copied();
        Self {
            denied: all.filter(|action| !allowed(*action)).collect(),
            ..Self::default()
        }
    }
}
