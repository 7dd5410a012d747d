//! Once faults stop, the cluster comes to rest, in a state that leaves nothing to do.

use std::collections::VecDeque;
use std::time::Duration;

use ebbtide_model::cloud::{AZ_REBALANCE, LAUNCH};
use ebbtide_model::settings::Protection;
use ebbtide_model::{Group, Name, Node, Pod, Settings, duration, keys};

use super::floors::Floors;
use super::marks::{OUR_ANNOTATIONS, has_our_annotation, is_anothers};
use super::{Checker, SAFE_TO_EVICT, is_expendable, is_tenant};
use crate::kube::fit::{Host, Layout};
use crate::report::Rule;
use crate::time::{TICK, timestamp};
use crate::world::Scene;

/// In quiet times: how long a cluster may take to come to rest.
const PATIENCE: u32 = 15;
/// A wait this long follows several misses in a row, and is where trying ends for this run.
const LASTING_WAIT: Duration = Duration::from_mins(90);
const WRITES_SHOWN: usize = 4;

/// The latest signs of life.
#[derive(Default)]
pub struct Stir {
    pub at: Duration,
    revision: u64,
    /// How long it has been quiet only because of a wait.
    waited: Duration,
    writes: VecDeque<String>,
}

/// Longer than any timer of the flags.
fn quiet_time(settings: &Settings) -> Duration {
    let (down, health) = (&settings.scale_down, &settings.health);
    let waits = [
        settings.scale_up.max_backoff,
        settings.scale_up.new_pod_delay,
        health.max_node_provision_time,
        health.max_node_startup_time,
        down.unneeded_time,
        down.unready_time,
        down.delay_after_add,
        down.delay_after_delete,
        down.delay_after_failure,
        down.recheck_timeout,
        down.spread_pause_timeout,
    ];
    let margin = settings.controller.aws_settle_time * 2 + settings.controller.scan_interval * 3;
    waits
        .into_iter()
        .max()
        .unwrap_or_default()
        .min(Duration::from_hours(2))
        + margin
}

impl Checker {
    pub fn stirred(&mut self, scene: &Scene, write: impl FnOnce() -> String) {
        let stir = &mut self.stir;
        stir.at = scene.now;
        if scene.now >= scene.scenario.duration {
            stir.writes.truncate(WRITES_SHOWN - 1);
            stir.writes.push_front(write());
        }
    }

    /// Asked on every tick after the scenario's duration. Judges the cluster before it says yes.
    pub fn has_settled(&mut self, scene: &Scene) -> bool {
        let revision = scene.kube.revision();
        if std::mem::replace(&mut self.stir.revision, revision) != revision
            || !scene.kube.is_at_rest()
        {
            self.stir.at = scene.now;
        }
        let quiet = quiet_time(&scene.settings);
        let wait = (self.plans.waits_end).map_or(Duration::ZERO, |end| {
            duration::since(timestamp(self.stir.at), end)
        });
        let has_given_up = wait > LASTING_WAIT;
        if !has_given_up && self.plans.waits_end > Some(timestamp(scene.now)) {
            (self.stir.at, self.stir.waited) = (scene.now, self.stir.waited + TICK);
        }
        if scene.now >= self.stir.at + quiet {
            for (rule, wrong) in self.unfinished_business(scene, has_given_up) {
                self.findings
                    .violation(scene, rule, format!("at rest, {wrong}"));
            }
            return true;
        }
        let is_hopeless = scene.now
            >= scene.scenario.duration + quiet * PATIENCE + self.stir.waited.min(8 * LASTING_WAIT);
        if is_hopeless {
            let writes: Vec<_> = self.stir.writes.iter().map(|write| write.trim()).collect();
            let (limit, writes) = (duration::format(quiet * PATIENCE), writes.join("; "));
            let message =
                format!("not at rest {limit} after the last fault; the latest writes: {writes}");
            self.findings.violation(scene, Rule::Converges, message);
        }
        is_hopeless
    }

    fn unfinished_business(&self, scene: &Scene, has_given_up: bool) -> Vec<(Rule, String)> {
        let mut wrongs = Vec::new();
        for node in scene.kube.nodes() {
            wrongs.extend(self.leftover_mark(scene, node));
        }
        for group in scene.managed_groups() {
            wrongs.extend(
                self.leftover_protection(scene, group)
                    .map(|wrong| (Rule::G5, wrong)),
            );
            wrongs.extend(
                wrong_size(scene, &self.floors, group).map(|wrong| (Rule::Converges, wrong)),
            );
        }
        // Strays that must be kept can hold the cluster-health brake on, by design.
        if scene
            .managed_groups()
            .all(|group| nodeless(scene, group) == 0)
        {
            let misses = has_given_up.then_some(&self.futility);
            let idle = (scene.kube.nodes())
                .filter(|node| !misses.is_some_and(|m| m.may_hold_node(scene, &node.name)))
                .filter_map(|node| self.needless_node(scene, node));
            let unserved = unserved_pod(scene, |pod| misses.is_some_and(|m| m.may_hold_pod(pod)));
            wrongs.extend(idle.chain(unserved).map(|wrong| (Rule::Converges, wrong)));
        }
        wrongs
    }

