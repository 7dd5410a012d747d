//! The five faults that the Cluster Autoscaler is known for.

use ebbtide_e2e::fleet::{GROUP_LABEL, name_of};
use ebbtide_e2e::objects;
use ebbtide_model::{Name, keys};
use ebbtide_simulated_aws::{
    Chooser, Delay, GroupSpec, Launch, LaunchFailure, Launches, NewInstance, OUTSIDE,
    TerminationPolicy, Write,
};
use serde_json::json;

use crate::ready::FewestReady;
use crate::world::{DISCOVERY, World, group, let_loops_pass, until};

const NO_CAPACITY: Launch = Launch::Fails(LaunchFailure::NoCapacity);

/// If AWS ever gets to choose, it takes the instances that have been busy longest.
fn oldest_first(spec: GroupSpec) -> GroupSpec {
    GroupSpec {
        termination_policy: TerminationPolicy::OldestInstance,
        ..spec
    }
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn one_failed_launch_does_not_cut_the_group_under_the_others() {
    let world = World::start().await;
    let mut web = oldest_first(group("web", 6, 20));
    web.launches.next = [NO_CAPACITY].into();
    world.add_group(web, 6).await;
    // For several loops the failure is all that AWS shows.
    world.fleet.account().behaviour.timing.listing = Delay::seconds(4, 4);
    world.deploy("busy", 6, "3").await;
    world.wait_for_ready("busy", 6).await;
    let fewest = FewestReady::watch(&world.plane, "busy").await;

    world.scale("busy", 11).await;
    let autoscaler = world.autoscaler("autoscaler", &[DISCOVERY]);
    world
        .wait_for_event("ScaleUpFailed", "InsufficientInstanceCapacity")
        .await;
    world.wait_for_ready("busy", 11).await;
    let_loops_pass(&autoscaler, 10).await;

    assert_eq!(world.resizes("web"), [(6, 11)]);
    assert_eq!((fewest.get(), world.fleet.departures().len()), (6, 0));
    world.assert_nothing_was_lost();
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_pinned_pod_outlives_a_zone_rebalance() {
    let world = World::start().await;
    let (a, b) = (Name::new("us-east-1a"), Name::new("us-east-1b"));
    let web = GroupSpec {
        zones: vec![a.clone(), b.clone()],
        ..oldest_first(group("web", 0, 10))
    };
    let placed = [&a, &a, &a, &b, &b].map(|z| NewInstance {
        zone: Some(z.clone()),
        ..Default::default()
    });
    let ids = world.add_group_of(web, placed.into()).await;
    let [pinned, busy, spare, ..] = &ids[..] else {
        unreachable!()
    };
    world.pin(pinned).await;
    let mut load = objects::pod("busy", "3");
    load["metadata"]["annotations"] =
        json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"});
    load["spec"]["nodeName"] = json!(busy);
    world.plane.create(&load).await;

    // Of the three empty nodes the last must stay, or the zones would be two apart.
    let autoscaler = world.autoscaler("autoscaler", &[DISCOVERY, "--max-scale-down-parallelism=1"]);
    world.wait_to_shrink_to(3).await;
    let_loops_pass(&autoscaler, 6).await;
    let zones = Vec::from_iter(
        world
            .fleet
            .group("web")
            .live()
            .map(|i| (i.zone.clone(), i.id.clone())),
    );
    assert_eq!((&world.terminations()[0].1, zones.len()), (spare, 3));
    world.assert_nothing_was_lost();

    let (_, instance) = zones.into_iter().find(|(zone, _)| *zone == b).unwrap();
    world
        .fleet
        .account()
        .write(
            OUTSIDE,
            Write::Terminate {
                instance,
                decrement: true,
            },
        )
        .unwrap();
    world.wait_for_event("ForeignTermination", busy).await;
    let departures = world.fleet.departures();
    let by_aws = departures
        .iter()
        .filter(|departure| departure.chooser == Chooser::Rebalance);
    assert_eq!(
        Vec::from_iter(by_aws.map(|departure| &departure.instance)),
        [busy]
    );
    assert_eq!(world.ready("pinned").await, 1);
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn only_nodes_that_will_go_carry_the_soft_taint() {
    let world = World::start().await;
    world.add_group(group("web", 4, 10), 5).await;
    let left_behind =
        json!([{"key": keys::SOFT_TAINT, "value": "1", "effect": "PreferNoSchedule"}]);
    for node in world.nodes().await {
        let path = format!("/api/v1/nodes/{}", name_of(&node));
        world
            .plane
            .patch(&path, &json!({"spec": {"taints": left_behind}}))
            .await;
    }

    // Each autoscaler is killed, and leaves its taints to the next.
    let runs = [
        (DISCOVERY, 1),
        ("--cores-total=20:100", 0),
        (DISCOVERY, 1),
        ("--scale-down-enabled=false", 0),
        (DISCOVERY, 1),
        ("--nodes=5:10:web", 0),
        (DISCOVERY, 1),
        ("--node-group-auto-discovery=asg:tag=another-cluster", 0),
    ];
    for (run, (flag, tainted)) in runs.into_iter().enumerate() {
        let args = [
            DISCOVERY,
            "--leader-elect=false",
            "--scale-down-unneeded-time=1h",
            flag,
        ];
        let autoscaler = world.autoscaler(&format!("run-{run}"), &args);
        let_loops_pass(&autoscaler, 1).await;
        let count = async || world.nodes_with_taint(keys::SOFT_TAINT).await;
        until(&format!("{tainted} soft taints with {flag}"), async || {
            count().await == tainted
        })
        .await;
        let_loops_pass(&autoscaler, 1).await;
        assert_eq!(count().await, tainted, "{flag}");
    }
    assert!(world.fleet.account().writes().is_empty());
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_spread_of_one_with_a_budget_consolidates() {
    consolidates_with_skew(1).await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_spread_of_two_with_a_budget_consolidates() {
    consolidates_with_skew(2).await;
}

async fn consolidates_with_skew(max_skew: u32) {
    let world = World::start().await;
    world.add_group(group("web", 1, 30), 20).await;
    let mut app = objects::deployment("spread", 20, "100m");
    app["spec"]["template"]["spec"]["topologySpreadConstraints"] = json!([{
        "maxSkew": max_skew,
        "topologyKey": keys::HOSTNAME,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": app["spec"]["selector"],
    }]);
    let mut budget = objects::budget("spread", 0);
    budget["spec"] = json!({"maxUnavailable": "20%", "selector": app["spec"]["selector"]});
    world.plane.create(&app).await;
    world.plane.create(&budget).await;
    world.wait_for_ready("spread", 20).await;
    let fewest = FewestReady::watch(&world.plane, "spread").await;

    let _autoscaler = world.autoscaler("autoscaler", &[DISCOVERY]);
    world.wait_to_shrink_to(4).await;
    world.wait_for_ready("spread", 20).await;

    assert!(
        (16..20).contains(&fewest.get()),
        "{} were Ready",
        fewest.get()
    );
    assert_eq!(
        world.resizes("web"),
        [],
        "pods that wait for a Node to go need no new one"
    );
    world.assert_nothing_was_lost();
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn strays_dry_groups_and_broken_groups_stop_nothing_else() {
    let world = World::start().await;
    let stray = NewInstance {
        never_joins: true,
        ..NewInstance::default()
    };
    let at_minimum = vec![stray, NewInstance::default(), NewInstance::default()];
    let stray = world
        .add_group_of(group("fixed", 3, 3), at_minimum)
        .await
        .remove(0);
    world.add_group(group("broken", 1, 10), 1).await;
    world
        .add_group(
            GroupSpec {
                launches: Launches::always(NO_CAPACITY),
                ..group("dry", 1, 10)
            },
            1,
        )
        .await;
    world.add_group(group("sound", 0, 10), 0).await;
    world
        .fleet
        .server
        .cloud()
        .edit_faults(|faults| faults.broken_groups = ["broken".into()].into());
    let priorities = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": keys::PRIORITY_CONFIG_MAP, "namespace": "kube-system"},
        "data": {"priorities": "30: [broken]\n20: [dry]\n10: [sound]\n"},
    });
    world.plane.create(&priorities).await;
    world.deploy("load", 7, "3").await;
    world.wait_for_ready("load", 4).await;

    let args = [
        DISCOVERY,
        "--expander=priority",
        "--max-node-provision-time=15s",
    ];
    let autoscaler = world.autoscaler("autoscaler", &args);
    world.wait_for_ready("load", 7).await;
    until("the stray to be replaced", async || {
        let nodes = world.nodes().await;
        nodes
            .iter()
            .filter(|node| node["metadata"]["labels"][GROUP_LABEL] == "fixed")
            .count()
            == 3
    })
    .await;
    until("the dry group to be back as it was", async || {
        let dry = world.fleet.group("dry");
        dry.desired == 1 && !dry.protects_new_instances && dry.live().all(|i| !i.protected)
    })
    .await;

    assert_eq!(world.terminations()[0], ("autoscaler".into(), stray, false));
    assert!(matches!(world.resizes("dry")[..], [(1, up), (down, 1)] if up == down));
    world.assert_nothing_was_lost();
    assert!(autoscaler.get("/health-check").await.is_some());
}
