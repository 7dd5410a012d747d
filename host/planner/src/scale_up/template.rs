//! What a group's next node will look like.

use std::cmp::Reverse;
use std::sync::Arc;

use ebbtide_model::policy::Facts;
use ebbtide_model::settings::HealthSettings;
use ebbtide_model::storage::AttachLimits;
use ebbtide_model::{Name, Node, NodeId, NodeTemplate, Pod, PodSpec, Resources, Taint, keys};
use ebbtide_scheduling::Placement;

use super::taints::{self, Origin};
use super::zones;
use crate::survey::Survey;

/// The priority of `system-node-critical`.
const NODE_CRITICAL: i32 = 2_000_001_000;

/// Labels that follow from the instance type.
const TYPE_LABELS: [&str; 4] = [
    keys::INSTANCE_TYPE,
    "beta.kubernetes.io/instance-type",
    "kubernetes.io/arch",
    "beta.kubernetes.io/arch",
];

pub struct Template {
    /// One for each zone of the group, and never none.
    nodes: Vec<Node>,
    pub attach_limits: AttachLimits,
    daemons: Vec<Arc<Pod>>,
    /// Allocatable, less what the daemons take.
    pub free: Resources,
    /// It is a copy of a real node.
    pub is_sampled: bool,
    /// Left off the copy, though a new node may prove to have them.
    doubtful_taints: Vec<Taint>,
}

impl Template {
    /// From a working node of the group, or else from AWS, or else from any node it has.
    pub fn of(
        survey: &Survey,
        group: usize,
        zones: &[Name],
        placement: &mut Placement,
    ) -> Option<Self> {
        let facts = &survey.facts;
        let from_aws = facts.groups[group].template.as_deref();
        let (mut node, sample) = match (pick_sample(survey, group), from_aws) {
            (Some(id), _) => (Node::clone(facts.cluster.node(id)), Some(id)),
            (None, Some(from_aws)) => (imagined(from_aws), None),
            (None, None) => return None,
        };
        let sampled_limits = sample.and(facts.cluster.storage.attach_limits.get(&node.name));
        let attach_limits = sampled_limits.or(from_aws.map(|aws| &aws.attach_limits));
        let home = match sample {
            Some(_) => node.zone().map(Name::from),
            None => zones.first().cloned(),
        };
        if let Some(from_aws) = from_aws {
            resize(&mut node, from_aws);
        }
        settle(&mut node, &facts.settings.health);
        let mut doubtful_taints = Vec::new();
        node.taints.retain(
            |taint| match sample.map(|_| taints::origin(survey, group, taint)) {
                None | Some(Origin::Launch) => true,
                Some(Origin::Hand) => false,
                Some(Origin::Unknown) => {
                    doubtful_taints.push(taint.clone());
                    false
                }
            },
        );
        let mut template = Self {
            doubtful_taints,
            nodes: zones::copies(&facts.cluster, &node, home.as_deref(), zones),
            attach_limits: attach_limits.cloned().unwrap_or_default(),
            daemons: Vec::new(),
            free: node.allocatable,
            is_sampled: sample.is_some(),
        };
        template.add_daemons(survey, sample, placement);
        Some(template)
    }

    /// As it would be in the group's first zone.
    pub fn node(&self) -> &Node {
        &self.nodes[0]
    }

    pub fn may_repel(&self, spec: &PodSpec) -> bool {
        (self.doubtful_taints.iter()).any(|taint| taints::repels(taint, spec))
    }

    /// Whether a node is Windows that nothing in the pod asks for. The scheduler would put
    /// the pod there, but a pod that says nothing is a Linux pod and could not start.
    pub fn is_unasked_windows(&self, spec: &PodSpec) -> bool {
        let node = self.node();
        node.labels.get("kubernetes.io/os") == Some("windows")
            && node.taints.is_empty()
            && spec.node_selector.0.is_empty()
            && spec.node_affinity.is_none()
    }

    /// Adds a node to the placement, with its daemons running.
    pub fn add(&self, placement: &mut Placement, zone: usize) -> NodeId {
        let mut node = self.nodes[zone].clone();
        // No real node can have this name, nor two made-up ones that exist at once.
        node.name = format!("new node {}", placement.node_count()).into();
        node.labels = node.labels.with(keys::HOSTNAME, Some(&node.name));
        let id = placement.add_node(Arc::new(node), &self.attach_limits);
        for daemon in &self.daemons {
            let pod = placement.add_pod(daemon.clone());
            placement.bind(pod, id);
        }
        id
    }

