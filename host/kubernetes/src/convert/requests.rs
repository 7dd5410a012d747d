//! What a pod takes on its node, as the scheduler counts it.

use ebbtide_model::Resources;

use crate::wire::{self, Container, ContainerStatus, PodSpec, PodStatus, Requirements};

pub fn effective(spec: &PodSpec, status: &PodStatus) -> Resources {
    let infeasible = is_resize_infeasible(status);
    let mut sidecars = Resources::default();
    let mut init_peak = Resources::default();
    for container in &spec.init_containers {
        if container.is_sidecar() {
            let statuses = &status.init_container_statuses;
            sidecars.add(&resized(container, statuses, infeasible));
        } else {
            // It runs alone but for the sidecars declared before it.
            let mut during = stated(&container.resources);
            during.add(&sidecars);
            init_peak.raise_to(&during);
        }
    }
    let mut total = sidecars;
    for container in &spec.containers {
        total.add(&resized(container, &status.container_statuses, infeasible));
    }
    total.raise_to(&init_peak);
    apply_pod_level(&spec.resources, &mut total);
    total.add(&spec.overhead.resources());
    total.pods = 0;
    total
}

/// A limit without a request becomes the request when a pod is created from a template.
fn stated(requirements: &Requirements) -> Resources {
    let mut resources = requirements.limits.resources();
    requirements.requests.write_over(&mut resources);
    resources
}

/// During an in-place resize a container holds the larger of its old and new sizes.
fn resized(container: &Container, statuses: &[ContainerStatus], infeasible: bool) -> Resources {
    let status = statuses.iter().find(|status| status.name == container.name);
    let Some((status, actual)) = status.and_then(|s| Some((s, s.resources.as_ref()?))) else {
        return stated(&container.resources);
    };
    let mut resources = actual.requests.resources();
    resources.raise_to(&status.allocated_resources.resources());
    if !infeasible {
        resources.raise_to(&stated(&container.resources));
    }
    resources
}

fn is_resize_infeasible(status: &PodStatus) -> bool {
    let pending = wire::condition(&status.conditions, "PodResizePending");
    pending.is_some_and(|c| c.reason == "Infeasible") || status.resize == "Infeasible"
}

fn apply_pod_level(pod_level: &Requirements, total: &mut Resources) {
    let is_huge_pages = |name: &str| name.starts_with("hugepages-");
    let is_supported = |name: &str| name == "cpu" || name == "memory" || is_huge_pages(name);
    for (name, limit) in &pod_level.limits.0 {
        if is_huge_pages(name) || (is_supported(name) && total.get(name) == 0) {
            total.set(name, *limit);
        }
    }
    for (name, request) in &pod_level.requests.0 {
        if is_supported(name) {
            total.set(name, *request);
        }
    }
}
