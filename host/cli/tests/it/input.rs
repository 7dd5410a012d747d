//! The same cluster, saved in every way; and input that must be refused.

use std::fs::File;

use serde_json::{Value, json};

use crate::*;

const GROUPS: &str = "examples/cluster/groups.json";
const NOW: &str = "--now=2026-01-05T12:00:00Z";

fn utf16(text: &str) -> Vec<u8> {
    let units = [0xfeff].into_iter().chain(text.encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

fn typed_lists(list: &Value) -> String {
    let one = |item: &Value| {
        let mut item = item.as_object().unwrap().clone();
        let kind = format!("{}List", item.remove("kind").unwrap().as_str().unwrap());
        let version = item.remove("apiVersion");
        json!({"apiVersion": version, "kind": kind, "items": [item]}).to_string()
    };
    list["items"].as_array().unwrap().iter().map(one).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_plan() {
    let scratch = Scratch::new();
    let yaml = read("examples/cluster/kubernetes.yaml");
    let pretty = format!("{:#}", example());
    let empty = json!({"apiVersion": "v1", "kind": "List", "items": null});
    let unknown = json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": 7});
    let unknown_field = pretty.replace("\"spec\": {", "\"spec\": {\"new\": [1],");
    let forms = [
        (
            "bom-crlf",
            format!("\u{feff}{yaml}").replace('\n', "\r\n").into(),
        ),
        ("utf16", utf16(&pretty.replace('\n', "\r\n"))),
        ("typed-lists", typed_lists(&example()).into()),
        (
            "unknowns",
            format!("{empty}{unknown_field}{unknown}").into(),
        ),
    ];
    let expected = json(&["plan", EXAMPLE, NOW]);
    for (name, bytes) in forms {
        let plan = json(&["plan", &scratch.file(name, bytes), GROUPS, NOW]);
        assert_eq!(plan, expected, "{name}");
    }
    let mut piped = ebbtide(&["plan", "-", GROUPS, NOW, "-o", "json"]);
    let (plan, _) = finish(
        piped.stdin(File::open(scratch.file("json", pretty)).unwrap()),
        0,
    );
    assert_eq!(serde_json::from_str::<Value>(&plan).unwrap(), expected);
}

#[test]
fn bad_input_gets_one_message_with_the_file_the_place_and_the_cause() {
    let scratch = Scratch::new();
    let pretty = format!("{:#}", example());
    let groups = read(GROUPS).replace("\"MinSize\": 2", "\"MinSize\": \"two\"");
    let table =
        "NAME    STATUS   ROLES    AGE   VERSION\nweb-1   Ready    <none>   9d    v1.34.3\n";
    for (name, content, parts) in [
        ("cut.json", &pretty[..pretty.len() / 2], &["line"][..]),
        (
            "quantity.json",
            &pretty.replace("700m", "lots"),
            &["cart", "cpu", "lots"],
        ),
        ("table.txt", table, &["-o json"]),
        (
            "groups.json",
            &format!("{pretty}{groups}"),
            &["[1].MinSize"],
        ),
        ("empty.json", "", &[]),
    ] {
        let message = refusal(&["plan", &scratch.file(name, content)]);
        assert_eq!(message.lines().count(), 1, "{message}");
        assert_has(&message, &[name]);
        assert_has(&message, parts);
    }
    assert_has(&refusal(&["plan", "absent.json"]), &["absent.json"]);
}

#[test]
fn an_unreachable_cluster_is_named() {
    let address = format!("127.0.0.1:{}", ebbtide_e2e::free_port());
    for command in ["plan", "snapshot", "doctor"] {
        let message = refusal(&[command, &format!("--kubernetes=http://{address}")]);
        assert_eq!(message.lines().count(), 1, "{message}");
        assert_has(&message, &[&address, "refused"]);
    }
}

#[test]
fn without_groups_it_says_what_it_assumed() {
    let plan = json(&[
        "plan",
        "examples/cluster/kubernetes.yaml",
        "--nodes=1:2:web",
    ]);
    assert_has(&plan["warnings"].to_string(), &["inferred", "--nodes"]);
}
