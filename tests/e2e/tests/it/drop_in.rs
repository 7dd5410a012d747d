//! Deployed as its own chart would deploy it, and as the Cluster Autoscaler's would.

use std::path::{Path, PathBuf};
use std::process::Command;

use ebbtide_e2e::autoscaler::command;
use ebbtide_e2e::fleet::{has_taint, name_of};
use ebbtide_e2e::{objects, tool, wait_for};
use ebbtide_model::keys;
use ebbtide_simulated_aws::Faults;
use ebbtide_simulated_aws::wire::POD_IDENTITY_PATH;
use serde_json::Value;

use crate::ready::FewestReady;
use crate::scaling::scales_both_ways;
use crate::world::{CLUSTER, DISCOVERY, World, group, is_evicted, let_loops_pass, until};

#[tokio::test]
#[ignore = "needs a Kubernetes control plane and helm; .ci/run runs it"]
async fn scales_with_the_rights_and_arguments_of_its_own_chart() {
    let mut world = World::start().await;
    let args = install_chart(&mut world, &[]).await;
    world.add_group(group("web", 0, 10), 0).await;
    let autoscaler = world.autoscaler("replica", &Vec::from_iter(args.iter().map(String::as_str)));
    scales_both_ways(&world, &autoscaler).await;

    assert!(
        world
            .fleet
            .group("web")
            .live()
            .all(|instance| instance.protected)
    );
    let log = autoscaler.process.log();
    let refusals = ["forbidden", "not authorized", "grant it"];
    assert!(!refusals.iter().any(|words| log.contains(words)), "{log}");
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane and helm; .ci/run runs it"]
async fn the_chart_s_dry_run_plans_with_rights_that_only_read() {
    let mut world = World::start().await;
    let args = install_chart(&mut world, &["--set=dryRun=true"]).await;
    world.add_group(group("web", 0, 10), 2).await;
    let autoscaler = world.autoscaler("replica", &Vec::from_iter(args.iter().map(String::as_str)));
    until("a plan to remove both nodes", async || {
        let metrics = autoscaler.get("/metrics").await.unwrap_or_default();
        metrics.contains(r#"ebbtide_nodes{decision="remove"} 2"#)
    })
    .await;
    let_loops_pass(&autoscaler, 4).await;

    let log = autoscaler.process.log();
    assert!(!log.contains("forbidden"), "{log}");
    assert!(world.fleet.account().writes().is_empty());
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn scales_with_the_rights_and_arguments_of_the_cluster_autoscaler_s_chart() {
    let mut world = World::start().await;
    world.kubeconfig = world.plane.cluster_autoscaler_kubeconfig().await;
    world
        .fleet
        .server
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());
    world.add_group(group("web", 0, 10), 0).await;
    let args = [
        "--cloud-provider=aws",
        "--namespace=kube-system",
        DISCOVERY,
        "--logtostderr=true",
        "--stderrthreshold=info",
        "--v=4",
    ];
    let autoscaler = world.autoscaler("replica", &args);
    scales_both_ways(&world, &autoscaler).await;

    let path = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";
    let status = world.plane.get(path).await.unwrap()["data"]["status"].to_string();
    assert!(status.contains("cloudProviderTarget: 1"), "{status}");
    assert!(
        status.contains("autoscaling:SetInstanceProtection"),
        "it says what it lacks: {status}"
    );
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane and helm; .ci/run runs it"]
async fn the_standby_takes_over_in_the_middle_of_a_drain() {
    let mut world = World::start().await;
    let args = install_chart(&mut world, &[]).await;
    let args = Vec::from_iter(args.iter().map(String::as_str));
    world.add_group(group("web", 1, 10), 2).await;
    world.deploy("api", 4, "200m").await;
    world.plane.create(&objects::budget("api", 3)).await;
    world.wait_for_ready("api", 4).await;
    let fewest = FewestReady::watch(&world.plane, "api").await;
    let slow = world.pods("api").await;
    world.set_slow_to_stop(&slow, true).await;

    let first = world.autoscaler("first", &args);
    until("a leader", async || {
        world.leader().await.starts_with("first")
    })
    .await;
    let second = world.autoscaler("second", &args);
    until("a standby", async || {
        second.get("/health-check").await.is_some()
    })
    .await;
    // An eviction cut off halfway costs its budget for two minutes, so let them all finish.
    let draining = wait_for("a node's pods to be evicted", async || {
        let pods = world.pods("api").await;
        let node = &pods.iter().find(|pod| is_evicted(pod))?["spec"]["nodeName"];
        let mut beside = pods.iter().filter(|pod| pod["spec"]["nodeName"] == *node);
        beside.all(is_evicted).then(|| node.clone())
    });
    let draining = draining.await;
    drop(first);

    until("a new leader", async || {
        world.leader().await.starts_with("second")
    })
    .await;
    let_loops_pass(&second, 2).await;
    until("the drain to be taken up again", async || {
        let nodes = world.nodes().await;
        let closed = nodes.iter().filter(|n| has_taint(n, keys::HARD_TAINT));
        closed.map(name_of).eq([&draining])
    })
    .await;
    assert_eq!(world.terminations(), []);

    world.set_slow_to_stop(&slow, false).await;
    world.wait_to_shrink_to(1).await;
    world.wait_for_ready("api", 4).await;
    let only = ("second".into(), draining.as_str().unwrap().into(), true);
    assert_eq!((world.terminations(), fewest.get()), (vec![only], 3));
    world.assert_nothing_was_lost();
    world.wait_until_unmarked().await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_pod_needs_no_keys_with_irsa_or_pod_identity() {
    let world = World::start().await;
    world.add_group(group("found-with-a-token", 0, 10), 0).await;
    let token = world.plane.dir().join("token");
    std::fs::write(&token, "pod").unwrap();
    let (token, agent) = (
        token.to_str().unwrap(),
        world.fleet.server.url() + POD_IDENTITY_PATH,
    );
    let irsa = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", token),
        ("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/ebbtide"),
    ];
    let pod_identity = [
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent),
    ];
    for (injected, works) in [(&irsa[..], true), (&pod_identity, true), (&[], false)] {
        let mut snapshot = tokio::process::Command::from(command("pod", &world.fleet));
        snapshot
            .env_remove("AWS_ACCESS_KEY_ID")
            .env_remove("AWS_SECRET_ACCESS_KEY");
        snapshot
            .envs(injected.iter().copied())
            .env("KUBECONFIG", &world.kubeconfig);
        let output = snapshot
            .args(["snapshot", DISCOVERY])
            .output()
            .await
            .unwrap();
        let [saved, errors] = [&output.stdout, &output.stderr].map(|o| String::from_utf8_lossy(o));
        assert_eq!(
            saved.contains("found-with-a-token"),
            works,
            "{injected:?}: {errors}"
        );
        assert_eq!(errors.contains("credentials"), !works, "{errors}");
    }
}

fn deploy_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy")
}

/// Applies all but the Deployment, whose arguments it returns, and limits later autoscalers
/// to its service account and to the IAM policy that ships with it.
async fn install_chart(world: &mut World, helm_flags: &[&str]) -> Vec<String> {
    let mut helm = Command::new(tool("helm"));
    helm.env("KUBECONFIG", world.plane.kubeconfig());
    helm.args(["template", "ebbtide"])
        .arg(deploy_folder().join("chart"));
    helm.arg("--namespace=kube-system")
        .arg(format!("--set=autoDiscovery.clusterName={CLUSTER}"));
    let rendered = helm.args(helm_flags).output().unwrap();
    assert!(
        rendered.status.success(),
        "{}",
        String::from_utf8_lossy(&rendered.stderr)
    );
    let rendered = String::from_utf8(rendered.stdout).unwrap();

    let (deployment, rest): (Vec<_>, Vec<_>) = rendered
        .split("\n---\n")
        .partition(|object| object.contains("\nkind: Deployment\n"));
    world.plane.apply(&rest.join("\n---\n")).await;
    let check = [
        "create",
        "--dry-run=server",
        "--validate=false",
        "-o=json",
        "-f=-",
    ];
    let deployment = world
        .plane
        .try_kubectl(&check, deployment[0])
        .await
        .unwrap();
    let pod = &serde_json::from_str::<Value>(&deployment).unwrap()["spec"]["template"]["spec"];
    let account = pod["serviceAccountName"].as_str().unwrap();
    world.kubeconfig = world
        .plane
        .service_account_kubeconfig("kube-system", account)
        .await;

    let policy = std::fs::read_to_string(deploy_folder().join("iam-policy.json")).unwrap();
    let granted =
        Faults::allowing_only(|action| policy.contains(&format!("{:?}", action.iam_name())));
    world.fleet.server.cloud().set_faults(granted);
    serde_json::from_value(pod["containers"][0]["args"].clone()).unwrap()
}
