//! The commands that need a cluster, on a real API server and the Auto Scaling model.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use ebbtide_e2e::{ControlPlane, Options, Process, free_port, objects, tool, wait_for};
use ebbtide_model::Timestamp;
use ebbtide_model::ports::SystemClock;
use ebbtide_simulated_aws::wire::Server;
use ebbtide_simulated_aws::{Account, Behaviour, GroupSpec, SharedAccount};
use regex::Regex;
use serde_json::{Value, json};

use crate::*;

/// An empty group whose name needs escaping, and one pending pod.
struct World {
    plane: ControlPlane,
    aws: Server,
}

const GROUP: &str = "web \"a\\b\" <i>";

impl World {
    async fn start() -> Self {
        let plane = ControlPlane::start_with(Options::bare()).await;
        plane.create(&objects::node("other", 1)).await;
        let mut pod = objects::pod("api", "1500m");
        pod["spec"]["containers"][0]["env"] = json!([{"name": "KEY", "value": "hunter2"}]);
        plane.create(&pod).await;
        let condition =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
        let status = json!({"status": {"conditions": [condition]}});
        (plane.patch("/api/v1/namespaces/default/pods/api/status", &status)).await;

        let mut account = Account::new(1, Timestamp::now(), Behaviour::default());
        account.add_group(GroupSpec::new(GROUP, 0, 3));
        let account = SharedAccount::new(account, Arc::new(SystemClock));
        let aws = Server::start(account, 1).await.unwrap();
        Self { plane, aws }
    }

    fn ebbtide(&self, args: &[&str]) -> Command {
        let mut command = ebbtide(args);
        command.arg(format!("--nodes=0:3:{GROUP}"));
        command.env("KUBECONFIG", self.plane.kubeconfig());
        command.envs(self.aws.env("ebbtide"));
        command
    }

    fn replica(&self, name: &str, args: &[&str]) -> Replica {
        let (port, page_port) = (free_port(), free_port());
        let mut command = self.ebbtide(args);
        command.arg(format!("--address=127.0.0.1:{port}"));
        command.arg(format!("--page-address=127.0.0.1:{page_port}"));
        let process = Process::spawn(&mut command, &self.plane.dir().join(name));
        Replica {
            process,
            port,
            page_port,
        }
    }
}

struct Replica {
    process: Process,
    port: u16,
    page_port: u16,
}

impl Replica {
    async fn metrics_with(&mut self, line: &str) -> String {
        wait_for(line, async || {
            self.process.assert_running();
            let (_, metrics) = get(self.port, "localhost", "/metrics")?;
            metrics.lines().any(|l| l == line).then_some(metrics)
        })
        .await
    }
}

/// The status and the body.
fn get(port: u16, host: &str, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

/// promtool's only complaint may be about the names that are kept for existing dashboards.
fn check_metrics(metrics: &str) {
    let scratch = Scratch::new();
    let input = std::fs::File::open(scratch.file("metrics", metrics)).unwrap();
    let mut promtool = Command::new(tool("promtool"));
    let (_, complaints) = finish(promtool.args(["check", "metrics"]).stdin(input), 3);
    for line in complaints.lines() {
        let is_inherited =
            line.starts_with("cluster_autoscaler_") && line.contains("\"_count\" suffix");
        assert!(is_inherited, "{line}");
    }

    let names = Regex::new(r"\b(cluster_autoscaler|ebbtide)_\w+").unwrap();
    let queries =
        read("deploy/chart/files/alerts.yaml") + &read("deploy/chart/files/dashboard.json");
    // It has no series until a plugin fails.
    for name in names
        .find_iter(&queries)
        .filter(|n| n.as_str() != "ebbtide_plugin_failures_total")
    {
        assert_has(metrics, &[name.as_str()]);
    }
    let reference = read("docs/reference.md");
    for line in metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE "))
    {
        let name = line.split(' ').next().unwrap();
        let name = name
            .trim_start_matches("cluster_autoscaler_")
            .trim_start_matches("ebbtide_");
        assert!(
            reference.contains(&format!("`{name}")),
            "docs/reference.md lacks {name}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a control plane and promtool; .ci/run runs it"]
async fn run_serves_health_metrics_and_the_page_and_hands_over_on_sigterm() {
    let world = World::start().await;
    let mut leader = world.replica(
        "leader",
        &["--emit-per-nodegroup-metrics", "--scan-interval=1s"],
    );
    leader
        .metrics_with("cluster_autoscaler_scaled_up_nodes_total 1")
        .await;
    let target = r#"cluster_autoscaler_node_group_target_count{node_group="web \"a\\b\" <i>"} 1"#;
    check_metrics(&leader.metrics_with(target).await);

    let page = |host, path| get(leader.page_port, host, path).unwrap();
    assert_has(
        &page("localhost:1", "/").1,
        &["Leading", "&lt;i&gt; from 0 to 1"],
    );
    assert_has(&page("[::1]", "/plan.json").1, &["\"kind\":\"Plan\""]);
    assert_eq!(page("rebound.example", "/").0, 403);
    assert_eq!(get(leader.port, "localhost", "/").unwrap().0, 404);

    let mut standby = world.replica("standby", &["run", "--logging-format=json"]);
    standby.metrics_with("ebbtide_leader 0").await;
    for port in [leader.port, standby.port] {
        assert_eq!(
            get(port, "localhost", "/health-check"),
            Some((200, "OK".into()))
        );
    }
    let pid = leader.process.id().to_string();
    finish(Command::new("sh").args(["-c", "kill -TERM $0", &pid]), 0);
    let exit = wait_for("the leader's exit", async || leader.process.exit_status()).await;
    assert!(exit.success(), "{}", leader.process.log());
    standby.metrics_with("ebbtide_leader 1").await;
    for line in standby.process.log().lines() {
        serde_json::from_str::<Value>(line).expect(line);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a control plane; .ci/run runs it"]
async fn a_snapshot_plans_as_the_live_cluster_does_and_nothing_is_written() {
    let world = World::start().await;
    let scratch = Scratch::new();
    let file = scratch.path("snapshot.json");
    let answer = |args: &[&str]| finish(&mut world.ebbtide(args), 0).0;
    answer(&["snapshot", &file]);
    assert!(!std::fs::read_to_string(&file).unwrap().contains("hunter2"));

    let now = "--now=2099-01-01T00:00:00Z";
    let live = answer(&["plan", now, "-o", "json"]);
    assert_has(&live, &["\"outcome\": \"scaleUp\""]);
    assert_eq!(answer(&["plan", &file, now, "-o", "json"]), live);
    assert_has(&answer(&["doctor"]), &["0 problems"]);
    assert_has(&answer(&["cleanup"]), &["nothing to clean up"]);

    let mut dry = world.replica("dry", &["--dry-run"]);
    dry.metrics_with("ebbtide_pending_pods{outcome=\"scaleUp\"} 1")
        .await;
    assert!(world.aws.cloud().account().lock().writes().is_empty());
    let lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler";
    assert_eq!(world.plane.get(lease).await, None);

    let kubeconfig = world.plane.cluster_autoscaler_kubeconfig().await;
    let (text, _) = finish(world.ebbtide(&["doctor"]).env("KUBECONFIG", kubeconfig), 0);
    assert_has(&text, &["RightMissing: delete nodes"]);

    let create = ["create", "configmap", "-n", "kube-system", "ebbtide-policy"];
    world.plane.kubectl(&create).await;
    answer(&["snapshot", &file]);
    assert_has(
        &answer(&["plan", &file, "-o", "json"]),
        &["left out the policy"],
    );
}
