//! The five faults that cost the Cluster Autoscaler its users' trust, and two relatives.

use ebbtide_simulator::Report;
use ebbtide_simulator::report::{LossCause, WriteKind};

use crate::support::{MINUTE, Questions, deployment, pinned_pod, play, variant};

mod failed_launch {
    use super::*;

    #[test]
    fn the_group_is_never_cut_under_a_launch() {
        let report = variant("failed-launch", &[]);
        assert_eq!(report.asked_of("web"), [11]);
        assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
        assert!(report.serves_every_pod());
    }

    #[test]
    fn a_withdrawal_stops_at_the_minimum() {
        let report = play(
            "
            duration: 40m
            groups: [{name: web, min: 3, max: 9, cpu: 4, memory: 16Gi}]
            timeline:
              - {launches: {group: web, outcome: noCapacity}}
              - {at: 1m, scale: {workload: web, replicas: 6}}
              - {at: 2m, reclaim: web-1}
              - {at: 3m, scale: {workload: web, replicas: 2}}",
            &[deployment("web", 3, 3.0)],
        );
        assert_eq!(report.asked_of("web"), [6, 3]);
        assert_eq!(report.group("web").live_count(), 2);
    }
}

mod zone_rebalance {
    use super::*;

    /// The built-in scenario's pods on `web-1` and `web-2` have survived one rebalance.
    fn survived(report: &Report) {
        assert!(report.runs("migration") && report.runs("backfill"));
    }

    #[test]
    fn pinned_pods_survive_and_the_termination_is_reported() {
        for seed in 0..4 {
            let report = variant(
                "zone-rebalance",
                &[("settle: true", &format!("seed: {seed}"))],
            );
            survived(&report);
            let causes: Vec<_> = report.unavoidable.iter().map(|loss| loss.cause).collect();
            assert_eq!(
                causes,
                [LossCause::Rebalance],
                "our removals set off no other"
            );
            assert!(report.says("but not by Ebbtide"));
            assert!(report.totals.nodes_removed >= 3);
        }
    }

    #[test]
    fn without_protection_the_same_rebalance_can_kill_them() {
        let is_fatal = |seed| {
            let edits = [
                ("settle: true", &*format!("seed: {seed}")),
                ("duration: 1h", "duration: 26m"),
                ("--scan-interval=30s", "--instance-protection=off"),
            ];
            let report = variant("zone-rebalance", &edits);
            !(report.runs("migration") && report.runs("backfill"))
        };
        assert!((0..8).any(is_fatal));
    }

    #[test]
    fn suspending_the_process_prevents_the_rebalance() {
        let report = variant(
            "zone-rebalance",
            &[("--scan-interval=30s", "--suspend-az-rebalance")],
        );
        survived(&report);
        assert_eq!(report.unavoidable, []);
    }

    #[test]
    fn the_fullest_zone_shrinks_first() {
        let report = play(
            "
            duration: 15m
            groups:
              - name: web
                min: 2
                max: 9
                cpu: 4
                memory: 16Gi
                zones: [a, b]
                nodes: [{zone: a}, {zone: b}, {zone: b}]",
            &[pinned_pod("web-2")],
        );
        assert_eq!(report.targets(WriteKind::Terminate), ["web-3"]);
    }

    #[test]
    fn someone_elses_lower_number_spares_the_pinned_pod() {
        let report = play(
            "
            duration: 10m
            settle: true
            groups: [{name: web, max: 9, size: 4, cpu: 4, memory: 16Gi}]
            timeline: [{at: 2m, setDesired: {group: web, to: 0}}]",
            &[pinned_pod("web-3")],
        );
        assert!(report.runs("pinned"));
        assert_eq!(report.group("web").live_count(), 1);
    }
}

mod soft_taints {
    use super::*;

    const FLAGS: &str = "--scan-interval=30s";

    /// The built-in scenario, stopped before any node's timer has run.
    fn early(edits: &[(&str, &str)]) -> Report {
        let stop = [("duration: 30m\nsettle: true", "duration: 8m")];
        variant("soft-taints", &[&stop, edits].concat())
    }

    fn with_timeline(steps: &str) -> Report {
        early(&[("groups:", &format!("timeline: [{steps}]\ngroups:"))])
    }

    #[test]
    fn only_the_node_that_will_go_is_tainted() {
        assert_eq!(early(&[]).soft_tainted().len(), 1);
        assert_eq!(early(&[("{taints: *stale}", "{}")]).soft_tainted().len(), 1);
    }

