//! The writes to a group, and what each leaves on its record.

use std::cmp::Reverse;

use ebbtide_model::report::{Happening, RemovalKind};
use ebbtide_model::text::counted;
use ebbtide_model::{Group, Lifecycle, Name, Timestamp};

use super::rights::Right;
use crate::clock::Moment;
use crate::state::{FullProtection, GroupRecord, KnownSize, Lowering, Raise, Termination};

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Raise {
        from: u32,
        to: u32,
    },
    Lower {
        from: u32,
        to: u32,
    },
    Terminate {
        instance: Name,
        /// The desired capacity that its decrement leaves; `None` without one.
        desired_after: Option<u32>,
        victim: Victim,
    },
    Protect(Vec<Name>),
    Release(Vec<Name>),
    /// Turns on the group's flag that protects new instances.
    SetFlag(FullProtection),
    ClearFlag,
    SuspendRebalance,
    ResumeRebalance,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Victim {
    Node(Name, RemovalKind),
    Stray { may_run_pods: bool },
}

impl Write {
    /// Notes a write that was sent at `sent` and has landed, or still may. The settling time
    /// runs from `at`, since until then it was on its way.
    pub fn note(&self, record: &mut GroupRecord, confirmed: bool, sent: Timestamp, at: Timestamp) {
        record.may_have_cut |= matches!(
            self,
            Self::Raise { .. } | Self::Lower { .. } | Self::Terminate { .. }
        );
        match self {
            &Self::Raise { to, .. } => {
                record.raised = Some(Raise { at, to, confirmed });
                record.known_size = Some(KnownSize { at, desired: to });
                record.short_since.get_or_insert(sent);
            }
            &Self::Lower { from, to } => {
                (record.lowered, record.known_size) = (Some(Lowering { at, from, to }), None);
            }
            &Self::Terminate {
                ref instance,
                desired_after,
                ref victim,
            } => {
                if let Some(known) = record
                    .known_size
                    .as_mut()
                    .filter(|_| desired_after.is_some())
                {
                    known.desired = known.desired.saturating_sub(1);
                }
                let node = match victim {
                    Victim::Node(name, kind) => Some((name.clone(), *kind)),
                    Victim::Stray { may_run_pods } => {
                        record.stray_terminated =
                            may_run_pods.then_some(at).or(record.stray_terminated);
                        None
                    }
                };
                record.last_termination = Some(at);
                let termination = Termination {
                    at,
                    desired_after,
                    confirmed,
                    node,
                };
                record.terminations.insert(instance.clone(), termination);
            }
            Self::Protect(instances) => {
                record.protected.extend(instances.iter().cloned());
                if let Some(full) = &mut record.full_protection {
                    full.theirs.retain(|id| !instances.contains(id));
                }
                record.protecting = (!confirmed).then_some(at).or(record.protecting);
            }
            Self::Release(instances) if confirmed => {
                record.protected.retain(|id| !instances.contains(id));
                // Whoever protects them next, it will not be our flag.
                if let Some(full) = &mut record.full_protection {
                    full.theirs.extend(instances.iter().cloned());
                }
            }
            Self::Release(_) => record.protecting = Some(at),
            Self::SetFlag(full) => record.full_protection = Some(full.clone()),
            Self::ClearFlag => {
                if let Some(full) = record.full_protection.as_mut().filter(|_| confirmed) {
                    full.ended = Some(at);
                }
            }
            Self::SuspendRebalance => record.suspended_az_rebalance = true,
            Self::ResumeRebalance => record.suspended_az_rebalance &= !confirmed,
        }
    }

    /// What it needs beyond the Cluster Autoscaler's IAM policy.
    pub fn right(&self) -> Option<Right> {
        match self {
            Self::Protect(_) | Self::Release(_) => Some(Right::Protect),
            Self::SetFlag(_) | Self::ClearFlag => Some(Right::ProtectNew),
            Self::SuspendRebalance | Self::ResumeRebalance => Some(Right::SuspendRebalance),
            _ => None,
        }
    }

    /// What to tell once AWS has confirmed it.
    pub fn happening(&self, group: &Name) -> Option<Happening> {
        let group = group.clone();
        Some(match self.clone() {
            Self::Raise { from, to } => Happening::ScaledUp { group, from, to },
            Self::Lower { from, to } => Happening::Withdrawn { group, from, to },
            Self::Terminate {
                instance,
                victim: Victim::Node(node, kind),
                ..
            } => Happening::Removed {
                node,
                group,
                instance,
                kind,
            },
            Self::Terminate { instance, .. } => Happening::StrayTerminated { group, instance },
            Self::Protect(instances) => Happening::Protected {
                group,
                instances,
                on: true,
            },
            Self::Release(instances) => Happening::Protected {
                group,
                instances,
                on: false,
            },
            _ => return None,
        })
    }

    pub fn describe(&self, group: &str) -> String {
        match self {
            Self::Raise { to, .. } => format!("raise {group} to the {to} instances it has"),
            Self::Lower { to, .. } => format!("lower {group} to {to}"),
            Self::Terminate { instance, .. } => format!("terminate {instance} of {group}"),
            Self::Protect(ids) => format!("protect {} of {group}", counted(ids.len(), "instance")),
            Self::Release(ids) => format!("release {} of {group}", counted(ids.len(), "instance")),
            Self::SetFlag(_) => format!("protect new instances of {group}"),
            Self::ClearFlag => format!("stop protecting new instances of {group}"),
            Self::SuspendRebalance => format!("suspend AZRebalance on {group}"),
            Self::ResumeRebalance => {
                format!("resume AZRebalance on {group}; a rebalance may follow")
            }
        }
    }
}

/// A read of the group, corrected by the writes that it was too early to be sure to show.
pub fn corrected(read: &Group, record: &GroupRecord, read_at: Moment) -> Group {
    let mut group = read.clone();
    let may_be_missed = |at| !read_at.has_settled(at);
    if let Some(lowered) = record
        .lowered
        .filter(|l| may_be_missed(l.at) && l.from == read.desired)
    {
        group.desired = lowered.to;
    }
    let mut decrements = Vec::new();
    for instance in group.instances.iter_mut().filter(|i| i.lifecycle.is_live()) {
        if let Some(termination) = record
            .terminations
            .get(&instance.id)
            .filter(|t| may_be_missed(t.at))
        {
            instance.lifecycle = Lifecycle::Leaving;
            decrements.extend(termination.desired_after);
        }
    }
    // In the order that they were sent.
    decrements.sort_unstable_by_key(|&after| Reverse(after));
    for after in decrements {
        group.desired -= u32::from(group.desired > after);
    }
    if let Some(known) = record.known_size.filter(|known| may_be_missed(known.at)) {
        group.desired = group.desired.max(known.desired.min(group.max));
    }
    group
}
