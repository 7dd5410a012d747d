//! Planning without a controller: what is remembered comes from the Nodes themselves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::policy::Policy;
use ebbtide_model::report::LoopReport;
use ebbtide_model::{
    ClusterState, Group, Instance, Lifecycle, Name, Node, Settings, Timestamp, duration, keys,
};

use crate::{Inputs, Memory, RetirementUnderWay};

/// Labels that name a node's group, most telling first.
const GROUP_LABELS: [&str; 6] = [
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kops.k8s.io/instancegroup",
    "karpenter.sh/nodepool",
    keys::INSTANCE_TYPE,
    "beta.kubernetes.io/instance-type",
];

/// How long the Cluster Autoscaler takes its hard taint to mean "being deleted".
const HARD_TAINT_LIFE: Duration = Duration::from_mins(5);

/// With `groups` absent, every node counts as managed, in groups inferred from its labels.
pub fn plan_once(
    mut cluster: ClusterState,
    groups: Option<Vec<Group>>,
    settings: &Settings,
    policy: Option<&dyn Policy>,
    now: Timestamp,
) -> LoopReport {
    let inferred = groups.is_none();
    let mut groups = groups.unwrap_or_else(|| infer_groups(&mut cluster, settings));
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    let mut planned = crate::plan(&Inputs {
        now,
        settings: Arc::new(settings.clone()),
        memory: &recall(&cluster, now),
        cluster: Arc::new(cluster),
        groups: groups.into(),
        policy,
    });
    if inferred {
        let assumption = "No Auto Scaling groups were given, so every node is assumed to be \
            managed, in groups inferred from its labels, with minimum 0 and room to grow.";
        planned.plan.warnings.insert(0, assumption.into());
    }
    planned.into_report()
}

fn recall(cluster: &ClusterState, now: Timestamp) -> Memory {
    let mut memory = Memory::default();
    for node in &cluster.nodes {
        if let Some(since) = node.unneeded_since() {
            memory.unneeded_since.insert(node.name.clone(), since);
        }
        let tainted = node.taint(keys::HARD_TAINT).and_then(|taint| taint.stamp());
        let marked = node.annotations.get(keys::REMOVAL).is_some();
        if let Some(started) =
            tainted.filter(|&at| marked || duration::since(at, now) < HARD_TAINT_LIFE)
        {
            let retirement = RetirementUnderWay {
                moves: Vec::new(),
                started,
                last_eviction: started,
                drains: true,
                awaits_deletion: false,
                committed: false,
            };
            memory.retirements.insert(node.name.clone(), retirement);
        }
    }
    memory
}

/// Gives each node a made-up instance, since nodes are matched to groups by instance ID.
fn infer_groups(cluster: &mut ClusterState, settings: &Settings) -> Vec<Group> {
    let mut groups: BTreeMap<Name, Group> = BTreeMap::new();
    for (index, node) in cluster.nodes.iter_mut().enumerate() {
        let id = format!("i-inferred{index:09}");
        let zone = Name::from(node.zone().unwrap_or_default());
        Arc::make_mut(node).provider_id = format!("aws:///{zone}/{id}").into();
        let name = group_name(node);
        let group = groups.entry(name.clone()).or_default();
        group.name = name;
        group.desired += 1;
        group.max = group
            .desired
            .saturating_add(settings.scale_up.max_nodes_per_scale_up);
        group.instances.push(Instance {
            id: id.into(),
            zone,
            lifecycle: Lifecycle::InService,
            protected: false,
        });
    }
    groups.into_values().collect()
}

fn group_name(node: &Node) -> Name {
    let label = GROUP_LABELS.iter().find_map(|key| node.labels.get(key));
    label.unwrap_or("default").into()
}
