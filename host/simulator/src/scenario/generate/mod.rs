//! A random scenario from a seed: a small cluster, mostly with short timers, and a burst of trouble.
//!
//! Each seed draws on only a few kinds of fault, so that those get to meet often.

mod faults;

use fastrand::Rng;
use serde_json::{Value, json};

use faults::FAULTS;

const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

pub fn document(seed: u64) -> Value {
    let mut dice = Dice {
        rng: Rng::with_seed(seed),
        groups: Vec::new(),
        workloads: Vec::new(),
        has_default_timers: false,
    };
    dice.has_default_timers = dice.one_in(10);
    let groups: Vec<_> = (0..dice.rng.usize(1..=3)).map(|n| dice.group(n)).collect();
    let mut manifests: Vec<_> = (0..dice.rng.usize(2..=4))
        .flat_map(|n| dice.workload(n))
        .collect();
    if dice.rng.bool() {
        let spec = json!({"containers": containers(100)});
        manifests.push(owner(
            "DaemonSet",
            "agent",
            json!({"template": {"spec": spec}}),
        ));
    }
    let mut timeline: Vec<_> = (0..dice.rng.usize(6..=12))
        .map(|n| dice.load_step(n))
        .collect();
    let kinds: Vec<_> = (0..dice.rng.usize(..=6))
        .map(|_| dice.pick(&FAULTS))
        .collect();
    for kind in kinds {
        for _ in 0..dice.rng.usize(1..=3) {
            timeline.push(dice.fault_step(kind));
        }
    }
    let replicas = dice.rng.u8(1..=2);
    json!({
        "apiVersion": super::API_VERSION,
        "kind": "Scenario",
        "name": format!("seed {seed}"),
        "description": "A random cluster, workload and faults.",
        "seed": seed,
        "duration": format!("{}m", dice.minutes()),
        "settle": true,
        "replicas": replicas,
        "flags": dice.flags(),
        "aws": dice.aws(),
        "groups": groups,
        "manifests": manifests,
        "timeline": timeline,
    })
}

struct Dice {
    rng: Rng,
    /// Each with its zones.
    groups: Vec<(String, Vec<&'static str>)>,
    workloads: Vec<String>,
    has_default_timers: bool,
}

impl Dice {
    fn minutes(&self) -> u32 {
        if self.has_default_timers { 60 } else { 30 }
    }

    fn any_workload(&mut self) -> String {
        self.workloads[self.rng.usize(..self.workloads.len())].clone()
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    fn seconds(&mut self, least: u32, most: u32) -> String {
        format!("{}s", self.rng.u32(least..=most))
    }

    /// Zero half of the time.
    fn chance(&mut self, most_per_cent: u8) -> f64 {
        f64::from(self.rng.u8(..=most_per_cent) * u8::from(self.rng.bool())) / 100.0
    }

    fn any_group(&mut self) -> String {
        self.groups[self.rng.usize(..self.groups.len())].0.clone()
    }

    fn short_timers(&mut self) -> Vec<String> {
        let mut flags = vec![
            format!(
                "--scan-interval={}",
                self.pick(&["30s", "45s", "60s", "60s"])
            ),
            format!(
                "--scale-down-unneeded-time={}",
                self.pick(&["0s", "1m", "2m"])
            ),
            format!(
                "--scale-down-delay-after-add={}",
                self.pick(&["0s", "1m", "3m"])
            ),
            format!(
                "--max-graceful-termination-sec={}",
                self.pick(&[120, 120, 120, 0])
            ),
        ];
        let fixed = [
            "--scale-down-unready-time=3m",
            "--scale-down-delay-after-failure=1m",
            "--unremovable-node-recheck-timeout=2m",
            "--max-node-provision-time=5m",
            "--max-node-startup-time=5m",
            "--initial-node-group-backoff-duration=3m",
            "--max-node-group-backoff-duration=5m",
        ];
        flags.extend(fixed.map(String::from));
        flags
    }

    fn flags(&mut self) -> Vec<String> {
        let mut flags = vec![
            format!(
                "--instance-protection={}",
                self.pick(&["pinned", "pinned", "pinned", "all", "off"])
            ),
            format!(
                "--expander={}",
                self.pick(&["least-waste", "most-pods", "least-nodes", "random"])
            ),
            format!("--max-drain-parallelism={}", self.pick(&[1, 1, 3])),
            format!("--write-status-configmap={}", self.one_in(4)),
        ];
        let sometimes = [
            "--cores-total=12:320000",
            "--memory-total=40:6400000",
            "--max-nodes-total=9",
            "--balance-similar-node-groups",
            "--suspend-az-rebalance",
            "--scale-down-delay-type-local",
            "--scale-down-utilization-threshold=0.7",
            "--cordon-node-before-terminating=false",
            "--daemonset-eviction-for-empty-nodes",
        ];
        if !self.has_default_timers {
            flags.extend(self.short_timers());
        }
        flags.extend(
            sometimes
                .into_iter()
                .filter(|_| self.one_in(6))
                .map(String::from),
        );
        flags
    }

    fn aws(&mut self) -> Value {
        json!({
            "launchHook": self.pick(&["0s", "5s", "60s"]),
            "terminationHook": self.pick(&["0s", "0s", "0s", "2m", "2m", "10m"]),
            "nodeDeletionDelay": self.pick(&["10s", "1m", "3m"]),
            "decrementsTwice": self.rng.bool(),
            "terminatesPending": self.rng.bool(),
            "protectsPartially": self.rng.bool(),
            "scalesInPending": self.rng.bool(),
        })
    }

    fn group(&mut self, number: usize) -> Value {
        let name = ["alder", "birch", "cedar"][number];
        let zones = if self.one_in(3) {
            ZONES[..self.rng.usize(2..=3)].to_vec()
        } else {
            vec![self.pick(&ZONES)]
        };
        let (cpu, min) = (self.pick(&[2, 4, 4, 8]), self.pick(&[0, 0, 1, 2]));
        let taints = if number == 2 && self.rng.bool() {
            vec!["dedicated=yes:NoSchedule"]
        } else {
            vec![]
        };
        self.groups.push((name.into(), zones.clone()));
        json!({
            "name": name,
            "min": min,
            "size": min + self.rng.u32(..=3),
            "max": min + self.rng.u32(4..=8),
            "zones": zones,
            "cpu": cpu,
            "memory": format!("{}Gi", cpu * 4),
            "maxPods": self.pick(&[6, 20, 110]),
            "labels": {"pool": name},
            "taints": taints,
        })
    }

    /// A workload, and perhaps its budget.
    fn workload(&mut self, number: usize) -> Vec<Value> {
        let name = ["api", "web", "worker", "cache"][number];
        let selector = json!({"matchLabels": {"app": name}});
        let mut spec =
            json!({"containers": containers(self.pick(&[200, 400, 700, 900, 1500, 2500]))});
        self.constrain(&mut spec, &selector);
        let mut annotations = json!({
            "simulate.ebbtide.io/start-time": self.pick(&["5s", "10s", "60s", "3m", "6m"]),
            "simulate.ebbtide.io/stop-time": self.pick(&["0s", "10s", "10m"]),
        });
        spec["terminationGracePeriodSeconds"] = self.pick(&[30, 30, 100, 600]).into();
        if self.one_in(8) {
            annotations[SAFE_TO_EVICT] = "false".into();
        }
        let template = json!({"metadata": {"labels": {"app": name}, "annotations": annotations}, "spec": spec});
        let kind = if self.one_in(5) {
            "StatefulSet"
        } else {
            "Deployment"
        };
        let mut manifests = vec![owner(
            kind,
            name,
            json!({"replicas": self.rng.u32(1..=6), "template": template}),
        )];
        if self.one_in(3) {
            let (bound, amount) = self.pick(&[
                ("maxUnavailable", "1"),
                ("maxUnavailable", "30%"),
                ("minAvailable", "2"),
            ]);
            let amount = amount.parse::<u32>().map_or(json!(amount), Value::from);
            manifests.push(json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": name},
                "spec": {"selector": selector, bound: amount},
            }));
        }
        self.workloads.push(name.into());
        manifests
    }

