//! Small manifests to start from. They are JSON values, so a test can change any field.

use serde_json::{Value, json};

/// A Ready node with 4 GiB a CPU and 110 pod slots.
pub fn node(name: &str, cpus: u32) -> Value {
    let size = json!({"cpu": cpus.to_string(), "memory": format!("{}Gi", 4 * cpus), "pods": "110"});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"},
        },
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

/// A bare pod in `default`, labelled `app=<name>`.
pub fn pod(name: &str, cpu: &str) -> Value {
    let container = json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {"containers": [container]},
    })
}

/// In `default`, with pods labelled `app=<name>`.
pub fn deployment(name: &str, replicas: u32, cpu: &str) -> Value {
    let labels = json!({"app": name});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod(name, cpu)["spec"]},
        },
    })
}

/// In `default`, for the pods labelled `app=<name>`.
pub fn budget(name: &str, min_available: u32) -> Value {
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"minAvailable": min_available, "selector": {"matchLabels": {"app": name}}},
    })
}

/// The status of a pod that is running and Ready.
pub fn running() -> Value {
    let holds = |condition| json!({"type": condition, "status": "True"});
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"].map(holds);
    json!({"phase": "Running", "conditions": conditions})
}

/// The service account `kube-system/cluster-autoscaler`, with the rights that the Cluster
/// Autoscaler's Helm chart grants it on the kinds a bare API server has.
pub fn cluster_autoscaler_rights() -> Vec<Value> {
    const NAME: &str = "cluster-autoscaler";
    const READ: &str = "get list watch";
    let words = |text: &'static str| text.split_whitespace().collect::<Vec<_>>();
    let rule = |group: &str, resources, verbs, names| {
        json!({
            "apiGroups": [group],
            "resources": words(resources),
            "verbs": words(verbs),
            "resourceNames": words(names),
        })
    };
    let core = "namespaces pods services replicationcontrollers persistentvolumes \
                persistentvolumeclaims configmaps";
    let storage = "storageclasses csinodes csidrivers csistoragecapacities volumeattachments";
    let everywhere = json!([
        rule("", core, READ, ""),
        rule("", "nodes", "get list watch update", ""),
        rule("", "pods/eviction", "create", ""),
        rule("", "pods/status", "update", ""),
        rule("", "events endpoints", "create patch", ""),
        rule("", "endpoints", "get update", NAME),
        rule(
            "apps",
            "daemonsets deployments replicasets statefulsets",
            READ,
            ""
        ),
        rule("batch", "jobs cronjobs", READ, ""),
        rule("batch", "jobs", "patch", ""),
        rule("policy", "poddisruptionbudgets", "list watch", ""),
        rule("storage.k8s.io", storage, READ, ""),
        rule(
            "resource.k8s.io",
            "resourceslices deviceclasses resourceclaims",
            READ,
            ""
        ),
        rule("coordination.k8s.io", "leases", "create", ""),
        rule("coordination.k8s.io", "leases", "get update", NAME),
    ]);
    let at_home = json!([
        rule("", "configmaps", "create", ""),
        rule(
            "",
            "configmaps",
            "get update delete",
            "cluster-autoscaler-status"
        ),
    ]);

    let account = json!({"name": NAME, "namespace": "kube-system"});
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})];
    for (kind, metadata, rules) in [
        ("ClusterRole", json!({"name": NAME}), everywhere),
        ("Role", account, at_home),
    ] {
        let version = "rbac.authorization.k8s.io/v1";
        objects.push(
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules}),
        );
        objects.push(json!({
            "apiVersion": version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": NAME},
            "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": "kube-system"}],
        }));
    }
    objects
}
