//! What expressions can read. Nothing is fetched from the host until one does.

use std::collections::HashMap;

use cel::Value;
use chrono::{DateTime, TimeDelta};
use ebbtide_sdk::{Group, Node, NodeState, Phase, Pod, Seconds, Timestamp};

/// What a rule is being asked about.
pub struct Subject<'a> {
    pub node: &'a Node,
    pub pod: Option<&'a Pod>,
}

impl Subject<'_> {
    fn pod(&self) -> &Pod {
        self.pod
            .expect("a rule that reads a pod is asked about pods")
    }

    fn group(&self) -> Group {
        self.node.group().expect("only managed nodes are judged")
    }
}

#[derive(Clone, Copy)]
pub enum Field {
    Text(fn(&Subject) -> String),
    Bool(fn(&Subject) -> bool),
    Int(fn(&Subject) -> i64),
    Double(fn(&Subject) -> f64),
    Time(fn(&Subject) -> Timestamp),
    Duration(fn(&Subject) -> Seconds),
    /// With a way to fetch one entry, if there is a cheaper one than fetching all.
    Labels(
        fn(&Subject) -> Vec<(String, String)>,
        Option<fn(&Subject, &str) -> Option<String>>,
    ),
    Amounts(fn(&Subject) -> Vec<(String, i64)>),
}

use Field::*;

pub const VARIABLES: [(&str, &[(&str, Field)]); 3] =
    [("pod", POD), ("node", NODE), ("group", GROUP)];

const POD: &[(&str, Field)] = &[
    ("name", Text(|s| s.pod().name())),
    ("namespace", Text(|s| s.pod().namespace())),
    (
        "labels",
        Labels(|s| s.pod().labels(), Some(|s, key| s.pod().label(key))),
    ),
    (
        "annotations",
        Labels(
            |s| s.pod().annotations(),
            Some(|s, key| s.pod().annotation(key)),
        ),
    ),
    (
        "namespaceLabels",
        Labels(|s| s.pod().namespace_labels(), None),
    ),
    ("phase", Text(|s| phase(s.pod().phase).into())),
    ("ready", Bool(|s| s.pod().ready)),
    ("terminating", Bool(|s| s.pod().is_terminating())),
    ("created", Time(|s| s.pod().created)),
    ("age", Duration(|s| s.pod().age())),
    ("priority", Int(|s| s.pod().priority.into())),
    ("requests", Amounts(|s| s.pod().quantities())),
    (
        "ownerKind",
        Text(|s| s.pod().owner().map(|owner| owner.kind).unwrap_or_default()),
    ),
    (
        "ownerName",
        Text(|s| s.pod().owner().map(|owner| owner.name).unwrap_or_default()),
    ),
    (
        "replicas",
        Int(|s| s.pod().owner_replicas.unwrap_or(s.pod().owner_pods).into()),
    ),
    ("budgetCount", Int(|s| s.pod().budget_count.into())),
    (
        "localVolumeCount",
        Int(|s| s.pod().local_volume_count.into()),
    ),
];

const NODE: &[(&str, Field)] = &[
    ("name", Text(|s| s.node.name())),
    ("zone", Text(|s| s.node.zone())),
    (
        "labels",
        Labels(|s| s.node.labels(), Some(|s, key| s.node.label(key))),
    ),
    (
        "annotations",
        Labels(
            |s| s.node.annotations(),
            Some(|s, key| s.node.annotation(key)),
        ),
    ),
    (
        "taints",
        Labels(
            |s| {
                s.node
                    .taints()
                    .into_iter()
                    .map(|t| (t.key, t.value))
                    .collect()
            },
            None,
        ),
    ),
    ("unready", Bool(|s| s.node.state == NodeState::Unready)),
    ("cordoned", Bool(|s| s.node.cordoned)),
    ("hasGpu", Bool(|s| s.node.has_gpu)),
    ("created", Time(|s| s.node.created)),
    ("age", Duration(|s| s.node.age())),
    ("utilization", Double(|s| s.node.utilization)),
    ("podCount", Int(|s| s.node.pod_count.into())),
    ("allocatable", Amounts(|s| s.node.quantities())),
];

const GROUP: &[(&str, Field)] = &[
    ("name", Text(|s| s.group().name())),
    (
        "tags",
        Labels(|s| s.group().tags(), Some(|s, key| s.group().tag(key))),
    ),
    ("min", Int(|s| s.group().min.into())),
    ("max", Int(|s| s.group().max.into())),
    ("desired", Int(|s| s.group().desired.into())),
];

impl Field {
    pub fn read(self, subject: &Subject) -> Value {
        match self {
            Text(read) => read(subject).into(),
            Bool(read) => read(subject).into(),
            Int(read) => read(subject).into(),
            Double(read) => read(subject).into(),
            Time(read) => time(read(subject)),
            Duration(read) => {
                Value::Duration(TimeDelta::try_seconds(read(subject).0).unwrap_or_default())
            }
            Labels(read, _) => map(read(subject)),
            Amounts(read) => map(read(subject)),
        }
    }

    /// One entry of a map.
    pub fn entry(self, subject: &Subject, key: &str) -> Option<Value> {
        fn find<T: Into<Value>>(entries: Vec<(String, T)>, key: &str) -> Option<Value> {
            Some(entries.into_iter().find(|entry| entry.0 == key)?.1.into())
        }
        match self {
            Labels(_, Some(read)) => read(subject, key).map(Value::from),
            Labels(read, None) => find(read(subject), key),
            Amounts(read) => find(read(subject), key),
            _ => None,
        }
    }

    /// For a map, what a missing entry reads as.
    pub fn blank_entry(self) -> Option<Value> {
        match self {
            Labels(..) => Some("".into()),
            Amounts(_) => Some(Value::Int(0)),
            _ => None,
        }
    }

    /// Some value of the field's type.
    pub fn sample(self) -> Value {
        match self {
            Text(_) => "1".into(),
            Bool(_) => true.into(),
            Int(_) => Value::Int(1),
            Double(_) => Value::Float(1.0),
            Time(_) => time(0),
            Duration(_) => Value::Duration(TimeDelta::zero()),
            Labels(..) => map(vec![("1".into(), "1")]),
            Amounts(_) => map(vec![("1".into(), 1_i64)]),
        }
    }
}

pub fn time(at: Timestamp) -> Value {
    Value::Timestamp(DateTime::from_timestamp(at, 0).unwrap_or_default().into())
}

fn map<T: Into<Value>>(entries: Vec<(String, T)>) -> Value {
    HashMap::<String, T>::from_iter(entries).into()
}

fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::Pending => "Pending",
        Phase::Running => "Running",
        Phase::Succeeded => "Succeeded",
        Phase::Failed => "Failed",
        Phase::Unknown => "Unknown",
    }
}
