//! Generated scenarios, and the promises that make them worth running.

use ebbtide_simulator::report::Rule;
use ebbtide_simulator::{Report, Scenario, sweep};

use crate::support::{attempt, checked, deployment, policy, scenario, story};

const QUICK_BATCH: u64 = 40;

#[test]
fn a_quick_batch_of_seeds_passes() {
    let settings =
        |flags: &[String]| ebbtide_flags::settings_from(flags).map_err(|e| e.to_string());
    let found = sweep(0..QUICK_BATCH, &settings, policy(), &|_| {}).unwrap();
    let failures: Vec<_> = found.failures.iter().map(|f| f.message.as_str()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(found.seeds, QUICK_BATCH);
    assert!(
        found.totals.scale_ups > 0 && found.totals.evictions > 0 && !found.unavoidable.is_empty()
    );
}

/// A generated scenario as `--print` gave it, since a seed means another one when the generator changes.
fn saved(seed: u64) -> Report {
    let file = format!("{}/tests/seeds/{seed}.yaml", env!("CARGO_MANIFEST_DIR"));
    attempt(&Scenario::from_path(file.as_ref()).unwrap())
}

/// Each takes a path that fewer than one seed in a thousand does. Its story must tell of
/// these things in this order, or it no longer takes that path.
#[test]
fn saved_seeds_take_their_rare_turns_and_pass() {
    let turns: &[(u64, &[&str])] = &[
        (2194, &["grew birch", "terminated birch", "grew birch"]),
        (5422, &["Unprotect alder", "someone protects alder-3"]),
        (
            6252,
            &[
                "no valid policy",
                "deletes the Node alder-2",
                "released alder-2",
            ],
        ),
        (
            9390,
            &["alder is not managed", "released 6 instances of alder"],
        ),
        (
            9703,
            &[
                "HardTaint alder-2",
                "deletes the Node alder-2",
                "now leading",
            ],
        ),
        (109300, &["terminated birch-2", "watches are down"]),
        (
            109551,
            &[
                "every call about alder fails",
                "draining 1 pod from birch-3",
            ],
        ),
        (118451, &["web-1 from alder-12", "terminated alder-12"]),
        (302852, &["api scales to 2 pods", "terminated alder-3"]),
        (307501, &["late375 lands on alder-3", "keeping alder-3"]),
        (
            312927,
            &["grew alder from 2 to 7", "grew birch from 5 to 6"],
        ),
        (
            409371,
            &[
                "protected alder-3",
                "web scales to 4",
                "worker-1 from alder-1",
            ],
        ),
        (412406, &["grew alder from 3 to 8", "terminated alder-11"]),
        (
            413276,
            &[
                "terminated alder-5",
                "grew alder from 3 to 4",
                "terminated alder-6",
            ],
        ),
        (414248, &["keeping birch-3", "keeping birch-6"]),
        (
            418156,
            &["protected alder-6", "protected alder-7", "released alder-8"],
        ),
        (
            426636,
            &[
                "denied autoscaling:DescribeAutoScalingGroups",
                "birch is not managed",
            ],
        ),
        (
            428223,
            &["web-p29 from birch-2", "draining 1 pod from birch-4"],
        ),
        (
            502088,
            &["lowered alder", "SetDesiredCapacity: NoReply", "is frozen"],
        ),
        (
            504802,
            &[
                "someone cordons",
                "someone protects",
                "InAutoScalingGroup: Throttling",
            ],
        ),
        (
            509328,
            &[
                "grew alder from 2 to 6",
                "keeping alder-1",
                "now that it is empty",
            ],
        ),
        (
            509474,
            &[
                "suspends Launch on birch",
                "topology spread would be skewed",
            ],
        ),
        (705605, &["found it no other node", "terminated alder-8"]),
        (706613, &["pods from alder-11", "terminated alder-11"]),
        (
            829337,
            &["SetDesiredCapacity alder 8", "lowered alder from 8"],
        ),
        (833601, &["grew alder from 3 to 4", "terminated alder-1"]),
    ];
    for &(seed, turn) in turns {
        let report = saved(seed);
        assert_eq!(report.failure(), None);
        let story = story(&report);
        let mut lines = story.lines();
        for words in turn {
            assert!(
                lines.any(|line| line.contains(words)),
                "{seed} lacks {words:?}:\n{story}"
            );
        }
    }
}

#[test]
fn expendable_pods_that_share_a_budget_and_have_nowhere_to_go_keep_their_node() {
    let report = saved(7381);
    assert_eq!(report.failure(), None);
    let nodes = &report.last_loop.unwrap().plan.nodes;
    let mut reasons = nodes.iter().flat_map(|node| &node.reasons);
    assert!(reasons.any(|reason| reason.message.contains("expendable pods here at once")));
}

#[test]
fn a_seed_replays_exactly_and_so_does_its_printed_scenario() {
    let json = |scenario: &Scenario| {
        let mut report = attempt(scenario);
        report.seed = None;
        serde_json::to_string(&report).unwrap()
    };
    let mut reports = Vec::new();
    for seed in 100..105 {
        let generated = Scenario::from_seed(seed);
        reports.push(json(&generated));
        let printed = Scenario::from_text("printed", &generated.source).unwrap();
        assert!(
            reports.last() == Some(&json(&printed)),
            "seed {seed} played differently"
        );
    }
    assert!(reports.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn every_seed_gives_a_scenario_with_valid_flags() {
    for seed in (0..300).chain([u64::MAX]) {
        ebbtide_flags::settings_from(&Scenario::from_seed(seed).flags).unwrap();
    }
}

#[test]
fn an_autoscaler_that_does_nothing_fails_and_the_failure_names_its_seed() {
    let idle = scenario(
        "
        duration: 1m
        settle: true
        flags: [--dry-run]
        groups: [{name: web, max: 9, size: 1, cpu: 2, memory: 8Gi}, {name: big, max: 9, cpu: 4, memory: 8Gi}]",
        &[deployment("web", 1, 3.0)],
    );
    let mut report = attempt(&idle);
    let rules: Vec<_> = report
        .violations
        .iter()
        .map(|violation| violation.rule)
        .collect();
    assert_eq!(
        rules,
        [Rule::Converges; 2],
        "an idle node, and a waiting pod"
    );
    report.seed = Some(7);
    assert!(
        report
            .failure()
            .unwrap()
            .ends_with("ebbtide simulate --seed 7")
    );
}

#[test]
fn the_built_in_day_follows_its_load() {
    let report = checked(&Scenario::builtin("day").unwrap());
    assert!(report.totals.node_hours < report.totals.peak_node_hours / 2.0);
    for group in &report.groups {
        let peak = group.sizes.iter().map(|size| size.instances).max();
        assert!(
            peak > Some(group.at(report.seconds).instances),
            "{} never shrank",
            group.name
        );
    }
}
