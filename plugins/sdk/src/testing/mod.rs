//! A made-up cluster for native unit tests. Every thread, and so every test, has its own.
//!
//! Objects start out ordinary: a ready, day-old node with 4 CPUs; a ready, day-old pod of a
//! ReplicaSet; a group of 0 to 10. Flags have their default values.

pub(crate) mod host;

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::{
    Budget, FlagValue, Group, GroupId, LocalVolume, Node, NodeState, Opinion, Owner, Ownership,
    Phase, Plugin, Pod, Resources, Settings, SpreadConstraint, Taint, Timestamp, UnhealthyPolicy,
    Verdict, VolumeKind,
};

/// The time until [`set_now`] is called: noon UTC on Monday, 5 January 2026.
pub const NOW: Timestamp = 1_767_614_400;
const YESTERDAY: Timestamp = NOW - 86_400;

/// An object under construction. `add` puts it into the cluster and returns its record.
#[must_use = "call `add` to put it into the cluster"]
pub struct Draft<T> {
    record: T,
    details: Details,
}

#[derive(Default)]
struct Details {
    name: String,
    namespace: String,
    zone: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    namespace_labels: BTreeMap<String, String>,
    taints: Vec<Taint>,
    owner: Option<Owner>,
    budgets: Vec<Budget>,
    volumes: Vec<LocalVolume>,
    spread: Vec<SpreadConstraint>,
    removals: Vec<Timestamp>,
}

#[derive(Default)]
struct World {
    now: Option<Timestamp>,
    last_progress: Option<Timestamp>,
    flags: BTreeMap<(String, Option<GroupId>), FlagValue>,
    nodes: Vec<Draft<Node>>,
    pods: Vec<Draft<Pod>>,
    groups: Vec<Draft<Group>>,
    budgets: Vec<Draft<Budget>>,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

/// The plugin as the host would load it from these JSON settings.
pub fn load<P: Plugin>(settings: &str) -> Result<P, String> {
    P::load(Settings(settings))
}

/// Opinions in short, for comparing: `block Code`, `wait Code for now`, `object Code`, `allow`.
pub fn summary(opinions: &[Opinion]) -> Vec<String> {
    let held = |verb, hold: &crate::Hold| {
        let suffix = if hold.lasting { "" } else { " for now" };
        format!("{verb} {}{suffix}", hold.reason.code)
    };
    let short = |opinion: &Opinion| match &opinion.verdict {
        Verdict::Allow => "allow".into(),
        Verdict::Object(reason) => format!("object {}", reason.code),
        Verdict::Wait(hold) => held("wait", hold),
        Verdict::Block(hold) => held("block", hold),
    };
    opinions.iter().map(short).collect()
}

pub fn set_now(now: Timestamp) {
    WORLD.with_borrow_mut(|world| world.now = Some(now));
}

pub fn set_last_progress(at: Timestamp) {
    WORLD.with_borrow_mut(|world| world.last_progress = Some(at));
}

/// Sets a flag or, with a group, the tag that overrides it.
pub fn set_flag(name: &str, group: Option<GroupId>, value: FlagValue) {
    WORLD.with_borrow_mut(|world| world.flags.insert((name.into(), group), value));
}

pub fn group(name: &str) -> Draft<Group> {
    Draft::new(
        name,
        Group {
            id: 0,
            min: 0,
            max: 10,
            desired: 0,
        },
    )
}

pub fn node(name: &str) -> Draft<Node> {
    let node = Node {
        id: 0,
        group: None,
        state: NodeState::Ready,
        utilization: 0.0,
        has_gpu: false,
        cordoned: false,
        created: YESTERDAY,
        unneeded_since: None,
        pod_count: 0,
        allocatable: Resources {
            cpu_millis: 4000,
            memory_bytes: 16 << 30,
        },
        requested: NOTHING,
    };
    Draft::new(name, node)
}

const NOTHING: Resources = Resources {
    cpu_millis: 0,
    memory_bytes: 0,
};

/// `key` is `namespace/name`, or a name in `default`.
pub fn pod(key: &str) -> Draft<Pod> {
    let (namespace, name) = key.split_once('/').unwrap_or(("default", key));
    let pod = Pod {
        id: 0,
        node: None,
        phase: Phase::Running,
        ready: true,
        created: YESTERDAY,
        deletion: None,
        priority: 0,
        expendable: false,
        in_kube_system: namespace == "kube-system",
        requests: NOTHING,
        ownership: Ownership::BuiltIn,
        owner_replicas: Some(3),
        owner_pods: 3,
        budget: None,
        budget_count: 0,
        local_volume_count: 0,
    };
    let mut draft = Draft::new(name, pod).owner("ReplicaSet", "app");
    draft.details.namespace = namespace.into();
    draft
}

/// A budget over ten healthy pods.
pub fn budget(name: &str, disruptions_allowed: i32) -> Draft<Budget> {
    let budget = Budget {
        id: 0,
        disruptions_allowed,
        current_healthy: 10,
        desired_healthy: 10 - disruptions_allowed,
        expected_pods: 10,
        observed: true,
        unhealthy_policy: UnhealthyPolicy::IfHealthyBudget,
        spent_by_us: 0,
    };
    Draft::new(name, budget)
}

impl<T: Copy> Draft<T> {
    fn new(name: &str, record: T) -> Self {
        let details = Details {
            name: name.into(),
            ..Details::default()
        };
        Self { record, details }
    }

