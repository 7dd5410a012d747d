//! What a node of an empty group will look like.

use std::sync::Arc;

use ebbtide_model::{NodeTemplate, TaintEffect, keys};
use serde_json::{Value, json};

use crate::{GIB, assert_says, changed, inventory, read, template_tags};

fn instance_types() -> Value {
    let sized = |name: &str, cpus: u32, gib: u32, interfaces: u32, addresses: u32| {
        json!({
            "InstanceType": name,
            "VCpuInfo": {"DefaultVCpus": cpus},
            "MemoryInfo": {"SizeInMiB": gib * 1024},
            "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
            "NetworkInfo": {"MaximumNetworkInterfaces": interfaces, "Ipv4AddressesPerInterface": addresses},
        })
    };
    let arm = json!({"ProcessorInfo": {"SupportedArchitectures": ["arm64"]}});
    let gpu = |maker| json!({"GpuInfo": {"Gpus": [{"Manufacturer": maker, "Count": 1}]}});
    let dedicated =
        json!({"EbsInfo": {"MaximumEbsAttachments": 32, "AttachmentLimitType": "dedicated"}});
    json!({"InstanceTypes": [
        sized("m5.large", 2, 8, 3, 10),
        sized("r5.xlarge", 4, 32, 4, 15),
        sized("c5.2xlarge", 8, 16, 4, 15),
        changed(sized("m7i.4xlarge", 16, 64, 8, 30), dedicated),
        changed(sized("t3.xlarge", 4, 16, 4, 15), json!({"BurstablePerformanceSupported": true})),
        changed(sized("m6g.xlarge", 4, 16, 4, 15), arm),
        changed(sized("g4dn.2xlarge", 8, 32, 3, 10), gpu("NVIDIA")),
        changed(sized("g4ad.2xlarge", 8, 32, 2, 4), gpu("AMD")),
    ]})
}

fn version(number: u32, data: Value) -> Value {
    json!({"LaunchTemplateVersions": [{
        "LaunchTemplateName": "web",
        "LaunchTemplateId": "lt-1",
        "VersionNumber": number,
        "DefaultVersion": number == 1,
        "LaunchTemplateData": data,
    }]})
}

fn template(group: Value, data: Value, others: &[Value]) -> Arc<NodeTemplate> {
    let group = read(
        group,
        &[&[instance_types(), version(1, data)], others].concat(),
    );
    assert_says(&group.problems, &[]);
    group.template.unwrap()
}

fn of_type(name: &str) -> Arc<NodeTemplate> {
    template(json!({}), json!({"InstanceType": name}), &[])
}

fn mixed(overrides: Value) -> Value {
    let shared = json!({"LaunchTemplateId": "lt-1"});
    let policy = json!({"LaunchTemplateSpecification": shared, "Overrides": overrides});
    json!({"LaunchTemplate": null, "MixedInstancesPolicy": {"LaunchTemplate": policy}})
}

fn volume(device: &str, gib: u32) -> Value {
    json!({"DeviceName": device, "Ebs": {"VolumeSize": gib}})
}

#[test]
fn the_kubelet_s_share_is_taken_off() {
    let large = of_type("m5.large");
    assert_eq!(
        (large.capacity.cpu_millis, large.allocatable.cpu_millis),
        (2000, 1930)
    );
    assert_eq!(large.allocatable.pods, 29);
    assert_eq!(
        (large.capacity.memory_bytes - large.allocatable.memory_bytes) >> 20,
        674
    );
    assert!((7 * GIB..8 * GIB).contains(&large.capacity.memory_bytes));
    assert_eq!(large.attach_limits, [("ebs.csi.aws.com".into(), 25)]);
    assert_eq!(large.labels.get(keys::ZONE), Some("eu-west-1b"));
    assert_eq!(
        large.labels.get("topology.kubernetes.io/region"),
        Some("eu-west-1")
    );
    assert!(!large.mixed);
    let huge = of_type("m7i.4xlarge");
    assert_eq!(
        (huge.allocatable.cpu_millis, huge.allocatable.pods),
        (15_890, 234)
    );
    assert_eq!(huge.attach_limits[0].1, 31);
}

