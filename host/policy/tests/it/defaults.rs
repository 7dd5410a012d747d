//! The committed components, through the real sandbox.

use std::sync::Arc;

use ebbtide_model::pod::{LocalVolume, LocalVolumeKind, SpreadConstraint};
use ebbtide_model::policy::{Facts, Policy, Ruling, SoftTaintOffer, TrialMove};
use ebbtide_model::{NodeId, PodId};
use ebbtide_policy::{PolicySet, builtin};

use crate::assert_says;
use crate::cluster::{NOW, facts, three_nodes};

/// Why each node is kept, as `plugin Code object`; empty where it may be drained.
pub fn kept(policy: &dyn Policy, facts: Facts) -> Vec<String> {
    let nodes = facts.cluster.node_ids();
    let mut session = policy.begin(Arc::new(facts));
    let why = |node| {
        let reasons = Ruling::combine(session.judge_node(node)).keep;
        let short = reasons
            .iter()
            .map(|r| format!("{} {} {}", r.plugin, r.code, r.object));
        short.collect::<Vec<_>>().join("; ")
    };
    nodes.map(why).collect()
}

pub const PINNED: &str = "safe-to-evict NotSafeToEvict Pod/default/n1-0";

pub fn offer(node: u32) -> SoftTaintOffer {
    SoftTaintOffer {
        node: NodeId(node),
        waiting: false,
        unneeded_since: NOW,
        tainted_since: None,
    }
}

#[test]
fn reasons_name_the_plugin_and_the_object_to_blame() {
    let defaults = PolicySet::defaults().unwrap();
    assert_eq!(kept(&defaults, three_nodes()), ["", PINNED, ""]);
    assert_eq!(
        kept(&defaults, facts(1, 1, |pod| pod.owner = None)),
        ["workload NotReplicated Pod/default/n0-0"]
    );

    let mut spent = facts(1, 2, |_| {});
    Arc::make_mut(&mut Arc::make_mut(&mut spent.cluster).budgets[0]).disruptions_allowed = 0;
    assert_eq!(
        kept(&defaults, spent),
        ["pdb NotEnoughPdb PodDisruptionBudget/default/web"]
    );
}

#[test]
fn the_host_has_no_rule_of_its_own() {
    assert_eq!(
        kept(&PolicySet::new(Vec::new()), three_nodes()),
        ["", "", ""]
    );
}

#[test]
fn flags_reach_the_plugins() {
    let defaults = PolicySet::defaults().unwrap();
    let volume = LocalVolume {
        name: "tmp".into(),
        kind: LocalVolumeKind::DiskEmptyDir,
    };
    let with_volume = || {
        facts(1, 1, |pod| {
            Arc::make_mut(&mut pod.spec).local_volumes = vec![volume.clone()]
        })
    };
    assert_eq!(
        kept(&defaults, with_volume()),
        ["workload LocalStorageRequested Pod/default/n0-0"]
    );

    let mut lenient = with_volume();
    Arc::make_mut(&mut lenient.settings)
        .rules
        .skip_nodes_with_local_storage = false;
    assert_eq!(kept(&defaults, lenient), [""]);
}

#[test]
fn selection_follows_the_groups_threshold_and_zones() {
    let mut facts = facts(5, 1, |_| {});
    Arc::make_mut(&mut facts.groups)[0]
        .options
        .utilization_threshold = Some(0.7);
    facts.nodes[0].utilization = 0.7;
    facts.nodes[2].utilization = 0.6;
    let nodes: Vec<NodeId> = facts.cluster.node_ids().collect();

    let selection = PolicySet::defaults()
        .unwrap()
        .begin(Arc::new(facts))
        .select(&nodes);
    assert_eq!(selection.candidates, [2, 1, 4, 3].map(NodeId));
    assert_says(&selection.left_out[0].1.message, "below 70%");
}

#[test]
fn a_pause_is_judged_by_its_constraint_and_budget() {
    let constraint = SpreadConstraint {
        topology_key: "rack".into(),
        max_skew: 2,
        min_domains: 1,
        selector: None,
        honors_affinity: true,
        honors_taints: false,
    };
    let facts = facts(2, 2, |pod| {
        Arc::make_mut(&mut pod.spec).spread = vec![constraint.clone()]
    });
    let moves = [0, 2].map(|pod| TrialMove {
        pod: PodId(pod),
        to: NodeId(1),
        paused_by: Some(0),
    });
    let defaults = PolicySet::defaults().unwrap();
    let mut session = defaults.begin(Arc::new(facts));
    assert_eq!(session.judge_moves(NodeId(0), &moves[..1]), []);
    let ruling = Ruling::combine(session.judge_moves(NodeId(0), &moves));
    assert_says(
        &ruling.keep[0].message,
        "rack (maxSkew 2) would leave 2 pods Pending",
    );
    assert!(!ruling.lasting);
}

#[test]
fn the_same_loop_burns_the_same_fuel() {
    let defaults = PolicySet::defaults().unwrap();
    let run = || {
        let mut session = defaults.begin(Arc::new(three_nodes()));
        session.select(&[NodeId(0)]);
        session.judge_node(NodeId(1));
        assert_eq!(session.soft_taints(&[offer(0)]), [NodeId(0)]);
        let reports = session.finish().into_iter();
        reports
            .map(|report| (report.name, report.fuel, report.failure))
            .collect::<Vec<_>>()
    };
    let first = run();
    assert_eq!(first, run());
    assert!(first.iter().map(|report| &report.0).eq(&builtin::DEFAULTS));
    assert!(
        first
            .iter()
            .all(|(_, fuel, failure)| *fuel > 0 && failure.is_none()),
        "{first:?}"
    );
}

#[test]
fn components_name_no_folder_of_the_machine_that_built_them() {
    for name in builtin::names() {
        let text = String::from_utf8_lossy(builtin::bytes(name).unwrap());
        for folder in [".cargo/", ".rustup/", "/home/", "/Users/", "registry/src"] {
            assert!(!text.contains(folder), "{name} contains {folder}");
        }
    }
}
