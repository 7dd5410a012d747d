use ebbtide_sdk::testing::{NOW, group, load, node, pod, summary};

use super::*;

/// The verdicts of one rule on a node with an hour-old CI pod and a day-old web pod, at noon
/// UTC on a Monday.
fn verdicts(when: &str, more: &str) -> Vec<String> {
    let spot = group("spot").label("team", "infra").add();
    let n1 = node("n1")
        .group(&spot)
        .zone("a")
        .taint("ci", "yes", "NoSchedule")
        .add();
    let build = pod("ci/build-7")
        .on(&n1)
        .owner("Job", "build")
        .label("tier", "2");
    build.with(|pod| pod.created = NOW - 3600).add();
    pod("web/api-1")
        .on(&n1)
        .label("app", "api")
        .namespace_label("env", "prod")
        .add();
    let rules: Cel = load(&settings(when, more)).unwrap_or_else(|error| panic!("{when}: {error}"));
    summary(&rules.judge_node(&n1))
}

fn settings(when: &str, more: &str) -> String {
    format!(r#"{{"rules":[{{"when":{when:?}{more}}}]}}"#)
}

fn error(when: &str, more: &str) -> String {
    load::<Cel>(&settings(when, more))
        .err()
        .unwrap_or_else(|| panic!("{when} loaded"))
}

#[test]
fn each_of_these_picks_one_pod() {
    for when in [
        "pod.namespace == 'ci' && pod.age < duration('2h')",
        "now - pod.created > duration('2h')",
        "pod.ownerKind in ['Job', 'CronJob']",
        "pod.name.matches('^build-[0-9]+$')",
        "matches(pod.name.upperAscii(), 'API')",
        "pod.labels['app'] == 'api'",
        "pod.labels.app == ''",
        "has(pod.labels.app)",
        "'tier' in pod.labels && int(pod.labels.tier) > 1",
        "pod.labels[?'app'].hasValue()",
        "['app', 'role'].exists(key, pod.labels[key] == 'api')",
        "pod.labels.exists(pod, pod.startsWith('ti'))",
        "pod.labels.filter(key, key == 'app').size() == 1",
        "pod.namespaceLabels['env'] == 'prod' && pod.requests['nvidia.com/gpu'] == 0",
        "{'ci': true, 'web': false}[pod.namespace]",
        "(node.zone == 'a' ? pod.ownerName : '') == 'build' && type(pod.name) == string",
    ] {
        assert_eq!(verdicts(when, ""), ["block CelRule"], "{when}");
    }
}

#[test]
fn a_rule_without_a_pod_is_about_the_node_and_does_not_protect_it() {
    for when in [
        "group.name == 'spot' && group.tags.team == 'infra' && group.max == 10",
        "node.taints['ci'] == 'yes' && node.utilization < 0.1 && !node.unready",
        "now.getHours('America/New_York') == 7 && now.getDayOfWeek() == 1",
        "(now + duration('4380h')).getHours('America/New_York') == 20",
    ] {
        assert_eq!(verdicts(when, ""), ["block CelRule for now"], "{when}");
    }
    assert_eq!(verdicts("node.cordoned", ""), [""; 0]);
}

#[test]
fn the_rule_chooses_its_verdict() {
    let ci = "pod.namespace == 'ci'";
    assert_eq!(
        verdicts(ci, r#","verdict":"wait","code":"Build""#),
        ["wait Build"]
    );
    assert_eq!(
        verdicts(ci, r#","protect":false"#),
        ["block CelRule for now"]
    );
    assert_eq!(verdicts(ci, r#","verdict":"object""#), ["object CelRule"]);
    assert_eq!(
        verdicts("node.zone == 'a'", r#","verdict":"allow""#),
        ["allow"; 3]
    );
}

#[test]
fn a_rule_that_fails_on_a_pod_keeps_it() {
    let verdicts = verdicts("int(pod.labels.tier) > 1", r#","verdict":"allow""#);
    assert_eq!(verdicts, ["allow", "block CelRuleFailed for now"]);
}

#[test]
fn mistakes_are_found_at_load_with_their_position() {
    for (when, expected) in [
        ("pod.name == ", "line 1, column 13: Syntax error"),
        (
            "pdo.ready",
            "line 1, column 1: unknown variable `pdo`; did you mean `pod`?",
        ),
        (
            "false &&\n  pod.lables.a == ''",
            "line 2, column 6: pod has no field `lables`; did you mean `labels`?",
        ),
        (
            "'é' == pod.metadata.name",
            "column 11: pod has no field `metadata`; there are name, namespace,",
        ),
        ("pod['name'] == ''", "name a field of pod"),
        ("has(pod.ownerKind)", "is always there"),
        ("pod.name.first == ''", "a string has no field `first`"),
        (
            "true || pod.name.startswith('a')",
            "unknown function `startswith`",
        ),
        (
            "pod.labels.exists(k, k.sized() > 1)",
            "unknown function `sized`",
        ),
        (
            "pod.age > 3600",
            "column 9: `>` does not apply to (duration, int)",
        ),
        ("pod.age > duration('2 days')", "duration"),
        ("pod.labels.tier == 2", "a string never equals a number"),
        ("pod.priority in ['1']", "a number never equals a string"),
        (
            "pod.name.matches('[a')",
            "matches: unclosed character class",
        ),
        (
            "pod.created.getHours('Europe/Bonn') > 8",
            "unknown time zone Europe/Bonn",
        ),
        (
            "pod.ready && pod.name",
            "expected true or false, found string",
        ),
        ("node.podCount", "expected true or false, found int"),
    ] {
        let error = error(when, "");
        assert!(
            error.starts_with("rules[0].when: line ") && error.contains(expected),
            "{when}: {error}"
        );
    }
}

#[test]
fn limits_and_other_settings_are_checked_too() {
    assert!(error(&"true && ".repeat(600), "").contains("longer than 4096 bytes"));
    assert!(error("true", r#","code":"not camel""#).starts_with("rules[0].code"));
    assert!(error("true", r#","verdict":"allow","protect":true"#).starts_with("rules[0].protect"));
    assert!(error("true", r#","verdict":"deny""#).contains("`block`"));
}
