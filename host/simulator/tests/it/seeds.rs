//! Generated scenarios, and the promises that make them worth running.

use ebbtide_simulator::report::Rule;
use ebbtide_simulator::{Report, Scenario, sweep};

use crate::support::{attempt, checked, deployment, policy, scenario};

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

/// Each takes a path that fewer than one seed in a thousand does.
#[test]
fn saved_seeds_with_rare_turns_pass() {
    for seed in [
        2194, 5422, 6252, 6384, 7381, 9390, 9703, 502088, 504802, 509328, 509474,
    ] {
        assert_eq!(saved(seed).failure(), None, "{seed}");
    }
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
