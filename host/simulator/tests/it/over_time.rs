//! Cases from the field that take time to unfold. Each names the report it is built after.

use ebbtide_simulator::report::{LossCause, WriteKind};

use crate::support::{
    M, MINUTE, Questions, deployment, deployment_with, one_drain, pinned_pod, play,
};

/// kubernetes/autoscaler#4958
#[test]
fn on_demand_is_tried_before_any_exhausted_spot_group_is_retried() {
    let priorities = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-priority-expander},
        data: {priorities: "20: [spot.*]\n10: [on-demand]"}}"#;
    for outcome in ["noSpotCapacity", "vanishes"] {
        let body = format!(
            "
            duration: 1h
            flags: [--expander=priority]
            groups:
              - {{name: spot-a, {M}}}
              - {{name: spot-b, {M}}}
              - {{name: spot-c, {M}}}
              - {{name: on-demand, {M}}}
            timeline:
              - {{launches: {{group: spot-a, outcome: {outcome}}}}}
              - {{launches: {{group: spot-b, outcome: {outcome}}}}}
              - {{launches: {{group: spot-c, outcome: {outcome}}}}}"
        );
        let report = play(&body, &[deployment("web", 1, 3.0), priorities.into()]);
        let resizes = report.sent(WriteKind::SetDesiredCapacity);
        let raised = resizes.iter().filter(|write| write.detail != "0");
        let mut raised: Vec<_> = raised.map(|write| write.target.as_str()).collect();
        assert_eq!(raised.pop(), Some("on-demand"));
        raised.sort_unstable();
        assert_eq!(raised, ["spot-a", "spot-b", "spot-c"]);
        assert!(report.serves_every_pod());
    }
}

/// kubernetes/autoscaler#5591
#[test]
fn a_group_whose_launches_are_suspended_does_not_grow() {
    let body = format!(
        "
        duration: 10m
        flags: [--balance-similar-node-groups]
        groups: [{{name: a, {M}}}, {{name: b, {M}}}, {{name: c, {M}}}]
        timeline:
          - {{suspend: {{group: b, process: Launch}}}}
          - {{at: 1m, scale: {{workload: web, replicas: 6}}}}"
    );
    let report = play(&body, &[deployment("web", 0, 3.0)]);
    assert_eq!(
        ["a", "b", "c"].map(|name| report.group(name).desired),
        [3, 0, 3]
    );
}

/// kubernetes/autoscaler#4095
#[test]
fn a_stray_that_stays_listed_is_terminated_once() {
    let body = format!(
        "
        duration: 50m
        aws: {{terminationHook: 30m}}
        groups: [{{name: web, {M}, nodes: [{{pods: [web]}}, {{pods: [web]}}, {{neverJoins: true}}]}}]"
    );
    let report = play(&body, &[deployment("web", 2, 3.0)]);
    assert_eq!(report.targets(WriteKind::Terminate), ["web-3"]);
    assert_eq!(report.group("web").desired, 2);
}

/// kubernetes/autoscaler#6795
#[test]
fn a_broken_template_costs_only_its_own_instances() {
    let body = format!(
        "
        duration: 20m
        groups: [{{name: web, {M}, size: 2}}]
        timeline:
          - {{launches: {{group: web, outcome: neverJoins}}}}
          - {{at: 1m, scale: {{workload: web, replicas: 4}}}}"
    );
    let report = play(&body, &[deployment("web", 2, 3.0)]);
    let mut terminated = report.targets(WriteKind::Terminate);
    terminated.sort_unstable();
    assert_eq!(terminated, ["web-3", "web-4"]);
    assert_eq!(report.asked_of("web"), [4]);
    assert!(report.last_loop.unwrap().plan.groups[0].backoff.is_some());
}

/// kubernetes/autoscaler#4071
#[test]
fn a_reclaimed_instance_is_not_replaced_twice() {
    for delay in ["10s", "3m"] {
        let body = format!(
            "
            duration: 15m
            aws: {{bootTime: 3m, nodeDeletionDelay: {delay}}}
            groups: [{{name: web, {M}, size: 3}}]
            timeline: [{{at: 2m, reclaim: web-2}}]"
        );
        let report = play(&body, &[deployment("web", 3, 3.0)]);
        assert_eq!(report.asked_of("web"), [0; 0]);
        assert!(report.serves_every_pod());
    }
}