    fn constrain(&mut self, spec: &mut Value, selector: &Value) {
        let host = "kubernetes.io/hostname";
        match self.rng.u8(..12) {
            0..=2 => {
                spec["topologySpreadConstraints"] = json!([{
                    "topologyKey": self.pick(&[host, host, "topology.kubernetes.io/zone"]),
                    "maxSkew": self.rng.u8(1..=2),
                    "whenUnsatisfiable": "DoNotSchedule",
                    "nodeTaintsPolicy": self.pick(&["Ignore", "Honor"]),
                    "labelSelector": selector,
                }]);
            }
            3 => {
                let terms = json!([{"topologyKey": host, "labelSelector": selector}]);
                spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
            }
            4 | 5 => {
                spec["nodeSelector"] = json!({"pool": self.any_group()});
                spec["tolerations"] = json!([{"key": "dedicated", "operator": "Exists"}]);
            }
            6 if self.rng.bool() => spec["priority"] = json!(-100),
            _ => {}
        }
    }

    fn load_step(&mut self, number: usize) -> Value {
        let mut step = match self.rng.u8(..8) {
            0 => json!({"apply": self.bare_pod(&format!("pin{number}"), None)}),
            1 => {
                let annotations = json!({
                    "simulate.ebbtide.io/run-time": self.seconds(60, 600),
                    SAFE_TO_EVICT: self.pick(&["on-completion", "true", "false"]),
                });
                let template = json!({"metadata": {"annotations": annotations}, "spec": {"containers": containers(700)}});
                let spec = json!({"parallelism": self.rng.u8(1..=4), "template": template});
                json!({"apply": owner("Job", &format!("job{number}"), spec)})
            }
            _ => {
                let workload = self.any_workload();
                json!({"scale": {"workload": workload, "replicas": self.pick(&[0, 1, 2, 4, 8, 12, 16])}})
            }
        };
        step["at"] = self.seconds(0, self.minutes() * 60 - 1).into();
        step
    }

    fn bare_pod(&mut self, name: &str, node: Option<&str>) -> Value {
        let mut annotations = json!({SAFE_TO_EVICT: "false"});
        if self.rng.bool() {
            annotations["simulate.ebbtide.io/run-time"] = self.seconds(120, 900).into();
        }
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"containers": containers(0), "nodeName": node},
        })
    }
}

fn containers(cpu_millis: u32) -> Value {
    let requests = json!({"cpu": format!("{cpu_millis}m"), "memory": format!("{cpu_millis}Mi")});
    json!([{"name": "main", "resources": {"requests": requests}}])
}

fn owner(kind: &str, name: &str, spec: Value) -> Value {
    let version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}
