//! The kinds of object that decisions depend on.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Node,
    Pod,
    Budget,
    DaemonSet,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
    Job,
    Namespace,
    Claim,
    Volume,
    StorageClass,
    CsiNode,
    ConfigMap,
}

impl Kind {
    pub const ALL: [Self; 14] = [
        Self::Node,
        Self::Pod,
        Self::Budget,
        Self::DaemonSet,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::StatefulSet,
        Self::Job,
        Self::Namespace,
        Self::Claim,
        Self::Volume,
        Self::StorageClass,
        Self::CsiNode,
        Self::ConfigMap,
    ];

    pub const OWNERS: [Self; 5] = [
        Self::DaemonSet,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::StatefulSet,
        Self::Job,
    ];

    /// Custom resources reuse names such as `Node` and `Job`, so the group must match too.
    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        let kind = Self::ALL.into_iter().find(|kind| kind.name() == name)?;
        (api_version.is_empty() || api_group(api_version) == kind.group()).then_some(kind)
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn group(self) -> &'static str {
        self.names().1
    }

    pub fn api_version(self) -> String {
        match self.group() {
            "" => "v1".to_owned(),
            group => format!("{group}/v1"),
        }
    }

    /// As URLs and RBAC rules spell it.
    pub fn resource(self) -> &'static str {
        self.names().2
    }

    pub fn is_namespaced(self) -> bool {
        use Kind::*;
        !matches!(self, Node | Namespace | Volume | StorageClass | CsiNode)
    }

    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Node => ("Node", "", "nodes"),
            Self::Pod => ("Pod", "", "pods"),
            Self::Budget => ("PodDisruptionBudget", "policy", "poddisruptionbudgets"),
            Self::DaemonSet => ("DaemonSet", "apps", "daemonsets"),
            Self::ReplicaSet => ("ReplicaSet", "apps", "replicasets"),
            Self::ReplicationController => ("ReplicationController", "", "replicationcontrollers"),
            Self::StatefulSet => ("StatefulSet", "apps", "statefulsets"),
            Self::Job => ("Job", "batch", "jobs"),
            Self::Namespace => ("Namespace", "", "namespaces"),
            Self::Claim => ("PersistentVolumeClaim", "", "persistentvolumeclaims"),
            Self::Volume => ("PersistentVolume", "", "persistentvolumes"),
            Self::StorageClass => ("StorageClass", "storage.k8s.io", "storageclasses"),
            Self::CsiNode => ("CSINode", "storage.k8s.io", "csinodes"),
            Self::ConfigMap => ("ConfigMap", "", "configmaps"),
        }
    }
}

/// `apps` for `apps/v1`; empty for the core group.
pub fn api_group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
