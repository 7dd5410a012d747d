//! `simulate`. The scenarios themselves are tested in the simulator.

use crate::*;

const SCENARIO: &str = "failed-launch";

#[test]
fn text_has_a_timeline_sizes_and_totals() {
    let parts = [
        "Timeline",
        "█",
        "node-hours",
        "pods killed",
        "Every guarantee held.",
    ];
    assert_has(&answer(&["simulate", SCENARIO]), &parts);
    let page = answer(&["simulate", SCENARIO, "-o", "html"]);
    assert_has(&page, &["Group sizes", "Timeline", "Plugins"]);
}

#[test]
fn a_printed_scenario_plays_like_the_built_in_one() {
    assert_has(&answer(&["simulate", "--list"]), &[SCENARIO]);
    let scratch = Scratch::new();
    let file = scratch.file("mine.yaml", answer(&["simulate", SCENARIO, "--print"]));
    let timeline = |name| json(&["simulate", name])["timeline"].clone();
    assert_eq!(timeline(&file), timeline(SCENARIO));
}

#[test]
fn a_failed_check_exits_with_1() {
    // A controller that may not write leaves the pods pending for good.
    let (text, _) = finish(&mut ebbtide(&["simulate", SCENARIO, "--dry-run"]), 1);
    assert_has(&text, &["0 scale-ups", "Converges"]);
}

#[test]
fn a_sweep_adds_up_its_seeds() {
    let sweep = json(&["simulate", "--seeds", "1..3"]);
    assert_eq!(
        (&sweep["kind"], &sweep["seeds"]),
        (&"Sweep".into(), &2.into())
    );
}
