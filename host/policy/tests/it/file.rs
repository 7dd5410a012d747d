//! The policy file's format.

use std::path::Path;

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Plugin, PolicyFile, limits};

use crate::{HEADER, assert_says, policy};

fn names(body: &str) -> Vec<String> {
    let set = policy(body, &ConfigMaps::new()).unwrap();
    set.plugins()
        .iter()
        .map(Plugin::name)
        .map(Into::into)
        .collect()
}

#[test]
fn entries_add_to_the_defaults_or_replace_them_in_place() {
    assert_eq!(
        names("disable:\nplugins:\n"),
        ebbtide_policy::builtin::DEFAULTS
    );
    let body = "disable: [workload, soft-taint]
plugins:
  - {name: again, source: 'builtin:pdb'}
  - {name: topology-spread, settings: {pause: never}}
  - name: safe-to-evict
    settings:";
    assert_eq!(
        names(body),
        [
            "safe-to-evict",
            "pdb",
            "topology-spread",
            "utilization",
            "again"
        ]
    );
}

#[test]
fn mistakes_are_named_with_a_way_out() {
    for (body, message) in [
        (
            "plugin: []",
            "line 3: unknown key `plugin`; did you mean `plugins`?",
        ),
        (
            "plugins:\n- name: pdb\n  setings: {}",
            "line 5: unknown key `setings`; did you mean `settings`?",
        ),
        (
            "zzz: 1",
            "expected one of apiVersion, kind, disable, plugins",
        ),
        (
            "disable: [work-load]",
            "`work-load` is not a default plugin; did you mean `workload`?",
        ),
        ("disable: []\ndisable: [pdb]", "duplicate"),
        ("---\ndisable: [pdb]", "document"),
        (
            "plugins: [{name: pdb}, {name: pdb}]",
            "plugins[1]: the name `pdb` is already taken",
        ),
        (
            "plugins: [{name: a b}]",
            "plugins[0]: name: `a b` will not do",
        ),
        (
            "plugins: [{name: utilisation}]",
            "no plugin `utilisation` is built in; did you mean `utilization`?",
        ),
        (
            "plugins: [{name: a, source: a.wasm}]",
            "`a.wasm` is not a source; use builtin:NAME",
        ),
        ("plugins: [{name: pdb, mode: shadw}]", "shadow"),
        (
            "plugins: [{name: pdb, sha256: abc}]",
            "expected 64 hexadecimal digits",
        ),
        (
            "plugins: [{name: a, source: 'oci://127.0.0.1/a:v1'}]",
            "a tag can be moved; add `sha256`",
        ),
        (
            "plugins: [{name: pdb, settings: {a: 1}}]",
            "plugin pdb: settings: this plugin has no settings",
        ),
        (
            "plugins: [{name: soft-taint, settings: {maxage: 1h}}]",
            "did you mean `maxAge`?",
        ),
        (
            "plugins: [{name: soft-taint, settings: {maxAge: soon}}]",
            "`soon` is not a duration",
        ),
    ] {
        assert_says(&policy(body, &ConfigMaps::new()).unwrap_err(), message);
    }
}

#[test]
fn other_documents_are_refused() {
    let nested = format!("{HEADER}plugins: {}", "[".repeat(100_000));
    for (text, message) in [
        ("", "it is empty"),
        ("# nothing yet\n", "it is empty"),
        ("disable: []", "apiVersion"),
        (
            "apiVersion: v1\nkind: ConfigMap\ndata: {}",
            "this is a ConfigMap of v1",
        ),
        (
            "apiVersion: ebbtide.io/v2\nkind: Policy",
            "expected `apiVersion: ebbtide.io/v1`",
        ),
        ("\0asm", "not text"),
        (&nested, "line 3"),
        (
            &"#".repeat(limits::POLICY_FILE_BYTES + 1),
            "larger than the limit",
        ),
    ] {
        assert_says(
            &PolicyFile::parse(text.as_bytes()).unwrap_err().to_string(),
            message,
        );
    }
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let text = format!(
        "{HEADER}plugins:\n- name: a\n  settings:\n    rule: |\n      größe\n      x\n    country: no\n"
    );
    let plain = PolicyFile::parse(text.as_bytes()).unwrap();
    assert_eq!(plain.plugins[0].settings["country"], "no");

    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 =
        |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in [
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(PolicyFile::parse(&bytes).unwrap(), plain);
    }
}

#[test]
fn the_committed_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/policy.schema.json");
    let schema = PolicyFile::json_schema();
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(&path, format!("{schema:#}\n")).unwrap();
    }
    let committed: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(
        committed, schema,
        "run this test with UPDATE_EXPECT=1 and commit the result"
    );
}
