//! Reading scenario files, good and bad.

use ebbtide_simulator::report::WriteKind;
use ebbtide_simulator::{DEFAULT_SCENARIO, Scenario};

use crate::support::{HEADER, Questions, checked};

const EXAMPLE: &str = include_str!("../../../../examples/scenario.yaml");

fn load(bytes: &[u8]) -> Result<Scenario, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.yaml");
    std::fs::write(&path, bytes).unwrap();
    let prefix = format!("{}: ", path.display());
    Scenario::from_path(&path)
        .map_err(|error| error.to_string().strip_prefix(&prefix).unwrap().to_owned())
}

#[test]
fn the_built_in_scenarios_load_under_their_own_names() {
    let all = Scenario::builtins();
    assert_eq!((all.len(), all[0].name.as_str()), (6, DEFAULT_SCENARIO));
    for scenario in all {
        assert_eq!(
            Scenario::builtin(&scenario.name).unwrap().source,
            scenario.source
        );
        assert!(!scenario.description.is_empty());
    }
}

#[test]
fn the_example_plays_as_it_says() {
    let report = checked(&load(EXAMPLE.as_bytes()).unwrap());
    assert!(report.says("is killed") && !report.sent(WriteKind::Terminate).is_empty());
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let crlf = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let content = |bytes: &[u8]| {
        let mut scenario = load(bytes).unwrap();
        scenario.source.clear();
        format!("{scenario:?}")
    };
    assert_eq!(content(crlf.as_bytes()), content(EXAMPLE.as_bytes()));
    assert_eq!(content(&utf16), content(EXAMPLE.as_bytes()));
}

#[test]
fn a_mistake_is_named_with_its_field() {
    let mistakes = [
        (
            "duration: 2h",
            "duraton: 2h",
            "duraton: `duraton` is unknown; did you mean `duration`?",
        ),
        ("duration: 2h", "duration: 2", "duration: "),
        (
            "duration: 2h",
            "duration: 999h",
            "duration: 999h is over the limit of 168h",
        ),
        (
            "ebbtide.io/v1",
            "ebbtide.io/v2",
            "apiVersion: this version of Ebbtide reads ebbtide.io/v1",
        ),
        ("kind: Scenario", "kind: Policy", "this is not a scenario"),
        ("memory: 16Gi", "memory: 16GB", "groups[0].memory: "),
        (
            "min: 1",
            "min: 11",
            "groups[0].min: 11 is above the maximum of 10",
        ),
        ("min: 1", "min: -1", "groups[0].min: invalid value"),
        ("max: 10", "max: 4000000000", "groups: 4000000000 nodes"),
        (
            "replicas: 18",
            "replicas: 4000000000",
            "manifests: 4000000000 pods",
        ),
        (
            "15m, scale",
            "15m, scael",
            "timeline[0]: `scael` is unknown; did you mean `scale`?",
        ),
        (
            "shop, replicas: 18",
            "shp, replicas: 18",
            "timeline[0].scale.workload: no manifest defines default/shp",
        ),
        (
            "at: 15m",
            "at: 3h",
            "timeline[0].at: it is not within the duration of 2h",
        ),
        (
            "at: 15m",
            "at: 15m, for: 1m",
            "timeline[0].for: this change is over at once",
        ),
        (
            "for: 2m",
            "fro: 2m",
            "timeline[2]: a step has exactly one change",
        ),
        (
            "after: evict",
            "after: evicts",
            "timeline[2].after: `evicts` is unknown; did you mean `evict`?",
        ),
        (
            "crash: {}",
            "breakGroup: \"w\\eb\"",
            "timeline[2]: there is no group w\\u{1b}b; there are web",
        ),
        (
            "crash: {}",
            "cordon: web",
            "timeline[2]: there is no node web",
        ),
        ("cpu: 900m", "cpu: lots", "document 2: "),
        (
            "kind: Deployment",
            "kind: CronJob",
            "document 2: the kind is `CronJob`",
        ),
        ("groups:", "groups: [", "invalid YAML: "),
    ];
    for (right, wrong, expected) in mistakes {
        let error = load(EXAMPLE.replace(right, wrong).as_bytes()).unwrap_err();
        assert!(error.starts_with(expected), "{wrong}: {error}");
    }
}

#[test]
fn empty_and_oversized_files_are_refused() {
    assert!(load(b"").unwrap_err().starts_with("this is not a scenario"));
    let huge = format!("{HEADER}{}", "# padding\n".repeat(200_000));
    assert!(
        load(huge.as_bytes())
            .unwrap_err()
            .contains("larger than the limit")
    );
}
