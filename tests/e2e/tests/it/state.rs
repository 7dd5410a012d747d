//! The stored state is an earlier release's, or lost, or garbled, or very large.

use ebbtide_e2e::fleet::GROUP_LABEL;
use ebbtide_e2e::objects;
use ebbtide_model::{Name, Timestamp, keys};
use ebbtide_simulated_aws::{Delay, GroupSpec, Launch, LaunchFailure, Launches, NewInstance};
use serde_json::{Value, json};

use crate::history::NodeHistory;
use crate::world::{
    DISCOVERY, PODS, STATUS, World, group, is_evicted, let_loops_pass, metric, until,
};

/// The marks and the state are as the first release writes them. Never edit them.
#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn the_drains_of_the_first_release_are_finished_without_reopening_a_node() {
    let world = World::start().await;
    let protected = |protected| NewInstance {
        protected,
        ..NewInstance::default()
    };
    let instances = [true, false, false].map(protected).into();
    let ids = world.add_group_of(group("web", 1, 10), instances).await;
    let [staying, draining, drained] = &ids[..] else {
        unreachable!()
    };
    world.pin(staying).await;
    let pods = world.put_one_on_each("slow", &ids[1..2]).await;
    world.set_slow_to_stop(&pods, true).await;
    let now = Timestamp::now();
    let closed = json!({
        "metadata": {"annotations": {
            "ebbtide.io/removal": format!(r#"{{"started":"{now}","cordoned":true,"pause":false}}"#),
            "ebbtide.io/unneeded-since": format!("{now:.0}"),
        }},
        "spec": {"unschedulable": true, "taints": [
            {"key": "ToBeDeletedByClusterAutoscaler", "value": now.as_second().to_string(), "effect": "NoSchedule"},
        ]},
    });
    for node in [draining, drained] {
        world
            .plane
            .patch(&format!("/api/v1/nodes/{node}"), &closed)
            .await;
    }
    // It died with its call to terminate the drained node unanswered.
    let state = json!({"version": 1, "writer": format!("old_1f2e3d4c@{now}"), "groups": {"web": {
        "terminations": {drained.as_str(): {"at": now, "desiredAfter": 2, "confirmed": false, "node": [drained, "empty"]}},
        "removals": [now.as_second(), now.as_second()],
        "protected": [staying],
    }}});
    let metadata = json!({"namespace": "kube-system", "name": "cluster-autoscaler-status", "annotations": {"ebbtide.io/state": state.to_string()}});
    world
        .plane
        .create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
        .await;
    let history = NodeHistory::watch(&world.plane).await;

    let _successor = world.autoscaler("successor", &[DISCOVERY]);
    until("the drain to go on", async || {
        world.pods("slow").await.iter().any(is_evicted)
    })
    .await;
    world.set_slow_to_stop(&pods, false).await;
    // The unanswered call may have decremented, so its repeat does not.
    let expected = [(draining, true), (drained, false)]
        .map(|(id, decrements)| ("successor".into(), id.clone(), decrements));
    until("both terminations", async || {
        expected
            .iter()
            .all(|call| world.terminations().contains(call))
    })
    .await;
    history.assert_none_was_reopened();

    // Or it might go as an empty node, still protected.
    let stays = json!({"metadata": {"annotations": {keys::SCALE_DOWN_DISABLED: "true"}}});
    let path = format!("/api/v1/nodes/{staying}");
    world.plane.patch(&path, &stays).await;
    world.plane.delete(&format!("{PODS}/pinned")).await;
    until("the old protection to be released", async || {
        world
            .fleet
            .group("web")
            .instance(staying)
            .is_some_and(|instance| !instance.protected)
    })
    .await;
    world.assert_nothing_was_lost();
}

/// A group at its minimum, and its two instances: one that a replica protected for a pod
/// before it was killed, and one that someone else did. The pod has since gone.
async fn leave_protection_behind(world: &World) -> [Name; 2] {
    let protected = |protected| NewInstance {
        protected,
        ..NewInstance::default()
    };
    let instances = vec![protected(false), protected(true)];
    let ids = world.add_group_of(group("web", 2, 10), instances).await;
    world.pin(&ids[0]).await;
    let killed = world.autoscaler("killed", &WITHOUT_A_LEASE);
    until("protection, and its record on the Node", async || {
        let node = world.plane.get(&format!("/api/v1/nodes/{}", ids[0])).await;
        let is_recorded = node.unwrap()["metadata"]["annotations"][keys::PROTECTION].is_string();
        is_recorded && world.is_protected("web", &ids[0])
    })
    .await;
    drop(killed);
    world.plane.delete(&format!("{PODS}/pinned")).await;
    ids.try_into().unwrap()
}