    #[test]
    fn none_is_left_at_the_minimum_size() {
        let report = variant("soft-taints", &[]);
        assert_eq!(report.group("web").desired, 4);
        assert_eq!(report.soft_tainted(), [""; 0]);
    }

    #[test]
    fn none_is_tainted_where_a_core_floor_lets_none_go() {
        let report = early(&[("min: 4", "min: 0"), (FLAGS, "--cores-total=20:100")]);
        assert_eq!(report.soft_tainted(), [""; 0]);
    }

    #[test]
    fn they_come_off_with_scale_down_off() {
        assert_eq!(
            early(&[(FLAGS, "--scale-down-enabled=false")]).soft_tainted(),
            [""; 0]
        );
    }

    #[test]
    fn they_come_off_in_a_cooldown() {
        let report = with_timeline("{at: 2m, scale: {workload: web, replicas: 6}}");
        assert!(report.last_loop.as_ref().unwrap().in_cooldown);
        assert_eq!(report.soft_tainted(), [""; 0]);
    }

    #[test]
    fn they_come_off_while_aws_cannot_be_read() {
        let report = with_timeline("{at: 1m, awsCalls: {failedReads: 1}}");
        assert!(report.totals.failed_loops > 0);
        assert_eq!(report.soft_tainted(), [""; 0]);
    }

    #[test]
    fn they_come_off_while_the_policy_fails() {
        assert_eq!(
            with_timeline("{at: 2m, policy: fails}").soft_tainted(),
            [""; 0]
        );
    }

    #[test]
    fn a_successor_takes_off_what_has_lost_its_reason() {
        let report = with_timeline(
            "{at: 2m, for: 2m, crash: {}}, {at: 3m, setLimits: {group: web, min: 5}}",
        );
        assert_eq!(report.soft_tainted(), [""; 0]);
        assert_eq!(
            report.sent(WriteKind::EditNode).last().unwrap().by,
            "ebbtide-2"
        );
    }

    #[test]
    fn they_come_off_nodes_that_are_no_longer_managed() {
        assert_eq!(
            with_timeline("{at: 2m, unmanage: web}").soft_tainted(),
            [""; 0]
        );
    }

    #[test]
    fn another_autoscalers_stay_on_nodes_that_never_were() {
        assert_eq!(with_timeline("{unmanage: web}").soft_tainted().len(), 4);
    }
}

mod spread {
    use super::*;

    fn consolidates(edits: &[(&str, &str)]) -> Report {
        let report = variant("spread", edits);
        assert!(report.history("web").at(60 * MINUTE).instances <= 4);
        assert_eq!(
            report.asked_of("web"),
            [0; 0],
            "waiting pods cause no scale-up"
        );
        assert!(report.serves_every_pod());
        report
    }

    fn fewest_ready(report: &Report) -> u32 {
        report.workloads[0]
            .sizes
            .iter()
            .map(|size| size.ready)
            .min()
            .unwrap()
    }

    #[test]
    fn with_a_skew_of_two() {
        assert!(fewest_ready(&consolidates(&[])) >= 16);
    }

    #[test]
    fn with_a_skew_of_one() {
        assert!(fewest_ready(&consolidates(&[("maxSkew: 2", "maxSkew: 1")])) >= 16);
    }

    #[test]
    fn without_the_right_to_delete_nodes() {
        let denied = ("groups:", "timeline: [{deny: ['nodes:delete']}]\ngroups:");
        assert!(fewest_ready(&consolidates(&[("maxSkew: 2", "maxSkew: 1"), denied])) >= 16);
    }

    #[test]
    fn without_the_budget() {
        let selects_nothing = ("20%, selector: {matchLabels: {app: web}}", "20%");
        consolidates(&[selects_nothing]);
    }

    #[test]
    fn without_the_constraint() {
        assert!(fewest_ready(&consolidates(&[("DoNotSchedule", "ScheduleAnyway")])) >= 16);
    }
}

mod strays {
    use super::*;

    fn only_termination(report: &Report) -> (&str, &str, u64) {
        let [write] = report.sent(WriteKind::Terminate)[..] else {
            panic!("expected one termination");
        };
        (&write.target, &write.detail, write.at_seconds / MINUTE)
    }

