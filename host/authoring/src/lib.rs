//! The plugin author's tools, a module for each verb of `ebbtide plugin`.
//!
//! Whatever runs a plugin here does so through the production sandbox and planner.

mod bench;
mod build;
mod embedded;
mod inspect;
mod new;
mod pack;
mod project;
mod snapshot;
mod test;
mod yaml;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start a plugin project that builds and passes its tests
    New(new::Args),
    /// Compile a project into NAME.wasm
    Build(build::Args),
    /// Check a policy's decisions against YAML cases
    Test(test::Args),
    /// Show a plugin's roles, version, imports, settings and digest
    Inspect(inspect::Args),
    /// Measure time, fuel and memory against their limits
    Bench(bench::Args),
    /// Print a ConfigMap that holds a plugin, for kubectl apply --server-side
    Pack(pack::Args),
}

/// Bad input is an error; a failed case or a broken limit is exit code 1.
pub fn run(command: Command) -> Result<ExitCode> {
    run_to(command, &mut io::stdout())
}

/// As [`run`], with `out` in place of standard output.
pub fn run_to(command: Command, out: &mut dyn Write) -> Result<ExitCode> {
    let passed = match command {
        Command::New(args) => new::run(&args, out).map(|()| true),
        Command::Build(args) => build::run(&args, out).map(|()| true),
        Command::Test(args) => test::run(&args, out),
        Command::Inspect(args) => inspect::run(&args, out).map(|()| true),
        Command::Bench(args) => bench::run(&args, out),
        Command::Pack(args) => pack::run(&args, out).map(|()| true),
    }?;
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// `17 KiB`, `2.8 MiB`.
fn size(bytes: u64) -> String {
    match bytes.div_ceil(1024) {
        kib @ ..1024 => format!("{kib} KiB"),
        kib => format!("{:.1} MiB", kib as f64 / 1024.0),
    }
}
