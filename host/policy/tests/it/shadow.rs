//! A shadow plugin changes nothing, and says where it would have.

use std::sync::Arc;

use ebbtide_model::NodeId;
use ebbtide_model::policy::{PluginReport, Policy, Ruling};
use ebbtide_policy::{Mode, PolicySet, builtin};

use crate::cluster::three_nodes;
use crate::defaults::offer;
use crate::sandbox::beside_defaults;
use crate::{assert_says, config_maps, guest, policy};

/// One loop in which `n0` can go, `n1` is pinned and `n2` is busy, whatever the shadow says.
fn report(set: &PolicySet) -> PluginReport {
    let mut facts = three_nodes();
    facts.nodes[2].utilization = 0.9;
    let nodes = [0, 1, 2].map(NodeId);
    let mut session = set.begin(Arc::new(facts));

    assert_eq!(
        nodes.map(|node| Ruling::combine(session.judge_node(node)).keep.len()),
        [0, 1, 0]
    );
    assert_eq!(session.select(&nodes).candidates, nodes[..2]);
    assert_eq!(session.soft_taints(&[offer(0)]), [NodeId(0)]);
    session
        .finish()
        .into_iter()
        .find(|report| report.shadow)
        .unwrap()
}

fn differences(set: &PolicySet) -> Vec<String> {
    let found = report(set).differences.into_iter();
    found
        .map(|difference| format!("{}: {}", difference.node, difference.message))
        .collect()
}

fn replacing(name: &str, component: &[u8]) -> PolicySet {
    let entry = format!("plugins: [{{name: {name}, source: 'configmap:new.wasm', mode: shadow}}]");
    policy(
        &entry,
        &config_maps(&[("ebbtide-policy", "new.wasm", component)]),
    )
    .unwrap()
}

#[test]
fn only_nodes_whose_fate_would_change_are_reported() {
    let set = beside_defaults(&guest::drainability(guest::KEEP_ALL), Mode::Shadow);
    assert_eq!(
        differences(&set),
        ["n0: would keep the node (Kept on Node/n0): as told"]
    );
    let set = policy(
        "plugins: [{name: pace, mode: shadow, settings: {minAge: 99999d}}]",
        &config_maps(&[]),
    )
    .unwrap();
    let [only] = &differences(&set)[..] else {
        panic!("n1 is pinned, and n2 busy")
    };
    assert_says(only, "n0: would keep the node");
    let set = beside_defaults(&guest::soft_taint(""), Mode::Shadow);
    assert_eq!(differences(&set), ["n0: would not soft-taint the node"]);
}

#[test]
fn a_failure_is_reported_and_keeps_nothing() {
    for guest in [guest::drainability, guest::selection, guest::soft_taint] {
        let report = report(&beside_defaults(&guest("unreachable"), Mode::Shadow));
        assert_eq!(
            (report.failure.unwrap().kind.as_str(), report.differences),
            ("trap", vec![])
        );
    }
}

#[test]
fn under_a_defaults_name_it_is_compared_as_the_replacement() {
    let set = replacing("safe-to-evict", &guest::drainability(""));
    assert_eq!(
        differences(&set),
        ["n1: would lift NotSafeToEvict on Pod/default/n1-0"]
    );
    let set = replacing("utilization", &guest::selection(&guest::naming(&[0, 1, 2])));
    assert_eq!(differences(&set), ["n2: would make the node a candidate"]);
    for name in builtin::DEFAULTS {
        assert_eq!(
            differences(&replacing(name, builtin::bytes(name).unwrap())),
            [""; 0],
            "{name}"
        );
    }
}
