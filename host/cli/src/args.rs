//! The command line.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args, CommandFactory, Parser, ValueEnum};
use ebbtide_flags::{decision_args, run_args};
use ebbtide_model::Timestamp;

const EXAMPLES: &str = "\
Start here:
  ebbtide simulate    watch a simulated day; needs no cluster
  ebbtide plan        see what it would do with your cluster; writes nothing

Flags without a command mean `run`.";

const MORE_FLAGS: &str = "Every flag of `ebbtide run` is accepted too.";

const OTHER_FLAGS: &str = "\
The Cluster Autoscaler's other flags are accepted with a warning, or refused if ignoring them \
would change decisions: see docs/flags.md.";

/// A Kubernetes node autoscaler for AWS whose scale-down rules are WebAssembly plugins
#[derive(Parser)]
#[command(name = "ebbtide", version, after_help = EXAMPLES, max_term_width = 120)]
pub enum Command {
    /// Run the controller, with the Cluster Autoscaler's flags
    #[command(args = run_args(), after_help = OTHER_FLAGS)]
    Run,
    /// Show what it would do and why; writes nothing
    #[command(args = decision_args(), after_help = MORE_FLAGS)]
    Plan(PlanArgs),
    /// Play a scenario against a simulated cluster and AWS, in virtual time
    #[command(args = decision_args().map(policy_alone), after_help = MORE_FLAGS)]
    Simulate(SimulateArgs),
    /// Say why a node stays or a pod waits
    #[command(args = decision_args(), after_help = MORE_FLAGS)]
    Explain(ExplainArgs),
    /// Save what `plan` needs to one file, without env values or other secrets
    #[command(args = decision_args(), after_help = MORE_FLAGS)]
    Snapshot(SnapshotArgs),
    /// Check rights and look for hazards, each with its fix
    #[command(args = decision_args(), after_help = MORE_FLAGS)]
    Doctor(DoctorArgs),
    /// Remove Ebbtide's taints, annotations and protection, before an uninstall
    #[command(args = decision_args().map(with_dry_run), after_help = MORE_FLAGS)]
    Cleanup,
    /// Write, build, test and ship plugins
    #[command(subcommand)]
    Plugin(ebbtide_authoring::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn policy_alone(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "policy" => (arg.help_heading(None)).help("Use this policy instead of the defaults"),
        _ => arg.hide(true),
    }
}

fn with_dry_run(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "dry-run" => (arg.hide(false).help_heading(None)).help("Only list what would be removed"),
        _ => arg,
    }
}

/// What a plan is made from.
#[derive(Args)]
pub struct Input {
    /// Saved output of kubectl and the AWS CLI: files, folders or -. Without any, the live cluster
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Plan as of this time, such as 2026-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    pub now: Option<Timestamp>,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub input: Input,
    /// Show only what --policy would change, against the cluster's policy or the defaults
    #[arg(long, requires = "policy")]
    pub diff: bool,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

#[derive(Args)]
pub struct ExplainArgs {
    /// A node's name, or a pod's as NAME or NAMESPACE/NAME
    #[arg(value_name = "NODE|POD")]
    pub name: String,
    #[command(flatten)]
    pub input: Input,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: PlainFormat,
}

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    pub input: Input,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: PlainFormat,
}

#[derive(Args)]
pub struct SnapshotArgs {
    /// Where to save it; without it, standard output
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct SimulateArgs {
    /// A built-in scenario's name, or a YAML file. Without it, an ordinary day
    #[arg(group = "what")]
    pub scenario: Option<PathBuf>,
    /// Generate a cluster, a workload and faults from this seed
    #[arg(long, group = "what", value_name = "N")]
    pub seed: Option<u64>,
    /// Run every seed from A up to, but not including, B
    #[arg(long, group = "what", value_name = "A..B", value_parser = seed_range)]
    pub seeds: Option<Range<u64>>,
    /// List the built-in scenarios
    #[arg(long, group = "what")]
    pub list: bool,
    /// Print the scenario instead of playing it, as a start for your own
    #[arg(long, conflicts_with_all = ["seeds", "list"])]
    pub print: bool,
    /// Show every step in the timeline
    #[arg(long)]
    pub steps: bool,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Html,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PlainFormat {
    Text,
    Json,
}

fn seed_range(text: &str) -> Result<Range<u64>, &'static str> {
    let ends = text.split_once("..");
    let range = ends.and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    (range.filter(|range| !range.is_empty())).ok_or("expected A..B with A below B, such as 0..100")
}

/// Parses the process's arguments, or exits with help or a usage error. Also returns warnings.
pub fn read() -> (ArgMatches, Vec<String>) {
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let first = args.first().and_then(|arg| arg.to_str());
    let mut warnings = Vec::new();
    if first != Some("plugin") {
        let is_own = |flag| matches!(flag, "-h" | "--help" | "-V" | "--version");
        if first.is_some_and(|first| first.starts_with('-') && !is_own(first)) {
            args.insert(0, "run".into());
        }
        (args, warnings) = ebbtide_flags::normalize(args);
    }
    args.insert(0, "ebbtide".into());
    (Command::command().get_matches_from(args), warnings)
}
