//! Scenarios: what exists at the start, and what happens to it. `docs/simulate.md` has the format.

mod generate;
mod groups;
mod manifests;
mod read;
mod steps;
mod validate;
pub mod values;

use std::path::Path;
use std::time::Duration;

use ebbtide_kubernetes::text;
use ebbtide_model::text::{printable, truncated};
use serde::Deserialize;
use serde_json::Value;

use crate::kube::Manifest;
pub use groups::{AwsSetup, GroupSetup, NodeSetup};
use read::Problem;
pub use steps::{
    ApiCalls, AwsCalls, Change, LaunchOutcome, Launches, Misbehaviour, Nature, Process, Side,
    StateLoss, Step,
};
use values::{Span, Text};

pub const API_VERSION: &str = "ebbtide.io/v1";
pub const DEFAULT_SCENARIO: &str = "day";

const MAX_BYTES: u64 = 1 << 20;
const MAX_DURATION: Duration = Duration::from_hours(7 * 24);

macro_rules! built_in {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../scenarios/", $name, ".yaml")))),+]
    };
}

const BUILT_IN: [(&str, &str); 6] = built_in![
    "day",
    "failed-launch",
    "zone-rebalance",
    "soft-taints",
    "spread",
    "strays"
];

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub description: String,
    /// As `ebbtide run` takes them.
    pub flags: Vec<String>,
    /// A file that loads as this scenario.
    pub source: String,
    pub duration: Duration,
    /// After `duration`, go on until all is quiet, and check that the cluster has converged.
    pub settle: bool,
    /// Behind every random choice.
    pub seed: u64,
    pub(crate) is_generated: bool,
    pub(crate) replicas: usize,
    pub(crate) aws: AwsSetup,
    pub(crate) groups: Vec<GroupSetup>,
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) timeline: Vec<Step>,
}

/// One line that is safe to print: the file, the field and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ScenarioError(String);

impl ScenarioError {
    fn new(file: &str, Problem { field, cause }: Problem) -> Self {
        let parts = [file, truncated(&field, 200), truncated(&cause, 1000)];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Self(printable(&parts.join(": ")).into_owned())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document {
    name: Option<Text>,
    description: Option<String>,
    duration: Span,
    #[serde(default)]
    settle: bool,
    #[serde(default)]
    seed: u64,
    replicas: Option<usize>,
    flags: Option<Vec<String>>,
    aws: Option<AwsSetup>,
    groups: Vec<GroupSetup>,
    manifests: Option<Vec<Value>>,
    timeline: Option<Vec<Value>>,
}

impl Scenario {
    pub fn builtin(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::from_text(name, text).expect("a test loads every built-in scenario"))
    }

    pub fn builtins() -> Vec<Self> {
        BUILT_IN
            .iter()
            .filter_map(|(name, _)| Self::builtin(name))
            .collect()
    }

    /// A random cluster, workload and set of faults.
    pub fn from_seed(seed: u64) -> Self {
        let document = generate::document(seed);
        let source = format!("{document:#}\n");
        let scenario = Self::from_documents("", source, vec![document]);
        Self {
            is_generated: true,
            ..scenario.expect("the generator writes valid scenarios")
        }
    }

    pub fn from_path(path: &Path) -> Result<Self, ScenarioError> {
        let file = path.display().to_string();
        let text = text::read_file(path, MAX_BYTES)
            .map_err(|error| ScenarioError::new(&file, Problem::new("", error.to_string())))?;
        Self::from_text(&file, &text)
    }

    /// `file` is what errors call it.
    pub fn from_text(file: &str, text: &str) -> Result<Self, ScenarioError> {
        read::documents(text)
            .and_then(|documents| Self::from_documents(file, text.into(), documents))
            .map_err(|problem| ScenarioError::new(file, problem))
    }

    pub(crate) fn group(&self, name: &str) -> Option<&GroupSetup> {
        self.groups.iter().find(|group| group.name == name)
    }

    /// The documents beside the one of kind `Scenario` are manifests.
    fn from_documents(file: &str, source: String, documents: Vec<Value>) -> Result<Self, Problem> {
        let mut beside: Vec<_> = (1..).zip(documents).filter(|(_, d)| !d.is_null()).collect();
        let at = beside
            .iter()
            .position(|(_, document)| document["kind"] == "Scenario");
        let Some((_, main)) = at.map(|at| beside.remove(at)) else {
            let cause = format!(
                "this is not a scenario, which begins with `apiVersion: {API_VERSION}` and `kind: Scenario`"
            );
            return Err(Problem::new("", cause));
        };
        let document: Document = read::typed(&without_header(main)?)?;

        let listed = document.manifests.into_iter().flatten().enumerate();
        let listed = listed.map(|(at, manifest)| (format!("manifests[{at}]"), manifest));
        let beside = beside
            .into_iter()
            .map(|(n, manifest)| (format!("document {n}"), manifest));
        let manifests = (listed.chain(beside))
            .filter(|(_, manifest)| !manifests::is_irrelevant(manifest))
            .map(|(place, m)| manifests::convert(&m).map_err(|cause| Problem::new(place, cause)));
        let steps = document.timeline.into_iter().flatten().enumerate();
        let steps = steps
            .map(|(at, step)| Step::parse(step).map_err(|p| p.within(&format!("timeline[{at}]"))));
        let stem = Path::new(file)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let scenario = Self {
            name: document.name.map_or(stem.into(), |name| name.0.into()),
            description: document.description.unwrap_or_default().trim().into(),
            flags: document.flags.unwrap_or_default(),
            source,
            duration: document.duration.0,
            settle: document.settle,
            seed: document.seed,
            is_generated: false,
            replicas: document.replicas.unwrap_or(1),
            aws: document.aws.unwrap_or_default(),
            groups: document.groups,
            manifests: manifests.collect::<Result<_, _>>()?,
            timeline: steps.collect::<Result<_, _>>()?,
        };
        validate::scenario(&scenario)?;
        Ok(scenario)
    }
}

/// The version comes first: another version's fields are not misspelt.
fn without_header(mut document: Value) -> Result<Value, Problem> {
    if document["apiVersion"] != API_VERSION {
        let cause = format!(
            "this version of Ebbtide reads {API_VERSION}, not {}",
            document["apiVersion"]
        );
        return Err(Problem::new("apiVersion", cause));
    }
    if let Some(fields) = document.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    Ok(document)
}
