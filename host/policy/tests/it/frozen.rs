//! A component built against the first WIT must load and decide for ever.

use std::sync::Arc;

use ebbtide_model::pod::{LocalVolume, LocalVolumeKind, SpreadConstraint};
use ebbtide_model::policy::{Facts, Policy, SoftTaintOffer, TrialMove, Verdict};
use ebbtide_model::{Labels, NodeId, PodId, Taint, Timestamp};
use ebbtide_policy::{Component, Mode, Plugin, PolicySet, Role};
use serde_json::json;

use crate::assert_says;
use crate::cluster::{NOW, facts};
use crate::defaults::offer;

fn probe(panic: bool) -> PolicySet {
    let component = Component::new(include_bytes!("../fixtures/probe-0.1.0.wasm")).unwrap();
    assert_eq!(
        (component.roles(), component.api_version()),
        (&Role::ALL[..], "0.1.0")
    );
    assert_eq!(component.metadata().settings[0].name, "panic");
    let settings = json!({"panic": panic});
    PolicySet::new(vec![
        Plugin::new(
            "probe",
            component,
            Mode::Enforce,
            settings.as_object().unwrap(),
        )
        .unwrap(),
    ])
}

/// With something in every field that a plugin can read.
fn detailed() -> Arc<Facts> {
    let map = |key, value| Labels::from_iter([(key, value)]);
    let mut facts = facts(3, 1, |pod| {
        (pod.labels, pod.annotations) = (map("app", "web"), map("note", "größe"));
        let spec = Arc::make_mut(&mut pod.spec);
        spec.priority = -5;
        spec.requests.cpu_millis = 250;
        spec.requests.set("nvidia.com/gpu", 1);
        spec.local_volumes = vec![LocalVolume {
            name: "logs".into(),
            kind: LocalVolumeKind::HostPath,
        }];
        spec.spread = vec![SpreadConstraint {
            topology_key: "rack".into(),
            max_skew: 2,
            min_domains: 1,
            selector: None,
            honors_affinity: false,
            honors_taints: true,
        }];
    });
    let cluster = Arc::make_mut(&mut facts.cluster);
    cluster.namespaces = Arc::new([("default".into(), map("team", "shop"))].into());
    let node = Arc::make_mut(&mut cluster.nodes[2]);
    (node.labels, node.taints) = (map("rack", "r1"), vec![Taint::soft(NOW)]);
    node.allocatable.memory_bytes = 1 << 33;
    Arc::make_mut(&mut facts.groups)[0].tags = map("env", "prod");
    facts.nodes[2].requested.cpu_millis = 300;
    facts.nodes[2].unneeded_since = Some(Timestamp::constant(40, 0));
    facts.group_facts[0].removals = vec![Timestamp::constant(50, 0)];
    facts.last_progress = Some(Timestamp::constant(60, 0));
    facts.budget_spent_by_us[0] = 4;
    Arc::new(facts)
}

#[test]
fn it_sees_what_it_always_saw() {
    let opinions = probe(false).begin(detailed()).judge_node(NodeId(2));
    let seen: Vec<String> = opinions
        .into_iter()
        .map(|opinion| opinion.reason.unwrap().message)
        .collect();
    assert_eq!(
        seen,
        include_str!("../fixtures/probe-0.1.0.txt")
            .lines()
            .collect::<Vec<_>>()
    );
}

#[test]
fn its_answers_mean_what_they_always_meant() {
    let set = probe(false);
    let mut session = set.begin(detailed());

    let selection = session.select(&[0, 1, 2].map(NodeId));
    assert_eq!(selection.candidates, [NodeId(2), NodeId(1)]);
    assert_eq!(selection.left_out[0].1.object, "Node/n0");
    let quota = &selection.quotas[0];
    assert_eq!(
        (quota.allowance, quota.costs[1], &*quota.reason.object),
        (3, (NodeId(1), 2), "Plugin/probe")
    );

    let step = TrialMove {
        pod: PodId(1),
        to: NodeId(0),
        paused_by: Some(0),
    };
    let opinions = session.judge_moves(NodeId(2), &[step]);
    let verdicts: Vec<_> = opinions
        .iter()
        .map(|opinion| (opinion.verdict, opinion.lasting))
        .collect();
    assert_eq!(
        verdicts,
        [
            (Verdict::Allow, false),
            (Verdict::Wait, false),
            (Verdict::Block, true)
        ]
    );
    let reasons: Vec<_> = opinions
        .into_iter()
        .filter_map(|opinion| opinion.reason)
        .collect();
    assert_eq!(
        [&reasons[0].object, &reasons[1].object],
        ["Group/web", "ReplicaSet/default/web"]
    );
    assert_eq!(
        reasons[0].message,
        "PodMove { pod: 1, to: 0, paused-by: Some(0) }"
    );

    let waiting = SoftTaintOffer {
        waiting: true,
        tainted_since: Some(Timestamp::MAX),
        ..offer(2)
    };
    assert_eq!(session.soft_taints(&[offer(1), waiting]), [NodeId(2)]);
}

#[test]
fn its_panic_is_reported_in_its_own_words() {
    let opinions = probe(true).begin(detailed()).judge_node(NodeId(1));
    let message = &opinions[0].reason.as_ref().unwrap().message;
    assert_says(
        message,
        "trapped: panicked at plugins/builtin/probe/src/lib.rs:",
    );
    assert_says(message, "asked about n1");
}
