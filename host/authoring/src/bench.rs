//! `plugin bench`: what each plugin spends in a loop, as shares of what it may.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::pod::{Owner, Phase};
use ebbtide_model::policy::PluginReport;
use ebbtide_model::text::{counted, printable};
use ebbtide_model::{ClusterState, Labels, Node, Pod, PodSpec, Resources, Timestamp, keys};
use ebbtide_policy::limits::{Allowance, MEMORY_BYTES};
use ebbtide_policy::{Mode, Plugin, PolicySet};

use crate::project::{self, Project};
use crate::snapshot::Snapshot;
use crate::{inspect, size, yaml};

const LOOPS: usize = 3;
const PODS_PER_NODE: u32 = 30;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A policy file, a project's folder, a component or builtin:NAME
    #[arg(default_value = ".")]
    target: String,
    /// A component's settings, as YAML or JSON
    #[arg(long, value_name = "TEXT")]
    settings: Option<String>,
    /// The size of a made-up cluster, with 30 pods on each node
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    nodes: u32,
    /// Use saved files instead, as `ebbtide plan` reads them
    #[arg(long, value_name = "PATH", conflicts_with = "nodes")]
    cluster: Vec<PathBuf>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<bool> {
    let began = Instant::now();
    let policy = load(args)?;
    let loading = began.elapsed();
    let (options, now) = (ebbtide_flags::Options::default(), Timestamp::now());
    let Snapshot { cluster, groups } = match args.cluster.as_slice() {
        [] => Snapshot {
            cluster: made_up_cluster(args.nodes, now),
            groups: None,
        },
        paths => Snapshot::read(paths, &options)?,
    };
    let plan = |_| {
        ebbtide_planner::plan_once(
            cluster.clone(),
            groups.clone(),
            &options.settings,
            Some(&policy),
            now,
        )
    };
    let loops: Vec<Vec<PluginReport>> = (0..LOOPS).map(plan).map(|report| report.plugins).collect();

    let allowance = Allowance::for_cluster(&cluster);
    let (nodes, pods) = (
        counted(cluster.nodes.len(), "node"),
        counted(cluster.pods.len(), "pod"),
    );
    writeln!(
        out,
        "{nodes} and {pods}; the fastest of {LOOPS} loops. Loading took {loading:.1?}.\n"
    )?;
    let row = |name: &str, calls: &str, [time, fuel, memory]: [String; 3]| {
        format!(
            "{:<20} {calls:>6} {time:>18} {fuel:>20} {memory:>18}",
            printable(name)
        )
    };
    writeln!(
        out,
        "{}",
        row(
            "PLUGIN",
            "CALLS",
            ["TIME", "FUEL", "MEMORY"].map(String::from)
        )
    )?;
    let millions = |fuel: u64| format!("{:.1}M", fuel as f64 / 1e6);
    let mut within_limits = true;
    for at in 0..loops[0].len() {
        let runs = loops.iter().map(|reports| &reports[at]);
        let Some(report) = runs.min_by_key(|report| (report.failure.is_none(), report.time)) else {
            continue;
        };
        let cells = [
            share(
                format!("{:.1?}", report.time),
                report.time.div_duration_f64(allowance.time),
            ),
            share(
                millions(report.fuel),
                report.fuel as f64 / allowance.fuel as f64,
            ),
            share(
                size(report.peak_memory_bytes),
                report.peak_memory_bytes as f64 / MEMORY_BYTES as f64,
            ),
        ];
        writeln!(
            out,
            "{}",
            row(&report.name, &report.calls.to_string(), cells)
        )?;
        if let Some(failure) = &report.failure {
            within_limits = false;
            writeln!(out, "  FAILED: it {}", printable(&failure.message))?;
        }
    }
    let limits = [
        format!("{:.1?}", allowance.time),
        millions(allowance.fuel),
        size(MEMORY_BYTES as u64),
    ];
    writeln!(out, "{}", row("limit for each", "", limits))?;
    Ok(within_limits)
}

fn share(amount: String, of_limit: f64) -> String {
    format!("{amount} {:>6}", format!("{:.1}%", of_limit * 100.0))
}

fn load(args: &Args) -> Result<PolicySet> {
    let target = Path::new(&args.target);
    let is_policy = target
        .extension()
        .is_some_and(|e| e == "yaml" || e == "yml" || e == "json");
    if is_policy {
        ensure!(
            args.settings.is_none(),
            "--settings is for a component; a policy has its own"
        );
        return Ok(PolicySet::load(Some(target), &ConfigMaps::new())?);
    }
    let own_policy = target.join(project::POLICY);
    if own_policy.exists() && args.settings.is_none() {
        Project::open(target)?.built_component()?;
        return Ok(PolicySet::load(Some(&own_policy), &ConfigMaps::new())?);
    }
    let settings = yaml::parse(args.settings.as_deref().unwrap_or("{}")).context("--settings")?;
    let component = inspect::load(&args.target)?;
    let name = component.metadata().name.clone();
    let plugin = Plugin::new(&name, component, Mode::Enforce, &settings)
        .context("give it valid --settings")?;
    let mut plugins = PolicySet::defaults()?.plugins().to_vec();
    plugins.retain(|default| default.name() != name);
    plugins.push(plugin);
    Ok(PolicySet::new(plugins))
}

/// Ten groups over three zones, with three nodes in ten underused, and workloads of 50 pods.
fn made_up_cluster(nodes: u32, now: Timestamp) -> ClusterState {
    let created = now - std::time::Duration::from_hours(24);
    let resources = |cpu_millis: i64| Resources {
        cpu_millis,
        memory_bytes: cpu_millis << 22,
        ..Resources::default()
    };
    let [light, heavy] = [50, 160].map(|millis| {
        Arc::new(PodSpec {
            requests: resources(millis),
            ..PodSpec::default()
        })
    });
    let mut cluster = ClusterState::default();
    cluster.unknown_kinds.insert("ReplicaSet".into());
    for n in 0..nodes {
        let name = format!("node-{n}");
        let (group, zone) = (format!("group-{}", n / 10 % 10), format!("zone-{}", n % 3));
        let labels = [
            (keys::HOSTNAME, &name),
            (keys::ZONE, &zone),
            ("eks.amazonaws.com/nodegroup", &group),
        ];
        let capacity = Resources {
            pods: 110,
            ..resources(8000)
        };
        cluster.nodes.push(Arc::new(Node {
            name: name.as_str().into(),
            labels: labels.into_iter().collect(),
            allocatable: capacity.clone(),
            capacity,
            ready: true,
            created,
            ..Node::default()
        }));
        for slot in 0..PODS_PER_NODE {
            let workload = n / 50 * PODS_PER_NODE + slot;
            let app = format!("app-{workload}");
            cluster.pods.push(Arc::new(Pod {
                namespace: format!("team-{}", workload % 20).into(),
                name: format!("{app}-{n}").into(),
                labels: Labels::from_iter([("app", app.as_str()), ("tier", "backend")]),
                owner: Some(Arc::new(Owner {
                    api_group: "apps".into(),
                    kind: "ReplicaSet".into(),
                    name: app.into(),
                })),
                spec: if n % 10 < 3 {
                    light.clone()
                } else {
                    heavy.clone()
                },
                node: Some(name.as_str().into()),
                phase: Phase::Running,
                ready: true,
                created,
                ..Pod::default()
            }));
        }
    }
    cluster.sort();
    cluster
}
