//! Each node's group, state and utilisation.

use ebbtide_model::plan::NodeState;
use ebbtide_model::policy::NodeFacts;
use ebbtide_model::settings::HealthSettings;
use ebbtide_model::{Group, Instance, Lifecycle, Node, PodId, Resources, Taint, duration, keys};
use rustc_hash::FxHashMap;

use crate::Inputs;

const UNREADY_TAINTS: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

pub fn survey(
    inputs: &Inputs,
    residents: &[Vec<PodId>],
) -> (Vec<NodeFacts>, Vec<Option<Instance>>) {
    let mut listed: FxHashMap<&str, (u32, &Instance)> = FxHashMap::default();
    for (position, group) in (0..).zip(inputs.groups.iter()) {
        listed.extend(
            group
                .instances
                .iter()
                .map(|i| (i.id.as_str(), (position, i))),
        );
    }
    let describe = |(node, residents): (&std::sync::Arc<Node>, &Vec<PodId>)| {
        let member = node.instance_id().and_then(|id| listed.get(id).copied());
        (
            facts(inputs, node, member, residents),
            member.map(|(_, i)| i.clone()),
        )
    };
    inputs
        .cluster
        .nodes
        .iter()
        .zip(residents)
        .map(describe)
        .unzip()
}

fn facts(
    inputs: &Inputs,
    node: &Node,
    member: Option<(u32, &Instance)>,
    residents: &[PodId],
) -> NodeFacts {
    let instance = member.map(|(_, instance)| instance);
    let group = member
        .filter(|(_, i)| i.lifecycle != Lifecycle::Aside)
        .map(|(group, _)| group);
    let has_gpu =
        node.labels.get(keys::ACCELERATOR).is_some() || node.allocatable.get(keys::GPU) > 0;
    let load = Load::of(
        inputs,
        node,
        group.map(|at| &inputs.groups[at as usize]),
        residents,
    );
    let since = inputs.memory.unneeded_since.get(&node.name);
    NodeFacts {
        group,
        zone: instance.map_or_else(
            || node.zone().unwrap_or_default().into(),
            |i| i.zone.clone(),
        ),
        state: state(inputs, node, member, has_gpu),
        utilization: load.utilization(&node.allocatable, has_gpu),
        has_gpu,
        requested: load.requested,
        pods: load.occupants,
        // Names come back with new nodes.
        unneeded_since: since.copied().filter(|&since| since >= node.created),
    }
}

fn state(
    inputs: &Inputs,
    node: &Node,
    member: Option<(u32, &Instance)>,
    has_gpu: bool,
) -> NodeState {
    let health = &inputs.settings.health;
    let holds_back = |taint: &Taint| {
        is_startup_taint(taint, health) || UNREADY_TAINTS.contains(&taint.key.as_str())
    };
    let has_devices = (node.allocatable.extended.iter()).any(|(name, _)| name.contains('/'));
    let is_young = duration::since(node.created, inputs.now) < health.max_node_startup_time;
    // Without the accelerator label, only AWS knows that a device plugin has yet to report.
    let template = member.and_then(|(at, _)| inputs.groups[at as usize].template.as_ref());
    let mut expected = template.iter().flat_map(|t| &t.allocatable.extended);
    let expects_devices = has_gpu || (is_young && expected.any(|(name, _)| name.contains('/')));
    let lacks_devices = expects_devices && !has_devices;
    if node.deleting
        || inputs.memory.removals.contains_key(&node.name)
        || member.is_some_and(|(_, i)| i.lifecycle == Lifecycle::Leaving)
    {
        NodeState::Leaving
    } else if node.ready && !lacks_devices && !node.taints.iter().any(holds_back) {
        NodeState::Ready
    } else if is_young {
        NodeState::Starting
    } else {
        NodeState::Unready
    }
}

pub fn is_startup_taint(taint: &Taint, health: &HealthSettings) -> bool {
    let custom = health
        .startup_taint_prefixes
        .iter()
        .map(|prefix| prefix.as_str());
    let mut prefixes = keys::STARTUP_TAINT_PREFIXES.into_iter().chain(custom);
    health.startup_taints.contains(&taint.key) || prefixes.any(|p| taint.key.starts_with(p))
}

#[derive(Default)]
struct Load {
    requested: Resources,
    /// The part of `requested` that flags leave out of the utilisation.
    ignored: Resources,
    occupants: Vec<PodId>,
}

impl Load {
    fn of(inputs: &Inputs, node: &Node, group: Option<&Group>, residents: &[PodId]) -> Self {
        let flags = &inputs.settings.scale_down;
        let ignore_daemons = group
            .and_then(|group| group.options.ignore_daemonsets_utilization)
            .unwrap_or(flags.ignore_daemonsets_utilization);
        let mut load = Self::default();
        load.occupants.reserve(residents.len());
        for &id in residents {
            let pod = inputs.cluster.pod(id);
            if pod.is_stranded_on(node, inputs.now) {
                continue;
            }
            load.requested.add(&pod.spec.requests);
            if pod.occupies_node() {
                load.occupants.push(id);
            } else if if pod.mirror {
                flags.ignore_mirror_pods_utilization
            } else {
                ignore_daemons
            } {
                load.ignored.add(&pod.spec.requests);
            }
        }
        load
    }

    fn utilization(&self, allocatable: &Resources, has_gpu: bool) -> f64 {
        let share = |resource: &str| {
            let ignored = self.ignored.get(resource);
            let used = self.requested.get(resource).saturating_sub(ignored);
            match allocatable.get(resource).saturating_sub(ignored) {
                _ if used <= 0 => 0.0,
                room if room <= 0 => 1.0,
                room => used as f64 / room as f64,
            }
        };
        if has_gpu && allocatable.get(keys::GPU) > 0 {
            share(keys::GPU)
        } else {
            share("cpu").max(share("memory"))
        }
    }
}
