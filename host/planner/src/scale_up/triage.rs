//! Which unbound pods need room, and which of those may cause a scale-up.

use ebbtide_model::policy::Facts;
use ebbtide_model::{NodeId, Pod, PodId, Reason, duration, keys};

use crate::survey::Survey;

pub enum Triage {
    Ignored(Reason),
    /// The scheduler is preempting for it on this node.
    Nominated(NodeId),
    Waiting,
}

pub fn sort(survey: &Survey, id: PodId) -> Triage {
    let facts = &survey.facts;
    let pod = facts.cluster.pod(id);
    let (code, message) = if pod.deletion.is_some() {
        ("PodTerminating", "it is being deleted".into())
    } else if !pod.occupies_node() {
        let message = "it belongs to one node, so no other can help; make room on that node";
        ("DaemonSetPod", message.into())
    } else if pod.spec.gated {
        let message = "it has scheduling gates; it counts once they are removed";
        ("SchedulingGated", message.into())
    } else if facts.pods[id.index()].expendable {
        let message = format!(
            "its priority is below --expendable-pods-priority-cutoff ({}); raise it to have nodes added",
            facts.settings.scale_up.expendable_priority_cutoff
        );
        ("Expendable", message)
    } else if let Some(constraint) = &pod.spec.unmodelled {
        let message =
            format!("it uses {constraint}, which Ebbtide cannot simulate; add its node by hand");
        ("PodUnmodelled", message)
    } else {
        let named = (pod.nominated_node.as_ref()).and_then(|name| facts.cluster.find_node(name));
        let usable = named.filter(|node| survey.destinations.binary_search(node).is_ok());
        return usable.map_or(Triage::Waiting, Triage::Nominated);
    };
    Triage::Ignored(Reason::host(code, pod.object(), message))
}

/// Why a pod that fits on no real node is no cause for growth yet.
pub fn unproven(facts: &Facts, id: PodId) -> Option<Reason> {
    let pod = facts.cluster.pod(id);
    let settings = &facts.settings.scale_up;
    let is_bypassed = (settings.bypassed_schedulers.iter()).any(|name| name == scheduler_of(pod));
    if !pod.unschedulable && !is_bypassed {
        let message = "its scheduler has not marked it Unschedulable; it counts once that happens";
        return Some(Reason::host("NotYetUnschedulable", pod.object(), message));
    }
    let own_delay = (pod.annotations.get(keys::POD_SCALE_UP_DELAY))
        .and_then(|text| duration::parse(text).ok())
        .filter(|delay| *delay > settings.new_pod_delay);
    let (delay, source) = match own_delay {
        Some(delay) => (delay, keys::POD_SCALE_UP_DELAY),
        None => (settings.new_pod_delay, "--new-pod-scale-up-delay"),
    };
    (duration::since(pod.created, facts.now) < delay).then(|| {
        let delay = duration::format(delay);
        let message = format!("it counts once it is {delay} old, as {source} says");
        Reason::host("ScaleUpDelayed", pod.object(), message)
    })
}

fn scheduler_of(pod: &Pod) -> &str {
    match pod.spec.scheduler.as_str() {
        "" => "default-scheduler",
        name => name,
    }
}
