//! A load in a real API server and the simulated AWS, and a binary running against both.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ebbtide_e2e::{ControlPlane, Options, Process, free_port, wait_within};
use ebbtide_model::Timestamp;
use ebbtide_model::ports::SystemClock;
use ebbtide_simulated_aws::wire::{Blueprint, Server, Source};
use ebbtide_simulated_aws::{Account, Behaviour, GroupSpec, NewInstance, SharedAccount};
use http::Request;

use crate::etcd::{Etcd, http_client};
use crate::load::Load;
use crate::objects::POOL_LABEL;
use crate::usage::Usage;

const DISCOVERY_TAG: &str = "k8s.io/cluster-autoscaler/enabled";
pub const PATIENCE: Duration = Duration::from_secs(900);

pub enum Subject {
    Ebbtide(PathBuf),
    Peer(PathBuf),
}

impl Subject {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ebbtide(_) => "Ebbtide",
            Self::Peer(_) => "peer",
        }
    }
}

pub struct Rig {
    pub plane: ControlPlane,
    pub etcd: Etcd,
    pub aws: Server,
}

impl Rig {
    pub async fn start(load: Load) -> Result<Self> {
        let mut plane = ControlPlane::start_with(Options::bare()).await;
        let etcd = Etcd::new(plane.etcd_url())?;
        plane.stop_api_server();
        etcd.put(load.objects()).await?;
        plane.restart_api_server().await;
        let aws = start_aws(load).await?;
        Ok(Self { plane, etcd, aws })
    }

    /// Returns once its first loop has ended. No removal falls due while it runs.
    pub async fn run(&self, subject: &Subject, flags: &[&str]) -> Result<Running> {
        let (binary, own_flag) = match subject {
            Subject::Ebbtide(binary) => (binary, "--page-address=off"),
            Subject::Peer(binary) => (binary, "--aws-use-static-instance-list"),
        };
        let (port, dir) = (free_port(), self.plane.dir());
        fs::write(dir.join("cloud.conf"), self.aws.cloud_config())?;
        let mut command = Command::new(binary);
        command.env_clear().envs(self.aws.env(subject.name()));
        command
            .arg("--kubeconfig")
            .arg(self.plane.cluster_autoscaler_kubeconfig().await);
        command.arg("--cloud-config").arg(dir.join("cloud.conf"));
        command.args(flags).args([
            own_flag,
            "--cloud-provider=aws",
            &format!("--node-group-auto-discovery=asg:tag={DISCOVERY_TAG}"),
            &format!("--address=127.0.0.1:{port}"),
            "--scale-down-unneeded-time=24h",
        ]);
        let mut running = Running {
            process: Process::spawn(&mut command, &dir.join(format!("{port}.log"))),
            client: http_client(&format!("http://127.0.0.1:{port}"))?,
        };
        wait_within(PATIENCE, "the first loop", async || {
            running.process.assert_running();
            running
                .sample()
                .await
                .ok()
                .filter(|sample| sample.loops > 0)
        })
        .await;
        Ok(running)
    }
}

async fn start_aws(load: Load) -> Result<Server> {
    let mut account = Account::new(0, Timestamp::now(), Behaviour::default());
    let groups = load.groups();
    for group in &groups {
        let pool = group
            .template
            .as_ref()
            .and_then(|t| t.labels.get(POOL_LABEL));
        let pool_tag = format!("k8s.io/cluster-autoscaler/node-template/label/{POOL_LABEL}");
        let tags = [
            (DISCOVERY_TAG, "true"),
            (&pool_tag, pool.unwrap_or_default()),
        ];
        account.add_group(GroupSpec {
            zones: group.zones.clone(),
            tags: tags.into_iter().collect(),
            ..GroupSpec::new(group.name.clone(), group.min, group.max)
        });
        for instance in &group.instances {
            let id = Some(instance.id.clone());
            account.add_instance(
                &group.name,
                NewInstance {
                    id,
                    ..NewInstance::default()
                },
            );
        }
    }
    let server = Server::start(SharedAccount::new(account, Arc::new(SystemClock)), 0).await?;
    for group in &groups {
        server.set_blueprint(
            &group.name,
            Blueprint::of(Source::LaunchTemplate("m5.4xlarge")),
        );
    }
    Ok(server)
}

pub struct Running {
    pub process: Process,
    client: kube::Client,
}

/// Totals since the process started.
pub struct Sample {
    pub loops: u32,
    pub in_loops: Duration,
    pub unneeded: u32,
    pub usage: Usage,
}

impl Running {
    pub async fn sample(&self) -> Result<Sample> {
        let text = metrics(&self.client).await?;
        let value = |name: &str| {
            let name = format!("cluster_autoscaler_{name}");
            series(&text)
                .find(|(key, _)| *key == name)
                .map_or(0.0, |(_, value)| value)
        };
        Ok(Sample {
            loops: value(r#"function_duration_seconds_count{function="main"}"#) as u32,
            in_loops: Duration::try_from_secs_f64(value(
                r#"function_duration_seconds_sum{function="main"}"#,
            ))?,
            unneeded: value("unneeded_nodes_count") as u32,
            usage: Usage::of(self.process.id())?,
        })
    }
}

pub async fn metrics(client: &kube::Client) -> Result<String> {
    Ok(client
        .request_text(Request::get("/metrics").body(Vec::new())?)
        .await?)
}

/// Each name with its labels, and its value.
pub fn series(metrics: &str) -> impl Iterator<Item = (&str, f64)> {
    let pairs = metrics.lines().filter_map(|line| line.rsplit_once(' '));
    pairs.filter_map(|(name, value)| Some((name, value.parse().ok()?)))
}