    fn leftover_mark(&self, scene: &Scene, node: &Node) -> Option<(Rule, String)> {
        let name = &node.name;
        let group = scene.live_instance_of(node).map(|(group, _)| &group.name);
        let is_managed = group.is_some_and(|group| !scene.conditions.unmanaged.contains(group));
        let tainter = self
            .marks
            .hard_taints
            .get(name)
            .map(|(by, _)| &scene.processes[*by]);
        if is_anothers(scene, node)
            || (!is_managed && !has_our_annotation(node) && tainter.is_none())
        {
            return None;
        }
        let is_mid_removal = node.taint(keys::HARD_TAINT).is_some()
            || node.annotations.get(keys::REMOVAL).is_some()
            || (node.unschedulable && self.marks.our_cordons.contains(name));
        if is_mid_removal {
            let rule = if tainter.is_some_and(|p| p.is_alive()) {
                Rule::G5
            } else {
                Rule::G7
            };
            return Some((
                rule,
                format!("the removal of {name} is neither finished nor undone"),
            ));
        }
        // A node that waits for its pods, or for their budget, stays unneeded meanwhile.
        let may_wait = is_managed && scene.kube.pods_on(name).any(|entry| is_tenant(&entry.pod));
        let is_guarded = node.annotations.get(keys::PROTECTION).is_some()
            && scene
                .live_instance_of(node)
                .is_some_and(|(group, instance)| {
                    instance.protected
                        || group.protects_new_instances
                        || group.is_suspended(AZ_REBALANCE)
                });
        let mark = match node.taint(keys::SOFT_TAINT) {
            _ if may_wait => return None,
            Some(_) => "its soft taint",
            None if node.annotations.get(keys::UNNEEDED_SINCE).is_some() => keys::UNNEEDED_SINCE,
            None if has_our_annotation(node) && !is_guarded => OUR_ANNOTATIONS,
            None => return None,
        };
        Some((Rule::G5, format!("{name} still has {mark}")))
    }

    fn leftover_protection(&self, scene: &Scene, group: &Group) -> Option<String> {
        let is_pinned_mode = scene.settings.controller.protection != Protection::All;
        if !is_pinned_mode || !self.plans.is_default_policy || group.live_count() > group.desired {
            return None;
        }
        if group.protects_new_instances {
            return Some(format!("{} still protects new instances", group.name));
        }
        let may_pin = |pod: &Pod| {
            is_tenant(pod) && (pod.owner.is_none() || pod.annotations.get(SAFE_TO_EVICT).is_some())
        };
        let needless = group.live().find(|instance| {
            let node = scene.node_name(&instance.id);
            instance.protected
                && !self.marks.protected_by_others.contains(&instance.id)
                && scene.kube.node(&node).is_some()
                && !scene.kube.pods_on(&node).any(|entry| may_pin(&entry.pod))
        })?;
        Some(format!(
            "{} is still protected",
            scene.node_name(&needless.id)
        ))
    }

    /// A node that nothing stands in the way of removing.
    fn needless_node(&self, scene: &Scene, node: &Node) -> Option<String> {
        let (group, instance) = scene.live_instance_of(node)?;
        let in_zone = |zone: &Name| group.live().filter(|i| i.zone == *zone).count();
        let is_in_fullest_zone = group
            .zones
            .iter()
            .all(|z| in_zone(z) <= in_zone(&instance.zone));
        let is_idle = scene.settings.scale_down.enabled
            && self.plans.is_default_policy
            && !scene.conditions.unmanaged.contains(&group.name)
            && node.ready
            && node.annotations.get(keys::SCALE_DOWN_DISABLED) != Some("true")
            && (is_in_fullest_zone || !group.rebalances_zones())
            && !is_anothers(scene, node)
            && is_underused(scene, node)
            && (tenants(scene, node).is_empty()
                || (group.live_count() == group.desired && can_be_emptied(scene, node)))
            && self
                .floors
                .broken(scene, group, Duration::MAX, |n| n.name == node.name)
                .is_none();
        is_idle.then(|| format!("{} is not needed and could go", node.name))
    }
}

fn tenants<'a>(scene: &'a Scene, node: &'a Node) -> Vec<&'a Pod> {
    let pods = scene.kube.pods_on(&node.name).map(|entry| &*entry.pod);
    pods.filter(|pod| is_tenant(pod)).collect()
}

