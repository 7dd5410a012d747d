//! `doctor`: what would stop Ebbtide from working, or from saving anything.

mod workloads;

use std::process::ExitCode;

use anyhow::Result;
use ebbtide_aws::Hazard;
use ebbtide_flags::Options;
use ebbtide_kubernetes::Right;
use ebbtide_model::report::LoopReport;
use ebbtide_model::text::counted;
use ebbtide_views::screen::{BAD, BOLD, DIM, GOOD, Screen, WARN, cell, plain};
use serde::Serialize;

use crate::args::{DoctorArgs, PlainFormat};
use crate::sources::{self, Live, Scene};
use crate::{exit_code, output};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// Ebbtide cannot do its job.
    Problem,
    Warning,
    /// Something that was not checked.
    Note,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    severity: Severity,
    code: &'static str,
    object: String,
    message: String,
    fix: String,
}

impl Finding {
    pub fn new(
        severity: Severity,
        code: &'static str,
        object: impl Into<String>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            severity,
            code,
            object: object.into(),
            message: message.into(),
            fix: fix.into(),
        }
    }
}

impl From<Hazard> for Finding {
    fn from(hazard: Hazard) -> Self {
        let object = format!("Group/{}", hazard.group);
        Self::new(
            Severity::Warning,
            hazard.code,
            object,
            hazard.problem,
            hazard.fix,
        )
    }
}

pub async fn doctor(args: &DoctorArgs, options: &Options) -> Result<ExitCode> {
    let scene = Scene::read(&args.input, options).await?;
    let mut findings = match &scene.live {
        Some(live) => examine_live(live, options).await?,
        None => examine_files(&scene, options),
    };
    findings.extend(unknown_groups(&scene, options));

    let policy = sources::policy(options.policy.as_deref(), &scene.cluster.config_maps);
    let report = scene.plan(policy.as_deref().ok());
    findings.extend(policy.err().map(|error| {
        let (message, fix) = (
            format!("{error:#}"),
            "correct it; no node goes until it loads",
        );
        Finding::new(Severity::Problem, "PolicyInvalid", "Policy", message, fix)
    }));
    findings.extend(failed_plugins(&report));
    findings.extend(limited_groups(&report));
    findings.extend(workloads::examine(&report.facts));
    findings.sort();
    findings.dedup();

    match args.output {
        PlainFormat::Text => output::text(|screen| draw(screen, &findings)),
        PlainFormat::Json => {
            let body = serde_json::json!({"findings": findings});
            output::json(&output::document("Diagnosis", body))
        }
    }?;
    Ok(exit_code(count(&findings, Severity::Problem) == 0))
}

async fn examine_live(live: &Live, options: &Options) -> Result<Vec<Finding>> {
    let rights = live.cluster.check_rights().await?;
    let flags = &options.settings.controller;
    let is_used = |right: &Right| match (right.resource, right.verb) {
        ("leases", _) => !flags.dry_run && flags.election.is_some(),
        ("configmaps", "list" | "watch") => options.policy.is_none(),
        (_, "get" | "list" | "watch") => true,
        _ => !flags.dry_run,
    };
    let denied = rights.iter().filter(|r| !r.granted && is_used(r));
    let mut findings: Vec<_> = denied.map(missing_right).collect();
    if let Some(account) = &live.account {
        findings.extend(account.examine().await?);
    }
    Ok(findings)
}

fn missing_right(right: &Right) -> Finding {
    let severity = match right.required {
        true => Severity::Problem,
        false => Severity::Warning,
    };
    let role = (right.namespace.as_ref()).map_or("ClusterRole", |_| "Role");
    Finding::new(
        severity,
        "RightMissing",
        right.to_string(),
        format!("it is denied, so {}", right.consequence),
        format!("grant it in the service account's {role}"),
    )
}

fn examine_files(scene: &Scene, options: &Options) -> Vec<Finding> {
    let hazards = scene.inventory.hazards(&sources::selection(options));
    let unchecked = Finding::new(
        Severity::Note,
        "RightsUntested",
        "Cluster",
        "files show neither rights nor scaling policies",
        "run doctor without a path, as the controller's service account",
    );
    (hazards.into_iter().map(Finding::from).chain([unchecked])).collect()
}

fn unknown_groups(scene: &Scene, options: &Options) -> Vec<Finding> {
    let finding = |severity, message: String, fix| {
        Finding::new(severity, "GroupsUnknown", "AWS", message, fix)
    };
    if !scene.inventory.has_groups() {
        let fix = match scene.live {
            Some(_) => "pass the controller's --nodes or --node-group-auto-discovery",
            None => "add the output of `aws autoscaling describe-auto-scaling-groups`",
        };
        return vec![finding(Severity::Note, "no group was checked".into(), fix)];
    }
    let selection = sources::selection(options);
    let unmatched = selection.unmatched(&scene.inventory.groups(&selection));
    let fix = "check the flag, the groups' tags and the Region";
    (unmatched
        .into_iter()
        .map(|message| finding(Severity::Problem, message, fix)))
    .collect()
}

fn failed_plugins(report: &LoopReport) -> impl Iterator<Item = Finding> {
    report.plugins.iter().filter_map(|plugin| {
        Some(Finding::new(
            if plugin.shadow {
                Severity::Warning
            } else {
                Severity::Problem
            },
            "PluginFailed",
            format!("Plugin/{}", plugin.name),
            &plugin.failure.as_ref()?.message,
            "correct the plugin, or take it out of the policy",
        ))
    })
}

fn limited_groups(report: &LoopReport) -> impl Iterator<Item = Finding> {
    report.facts.groups.iter().flat_map(|group| {
        let messages = group.unsupported.iter().chain(&group.problems);
        messages.map(|message| {
            let (object, fix) = (format!("Group/{}", group.name), "change that in the group");
            Finding::new(Severity::Warning, "GroupLimited", object, message, fix)
        })
    })
}

fn count(findings: &[Finding], severity: Severity) -> usize {
    findings.iter().filter(|f| f.severity == severity).count()
}

fn draw(screen: &mut Screen, findings: &[Finding]) {
    for finding in findings {
        let severity = match finding.severity {
            Severity::Problem => cell(BAD.bold(), "problem"),
            Severity::Warning => cell(WARN.bold(), "warning"),
            Severity::Note => cell(DIM, "note   "),
        };
        screen.table(&[
            [
                severity,
                cell(BOLD, format!("{}: {}", finding.code, finding.object)),
            ],
            [plain(""), plain(&finding.message)],
            [cell(GOOD, "    fix"), plain(&finding.fix)],
        ]);
        screen.blank();
    }
    let problems = counted(count(findings, Severity::Problem), "problem");
    let warnings = counted(count(findings, Severity::Warning), "warning");
    screen.paragraph(cell(BOLD, format!("{problems}, {warnings}.")));
}
