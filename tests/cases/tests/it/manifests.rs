//! Ordinary manifests and AWS CLI output, a line each.

use serde_json::{Value, json};

pub const NOW: &str = "2026-06-01T12:00:00Z";
pub const A_MINUTE_AGO: &str = "2026-06-01T11:59:00Z";
pub const FIVE_MINUTES_AGO: &str = "2026-06-01T11:55:00Z";
const YESTERDAY: &str = "2026-05-31T12:00:00Z";

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const EBS_ZONE: &str = "topology.ebs.csi.aws.com/zone";
pub const A: &str = "eu-west-1a";
pub const B: &str = "eu-west-1b";
pub const C: &str = "eu-west-1c";

#[derive(Clone, Copy)]
pub struct Size {
    pub instance_type: &'static str,
    pub cpus: u32,
}

pub const S: Size = size("m5.large", 2);
pub const M: Size = size("m5.xlarge", 4);
pub const L: Size = size("m5.2xlarge", 8);
pub const ARM: Size = size("m7g.xlarge", 4);
pub const GPU: Size = size("g5.xlarge", 4);

const fn size(instance_type: &'static str, cpus: u32) -> Size {
    Size {
        instance_type,
        cpus,
    }
}

pub trait Edit: Sized {
    /// Applies a JSON merge patch.
    fn with(self, patch: Value) -> Self;

    fn spec(self, patch: Value) -> Self {
        self.with(json!({"spec": patch}))
    }

    fn label(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    /// With a key of the Cluster Autoscaler's.
    fn annotate(self, name: &str, value: &str) -> Self {
        let key = format!("cluster-autoscaler.kubernetes.io/{name}");
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn created(self, at: &str) -> Self {
        self.with(json!({"metadata": {"creationTimestamp": at}}))
    }

    fn unready(self) -> Self {
        self.with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}))
    }

    fn tainted(self, key: &str) -> Self {
        self.spec(json!({"taints": [{"key": key, "effect": "NoSchedule"}]}))
    }

    fn on(self, node: &str) -> Self {
        let ready = json!({"type": "Ready", "status": "True"});
        let status = json!({"phase": "Running", "conditions": [ready]});
        self.with(json!({"spec": {"nodeName": node}, "status": status}))
    }

    fn owned_by(self, kind: &str, name: &str) -> Self {
        let owner =
            json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true});
        self.with(json!({"metadata": {"ownerReferences": [owner]}}))
    }

    fn requesting(self, requests: Value) -> Self {
        self.spec(json!({"containers": [{"name": "app", "resources": {"requests": requests}}]}))
    }

    fn selecting(self, key: &str, value: &str) -> Self {
        self.spec(json!({"nodeSelector": {key: value}}))
    }

    fn claiming(self, claim: &str) -> Self {
        let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}});
        self.spec(json!({"volumes": [volume]}))
    }

    fn spread(self, app: &str, key: &str, taints_policy: &str) -> Self {
        self.spec(json!({"topologySpreadConstraints": [{
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": taints_policy,
            "labelSelector": {"matchLabels": {"app": app}},
        }]}))
    }

    /// `kind` is `podAffinity` or `podAntiAffinity`.
    fn affine(self, kind: &str, app: &str) -> Self {
        let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}});
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
        self.spec(json!({"affinity": {kind: required}}))
    }
}

impl Edit for Value {
    fn with(mut self, patch: Value) -> Self {
        let Value::Object(fields) = patch else {
            return patch;
        };
        for (key, value) in fields {
            self[&key] = self[&key].take().with(value);
        }
        self
    }
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

fn namespaced(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, name).with(json!({"metadata": {"namespace": "default"}}))
}

/// Ready, a day old, and in zone A.
pub fn node(name: &str, size: Size) -> Value {
    let (cpu, memory) = (size.cpus.to_string(), format!("{}Gi", 4 * size.cpus));
    let resources = json!({"cpu": cpu, "memory": memory, "pods": "110"});
    let ready = json!({"type": "Ready", "status": "True"});
    let status = json!({"capacity": resources, "allocatable": resources, "conditions": [ready]});
    (object("v1", "Node", name).with(json!({"status": status})))
        .created(YESTERDAY)
        .label(HOST, name)
        .label(ZONE, A)
        .label("node.kubernetes.io/instance-type", size.instance_type)
}

/// Unschedulable for five minutes, until it is put [`Edit::on`] a node. Its app and its
/// ReplicaSet are named by what comes before the dash.
pub fn pod(name: &str, cpu: f64) -> Value {
    let app = name.split('-').next().unwrap_or(name);
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    (namespaced("v1", "Pod", name).label("app", app))
        .created(FIVE_MINUTES_AGO)
        .owned_by("ReplicaSet", app)
        .requesting(json!({"cpu": cpu.to_string()}))
        .with(json!({"status": {"phase": "Pending", "conditions": [condition]}}))
}

