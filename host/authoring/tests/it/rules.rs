//! Each opt-in plugin's built component: its sample policy under `tests/rules`' cases, and its
//! examples in the manual.

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Loader, PolicyFile};

use crate::*;

fn check(name: &str) {
    passes(&[
        "test",
        &text(in_repository(&format!(
            "host/authoring/tests/rules/{name}.yaml"
        ))),
    ]);

    let manual = std::fs::read_to_string(in_repository("docs/rules.md")).unwrap();
    let (_, section) = manual.split_once(&format!("\n## {name}\n")).unwrap();
    let example = section
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("yaml")
        .unwrap();
    let file =
        PolicyFile::parse(format!("apiVersion: ebbtide.io/v1\nkind: Policy{example}").as_bytes())
            .unwrap();
    assert_eq!(file.plugins[0].name, name);
    Loader::new(&ConfigMaps::new()).build(&file, None).unwrap();
}

#[test]
fn cel() {
    check("cel");
}

#[test]
fn maintenance_window() {
    check("maintenance-window");
}

#[test]
fn headroom() {
    check("headroom");
}

#[test]
fn pace() {
    check("pace");
}
