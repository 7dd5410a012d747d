//! Trouble with one group, and how soon a group grows.

use ebbtide_simulator::report::WriteKind;

use crate::support::{M, MINUTE, Questions, deployment, pinned_pod, play};

#[test]
fn a_pending_pod_does_not_wait_for_the_next_scan() {
    let body = format!(
        "
        duration: 8m
        flags: [--scan-interval=10m]
        groups: [{{name: web, {M}, size: 1}}]
        timeline: [{{at: 2m, scale: {{workload: web, replicas: 2}}}}]"
    );
    let report = play(&body, &[deployment("web", 1, 3.0)]);
    assert!(report.sent(WriteKind::SetDesiredCapacity)[0].at_seconds <= 2 * MINUTE + 10);
}

#[test]
fn a_broken_group_does_not_hold_the_drain_slot() {
    let body = format!(
        "
        duration: 20m
        groups:
          - {{name: bad, {M}, nodes: [{{pods: [small]}}]}}
          - {{name: good, {M}, nodes: [{{pods: [anchor]}}, {{pods: [small, small]}}]}}
        timeline: [{{breakGroup: bad}}]"
    );
    let pods = [deployment("anchor", 1, 2.2), deployment("small", 3, 0.2)];
    assert_eq!(play(&body, &pods).targets(WriteKind::Terminate), ["good-2"]);
}

#[test]
fn a_stray_is_replaced_where_a_decrement_would_set_off_a_rebalance() {
    let busy = |zone| format!("{{zone: {zone}, pods: [web]}}");
    let nodes = ["a", "a", "a", "b"].map(busy).join(", ");
    let body = format!(
        "
        duration: 25m
        groups: [{{name: web, {M}, zones: [a, b], nodes: [{nodes}, {{zone: b, neverJoins: true}}]}}]"
    );
    let report = play(&body, &[deployment("web", 4, 3.0)]);
    assert_eq!(report.targets(WriteKind::Terminate), ["web-5"]);
    assert!(report.unavoidable.is_empty() && report.serves_every_pod());
}

#[test]
fn a_group_that_may_not_protect_new_instances_is_not_protected_again_and_again() {
    let body = format!(
        "
        duration: 40m
        groups: [{{name: web, {M}, size: 2}}]
        timeline:
          - {{deny: [autoscaling:UpdateAutoScalingGroup]}}
          - {{launches: {{group: web, outcome: noCapacity}}}}
          - {{at: 1m, scale: {{workload: web, replicas: 3}}}}"
    );
    let report = play(&body, &[deployment("web", 2, 3.0)]);
    assert!(!report.sent(WriteKind::UpdateGroup).is_empty());
    assert_eq!(report.targets(WriteKind::Protect), [""; 0]);
}

#[test]
fn az_rebalance_is_resumed_for_the_length_of_a_refresh() {
    let play_for = |duration| {
        let body = format!(
            "
            duration: {duration}
            flags: [--suspend-az-rebalance, --scale-down-enabled=false]
            groups: [{{name: web, {M}, zones: [a, b], size: 2}}]
            timeline: [{{at: 2m, for: 20m, refresh: web}}]"
        );
        play(&body, &[pinned_pod("web-1")])
    };
    assert!(play_for("15m").group("web").rebalances_zones());
    assert!(!play_for("40m").group("web").rebalances_zones());
}
