//! However a cluster was saved, it reads the same.

use std::cell::Cell;
use std::fs;

use ebbtide_kubernetes::dump::{self, Options};
use serde_json::{Value, json};

use crate::{CLUSTER, read, yaml};

fn items() -> Vec<Value> {
    yaml(CLUSTER)["items"].as_array().unwrap().clone()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn joined(separator: &str, each: impl Fn(Value) -> String) -> String {
    let parts: Vec<_> = items().into_iter().map(each).collect();
    parts.join(separator)
}

/// Keys are sorted, so the list's kind comes after its items.
fn typed_list(mut item: Value) -> Value {
    let fields = item.as_object_mut().unwrap();
    let (version, kind) = (fields.remove("apiVersion"), fields.remove("kind").unwrap());
    let kind = format!("{}List", kind.as_str().unwrap());
    json!({"apiVersion": version, "items": [item], "kind": kind})
}

#[test]
fn every_encoding_and_layout_gives_the_same_cluster() {
    let expected = read(CLUSTER);
    assert_eq!(
        (expected.cluster.nodes.len(), expected.cluster.pods.len()),
        (1, 2)
    );
    let pretty = format!("{:#}\n", yaml(CLUSTER));
    let to_yaml = |value: Value| serde_saphyr::to_string(&value).unwrap();
    let kind_first = |item| {
        let list = typed_list(item);
        format!(
            r#"{{"kind": {}, "items": {}}}"#,
            list["kind"], list["items"]
        )
    };
    let layouts = [
        CLUSTER.to_owned(),
        pretty.clone(),
        pretty.repeat(2),
        json!(items()).to_string(),
        json!([{"kind": "List", "items": [yaml(CLUSTER), null]}]).to_string(),
        joined("", |item| item.to_string()),
        joined("\n\u{feff}", |item| item.to_string()),
        joined("\n---\n", |item| item.to_string()),
        joined("\n", |item| typed_list(item).to_string()),
        joined("\n", kind_first),
        joined("---\n---\n", to_yaml),
        joined("---\n", |item| to_yaml(typed_list(item))),
    ];
    for text in layouts {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for bytes in [
            text.clone().into_bytes(),
            windows.clone().into_bytes(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(&text, u16::to_le_bytes),
        ] {
            let dump = read(bytes);
            assert_eq!(dump.cluster, expected.cluster, "{text}");
            assert_eq!(dump.warnings, expected.warnings, "{text}");
        }
    }
}

#[test]
fn nulls_and_unknown_kinds_and_fields_change_nothing() {
    let mut noisy = items();
    for item in &mut noisy {
        item["future"] = json!({"items": [1, 2.5e3], "kind": 7});
        item["metadata"]["deletionTimestamp"] = Value::Null;
        item["metadata"]["uid"] = Value::Null;
    }
    noisy.extend([
        json!({"apiVersion": "longhorn.io/v1", "kind": "Node", "metadata": {"name": "x"}, "spec": 1}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "x"}}),
        json!({"apiVersion": "v1", "kind": "PodList", "items": null}),
    ]);
    let noisy = json!(noisy);
    for text in [noisy.to_string(), serde_saphyr::to_string(&noisy).unwrap()] {
        assert_eq!(read(text).cluster, read(CLUSTER).cluster);
    }
}

#[test]
fn a_long_list_survives_every_window_boundary_and_the_wait_for_its_kind() {
    let pod = |n: usize| {
        let resources = json!({"requests": {"cpu": 0.001}});
        let spec = json!({"containers": [{"resources": resources}], "padding": "é".repeat(n)});
        json!({"metadata": {"name": format!("p{n}")}, "spec": spec, "weight": -1.5e-30})
    };
    let pods: Vec<_> = (0..3200).map(pod).collect();
    let text = json!([items()[0], {"items": pods, "kind": "PodList"}]).to_string();
    let seen = Cell::new(0);
    let progress = &|bytes| seen.set(seen.get() + bytes);
    let options = Options {
        progress,
        ..Options::default()
    };
    let pods = dump::read_from("input", text.as_bytes(), &options)
        .unwrap()
        .cluster
        .pods;
    assert_eq!(
        pods.iter().map(|p| p.spec.requests.cpu_millis).sum::<i64>(),
        3200
    );
    assert_eq!(seen.get(), text.len() as u64);
}

