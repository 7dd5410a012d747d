//! The format of a file of cases, and what it takes for one to pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ebbtide_model::plan::{Decision, NodePlan};
use ebbtide_model::{Plan, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    /// Relative to the file, as the paths in cases are.
    pub policy: PathBuf,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// Paths, and manifests written in place.
    #[serde(default)]
    pub cluster: Vec<Value>,
    /// By plugin, in place of those in the policy.
    #[serde(default)]
    pub settings: BTreeMap<String, Map<String, Value>>,
    #[serde(default)]
    pub flags: Vec<String>,
    pub now: Option<Timestamp>,
    /// By node.
    #[serde(default)]
    pub expect: BTreeMap<String, Expectation>,
    /// Words from the error with which the policy should fail to load.
    pub refused: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Expectation {
    decision: Decision,
    /// That of any of the node's reasons.
    code: Option<String>,
    soft_taint: Option<bool>,
    pinned: Option<bool>,
}

impl Cases {
    pub fn read(path: &Path) -> Result<Self> {
        let file: Self = crate::yaml::read(path, "PolicyTests")?;
        ensure!(
            !file.cases.is_empty(),
            "{}: it has no cases",
            path.display()
        );
        Ok(file)
    }
}

impl Case {
    pub fn check(&self) -> Result<()> {
        match (&self.refused, self.expect.is_empty()) {
            (None, true) | (Some(_), false) => bail!("give it either `expect` or `refused`"),
            (None, false) if self.cluster.is_empty() => {
                bail!("give it a `cluster`: a list of files and manifests")
            }
            _ => Ok(()),
        }
    }

    /// Lines that say how the plan differs from what was expected.
    pub fn differences(&self, plan: &Plan) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, expected) in &self.expect {
            let Some(node) = plan.nodes.iter().find(|node| node.name == name) else {
                let names: Vec<_> = plan
                    .nodes
                    .iter()
                    .take(10)
                    .map(|node| node.name.as_str())
                    .collect();
                lines.push(format!(
                    "{name}: no such node; the cluster has {}",
                    names.join(", ")
                ));
                continue;
            };
            let unmet = expected.unmet(node);
            if !unmet.is_empty() {
                lines.push(format!("{name}: {}", unmet.join("; ")));
                let reasons = node.reasons.iter();
                lines.extend(
                    reasons.map(|r| {
                        format!("  {} ({}, {}): {}", r.code, r.plugin, r.object, r.message)
                    }),
                );
            }
        }
        lines
    }
}

impl Expectation {
    fn unmet(&self, node: &NodePlan) -> Vec<String> {
        let mut unmet = Vec::new();
        if self.decision != node.decision {
            unmet.push(
                format!("expected {:?}, got {:?}", self.decision, node.decision).to_lowercase(),
            );
        }
        if let Some(code) = &self.code
            && !node.reasons.iter().any(|reason| reason.code == code)
        {
            unmet.push(format!("expected the code {code}"));
        }
        for (field, expected, got) in [
            ("softTaint", self.soft_taint, node.soft_taint),
            ("pinned", self.pinned, node.pinned),
        ] {
            if expected == Some(!got) {
                unmet.push(format!("expected {field}: {}, got {got}", !got));
            }
        }
        unmet
    }
}
