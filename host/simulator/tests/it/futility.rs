//! G9 in ordinary conditions, with default flags, and again with the process restarted throughout.

use ebbtide_simulator::Report;
use ebbtide_simulator::report::WriteKind;

use crate::support::{
    M, MINUTE, Questions, budget, deployment, deployment_with, play, spread_over_zones,
};

/// `setup` is the scenario without its duration, flags and timeline.
fn with_and_without_restarts(
    minutes: u64,
    setup: &str,
    steps: &[&str],
    manifests: &[String],
) -> [Report; 3] {
    ["", "crash", "restart"].map(|blow| {
        let times = (7..minutes).step_by(13).filter(|_| !blow.is_empty());
        let blows = times.map(|minute| format!("{{at: {minute}m, {blow}: {{}}}}"));
        let timeline: Vec<String> = blows.chain(steps.iter().map(|&step| step.into())).collect();
        let timeline = timeline.join(", ");
        let body = format!(
            "duration: {minutes}m\nflags: [--scan-interval=10s]\n{setup}\ntimeline: [{timeline}]"
        );
        play(&body, manifests)
    })
}

#[test]
fn a_drain_waits_for_replacements_that_are_slow_to_start() {
    let slow = deployment_with("jvm", 16, 0.4, "simulate.ebbtide.io/start-time: 3m", "");
    let groups = format!("groups: [{{name: web, {M}, size: 4}}]");
    for report in with_and_without_restarts(90, &groups, &[], &[slow, budget("jvm")]) {
        assert_eq!(report.totals.nodes_removed, 2);
        assert!(report.totals.evictions <= 10, "{:?}", report.totals);
    }
}

#[test]
fn a_group_that_is_partly_sold_out_backs_off_and_holds_up_no_other() {
    let groups =
        format!("groups: [{{name: gpu, {M}, labels: {{pool: gpu}}}}, {{name: web, {M}, size: 8}}]");
    let train = deployment_with("train", 4, 3.0, "", "nodeSelector: {pool: gpu}");
    let sold_out = "{launches: {group: gpu, available: 2}}";
    for report in with_and_without_restarts(
        240,
        &groups,
        &[sold_out],
        &[train, deployment("web", 8, 0.3)],
    ) {
        assert!(
            (4..=12).contains(&report.totals.scale_ups),
            "{:?}",
            report.totals
        );
        assert!(report.group("web").live_count() <= 1);
    }
}

#[test]
fn the_spares_bought_to_reach_a_sold_out_zone_die_away() {
    let groups = "groups: [{name: web, size: 3, max: 60, cpu: 4, memory: 16Gi, zones: [a, b, c]}]";
    let steps = [
        "{at: 5m, exhaustZone: {group: web, zone: c}}",
        "{at: 10m, scale: {workload: web, replicas: 9}}",
    ];
    let web = deployment_with("web", 3, 3.0, "", &spread_over_zones("web"));
    for report in with_and_without_restarts(180, groups, &steps, &[web]) {
        assert!(
            (1..=10).contains(&report.totals.nodes_removed),
            "{:?}",
            report.totals
        );
    }
}

#[test]
fn a_backoff_ends_when_aws_delivers_after_all() {
    let groups = format!("groups: [{{name: web, {M}, min: 1, zones: [a, b]}}]");
    let steps = [
        "{at: 1m, launches: {group: web, next: [noCapacity, succeeds]}}",
        "{at: 2m, scale: {workload: shop, replicas: 2}}",
        "{at: 4m, scale: {workload: shop, replicas: 3}}",
    ];
    let blows = ["", "{at: 150s, crash: {}}", "{at: 3m, restart: {}}"];
    for blow in blows {
        let steps: Vec<_> = steps
            .into_iter()
            .chain([blow])
            .filter(|step| !step.is_empty())
            .collect();
        let body = format!(
            "duration: 10m\nflags: [--scan-interval=10s]\n{groups}\ntimeline: [{}]",
            steps.join(", ")
        );
        let report = play(&body, &[deployment("shop", 1, 3.0)]);
        assert!(report.says("backed off from web"));
        let raises = report.sent(WriteKind::SetDesiredCapacity);
        assert!(
            raises[1].detail == "3" && raises[1].at_seconds <= 4 * MINUTE + 10,
            "{raises:?}"
        );
    }
}

#[test]
fn a_terminating_node_stays_closed_through_an_outage_of_the_listing() {
    let setup =
        format!("aws: {{terminationHook: 20m}}\ngroups: [{{name: web, {M}, min: 1, size: 2}}]");
    let outage = "{after: terminate, for: 6m, deny: [autoscaling:DescribeAutoScalingGroups]}";
    for blow in [
        "",
        ", {after: terminate, crash: {}}",
        ", {at: 14m, restart: {}}",
    ] {
        let steps = format!("{outage}{blow}");
        for report in with_and_without_restarts(29, &setup, &[&steps], &[deployment("web", 2, 0.3)])
        {
            let [terminated] = report.targets(WriteKind::Terminate)[..] else {
                panic!("one node goes")
            };
            let node = report.node(terminated).unwrap();
            assert!(node.ready && node.unschedulable);
        }
    }
}

#[test]
fn a_pod_that_cannot_be_evicted_costs_its_neighbours_nothing() {
    let node = "{pods: [db, web, web]}";
    let groups = format!("groups: [{{name: web, {M}, nodes: [{node}, {node}]}}]");
    let pods = [deployment("db", 2, 0.2), deployment("web", 4, 0.2)];
    for report in with_and_without_restarts(60, &groups, &["{refuseEvictions: db}"], &pods) {
        assert!(report.says("would be refused"));
        assert_eq!(report.targets(WriteKind::HardTaint), [""; 0]);
    }
}

#[test]
fn a_pod_that_is_slow_to_terminate_holds_no_drain_slot() {
    let body = format!(
        "
        duration: 20m
        groups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [worker]}}, {{pods: [small, small]}}]}}]
        timeline: [{{at: 1m, scale: {{workload: worker, replicas: 0}}}}]"
    );
    let worker = deployment_with(
        "worker",
        1,
        0.1,
        "simulate.ebbtide.io/stop-time: 24h",
        "terminationGracePeriodSeconds: 86400",
    );
    let report = play(
        &body,
        &[
            deployment("anchor", 1, 2.2),
            worker,
            deployment("small", 2, 0.2),
        ],
    );
    assert_eq!(report.targets(WriteKind::HardTaint), ["web-3"]);
    assert_eq!(report.targets(WriteKind::Terminate), ["web-3"]);
}

#[test]
fn a_cap_of_zero_on_grace_is_no_cap() {
    let body = format!(
        "
        duration: 35m
        flags: [--max-graceful-termination-sec=0]
        groups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [slow]}}]}}]"
    );
    let slow = deployment_with(
        "slow",
        1,
        0.2,
        "simulate.ebbtide.io/stop-time: 20m",
        "terminationGracePeriodSeconds: 3600",
    );
    let report = play(&body, &[deployment("anchor", 1, 2.2), slow]);
    let [evicted, terminated] =
        [WriteKind::Evict, WriteKind::Terminate].map(|kind| report.sent(kind)[0].at_seconds);
    assert!(terminated >= evicted + 20 * MINUTE);
}