    #[test]
    fn three_troubled_groups_stop_nothing() {
        let report = variant("strays", &[("settle: true", "")]);
        assert_eq!(
            only_termination(&report),
            ("system-3", "decrement=false", 15)
        );
        assert!(
            report.node("system-4").is_some(),
            "AWS has replaced the stray"
        );
        assert!(report.says("backed off from spot"));
        assert_eq!(report.group("spot").desired, 1, "the target came back down");
        assert_eq!(report.asked_of("on-demand"), [3]);
        assert!(report.serves_every_pod());
        assert_eq!(report.totals.failed_loops, 0);
        assert!(report.last_loop.unwrap().healthy);
    }

    #[test]
    fn with_only_the_cluster_autoscalers_rights_the_target_is_left_standing() {
        let denied = "timeline:
  - {deny: [autoscaling:SetInstanceProtection, autoscaling:UpdateAutoScalingGroup, ec2:DescribeInstances, autoscaling:DescribeInstanceRefreshes]}";
        let report = variant("strays", &[("settle: true", ""), ("timeline:", denied)]);
        assert_eq!(report.asked_of("spot"), [4]);
        assert_eq!(only_termination(&report).0, "system-3");
        assert!(report.serves_every_pod());
    }

    #[test]
    fn capacity_that_vanishes_without_a_word_is_given_up_on() {
        let report = variant(
            "strays",
            &[("settle: true", ""), ("noSpotCapacity", "vanishes")],
        );
        assert_eq!(report.asked_of("spot"), [4, 1]);
        assert!(report.serves_every_pod());
    }

    fn deleted_by_hand(nodes: &[&str]) -> Report {
        let steps: Vec<_> = nodes
            .iter()
            .map(|node| format!("{{at: 20m, deleteNode: {node}}}"))
            .collect();
        let body = "duration: 1h\ngroups: [{name: web, min: 5, max: 9, cpu: 4, memory: 16Gi}]";
        play(&format!("{body}\ntimeline: [{}]", steps.join(", ")), &[])
    }

    #[test]
    fn the_time_runs_from_a_nodes_disappearance() {
        assert_eq!(
            only_termination(&deleted_by_hand(&["web-2"])),
            ("web-2", "decrement=false", 35)
        );
    }

    #[test]
    fn those_that_had_a_node_go_one_at_a_time() {
        let report = deleted_by_hand(&["web-2", "web-3"]);
        let [first, second] = report.sent(WriteKind::Terminate)[..] else {
            panic!("expected two terminations");
        };
        assert!(second.at_seconds >= first.at_seconds + 2 * MINUTE);
    }

    #[test]
    fn none_goes_when_most_have_lost_their_nodes() {
        let report = deleted_by_hand(&["web-1", "web-2", "web-3"]);
        assert_eq!(report.targets(WriteKind::Terminate), [""; 0]);
    }
}

mod relatives {
    use super::*;

    /// The loop plans 2 to 3 on a listing from before someone raised the group to 8.
    #[test]
    fn a_raise_starts_from_a_fresh_read() {
        let raises = |steps: &str| {
            let body = format!(
                "
                duration: 5m
                groups: [{{name: web, max: 10, size: 2, cpu: 4, memory: 16Gi}}]
                timeline: [{steps} {{at: 2m15s, scale: {{workload: web, replicas: 3}}}}]"
            );
            let report = play(&body, &[deployment("web", 2, 3.0)]);
            (report.asked_of("web"), report.group("web").desired)
        };
        assert_eq!(raises(""), (vec![3], 3));
        assert_eq!(
            raises("{at: 2m10s, setDesired: {group: web, to: 8}},"),
            (vec![], 8)
        );
    }

    #[test]
    fn a_lost_reply_does_not_decrement_twice() {
        for fault in ["lostReplies", "lateWrites", "lostWrites"] {
            let body = format!(
                "
                duration: 20m
                settle: true
                aws: {{terminationHook: 5m}}
                groups: [{{name: web, max: 9, nodes: [{{pods: [web]}}, {{pods: [web]}}, {{}}], cpu: 4, memory: 16Gi}}]
                timeline: [{{before: terminate, for: 20s, awsCalls: {{{fault}: 1}}}}]"
            );
            let report = play(&body, &[deployment("web", 2, 3.0)]);
            assert!(report.sent(WriteKind::Terminate)[0].error.is_some());
            assert!(
                report
                    .history("web")
                    .sizes
                    .iter()
                    .all(|size| size.desired >= 2)
            );
            assert_eq!(
                (report.group("web").desired, report.totals.evictions),
                (2, 0)
            );
        }
    }
}
