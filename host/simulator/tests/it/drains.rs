//! What holds a drain up, and the order in which pods leave.

use ebbtide_simulator::Report;
use ebbtide_simulator::report::WriteKind;

use crate::support::{M, MINUTE, Questions, deployment, deployment_with, one_drain, play};

/// Drains `web-2`, which has the pods of these workloads.
fn drain_of(flags: &str, pods: &str, manifests: &[String]) -> Report {
    let body = format!(
        "
        duration: 20m
        flags: [{flags}]
        groups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [{pods}]}}]}}]"
    );
    play(
        &body,
        &[&[deployment("anchor", 1, 2.2)], manifests].concat(),
    )
}

#[test]
fn a_pod_that_tolerates_everything_is_not_evicted_in_vain() {
    let pod = deployment_with("any", 1, 0.2, "", "tolerations: [{operator: Exists}]");
    let report = drain_of("", "any", &[pod]);
    assert_eq!(report.totals.evictions, 0);
    let plan = &report.last_loop.unwrap().plan;
    assert_eq!(plan.nodes[1].reasons[0].code, "PodWouldReturn");
}

#[test]
fn a_higher_priority_band_waits_until_the_lower_has_gone() {
    let pods = [
        deployment_with("high", 1, 0.3, "", "priority: 1000"),
        deployment_with("low", 1, 0.2, "simulate.ebbtide.io/stop-time: 25s", ""),
    ];
    let report = drain_of("'--drain-priority-config=1000:60,0:60'", "high, low", &pods);
    let evictions = report.sent(WriteKind::Evict);
    assert!(evictions[0].target.contains("low") && evictions[1].target.contains("high"));
    assert!(evictions[1].at_seconds >= evictions[0].at_seconds + 25);
}

#[test]
fn a_daemon_pod_is_evicted_unless_it_opts_out() {
    for (wanted, evictions) in [(true, 2), (false, 1)] {
        let annotation = format!("cluster-autoscaler.kubernetes.io/enable-ds-eviction: '{wanted}'");
        let agent = deployment_with("agent", 1, 0.1, &annotation, "");
        let agent = agent.replace("Deployment", "DaemonSet");
        let report = drain_of("", "small", &[deployment("small", 1, 0.2), agent]);
        assert_eq!(report.sent(WriteKind::Evict).len(), evictions);
        assert_eq!(report.targets(WriteKind::Terminate), ["web-2"]);
    }
}

#[test]
fn a_delay_annotation_holds_the_termination_until_its_timeout() {
    let key = "delay-deletion.cluster-autoscaler.kubernetes.io/backup";
    let report = one_drain(
        "duration: 20m\nflags: [--node-deletion-delay-timeout=5m]",
        &format!("{{annotate: {{node: web-2, key: {key}, value: running}}}}"),
    );
    let terminated = report.sent(WriteKind::Terminate)[0].at_seconds;
    assert!((15 * MINUTE..17 * MINUTE).contains(&terminated));
}

#[test]
fn a_refresh_that_begins_during_a_drain_stops_it() {
    let slow = "simulate.ebbtide.io/stop-time: 3m";
    let body = format!(
        "
        duration: 20m
        groups: [{{name: web, {M}, nodes: [{{pods: [anchor], protected: true}}, {{pods: [slow], protected: true}}]}}]
        timeline: [{{after: evict, refresh: web}}]"
    );
    let slow = deployment_with("slow", 1, 0.2, slow, "terminationGracePeriodSeconds: 600");
    let report = play(&body, &[deployment("anchor", 1, 2.2), slow]);
    assert!(report.says("keeping web-2 after all"));
    assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
}

#[test]
fn a_drained_node_stays_if_its_zone_is_no_longer_a_fullest() {
    let body = format!(
        "
        duration: 18m
        flags: [--scale-down-unneeded-time=10m]
        groups:
          - name: web
            {}
            zones: [a, b, c]
            nodes: [{{zone: a, pods: [slow]}}, {{zone: b, pods: [anchor]}}, {{zone: c, pods: [anchor]}}]
        timeline:
          - {{exhaustZone: {{group: web, zone: a}}}}
          - {{after: evict, setDesired: {{group: web, by: 1}}}}",
        M.replace(", ", "\n            ")
    );
    let slow = "simulate.ebbtide.io/stop-time: 3m";
    let slow = deployment_with("slow", 1, 0.2, slow, "terminationGracePeriodSeconds: 600");
    let report = play(&body, &[deployment("anchor", 2, 2.2), slow]);
    assert!(report.says("would make AZRebalance terminate"));
    assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
}
