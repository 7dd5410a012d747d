//! Groups, from the AWS CLI's output.

use std::time::Duration;

use ebbtide_aws::{Inventory, NamedGroup, Selection};
use ebbtide_model::Lifecycle::{Aside, InService, Leaving, Pending};
use serde_json::{Value, json};

use crate::{assert_says, described, inventory, read, template_tags};

#[test]
fn only_pending_and_in_service_instances_count() {
    let states = [
        ("InService", InService),
        ("Pending:Wait", Pending),
        ("Terminating:Retained", Leaving),
        ("Detached", Leaving),
        ("Standby", Aside),
        ("Warmed:Pending", Aside),
        ("NotInventedYet", Aside),
    ];
    let instance = |(state, _): &(&str, _)| json!({"InstanceId": state, "LifecycleState": state});
    let group = read(
        json!({"Instances": Value::from_iter(states.iter().map(instance))}),
        &[],
    );
    for (state, lifecycle) in states {
        assert_eq!(
            group.instance(state).unwrap().lifecycle,
            lifecycle,
            "{state}"
        );
    }
    assert_says(
        &group.problems,
        &["in the state \"NotInventedYet\"", "cannot grow from zero"],
    );
}

#[test]
fn a_group_whose_size_is_no_count_of_instances_is_refused_by_name() {
    let weighted = |weight| {
        let overrides = json!([{"InstanceType": "m5.large", "WeightedCapacity": weight}]);
        json!({"MixedInstancesPolicy": {"LaunchTemplate": {"Overrides": overrides}}})
    };
    let heavy = json!({"InstanceId": "i-1", "LifecycleState": "InService", "WeightedCapacity": 2});
    for (changes, words) in [
        (weighted("2"), "weights"),
        (json!({"Instances": [heavy]}), "weights"),
        (json!({"DesiredCapacityType": "vcpu"}), "\"vcpu\""),
        (json!({"Status": "Delete in progress"}), "being deleted"),
        (
            json!({"Operator": {"Principal": "ecs.amazonaws.com"}}),
            "ecs.amazonaws.com",
        ),
        (
            json!({"Instances": null, "DesiredCapacity": 3}),
            "leaves out its instances",
        ),
    ] {
        assert_says(read(changes, &[]).unsupported.as_slice(), &[words]);
    }
    for changes in [weighted("1"), json!({"DesiredCapacityType": "units"})] {
        assert_eq!(read(changes, &[]).unsupported, None);
    }
}

#[test]
fn a_malformed_tag_is_set_aside_and_the_others_count() {
    let tags = template_tags(&[
        ("autoscaling-options/scaledownunneededtime", "90s"),
        ("autoscaling-options/scaledownunreadytime", "5"),
        ("autoscaling-options/scaledownutilizationthreshold", "NaN"),
        (
            "autoscaling-options/scaledowngpuutilizationthreshold",
            "0.2",
        ),
        ("autoscaling-options/ignoredaemonsetsutilization", "T"),
        ("resources/cpu", "4"),
        ("resources/memory", "16Gi"),
        ("resources/ephemeral-storage", "100GB"),
        ("taint/gpu", "NoSchedule"),
        ("taint/batch", ":NoExecute"),
        ("labels/team", "\u{1b}[2J"),
    ]);
    let group = read(json!({"Tags": tags}), &[]);
    let expected = [
        "scaledownunreadytime\" is ignored: \"5\" is not a duration",
        "\"NaN\" is not a number from 0 to 1",
        "\"100GB\" is not a quantity",
        "taint/gpu\" is ignored: expected VALUE:EFFECT",
        "labels/team\" is ignored: expected label/",
    ];
    assert_says(&group.problems, &expected);
    assert_eq!(group.options.unneeded_time, Some(Duration::from_secs(90)));
    assert_eq!(group.options.gpu_utilization_threshold, Some(0.2));
    assert_eq!(group.options.ignore_daemonsets_utilization, Some(true));
    assert_eq!(group.template.unwrap().taints[0].key, "batch");
}

