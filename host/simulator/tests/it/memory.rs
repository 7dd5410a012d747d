//! What Ebbtide knows may be lost, wrong or late: its state, its clock, its listing, its policy.

use ebbtide_simulator::report::WriteKind;

use crate::support::{M, MINUTE, Questions, deployment, one_drain, pinned_pod, play};

#[test]
fn a_clock_that_is_ninety_seconds_off_changes_no_decision() {
    let writes = |skew: &str| {
        let body = format!(
            "
            duration: 40m
            groups: [{{name: bad, {M}}}, {{name: web, max: 9, cpu: 8, memory: 32Gi, nodes: [{{pods: [small]}}, {{pods: [small]}}]}}]
            timeline:
              - {{{skew}}}
              - {{at: 1m, crash: {{}}}}
              - {{launches: {{group: bad, outcome: noCapacity}}}}
              - {{at: 20m, scale: {{workload: big, replicas: 3}}}}"
        );
        let report = play(
            &body,
            &[deployment("small", 2, 0.2), deployment("big", 0, 3.5)],
        );
        assert!(
            report.says("backed off from bad: a launch failed") && report.totals.nodes_removed == 1
        );
        let writes = report
            .writes
            .into_iter()
            .filter(|write| write.kind != WriteKind::SaveState);
        writes
            .map(|write| (write.kind, write.target, write.detail))
            .collect::<Vec<_>>()
    };
    let in_step = writes("clockAhead: 0s");
    assert_eq!(writes("clockAhead: 90s"), in_step);
    assert_eq!(writes("clockBehind: 90s"), in_step);
}

#[test]
fn protection_is_released_after_the_state_was_lost() {
    for (loss, flag) in [
        ("deleted", "pinned"),
        ("garbled", "pinned"),
        ("deleted", "all"),
    ] {
        let body = format!(
            "
            duration: 20m
            flags: [--instance-protection={flag}]
            groups: [{{name: web, {M}, min: 2, nodes: [{{}}, {{protected: true}}]}}]
            timeline:
              - {{at: 3m, for: 2m, crash: {{}}}}
              - {{at: 4m, loseState: {loss}}}
              - {{at: 4m, delete: pinned}}
              - {{at: 8m, unmanage: web}}"
        );
        let report = play(&body, &[pinned_pod("web-1")]);
        let group = report.group("web");
        let protected = group.live().filter(|instance| instance.protected);
        assert_eq!(
            (protected.count(), group.protects_new_instances),
            (1, false)
        );
        assert!(
            report
                .final_cluster
                .nodes
                .iter()
                .all(|node| node.annotations.is_empty())
        );
    }
}

#[test]
fn protection_is_released_after_aws_listed_no_groups_for_a_while() {
    for gap in ["1m", "10m"] {
        let body = format!(
            "
            duration: 25m
            groups: [{{name: web, {M}, min: 1}}]
            timeline: [{{at: 3m, for: {gap}, unmanage: web}}, {{at: 18m, delete: pinned}}]"
        );
        let report = play(&body, &[pinned_pod("web-1")]);
        assert!(report.sent(WriteKind::Unprotect).last().unwrap().at_seconds >= 18 * MINUTE);
        assert!(report.group("web").live().all(|i| !i.protected));
    }
}

#[test]
fn a_plugin_that_fails_once_resets_no_timer_and_undoes_no_drain() {
    let report = one_drain(
        "duration: 14m",
        "{at: 6m, for: 40s, policy: fails}, {after: hardTaint, for: 40s, policy: fails}",
    );
    assert_eq!(report.targets(WriteKind::HardTaint), ["web-2"]);
    assert_eq!(report.targets(WriteKind::Terminate), ["web-2"]);
}

#[test]
fn planning_that_outlasts_the_lease_costs_neither_it_nor_a_scale_up() {
    let body = format!(
        "
        duration: 10m
        replicas: 2
        groups: [{{name: web, {M}, size: 1}}]
        timeline: [{{slowPlanning: 40s}}, {{at: 2m, scale: {{workload: web, replicas: 2}}}}]"
    );
    let report = play(&body, &[deployment("web", 1, 3.0)]);
    assert!(report.sent(WriteKind::SetDesiredCapacity)[0].at_seconds < 4 * MINUTE);
    assert!(!report.says("no longer leading"));
}

#[test]
fn new_instances_of_another_clusters_group_are_not_strays() {
    let body = format!(
        "
        duration: 40m
        groups: [{{name: ours, {M}, min: 4}}, {{name: theirs, {M}, nodes: [{{neverJoins: true}}]}}]
        timeline:
          - {{launches: {{group: theirs, outcome: neverJoins}}}}
          - {{at: 2m, setDesired: {{group: theirs, by: 2}}}}"
    );
    let report = play(&body, &[]);
    assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
    assert_eq!(report.group("theirs").live_count(), 3);
}

#[test]
fn the_marks_of_another_install_are_left_alone() {
    let marks = "{ebbtide.io/install: team/status, ebbtide.io/removal: '{}'}";
    let taint = "ToBeDeletedByClusterAutoscaler=1:NoSchedule";
    let body = format!(
        "duration: 20m\ngroups: [{{name: web, {M}, nodes: [{{annotations: {marks}, taints: ['{taint}']}}]}}]"
    );
    let report = play(&body, &[]);
    assert!(
        report
            .writes
            .iter()
            .all(|write| write.kind == WriteKind::SaveState)
    );
    let plan = &report.last_loop.unwrap().plan;
    assert_eq!(plan.nodes[0].reasons[0].code, "MarkedByAnotherInstall");
}

#[test]
fn marks_that_name_no_install_are_left_alone_in_a_group_that_is_not_ours() {
    let taint = "ToBeDeletedByClusterAutoscaler=1:NoSchedule";
    let closed = format!("{{annotations: {{ebbtide.io/removal: '{{}}'}}, taints: ['{taint}']}}");
    let idle = "{annotations: {ebbtide.io/unneeded-since: '2020-01-01T00:00:00Z'}}";
    let body = format!(
        "
        duration: 20m
        groups: [{{name: theirs, {M}, nodes: [{closed}, {idle}]}}]
        timeline: [{{unmanage: theirs}}]"
    );
    let mut writes = play(&body, &[]).writes.into_iter();
    assert!(writes.all(|write| write.kind == WriteKind::SaveState));
}

#[test]
fn a_taint_set_by_hand_on_a_groups_only_node_does_not_stop_its_growth() {
    let body = format!(
        "duration: 5m\ngroups: [{{name: web, {M}, nodes: [{{taints: ['repair=soon:NoSchedule']}}]}}]"
    );
    assert!(play(&body, &[deployment("web", 2, 3.0)]).serves_every_pod());
}
