//! Objects as an EKS cluster's API server returns them, bulk included.

use ebbtide_model::keys;
use serde_json::{Value, json};

pub const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
pub const NAMESPACES: usize = 20;
pub const POOL_LABEL: &str = "example.com/pool";
const CREATED: &str = "2026-01-01T00:00:00Z";

pub fn pool_name(pool: usize) -> String {
    format!("pool-{pool:02}")
}

fn namespace_name(index: usize) -> String {
    format!("team-{:02}", index % NAMESPACES)
}

fn uid(kind: usize, index: usize, serial: usize) -> String {
    format!("{index:08x}-{kind:04x}-4000-8000-{serial:012x}")
}

fn condition(name: &str, status: &str) -> Value {
    json!({"type": name, "status": status, "lastProbeTime": null, "lastTransitionTime": CREATED})
}

pub fn namespace(index: usize) -> Value {
    let name = namespace_name(index);
    json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": name, "uid": uid(0, index, 0), "creationTimestamp": CREATED},
        "status": {"phase": "Active"},
    })
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub index: usize,
    pub pool: usize,
    pub cpus: i64,
}

impl Machine {
    pub fn zone(self) -> &'static str {
        ZONES[self.index % 3]
    }

    pub fn instance_id(self) -> String {
        format!("i-0bec{:013x}", self.index)
    }

    fn name(self) -> String {
        format!(
            "ip-10-100-{}-{}.ec2.internal",
            100 + self.index / 100,
            100 + self.index % 100
        )
    }

    pub fn node(self) -> Value {
        let memory = format!("{}Gi", self.cpus * 4);
        let size = json!({"cpu": self.cpus.to_string(), "memory": memory, "pods": "110"});
        let image = |n| json!({"names": [image(n), image_id(n)], "sizeBytes": 123_456_789});
        let pressures = ["MemoryPressure", "DiskPressure", "PIDPressure"];
        let mut conditions = pressures.map(|name| condition(name, "False")).to_vec();
        conditions.push(condition("Ready", "True"));
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {
                "name": self.name(),
                "uid": uid(1, self.index, 0),
                "creationTimestamp": CREATED,
                "labels": {
                    keys::HOSTNAME: self.name(),
                    keys::ZONE: self.zone(),
                    keys::INSTANCE_TYPE: "m5.4xlarge",
                    POOL_LABEL: pool_name(self.pool),
                    "kubernetes.io/arch": "amd64",
                    "kubernetes.io/os": "linux",
                    "topology.kubernetes.io/region": "us-east-1",
                    "topology.ebs.csi.aws.com/zone": self.zone(),
                },
                "annotations": {
                    "node.alpha.kubernetes.io/ttl": "0",
                    "volumes.kubernetes.io/controller-managed-attach-detach": "true",
                },
            },
            "spec": {"providerID": format!("aws:///{}/{}", self.zone(), self.instance_id())},
            "status": {
                "capacity": size,
                "allocatable": size,
                "conditions": conditions,
                "images": Vec::from_iter((0..20).map(image)),
            },
        })
    }
}

fn image(index: usize) -> String {
    format!("registry.example.com/shop/service-{index}:1.42.0")
}