    /// Changes any field of the record.
    pub fn with(mut self, change: impl FnOnce(&mut T)) -> Self {
        change(&mut self.record);
        self
    }

    /// A label, or a group's tag.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.details.labels.insert(key.into(), value.into());
        self
    }

    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.details.annotations.insert(key.into(), value.into());
        self
    }

    fn join(mut self, list: fn(&mut World) -> &mut Vec<Self>, id: fn(&mut T) -> &mut u32) -> T {
        WORLD.with_borrow_mut(|world| {
            *id(&mut self.record) = list(world).len() as u32;
            let record = self.record;
            list(world).push(self);
            record
        })
    }
}

impl Draft<Group> {
    pub fn removal(mut self, began: Timestamp) -> Self {
        self.details.removals.push(began);
        self.details.removals.sort_unstable();
        self
    }

    pub fn add(self) -> Group {
        self.join(|world| &mut world.groups, |group| &mut group.id)
    }
}

impl Draft<Budget> {
    pub fn add(self) -> Budget {
        self.join(|world| &mut world.budgets, |budget| &mut budget.id)
    }
}

impl Draft<Node> {
    pub fn group(self, group: &Group) -> Self {
        self.with(|node| node.group = Some(group.id))
    }

    pub fn zone(mut self, zone: &str) -> Self {
        self.details.zone = zone.into();
        self
    }

    pub fn taint(mut self, key: &str, value: &str, effect: &str) -> Self {
        let (key, value, effect) = (key.into(), value.into(), effect.into());
        self.details.taints.push(Taint { key, value, effect });
        self
    }

    /// Pods added later are counted in `cluster::nodes()`, but not in the copy returned here.
    pub fn add(self) -> Node {
        self.join(|world| &mut world.nodes, |node| &mut node.id)
    }
}

impl Draft<Pod> {
    pub fn on(self, node: &Node) -> Self {
        self.with(|pod| pod.node = Some(node.id))
    }

    pub fn owner(mut self, kind: &str, name: &str) -> Self {
        let (api_group, ownership) = match kind {
            "ReplicationController" => ("", Ownership::BuiltIn),
            "ReplicaSet" | "StatefulSet" => ("apps", Ownership::BuiltIn),
            "Job" => ("batch", Ownership::BuiltIn),
            _ => ("example.com", Ownership::Custom),
        };
        let (api_group, kind, name) = (api_group.into(), kind.into(), name.into());
        self.details.owner = Some(Owner {
            api_group,
            kind,
            name,
        });
        self.with(|pod| pod.ownership = ownership)
    }

    pub fn bare(mut self) -> Self {
        self.details.owner = None;
        self.with(|pod| {
            (pod.ownership, pod.owner_replicas, pod.owner_pods) = (Ownership::Bare, None, 0)
        })
    }

    pub fn namespace_label(mut self, key: &str, value: &str) -> Self {
        self.details
            .namespace_labels
            .insert(key.into(), value.into());
        self
    }

    pub fn budget(mut self, budget: &Budget) -> Self {
        self.details.budgets.push(*budget);
        self.record.budget.get_or_insert(budget.id);
        self.with(|pod| pod.budget_count += 1)
    }

    pub fn volume(mut self, name: &str, kind: VolumeKind) -> Self {
        self.details.volumes.push(LocalVolume {
            name: name.into(),
            kind,
        });
        self.with(|pod| pod.local_volume_count += 1)
    }

    pub fn spread(mut self, topology_key: &str, max_skew: u32) -> Self {
        self.details.spread.push(SpreadConstraint {
            topology_key: topology_key.into(),
            max_skew,
            honors_taints: false,
        });
        self
    }

    pub fn add(self) -> Pod {
        if let Some(node) = self.record.node {
            WORLD.with_borrow_mut(|world| world.nodes[node as usize].record.pod_count += 1);
        }
        self.join(|world| &mut world.pods, |pod| &mut pod.id)
    }
}
