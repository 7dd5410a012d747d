//! The repository's chores: `cargo xtask --help`.

mod dist;
mod plugins;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the built-in plugins into plugins/components
    Plugins(plugins::Options),
    /// Build the release archive and the chart package
    Dist(dist::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Plugins(options) => plugins::run(&options),
        Task::Dist(options) => dist::run(&options),
    }
}

/// The checkout. Cargo names it at run time too, which holds even if several checkouts
/// share a target folder.
fn root() -> PathBuf {
    let own = std::env::var_os("CARGO_MANIFEST_DIR");
    let own = own
        .as_ref()
        .map_or(Path::new(env!("CARGO_MANIFEST_DIR")), Path::new);
    own.parent().unwrap_or(own).to_owned()
}

/// A program from `$EBBTIDE_TOOLS/bin` if it is there, or else from `PATH`.
fn tool(name: &str) -> PathBuf {
    let tools = std::env::var_os("EBBTIDE_TOOLS").map(PathBuf::from);
    let path = tools.map(|tools| tools.join("bin").join(name));
    path.filter(|path| path.exists())
        .unwrap_or_else(|| name.into())
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("running {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({})",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}
