//! Which group grows.

use ebbtide_model::plan::Outcome::{Fits, Stuck};
use serde_json::{Value, json};

use crate::case::Case;
use crate::manifests::*;

/// CA#3845
#[test]
fn a_volume_picks_the_zone() {
    Case::of([zonal("a", M, &[A]), zonal("b", M, &[B])])
        .and(volume("data", EBS_ZONE, B))
        .and([pod("db", 1.0).claiming("data")])
        .plan()
        .grows("b+1");
}

/// CA#1431; `zones` follows it over time.
#[test]
fn an_unsteerable_zone_gets_one_try() {
    let case = Case::of([zonal("web", M, &[A, B, C])]).and([pod("app", 1.0).selecting(ZONE, B)]);
    case.plan().grows("web+1");
    let missed = case.member("web", node("n1", M).created(A_MINUTE_AGO));
    missed
        .plan()
        .grows("")
        .says("app", Stuck, "one group per zone");
}

/// CA#3230
#[test]
fn similar_groups_are_balanced() {
    let groups = [
        ("a", A, "16000Mi"),
        ("b", B, "16100Mi"),
        ("c", C, "16000Mi"),
    ]
    .map(|(name, zone, memory)| tag(zonal(name, M, &[zone]), "resources/memory", memory));
    let case = Case::of(groups).and(pods("app", 6, 3.0));
    assert_eq!(case.plan().0.scale_ups.len(), 1);
    case.flags("--balance-similar-node-groups")
        .plan()
        .grows("a+2 b+2 c+2");
}

/// CA#4316
#[test]
fn a_new_node_has_the_attach_limit_of_its_peers() {
    let mut case = Case::web(&["n1"]).and([attach_limit("n1", 5), storage_class()]);
    for name in (0..5).map(|n| format!("old-{n}")) {
        let user = pod(&name, 0.1).on("n1").claiming(&name);
        case = case.and(volume(&name, ZONE, A)).and([user]);
    }
    for name in (0..10).map(|n| format!("new-{n}")) {
        case = case.and([claim(&name), pod(&name, 0.1).claiming(&name)]);
    }
    case.plan().grows("web+2");
}

/// CA#2085
#[test]
fn daemon_sets_take_their_share_of_a_new_node() {
    let case = Case::of([group("s", S), group("m", M)]).and([pod("app", 1.8)]);
    case.plan().grows("s+1");
    case.and([daemon_set("agent", 0.5)]).plan().grows("m+1");
}

fn gpu_pod(name: &str) -> Value {
    pod(name, 1.0).requesting(json!({"cpu": "1", "nvidia.com/gpu": "1"}))
}

/// CA#7095
#[test]
fn a_gpu_node_is_waited_for() {
    let unlabelled = node("n1", GPU).created(A_MINUTE_AGO);
    let labelled = unlabelled
        .clone()
        .label("k8s.amazonaws.com/accelerator", "a10g");
    for node in [labelled, unlabelled] {
        let case = Case::of([group("gpu", GPU)]).member("gpu", node);
        let plan = case.clone().and([gpu_pod("train")]).plan();
        plan.grows("").says("train", Fits, "on its way").removes("");
        case.and([gpu_pod("train-1"), gpu_pod("train-2")])
            .plan()
            .grows("gpu+1");
    }
}

/// CA#7268
#[test]
fn a_startup_taint_is_waited_for() {
    let taints = [
        (
            "startup-taint.cluster-autoscaler.kubernetes.io/cni",
            "--v=0",
        ),
        (
            "node.cilium.io/agent-not-ready",
            "--startup-taint=node.cilium.io/agent-not-ready",
        ),
    ];
    for (key, flag) in taints {
        let case = Case::web(&[]).member("web", node("n1", M).created(A_MINUTE_AGO).tainted(key));
        let plan = case.and([pod("app", 1.0)]).flags(flag).plan();
        plan.grows("").says("app", Fits, "on its way").removes("");
    }
}

/// CA#2809
#[test]
fn reserved_resources_are_not_offered() {
    let groups = [untagged_group("large", S), untagged_group("xlarge", M)];
    Case::of(groups)
        .and([pod("app", 2.0)])
        .plan()
        .grows("xlarge+1");
}

fn launching(name: &str, data: Value) -> Case {
    let reference = json!({"LaunchTemplateName": name, "Version": "1"});
    let data = data.with(json!({"InstanceType": M.instance_type}));
    (Case::of([untagged_group(name, M)]).set(name, "LaunchTemplate", reference))
        .and([launch_template(name, data)])
}

