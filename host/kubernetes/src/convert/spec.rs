//! The part of a pod that its replicas share.

use ebbtide_model::pod::{
    AffinityTerm, HostPort, LocalVolume, LocalVolumeKind, SpreadConstraint, Toleration,
};
use ebbtide_model::{Labels, Name, PodSpec, TaintEffect};

use super::{non_empty, requests, selector};
use crate::wire;

pub fn spec(pod: &wire::Pod) -> PodSpec {
    let (spec, labels) = (&pod.spec, &pod.metadata.labels.0);
    let affinity = &spec.affinity;
    let ebs_id = |v: &wire::PodVolume| Some(v.aws_elastic_block_store.as_ref()?.id());
    let grace = spec.termination_grace_period_seconds;
    PodSpec {
        requests: requests::effective(spec, &pod.status),
        node_selector: selector::canonical(selector::equal_to(&spec.node_selector.0)),
        node_affinity: (affinity.node_affinity.required.as_ref()).map(selector::nodes),
        tolerations: spec.tolerations.iter().filter_map(toleration).collect(),
        spread: spread(&spec.topology_spread_constraints, labels),
        affinity: affinity_terms(&affinity.pod_affinity, labels),
        anti_affinity: affinity_terms(&affinity.pod_anti_affinity, labels),
        host_ports: host_ports(spec),
        inline_ebs_volumes: spec.volumes.iter().filter_map(ebs_id).collect(),
        local_volumes: spec.volumes.iter().filter_map(local_volume).collect(),
        priority: priority(spec),
        never_preempts: spec.preemption_policy == "Never",
        scheduler: match spec.scheduler_name.as_str() {
            "default-scheduler" => Name::default(),
            _ => spec.scheduler_name.clone(),
        },
        gated: !spec.scheduling_gates.is_empty(),
        grace_seconds: grace.map(|seconds| seconds.clamp(0, u32::MAX.into()) as u32),
        unmodelled: unmodelled(spec).map(Name::new_static),
    }
}

/// A toleration that we do not understand tolerates nothing, so the pod fits fewer nodes.
fn toleration(toleration: &wire::Toleration) -> Option<Toleration> {
    Some(Toleration {
        key: toleration.key.clone(),
        value: match toleration.operator.as_str() {
            "" | "Equal" => Some(toleration.value.0.clone()),
            "Exists" => None,
            _ => return None,
        },
        effect: match toleration.effect.as_str() {
            "" => None,
            "NoSchedule" => Some(TaintEffect::NoSchedule),
            "PreferNoSchedule" => Some(TaintEffect::PreferNoSchedule),
            "NoExecute" => Some(TaintEffect::NoExecute),
            _ => return None,
        },
    })
}

fn spread(constraints: &[wire::SpreadConstraint], own: &Labels) -> Vec<SpreadConstraint> {
    let is_hard = |c: &&wire::SpreadConstraint| c.when_unsatisfiable != "ScheduleAnyway";
    let convert = |c: &wire::SpreadConstraint| SpreadConstraint {
        topology_key: c.topology_key.clone(),
        max_skew: c.max_skew.max(1),
        min_domains: c.min_domains.max(1),
        selector: selector::with_own_values(
            c.label_selector.as_ref(),
            own,
            &c.match_label_keys,
            &[],
        ),
        honors_affinity: c.node_affinity_policy != "Ignore",
        honors_taints: c.node_taints_policy == "Honor",
    };
    constraints.iter().filter(is_hard).map(convert).collect()
}

fn affinity_terms(affinity: &wire::PodAffinity, own: &Labels) -> Vec<AffinityTerm> {
    let convert = |term: &wire::AffinityTerm| AffinityTerm {
        topology_key: term.topology_key.clone(),
        selector: selector::with_own_values(
            term.label_selector.as_ref(),
            own,
            &term.match_label_keys,
            &term.mismatch_label_keys,
        ),
        namespaces: selector::names(&term.namespaces),
        namespace_selector: term.namespace_selector.as_ref().map(selector::labels),
    };
    affinity.required.iter().map(convert).collect()
}

fn host_ports(spec: &wire::PodSpec) -> Vec<HostPort> {
    let sidecars = spec.init_containers.iter().filter(|c| c.is_sidecar());
    let ports = sidecars.chain(&spec.containers).flat_map(|c| &c.ports);
    let convert = |port: &wire::Port| HostPort {
        protocol: non_empty(&port.protocol).unwrap_or(Name::new_static("TCP")),
        port: match port.host_port {
            0 if spec.host_network => port.container_port,
            stated => stated,
        },
        ip: non_empty(&port.host_ip).filter(|ip| ip != "0.0.0.0"),
    };
    ports.map(convert).filter(|port| port.port != 0).collect()
}

fn local_volume(volume: &wire::PodVolume) -> Option<LocalVolume> {
    let kind = match (&volume.empty_dir, &volume.host_path) {
        (Some(dir), _) if dir.medium == "Memory" => LocalVolumeKind::MemoryEmptyDir,
        (Some(_), _) => LocalVolumeKind::DiskEmptyDir,
        (None, Some(_)) => LocalVolumeKind::HostPath,
        (None, None) => return None,
    };
    let name = volume.name.0.clone();
    Some(LocalVolume { name, kind })
}

/// Admission fills in a pod's priority. Of a template's classes, only the built-in are known.
fn priority(spec: &wire::PodSpec) -> i32 {
    let by_class = match spec.priority_class_name.as_str() {
        "system-node-critical" => 2_000_001_000,
        "system-cluster-critical" => 2_000_000_000,
        _ => 0,
    };
    spec.priority.unwrap_or(by_class)
}

fn unmodelled(spec: &wire::PodSpec) -> Option<&'static str> {
    let is_exclusive_disk = |v: &wire::PodVolume| {
        v.gce_persistent_disk.is_some() || v.iscsi.is_some() || v.rbd.is_some()
    };
    if !spec.resource_claims.is_empty() {
        Some("resource claims")
    } else if spec.volumes.iter().any(is_exclusive_disk) {
        Some("inline iSCSI, RBD or GCE disks")
    } else {
        None
    }
}
