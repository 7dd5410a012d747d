//! Ordinary Kubernetes manifests, as things that the simulated cluster can run.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_kubernetes::manifest::{self, WorkloadManifest};
use ebbtide_model::Pod;
use ebbtide_model::pod::Phase;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::values::span;
use crate::kube::{BudgetSpec, Manifest, PodTemplate, Timing, Workload, WorkloadKind};

const START_TIME: &str = "simulate.ebbtide.io/start-time";
const RUN_TIME: &str = "simulate.ebbtide.io/run-time";
const STOP_TIME: &str = "simulate.ebbtide.io/stop-time";
const USUAL_START_AND_STOP: Duration = Duration::from_secs(10);
const USUAL_JOB: Duration = Duration::from_mins(10);

/// Kinds that often share a file with a workload, and that place no pod.
const IRRELEVANT: [&str; 5] = [
    "Namespace",
    "Service",
    "ServiceAccount",
    "Secret",
    "Ingress",
];
const SIMULATED: [&str; 8] = [
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "Pod",
    "PodDisruptionBudget",
    "ConfigMap",
];

pub fn is_irrelevant(manifest: &Value) -> bool {
    IRRELEVANT.iter().any(|kind| manifest["kind"] == *kind)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Manifest, D::Error> {
    convert(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

pub fn convert(value: &Value) -> Result<Manifest, String> {
    let unsupported = || {
        let kind = value["kind"]
            .as_str()
            .map_or("missing".into(), |kind| format!("`{kind}`"));
        format!(
            "the kind is {kind}; the simulator runs {}",
            SIMULATED.join(", ")
        )
    };
    if !SIMULATED.iter().any(|kind| value["kind"] == *kind) {
        return Err(unsupported());
    }
    match manifest::Manifest::from_value(value).map_err(|error| error.to_string())? {
        manifest::Manifest::Pod(pod) => template(pod, None).map(Manifest::Pod),
        manifest::Manifest::Workload(found) => workload(found, value).map(Manifest::Workload),
        manifest::Manifest::Budget(budget, rule) => {
            Ok(Manifest::Budget(BudgetSpec { budget, rule }))
        }
        manifest::Manifest::ConfigMap((_, name), map) => {
            Ok(Manifest::ConfigMap(name, Arc::new(map)))
        }
        _ => Err(unsupported()),
    }
}

fn workload(found: WorkloadManifest, value: &Value) -> Result<Workload, String> {
    if !found.claim_templates.is_empty() {
        return Err(not_simulated(&found.template, "volumeClaimTemplates"));
    }
    let completions = value["spec"]["completions"].as_u64();
    let completions = completions.map(|count| u32::try_from(count).unwrap_or(u32::MAX));
    let kind = match found.kind.as_str() {
        "StatefulSet" => WorkloadKind::StatefulSet,
        "DaemonSet" => WorkloadKind::DaemonSet,
        "Job" => WorkloadKind::Job {
            completions_left: completions.unwrap_or(found.replicas),
        },
        _ => WorkloadKind::ReplicaSet,
    };
    let usual_run = (found.kind == "Job").then_some(USUAL_JOB);
    let template = template(found.template, usual_run)?;
    if template.pod.node.is_some() {
        return Err(not_simulated(&template.pod, "a nodeName in a template"));
    }
    Ok(Workload {
        kind,
        replicas: found.replicas,
        template,
    })
}

fn template(pod: Pod, usual_run: Option<Duration>) -> Result<PodTemplate, String> {
    if !pod.claims.is_empty() {
        return Err(not_simulated(&pod, "PersistentVolumeClaims"));
    }
    if let Some(constraint) = &pod.spec.unmodelled {
        return Err(not_simulated(&pod, constraint));
    }
    let time = |key| {
        let stated = pod.annotations.get(key).map(span).transpose();
        stated.map_err(|cause| format!("{}: the annotation {key}: {cause}", pod.key()))
    };
    let timing = Timing {
        start: time(START_TIME)?.unwrap_or(USUAL_START_AND_STOP),
        run: time(RUN_TIME)?.or(usual_run),
        stop: time(STOP_TIME)?.unwrap_or(USUAL_START_AND_STOP),
    };
    let unstarted = Pod {
        phase: Phase::Pending,
        ready: false,
        unschedulable: false,
        nominated_node: None,
        deletion: None,
        ..pod
    };
    Ok(PodTemplate {
        pod: Arc::new(unstarted),
        timing,
    })
}

fn not_simulated(pod: &Pod, what: &str) -> String {
    format!(
        "{}: the simulator does not model {what}; take that out",
        pod.key()
    )
}
