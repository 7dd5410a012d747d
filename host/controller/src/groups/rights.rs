//! Permissions beyond the Cluster Autoscaler's IAM policy. Without one, its feature is off,
//! the group says so, and the call is tried again now and then.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::ports::ErrorKind;
use ebbtide_model::{Reason, Timestamp, duration};

use super::object;
use crate::clock::Moment;

const FIRST_RETRY: Duration = Duration::from_mins(1);
const LONGEST_RETRY: Duration = Duration::from_mins(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Protect,
    ProtectNew,
    ListInstances,
    SeeRefreshes,
    SeeUpdates,
    SuspendRebalance,
}

impl Right {
    pub fn missing(self) -> String {
        const LEFT_STANDING: &str = "capacity that will not come is left standing";
        let (action, loss) = match self {
            Self::Protect => (
                "autoscaling:SetInstanceProtection",
                "AWS may terminate nodes with pinned pods",
            ),
            Self::ProtectNew => ("autoscaling:UpdateAutoScalingGroup", LEFT_STANDING),
            Self::ListInstances => ("ec2:DescribeInstances", LEFT_STANDING),
            Self::SeeRefreshes => (
                "autoscaling:DescribeInstanceRefreshes",
                "a refresh is only inferred from activities",
            ),
            Self::SeeUpdates => (
                "eks:DescribeNodegroup",
                "an update of the node group goes unnoticed",
            ),
            Self::SuspendRebalance => (
                "autoscaling:SuspendProcesses and ResumeProcesses",
                "AZRebalance is left as it is",
            ),
        };
        format!("without {action}, {loss}; grant it in IAM")
    }
}

#[derive(Default)]
pub struct Rights(BTreeMap<Right, Refusal>);

#[derive(Default)]
struct Refusal {
    count: u32,
    retry: Timestamp,
    is_denial: bool,
}

impl Rights {
    pub fn may_try(&self, right: Right, at: Moment) -> bool {
        self.0
            .get(&right)
            .is_none_or(|refusal| refusal.retry <= at.now)
    }

    pub fn withheld(&self, at: Moment) -> BTreeSet<Right> {
        self.0
            .keys()
            .copied()
            .filter(|&right| !self.may_try(right, at))
            .collect()
    }

    /// Learns from a call that needed the right. Returns whether it was denied.
    pub fn learn(&mut self, right: Right, error: Option<ErrorKind>, at: Moment) -> bool {
        let is_denial = error == Some(ErrorKind::Denied);
        // A group that refuses its flag, as for a broken launch template, will go on doing so.
        if is_denial || (right, error) == (Right::ProtectNew, Some(ErrorKind::Refused)) {
            let refusal = self.0.entry(right).or_default();
            refusal.retry = at.after(duration::doubled(FIRST_RETRY, refusal.count, LONGEST_RETRY));
            (refusal.count, refusal.is_denial) = (refusal.count.saturating_add(1), is_denial);
        } else if error.is_none() {
            self.0.remove(&right);
        }
        is_denial
    }

    pub fn notes(&self, group: &str) -> impl Iterator<Item = Reason> {
        let denied = self.0.iter().filter(|(_, refusal)| refusal.is_denial);
        denied.map(move |(right, _)| {
            Reason::host("MissingPermission", object(group), right.missing())
        })
    }
}