#[test]
fn architecture_and_devices_come_from_the_type() {
    assert_eq!(
        of_type("m6g.xlarge").labels.get("kubernetes.io/arch"),
        Some("arm64")
    );
    assert_eq!(
        of_type("g4dn.2xlarge").allocatable.extended,
        [(keys::GPU.into(), 1)]
    );
    assert_eq!(
        of_type("g4ad.2xlarge").allocatable.extended,
        [("amd.com/gpu".into(), 1)]
    );
    let options = json!({"CoreCount": 4, "ThreadsPerCore": 1});
    let data = json!({"InstanceType": "c5.2xlarge", "CpuOptions": options});
    assert_eq!(template(json!({}), data, &[]).capacity.cpu_millis, 4000);
}

#[test]
fn the_version_that_the_group_names_is_the_one_that_counts() {
    let later =
        [(3, "c5.2xlarge"), (2, "r5.xlarge")].map(|(n, t)| version(n, json!({"InstanceType": t})));
    for (name, cpus) in [
        (json!(null), 2),
        (json!("$Default"), 2),
        (json!(2), 4),
        (json!("$Latest"), 8),
    ] {
        let group = json!({"LaunchTemplate": {"LaunchTemplateName": "web", "Version": name}});
        let found = template(group, json!({"InstanceType": "m5.large"}), &later);
        assert_eq!(found.capacity.cpu_millis, cpus * 1000);
    }
}

#[test]
fn the_disk_is_the_one_that_the_kubelet_uses() {
    let disk = |devices: Value, name: &str| {
        let image = json!({"Images": [{
            "ImageId": "ami-1", "Name": name, "RootDeviceName": "/dev/xvda",
            "BlockDeviceMappings": [volume("/dev/xvda", 30)],
        }]});
        let data =
            json!({"InstanceType": "m5.large", "ImageId": "ami-1", "BlockDeviceMappings": devices});
        template(json!({}), data, &[image])
            .allocatable
            .ephemeral_bytes
            / GIB
    };
    let two = json!([volume("/dev/xvdb", 200), volume("/dev/xvda", 100)]);
    assert_eq!(disk(two.clone(), "amazon-eks-node"), 89);
    assert_eq!(disk(two, "bottlerocket-aws-k8s"), 179);
    assert_eq!(disk(json!([]), "amazon-eks-node"), 26);
}

#[test]
fn windows_shows_in_the_image_or_in_its_parameter() {
    let image = [json!({"Images": [{"ImageId": "ami-1", "Platform": "windows"}]})];
    let parameter = "resolve:ssm:/aws/service/ami-windows-latest/Windows_Server-2022-English-Core";
    for (id, build) in [("ami-1", None), (parameter, Some("10.0.20348"))] {
        let found = template(
            json!({}),
            json!({"InstanceType": "m5.large", "ImageId": id}),
            &image,
        );
        assert_eq!(found.labels.get("kubernetes.io/os"), Some("windows"));
        assert_eq!(found.labels.get("node.kubernetes.io/windows-build"), build);
        assert_eq!(
            found
                .allocatable
                .get("vpc.amazonaws.com/PrivateIPv4Address"),
            9
        );
    }
}

#[test]
fn a_mixed_group_offers_only_what_every_type_has() {
    let types = ["c5.2xlarge", "r5.xlarge", "g4dn.2xlarge"].map(|t| json!({"InstanceType": t}));
    let found = template(
        mixed(json!(types)),
        json!({"InstanceType": "m5.large"}),
        &[],
    );
    let least = &found.allocatable;
    assert_eq!(
        (least.cpu_millis, least.memory_bytes / GIB, least.pods),
        (3920, 14, 29)
    );
    assert!(found.mixed && least.extended.is_empty());
}

