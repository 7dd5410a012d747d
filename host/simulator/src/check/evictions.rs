//! G3: a pod is evicted only from a closed node, with its grace, and with a place to go.

use ebbtide_model::plan::NodePlan;
use ebbtide_model::{ClusterState, Node, Pod, keys};

use super::{Checker, is_expendable, is_pinned, is_tenant};
use crate::kube::fit::Layout;
use crate::report::Rule;
use crate::world::{ProcessId, Scene};

impl Checker {
    pub(super) fn check_eviction(&mut self, scene: &Scene, by: ProcessId, pod: &Pod, grace: u32) {
        let found = scene.kube.find_pod(pod).filter(|entry| entry.is_active());
        let Some(node) = found.and_then(|entry| scene.kube.node(entry.pod.node.as_ref()?)) else {
            return;
        };
        let tainted_at = self.marks.tainted_at(&node.name);
        let recently = scene.now.saturating_sub(self.blind_time(scene));
        let (rule, fault) = if node.taint(keys::HARD_TAINT).is_none() {
            (Rule::G3, "which is not tainted")
        } else if is_pinned(pod) && self.honours_pins_since(scene, tainted_at) {
            (Rule::Pinned, "which is not safe to evict")
        } else if grace < due_grace(scene, pod) {
            (Rule::G3, "with less than its grace period")
        } else if !is_tenant(pod)
            || is_expendable(pod, scene)
            || self.plans.had_place_since(pod, recently)
            || fits_elsewhere(pod, &self.looks(by).snapshot)
            || fits_elsewhere(pod, &scene.kube.state())
        {
            return;
        } else {
            (Rule::G3, "but it fits nowhere else")
        };
        let message = format!("evicted {} from {}, {fault}", pod.key(), node.name);
        self.findings.violation(scene, rule, message);
    }
}

fn due_grace(scene: &Scene, pod: &Pod) -> u32 {
    let bands = &scene.settings.drain.grace_bands;
    let reached = bands
        .iter()
        .take_while(|(priority, _)| *priority <= pod.spec.priority);
    let own = pod.spec.grace_seconds.unwrap_or(30);
    match reached.last().or(bands.first()) {
        Some(&(_, cap @ 1..)) => own.min(cap),
        _ => own,
    }
}

/// With the pod's node and all others that are leaving gone, as they will be.
fn fits_elsewhere(pod: &Pod, cluster: &ClusterState) -> bool {
    let mut layout = Layout::of(cluster);
    let stays = |node: &Node| {
        pod.node.as_ref() != Some(&node.name) && node.taint(keys::HARD_TAINT).is_none()
    };
    layout.hosts.retain(|host| stays(host.node));
    !layout.places_for(pod).is_empty()
}

/// The pods of a leaving node that pass every filter on their way to where the plan sends
/// them, in some order, before or after that Node is deleted.
pub fn confirmed_moves<'a>(
    scene: &Scene,
    cluster: &'a ClusterState,
    from: &NodePlan,
) -> Vec<&'a Pod> {
    let mut layout = Layout::of(cluster);
    for host in &mut layout.hosts {
        host.pods.retain(|pod| {
            pod.deletion.is_none() && !is_expendable(pod, scene) && host.node.name != from.name
        });
    }
    let moves = from.moves.iter();
    let mut waiting: Vec<_> = moves
        .filter_map(|step| Some((&**cluster.find_pod(&step.pod)?, &step.to)))
        .collect();
    let mut confirmed = Vec::new();
    for _ in ["before", "after"] {
        while let Some((next, at)) = waiting.iter().enumerate().find_map(|(next, (pod, to))| {
            let at = layout.position(to)?;
            layout.places_for(pod).contains(&at).then_some((next, at))
        }) {
            let (pod, _) = waiting.remove(next);
            layout.hosts[at].pods.push(pod);
            confirmed.push(pod);
        }
        layout.hosts.retain(|host| host.node.name != from.name);
    }
    confirmed
}
