//! The policy is edited with kubectl while the controller runs.

use std::path::Path;

use ebbtide_e2e::autoscaler::Autoscaler;
use ebbtide_e2e::fleet::name_of;
use ebbtide_model::keys::{POLICY_CONFIG_MAP, SOFT_TAINT};
use serde_json::json;

use crate::guest;
use crate::world::{LEASE, STATUS, World, group, let_loops_pass, metric, until};

const COMPONENT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../plugins/components/pace.wasm"
);
const KEEP_YOUNG_NODES: &str =
    "plugins: [{name: keep-young, source: 'configmap:rules/pace.wasm', settings: {minAge: 7d}}]";

async fn apply_policy(world: &World, body: &str) {
    let manifest = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": POLICY_CONFIG_MAP, "namespace": "kube-system"},
        "data": {"policy.yaml": format!("apiVersion: ebbtide.io/v1\nkind: Policy\n{body}\n")},
    });
    world.plane.apply(&manifest.to_string()).await;
}

async fn create_rules(world: &World, component: &Path) {
    let from_file = format!("--from-file={}", component.display());
    let create = ["-n=kube-system", "create", "configmap", "rules", &from_file];
    world.plane.kubectl(&create).await;
}

async fn delete_policy(world: &World) {
    world
        .plane
        .kubectl(&[
            "-n",
            "kube-system",
            "delete",
            "configmap",
            POLICY_CONFIG_MAP,
        ])
        .await;
}

async fn wait_for_metric(autoscaler: &Autoscaler, sample: &str) {
    until(sample, async || {
        let metrics = autoscaler.get("/metrics").await.unwrap_or_default();
        metrics.lines().any(|line| line == sample)
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_new_rule_applies_a_broken_one_does_not_and_deletion_restores_the_defaults() {
    let world = World::start().await;
    world.add_group(group("web", 0, 10), 2).await;
    world.pin(name_of(&world.nodes().await[0])).await;
    // The empty node is never due, so its soft taint shows the decision for as long as it holds.
    let autoscaler = world.autoscaler(
        "autoscaler",
        &["--nodes=0:10:web", "--scale-down-unneeded-time=1h"],
    );
    let tainted = async || world.nodes_with_taint(SOFT_TAINT).await;
    until("the defaults to pick the empty node", async || {
        tainted().await == 1
    })
    .await;

    create_rules(&world, Path::new(COMPONENT)).await;
    apply_policy(&world, KEEP_YOUNG_NODES).await;
    wait_for_metric(&autoscaler, "ebbtide_policy_reloads_total 2").await;
    until("the new rule to keep it", async || tainted().await == 0).await;

    apply_policy(&world, &KEEP_YOUNG_NODES.replace("settings", "setings")).await;
    world
        .wait_for_event("PolicyInvalid", "did you mean `settings`?")
        .await;
    wait_for_metric(&autoscaler, "ebbtide_policy_last_reload_successful 0").await;
    until("the status to say why", async || {
        world
            .plane
            .get(STATUS)
            .await
            .is_some_and(|status| status["data"].to_string().contains("setings"))
    })
    .await;
    let_loops_pass(&autoscaler, 3).await;
    assert_eq!(tainted().await, 0);
    wait_for_metric(&autoscaler, r#"ebbtide_kept_nodes{plugin="keep-young"} 2"#).await;

    delete_policy(&world).await;
    until("the defaults to pick it again", async || {
        tainted().await == 1
    })
    .await;
    wait_for_metric(&autoscaler, "ebbtide_policy_last_reload_successful 1").await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn under_a_policy_that_is_bad_from_the_start_groups_grow_but_do_not_shrink() {
    let world = World::start().await;
    world.add_group(group("web", 0, 10), 0).await;
    apply_policy(&world, KEEP_YOUNG_NODES).await;
    let autoscaler = world.autoscaler("autoscaler", &["--nodes=0:10:web"]);
    world
        .wait_for_event("PolicyInvalid", "there is no ConfigMap rules")
        .await;

    world.deploy("load", 1, "3").await;
    world.wait_for_ready("load", 1).await;
    world.scale("load", 0).await;
    until("the pod to go", async || {
        world.pods("load").await.is_empty()
    })
    .await;
    let_loops_pass(&autoscaler, 8).await;
    assert_eq!(
        (
            world.terminations(),
            world.nodes_with_taint(SOFT_TAINT).await
        ),
        (vec![], 0)
    );

    delete_policy(&world).await;
    world.wait_to_shrink_to(0).await;
    world.assert_nothing_was_lost();
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn loops_that_outlast_the_lease_cost_neither_it_nor_a_scale_up() {
    // Square roots are slow for their fuel, so the shadows run until their shared time is up.
    const SPIN: &str = "(loop (f64.store (i32.const 3000)
        (f64.sqrt (f64.sqrt (f64.sqrt (f64.sqrt (f64.load (i32.const 3000))))))) (br 0))";
    const ARGS: [&str; 5] = [
        "--nodes=0:10:web",
        "--scale-down-unneeded-time=1h",
        "--leader-elect-lease-duration=3s",
        "--leader-elect-renew-deadline=2500ms",
        "--leader-elect-retry-period=500ms",
    ];
    let world = World::start().await;
    world.add_group(group("web", 0, 10), 1).await;
    world.deploy("load", 1, "3").await;
    world.wait_for_ready("load", 1).await;
    let component = world.plane.dir().join("spin.wasm");
    std::fs::write(&component, guest::drainability(SPIN)).unwrap();
    create_rules(&world, &component).await;
    let shadow = |n| json!({"name": format!("spin-{n}"), "source": "configmap:rules/spin.wasm", "mode": "shadow"});
    let shadows = json!(Vec::from_iter((0..24).map(shadow)));
    apply_policy(&world, &format!("plugins: {shadows}")).await;

    let first = world.autoscaler("first", &ARGS);
    until("a leader", async || {
        world.leader().await.starts_with("first")
    })
    .await;
    let term = async || {
        let lease = world.plane.get(LEASE).await.unwrap();
        ["holderIdentity", "acquireTime", "leaseTransitions"].map(|key| lease["spec"][key].clone())
    };
    let first_term = term().await;
    let second = world.autoscaler("second", &ARGS);
    until("a standby", async || {
        second.get("/health-check").await.is_some()
    })
    .await;
    // The last shadow is cut off only in a loop of five seconds or more.
    let cut_off = ["ebbtide_plugin_failures_total", "spin-23", r#"kind="time""#];
    let slow_loops = async || metric(&first, &cut_off).await;
    until("a slow loop", async || slow_loops().await >= 1.0).await;

    world.scale("load", 2).await;
    world.wait_for_ready("load", 2).await;
    until("more slow loops", async || slow_loops().await >= 4.0).await;
    assert_eq!(term().await, first_term);
    let standby = second.get("/metrics").await.unwrap();
    assert!(standby.contains("\nebbtide_leader 0"), "{standby}");
    assert_eq!(world.resizes("web"), [(1, 2)]);
}