    fn add_daemons(&mut self, survey: &Survey, sample: Option<NodeId>, placement: &mut Placement) {
        let facts = &survey.facts;
        let residents = sample.iter().flat_map(|id| &survey.residents[id.index()]);
        let pods = residents.map(|&pod| facts.cluster.pod(pod));
        let running = pods.filter(|pod| !pod.occupies_node() && pod.deletion.is_none());
        self.daemons = running.cloned().collect();

        let takes_all = sample.is_none() || facts.settings.scale_up.force_daemonsets;
        let is_due = |daemon: &Pod| takes_all || daemon.spec.priority >= NODE_CRITICAL;
        let before = placement.checkpoint();
        let node = self.add(placement, 0);
        let started = start_daemons(facts, placement, node, &self.daemons, is_due);
        placement.rollback(before);
        self.daemons.extend(started);
        for daemon in &self.daemons {
            take(&mut self.free, &daemon.spec.requests, 1);
        }
    }
}

/// Binds a pod of each DaemonSet that is due on the node and not among `present`.
pub fn start_daemons(
    facts: &Facts,
    placement: &mut Placement,
    node: NodeId,
    present: &[Arc<Pod>],
    is_due: impl Fn(&Pod) -> bool,
) -> Vec<Arc<Pod>> {
    let mut started = Vec::new();
    for daemon in &facts.cluster.daemon_templates {
        let owner = |pod: &Pod| pod.owner.as_ref().map(|owner| owner.name.clone());
        let is_its =
            |pod: &Arc<Pod>| pod.namespace == daemon.namespace && owner(pod) == owner(daemon);
        if is_due(daemon) && !present.iter().any(is_its) {
            let pod = placement.add_pod(daemon.clone());
            if placement.check(pod, node).is_ok() {
                placement.bind(pod, node);
                started.push(daemon.clone());
            }
        }
    }
    started
}

/// Takes the room of `count` pods out of `free`.
pub fn take(free: &mut Resources, requests: &Resources, count: i64) {
    free.pods -= count;
    for (name, amount) in requests.iter() {
        free.set(
            name,
            free.get(name).saturating_sub(amount.saturating_mul(count)),
        );
    }
}

/// Makes the node what it will be once it has started and is in good health.
pub fn settle(node: &mut Node, health: &HealthSettings) {
    node.taints.retain(|taint| !taints::passes(taint, health));
    node.unschedulable = false;
}

/// The newest node that is typical of what the group launches.
fn pick_sample(survey: &Survey, group: usize) -> Option<NodeId> {
    let facts = &survey.facts;
    let from_aws = facts.groups[group].template.as_deref();
    let members = &survey.groups[group].nodes;
    let works = |id: NodeId| survey.destinations.binary_search(&id).is_ok();
    let usable = members
        .iter()
        .filter(|&&id| from_aws.is_none() || works(id));
    usable.copied().min_by_key(|&id| {
        let node = facts.cluster.node(id);
        let is_other_type = from_aws.is_some_and(|aws| is_other_type(node, aws));
        // With no word from AWS, the next node may be as small as any it has sent.
        let size = (from_aws.is_none()).then_some((
            node.allocatable.cpu_millis,
            node.allocatable.memory_bytes >> 30,
        ));
        (!works(id), is_other_type, size, Reverse(node.created))
    })
}

pub fn imagined(from_aws: &NodeTemplate) -> Node {
    Node {
        labels: from_aws.labels.clone(),
        taints: from_aws.taints.clone(),
        capacity: from_aws.capacity.clone(),
        allocatable: from_aws.allocatable.clone(),
        ..Node::default()
    }
}

fn is_other_type(node: &Node, from_aws: &NodeTemplate) -> bool {
    let types = [&node.labels, &from_aws.labels].map(|labels| labels.get(keys::INSTANCE_TYPE));
    matches!(types, [Some(has), Some(next)] if has != next)
}

/// A live node says nothing of the next one's size if the group launches several types,
/// or has been changed to launch another.
fn resize(node: &mut Node, from_aws: &NodeTemplate) {
    let resources: &[&str] = match is_other_type(node, from_aws) {
        true => &["cpu", "memory", keys::GPU, "pods"],
        false if from_aws.mixed => &["cpu", "memory", keys::GPU],
        false => return,
    };
    for name in resources {
        node.capacity.set(name, from_aws.capacity.get(name));
        node.allocatable.set(name, from_aws.allocatable.get(name));
    }
    for key in TYPE_LABELS {
        if let Some(value) = from_aws.labels.get(key) {
            node.labels = node.labels.with(key, Some(value));
        }
    }
}
