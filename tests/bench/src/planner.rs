//! The planner with the default plugins, without an API server.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ebbtide_kubernetes::dump::{self, Options};
use ebbtide_model::plan::{Decision, Outcome};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Group, Plan, Settings};
use ebbtide_policy::PolicySet;
use sha2::{Digest, Sha256};

use crate::load::Load;
use crate::usage::{Usage, load_average, millis};

const NOW: &str = "2026-06-01T00:00:00Z";
const MIN_LOOPS: usize = 3;

pub fn table(loads: &[Load], seconds: u64) -> Result<()> {
    println!(
        "| Load | Pods | CPU a loop | Fastest loop | In plugins | Peak memory | Unneeded | Pending placed | Plan |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    for &load in loads {
        in_child(load, seconds, None)?;
    }
    println!("\n{}\n", load_average()?);
    Ok(())
}

pub fn dump() -> Result<()> {
    let (load, file) = (Load::Constrained5000, tempfile::NamedTempFile::new()?);
    load.write(file.as_file(), true)?;
    println!("| Dump | File | CPU to read and plan | Peak memory | Plan |");
    println!("| --- | --- | --- | --- | --- |");
    in_child(load, 0, Some(file.path()))
}

/// Peak memory cannot be reset, so each row needs a process of its own.
fn in_child(load: Load, seconds: u64, file: Option<&Path>) -> Result<()> {
    let mut child = Command::new(std::env::current_exe()?);
    child
        .args(["row", &load.name(), &seconds.to_string()])
        .args(file);
    ensure!(child.status()?.success(), "{} failed", load.name());
    Ok(())
}

pub fn row(load: Load, window: Duration) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    let generator = std::thread::spawn(move || load.write(writer, false));
    // With a document beside it, a cluster without nodes is one that waits to grow.
    let input = io::Read::chain(reader, &br#"{"AutoScalingGroups": []}"#[..]);
    let cluster = dump::read_from(&load.name(), input, &Options::default())?.cluster;
    generator.join().ok().context("the generator panicked")??;
    let (groups, policy) = (load.groups(), PolicySet::defaults()?);

    let first = plan(&cluster, &groups, &policy)?.plan;
    let (began, cpu_before) = (Instant::now(), Usage::own()?.cpu);
    let (mut loops, mut in_plugins) = (Vec::new(), Duration::ZERO);
    while loops.len() < MIN_LOOPS || began.elapsed() < window {
        let started = Instant::now();
        let report = plan(&cluster, &groups, &policy)?;
        in_plugins += report.plugins.iter().map(|plugin| plugin.time).sum();
        ensure!(report.plan == first, "the same cluster gave another plan");
        drop(report);
        loops.push(started.elapsed());
    }

    let usage = Usage::own()?;
    let unneeded = first
        .nodes
        .iter()
        .filter(|n| n.decision == Decision::Remove);
    let placed = (first.pending_pods.iter())
        .filter(|p| matches!(p.outcome, Outcome::ScaleUp | Outcome::Fits));
    println!(
        "| {} | {} | {} | {} | {:.0}% | {} MiB | {} of {} | {} of {} | `{}` |",
        load.name(),
        cluster.pods.len(),
        millis((usage.cpu - cpu_before) / loops.len() as u32),
        millis(loops.iter().copied().min().unwrap_or_default()),
        100.0 * in_plugins.div_duration_f64(loops.iter().sum()),
        usage.peak_mib,
        unneeded.count(),
        load.underused(),
        placed.count(),
        first.pending_pods.len(),
        digest(&first)?,
    );
    Ok(())
}

pub fn dump_row(load: Load, file: PathBuf) -> Result<()> {
    let file_mib = file.metadata()?.len() >> 20;
    let cluster = dump::read(&[file], &Options::default())?.cluster;
    let report = plan(&cluster, &load.groups(), &PolicySet::defaults()?)?;
    let Usage { cpu, peak_mib, .. } = Usage::own()?;
    let (name, digest) = (load.name(), digest(&report.plan)?);
    println!("| {name} | {file_mib} MiB | {cpu:.1?} | {peak_mib} MiB | `{digest}` |");
    Ok(())
}

/// Cloning the cluster stands for taking a snapshot of the watch caches.
fn plan(cluster: &ClusterState, groups: &[Group], policy: &PolicySet) -> Result<LoopReport> {
    let mut settings = Settings::default();
    settings.scale_up.max_nodes_per_scale_up = 5000;
    let (cluster, groups) = (cluster.clone(), Some(groups.to_vec()));
    let report = ebbtide_planner::plan_once(cluster, groups, &settings, Some(policy), NOW.parse()?);
    if let Some(failure) = report
        .plugins
        .iter()
        .find_map(|plugin| plugin.failure.as_ref())
    {
        bail!("a plugin failed: {}", failure.message);
    }
    Ok(report)
}

/// Equal before and after an optimisation, or it changed a decision.
fn digest(plan: &Plan) -> Result<String> {
    let hash = Sha256::digest(serde_json::to_vec(plan)?);
    Ok(hash[..4].iter().map(|byte| format!("{byte:02x}")).collect())
}