/// kubernetes/autoscaler#5048
#[test]
fn a_successor_finishes_a_drain_whichever_write_was_the_last() {
    let header = "duration: 12m\nflags: [--scale-down-unneeded-time=1m]";
    let writes = one_drain(header, "").writes.len();
    assert!(writes >= 5);
    for skip in 0..writes {
        let report = one_drain(
            header,
            &format!("{{after: anyWrite, skip: {skip}, crash: {{}}}}"),
        );
        assert!(report.says("is killed"));
        assert!(report.node("web-2").is_none() && report.serves_every_pod());
        assert_eq!(report.group("web").desired, 1);
    }
}

/// kubernetes/autoscaler#5048
#[test]
fn a_successor_undoes_a_drain_and_leaves_a_persons_cordon() {
    for (first_step, stays_cordoned) in [("{cordon: web-2},", true), ("", false)] {
        let steps = format!(
            "{first_step} {{after: hardTaint, for: 1m, crash: {{}}}}, {{after: hardTaint, apply: {}}}",
            pinned_pod("$that")
        );
        let report = one_drain("duration: 20m\nsettle: true", &steps);
        assert_eq!(report.targets(WriteKind::HardTaint), ["web-2"]);
        let node = report.node("web-2").unwrap();
        assert_eq!((node.taints.len(), node.unschedulable), (0, stays_cordoned));
    }
}

/// kubernetes/autoscaler#7873
#[test]
fn timers_survive_a_crash_loop() {
    let crashes: Vec<_> = (1..6)
        .map(|n| format!("{{at: {}m, crash: {{}}}}", n * 5))
        .collect();
    let report = one_drain("duration: 30m", &crashes.join(", "));
    let terminated = report.sent(WriteKind::Terminate)[0];
    assert!((10 * MINUTE..12 * MINUTE).contains(&terminated.at_seconds));
}

/// kubernetes/autoscaler#2967
#[test]
fn a_pinned_pod_that_binds_late_stops_the_removal() {
    for moment in ["before: hardTaint", "after: evict"] {
        let report = one_drain(
            "duration: 20m\nsettle: true",
            &format!("{{{moment}, apply: {}}}", pinned_pod("$that")),
        );
        assert!(report.says("keeping web-2 after all") && report.runs("pinned"));
        assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
    }
}

#[test]
fn a_pod_that_binds_after_the_last_look_is_counted_as_a_race() {
    let report = one_drain(
        "duration: 15m",
        &format!("{{before: terminate, apply: {}}}", pinned_pod("$that")),
    );
    let losses: Vec<_> = report
        .unavoidable
        .iter()
        .map(|loss| (loss.cause, loss.pods))
        .collect();
    assert_eq!(losses, [(LossCause::Race, 1)]);
}

/// kubernetes/autoscaler#6718
#[test]
fn an_evicted_pod_and_its_replacement_are_not_both_counted() {
    let slow = deployment_with(
        "slow",
        1,
        1.5,
        "simulate.ebbtide.io/stop-time: 8m",
        "terminationGracePeriodSeconds: 600",
    );
    let body = format!(
        "duration: 25m\ngroups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [slow]}}]}}]"
    );
    let report = play(&body, &[deployment("anchor", 1, 2.2), slow]);
    assert_eq!(report.targets(WriteKind::Terminate), ["web-2"]);
    assert_eq!(report.asked_of("web"), [0; 0]);
}

/// kubernetes/autoscaler#5117
#[test]
fn a_slow_drain_does_not_hold_up_empty_nodes() {
    let slow = deployment_with(
        "slow",
        1,
        0.2,
        "simulate.ebbtide.io/stop-time: 1h",
        "terminationGracePeriodSeconds: 3600",
    );
    let body = format!(
        "
        duration: 80m
        flags: [--max-graceful-termination-sec=3600]
        groups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [slow]}}, {{pods: [busy]}}]}}]
        timeline: [{{at: 15m, scale: {{workload: busy, replicas: 0}}}}]"
    );
    let report = play(
        &body,
        &[
            deployment("anchor", 1, 2.2),
            deployment("busy", 1, 3.9),
            slow,
        ],
    );
    let terminations = report.sent(WriteKind::Terminate);
    let minutes: Vec<_> = terminations
        .iter()
        .map(|w| (&*w.target, w.at_seconds / MINUTE / 5 * 5))
        .collect();
    assert_eq!(minutes, [("web-3", 25), ("web-2", 70)]);
}

/// kubernetes/autoscaler#3877
#[test]
fn a_failed_listing_never_reads_as_gone() {
    let body = format!(
        "
        duration: 1h
        groups: [{{name: web, {M}, size: 3}}]
        timeline:
          - {{awsCalls: {{throttled: 0.33, failedReads: 0.1}}}}
          - {{at: 5m, scale: {{workload: web, replicas: 5}}}}
          - {{at: 20m, scale: {{workload: web, replicas: 4}}}}"
    );
    let report = play(&body, &[deployment("web", 3, 3.0)]);
    assert!(report.says("Rate exceeded") && !report.says("not by Ebbtide"));
    let mut desired: Vec<_> = report
        .history("web")
        .sizes
        .iter()
        .map(|size| size.desired)
        .collect();
    desired.dedup();
    assert_eq!(desired, [3, 5, 4]);
    assert_eq!(report.totals.evictions, 0);
}

