use std::fs;

use ebbtide_kubernetes::dump;
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Loader, builtin};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::*;

fn file(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    text(path)
}

/// Runs one case under the default policy, with the opt-in plugins' cluster at hand.
fn run_case(case: &str) -> Result<(bool, String), String> {
    let folder = tempdir().unwrap();
    file(
        &folder,
        "cluster.yaml",
        include_str!("../rules/cluster.yaml"),
    );
    file(
        &folder,
        "policy.yaml",
        "apiVersion: ebbtide.io/v1\nkind: Policy",
    );
    let header = "apiVersion: ebbtide.io/v1\nkind: PolicyTests\npolicy: policy.yaml";
    file(
        &folder,
        "cases.yaml",
        format!("{header}\ncases: [{{name: it, {case}}}]"),
    );
    plugin(&["test", &text(folder.path())])
}

#[test]
fn new_leaves_no_placeholder_and_overwrites_nothing() {
    let folder = tempdir().unwrap();
    let project = folder.path().join("keep-ci");
    passes(&["new", &text(&project), "--lang=go", "--role=soft-taint"]);
    for name in ["go.mod", "plugin.go", "cases.yaml", "ebbtide-plugin.yaml"] {
        let content = fs::read_to_string(project.join(name)).unwrap();
        assert!(
            content.contains("keep-ci") && !content.contains("__"),
            "{content}"
        );
    }
    assert!(project.join("sdk/wit/policy.wit").exists() && project.join(".gitignore").exists());

    assert!(
        plugin(&["new", &text(&project)])
            .unwrap_err()
            .contains("already exists")
    );
    assert!(
        plugin(&["new", &text(folder.path().join("Keep CI"))])
            .unwrap_err()
            .contains("lower-case")
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    for verb in ["test", "inspect", "bench", "pack"] {
        let error = plugin(&[verb, &text(&project)]).unwrap_err();
        assert!(
            error.contains("run `ebbtide plugin build`"),
            "{verb}: {error}"
        );
    }
}

#[test]
fn a_failed_case_shows_the_difference_and_the_reasons() {
    let expect =
        "expect: {busy: {decision: remove, code: Empty, softTaint: true}, bsuy: {decision: keep}}";
    let (passed, output) = run_case(&format!("cluster: [cluster.yaml], {expect}")).unwrap();
    assert!(!passed);
    for part in [
        "FAILED it",
        "busy: expected remove, got keep; expected the code Empty; expected softTaint: true, got false",
        "NotUnderutilized (utilization, Node/busy)",
        "bsuy: no such node; the cluster has busy, empty-1",
        "0 passed, 1 failed",
    ] {
        assert!(output.contains(part), "{part} is not in {output}");
    }
    assert!(!run_case("refused: anything").unwrap().0);
}

#[test]
fn a_case_takes_flags() {
    let case = "cluster: [cluster.yaml], expect: {web: {decision: keep}}";
    assert!(!run_case(case).unwrap().0);
    assert!(
        run_case(&format!(
            "{case}, flags: [--scale-down-utilization-threshold=0.01]"
        ))
        .unwrap()
        .0
    );
}

#[test]
fn a_case_that_checks_nothing_or_cannot_be_read_is_an_error() {
    let expect = "expect: {web: {decision: keep}}";
    let bad_node =
        "{apiVersion: v1, kind: Node, metadata: {name: n}, status: {allocatable: {cpu: lots}}}";
    for (case, complaint) in [
        (
            "cluster: [cluster.yaml]".into(),
            "either `expect` or `refused`",
        ),
        (expect.into(), "give it a `cluster`"),
        (
            "cluster: [cluster.yaml], expect: {web: {}}".into(),
            "decision",
        ),
        (format!("clusters: [cluster.yaml], {expect}"), "clusters"),
        (format!("cluster: [absent.yaml], {expect}"), "absent.yaml"),
        (
            format!("cluster: [cluster.yaml, {bad_node}], {expect}"),
            "case \"it\": cluster[1]",
        ),
        (
            "settings: {pace: {}}, refused: x".into(),
            "no plugin named \"pace\"",
        ),
    ] {
        let error = run_case(&case).unwrap_err();
        assert!(
            error.contains("cases.yaml") && error.contains(complaint),
            "{case}: {error}"
        );
    }
}

#[test]
fn a_packed_plugin_loads_from_a_config_map_of_its_own() {
    let folder = tempdir().unwrap();
    let path = file(&folder, "My_Rule.wasm", builtin::bytes("pdb").unwrap());
    let packed = passes(&["pack", &path]) + "---\n" + include_str!("../rules/cluster.yaml");
    let dump = dump::read_from("packed", packed.as_bytes(), &dump::Options::default()).unwrap();
    let maps: &ConfigMaps = &dump.cluster.config_maps;
    assert_eq!(maps.keys().collect::<Vec<_>>(), ["ebbtide-plugin-my-rule"]);

    let source = "configmap:ebbtide-plugin-my-rule/my-rule.wasm.gz"
        .parse()
        .unwrap();
    let component = Loader::new(maps).component(&source, None, None).unwrap();
    let info: Value = serde_json::from_str(&passes(&["inspect", &path, "-o", "json"])).unwrap();
    assert_eq!(info["digest"], component.digest());
    assert_eq!(info["roles"][0], "drainability");
}

#[test]
fn pack_refuses_what_is_too_large_or_no_plugin() {
    let folder = tempdir().unwrap();
    let mut noise = vec![0; 1 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let error = plugin(&["pack", &file(&folder, "big.wasm", noise)]).unwrap_err();
    assert!(
        error.contains("holds 1 MiB") && error.contains("oci://"),
        "{error}"
    );
    let error = plugin(&["pack", &file(&folder, "notes.wasm", "text")]).unwrap_err();
    assert!(
        error.contains("notes.wasm: this is not a WebAssembly component"),
        "{error}"
    );
}

#[test]
fn bench_reports_fuel_that_grows_with_the_cluster() {
    let fuel = |nodes| {
        let output = passes(&["bench", "builtin:workload", "--nodes", nodes]);
        let row = output
            .lines()
            .find(|line| line.starts_with("workload"))
            .unwrap();
        let millions = row
            .split_whitespace()
            .find_map(|cell| cell.strip_suffix('M'));
        millions.unwrap().parse::<f64>().unwrap()
    };
    assert!(fuel("200") > 2.0 * fuel("20"));
}
