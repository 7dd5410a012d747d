//! The program under test: `$EBBTIDE_BINARY`, which may be anything that takes the Cluster
//! Autoscaler's flags, or else the `ebbtide` that Cargo last built.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;
use std::{env, fs};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::fleet::Fleet;
use crate::{ControlPlane, Process, free_port, wait_for};

/// Minutes become seconds. A test's own flags come later, and so win.
const SHORT_TIMERS: [&str; 10] = [
    "--scan-interval=1s",
    "--scale-down-unneeded-time=2s",
    "--scale-down-delay-after-add=3s",
    "--scale-down-delay-after-delete=0s",
    "--scale-down-delay-after-failure=3s",
    "--unremovable-node-recheck-timeout=3s",
    "--node-delete-delay-after-taint=500ms",
    "--leader-elect-lease-duration=10s",
    "--leader-elect-renew-deadline=8s",
    "--leader-elect-retry-period=1s",
];

/// The settling time is above the delays of [`ebbtide_simulated_aws::Timing::brisk`].
const EBBTIDE_ONLY: [&str; 2] = ["--aws-settle-time=5s", "--page-address=off"];

static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let beside_the_tests = || {
        let test = env::current_exe().expect("the test's own path");
        test.ancestors()
            .nth(2)
            .expect("a target folder")
            .join("ebbtide")
    };
    let path = env::var_os("EBBTIDE_BINARY").map_or_else(beside_the_tests, PathBuf::from);
    let advice = "run `cargo build` first, or set EBBTIDE_BINARY to an absolute path";
    assert!(path.is_file(), "there is no {}: {advice}", path.display());
    path
});

static IS_EBBTIDE: LazyLock<bool> = LazyLock::new(|| {
    let help = Command::new(&*BINARY).env_clear().arg("--help").output();
    String::from_utf8_lossy(&help.expect("the binary to start").stdout).contains("ebbtide")
});

/// Killed without warning when dropped.
pub struct Autoscaler {
    pub process: Process,
    port: u16,
}

impl Autoscaler {
    /// `name` is its caller in AWS's log of writes, and its hostname.
    pub fn start(
        name: &str,
        plane: &ControlPlane,
        fleet: &Fleet,
        kubeconfig: &Path,
        args: &[&str],
    ) -> Self {
        let subcommand = args.iter().take_while(|arg| !arg.starts_with('-')).count();
        let mut command = command(name, fleet);
        command.args(&args[..subcommand]).args(SHORT_TIMERS);
        if *IS_EBBTIDE {
            command.args(EBBTIDE_ONLY);
        } else {
            let endpoints = plane.dir().join("cloud.conf");
            fs::write(&endpoints, fleet.server.cloud_config()).expect("a cloud config");
            command
                .arg("--cloud-provider=aws")
                .arg("--cloud-config")
                .arg(endpoints);
        }
        let port = free_port();
        command
            .args(&args[subcommand..])
            .arg("--kubeconfig")
            .arg(kubeconfig);
        command.arg(format!("--address=127.0.0.1:{port}"));
        let log = plane.dir().join(format!("{name}.log"));
        Self {
            process: Process::spawn(&mut command, &log),
            port,
        }
    }

    /// On a busy machine Ebbtide's first loops can come before its plugins are compiled.
    pub fn has_its_rules(&self) -> bool {
        let log = self.process.log();
        !*IS_EBBTIDE || log.contains("loaded the policy") || log.contains("refused the policy")
    }

    /// Sends SIGTERM, as a kubelet would, and waits for the end.
    pub async fn stop(&mut self) -> ExitStatus {
        let id = self.process.id();
        let kill = Command::new("sh")
            .arg("-c")
            .arg(format!("kill {id}"))
            .status();
        assert!(kill.is_ok_and(|status| status.success()));
        wait_for("the autoscaler to stop", async || {
            self.process.exit_status()
        })
        .await
    }

    /// The body of a page such as `/metrics`; `None` unless the status is 200.
    pub async fn get(&self, path: &str) -> Option<String> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).await.ok()?;
        let request = format!("GET {path} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n");
        stream.write_all(request.as_bytes()).await.ok()?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.ok()?;
        let (head, body) = reply.split_once("\r\n\r\n")?;
        (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
    }
}

/// The binary, with an environment in which it can find no AWS but the fleet's.
pub fn command(name: &str, fleet: &Fleet) -> Command {
    let mut command = command_without_aws();
    command.envs(fleet.server.env(name)).env("HOSTNAME", name);
    command
}

pub fn command_without_aws() -> Command {
    let mut command = Command::new(&*BINARY);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
    command
}
