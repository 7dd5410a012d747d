//! Groups that span zones, where AWS and not we choose the next node's.

use ebbtide_model::plan::Outcome::{Fits, Stuck};
use ebbtide_planner::RetirementUnderWay;

use crate::case::{Case, time};
use crate::manifests::*;

/// One group over three zones, with a full node in each zone listed.
fn regional(zones: &[&str]) -> Case {
    let mut case = Case::of([zonal("web", M, &[A, B, C])]);
    for (number, zone) in zones.iter().enumerate() {
        let name = format!("n{number}");
        case = case.member("web", node(&name, M).label(ZONE, zone));
        case = case.and([pod(&name, 4.0).on(&name)]);
    }
    case
}

fn tied_to_b(zones: &[&str]) -> Case {
    regional(zones).and([pod("app", 1.0).selecting(ZONE, B)])
}

#[test]
fn a_try_is_followed_to_its_end() {
    let raised = tied_to_b(&[A, B, C]);
    let asked = raised.clone().set("web", "DesiredCapacity", 4);
    asked.plan().grows("").says("app", Fits, "AwaitingZone");
    let hit = raised.clone().instance("web", "new", B);
    hit.plan().grows("").says("app", Fits, "FitsUpcomingNode");
    let missed = raised.clone().instance("web", "new", C);
    missed
        .plan()
        .grows("")
        .says("app", Stuck, "ZoneNotSteerable");
}

#[test]
fn a_try_waits_while_an_emptied_node_is_about_to_change_the_balance() {
    let shrinking = |case: Case| {
        let case = case.member("web", node("emptied", M).label(ZONE, A));
        case.remembering(|memory| {
            let retirement = RetirementUnderWay {
                moves: Vec::new(),
                started: time(A_MINUTE_AGO),
                last_eviction: time(A_MINUTE_AGO),
                drains: true,
                awaits_deletion: false,
                committed: false,
            };
            memory.retirements.insert("emptied".into(), retirement);
        })
    };
    let tied = shrinking(tied_to_b(&[B, C])).plan();
    tied.grows("").says("app", Stuck, "AwaitingTermination");
    let free = regional(&[B, C]).and([pod("app", 1.0)]);
    shrinking(free.clone()).plan().grows("web+1");
    let at_maximum = shrinking(free).set("web", "MaxSize", 3).plan();
    at_maximum.grows("").says("app", Fits, "AwaitingReopening");
}

#[test]
fn a_try_that_must_miss_is_not_made() {
    tied_to_b(&[A, C]).plan().grows("web+1");
    tied_to_b(&[B])
        .plan()
        .grows("")
        .says("app", Stuck, "ZoneNotSteerable");
}

#[test]
fn a_zonal_group_beats_one_whose_zone_is_uncertain() {
    let mut case = tied_to_b(&[]);
    case.groups.push(zonal("wasteful", L, &[B]));
    case.plan().grows("wasteful+1");
}

#[test]
fn spread_pods_get_a_node_in_each_zone() {
    let spread = pods("app", 6, 1.0).map(|pod| pod.spread("app", ZONE, "Ignore"));
    assert_eq!(
        regional(&[A, B, C])
            .and(spread)
            .plan()
            .grows("web+3")
            .count(Stuck),
        0
    );
}

#[test]
fn spread_buys_its_way_to_the_zone_it_needs_within_a_bound() {
    let replica = |name| pod(name, 1.0).spread("app", ZONE, "Ignore");
    let placed = [replica("app-a").on("n0"), replica("app-b").on("n1")];
    let needs_c = |zones| regional(zones).and(placed.clone()).and([replica("app-c")]);
    needs_c(&[A, B, C, C]).plan().grows("web+3");

    let sold_out = |case: Case, number| case.instance("web", &format!("elsewhere{number}"), A);
    let missed = (0..5).fold(needs_c(&[A, B, C]), sold_out);
    missed
        .plan()
        .grows("")
        .says("app-c", Stuck, "ZoneNotSteerable");
}
