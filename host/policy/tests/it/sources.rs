//! Components from ConfigMaps and files.

use std::fs;
use std::io::Write;

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Component, PolicySet, limits};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::cluster::three_nodes;
use crate::defaults::kept;
use crate::{HEADER, assert_says, config_maps, guest, policy};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn entry(source: &str, rest: &str) -> String {
    format!("plugins:\n- name: mine\n  source: {source}\n  {rest}\n")
}

#[track_caller]
pub fn assert_in_force(set: &PolicySet) {
    assert_eq!(kept(set, three_nodes())[0], "mine Kept Node/n0");
}

#[test]
fn from_config_maps_plain_or_gzipped_and_pinned() {
    let wasm = guest::drainability(guest::KEEP_ALL);
    let maps = config_maps(&[
        ("ebbtide-policy", "a.wasm", &wasm),
        ("rules", "b.wasm.gz", &gzip(&wasm)),
    ]);
    let digest = Component::new(&wasm).unwrap().digest().to_owned();
    for source in ["configmap:a.wasm", "configmap:rules/b.wasm.gz"] {
        for pin in [
            String::new(),
            format!("sha256: {digest}"),
            format!("sha256: '{}'", digest[7..].to_uppercase()),
        ] {
            assert_in_force(&policy(&entry(source, &pin), &maps).unwrap());
        }
        let wrong = policy(
            &entry(source, &format!("sha256: {}", "0".repeat(64))),
            &maps,
        );
        assert_says(
            &wrong.unwrap_err(),
            &format!("the component's digest is {digest}"),
        );
    }
}

#[test]
fn what_cannot_be_fetched_is_named() {
    let bomb = gzip(&[0; 1 << 20]).repeat(limits::COMPONENT_BYTES / (1 << 20) + 1);
    let cut = &gzip(&guest::drainability(""))[..200];
    let maps = config_maps(&[
        ("rules", "bomb.gz", &bomb),
        ("rules", "cut.gz", cut),
        ("rules", "keep.wasm", b""),
    ]);
    for (source, message) in [
        (
            "configmap:rule/a",
            "plugin mine: configmap:rule/a: there is no ConfigMap rule",
        ),
        ("configmap:rules/keep", "did you mean `keep.wasm`?"),
        ("configmap:rules/bomb.gz", "larger than the limit"),
        ("configmap:rules/cut.gz", "cannot unzip it"),
        ("file:a.wasm", "needs an absolute path"),
    ] {
        assert_says(&policy(&entry(source, ""), &maps).unwrap_err(), message);
    }
}

#[test]
fn a_file_is_found_beside_its_policy() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("policy.yaml");
    fs::write(&path, HEADER.to_owned() + &entry("file:my rule.wasm", "")).unwrap();
    let load = || PolicySet::load(Some(&path), &ConfigMaps::new());
    assert_says(
        &load().unwrap_err().to_string(),
        "policy.yaml: plugin mine: file:my rule.wasm: ",
    );

    fs::write(
        folder.path().join("my rule.wasm"),
        guest::drainability(guest::KEEP_ALL),
    )
    .unwrap();
    assert_in_force(&load().unwrap());
}

#[test]
fn a_policy_under_the_wrong_key_is_not_taken_for_none() {
    let load = |key| {
        PolicySet::load(
            None,
            &config_maps(&[("ebbtide-policy", key, HEADER.as_bytes())]),
        )
    };
    assert_says(
        &load("policy.yml").unwrap_err().to_string(),
        "must be under `policy.yaml`",
    );
    assert_eq!(load("unused.wasm").unwrap().plugins().len(), 6);
}
