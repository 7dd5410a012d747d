//! Each node's group, state and utilisation.

use ebbtide_model::plan::NodeState;
use ebbtide_model::policy::{NodeFacts, PodFacts};
use ebbtide_model::settings::HealthSettings;
use ebbtide_model::{Group, Instance, Lifecycle, Node, PodId, Resources, Taint, duration, keys};
use rustc_hash::FxHashMap;

use crate::Inputs;

const UNREADY_TAINTS: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

pub fn survey(inputs: &Inputs, pods: &[PodFacts]) -> (Vec<NodeFacts>, Vec<Option<Instance>>) {
    let mut listed: FxHashMap<&str, (u32, &Instance)> = FxHashMap::default();
    for (position, group) in (0..).zip(inputs.groups.iter()) {
        listed.extend(
            group
                .instances
                .iter()
                .map(|i| (i.id.as_str(), (position, i))),
        );
    }
    let describe = |(node, load): (&std::sync::Arc<Node>, Load)| {
        let member = node.instance_id().and_then(|id| listed.get(id).copied());
        (
            facts(inputs, node, member, load),
            member.map(|(_, i)| i.clone()),
        )
    };
    let nodes = inputs.cluster.nodes.iter();
    nodes.zip(loads(inputs, pods)).map(describe).unzip()
}

fn facts(inputs: &Inputs, node: &Node, member: Option<(u32, &Instance)>, load: Load) -> NodeFacts {
    let instance = member.map(|(_, instance)| instance);
    let group = member
        .filter(|(_, i)| i.lifecycle != Lifecycle::Aside)
        .map(|(group, _)| group);
    let has_gpu =
        node.labels.get(keys::ACCELERATOR).is_some() || node.allocatable.get(keys::GPU) > 0;
    let ignored = load.ignored(inputs, group.map(|at| &inputs.groups[at as usize]));
    let since = inputs.memory.unneeded_since.get(&node.name);
    NodeFacts {
        group,
        zone: instance.map_or_else(
            || node.zone().unwrap_or_default().into(),
            |i| i.zone.clone(),
        ),
        state: state(inputs, node, member, has_gpu),
        utilization: load.utilization(&ignored, &node.allocatable, has_gpu),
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
        || inputs.memory.retirements.contains_key(&node.name)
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

#[derive(Clone, Default)]
struct Load {
    requested: Resources,
    by_daemons: Resources,
    by_mirrors: Resources,
    occupants: Vec<PodId>,
}

/// By node. It goes in the pods' order, in which replicas share what is read of them.
fn loads(inputs: &Inputs, pods: &[PodFacts]) -> Vec<Load> {
    let cluster = &inputs.cluster;
    let mut loads = vec![Load::default(); cluster.nodes.len()];
    for (id, known) in cluster.pod_ids().zip(pods) {
        let Some(node) = known.node else { continue };
        let pod = cluster.pod(known.twin);
        if pod.is_finished() || pod.is_stranded_on(cluster.node(node), inputs.now) {
            continue;
        }
        let load = &mut loads[node.index()];
        load.requested.add(&pod.spec.requests);
        if pod.occupies_node() {
            load.occupants.push(id);
        } else if pod.mirror {
            load.by_mirrors.add(&pod.spec.requests);
        } else {
            load.by_daemons.add(&pod.spec.requests);
        }
    }
    loads
}

impl Load {
    /// The part of `requested` that flags leave out of the utilisation.
    fn ignored(&self, inputs: &Inputs, group: Option<&Group>) -> Resources {
        let flags = &inputs.settings.scale_down;
        let by_tag = group.and_then(|group| group.options.ignore_daemonsets_utilization);
        let mut ignored = Resources::default();
        if by_tag.unwrap_or(flags.ignore_daemonsets_utilization) {
            ignored.add(&self.by_daemons);
        }
        if flags.ignore_mirror_pods_utilization {
            ignored.add(&self.by_mirrors);
        }
        ignored
    }

    fn utilization(&self, ignored: &Resources, allocatable: &Resources, has_gpu: bool) -> f64 {
        let share = |resource: &str| {
            let ignored = ignored.get(resource);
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