/// CA#1650
#[test]
fn the_root_volume_gives_ephemeral_storage() {
    let root = json!({"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 100}});
    let case = launching("web", json!({"BlockDeviceMappings": [root]}));
    for (amount, growth) in [("10Gi", "web+1"), ("60Gi", "web+1"), ("200Gi", "")] {
        let scratch = pod("app", 0.0).requesting(json!({"ephemeral-storage": amount}));
        case.clone().and([scratch]).plan().grows(growth);
    }
}

/// CA#7082, CA#5216
#[test]
fn windows_and_arm_groups_grow_for_their_own_pods() {
    let image = json!({"ImageId": "ami-1", "Platform": "windows", "Architecture": "x86_64"});
    let mut case =
        launching("windows", json!({"ImageId": "ami-1"})).and([json!({"Images": [image]})]);
    case.groups.push(untagged_group("arm", ARM));
    let platforms = [
        ("windows", "amd64", "windows+1"),
        ("linux", "arm64", "arm+1"),
        ("linux", "amd64", ""),
    ];
    for (os, arch, growth) in platforms {
        let app = pod("app", 1.0).selecting("kubernetes.io/os", os);
        let app = app.selecting("kubernetes.io/arch", arch);
        case.clone().and([app]).plan().grows(growth);
    }
    let silent = case.set("arm", "MaxSize", 0).and([pod("app", 1.0)]);
    silent
        .plan()
        .grows("")
        .says("app", Stuck, "WindowsNotSelected");
}

fn mixed(name: &str, overrides: Value) -> Value {
    let template = json!({"LaunchTemplateName": L.instance_type, "Version": "1"});
    let policy = json!({"LaunchTemplateSpecification": template, "Overrides": overrides});
    untagged_group(name, L)
        .with(json!({"LaunchTemplate": null, "MixedInstancesPolicy": {"LaunchTemplate": policy}}))
}

/// CA#2057
#[test]
fn a_group_of_mixed_sizes_is_judged_by_its_smallest() {
    let overrides = [L, M].map(|size| json!({"InstanceType": size.instance_type}));
    let case = Case::of([mixed("mixed", json!(overrides)), untagged_group("only", L)])
        .and([pod("app", 6.0)]);
    case.plan().grows("only+1");
    let lucky = case
        .member("mixed", node("n1", L))
        .and([pod("big", 7.0).on("n1")]);
    lucky
        .set("only", "MaxSize", 0)
        .plan()
        .grows("")
        .says("app", Stuck, "not enough cpu");
}

/// CA#4851
#[test]
fn a_weighted_group_is_refused_by_name() {
    let overrides = [(M, "1"), (L, "2")].map(
        |(size, weight)| json!({"InstanceType": size.instance_type, "WeightedCapacity": weight}),
    );
    let mut case = Case::of([mixed("weighted", json!(overrides))]).and([pod("app", 3.0)]);
    for (name, size) in [("n1", M), ("n2", M), ("n3", L)] {
        let full = pod(name, size.cpus.into()).on(name);
        case = case.member("weighted", node(name, size)).and([full]);
    }
    let plan = case.set("weighted", "DesiredCapacity", 4).plan();
    assert_eq!(
        plan.grows("").says("app", Stuck, "weight").0.groups[0].upcoming,
        0
    );
}

/// CA#6452. No template outlives a loop, so there is none to go stale.
#[test]
fn a_changed_tag_counts_at_once() {
    let tainted = tag(group("web", M), "taint/dedicated", "ci:NoSchedule");
    let case = Case::of([tainted]).and([pod("app", 1.0)]);
    case.plan()
        .grows("")
        .says("app", Stuck, "untolerated taint dedicated");
    case.set("web", "Tags", json!([])).plan().grows("web+1");
}

#[test]
fn a_changed_instance_type_counts_while_old_nodes_run() {
    let case = Case::of([group("web", L)]).member("web", node("old", S));
    case.and([pod("app", 6.0)]).plan().grows("web+1");
}

/// CA#3721
#[test]
fn zone_spread_grows_every_zone_in_one_loop() {
    let zones = [("a", A), ("b", B), ("c", C)];
    let mut case = Case::of(zones.map(|(name, zone)| zonal(name, L, &[zone])));
    for (name, zone) in zones {
        case = case
            .member(name, node(name, L).label(ZONE, zone))
            .and([pod(name, 8.0).on(name)]);
    }
    let spread = pods("app", 30, 0.5).map(|pod| pod.spread("app", ZONE, "Ignore"));
    assert_eq!(case.and(spread).plan().grows("a+1 b+1 c+1").count(Stuck), 0);
}