#[test]
fn attributes_select_types_and_the_smallest_counts() {
    let least = |more: Value| {
        let wanted = changed(
            json!({"VCpuCount": {"Min": 3}, "MemoryMiB": {"Min": 1}}),
            more,
        );
        let found = template(
            mixed(json!([{"InstanceRequirements": wanted}])),
            json!({}),
            &[],
        );
        assert!(found.mixed);
        (
            found
                .labels
                .get(keys::INSTANCE_TYPE)
                .unwrap_or("none")
                .to_owned(),
            found.capacity.cpu_millis,
        )
    };
    for (more, name, cpus) in [
        (json!({}), "r5.xlarge", 4),
        (json!({"BurstablePerformance": "included"}), "t3.xlarge", 4),
        (json!({"ExcludedInstanceTypes": ["r*"]}), "c5.2xlarge", 8),
        (
            json!({"AcceleratorManufacturers": ["nvidia"]}),
            "g4dn.2xlarge",
            8,
        ),
        (json!({"VCpuCount": {"Min": 48}}), "none", 48),
    ] {
        assert_eq!(least(more), (name.to_owned(), cpus * 1000));
    }
}

#[test]
fn eks_beats_tags_and_caps_the_pods() {
    let mut tags = template_tags(&[("label/team", "old"), ("label/tier", "web")]);
    let owner = [("eks:cluster-name", "prod"), ("eks:nodegroup-name", "blue")];
    tags.as_array_mut()
        .unwrap()
        .extend(owner.map(|(k, v)| json!({"Key": k, "Value": v})));
    let nodegroup = json!({"nodegroup": {
        "clusterName": "prod", "nodegroupName": "blue", "capacityType": "SPOT", "diskSize": 50,
        "labels": {"team": "new"},
        "taints": [{"key": "spot", "effect": "NO_SCHEDULE"}],
        "tags": {"k8s.io/cluster-autoscaler/node-template/resources/example.com/fpga": "2"},
    }});
    let found = template(
        json!({"Tags": tags}),
        json!({"InstanceType": "m7i.4xlarge"}),
        &[nodegroup],
    );
    let keys = [
        "team",
        "tier",
        "eks.amazonaws.com/nodegroup",
        "eks.amazonaws.com/capacityType",
    ];
    assert_eq!(
        keys.map(|key| found.labels.get(key).unwrap()),
        ["new", "web", "blue", "SPOT"]
    );
    assert_eq!(
        (&*found.taints[0].key, found.taints[0].effect),
        ("spot", TaintEffect::NoSchedule)
    );
    assert_eq!(
        (found.capacity.pods, found.capacity.ephemeral_bytes),
        (110, 50 * GIB)
    );
    assert_eq!(found.allocatable.get("example.com/fpga"), 2);
}

#[test]
fn resource_tags_alone_suffice_and_are_taken_at_their_word() {
    let tags = template_tags(&[("resources/cpu", "4"), ("resources/memory", "16Gi")]);
    let group = read(json!({"Tags": tags}), &[]);
    assert_says(&group.problems, &[]);
    let offered = &group.template.unwrap().allocatable;
    assert_eq!(
        (offered.cpu_millis, offered.memory_bytes, offered.pods),
        (4000, 16 * GIB, 110)
    );
}

#[test]
fn without_a_size_there_is_no_template_but_a_reason() {
    let types = json!([{"InstanceType": "r5.xlarge"}, {"InstanceType": "x9.small"}]);
    for (group, others, words) in [
        (
            json!({}),
            vec![],
            "launch template \"web\" version $Default is not described",
        ),
        (
            json!({}),
            vec![version(1, json!({}))],
            "names no instance type",
        ),
        (
            mixed(types),
            vec![instance_types()],
            "\"x9.small\" is not described",
        ),
    ] {
        let group = read(group, &others);
        assert_says(&group.problems, &[words]);
        assert_eq!(group.template, None);
    }
}

#[test]
fn a_snapshot_keeps_no_secret_and_no_unused_type() {
    let configuration = json!({"LaunchConfigurations": [{
        "LaunchConfigurationName": "old", "InstanceType": "r5.xlarge", "UserData": "c2VjcmV0",
    }]});
    let group = crate::described(json!({"LaunchTemplate": null, "LaunchConfigurationName": "old"}));
    let template = version(1, json!({"UserData": "c2VjcmV0"}));
    let known = inventory(&[
        json!({"AutoScalingGroups": [group]}),
        configuration,
        template,
        instance_types(),
    ]);
    let saved = Value::from(known.to_documents()).to_string();
    assert!(saved.contains("\"SizeInMiB\":32768"), "{saved}");
    assert!(
        !saved.contains("c2VjcmV0") && !saved.contains("m5.large"),
        "{saved}"
    );
}
