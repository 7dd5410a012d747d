//! The adapter against a real API server, with the Cluster Autoscaler's rights.

use std::path::PathBuf;
use std::time::Duration;

use ebbtide_e2e::{ControlPlane, EmptyCluster, LEAVE_ALONE, Options, objects, wait_for};
use ebbtide_kubernetes::{ConnectOptions, Connection, LiveCluster};
use ebbtide_model::cluster::Concern;
use ebbtide_model::ports::{
    Cluster, ErrorKind, Event, Eviction, Lease, NodeEdit, PortResult, Status, Subject,
};
use ebbtide_model::{ClusterState, Pod, Taint, Timestamp, keys};
use serde_json::json;

use crate::{CLUSTER, read};

async fn connect(kubeconfig: PathBuf) -> Connection {
    let options = ConnectOptions {
        kubeconfig: Some(kubeconfig),
        ..ConnectOptions::default()
    };
    Connection::open(&options).await.unwrap()
}

async fn connect_to(server: &EmptyCluster) -> Connection {
    let options = ConnectOptions {
        server: Some(server.url()),
        ..ConnectOptions::default()
    };
    Connection::open(&options).await.unwrap()
}

async fn until(
    cluster: &LiveCluster,
    what: &str,
    test: impl Fn(&ClusterState) -> bool,
) -> ClusterState {
    wait_for(what, async || cluster.snapshot().ok().filter(&test)).await
}

fn kind<T: std::fmt::Debug>(result: PortResult<T>) -> ErrorKind {
    result.unwrap_err().kind
}

#[tokio::test]
async fn failing_to_connect_names_the_address_or_the_file() {
    // Bound but not listening: the port is ours, and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    for (kubeconfig, server, expected) in [
        (None, Some(&*url), format!("at {url}: Connection refused")),
        (
            None,
            Some("nonsense"),
            "--kubernetes: \"nonsense\"".to_owned(),
        ),
        (
            Some("/no/such"),
            None,
            "kubeconfig /no/such: No such file".to_owned(),
        ),
    ] {
        let options = ConnectOptions {
            kubeconfig: kubeconfig.map(PathBuf::from),
            server: server.map(String::from),
            ..ConnectOptions::default()
        };
        let message = Connection::open(&options).await.err().unwrap().to_string();
        assert!(message.contains(&expected), "{message}");
    }
}

#[tokio::test]
async fn the_time_is_the_date_of_any_reply() {
    for (date, expected) in [
        ("Tue, 03 Feb 2099 04:05:06 GMT", Ok("2099-02-03T04:05:06Z")),
        ("soon", Err(ErrorKind::Unknown)),
    ] {
        let server = EmptyCluster::dated(date).await;
        let time = connect_to(&server).await.watch().time().await;
        let expected = expected.map(|time| time.parse().unwrap());
        assert_eq!(time.map_err(|error| error.kind), expected);
    }
}

#[test]
fn a_cache_whose_watches_have_ended_gives_no_snapshot() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(EmptyCluster::dated("Tue, 03 Feb 2099 04:05:06 GMT"));
    let cluster = runtime.block_on(async {
        let cluster = connect_to(&server).await.watch();
        cluster.synced().await.unwrap();
        cluster
    });
    // Their futures are dropped, as after a panic.
    drop(runtime);
    let error = cluster.snapshot().unwrap_err();
    assert!(error.message.contains("has stopped for good"), "{error}");
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn every_write_works_within_the_cluster_autoscalers_rights() {
    let plane = ControlPlane::start().await;
    let connection = connect(plane.cluster_autoscaler_kubeconfig().await).await;
    let rights = connection.check_rights().await.unwrap();
    let missing = rights.iter().filter(|right| !right.granted);
    assert_eq!(
        Vec::from_iter(missing.map(|r| r.to_string())),
        ["delete nodes"]
    );

    let cluster = connection.watch();
    let (before, time) = (Timestamp::now(), cluster.time().await.unwrap());
    // The server's clock is this machine's.
    assert!((before.as_second()..=Timestamp::now().as_second()).contains(&time.as_second()));
    node_edits_lose_nothing(&plane, &cluster).await;
    evictions_respect_budgets(&plane, &cluster).await;
    status_and_lease_are_shared(&plane, &cluster).await;
    events_and_config_maps(&plane, &cluster).await;

    let node = cluster.node("n1").await.unwrap().unwrap();
    assert_eq!(kind(cluster.delete_node(&node).await), ErrorKind::Denied);
    let admin = connect(plane.kubeconfig()).await.watch();
    let mut namesake = (*node).clone();
    namesake.uid = "another".into();
    assert_eq!(
        kind(admin.delete_node(&namesake).await),
        ErrorKind::Conflict
    );
    admin.delete_node(&node).await.unwrap();
    assert_eq!(cluster.node("n1").await, Ok(None));
}

