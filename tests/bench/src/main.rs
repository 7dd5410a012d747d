//! The benchmark behind `docs/performance.md`. It reads `/proc`, so it needs Linux.

#[path = "../../../host/cli/src/allocator.rs"]
mod allocator;
mod etcd;
mod load;
mod objects;
mod planner;
mod process;
mod rig;
mod soak;
mod usage;

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};
use tokio::runtime::Runtime;

use crate::load::Load;
use crate::rig::Subject;

/// With no command, runs `planner` on every load and then `dump`.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// The planner and the default plugins, each load in a process of its own.
    Planner {
        /// All of them, if none is named.
        loads: Vec<Load>,
        /// How long to keep planning each load.
        #[arg(long, default_value_t = 3)]
        seconds: u64,
    },
    /// Reads and plans a dump of 150,000 pods, as `ebbtide plan` does.
    Dump,
    /// Saves a load as `kubectl get -o json` would.
    Write { load: Load, file: PathBuf },
    /// A whole binary against a real API server and the simulated AWS.
    Process {
        /// Ebbtide's binary.
        binary: PathBuf,
        /// A Cluster Autoscaler binary, to measure in the same way.
        #[arg(long)]
        peer: Option<PathBuf>,
        #[arg(long = "load", default_values = ["plain-1000", "constrained-1000"])]
        loads: Vec<Load>,
        /// How long to let it loop.
        #[arg(long, default_value_t = 120)]
        seconds: u64,
    },
    /// Ebbtide's memory under pod churn and policy reloads, against a real API server.
    Soak {
        binary: PathBuf,
        #[arg(long, default_value_t = 500)]
        reloads: usize,
    },
    #[command(hide = true)]
    Row {
        load: Load,
        seconds: u64,
        file: Option<PathBuf>,
    },
}

fn main() -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build; add --release for figures that mean something.");
    }
    match Arguments::parse().command {
        None => planner::table(Load::value_variants(), 3).and_then(|()| planner::dump()),
        Some(Command::Planner { loads, seconds }) if loads.is_empty() => {
            planner::table(Load::value_variants(), seconds)
        }
        Some(Command::Planner { loads, seconds }) => planner::table(&loads, seconds),
        Some(Command::Dump) => planner::dump(),
        Some(Command::Write { load, file }) => Ok(load.write(File::create(file)?, true)?),
        Some(Command::Row {
            load,
            seconds,
            file,
        }) => match file {
            Some(file) => planner::dump_row(load, file),
            None => planner::row(load, Duration::from_secs(seconds)),
        },
        Some(Command::Process {
            binary,
            peer,
            loads,
            seconds,
        }) => {
            let subjects = [Some(Subject::Ebbtide(binary)), peer.map(Subject::Peer)];
            let subjects: Vec<_> = subjects.into_iter().flatten().collect();
            let window = Duration::from_secs(seconds);
            Runtime::new()?.block_on(process::table(&subjects, &loads, window))
        }
        Some(Command::Soak { binary, reloads }) => {
            let subject = Subject::Ebbtide(binary);
            Runtime::new()?.block_on(soak::run(&subject, reloads))
        }
    }
}
