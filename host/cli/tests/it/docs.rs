//! The manual, against the code that it describes.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::*;

/// Where reasons, events and doctor's findings are made.
const SOURCES: [&str; 7] = [
    "host/planner/src",
    "host/controller/src",
    "host/cli/src/doctor",
    "host/cli/src/aws",
    "host/aws/src/hazards.rs",
    "host/aws/src/live/doctor.rs",
    "plugins/builtin",
];

/// Words of Kubernetes and of the status ConfigMap, which look like codes.
const NOT_CODES: &str = "CandidatesPresent ClusterRole DaemonSet InProgress NoActivity \
    NoCandidates NoExecute NoSchedule NodeWithImpairedVolumes PreferNoSchedule ReplicaSet \
    ReplicationController StatefulSet";

fn code_under(path: &Path) -> String {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return String::new();
    }
    if let Ok(entries) = path.read_dir() {
        return entries.map(|e| code_under(&e.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    text.split("#[cfg(test)]").next().unwrap().to_owned()
}

#[test]
fn every_reason_code_and_event_is_listed() {
    let code = SOURCES.map(|path| code_under(&root().join(path))).concat();
    let camel_case = Regex::new(r#""([A-Z]+[a-z]+(?:[A-Z][a-z]*)+)""#).unwrap();
    let found = camel_case.captures_iter(&code);
    let mut codes: BTreeSet<_> = found.map(|found| found.get(1).unwrap().as_str()).collect();
    assert!(codes.contains("NotEnoughPdb") && codes.contains("GroupAtMinimum"));

    let manual = read("docs/troubleshooting.md") + &read("docs/reference.md");
    codes.retain(|code| !manual.contains(&format!("`{code}`")));
    codes.retain(|code| NOT_CODES.split_whitespace().all(|word| word != *code));
    assert!(codes.is_empty(), "add {codes:?} to docs/troubleshooting.md");
}
