//! The Cluster Autoscaler's flags and annotations that change a single plan.

use serde_json::json;

use crate::case::Case;
use crate::manifests::*;

#[test]
fn daemon_and_mirror_pods_can_be_left_out_of_the_utilization() {
    let heavy = || pod("agent", 2.4).on("n1");
    let mirror = json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "hash"}}});
    for (pod, kind) in [
        (heavy().owned_by("DaemonSet", "agent"), "daemonsets"),
        (heavy().annotate("daemonset-pod", "true"), "daemonsets"),
        (heavy().with(mirror), "mirror-pods"),
    ] {
        let case = Case::anchored(&["n1"]).and([pod]);
        assert_eq!(case.plan().node("n1").utilization, 0.6);
        let plan = case.flags(&format!("--ignore-{kind}-utilization")).plan();
        assert_eq!(plan.removes("n1").node("n1").utilization, 0.0);
    }
}

#[test]
fn unready_nodes_can_be_spared() {
    let case = Case::anchored(&[]).member("web", node("n1", M).unready());
    case.plan().removes("n1");
    (case.flags("--scale-down-unready-enabled=false").plan()).keeps("n1", "UnreadyRemovalDisabled");
}

#[test]
fn labels_decide_which_groups_are_balanced() {
    let growth = |flag: &str| {
        let team = |name, zone| tag(zonal(name, M, &[zone]), "label/team", name);
        let groups = [team("a", A), team("b", B)].map(|group| tag(group, "label/tier", "web"));
        (Case::of(groups).and(pods("app", 2, 3.0)))
            .and([priorities("10: [a]")])
            .flags(&format!(
                "--balance-similar-node-groups --expander=priority{flag}"
            ))
            .plan()
            .growth()
    };
    assert_eq!(growth(""), "a+2");
    assert_eq!(growth(" --balancing-ignore-label=team"), "a+1 b+1");
    assert_eq!(growth(" --balancing-label=tier"), "a+1 b+1");
    assert_eq!(growth(" --balancing-label=team"), "a+2");
}
