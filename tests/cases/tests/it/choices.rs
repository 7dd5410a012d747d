//! Expanders, limits and failures: which group is asked, and for how much.

use std::collections::BTreeSet;

use ebbtide_model::plan::Backoff;
use ebbtide_model::plan::Outcome::{ScaleUp, Stuck};
use serde_json::json;

use crate::case::{Case, time};
use crate::manifests::*;

/// Five pods fill five S nodes, or leave part of three M or two L nodes unused.
fn three_sizes() -> Case {
    Case::of([group("s", S), group("m", M), group("l", L)]).and(pods("app", 5, 2.0))
}

#[test]
fn each_expander_has_its_favourite() {
    three_sizes().plan().grows("s+5");
    three_sizes()
        .flags("--expander=least-nodes")
        .plan()
        .grows("l+2");
    let short = three_sizes().set("s", "MaxSize", 1).set("l", "MaxSize", 1);
    short.flags("--expander=most-pods").plan().grows("m+3");
}

#[test]
fn what_the_favourite_cannot_take_goes_to_the_next() {
    let case = three_sizes().set("s", "MaxSize", 3).and([pod("big", 8.0)]);
    let plan = case
        .and([priorities("3: [s]\n2: [m]")])
        .flags("--expander=priority")
        .plan();
    assert_eq!(plan.grows("l+1 m+1 s+3").count(ScaleUp), 6);
}

#[test]
fn expanders_chain() {
    let case = three_sizes().and([priorities("10: ['^m$', l]\n-5: ['.*']")]);
    case.clone()
        .flags("--expander=priority,least-waste")
        .plan()
        .grows("m+3");
    case.flags("--expander=priority,least-nodes")
        .plan()
        .grows("l+2");
}

#[test]
fn random_choices_vary_with_the_pods_and_nothing_else() {
    let choose = |number| {
        let case = Case::of([group("s", S), group("l", L)]).flags("--expander=random");
        let case = case.and([pod(&format!("app-{number}"), 1.0)]);
        assert_eq!(case.plan().0, case.plan().0);
        case.plan().growth()
    };
    assert_eq!((0..12).map(choose).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn a_bad_priority_map_is_set_aside_with_a_warning() {
    let case = three_sizes().flags("--expander=priority,least-waste");
    case.plan().grows("s+5").warns("does not exist");
    let with = |text| case.clone().and([priorities(text)]).plan();
    with("high: [l]").grows("s+5").warns("must map integers");
    with("20: ['(']\n10: [l]")
        .grows("l+2")
        .warns("priority 20 is ignored");
}

#[test]
fn ceilings_trim_a_scale_up() {
    let limits = [
        ("--max-nodes-total=4", "--max-nodes-total"),
        ("--cores-total=0:19", "--cores-total"),
        ("--memory-total=0:70", "--memory-total"),
        ("--max-nodes-per-scaleup=2", "--max-nodes-per-scaleup"),
    ];
    for (flag, blamed) in limits {
        let case = Case::anchored(&[])
            .instance("web", "booting", A)
            .and(pods("app", 6, 3.0));
        case.flags(flag)
            .plan()
            .grows("web+2")
            .says("app-5", Stuck, blamed);
    }
}

#[test]
fn a_minimum_causes_growth_only_if_enforced() {
    let case = Case::web(&[]).set("web", "MinSize", 2);
    case.plan().grows("");
    let case = case.flags("--enforce-node-group-min-size");
    case.plan().grows("web+2");
    case.and(pods("app", 3, 3.0)).plan().grows("web+3");
}

#[test]
fn a_stuck_pod_hears_from_every_group() {
    let groups = [
        group("small", S),
        group("full", L),
        group("paused", L),
        group("lost", L),
    ];
    Case::of(groups)
        .set("full", "MaxSize", 0)
        .set(
            "paused",
            "SuspendedProcesses",
            json!([{"ProcessName": "Launch"}]),
        )
        .set(
            "lost",
            "LaunchTemplate",
            json!({"LaunchTemplateName": "deleted"}),
        )
        .and([pod("app", 6.0)])
        .plan()
        .grows("")
        .says("app", Stuck, "small would not take it: not enough cpu")
        .says("app", Stuck, "full has reached its maximum of 0")
        .says("app", Stuck, "LaunchSuspended")
        .says("app", Stuck, "NoNodeTemplate");
}

#[test]
fn a_failed_group_waits_until_the_others_have_had_their_turn() {
    let case = Case::of([group("spot", M), group("on-demand", M)])
        .and([priorities("10: [spot]"), pod("app", 3.0)])
        .flags("--expander=priority");
    let failed = |case: Case, group: &str, at| {
        case.remembering(|memory| {
            memory.groups.entry(group.into()).or_default().last_failure = Some(time(at));
        })
    };
    failed(case.clone(), "spot", "2026-06-01T09:00:00Z")
        .plan()
        .grows("spot+1");
    let case = failed(case, "spot", A_MINUTE_AGO);
    case.plan().grows("on-demand+1");
    failed(case.clone(), "on-demand", "2026-06-01T11:57:00Z")
        .plan()
        .grows("on-demand+1");

    let alone = case.set("on-demand", "MaxSize", 0);
    alone.plan().grows("spot+1");
    let backed_off = alone.remembering(|memory| {
        memory.groups.entry("spot".into()).or_default().backoff = Some(Backoff {
            until: time("2026-06-01T12:04:00Z"),
            code: "launchFailed".into(),
            message: "no Spot capacity".into(),
        });
    });
    backed_off
        .plan()
        .grows("")
        .says("app", Stuck, "no Spot capacity");
}

#[test]
fn an_empty_group_is_balanced_with_one_that_has_nodes() {
    Case::of([
        zonal("a", M, &[A]),
        zonal("b", M, &[B]),
        zonal("c", L, &[C]),
    ])
    .member("a", node("n1", M).label("only-live-nodes-have", "this"))
    .and([pod("old", 4.0).on("n1"), priorities("10: [a]")])
    .and(pods("app", 3, 3.0))
    .flags("--balance-similar-node-groups --expander=priority")
    .plan()
    .grows("a+1 b+2");
}