async fn node_edits_lose_nothing(plane: &ControlPlane, cluster: &LiveCluster) {
    let mut manifest = objects::node("n1", 4);
    let theirs =
        json!({"key": "theirs", "effect": "PreferNoSchedule", "timeAdded": "2026-01-01T00:00:00Z"});
    manifest["spec"] =
        json!({"providerID": "aws:///a/i-1", "podCIDR": "127.2.0.0/24", "taints": [theirs]});
    let before = plane.create(&manifest).await;
    let node = until(cluster, "the node", |s| s.nodes.len() == 1)
        .await
        .nodes
        .remove(0);
    assert_eq!(cluster.registered_instances().await.unwrap(), ["i-1"]);

    let taint = Taint::hard(Timestamp::now());
    let mark = NodeEdit {
        add_taints: vec![taint.clone()],
        unschedulable: Some(true),
        ..NodeEdit::default()
    };
    let marked = cluster.edit_node(&node, &mark).await.unwrap();
    assert!(marked.unschedulable && marked.taints.contains(&taint));
    assert_eq!(
        kind(cluster.edit_node(&node, &mark).await),
        ErrorKind::Conflict
    );
    let unmark = NodeEdit {
        remove_taints: vec![taint.key],
        unschedulable: Some(false),
        ..NodeEdit::default()
    };
    cluster.edit_node(&marked, &unmark).await.unwrap();
    assert_eq!(
        plane.get("/api/v1/nodes/n1").await.unwrap()["spec"],
        before["spec"]
    );
}

async fn evictions_respect_budgets(plane: &ControlPlane, cluster: &LiveCluster) {
    plane.create(&objects::pod("huge", "64")).await;
    let woken = cluster.pod_turned_unschedulable();
    tokio::time::timeout(Duration::from_secs(120), woken)
        .await
        .unwrap();

    plane.create(&objects::deployment("web", 2, "100m")).await;
    plane.create(&objects::budget("web", 2)).await;
    until(cluster, "two healthy pods", |s| {
        s.budgets.iter().any(|b| b.current_healthy == 2)
    })
    .await;
    let pods = cluster.pods_on("n1").await.unwrap().pods;
    assert_eq!(pods.len(), 2);
    let refusal = cluster.evict(&pods[0], 30).await.unwrap();
    assert!(
        matches!(&refusal, Eviction::OverBudget(words) if words.contains("web needs 2")),
        "{refusal:?}"
    );

    assert_eq!(cluster.evict_dry_run(&pods[0]).await, Ok(refusal));

    let mut second = objects::budget("web", 0);
    second["metadata"]["name"] = "second".into();
    plane.create(&second).await;
    assert_eq!(kind(cluster.evict(&pods[0], 30).await), ErrorKind::Refused);
    plane.kubectl(&["delete", "pdb", "--all"]).await;

    let namesake = Pod {
        uid: "another".into(),
        ..(*pods[0]).clone()
    };
    assert_eq!(cluster.evict(&namesake, 30).await, Ok(Eviction::Gone));
    let path = format!("/api/v1/namespaces/default/pods/{}", pods[0].name);
    assert_eq!(cluster.evict_dry_run(&namesake).await, Ok(Eviction::Gone));
    let untouched = plane.get(&path).await;
    assert_eq!(
        cluster.evict_dry_run(&pods[0]).await,
        Ok(Eviction::Accepted)
    );
    assert_eq!(plane.get(&path).await, untouched);

    let hold = |value| json!({"metadata": {"annotations": {LEAVE_ALONE: value}}});
    plane.patch(&path, &hold(Some("yes"))).await;
    assert_eq!(cluster.evict(&pods[0], 7).await, Ok(Eviction::Accepted));
    let leaving = plane.patch(&path, &hold(None)).await;
    assert_eq!(leaving["metadata"]["deletionGracePeriodSeconds"], 7);
    until(cluster, "the pod to go", |s| {
        s.pods.iter().all(|p| p.uid != pods[0].uid)
    })
    .await;
    assert_eq!(cluster.evict(&pods[0], 30).await, Ok(Eviction::Gone));
}

