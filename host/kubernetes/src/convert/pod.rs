//! Pods, and the pods that templates would make.

use ebbtide_model::pod::{Owner, Phase};
use ebbtide_model::{Name, Pod};

use super::{namespace, non_empty, spec};
use crate::intern::Interner;
use crate::kind::api_group;
use crate::wire::{self, Text};

const MIRROR: &str = "kubernetes.io/config.mirror";

pub fn pod(pod: &wire::Pod, interner: &mut Interner) -> Pod {
    let (metadata, status) = (&pod.metadata, &pod.status);
    let node = non_empty(&pod.spec.node_name).map(|name| interner.name(&name));
    let owner = controller(metadata);
    let mut spec = spec::spec(pod);
    if node.is_some() && owner.as_ref().is_some_and(|o| o.kind == "DaemonSet") {
        // It only names the pod's node, and would give every such pod a spec of its own.
        spec.node_affinity = None;
    }

    // The API server always states a phase. A bare manifest is taken at its word: running
    // if it names a node, and else in need of one.
    let is_manifest = status.phase.is_empty() && status.conditions.is_empty();
    let ready = wire::condition(&status.conditions, "Ready").is_some_and(|c| c.is_true());
    let scheduled = wire::condition(&status.conditions, "PodScheduled");
    let refused = scheduled.is_some_and(|c| !c.is_true() && c.reason == "Unschedulable");
    Pod {
        namespace: interner.name(&namespace(&metadata.namespace)),
        name: metadata.name.0.clone(),
        uid: metadata.uid.0.clone(),
        labels: interner.labels(&metadata.labels.0),
        annotations: interner.labels(&metadata.annotations),
        owner: owner.map(|owner| interner.owner(owner)),
        claims: claims(pod),
        nominated_node: non_empty(&status.nominated_node_name),
        phase: phase(&status.phase, node.is_some()),
        ready: ready || (is_manifest && node.is_some()),
        unschedulable: node.is_none() && (refused || (is_manifest && !spec.gated)),
        mirror: metadata.annotations.get(MIRROR).is_some(),
        created: metadata.creation_timestamp.unwrap_or_default(),
        deletion: metadata.deletion_timestamp,
        spec: interner.spec(spec),
        node,
    }
}

/// The pod that a workload's template would make, named after the workload and not yet
/// seen by the scheduler.
pub fn from_template(
    workload: &wire::Templated,
    api_version: &str,
    kind: &str,
    interner: &mut Interner,
) -> Option<Pod> {
    let mut template = workload.spec.template.clone()?;
    template.metadata.namespace = workload.metadata.namespace.clone();
    template.metadata.name = workload.metadata.name.clone();
    template.metadata.owner_references = vec![wire::OwnerReference {
        api_version: api_version.into(),
        kind: kind.into(),
        name: workload.metadata.name.clone(),
        controller: true,
    }];
    template.status.phase = Name::new_static("Pending");
    if kind == "DaemonSet" {
        add_daemon_tolerations(&mut template.spec);
    }
    Some(pod(&template, interner))
}

/// Those that the DaemonSet controller gives every pod it creates.
fn add_daemon_tolerations(spec: &mut wire::PodSpec) {
    let always = [
        ("not-ready", "NoExecute"),
        ("unreachable", "NoExecute"),
        ("disk-pressure", "NoSchedule"),
        ("memory-pressure", "NoSchedule"),
        ("pid-pressure", "NoSchedule"),
        ("unschedulable", "NoSchedule"),
    ];
    let network = (spec.host_network).then_some(("network-unavailable", "NoSchedule"));
    for (condition, effect) in always.into_iter().chain(network) {
        let toleration = wire::Toleration {
            key: format!("node.kubernetes.io/{condition}").into(),
            operator: Name::new_static("Exists"),
            value: Text::default(),
            effect: Name::new_static(effect),
        };
        if !spec.tolerations.contains(&toleration) {
            spec.tolerations.push(toleration);
        }
    }
}

fn controller(metadata: &wire::Metadata) -> Option<Owner> {
    let reference = metadata.owner_references.iter().find(|r| r.controller)?;
    Some(Owner {
        api_group: api_group(&reference.api_version).into(),
        kind: reference.kind.clone(),
        name: reference.name.0.clone(),
    })
}

fn claims(pod: &wire::Pod) -> Box<[Name]> {
    let claim = |volume: &wire::PodVolume| match &volume.persistent_volume_claim {
        Some(reference) => Some(reference.claim_name.0.clone()),
        None => (volume.ephemeral.as_ref())
            .map(|_| format!("{}-{}", pod.metadata.name.0, volume.name.0).into()),
    };
    pod.spec.volumes.iter().filter_map(claim).collect()
}

fn phase(stated: &str, is_bound: bool) -> Phase {
    match stated {
        "" if is_bound => Phase::Running,
        "" | "Pending" => Phase::Pending,
        "Running" => Phase::Running,
        "Succeeded" => Phase::Succeeded,
        "Failed" => Phase::Failed,
        _ => Phase::Unknown,
    }
}
