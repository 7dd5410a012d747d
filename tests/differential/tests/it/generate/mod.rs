//! Random manifests, from a vocabulary so small that constraints keep colliding.

mod constraints;
mod pods;
mod storage;

use ebbtide_e2e::objects;
use fastrand::Rng;
use serde_json::{Value, json};

pub use constraints::{pod_labels, pod_selector};

const NODES: usize = 12;
const BOUND_PODS: usize = 30;
const NOMINEES: usize = 4;
const PROBES: usize = 80;

const ZONE: &str = "topology.kubernetes.io/zone";
const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const VALUES: [&str; 3] = ["a", "b", "c"];

pub trait Dice {
    fn chance(&mut self, percent: u32) -> bool;
    fn pick<T: Copy>(&mut self, options: &[T]) -> T;

    /// With that chance, or else `null`, which the API server reads as absent.
    fn maybe(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.chance(percent) {
            make(self)
        } else {
            Value::Null
        }
    }

    /// With that chance a list of one, or sometimes two.
    fn some(&mut self, percent: u32, make: impl Fn(&mut Self) -> Value) -> Vec<Value> {
        let count = usize::from(self.chance(percent)) * (1 + usize::from(self.chance(30)));
        (0..count).map(|_| make(self)).collect()
    }
}

impl Dice for Rng {
    fn chance(&mut self, percent: u32) -> bool {
        self.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())]
    }
}

pub fn cluster(seed: u64) -> Vec<Value> {
    let rng = &mut Rng::with_seed(seed);
    let mut objects = storage::objects(rng);
    objects.extend((0..NODES).map(|number| node(rng, number)));
    objects.extend((0..BOUND_PODS).map(|number| pods::bound(rng, number)));
    objects.extend((0..NOMINEES).map(|number| pods::nominee(rng, number)));
    objects.extend((0..PROBES).map(|number| pods::probe(rng, number)));
    objects.iter_mut().for_each(drop_nulls);
    objects
}

fn any_node(rng: &mut Rng) -> String {
    format!("n{}", rng.usize(..NODES))
}

fn node(rng: &mut Rng, number: usize) -> Value {
    let mut node = objects::node(&format!("n{number}"), 1);
    let labels = &mut node["metadata"]["labels"];
    labels[ZONE] = rng.maybe(90, |rng| rng.pick(&VALUES).into());
    labels[BETA_ZONE] = rng.maybe(10, |rng| rng.pick(&VALUES).into());
    labels["rack"] = rng.maybe(85, |rng| rng.u32(..4).to_string().into());
    let taint = |rng: &mut Rng| {
        let effect = rng.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
        json!([{"key": rng.pick(&VALUES), "value": rng.pick(&["", "x"]), "effect": effect}])
    };
    node["spec"] = json!({"taints": rng.maybe(25, taint), "unschedulable": rng.chance(5)});
    let size = json!({
        "cpu": rng.pick(&["2", "3500m", "4", "6"]),
        "memory": rng.pick(&["3Gi", "4G", "8Gi"]),
        "ephemeral-storage": rng.pick(&["2Gi", "20Gi"]),
        "pods": rng.pick(&["3", "5", "110", "110", "110"]),
        "example.com/device": rng.maybe(50, |_| "2".into()),
    });
    node["status"]["capacity"] = size.clone();
    node["status"]["allocatable"] = size;
    node
}

/// In a map of strings, the server would read `null` as an empty string.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