async fn status_and_lease_are_shared(plane: &ControlPlane, cluster: &LiveCluster) {
    let path = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";
    let status = Status {
        text: Some("text".into()),
        state: Some("{}".into()),
        overflow: Some(vec![0x1f, 0x8b, 0xff, 0]),
    };
    assert_eq!(cluster.status().await, Ok(None));
    let first = cluster.put_status(&status, None).await.unwrap();
    assert_eq!(
        kind(cluster.put_status(&status, None).await),
        ErrorKind::Conflict
    );
    let theirs = json!({"data": {"theirs": "kept"}, "binaryData": {"bytes": "AA=="}});
    let map = plane.patch(path, &theirs).await;
    assert_eq!(map["binaryData"][keys::STATE_OVERFLOW], "H4v/AA==");
    assert_eq!(
        kind(cluster.put_status(&status, Some(&first)).await),
        ErrorKind::Conflict
    );
    let current = cluster.status().await.unwrap().unwrap();
    assert_eq!(current.value, status);
    cluster
        .put_status(&Status::default(), Some(&current.version))
        .await
        .unwrap();
    let map = plane.get(path).await.unwrap();
    assert_eq!(map["data"], theirs["data"]);
    assert_eq!(map["binaryData"], theirs["binaryData"]);
    let updated = &map["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/last-updated"];
    assert!(updated.as_str().unwrap().ends_with(" +0000 UTC"));

    let at = "2026-01-01T00:00:00.5Z".parse().unwrap();
    let mut lease = Lease {
        holder: "a".into(),
        duration_seconds: 15,
        acquired: at,
        renewed: at,
        transitions: 2,
    };
    let first = cluster.put_lease(&lease, None).await.unwrap();
    lease.holder.clear();
    cluster.put_lease(&lease, Some(&first)).await.unwrap();
    assert_eq!(
        kind(cluster.put_lease(&lease, Some(&first)).await),
        ErrorKind::Conflict
    );
    assert_eq!(cluster.lease().await.unwrap().unwrap().value, lease);
}

