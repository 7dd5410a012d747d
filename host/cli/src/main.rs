//! The `ebbtide` command: wires the crates together, and decides nothing itself.
//!
//! Exit codes: 0 for an answer, 1 for a check that failed, 2 for bad input or usage.

mod allocator;
mod args;
#[cfg_attr(feature = "aws", path = "aws/present.rs")]
#[cfg_attr(not(feature = "aws"), path = "aws/absent.rs")]
mod aws;
mod cleanup;
mod doctor;
mod logs;
mod output;
mod plan;
mod run;
mod simulate;
mod snapshot;
mod sources;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use ebbtide_flags::Options;

use crate::args::Command;

fn main() -> ExitCode {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let (matches, warnings) = args::read();
    dispatch(&matches, warnings).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(2)
    })
}

fn dispatch(matches: &ArgMatches, warnings: Vec<String>) -> Result<ExitCode> {
    let (name, flags) = matches.subcommand().context("no command was given")?;
    let options = || {
        let mut options = Options::from_matches(flags)?;
        options.warnings.extend(warnings);
        logs::start(&options, name == "run");
        anyhow::Ok(options)
    };
    match Command::from_arg_matches(matches)? {
        Command::Run => block_on(run::run(options()?)),
        Command::Plan(args) => block_on(plan::plan(&args, &options()?)),
        Command::Explain(args) => block_on(plan::explain(&args, &options()?)),
        Command::Simulate(args) => {
            simulate::simulate(&args, &options()?, &ebbtide_flags::given(flags))
        }
        Command::Snapshot(args) => block_on(snapshot::snapshot(&args, &options()?)),
        Command::Doctor(args) => block_on(doctor::doctor(&args, &options()?)),
        Command::Cleanup => block_on(cleanup::cleanup(&options()?)),
        Command::Plugin(command) => ebbtide_authoring::run(command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "ebbtide", &mut script);
            output::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // The work itself runs on this thread; the workers only serve watches and HTTP.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // A plugin that is still compiling must not hold up the exit.
    runtime.shutdown_background();
    result
}

fn exit_code(passed: bool) -> ExitCode {
    ExitCode::from(u8::from(!passed))
}
