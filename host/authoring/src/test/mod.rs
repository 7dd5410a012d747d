//! `plugin test`: plans each case's cluster under a policy, and compares the decisions.

mod cases;

use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use ebbtide_flags::Options;
use ebbtide_model::Timestamp;
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::text::printable;
use ebbtide_policy::{Loader, PolicyFile, PolicySet, limits};
use serde_json::Value;

use crate::project::{self, Project};
use crate::snapshot::Snapshot;
use cases::{Case, Cases};

/// Noon UTC on Monday, 5 January 2026, as in the Rust SDK's unit tests.
const DEFAULT_NOW: Timestamp = Timestamp::constant(1_767_614_400, 0);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files of cases, or folders with a cases.yaml
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<bool> {
    let (mut passed, mut failed) = (0, 0);
    for path in &args.paths {
        let path = if path.is_dir() {
            path.join(project::CASES)
        } else {
            path.clone()
        };
        let file = Cases::read(&path)?;
        let runner = Runner::new(path.parent().unwrap_or(Path::new("")), &file.policy)?;
        for case in &file.cases {
            let complaints = runner
                .run(case)
                .with_context(|| format!("{}: case {:?}", path.display(), case.name))?;
            let (count, word) = if complaints.is_empty() {
                (&mut passed, "ok")
            } else {
                (&mut failed, "FAILED")
            };
            *count += 1;
            writeln!(out, "{word:<7}{}", printable(&case.name))?;
            for line in complaints {
                writeln!(out, "{:9}{}", "", printable(&line))?;
            }
        }
    }
    writeln!(out, "\n{passed} passed, {failed} failed")?;
    Ok(failed == 0)
}

struct Runner<'a> {
    folder: &'a Path,
    policy_path: PathBuf,
    policy: PolicyFile,
    /// Holding the plugins keeps each case from compiling them again.
    _compiled: PolicySet,
}

impl<'a> Runner<'a> {
    fn new(folder: &'a Path, policy: &Path) -> Result<Self> {
        if folder.join(project::MANIFEST).exists() {
            Project::open(folder)?.built_component()?;
        }
        let policy_path = folder.join(policy);
        let compiled = PolicySet::load(Some(&policy_path), &ConfigMaps::new())?;
        let text =
            ebbtide_kubernetes::text::read_file(&policy_path, limits::POLICY_FILE_BYTES as u64)?;
        Ok(Self {
            folder,
            policy: PolicyFile::parse(text.as_bytes())?,
            policy_path,
            _compiled: compiled,
        })
    }

    /// Why the case fails, with the plugins' log; nothing if it passes.
    fn run(&self, case: &Case) -> Result<Vec<String>> {
        case.check()?;
        let mut log = tempfile::tempfile()?;
        let subscriber = tracing_subscriber::fmt()
            .with_writer(log.try_clone()?)
            .with_max_level(tracing::Level::DEBUG)
            .with_ansi(false)
            .with_target(false)
            .without_time();
        let mut complaints =
            tracing::subscriber::with_default(subscriber.finish(), || self.judge(case))?;
        if !complaints.is_empty() {
            let mut text = String::new();
            log.rewind().and_then(|()| log.read_to_string(&mut text))?;
            complaints.extend(
                text.lines()
                    .map(|line| format!("log: {}", line.trim_start())),
            );
        }
        Ok(complaints)
    }

    fn judge(&self, case: &Case) -> Result<Vec<String>> {
        let loaded = Loader::new(&ConfigMaps::new())
            .build(&self.policy_for(case)?, self.policy_path.parent());
        let policy = match (loaded, &case.refused) {
            (Ok(policy), None) => policy,
            (Ok(_), Some(_)) => {
                return Ok(vec![
                    "expected the policy to be refused, but it loaded".into(),
                ]);
            }
            (Err(error), Some(words)) if error.to_string().contains(words) => return Ok(Vec::new()),
            (Err(error), Some(words)) => {
                return Ok(vec![format!("expected {words:?} in the refusal: {error}")]);
            }
            (Err(error), None) => return Ok(vec![format!("the policy was refused: {error}")]),
        };
        let options = Options::parse(&case.flags).context("flags")?;
        let Snapshot { cluster, groups } = self.snapshot(case, &options)?;
        let now = case.now.unwrap_or(DEFAULT_NOW);
        let report =
            ebbtide_planner::plan_once(cluster, groups, &options.settings, Some(&policy), now);

        // A failed plugin keeps every node, which must not pass for a rule at work.
        let failures: Vec<String> = (report.plugins.iter())
            .filter_map(|plugin| {
                Some(format!(
                    "plugin {} {}",
                    plugin.name,
                    plugin.failure.as_ref()?.message
                ))
            })
            .collect();
        Ok(if failures.is_empty() {
            case.differences(&report.plan)
        } else {
            failures
        })
    }

    fn policy_for(&self, case: &Case) -> Result<PolicyFile> {
        let mut policy = self.policy.clone();
        for (name, settings) in &case.settings {
            let Some(entry) = policy.plugins.iter_mut().find(|entry| entry.name == *name) else {
                bail!(
                    "settings: {} lists no plugin named {name:?}",
                    self.policy_path.display()
                );
            };
            entry.settings = settings.clone();
        }
        Ok(policy)
    }

    fn snapshot(&self, case: &Case, options: &Options) -> Result<Snapshot> {
        let scratch = tempfile::tempdir()?;
        let mut paths = Vec::new();
        for (at, item) in case.cluster.iter().enumerate() {
            paths.push(match item {
                Value::String(path) => self.folder.join(path),
                Value::Object(_) => {
                    let path = scratch.path().join(format!("cluster[{at}]"));
                    fs::write(&path, item.to_string())?;
                    path
                }
                _ => bail!("cluster[{at}]: expected a path or a manifest"),
            });
        }
        let prefix = format!("{}{}", scratch.path().display(), std::path::MAIN_SEPARATOR);
        Snapshot::read(&paths, options)
            .map_err(|error| anyhow!(error.to_string().replace(&prefix, "")))
    }
}