fn image_id(index: usize) -> String {
    format!("registry.example.com/shop/service-{index}@sha256:{index:064x}")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constraint {
    None,
    Spread,
    AntiAffinity,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub index: usize,
    /// Each revision has a ReplicaSet, pod names, labels and a spec of its own.
    pub revision: usize,
    pub replicas: usize,
    pub cpu_millis: usize,
    pub constraint: Constraint,
    pub has_budget: bool,
    pub pool: Option<usize>,
}

impl Workload {
    pub fn namespace(self) -> String {
        namespace_name(self.index)
    }

    fn app(self) -> String {
        format!("service-{:05}", self.index)
    }

    fn name(self) -> String {
        format!("{}-7d9c{:06x}", self.app(), self.revision)
    }

    fn selector(self) -> Value {
        json!({"matchLabels": {"app.kubernetes.io/name": self.app()}})
    }

    fn metadata(self, kind: usize, name: String) -> Value {
        json!({
            "name": name,
            "namespace": self.namespace(),
            "uid": uid(kind, self.index, self.revision),
            "generation": 1,
            "creationTimestamp": CREATED,
        })
    }

    pub fn replica_set(self) -> Value {
        json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": self.metadata(2, self.name()),
            "spec": {"replicas": self.replicas, "selector": self.selector(), "template": self.template()},
            "status": {"replicas": self.replicas},
        })
    }

    pub fn budget(self) -> Option<Value> {
        self.has_budget.then(|| {
            json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": self.metadata(3, self.app()),
                "spec": {"maxUnavailable": 5, "selector": self.selector()},
                "status": {
                    "observedGeneration": 1,
                    "disruptionsAllowed": 5,
                    "currentHealthy": self.replicas,
                    "desiredHealthy": self.replicas - 5,
                    "expectedPods": self.replicas,
                },
            })
        })
    }

    /// Running on `nodes`; those beyond them are unschedulable.
    pub fn pods(self, nodes: Vec<Machine>) -> impl Iterator<Item = Value> {
        let mut common = self.template();
        common["apiVersion"] = "v1".into();
        common["kind"] = "Pod".into();
        common["metadata"]["namespace"] = self.namespace().into();
        common["metadata"]["creationTimestamp"] = CREATED.into();
        common["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "name": self.name(),
            "uid": uid(2, self.index, self.revision),
            "controller": true,
            "blockOwnerDeletion": true,
        }]);
        (0..self.replicas).map(move |replica| {
            let mut pod = common.clone();
            pod["metadata"]["name"] = format!("{}-x{replica:04}", self.name()).into();
            pod["metadata"]["uid"] = uid(4 + replica, self.index, self.revision).into();
            pod["status"] = unschedulable();
            if let Some(node) = nodes.get(replica) {
                pod["spec"]["nodeName"] = node.name().into();
                pod["status"] = self.running(replica);
            }
            pod
        })
    }

    fn running(self, replica: usize) -> Value {
        let stages = [
            "PodReadyToStartContainers",
            "Initialized",
            "Ready",
            "ContainersReady",
            "PodScheduled",
        ];
        json!({
            "phase": "Running",
            "qosClass": "Burstable",
            "startTime": CREATED,
            "conditions": stages.map(|name| condition(name, "True")),
            "containerStatuses": [{
                "name": "app",
                "containerID": format!("containerd://{:032x}{replica:032x}", self.index),
                "image": image(self.index),
                "imageID": image_id(self.index),
                "ready": true,
                "started": true,
                "restartCount": 0,
                "resources": self.resources(),
                "allocatedResources": self.resources()["requests"],
                "state": {"running": {"startedAt": CREATED}},
            }],
        })
    }

    fn resources(self) -> Value {
        // Workloads differ a little, as real ones do, so that no two need share a spec.
        let memory = format!("{}Ki", (256 << 10) + self.index + self.revision);
        json!({
            "requests": {"cpu": format!("{}m", self.cpu_millis), "memory": memory},
            "limits": {"memory": "1Gi"},
        })
    }

    fn template(self) -> Value {
        let variable =
            |n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{n:024}")});
        let probe = json!({"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10});
        let tolerate = |condition| {
            let key = format!("node.kubernetes.io/{condition}");
            json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
        };
        let mut template = json!({
            "metadata": {
                "labels": {
                    "app.kubernetes.io/name": self.app(),
                    "app.kubernetes.io/part-of": "shop",
                    "pod-template-hash": format!("7d9c{:06x}", self.revision),
                },
                "annotations": {
                    "checksum/config": format!("{:032x}{:032x}", self.index, self.revision),
                    "prometheus.io/scrape": "true",
                },
            },
            "spec": {
                "containers": [{
                    "name": "app",
                    "image": image(self.index),
                    "env": Vec::from_iter((0..8).map(variable)),
                    "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
                    "resources": self.resources(),
                    "livenessProbe": probe,
                    "readinessProbe": probe,
                    "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/token", "readOnly": true}],
                }],
                "priority": 0,
                "schedulerName": "default-scheduler",
                "terminationGracePeriodSeconds": 30,
                "tolerations": [tolerate("not-ready"), tolerate("unreachable")],
                "volumes": [{"name": "token", "projected": {"sources": [
                    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
                    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
                ]}}],
            },
        });
        self.constrain(&mut template["spec"]);
        template
    }

    fn constrain(self, spec: &mut Value) {
        let term = |key| json!({"topologyKey": key, "labelSelector": self.selector()});
        let spread = |key| {
            let mut constraint = term(key);
            constraint["maxSkew"] = 1.into();
            constraint["whenUnsatisfiable"] = "DoNotSchedule".into();
            constraint
        };
        match self.constraint {
            Constraint::None => {}
            Constraint::Spread => {
                spec["topologySpreadConstraints"] = json!([keys::ZONE, keys::HOSTNAME].map(spread));
            }
            Constraint::AntiAffinity => {
                spec["affinity"]["podAntiAffinity"] = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term(keys::HOSTNAME)]});
            }
        }
        if let Some(pool) = self.pool {
            spec["nodeSelector"] = json!({POOL_LABEL: pool_name(pool)});
        }
    }
}

fn unschedulable() -> Value {
    let mut refused = condition("PodScheduled", "False");
    refused["reason"] = "Unschedulable".into();
    json!({"phase": "Pending", "conditions": [refused]})
}
