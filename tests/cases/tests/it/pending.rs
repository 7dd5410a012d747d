//! Which pods count, and which room they may count on.

use ebbtide_model::plan::Move;
use ebbtide_model::plan::Outcome::{Fits, Ignored, Stuck};
use ebbtide_planner::RetirementUnderWay;
use serde_json::json;

use crate::case::{Case, time};
use crate::manifests::*;

#[test]
fn some_pods_cause_no_growth() {
    let app = || pod("app", 3.0);
    let ignored = [
        (app().spec(json!({"priority": -11})), "Expendable"),
        (
            app().spec(json!({"schedulingGates": [{"name": "quota"}]})),
            "SchedulingGated",
        ),
        (
            app().spec(json!({"resourceClaims": [{"name": "gpu"}]})),
            "PodUnmodelled",
        ),
        (app().owned_by("DaemonSet", "agent"), "DaemonSetPod"),
        (
            app().with(json!({"metadata": {"deletionTimestamp": NOW}})),
            "PodTerminating",
        ),
        (
            app().with(json!({"status": {"conditions": []}})),
            "NotYetUnschedulable",
        ),
        (
            app().annotate("pod-scale-up-delay", "10m"),
            "ScaleUpDelayed",
        ),
    ];
    for (pod, code) in ignored {
        Case::web(&[])
            .and([pod])
            .plan()
            .grows("")
            .says("app", Ignored, code);
    }
    let at_the_cutoff = app().spec(json!({"priority": -10}));
    Case::web(&[]).and([at_the_cutoff]).plan().grows("web+1");
}

#[test]
fn an_annotation_can_only_lengthen_the_delay() {
    let case = Case::web(&[]).and([pod("app", 3.0).annotate("pod-scale-up-delay", "1s")]);
    case.clone()
        .flags("--new-pod-scale-up-delay=4m")
        .plan()
        .grows("web+1");
    case.flags("--new-pod-scale-up-delay=6m").plan().grows("");
}

#[test]
fn a_bypassed_scheduler_need_not_have_judged_the_pod() {
    let unjudged = pod("app", 3.0).with(json!({"status": {"conditions": []}}));
    let case = Case::web(&[]).and([unjudged]);
    case.flags("--bypassed-scheduler-names=default-scheduler")
        .plan()
        .grows("web+1");
}

#[test]
fn expendable_pods_give_way_only_to_those_that_preempt() {
    let filler = pod("filler", 4.0).on("n1").spec(json!({"priority": -100}));
    let case = Case::web(&["n1"]).and([filler]);
    case.clone()
        .and([pod("app", 3.0)])
        .plan()
        .grows("")
        .says("app", Fits, "n1");
    let polite = pod("app", 3.0).spec(json!({"preemptionPolicy": "Never"}));
    case.and([polite]).plan().grows("web+1");
}

#[test]
fn a_nominated_pod_keeps_its_room() {
    let nominated = pod("urgent", 3.0).with(json!({"status": {"nominatedNodeName": "n1"}}));
    let case = Case::web(&["n1"]).and([nominated, pod("app", 3.0)]);
    case.plan()
        .grows("web+1")
        .says("urgent", Fits, "n1")
        .removes("");
}

#[test]
fn nodes_on_their_way_are_not_bought_twice() {
    Case::web(&[])
        .member("web", node("starting", M).created(A_MINUTE_AGO).unready())
        .instance("web", "booting", A)
        .set("web", "DesiredCapacity", 3)
        .and(pods("app", 4, 3.0))
        .plan()
        .grows("web+1");
}

#[test]
fn a_status_taint_is_not_expected_on_a_new_node() {
    let case = |key| {
        let marked = Case::web(&[]).member("web", node("n1", M).tainted(key));
        marked.and(pods("app", 2, 3.0))
    };
    case("status-taint.cluster-autoscaler.kubernetes.io/draining")
        .plan()
        .grows("web+2");
    case("busy")
        .flags("--status-taint=busy")
        .plan()
        .grows("web+2");
}

#[test]
fn a_live_node_lends_its_daemons_to_the_template() {
    let agent = pod("agent-1", 1.5).owned_by("DaemonSet", "agent").on("n1");
    let case = Case::web(&["n1"]).and([agent, pod("old", 2.5).on("n1")]);
    let case = case.and([daemon_set("agent", 1.5), daemon_set("new", 0.6)]);
    let case = case.and(pods("app", 4, 1.0));
    case.plan().grows("web+2");
    case.flags("--force-ds").plan().grows("web+4");
}

#[test]
fn affinity_decides_how_many_nodes_are_needed() {
    let apart = pods("db", 3, 0.1).map(|pod| pod.affine("podAntiAffinity", "db"));
    // Being larger, these are tried before the pods that they must join.
    let beside = pods("cache", 3, 3.0).map(|pod| pod.affine("podAffinity", "db"));
    assert_eq!(
        Case::web(&[])
            .and(apart)
            .and(beside)
            .plan()
            .grows("web+3")
            .count(Stuck),
        0
    );
}

#[test]
fn a_missing_claim_is_blamed_on_the_pod() {
    let case = Case::web(&[]).and([pod("db", 1.0).claiming("data")]);
    case.plan().grows("").says("db", Stuck, "claim data");
}

#[test]
fn a_spread_pod_waits_for_the_drained_node_to_go_but_not_for_ever() {
    let replica = |name| pod(name, 0.2).spread("app", HOST, "Ignore");
    let since = |started, evicted: &str| {
        let waiting = replica("app-2").created(A_MINUTE_AGO);
        let case = Case::web(&["n1", "drained"]).and([replica("app-1").on("n1"), waiting]);
        let moves = vec![Move {
            pod: format!("default/{evicted}"),
            to: "n1".into(),
        }];
        case.remembering(|memory| {
            let (drains, awaits_deletion, committed) = (true, true, true);
            let removal = RetirementUnderWay {
                moves,
                last_eviction: time(started),
                started: time(started),
                drains,
                awaits_deletion,
                committed,
            };
            memory.retirements.insert("drained".into(), removal);
        })
    };
    // The second is a StatefulSet's, whose predecessor took four minutes to stop.
    for case in [
        since(A_MINUTE_AGO, "app-0"),
        since(FIVE_MINUTES_AGO, "app-2"),
    ] {
        case.plan()
            .grows("")
            .says("app-2", Fits, "AwaitingNodeDeletion");
    }
    since(FIVE_MINUTES_AGO, "app-0").plan().grows("web+1");
}

#[test]
fn nothing_grows_in_an_unhealthy_cluster() {
    let broken = ["n1", "n2", "n3", "n4"].map(|name| node(name, M).unready());
    let case = Case::web(&[]).and(broken).and([pod("app", 1.0)]);
    case.plan().grows("").says("app", Stuck, "ClusterUnhealthy");
}

#[test]
fn a_taint_is_expected_on_new_nodes_once_two_recent_ones_have_it() {
    let tainted = |name| node(name, M).created(FIVE_MINUTES_AGO).tainted("dedicated");
    let case = Case::web(&["old"]).member("web", tainted("n1"));
    let case = case.and([pod("old", 4.0).on("old"), pod("app", 1.0)]);
    case.plan().grows("web+1");
    case.member("web", tainted("n2"))
        .plan()
        .grows("")
        .says("app", Stuck, "dedicated");
}
