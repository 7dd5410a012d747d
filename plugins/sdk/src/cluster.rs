//! The snapshot that this loop decides on. Fields of records are free to read; each method
//! is a call to the host.

use crate::{
    Budget, BudgetId, FlagValue, Group, GroupId, LocalVolume, Node, Owner, Pod, PodMove,
    PodOutline, Seconds, SpreadConstraint, Subject, Taint, Timestamp, ZoneTotals, host,
};

pub use host::{get_budget, get_group, get_node, get_pod, groups, last_progress, nodes, now};

/// One of Ebbtide's flags, such as `skip-nodes-with-local-storage`; `wit/cluster.wit` lists
/// them. With a group, its tags take precedence.
pub fn flag<T: Flag>(name: &str, group: Option<GroupId>) -> Result<T, String> {
    let value = host::flag(name, group).and_then(T::from_value);
    value.ok_or_else(|| format!("the host has no flag --{name} of this type"))
}

/// A type that flags can have.
pub trait Flag: Sized {
    fn from_value(value: FlagValue) -> Option<Self>;
}

macro_rules! flag_type {
    ($type:ty, $case:ident, $wrap:expr) => {
        impl Flag for $type {
            fn from_value(value: FlagValue) -> Option<Self> {
                match value {
                    FlagValue::$case(value) => Some($wrap(value)),
                    _ => None,
                }
            }
        }
    };
}

flag_type!(bool, Boolean, bool::from);
flag_type!(f64, Number, f64::from);
flag_type!(Seconds, Seconds, Seconds);
flag_type!(String, Text, String::from);

/// The methods that nodes and pods have in common.
macro_rules! object_methods {
    ($subject:path) => {
        pub fn name(&self) -> String {
            host::name($subject(self.id))
        }

        pub fn label(&self, key: &str) -> Option<String> {
            host::label($subject(self.id), key)
        }

        pub fn labels(&self) -> Vec<(String, String)> {
            host::labels($subject(self.id))
        }

        pub fn annotation(&self, key: &str) -> Option<String> {
            host::annotation($subject(self.id), key)
        }

        pub fn annotations(&self) -> Vec<(String, String)> {
            host::annotations($subject(self.id))
        }

        /// All that a node can allocate or a pod requests, GPUs included. CPU is in millicores.
        pub fn quantities(&self) -> Vec<(String, i64)> {
            host::quantities($subject(self.id))
        }

        pub fn age(&self) -> Seconds {
            Seconds::since(self.created)
        }
    };
}

impl Node {
    object_methods!(Subject::Node);

    /// Empty if unknown.
    pub fn zone(&self) -> String {
        host::node_zone(self.id)
    }

    pub fn taints(&self) -> Vec<Taint> {
        host::node_taints(self.id)
    }

    pub fn group(&self) -> Option<Group> {
        self.group.map(get_group)
    }

    /// The pods that a drain would evict: not DaemonSet, mirror or finished pods.
    pub fn pods(&self) -> Vec<Pod> {
        host::pods_on(self.id)
    }

    /// Those of its [`pods`](Self::pods) whose outline passes the test. If few do, this is
    /// several times cheaper than fetching them all.
    pub fn pods_where(&self, test: impl FnMut(&PodOutline) -> bool) -> impl Iterator<Item = Pod> {
        let outlines = host::pod_outlines(self.id).into_iter();
        outlines.filter(test).map(|outline| get_pod(outline.id))
    }

    /// Those of its [`pods`](Self::pods) that have the annotation, with its value, in one call.
    pub fn pods_annotated(&self, key: &str) -> Vec<(Pod, String)> {
        host::pods_annotated(self.id, key)
    }
}

impl Pod {
    object_methods!(Subject::Pod);

    pub fn namespace(&self) -> String {
        host::pod_namespace(self.id)
    }

    pub fn namespace_labels(&self) -> Vec<(String, String)> {
        host::namespace_labels(self.id)
    }

    pub fn node(&self) -> Option<Node> {
        self.node.map(get_node)
    }

    pub fn owner(&self) -> Option<Owner> {
        host::pod_owner(self.id)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion.is_some()
    }

    /// The PodDisruptionBudgets that select it.
    pub fn budgets(&self) -> Vec<Budget> {
        match self.budget_count {
            0 => Vec::new(),
            _ => host::budgets(self.id),
        }
    }

    pub fn local_volumes(&self) -> Vec<LocalVolume> {
        match self.local_volume_count {
            0 => Vec::new(),
            _ => host::local_volumes(self.id),
        }
    }

    pub fn spread_constraints(&self) -> Vec<SpreadConstraint> {
        host::spread_constraints(self.id)
    }
}

impl PodOutline {
    pub fn is_ready(&self) -> bool {
        self.traits & 1 != 0
    }

    pub fn is_in_kube_system(&self) -> bool {
        self.traits & 2 != 0
    }

    pub fn has_local_volumes(&self) -> bool {
        self.traits & 4 != 0
    }

    pub fn has_built_in_owner(&self) -> bool {
        self.traits & 8 != 0
    }

    pub fn owner_replicas(&self) -> Option<u32> {
        (self.traits & 16 != 0).then_some(self.owner_replicas)
    }

    /// The first, if it has several.
    pub fn budget(&self) -> Option<BudgetId> {
        (self.traits & 32 != 0).then_some(self.budget)
    }

    pub fn has_several_budgets(&self) -> bool {
        self.traits & 64 != 0
    }
}

impl Group {
    pub fn name(&self) -> String {
        host::name(Subject::Group(self.id))
    }

    pub fn tag(&self, key: &str) -> Option<String> {
        host::label(Subject::Group(self.id), key)
    }

    pub fn tags(&self) -> Vec<(String, String)> {
        host::labels(Subject::Group(self.id))
    }

    /// Sorted by zone.
    pub fn zones(&self) -> Vec<ZoneTotals> {
        host::group_zones(self.id)
    }

    /// When removals from it began, over the last day, oldest first.
    pub fn removals(&self) -> Vec<Timestamp> {
        host::group_removals(self.id)
    }
}

impl ZoneTotals {
    /// The nodes that are not already leaving.
    pub fn staying(&self) -> u32 {
        self.ready + self.starting + self.unready
    }
}

impl Budget {
    pub fn name(&self) -> String {
        host::name(Subject::Budget(self.id))
    }

    /// The disruptions it will allow once the pods that Ebbtide evicted are healthy again.
    pub fn allowed_after_our_drains(&self) -> i64 {
        let healthy = i64::from(self.current_healthy) + i64::from(self.spent_by_us);
        let recovered = healthy - i64::from(self.desired_healthy);
        let allowed = i64::from(self.disruptions_allowed);
        recovered.clamp(allowed, allowed + i64::from(self.spent_by_us))
    }
}

impl PodMove {
    pub fn pod(&self) -> Pod {
        get_pod(self.pod)
    }

    pub fn destination(&self) -> Node {
        get_node(self.to)
    }

    /// The constraint that keeps the pod Pending until the drained Node is deleted.
    pub fn pausing_constraint(&self) -> Option<SpreadConstraint> {
        let at = self.paused_by? as usize;
        host::spread_constraints(self.pod).into_iter().nth(at)
    }
}
