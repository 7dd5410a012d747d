//! Which nodes may go.

use ebbtide_model::plan::Decision;
use serde_json::{Value, json};

use crate::case::Case;
use crate::manifests::*;

/// K#479
#[test]
fn sidecars_count_towards_utilization() {
    let requests = json!({"requests": {"cpu": "1.6"}});
    let sidecar = json!({"name": "proxy", "restartPolicy": "Always", "resources": requests});
    let app = pod("app", 0.5)
        .on("n1")
        .spec(json!({"initContainers": [sidecar]}));
    let plan = Case::web(&["n1", "spare"]).and([app]).plan();
    assert_eq!(plan.removes("spare").node("n1").utilization, 2.1 / 4.0);
}

/// CA#3121
#[test]
fn finished_pods_hold_nothing() {
    let phase = |phase| json!({"status": {"phase": phase}});
    let done = pod("done", 3.0).on("n1").annotate("safe-to-evict", "false");
    let bare = pod("bare", 0.1)
        .on("n1")
        .with(json!({"metadata": {"ownerReferences": []}}));
    let finished = [done.with(phase("Succeeded")), bare.with(phase("Failed"))];
    let plan = Case::anchored(&["n1"]).and(finished).plan();
    assert_eq!(plan.removes("n1").node("n1").moves, []);
}

/// CA#2048
#[test]
fn only_unexempted_disk_storage_keeps_a_node() {
    let scratch = |node: &str, empty_dir: Value| {
        let volumes = json!({"volumes": [{"name": "tmp", "emptyDir": empty_dir}]});
        pod(&format!("app-{node}"), 0.2).on(node).spec(volumes)
    };
    let pods = [
        scratch("n1", json!({"medium": "Memory"})),
        scratch("n2", json!({})),
        scratch("n3", json!({})).annotate("safe-to-evict-local-volumes", "tmp"),
    ];
    let plan = Case::anchored(&["n1", "n2", "n3"]).and(pods).plan();
    plan.removes("n1 n3").keeps("n2", "tmp");
}

/// K#2361
#[test]
fn two_budgets_on_one_pod_keep_its_node() {
    let budgets = ["first", "second"].map(|name| budget(name, "app", 3, 1));
    let case = Case::anchored(&["n1"]).and([pod("app", 0.2).on("n1")]);
    case.and(budgets)
        .plan()
        .keeps("n1", "first")
        .keeps("n1", "second");
}

/// K#454
#[test]
fn an_unhealthy_pod_may_go_if_its_budget_says_so() {
    let case = Case::anchored(&["n1"]).and([pod("app", 0.2).on("n1").unready()]);
    let unmet = budget("app", "app", 0, 1);
    case.clone()
        .and([unmet.clone()])
        .plan()
        .keeps("n1", "NotEnoughPdb");
    let lenient = unmet.spec(json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"}));
    case.and([lenient]).plan().removes("n1");
}

fn spread_by_host(taints_policy: &str) -> Case {
    let names = ["n1", "n2", "n3"];
    let replica = |node| {
        pod(&format!("app-{node}"), 0.2)
            .on(node)
            .spread("app", HOST, taints_policy)
    };
    Case::web(&names).and(names.map(replica))
}

/// CA#6984
#[test]
fn spread_that_honours_taints_consolidates() {
    spread_by_host("Honor").plan().removes("n1 n2");
}

/// CA#9287
#[test]
fn spread_without_a_budget_keeps_a_third_of_a_workload_from_waiting() {
    spread_by_host("Ignore")
        .plan()
        .removes("")
        .keeps("n1", HOST);
}

/// CA#1184
#[test]
fn pod_slots_limit_moves() {
    let mut case = Case::web(&[]);
    for (name, tiny) in [("n1", 6), ("n2", 2)] {
        let daemons = ["logs", "metrics"]
            .map(|set| pod(&format!("{set}-{name}"), 0.01).owned_by("DaemonSet", set));
        let residents = pods(name, tiny, 0.01)
            .chain(daemons)
            .map(|pod| pod.on(name));
        let small = node(name, M).with(json!({"status": {"allocatable": {"pods": "8"}}}));
        case = case.member("web", small).and(residents);
    }
    case.plan().removes("").keeps("n2", "no free pod slot");
}

/// CA#4517
#[test]
fn attach_limits_limit_moves() {
    let case = |limit| {
        Case::anchored(&["n1"])
            .and([volume("old", ZONE, A), volume("new", ZONE, A)].concat())
            .and([attach_limit("anchor", limit)])
            .and([pod("db", 0.1).on("anchor").claiming("old")])
            .and([pod("app", 0.2).on("n1").claiming("new")])
    };
    case(1).plan().keeps("n1", "attach limit");
    case(2).plan().removes("n1");
}

/// CA#8045
#[test]
fn foreign_nodes_are_left_alone() {
    let foreign = [
        (
            "fargate",
            "aws:///eu-west-1a/0123abc/fargate-ip-10-0-0-1.eu-west-1.compute.internal",
        ),
        (
            "hybrid",
            "eks-hybrid:///eu-west-1/prod/mi-0123456789abcdef0",
        ),
        ("unnamed", ""),
    ];
    let nodes = foreign.map(|(name, id)| node(name, M).spec(json!({"providerID": id})));
    let plan = Case::anchored(&["n1"]).and(nodes).plan();
    plan.removes("n1");
    for (name, _) in foreign {
        assert_eq!(plan.node(name).decision, Decision::Unmanaged);
    }
}

/// CA#1070
#[test]
fn the_least_disruptive_node_goes() {
    Case::web(&["n1", "n2"])
        .set("web", "MinSize", 1)
        .and(pods("many", 9, 0.2).map(|pod| pod.on("n1")))
        .and([pod("one", 0.2).on("n2")])
        .plan()
        .removes("n2");
}

/// CA#5368
#[test]
fn the_last_ready_node_stays_while_another_boots() {
    let case = Case::web(&["n1"]).instance("web", "booting", A);
    case.set("web", "MinSize", 1)
        .plan()
        .removes("")
        .keeps("n1", "minimum");
}

#[test]
fn a_pod_with_a_resource_claim_is_immovable() {
    let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]});
    let case = Case::anchored(&["n1"]).and([pod("app", 0.2).on("n1").spec(claims)]);
    case.plan().keeps("n1", "PodImmovable");
}