/// Its pods are of the plainest kind, and one node that stays has room for them all.
fn can_be_emptied(scene: &Scene, node: &Node) -> bool {
    let (pods, rules) = (tenants(scene, node), &scene.settings.rules);
    let is_plain = |pod: &&Pod| {
        let budgets: Vec<_> = scene.kube.budgets_of(pod).collect();
        pod.owner.is_some()
            && pod.namespace != "kube-system"
            && pod.annotations.get(SAFE_TO_EVICT).is_none()
            && (pod.spec.spread.is_empty()
                && pod.spec.affinity.is_empty()
                && pod.spec.local_volumes.is_empty())
            && pod
                .spec
                .tolerations
                .iter()
                .all(|toleration| !toleration.key.is_empty())
            && budgets.len() <= usize::from(!is_expendable(pod, scene))
            && budgets.iter().all(|budget| budget.disruptions_allowed > 0)
    };
    let cluster = scene.kube.state();
    let mut layout = Layout::of(&cluster);
    layout.hosts.retain(|host| host.node.name != node.name);
    let takes_all = |at: usize| {
        let before = layout.hosts[at].pods.len();
        let fit = pods.iter().all(|pod| {
            let fits = layout.places_for(pod).contains(&at);
            layout.hosts[at].pods.push(pod);
            fits
        });
        layout.hosts[at].pods.truncate(before);
        fit && layout.hosts[at]
            .node
            .annotations
            .get(keys::UNNEEDED_SINCE)
            .is_none()
    };
    rules.min_replica_count == 0
        && node.allocatable.get(keys::GPU) == 0
        && pods.iter().all(is_plain)
        && (0..cluster.nodes.len() - 1).any(takes_all)
}

fn is_underused(scene: &Scene, node: &Node) -> bool {
    let pods = scene.kube.pods_on(&node.name).map(|entry| &*entry.pod);
    let host = Host {
        node,
        pods: pods.filter(|pod| !pod.is_finished()).collect(),
    };
    let is_low = |resource| {
        let total = node.allocatable.get(resource) as f64;
        total - (host.free(resource) as f64) < total * scene.settings.rules.utilization_threshold
    };
    is_low("cpu") && is_low("memory")
}

fn nodeless(scene: &Scene, group: &Group) -> u32 {
    group
        .live()
        .filter(|i| scene.node_of(&i.id).is_none())
        .count() as u32
}

fn wrong_size(scene: &Scene, floors: &Floors, group: &Group) -> Option<String> {
    let (name, live, desired) = (&group.name, group.live_count(), group.desired);
    let strays = nodeless(scene, group);
    if strays > 0 && strays * 2 <= live {
        return Some(format!("{name} still has an instance without a Node"));
    }
    // Someone's lower number cannot be met if every instance has pods that must stay.
    let is_empty = |id: &Name| {
        scene.node_of(id).is_some_and(|node| {
            is_underused(scene, node)
                && tenants(scene, node).is_empty()
                && floors
                    .broken(scene, group, Duration::MAX, |n| n.name == node.name)
                    .is_none()
                && node
                    .annotations
                    .iter()
                    .all(|(key, _)| key.starts_with(OUR_ANNOTATIONS))
        })
    };
    let could_shrink = scene.settings.scale_down.enabled
        && !group.rebalances_zones()
        && group.live().all(|i| is_empty(&i.id));
    let is_off =
        (live > desired && could_shrink) || (live < desired && !group.is_suspended(LAUNCH));
    is_off.then(|| format!("{name} has {live} instances, and wants {desired}"))
}

/// A waiting pod that one more node would take, whichever zone AWS put that in.
fn unserved_pod(scene: &Scene, is_held: impl Fn(&Pod) -> bool) -> Option<String> {
    let cluster = scene.kube.state();
    let waiting = cluster
        .pods
        .iter()
        .filter(|pod| pod.unschedulable && !is_expendable(pod, scene) && !is_held(pod));
    let mut pairs = waiting.flat_map(|pod| scene.managed_groups().map(move |group| (pod, group)));
    let (pod, group) = pairs.find(|(pod, group)| {
        let Some(setup) = scene.scenario.group(&group.name) else {
            return false;
        };
        group.zones.iter().all(|zone| {
            let node = setup.node(&Name::new_static("new"), zone, "", timestamp(scene.now));
            let mut layout = Layout::of(&cluster);
            layout.hosts.push(Host::with_daemons(&node, &cluster));
            may_grow(scene, group, &node) && layout.places_for(pod).contains(&cluster.nodes.len())
        })
    })?;
    Some(format!(
        "{} waits, though {} could grow for it",
        pod.key(),
        group.name
    ))
}

fn may_grow(scene: &Scene, group: &Group, new: &Node) -> bool {
    let limits = &scene.settings.limits;
    let nodes = || scene.kube.nodes().map(|node| &**node).chain([new]);
    let total = |resource| nodes().map(|node| node.capacity.get(resource)).sum::<i64>();
    group.desired.max(group.live_count()) < group.max
        && !group.is_suspended(LAUNCH)
        && limits
            .max_nodes
            .is_none_or(|most| nodes().count() <= most as usize)
        && total("cpu") <= limits.cores.end().saturating_mul(1000)
        && total("memory") <= limits.memory_gib.end().saturating_mul(1 << 30)
}
