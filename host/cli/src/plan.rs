//! `plan` and `explain`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Error, Result, ensure};
use ebbtide_flags::Options;
use ebbtide_model::Plan;
use ebbtide_model::policy::PluginReport;
use ebbtide_model::report::LoopReport;
use ebbtide_views::{Change, Explanation, page, text};
use serde::Serialize;

use crate::args::{ExplainArgs, Format, PlainFormat, PlanArgs};
use crate::output;
use crate::sources::{self, Scene};

pub async fn plan(args: &PlanArgs, options: &Options) -> Result<ExitCode> {
    ensure!(
        !(args.diff && args.output == Format::Html),
        "--diff is shown as text or JSON, not as HTML"
    );
    let scene = Scene::read(&args.input, options).await?;
    let report = plan_with(&scene, options.policy.as_deref())?;
    let changes = match args.diff {
        true => Some(ebbtide_views::changes(
            &plan_as_it_stands(&scene).plan,
            &report.plan,
        )),
        false => None,
    };
    match (args.output, changes.as_deref()) {
        (Format::Text, None) => output::text(|screen| text::plan(screen, &report)),
        (Format::Text, Some(changes)) => output::text(|s| text::diff(s, changes, &report)),
        (Format::Json, changes) => output::json(&document(&report, changes)),
        (Format::Html, _) => output::print(&page::plan(&report)),
    }?;
    Ok(ExitCode::SUCCESS)
}

pub async fn explain(args: &ExplainArgs, options: &Options) -> Result<ExitCode> {
    let scene = Scene::read(&args.input, options).await?;
    let report = match &options.policy {
        Some(file) => plan_with(&scene, Some(file))?,
        None => plan_as_it_stands(&scene),
    };
    let found = Explanation::find(&report, &args.name).map_err(Error::msg)?;
    match args.output {
        PlainFormat::Text => output::text(|screen| text::explanation(screen, &found, &report)),
        PlainFormat::Json => output::json(&output::document("Explanation", &found)),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn plan_with(scene: &Scene, policy_file: Option<&Path>) -> Result<LoopReport> {
    let policy = sources::policy(policy_file, &scene.cluster.config_maps)?;
    Ok(scene.plan(Some(&*policy)))
}

/// A broken policy in the cluster must not stop the commands with which one repairs it.
fn plan_as_it_stands(scene: &Scene) -> LoopReport {
    plan_with(scene, None).unwrap_or_else(|error| {
        output::warning(&format!(
            "the cluster's policy does not load, so it keeps every node: {error:#}"
        ));
        scene.plan(None)
    })
}

/// The same input gives the same bytes, so plugins' timings are left out.
pub fn document<'a>(report: &'a LoopReport, diff: Option<&'a [Change]>) -> impl Serialize {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        plan: &'a Plan,
        plugins: Vec<serde_json::Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        diff: Option<&'a [Change]>,
    }
    let plugin = |plugin: &PluginReport| {
        serde_json::json!({
            "name": plugin.name,
            "digest": plugin.digest,
            "shadow": plugin.shadow,
            "failure": plugin.failure,
            "differences": plugin.differences,
        })
    };
    let body = Body {
        plan: &report.plan,
        plugins: report.plugins.iter().map(plugin).collect(),
        diff,
    };
    output::document("Plan", body)
}
