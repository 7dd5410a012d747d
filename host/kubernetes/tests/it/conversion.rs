//! What each field of a manifest turns into.

use std::sync::Arc;

use ebbtide_kubernetes::manifest::Manifest;
use ebbtide_kubernetes::{Amount, BudgetRule};
use ebbtide_model::pod::{LocalVolumeKind, Phase};
use ebbtide_model::{Budget, Labels, Pod, Taint, TaintEffect};
use serde_json::json;

use crate::{CLUSTER, read, yaml};

fn pod(fields: &str) -> Pod {
    let head = "kind: Pod\nmetadata: {name: p, labels: {app: web, hash: abc}}\n";
    match Manifest::from_value(&yaml(&format!("{head}{fields}"))).unwrap() {
        Manifest::Pod(pod) => pod,
        other => panic!("{other:?}"),
    }
}

#[test]
fn requests_are_those_the_scheduler_counts() {
    let container = |cpu| format!("{{name: c{cpu}, resources: {{requests: {{cpu: {cpu}}}}}}}");
    let sidecar = |cpu| container(cpu).replacen('{', "{restartPolicy: Always, ", 1);
    let (one, two, four) = (container(1), container(2), container(4));
    let resized = "containerStatuses: [{name: c4, resources: {requests: {cpu: 1}}, \
                   allocatedResources: {cpu: 2}}]";
    let infeasible = "conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]";
    for (spec, status, cpus) in [
        (format!("containers: [{one}, {two}]"), String::new(), 3),
        (
            format!("containers: [{one}], initContainers: [{four}, {two}]"),
            String::new(),
            4,
        ),
        (
            format!("containers: [{one}], initContainers: [{}]", sidecar(2)),
            String::new(),
            3,
        ),
        (
            format!(
                "containers: [{one}], initContainers: [{}, {four}]",
                sidecar(2)
            ),
            String::new(),
            6,
        ),
        (
            format!(
                "containers: [{one}], initContainers: [{four}, {}]",
                sidecar(2)
            ),
            String::new(),
            4,
        ),
        (
            format!(
                "containers: [{one}], overhead: {{cpu: 1}}, resources: {{requests: {{cpu: 5}}}}"
            ),
            String::new(),
            6,
        ),
        (
            format!("containers: [{one}], resources: {{limits: {{cpu: 5}}}}"),
            String::new(),
            1,
        ),
        (
            "containers: [{}], resources: {limits: {cpu: 5}}".to_owned(),
            String::new(),
            5,
        ),
        (
            "containers: [{resources: {limits: {cpu: 3}}}]".to_owned(),
            String::new(),
            3,
        ),
        (
            "containers: [{resources: {limits: {cpu: 3}, requests: {cpu: 0}}}]".to_owned(),
            String::new(),
            0,
        ),
        (format!("containers: [{four}]"), resized.to_owned(), 4),
        (
            format!("containers: [{four}]"),
            format!("{resized}, {infeasible}"),
            2,
        ),
        (
            format!("containers: [{}]", one.replace("c1", "c4")),
            resized.to_owned(),
            2,
        ),
    ] {
        let pod = pod(&format!("spec: {{{spec}}}\nstatus: {{{status}}}"));
        assert_eq!(pod.spec.requests.cpu_millis, cpus * 1000, "{spec} {status}");
    }
}

#[test]
fn label_keys_give_the_same_selector_merged_or_not() {
    let spec = |merged: &str| {
        let term = format!(
            "topologyKey: zone, matchLabelKeys: [hash, absent], \
             labelSelector: {{matchLabels: {{app: web}}, matchExpressions: [{merged}]}}"
        );
        pod(&format!(
            "spec:
               topologySpreadConstraints: [{{{term}}}, {{{term}, whenUnsatisfiable: ScheduleAnyway}}]
               affinity:
                 podAntiAffinity:
                   requiredDuringSchedulingIgnoredDuringExecution: [{{{term}}}]"
        ))
        .spec
    };
    let unmerged = spec("");
    assert_eq!(unmerged, spec("{key: hash, operator: In, values: [abc]}"));
    assert_eq!(unmerged.spread.len(), 1);
    let selector = unmerged.spread[0].selector.as_ref().unwrap();
    let labels = |hash| Labels::from_iter([("app", "web"), ("hash", hash)]);
    assert!(selector.matches(&labels("abc")) && !selector.matches(&labels("other")));
}

