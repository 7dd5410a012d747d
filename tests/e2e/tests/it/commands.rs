//! The commands that an operator runs against a live cluster and account.

use ebbtide_e2e::EmptyCluster;
use ebbtide_e2e::autoscaler::{command, command_without_aws};
use ebbtide_model::{Timestamp, keys};
use ebbtide_simulated_aws::wire::{Blueprint, Source};
use ebbtide_simulated_aws::{Faults, GroupSpec};
use serde_json::{Value, json};

use crate::world::{DISCOVERY, World, group, let_loops_pass, until};

/// Its standard output.
async fn ebbtide(world: &World, args: &[&str]) -> String {
    let mut command = tokio::process::Command::from(command("operator", &world.fleet));
    let output = command
        .args(args)
        .env("KUBECONFIG", &world.kubeconfig)
        .output()
        .await
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{args:?}: {errors}"
    );
    String::from_utf8(output.stdout).unwrap()
}

async fn decisions(world: &World, input: &str, now: Timestamp) -> [Value; 2] {
    let plan = ebbtide(world, &["plan", "-o=json", &format!("--now={now}"), input]).await;
    let plan: Value = serde_json::from_str(&plan).unwrap();
    ["scaleUps", "nodes"].map(|part| plan[part].clone())
}

#[tokio::test]
#[ignore = "needs the built binary; .ci/run runs it"]
async fn a_live_plan_goes_by_the_api_server_s_clock() {
    const DATE: &str = "Tue, 03 Feb 2099 04:05:06 GMT";
    for (date, now, expected) in [
        (DATE, None, "Plan for 2099-02-03T04:05:06Z"),
        (DATE, Some("--now=2098-01-01T00:00:00Z"), "Plan for 2098"),
        ("soon", None, "no readable Date header"),
    ] {
        let server = EmptyCluster::dated(date).await;
        let mut plan = tokio::process::Command::from(command_without_aws());
        plan.args(["plan", "-o=html", &format!("--kubernetes={}", server.url())]);
        let output = plan.args(now).output().await.unwrap();
        let [page, errors] = [&output.stdout, &output.stderr].map(|o| String::from_utf8_lossy(o));
        assert!(page.contains(expected), "{expected}: {errors}");
    }
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn looking_writes_nothing_and_cleanup_undoes_what_running_wrote() {
    let world = World::start().await;
    let zones = vec!["us-east-1a".into(), "us-east-1b".into()];
    let ids = world
        .add_group(
            GroupSpec {
                zones,
                ..group("web", 0, 10)
            },
            2,
        )
        .await;
    world.add_group(group("large", 0, 10), 0).await;
    world
        .fleet
        .server
        .set_blueprint("large", Blueprint::of(Source::LaunchTemplate("m5.4xlarge")));
    world.pin(&ids[0]).await;
    world.deploy("huge", 1, "10").await;
    until("a pod that cannot be scheduled", async || {
        let pods = world.pods("huge").await;
        pods.iter()
            .any(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable")
    })
    .await;
    let untouched = world.nodes().await;

    let now = Timestamp::now();
    let live = decisions(&world, DISCOVERY, now).await;
    assert_eq!(
        (&live[0][0]["group"], &live[0][0]["to"]),
        (&json!("large"), &json!(1))
    );
    let file = world.plane.dir().join("snapshot.json");
    let file = file.to_str().unwrap();
    ebbtide(&world, &["snapshot", file, DISCOVERY]).await;
    assert_eq!(decisions(&world, file, now).await, live);

    world
        .fleet
        .server
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());
    let findings = ebbtide(&world, &["doctor", "-o=json", DISCOVERY]).await;
    assert!(
        findings.contains("AZRebalance") && findings.contains("ec2:DescribeInstances"),
        "{findings}"
    );
    world.fleet.server.cloud().set_faults(Faults::default());

    let dry_run = world.autoscaler("dry-run", &[DISCOVERY, "--dry-run"]);
    let_loops_pass(&dry_run, 4).await;
    drop(dry_run);
    assert!(world.fleet.account().writes().is_empty());
    assert_eq!(world.nodes().await, untouched);

    world.scale("huge", 0).await;
    until("the pod to go", async || {
        world.pods("huge").await.is_empty()
    })
    .await;
    let args = [
        DISCOVERY,
        "--suspend-az-rebalance",
        "--scale-down-unneeded-time=1h",
    ];
    let mut autoscaler = world.autoscaler("autoscaler", &args);
    until("protection, suspension and a soft taint", async || {
        let web = world.fleet.group("web");
        let marked = !web.rebalances_zones() && web.instance(&ids[0]).unwrap().protected;
        marked && world.nodes_with_taint(keys::SOFT_TAINT).await == 1
    })
    .await;
    assert!(autoscaler.stop().await.success());

    let report = ebbtide(&world, &["cleanup"]).await;
    let web = world.fleet.group("web");
    assert!(
        web.rebalances_zones() && web.live().all(|i| !i.protected),
        "{report}"
    );
    assert_eq!(
        world.nodes_with_taint(keys::SOFT_TAINT).await,
        0,
        "{report}"
    );
}
