//! Each mistake gets one message with the file, the place and the cause.

use std::io::{self, Read};

use ebbtide_kubernetes::dump::{self, Options};

use crate::{CLUSTER, try_read, yaml};

#[track_caller]
fn refused(input: impl AsRef<[u8]>, expected: &str) {
    let message = try_read(input).map(|dump| dump.warnings).unwrap_err();
    assert!(
        message.starts_with("input: ") && message.contains(expected),
        "{message}"
    );
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[test]
fn a_bad_quantity_names_its_line_object_and_field() {
    let rest =
        "Pod/shop/web-1: spec.containers[0].resources.requests.cpu: \"5 cores\" is not a quantity";
    let line_of = |text: &str, word| 1 + text.lines().position(|l| l.contains(word)).unwrap();
    let bad = CLUSTER.replace("500m", "5 cores");
    refused(
        &bad,
        &format!("line {}: {rest}", line_of(&bad, "kind: Pod") - 1),
    );
    let json = format!("{:#}", yaml(&bad));
    refused(
        &json,
        &format!("line {}: {rest}", line_of(&json, "5 cores")),
    );
}

#[test]
fn json_cut_anywhere_is_truncated() {
    let json = format!("{:#}", yaml(CLUSTER));
    for length in (1..json.len()).step_by(23) {
        refused(&json.as_bytes()[..length], "truncated");
    }
}

#[test]
fn a_yaml_list_cut_between_lines_is_truncated() {
    let cut = CLUSTER.find("- apiVersion: policy/v1").unwrap();
    refused(&CLUSTER[..cut], "truncated");
}

#[test]
fn things_saved_by_mistake() {
    for (input, expected) in [
        ("", "the file is empty"),
        ("\u{feff}\r\n", "the file is empty"),
        ("# nothing\n---\n", "the file is empty"),
        (
            "NAME   STATUS   AGE\nn1     Ready    1d\n",
            "line 1: this is a table",
        ),
        ("Name:               n1\n", "kubectl describe"),
        (
            "error: You must be logged in\x1b[2J",
            "a message from kubectl",
        ),
        (
            r#"{"apiVersion": "v1", "kind": "Status", "message": "forbidden"}"#,
            "(forbidden)",
        ),
        ("node/n1\nnode/n2\n", "a Kubernetes object"),
        ("[1]", "a Kubernetes object"),
        ("a\0\0b", "binary"),
        (
            "{\"kind\": \"Node\",\n \"spec\": {,}}",
            "line 2: invalid JSON",
        ),
        ("kind: Node\nspec: [\n}\n", "invalid YAML"),
        (r#"{"kind": "Pod", "metadata": {"name": "p"}}"#, "no Nodes"),
        (r#"{"AutoScalingGroups": []}"#, "no Nodes"),
        (r#"{"kind": "Node"}"#, "Node: metadata.name: it is missing"),
        (
            r#"{"kind": "List", "items": [{"metadata": {"name": "p"}}]}"#,
            "object/p: kind: it is missing",
        ),
        (r#"{"kind": "PodList", "items": {"a": 1}}"#, "items"),
        (
            "kind: Node\nmetadata: {name: n}\nspec: {taints: [{key: a, effect: No}]}",
            "spec.taints[0].effect",
        ),
    ] {
        refused(input, expected);
    }
    refused(b"\x1f\x8b\x08\0", "compressed");
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    let closed = format!("{deep}{}", "]".repeat(100_000));
    refused(&deep, "nested deeper than the limit of 64");
    refused(
        format!(r#"{{"kind": "Node", "x": {closed}}}"#),
        "nested deeper",
    );
    refused(format!("x: {closed}"), "invalid YAML");
    refused(format!("x:\n{}", "- ".repeat(1000)), "invalid YAML");
}

#[test]
fn aliases_cannot_blow_up() {
    let level = |n: u32| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(10));
    let bomb = format!("l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
    refused(bomb, "invalid YAML");
}

#[test]
fn an_endless_object_is_refused_at_the_limit() {
    let endless = br#"{"kind": "Node", "x": ""#.chain(io::repeat(b'a'));
    let error = dump::read_from("input", endless, &Options::default()).unwrap_err();
    assert!(
        error.cause.contains("larger than the limit of 32 MiB"),
        "{error}"
    );
}