/// kubernetes/autoscaler#4005
#[test]
fn a_warm_instance_is_neither_capacity_nor_a_stray() {
    let body = format!(
        "
        duration: 45m
        groups: [{{name: web, {M}, nodes: [{{pods: [web]}}, {{warm: true}}]}}]
        timeline: [{{at: 1m, scale: {{workload: web, replicas: 2}}}}]"
    );
    let report = play(&body, &[deployment("web", 1, 3.0)]);
    assert_eq!(report.asked_of("web"), [2]);
    assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
    assert!(report.node("web-2").is_some());
}

/// kubernetes/autoscaler#3238
#[test]
fn nothing_is_removed_during_a_refresh() {
    // The refresh waits for the pinned pod's protected instance until it is cancelled.
    let body = format!(
        "
        duration: 1h
        groups: [{{name: web, {M}, size: 2}}]
        timeline: [{{at: 2m, for: 30m, refresh: web}}]"
    );
    let report = play(&body, &[pinned_pod("web-1")]);
    assert!(report.sent(WriteKind::HardTaint)[0].at_seconds >= 32 * MINUTE);
    assert_eq!(report.group("web").desired, 1);
}

/// The pod needs zone b. AWS fills zone a first, and breaks the tie in its favour too.
#[test]
fn a_zone_that_cannot_be_reached_is_not_chased_for_ever() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, \
                  whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    let body = "
        duration: 2m
        settle: true
        flags: [--suspend-az-rebalance, --scale-down-delay-after-add=0s, --scale-down-unneeded-time=1m]
        groups:
          - {name: web, max: 5, cpu: 4, memory: 16Gi, zones: [a, b], nodes: [{zone: b, pods: [web]}, {zone: b, pods: [web]}]}
          - {name: fixed, min: 3, max: 3, cpu: 4, memory: 16Gi, zones: [a]}";
    let report = play(body, &[deployment_with("web", 6, 3.0, "", spread)]);
    assert_eq!(report.asked_of("web"), [5]);
    assert_eq!(report.group("web").desired, 2);
}

#[test]
fn a_node_that_outlives_its_instance_does_not_count_towards_a_floor() {
    let body = format!(
        "
        duration: 30m
        flags: ['--cores-total=12:100']
        aws: {{nodeDeletionDelay: 20m}}
        groups: [{{name: web, {M}, size: 3}}]
        timeline: [{{at: 1m, reclaim: web-1}}]"
    );
    assert_eq!(play(&body, &[]).targets(WriteKind::HardTaint), [""; 0]);
}

#[test]
fn expendable_pods_under_a_tight_budget_are_not_evicted_in_vain() {
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: spare}, \
                  spec: {maxUnavailable: 1, selector: {matchLabels: {app: spare}}}}";
    let body = format!(
        "duration: 20m\ngroups: [{{name: web, {M}, nodes: [{{pods: [full]}}, {{pods: [spare, spare]}}]}}]"
    );
    let spare = deployment_with("spare", 2, 0.2, "", "priority: -100");
    let report = play(&body, &[deployment("full", 1, 4.0), spare, budget.into()]);
    assert_eq!(report.totals.evictions, 0);
}

#[test]
fn a_leader_that_was_frozen_or_cut_off_gives_way() {
    for fault in ["stall", "partition"] {
        let step = format!("{{after: hardTaint, for: 3m, {fault}: {{}}}}");
        let report = one_drain("duration: 20m\nsettle: true\nreplicas: 2", &step);
        let authors =
            [WriteKind::HardTaint, WriteKind::Terminate].map(|kind| &report.sent(kind)[0].by);
        assert_ne!(authors[0], authors[1]);
        assert_eq!(report.sent(WriteKind::Terminate).len(), 1);
    }
}

#[test]
fn a_failing_plugin_keeps_nodes_and_lets_groups_grow() {
    for how in ["fails", "invalid"] {
        let steps =
            format!("{{policy: {how}}}, {{at: 15m, scale: {{workload: anchor, replicas: 3}}}}");
        let report = one_drain("duration: 20m", &steps);
        assert_eq!(report.targets(WriteKind::HardTaint), [""; 0]);
        assert_eq!(report.asked_of("web"), [3]);
    }
}