/// So that a successor need not wait for it to lapse.
const WITHOUT_A_LEASE: [&str; 2] = [DISCOVERY, "--leader-elect=false"];

async fn assert_a_successor_releases_only_ours(world: &World, [ours, theirs]: &[Name; 2]) {
    let successor = world.autoscaler("successor", &WITHOUT_A_LEASE);
    until("the protection and its record to go", async || {
        let is_recorded =
            |node: &Value| node["metadata"]["annotations"][keys::PROTECTION].is_string();
        !world.nodes().await.iter().any(is_recorded) && !world.is_protected("web", ours)
    })
    .await;
    let_loops_pass(&successor, 3).await;
    assert!(!world.is_protected("web", ours) && world.is_protected("web", theirs));
    world.assert_nothing_was_lost();
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn protection_is_released_after_the_state_was_deleted() {
    let world = World::start().await;
    let instances = leave_protection_behind(&world).await;
    world.plane.delete(STATUS).await;
    assert_a_successor_releases_only_ours(&world, &instances).await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn protection_is_released_after_the_state_was_garbled_which_is_left_as_it_is() {
    const GARBLED: &str = "{\"version\": 1, \"groups\": {\"web\": {\"protec\u{fffd} \n";
    let world = World::start().await;
    let instances = leave_protection_behind(&world).await;
    let garble = json!({"metadata": {"annotations": {keys::GROUP_STATE: GARBLED}}});
    world.plane.patch(STATUS, &garble).await;
    assert_a_successor_releases_only_ours(&world, &instances).await;

    let status = world.plane.get(STATUS).await.unwrap();
    assert_eq!(
        status["metadata"]["annotations"][keys::GROUP_STATE],
        GARBLED
    );
    assert!(
        status["binaryData"][keys::STATE_OVERFLOW].is_string(),
        "{status:#}"
    );
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_thousand_groups_that_fail_to_launch_stop_no_other_write() {
    const FAILING: u32 = 1000;
    // With it the message has the length of AWS's own, some 330 bytes.
    const ADVICE: &str = "you requested (us-east-1a). Our system will be working on provisioning \
        additional capacity. You can currently get m5.xlarge capacity by choosing us-east-1b, \
        us-east-1c, us-east-1d, us-east-1f";
    let world = World::start().await;
    let ids = world.add_group(group("sound", 1, 10), 1).await;
    (world.fleet.server).rewrite_replies(|_, xml| xml.replace("you requested", ADVICE));
    // Each failure is news to the controller, yet the account is not busy with retries.
    world.fleet.account().behaviour.timing.retry = Delay::seconds(15, 20);
    for n in 0..FAILING {
        let name = format!("eks-production-general-{n:04}-{:036x}", fastrand::u128(..));
        world.fleet.account().add_group(GroupSpec {
            launches: Launches::always(Launch::Fails(LaunchFailure::NoCapacity)),
            ..group(&name, 1, 10)
        });
    }
    let autoscaler = world.autoscaler("autoscaler", &[DISCOVERY]);
    world
        .wait_for_event("ScaleUpFailed", "provisioning additional capacity")
        .await;
    until("every group's failure to be noticed", async || {
        metric(&autoscaler, &["failed_scale_ups_total"]).await >= f64::from(FAILING)
    })
    .await;

    let mut load = objects::deployment("load", 2, "3");
    load["spec"]["template"]["spec"]["nodeSelector"] = json!({GROUP_LABEL: "sound"});
    world.plane.create(&load).await;
    world.pin(&ids[0]).await;
    world.wait_for_ready("load", 2).await;
    until("the pinned pod's instance to be protected", async || {
        world.is_protected("sound", &ids[0])
    })
    .await;
    until("the status to count the new Node", async || {
        let status = world.plane.get(STATUS).await.unwrap();
        status["data"]["status"]
            .as_str()
            .is_some_and(|text| text.contains(" ready: 2\n"))
    })
    .await;
    assert_eq!(world.resizes("sound"), [(1, 2)]);
    let log = autoscaler.process.log();
    assert!(!log.contains("Too long"), "{log}");
}