#[test]
fn discovery_needs_every_tag_and_mixes_with_names() {
    let group = |name, tags| described(json!({"AutoScalingGroupName": name, "Tags": tags}));
    let enabled = json!({"Key": "enabled"});
    let known = inventory(&[json!({"AutoScalingGroups": [
        group("ours", json!([enabled, {"Key": "cluster", "Value": "a"}])),
        group("theirs", json!([enabled, {"Key": "cluster", "Value": "b"}])),
        group("half", json!([{"Key": "cluster", "Value": "a"}])),
        group("named", json!(null)),
    ]})]);
    let named = |name: &str| NamedGroup {
        name: name.into(),
        min: 2,
        max: 50,
    };
    let selection = Selection {
        named: vec![named("named"), named("misspelt")],
        tags: vec![
            ("enabled".into(), None),
            ("cluster".into(), Some("a".into())),
        ],
    };
    let groups = known.groups(&selection);
    let found = Vec::from_iter(groups.iter().map(|g| (g.name.as_str(), g.min, g.max)));
    assert_eq!(found, [("named", 2, 10), ("ours", 0, 10)]);
    assert!(groups[0].problems[0].contains("the group itself allows 0 to 10"));
    assert_says(
        &selection.unmatched(&groups),
        &["\"misspelt\", which was not found"],
    );
    assert_eq!(known.groups(&Selection::default()).len(), 4);
}

#[test]
fn an_error_names_the_file_and_the_field_and_nothing_is_half_read() {
    let with = |changes| json!({"AutoScalingGroups": [described(json!({})), described(changes)]});
    for (document, expected) in [
        (
            with(json!({"MinSize": -1})),
            "AutoScalingGroups[1].MinSize: invalid value: integer `-1`",
        ),
        (
            with(json!({"MaxSize": null})),
            "AutoScalingGroups[1]: missing field `MaxSize`",
        ),
        (
            with(json!({"Instances": [{}]})),
            "AutoScalingGroups[1].Instances[0]: missing field",
        ),
        (json!({"InstanceTypes": 3}), "InstanceTypes: invalid type"),
        (
            json!({"nodegroup": {"diskSize": "big"}}),
            "nodegroup.diskSize: invalid type",
        ),
    ] {
        let mut inventory = Inventory::default();
        let error = inventory
            .add("asg.json", &document)
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with(&format!("asg.json: {expected}")),
            "{error}"
        );
        assert!(!inventory.has_groups());
    }
}

#[test]
fn other_documents_are_left_to_other_readers() {
    let mut inventory = Inventory::default();
    for other in [
        json!({"kind": "Pod", "Images": []}),
        json!({"Buckets": []}),
        json!([1]),
    ] {
        assert!(!inventory.add("other.json", &other).unwrap());
    }
    assert!(
        inventory
            .add("none.json", &json!({"AutoScalingGroups": null}))
            .unwrap()
    );
    assert!(inventory.has_groups());
}

#[test]
fn hazards_are_the_settings_that_let_aws_choose() {
    let codes = |changes| {
        let known = inventory(&[json!({"AutoScalingGroups": [described(changes)]})]);
        Vec::from_iter(
            known
                .hazards(&Selection::default())
                .iter()
                .map(|hazard| hazard.code),
        )
    };
    let risky = json!({
        "MaxInstanceLifetime": 86400,
        "HealthCheckType": "EBS,ELB",
        "MixedInstancesPolicy": {"InstancesDistribution": {"OnDemandPercentageAboveBaseCapacity": 0}},
    });
    assert_eq!(
        codes(risky),
        [
            "AZRebalance",
            "MaxInstanceLifetime",
            "LoadBalancerHealthCheck",
            "Spot"
        ]
    );
    assert!(codes(json!({"SuspendedProcesses": [{"ProcessName": "AZRebalance"}]})).is_empty());
}

#[test]
fn the_manual_says_what_each_right_is_for() {
    let manual = include_str!("../../../../docs/aws.md").replace('`', "");
    for right in ebbtide_aws::RIGHTS {
        let row = format!("| {} | {} |", right.action, right.without);
        assert!(manual.contains(&row), "docs/aws.md lacks {row}");
    }
}
