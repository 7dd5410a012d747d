//! Starting and stopping the servers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::Method;
use kube::config::Kubeconfig;
use serde_json::json;
use tempfile::TempDir;

use crate::kubelet::Kubelet;
use crate::{Process, free_port, objects, tool, wait_for};

const CONTROLLERS: &str =
    "deployment,replicaset,daemonset,statefulset,job,disruption,garbagecollector,podgc";

#[derive(Clone, Debug)]
pub struct Options {
    pub scheduler: bool,
    /// For kube-controller-manager's `--controllers`; empty leaves it out.
    pub controllers: String,
    /// Whether bound pods turn Ready and deleted ones go.
    pub kubelet: bool,
    pub api_server_args: Vec<String>,
    pub scheduler_args: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scheduler: true,
            controllers: CONTROLLERS.to_owned(),
            kubelet: true,
            api_server_args: Vec::new(),
            scheduler_args: Vec::new(),
        }
    }
}

impl Options {
    /// Only etcd and the API server, so objects stay exactly as they are written.
    pub fn bare() -> Self {
        Self {
            scheduler: false,
            controllers: String::new(),
            kubelet: false,
            ..Self::default()
        }
    }
}

/// Everything is killed and deleted when this is dropped.
pub struct ControlPlane {
    _kubelet: Option<Kubelet>,
    _clients: Vec<Process>,
    api_server: Option<Process>,
    api_server_command: Command,
    _etcd: Process,
    etcd_url: String,
    pub(crate) client: kube::Client,
    url: String,
    folder: TempDir,
}

impl ControlPlane {
    pub async fn start() -> Self {
        Self::start_with(Options::default()).await
    }

    pub async fn start_with(options: Options) -> Self {
        // An error only means that a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let folder = tempfile::tempdir().expect("a temporary folder");
        let dir = folder.path();
        let (etcd, etcd_url) = start_etcd(dir);

        let (port, token) = (free_port(), format!("{:032x}", fastrand::u128(..)));
        let url = format!("https://127.0.0.1:{port}");
        let mut api_server_command = api_server(dir, port, &etcd_url, &token);
        api_server_command.args(&options.api_server_args);
        let mut api_server = Process::spawn(&mut api_server_command, &dir.join("api-server.log"));
        wait_for("the API server's certificate", async || {
            api_server.assert_running();
            dir.join("apiserver.key").exists().then_some(())
        })
        .await;
        let kubeconfig = write_kubeconfig(dir, "admin", &url, &token);
        let client = client(&kubeconfig);
        wait_until_ready(&client, &mut api_server).await;

        Self {
            _kubelet: options.kubelet.then(|| Kubelet::start(kubeconfig.clone())),
            _clients: start_clients(dir, &kubeconfig, &options),
            api_server: Some(api_server),
            api_server_command,
            _etcd: etcd,
            etcd_url,
            client,
            url,
            folder,
        }
    }

    /// `https://127.0.0.1:<port>`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Plain HTTP, for loading more objects than the API server could take in a test's time.
    pub fn etcd_url(&self) -> &str {
        &self.etcd_url
    }

    /// A scratch folder that goes with the control plane.
    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("admin.kubeconfig")
    }

    /// The administrator's, with retries off.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// For a service account that exists, with whatever rights RBAC gives it.
    pub async fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> PathBuf {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({"spec": {"expirationSeconds": 86_400}});
        let reply = self.send(Method::POST, &path, &request).await;
        let token = reply["status"]["token"].as_str().expect("a token");
        write_kubeconfig(self.dir(), &format!("{namespace}-{name}"), &self.url, token)
    }

    /// Creates `kube-system/cluster-autoscaler` with [`objects::cluster_autoscaler_rights`],
    /// and returns its kubeconfig.
    pub async fn cluster_autoscaler_kubeconfig(&self) -> PathBuf {
        let items = objects::cluster_autoscaler_rights();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        self.apply(&list.to_string()).await;
        (self.service_account_kubeconfig("kube-system", "cluster-autoscaler")).await
    }

    /// Kills it, as a crash would.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// On the same port and with the same data, but without the history of its watches.
    pub async fn restart_api_server(&mut self) {
        self.stop_api_server();
        let log = self.dir().join("api-server.log");
        let process = Process::spawn(&mut self.api_server_command, &log);
        wait_until_ready(&self.client, self.api_server.insert(process)).await;
    }
}

