//! `simulate`.

use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use ebbtide_flags::{FlagError, Options};
use ebbtide_model::Settings;
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::policy::Policy;
use ebbtide_simulator::{DEFAULT_SCENARIO, Progress, Scenario};
use ebbtide_views::screen::{BOLD, cell, plain};
use ebbtide_views::{page, text};

use crate::args::{Format, SimulateArgs};
use crate::{exit_code, output, sources};

/// `flags` are those of the command line, which win over the scenario's own.
pub fn simulate(args: &SimulateArgs, options: &Options, flags: &[String]) -> Result<ExitCode> {
    if args.list {
        return list(args.output).map(|()| ExitCode::SUCCESS);
    }
    let settings = |own: &[String]| ebbtide_flags::settings_from(&[own, flags].concat());
    let policy = || sources::policy(options.policy.as_deref(), &ConfigMaps::new());
    if let Some(seeds) = args.seeds.clone() {
        return sweep(seeds, settings, policy()?, args.output);
    }
    let scenario = match (args.seed, &args.scenario) {
        (Some(seed), _) => Scenario::from_seed(seed),
        (None, name) => find(name.as_deref().unwrap_or(Path::new(DEFAULT_SCENARIO)))?,
    };
    if args.print {
        return output::print(&scenario.source).map(|()| ExitCode::SUCCESS);
    }
    let settings =
        settings(&scenario.flags).with_context(|| format!("{}: flags", scenario.name))?;
    let policy = policy()?;

    let bar = output::progress("Simulating", Some(1));
    let report = ebbtide_simulator::run(&scenario, settings, policy, move |at: Progress| {
        bar.set_length(at.of_seconds);
        bar.set_position(at.seconds);
    });
    match args.output {
        Format::Text => output::text(|screen| text::simulation(screen, &report, args.steps)),
        Format::Json => output::json(&report),
        Format::Html => output::print(&page::simulation(&report)),
    }?;
    Ok(exit_code(report.passed()))
}

fn find(name: &Path) -> Result<Scenario> {
    match name.to_str().and_then(Scenario::builtin) {
        Some(scenario) => Ok(scenario),
        None if name.exists() => Ok(Scenario::from_path(name)?),
        None => bail!(
            "{}: no such file, and no such built-in scenario; `ebbtide simulate --list` names those",
            name.display()
        ),
    }
}

fn list(format: Format) -> Result<()> {
    let scenarios = Scenario::builtins();
    let about = |s: &Scenario| {
        s.description
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    match format {
        Format::Text => output::text(|screen| {
            let rows = scenarios
                .iter()
                .map(|s| [cell(BOLD, &s.name), plain(about(s))]);
            screen.table(&rows.collect::<Vec<_>>());
        }),
        Format::Json => {
            let item = |s: &Scenario| serde_json::json!({"name": s.name, "description": about(s)});
            let items: Vec<_> = scenarios.iter().map(item).collect();
            let body = serde_json::json!({"items": items});
            output::json(&output::document("ScenarioList", body))
        }
        Format::Html => bail!("--list is shown as text or JSON, not as HTML"),
    }
}

fn sweep(
    seeds: Range<u64>,
    settings: impl Fn(&[String]) -> Result<Settings, FlagError> + Sync,
    policy: Arc<dyn Policy>,
    format: Format,
) -> Result<ExitCode> {
    ensure!(
        format != Format::Html,
        "--seeds is shown as text or JSON; for a page, pick one with --seed"
    );
    let bar = output::progress("Simulating", Some(seeds.end - seeds.start));
    let settings = |own: &[String]| settings(own).map_err(|error| error.to_string());
    let sweep = ebbtide_simulator::sweep(seeds, &settings, policy, &|_| bar.inc(1));
    drop(bar);
    let sweep = sweep.map_err(Error::msg)?;
    match format {
        Format::Json => output::json(&output::document("Sweep", &sweep)),
        _ => output::text(|screen| text::sweep(screen, &sweep)),
    }?;
    Ok(exit_code(sweep.failures.is_empty()))
}
