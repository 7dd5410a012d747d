//! The verbs that need no toolchain, and the opt-in plugins in the real sandbox.

mod rules;
mod verbs;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::Parser;
use ebbtide_policy::Component;

/// Compiled first and alone: components share the compiler's threads, and a small one that
/// queued behind this would run into its time limit.
static CEL: LazyLock<Component> = LazyLock::new(|| Component::builtin("cel").unwrap());

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: ebbtide_authoring::Command,
}

/// Whether the verb passed and what it printed, or else its error.
fn plugin(args: &[&str]) -> Result<(bool, String), String> {
    LazyLock::force(&CEL);
    let command = Cli::parse_from([&["plugin"], args].concat()).command;
    let mut out = Vec::new();
    let code =
        ebbtide_authoring::run_to(command, &mut out).map_err(|error| format!("{error:#}"))?;
    Ok((code == ExitCode::SUCCESS, String::from_utf8(out).unwrap()))
}

#[track_caller]
fn passes(args: &[&str]) -> String {
    let (passed, output) = plugin(args).unwrap();
    assert!(passed, "{output}");
    output
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_str().unwrap().into()
}