#[test]
fn ports_volumes_and_claims() {
    let pod = pod("spec:
      initContainers:
      - ports: [{hostPort: 1}]
      - {restartPolicy: Always, ports: [{hostPort: 2, hostIP: 0.0.0.0}]}
      containers: [{ports: [{containerPort: 3}, {hostPort: 4, protocol: UDP, hostIP: 127.0.0.2}]}]
      resourceClaims: [{name: gpu}]
      volumes:
      - {name: a, emptyDir: {medium: Memory}}
      - {name: b, hostPath: {path: /x}}
      - {name: c, ephemeral: {volumeClaimTemplate: {}}}
      - {name: d, configMap: {name: x}}");
    let ports = pod.spec.host_ports.iter();
    let ports: Vec<_> = ports
        .map(|p| (p.port, &*p.protocol, p.ip.as_deref()))
        .collect();
    assert_eq!(ports, [(2, "TCP", None), (4, "UDP", Some("127.0.0.2"))]);
    let kinds: Vec<_> = pod.spec.local_volumes.iter().map(|v| v.kind).collect();
    assert_eq!(
        kinds,
        [LocalVolumeKind::MemoryEmptyDir, LocalVolumeKind::HostPath]
    );
    assert_eq!(*pod.claims, ["p-c"]);
    assert_eq!(pod.spec.unmodelled.as_deref(), Some("resource claims"));
}

#[test]
fn a_pod_is_unschedulable_once_refused_or_if_it_has_no_status_at_all() {
    let refused = |reason| {
        format!(
            "status: {{phase: Pending, conditions: [{{type: PodScheduled, status: 'False', reason: {reason}}}]}}"
        )
    };
    assert!(pod(&refused("Unschedulable")).unschedulable);
    assert!(!pod(&refused("SchedulingGated")).unschedulable);
    assert!(!pod("status: {phase: Pending}").unschedulable);
    assert!(pod("").unschedulable);
    let bound = pod("spec: {nodeName: n1}");
    assert_eq!(
        (bound.phase, bound.ready, bound.unschedulable),
        (Phase::Running, true, false)
    );
}

#[test]
fn a_daemon_template_gets_what_its_pods_would_be_given() {
    let template = &read(CLUSTER).cluster.daemon_templates[0];
    assert!(template.is_daemon() && !template.unschedulable);
    assert_eq!(template.spec.requests.cpu_millis, 100);
    assert_eq!(template.spec.host_ports[0].port, 9100);
    let tolerates = |key: &str| {
        let (key, value, effect) = (key.into(), "".into(), TaintEffect::NoSchedule);
        let taint = Taint { key, value, effect };
        template
            .spec
            .tolerations
            .iter()
            .any(|t| t.tolerates(&taint))
    };
    assert!(tolerates("node.kubernetes.io/unschedulable"));
    assert!(tolerates("node.kubernetes.io/network-unavailable"));
    assert!(!tolerates("dedicated"));
}

#[test]
fn storage_and_config_maps() {
    let cluster = read(CLUSTER).cluster;
    let (storage, node) = (&cluster.storage, &cluster.nodes[0]);
    let claim = &storage.claims[&("shop".into(), "data".into())];
    assert!(claim.read_write_once_pod && claim.volume.as_deref() == Some("pv1"));
    let (volume, class) = (&storage.volumes["pv1"], &storage.classes["gp2"]);
    assert_eq!(volume.csi, Some(("ebs.csi.aws.com".into(), "vol-1".into())));
    assert!(
        volume
            .node_affinity
            .as_ref()
            .unwrap()
            .matches("n1", &node.labels)
    );
    assert!(
        !class
            .allowed_topologies
            .as_ref()
            .unwrap()
            .matches("n1", &node.labels)
    );
    assert_eq!(
        storage.attach_limits["n1"],
        [("ebs.csi.aws.com".into(), 25)]
    );
    let maps: Vec<_> = cluster.config_maps.values().collect();
    assert_eq!(
        (maps.len(), &maps[0].entries["blob"][..]),
        (1, &[0, 1, 2][..])
    );
}

#[test]
fn replicas_share_their_parts_even_when_a_daemon_set_pins_each_to_its_node() {
    let daemon = |node: &str| {
        let term =
            json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let required = json!({"nodeSelectorTerms": [term]});
        json!({
            "kind": "Pod",
            "metadata": {
                "name": node,
                "labels": {"app": "agent"},
                "ownerReferences": [{"kind": "DaemonSet", "name": "agent", "controller": true}],
            },
            "spec": {
                "nodeName": node,
                "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
            },
        })
    };
    let node = json!({"kind": "Node", "metadata": {"name": "a"}});
    let pods = read(json!([node, daemon("a"), daemon("b")]).to_string())
        .cluster
        .pods;
    assert!(Arc::ptr_eq(&pods[0].spec, &pods[1].spec));
    assert!(Arc::ptr_eq(
        pods[0].owner.as_ref().unwrap(),
        pods[1].owner.as_ref().unwrap()
    ));
    assert_eq!(pods[0].labels.address(), pods[1].labels.address());
}

#[test]
fn budgets_are_settled_as_the_disruption_controller_would() {
    use {Amount::*, BudgetRule::*};
    // The owners want ten pods; nine exist and eight are healthy.
    for (rule, allowed) in [
        (MinAvailable(Pods(5)), 3),
        (MinAvailable(Percent(51)), 2),
        (MaxUnavailable(Pods(1)), 0),
        (MaxUnavailable(Percent(21)), 1),
        (Unset, 0),
    ] {
        let mut budget = Budget::default();
        rule.settle(&mut budget, 10, 9, 8);
        assert_eq!(budget.disruptions_allowed, allowed, "{rule:?}");
    }
}

#[test]
fn a_deployment_makes_pods_of_a_replica_set() {
    let mut deployment = yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}");
    let error = Manifest::from_value(&deployment).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Deployment/web: spec.template: it is missing"
    );

    deployment["spec"] = json!({"replicas": 3, "template": {"spec": {}}});
    let Ok(Manifest::Workload(workload)) = Manifest::from_value(&deployment) else {
        panic!("not a workload");
    };
    assert_eq!(
        (workload.replicas, &*workload.template.key()),
        (3, "default/web")
    );
    assert_eq!(workload.template.owner.unwrap().kind, "ReplicaSet");
}