async fn events_and_config_maps(plane: &ControlPlane, cluster: &LiveCluster) {
    let (name, uid) = ("n1".into(), "u".into());
    let node = Subject::Node { name, uid };
    let (namespace, name, uid) = ("default".into(), "huge".into(), "u".into());
    let pod = Subject::Pod {
        namespace,
        name,
        uid,
    };
    for subject in [
        node,
        pod,
        Subject::ConfigMap {
            name: "status".into(),
        },
    ] {
        let (reason, message) = ("ScaleDown", "text".to_owned());
        cluster.record(Event {
            subject,
            warning: false,
            reason,
            message,
        });
    }
    let ours = "/api/v1/events?fieldSelector=source=cluster-autoscaler";
    wait_for("three events", async || {
        (plane.list(ours).await.len() == 3).then_some(())
    })
    .await;

    let mut maps = cluster.config_maps();
    plane
        .kubectl(&["create", "configmap", "-n", "kube-system", "new"])
        .await;
    let arrived = maps.wait_for(|maps| maps.as_ref().is_some_and(|maps| maps.contains_key("new")));
    tokio::time::timeout(Duration::from_secs(120), arrived)
        .await
        .unwrap()
        .unwrap();
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn reading_survives_bad_objects_missing_rights_and_a_restart() {
    let mut plane = ControlPlane::start_with(Options::bare()).await;
    plane.apply(CLUSTER).await;
    // More than a page.
    let many = (0..510).map(|n| objects::pod(&format!("p{n}"), "1"));
    for pod in many {
        plane.create(&pod).await;
    }
    let connection = connect(plane.cluster_autoscaler_kubeconfig().await).await;
    let cluster = connection.watch();
    assert_eq!(kind(cluster.snapshot()), ErrorKind::Busy);
    cluster.synced().await.unwrap();
    let before = cluster.snapshot().unwrap();
    assert_eq!(before.pods.len(), 512);
    every_way_of_reading_agrees(&connection, &before).await;
    denied_kinds_degrade_safely(&plane).await;

    plane.stop_api_server();
    wait_for("the snapshot to fail", async || cluster.snapshot().err()).await;
    plane.restart_api_server().await;
    plane.delete("/api/v1/namespaces/default/pods/p0").await;
    let after = until(&cluster, "the deletion", |s| s.pods.len() == 511).await;
    assert!(
        std::sync::Arc::ptr_eq(&before.pods[1], &after.pods[0]),
        "a relist copied a pod"
    );

    // One of the few quantities that the API server does not validate.
    let status = json!({"name": "app", "allocatedResources": {"cpu": "-1"}});
    let bad = json!({"status": {"containerStatuses": [status]}});
    plane
        .patch("/api/v1/namespaces/shop/pods/web-1/status", &bad)
        .await;
    let state = until(&cluster, "an unreadable pod", |s| s.pods.len() == 510).await;
    let unreadable = state
        .unreadable
        .iter()
        .find(|u| u.object == "Pod/shop/web-1");
    assert_eq!(unreadable.unwrap().concerns, Concern::Node("n1".into()));
    assert_eq!(cluster.pods_on("n1").await.unwrap().unreadable.len(), 1);
}

async fn every_way_of_reading_agrees(connection: &Connection, watched: &ClusterState) {
    assert_eq!(&connection.read().await.unwrap().cluster, watched);
    let (mut saved, groups) = (Vec::new(), [json!({"AutoScalingGroups": []})]);
    assert_eq!(connection.export(&groups, &mut saved).await, Ok(Vec::new()));
    assert!(!String::from_utf8_lossy(&saved).contains("hunter2"));
    serde_json::from_slice::<serde_json::Value>(&saved).unwrap();

    let dump = read(&saved);
    let mut expected = watched.clone();
    std::sync::Arc::make_mut(&mut expected.config_maps).retain(|name, _| name.contains("priority"));
    assert_eq!(dump.cluster, expected);
    assert_eq!(
        (dump.warnings, &dump.documents[0].value),
        (Vec::new(), &groups[0])
    );
}

async fn denied_kinds_degrade_safely(plane: &ControlPlane) {
    for command in [
        "create serviceaccount few",
        "create clusterrole few --verb=list,watch --resource=nodes,pods",
        "create clusterrolebinding few --clusterrole=few --serviceaccount=default:few",
    ] {
        plane.kubectl(&Vec::from_iter(command.split(' '))).await;
    }
    let connection = connect(plane.service_account_kubeconfig("default", "few").await).await;
    let cluster = connection.watch();
    let state = until(&cluster, "a snapshot", |_| true).await;
    assert!(state.unknown_kinds.contains("ReplicaSet") && !state.unknown_kinds.contains("Pod"));
    let budgets = state
        .unreadable
        .iter()
        .find(|u| u.object == "PodDisruptionBudget");
    assert_eq!(budgets.unwrap().concerns, Concern::AllNamespaces);
    assert!(cluster.config_maps().borrow().is_none());
    assert_eq!(connection.read().await.unwrap().cluster, state);
}