#[test]
fn folders_and_aws_documents() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("aws")).unwrap();
    fs::write(path("cluster.YML"), CLUSTER).unwrap();
    fs::write(path("aws/groups.json"), r#"{"AutoScalingGroups": []}"#).unwrap();
    fs::write(path("notes.txt"), "not read").unwrap();
    fs::write(path("._cluster.json"), "not read").unwrap();
    std::os::unix::fs::symlink(folder.path(), path("loop")).unwrap();

    let paths = [
        path("aws/groups.json"),
        path("aws"),
        folder.path().to_owned(),
    ];
    let dump = dump::read(&paths, &Options::default()).unwrap();
    assert_eq!(dump.cluster, read(CLUSTER).cluster);
    assert_eq!(dump.documents.len(), 1);
    assert!(dump.documents[0].file.ends_with("groups.json"));
    assert_eq!(dump::total_bytes(&paths), Some(CLUSTER.len() as u64 + 25));
}

#[test]
fn absent_kinds_are_reported_where_they_matter() {
    let only = |kinds: &[&str]| {
        let mut items = items();
        items.retain(|item| kinds.iter().any(|kind| item["kind"] == *kind));
        json!(items).to_string()
    };
    let absent = |text: String| {
        let warnings = read(text).warnings.into_iter();
        Vec::from_iter(warnings.map(|w| w.split(' ').nth(1).unwrap().to_owned()))
    };
    assert_eq!(absent(only(&["Node"])), ["Pod", "PodDisruptionBudget"]);
    assert_eq!(
        absent(only(&["Node", "Pod"])),
        [
            "PodDisruptionBudget",
            "ReplicaSet",
            "PersistentVolumeClaim",
            "CSINode"
        ]
    );
    let none = r#"{"kind": "PodDisruptionBudgetList", "items": []}"#;
    assert_eq!(absent(only(&["Node"]) + none), ["Pod"]);
    assert!(
        read(only(&["Node"]))
            .cluster
            .unknown_kinds
            .contains("ReplicaSet")
    );
}

#[test]
fn a_budget_without_a_status_gets_one_but_a_stated_one_stands() {
    let with_status = |status: Value| {
        let mut items = items();
        let budget = items
            .iter_mut()
            .find(|i| i["kind"] == "PodDisruptionBudget");
        budget.unwrap()["status"] = status;
        let dump = read(json!(items).to_string());
        (
            dump.cluster.budgets[0].disruptions_allowed,
            dump.warnings.len(),
        )
    };
    // Two of three replicas run, and 50% rounds up to two that may be down.
    assert_eq!(with_status(Value::Null), (1, 1));
    assert_eq!(
        with_status(json!({"disruptionsAllowed": 0, "expectedPods": 0})),
        (1, 1)
    );
    assert_eq!(with_status(json!({"disruptionsAllowed": 0})), (0, 0));
}

#[test]
fn of_two_different_copies_the_last_counts_with_a_warning() {
    let dump = read(format!("{CLUSTER}---\n{}", CLUSTER.replace("3920m", "1")));
    assert_eq!(dump.cluster.nodes[0].allocatable.cpu_millis, 1000);
    assert!(dump.warnings[0].contains("1 object came more than once"));
    assert!(dump.warnings[0].contains("Node/n1"));
}

#[test]
fn a_legacy_code_page_spoils_only_the_text_it_is_in() {
    for text in [CLUSTER.to_owned(), yaml(CLUSTER).to_string()] {
        let latin_1: Vec<u8> = text.chars().map(|c| c as u8).collect();
        assert_eq!(read(latin_1).cluster.pods, read(CLUSTER).cluster.pods);
    }
}
