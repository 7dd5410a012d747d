//! Permissions beyond the Cluster Autoscaler's IAM policy. Without one, its feature is off,
//! the group says so, and the call is tried again now and then.

use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use ebbtide_model::{Name, Reason, Timestamp, duration};

use super::object;
use crate::term::Term;

const FIRST_RETRY: Duration = Duration::from_mins(1);
const LONGEST_RETRY: Duration = Duration::from_mins(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Protect,
    ProtectNew,
    ListInstances,
    SeeRefreshes,
    SuspendRebalance,
}

pub struct Denial {
    at: Timestamp,
    wait: Duration,
}

impl Right {
    /// The IAM action, and what is lost without it.
    fn describe(self) -> (&'static str, &'static str) {
        const LEFT_STANDING: &str = "capacity that will not come is left standing";
        match self {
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
            Self::SuspendRebalance => (
                "autoscaling:SuspendProcesses and ResumeProcesses",
                "AZRebalance is left as it is",
            ),
        }
    }
}

/// False for a while after a denial.
pub fn may_try(term: &Term, group: &Name, right: Right) -> bool {
    term.with_watch(group, |watch| {
        watch
            .denials
            .get(&right)
            .is_none_or(|denial| duration::since(denial.at, term.now()) >= denial.wait)
    })
}

/// Puts off the next try, for longer each time.
pub fn hold_off(term: &Term, group: &Name, right: Right) {
    let at = term.now();
    term.with_watch(group, |watch| {
        let last = watch.denials.get(&right);
        let wait = last.map_or(FIRST_RETRY, |last| (last.wait * 2).min(LONGEST_RETRY));
        watch.denials.insert(right, Denial { at, wait });
    });
}

/// Makes a call that needs `right` and is harmless to repeat.
pub async fn exercise<T, F>(
    term: &Term<'_>,
    group: &Name,
    right: Right,
    call: impl Fn() -> F,
) -> PortResult<T>
where
    F: Future<Output = PortResult<T>>,
{
    let (action, loss) = right.describe();
    let missing = || format!("without {action}, {loss}; grant it in IAM");
    if !may_try(term, group, right) {
        return Err(PortError::new(ErrorKind::Denied, missing()));
    }
    let result = term.patiently(|| term.fence.pass(call())).await;
    match &result {
        Ok(_) => term.with_watch(group, |watch| {
            watch.denials.remove(&right);
            watch.notes.remove(action);
        }),
        Err(error) if error.kind == ErrorKind::Denied => {
            hold_off(term, group, right);
            let note = Reason::host("MissingPermission", object(group), missing());
            term.with_watch(group, |watch| watch.notes.insert(action, note));
            term.announcer.warn(format!("group {group}: {}", missing()));
        }
        Err(_) => {}
    }
    result
}
