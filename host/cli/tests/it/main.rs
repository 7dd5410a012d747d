//! Tests of the binary, as a user would run it.

mod authoring;
mod deploy;
mod docs;
mod input;
#[cfg(feature = "aws")]
mod live;
mod page;
mod plan;
mod simulate;
mod usage;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const EXAMPLE: &str = "examples/cluster";

/// Markup, a terminal escape, a forged line and a right-to-left override.
const HOSTILE: &str = "<img src=x onerror=alert(1)>\"'</script>\x1b[2J\nerror: forged\u{202e}";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// In the checkout, and cut off from any real cluster or account.
fn ebbtide(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ebbtide"));
    command.current_dir(root()).args(args).env_clear().envs([
        ("KUBECONFIG", "/dev/null"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    command
}

#[track_caller]
fn finish(command: &mut Command, code: i32) -> (String, String) {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(code), "{stdout}{stderr}");
    (stdout, stderr)
}

#[track_caller]
fn answer(args: &[&str]) -> String {
    finish(&mut ebbtide(args), 0).0
}

#[track_caller]
fn json(args: &[&str]) -> Value {
    serde_json::from_str(&answer(&[args, &["-o", "json"]].concat())).unwrap()
}

/// The message of a run that must end with exit code 2 and no answer.
#[track_caller]
fn refusal(args: &[&str]) -> String {
    let (stdout, stderr) = finish(&mut ebbtide(args), 2);
    assert_eq!(stdout, "");
    stderr
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

/// The example's Kubernetes objects, as one List.
fn example() -> Value {
    serde_saphyr::from_str(&read("examples/cluster/kubernetes.yaml")).unwrap()
}

/// The example, with a node, a blocking pod, a pending pod and a budget named [`HOSTILE`].
fn hostile_example() -> String {
    let quoted = Value::from(HOSTILE).to_string();
    let names = ["batch-1", "backfill-j7c4n", "train-z6w2x", "ledger"];
    names.iter().fold(example().to_string(), |text, name| {
        text.replace(&format!("\"{name}\""), &format!("\"{name}{}", &quoted[1..]))
    })
}
