//! A Kubernetes Node, reduced to what decisions need.

use crate::{Labels, Name, Resources, Timestamp, keys};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: Name,
    pub uid: Name,
    /// The resourceVersion: the precondition of every write.
    pub version: Name,
    pub labels: Labels,
    pub annotations: Labels,
    pub taints: Vec<Taint>,
    pub unschedulable: bool,
    pub provider_id: Name,
    pub capacity: Resources,
    pub allocatable: Resources,
    /// Ready, and without a DiskPressure or NetworkUnavailable condition.
    pub ready: bool,
    pub created: Timestamp,
    /// It has a deletionTimestamp.
    pub deleting: bool,
}

impl Node {
    /// The `i-…` of a provider ID `aws:///<zone>/<instance-id>`.
    pub fn instance_id(&self) -> Option<&str> {
        let (_, id) = self.provider_id.strip_prefix("aws://")?.rsplit_once('/')?;
        id.starts_with("i-").then_some(id)
    }

    /// `Node/name`, as reasons name it.
    pub fn object(&self) -> String {
        format!("Node/{}", self.name)
    }

    /// The timer that a controller left on the node.
    pub fn unneeded_since(&self) -> Option<Timestamp> {
        self.annotations.get(keys::UNNEEDED_SINCE)?.parse().ok()
    }

    /// The install whose marks it bears, if that is not `ours`. The first release named none.
    pub fn other_install(&self, ours: &str) -> Option<&str> {
        let named = self.annotations.get(keys::INSTALL);
        named.filter(|install| *install != ours)
    }

    pub fn zone(&self) -> Option<&str> {
        let labels = &self.labels;
        labels
            .get(keys::ZONE)
            .or_else(|| labels.get(keys::BETA_ZONE))
    }

    pub fn taint(&self, key: &str) -> Option<&Taint> {
        self.taints.iter().find(|taint| taint.key == key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Taint {
    pub fn hard(now: Timestamp) -> Self {
        Self::stamped(keys::HARD_TAINT, TaintEffect::NoSchedule, now)
    }

    pub fn soft(now: Timestamp) -> Self {
        Self::stamped(keys::SOFT_TAINT, TaintEffect::PreferNoSchedule, now)
    }

    fn stamped(key: &'static str, effect: TaintEffect, now: Timestamp) -> Self {
        Self {
            key: Name::new_static(key),
            value: now.as_second().to_string().into(),
            effect,
        }
    }

    /// When a hard or soft taint was set: its value is in Unix seconds.
    pub fn stamp(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.value.parse().ok()?).ok()
    }
}