pub fn pods(app: &str, count: u32, cpu: f64) -> impl Iterator<Item = Value> {
    (0..count).map(move |number| pod(&format!("{app}-{number}"), cpu))
}

pub fn daemon_set(name: &str, cpu: f64) -> Value {
    let template = json!({"spec": pod(name, cpu)["spec"]});
    namespaced("apps/v1", "DaemonSet", name).spec(json!({"template": template}))
}

pub fn budget(name: &str, app: &str, healthy: u32, desired: u32) -> Value {
    namespaced("policy/v1", "PodDisruptionBudget", name).with(json!({
        "metadata": {"generation": 1},
        "spec": {"minAvailable": desired, "selector": {"matchLabels": {"app": app}}},
        "status": {
            "observedGeneration": 1,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "disruptionsAllowed": healthy.saturating_sub(desired),
            "expectedPods": healthy.max(desired),
        },
    }))
}

/// Not bound yet, and of the class that [`storage_class`] makes.
pub fn claim(name: &str) -> Value {
    namespaced("v1", "PersistentVolumeClaim", name).spec(json!({"storageClassName": "gp3"}))
}

pub fn storage_class() -> Value {
    let class =
        json!({"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"});
    object("storage.k8s.io/v1", "StorageClass", "gp3").with(class)
}

/// A claim and its EBS volume, which nodes reach by the label `key`.
pub fn volume(name: &str, key: &str, zone: &str) -> [Value; 2] {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [zone]}]});
    let volume = object("v1", "PersistentVolume", name).spec(json!({
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }));
    let claim = claim(name).with(json!({
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": name},
        "status": {"phase": "Bound"},
    }));
    [claim, volume]
}

pub fn attach_limit(node: &str, count: u32) -> Value {
    let driver = json!({"name": "ebs.csi.aws.com", "allocatable": {"count": count}});
    object("storage.k8s.io/v1", "CSINode", node).spec(json!({"drivers": [driver]}))
}

pub fn priorities(text: &str) -> Value {
    object("v1", "ConfigMap", "cluster-autoscaler-priority-expander")
        .with(json!({"metadata": {"namespace": "kube-system"}, "data": {"priorities": text}}))
}

/// From 0 to 10 in zone A, with nothing to go by but its launch template.
pub fn untagged_group(name: &str, size: Size) -> Value {
    json!({
        "AutoScalingGroupName": name,
        "MinSize": 0,
        "MaxSize": 10,
        "DesiredCapacity": 0,
        "AvailabilityZones": [A],
        "LaunchTemplate": {"LaunchTemplateName": size.instance_type, "Version": "1"},
        "Instances": [],
        "Tags": [],
    })
}

/// Tagged so that all of a new node's CPUs are allocatable.
pub fn group(name: &str, size: Size) -> Value {
    tag(
        untagged_group(name, size),
        "resources/cpu",
        &size.cpus.to_string(),
    )
}

pub fn zonal(name: &str, size: Size, zones: &[&str]) -> Value {
    group(name, size).with(json!({"AvailabilityZones": zones}))
}

pub fn tag(mut group: Value, key: &str, value: &str) -> Value {
    let key = format!("k8s.io/cluster-autoscaler/node-template/{key}");
    push(&mut group["Tags"], json!({"Key": key, "Value": value}));
    group
}

pub fn push(list: &mut Value, item: Value) {
    list.as_array_mut().expect("a list").push(item);
}

pub fn launch_template(name: &str, data: Value) -> Value {
    let version =
        json!({"LaunchTemplateName": name, "VersionNumber": 1, "LaunchTemplateData": data});
    json!({"LaunchTemplateVersions": [version]})
}

/// Each size as an instance type, and a launch template of the same name.
pub fn catalogue() -> impl Iterator<Item = Value> {
    [S, M, L, ARM, GPU].into_iter().flat_map(|size| {
        let name = size.instance_type;
        let arch = if name == ARM.instance_type {
            "arm64"
        } else {
            "x86_64"
        };
        let gpus = json!({"Gpus": [{"Manufacturer": "NVIDIA", "Count": 1}]});
        let described = json!({
            "InstanceType": name,
            "VCpuInfo": {"DefaultVCpus": size.cpus},
            "MemoryInfo": {"SizeInMiB": 4096 * size.cpus},
            "ProcessorInfo": {"SupportedArchitectures": [arch]},
            "NetworkInfo": {"MaximumNetworkInterfaces": 4, "Ipv4AddressesPerInterface": 15},
            "GpuInfo": (name == GPU.instance_type).then_some(gpus),
        });
        let template = launch_template(name, json!({"InstanceType": name}));
        [json!({"InstanceTypes": [described]}), template]
    })
}