fn start_etcd(dir: &Path) -> (Process, String) {
    let [clients, peers] = [free_port(), free_port()].map(|p| format!("http://127.0.0.1:{p}"));
    let mut command = Command::new(tool("etcd"));
    command.current_dir(dir).args([
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        "--log-level=warn",
        "--quota-backend-bytes=8589934592",
        &format!("--listen-client-urls={clients}"),
        &format!("--advertise-client-urls={clients}"),
        &format!("--listen-peer-urls={peers}"),
        &format!("--initial-advertise-peer-urls={peers}"),
        &format!("--initial-cluster=default={peers}"),
    ]);
    (Process::spawn(&mut command, &dir.join("etcd.log")), clients)
}

fn api_server(dir: &Path, port: u16, etcd_url: &str, token: &str) -> Command {
    let tokens = format!("{token},admin,admin,system:masters\n");
    fs::write(dir.join("tokens.csv"), tokens).expect("a token file");
    fs::write(dir.join("accounts.key"), signing_key()).expect("a key file");
    let mut command = Command::new(tool("kube-apiserver"));
    command.current_dir(dir).args([
        &format!("--etcd-servers={etcd_url}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=127.1.0.0/24",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://127.0.0.1",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]);
    command
}

/// A throwaway P-256 key. Any number below the curve's order will do, so no tool is needed.
fn signing_key() -> String {
    const BEFORE: [u8; 8] = [0x30, 0x31, 0x02, 0x01, 0x01, 0x04, 0x20, 0x01];
    const CURVE: [u8; 12] = [
        0xa0, 0x0a, 0x06, 0x08, 0x2a, 0x86, 0x48, 0xce, 0x3d, 3, 1, 7,
    ];
    let secret: [u8; 31] = std::array::from_fn(|_| fastrand::u8(..));
    let der = BASE64.encode([&BEFORE[..], &secret, &CURVE].concat());
    let label = "EC PRIVATE KEY";
    format!("-----BEGIN {label}-----\n{der}\n-----END {label}-----\n")
}

fn start_clients(dir: &Path, kubeconfig: &Path, options: &Options) -> Vec<Process> {
    let start = |program: &str, args: &[String]| {
        let mut command = Command::new(tool(program));
        command.arg("--kubeconfig").arg(kubeconfig).args([
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]);
        Process::spawn(command.args(args), &dir.join(format!("{program}.log")))
    };
    let controllers = [format!("--controllers={}", options.controllers)];
    let manager = (!options.controllers.is_empty()).then_some("kube-controller-manager");
    let scheduler = options.scheduler.then_some("kube-scheduler");
    let scheduler = scheduler.map(|program| start(program, &options.scheduler_args));
    let manager = manager.map(|program| start(program, &controllers));
    scheduler.into_iter().chain(manager).collect()
}

fn write_kubeconfig(dir: &Path, user: &str, url: &str, token: &str) -> PathBuf {
    let authority = dir.join("apiserver.crt");
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": authority}}],
        "users": [{"name": user, "user": {"token": token}}],
    });
    let path = dir.join(format!("{user}.kubeconfig"));
    fs::write(&path, format!("{config:#}")).expect("a kubeconfig");
    path
}

pub(crate) fn client(kubeconfig: &Path) -> kube::Client {
    let file = Kubeconfig::read_from(kubeconfig).expect("a readable kubeconfig");
    let mut config = kube::Config::try_from(file).expect("a valid kubeconfig");
    config.default_retry = false;
    config.try_into().expect("a client")
}

async fn wait_until_ready(client: &kube::Client, api_server: &mut Process) {
    for path in ["/readyz", "/api/v1/namespaces/default"] {
        wait_for("the API server to be ready", async || {
            api_server.assert_running();
            let request = http::Request::get(path)
                .body(Vec::new())
                .expect("a request");
            client.request_text(request).await.ok()
        })
        .await;
    }
}
