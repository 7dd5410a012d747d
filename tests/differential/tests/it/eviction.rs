//! The `pdb` plugin's prediction for each pod against a dry run of the Eviction API.

use ebbtide_e2e::objects;
use ebbtide_model::policy::{Policy, Ruling};
use ebbtide_model::{Pod, Settings, Timestamp};
use ebbtide_policy::{Component, Mode, Plugin, PolicySet};
use fastrand::Rng;
use http::Method;
use serde_json::{Map, Value, json};

use crate::generate::{Dice, pod_labels, pod_selector};
use crate::stage::Stage;
use crate::{Score, seeds};

const PODS: usize = 40;
const BUDGETS: usize = 4;

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; .ci/run runs it"]
async fn the_pdb_plugin_predicts_the_eviction_api() {
    let component = Component::builtin("pdb").expect("a built-in plugin");
    let plugin = Plugin::new("pdb", component, Mode::Enforce, &Map::new());
    let policy = PolicySet::new(vec![plugin.expect("no settings to be needed")]);
    let stage = Stage::start().await;
    let mut score = Score::default();
    for seed in seeds() {
        stage.set(&cluster(seed)).await;
        let (snapshot, now) = (stage.snapshot().await, Timestamp::now());
        let facts =
            ebbtide_planner::plan_once(snapshot, None, &Settings::default(), None, now).facts;
        let mut session = policy.begin(facts.clone());
        for (pod, about) in facts.cluster.pods.iter().zip(&facts.pods) {
            let ruling = Ruling::combine(session.judge_node(about.node.expect("a bound pod")));
            let objection = ruling.keep.first().or(ruling.wait.first());
            let verdict = objection.map_or("evictable", |reason| &reason.code);
            let real = evict_dry(&stage, pod).await;
            let expected = match verdict {
                "evictable" => Ok(()),
                "MultiplePdbs" => Err(500),
                _ => Err(429),
            };
            let budgets = &facts.cluster.budgets;
            let case = || format!("seed {seed}, server {real:?}\n{pod:?}\n{budgets:?}");
            score.record(verdict, real == expected, case);
        }
    }
    score.conclude(&[
        "evictable",
        "MultiplePdbs",
        "NotEnoughPdb",
        "PdbNotObserved",
    ]);
}

/// The HTTP status, if it is refused.
async fn evict_dry(stage: &Stage, pod: &Pod) -> Result<(), u16> {
    let (namespace, name) = (&pod.namespace, &pod.name);
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All");
    let metadata = json!({"name": name.as_str()});
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata});
    match stage.0.try_send(Method::POST, &path, &eviction).await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) => Err(status.code),
        Err(error) => panic!("{path}: {error}"),
    }
}

/// Plugins judge nodes, so each pod has one to itself.
fn cluster(seed: u64) -> Vec<Value> {
    let rng = &mut Rng::with_seed(seed);
    let mut all: Vec<Value> = (0..BUDGETS).map(|number| budget(rng, number)).collect();
    for number in 0..PODS {
        let name = format!("p{number}");
        let mut pod = objects::pod(&name, "1");
        pod["metadata"]["namespace"] = rng.pick(&["one", "one", "two"]).into();
        pod["metadata"]["labels"] = pod_labels(rng);
        pod["spec"]["nodeName"] = name.as_str().into();
        let phase = rng.pick(&[
            "Running",
            "Running",
            "Running",
            "Unknown",
            "Pending",
            "Succeeded",
        ]);
        let ready = json!({"type": "Ready", "status": rng.pick(&["True", "True", "False"])});
        pod["status"] = json!({"phase": phase, "conditions": [ready]});
        if phase == "Running" && rng.chance(10) {
            pod["metadata"]["deletionGracePeriodSeconds"] = 3600.into();
        }
        all.extend([objects::node(&name, 2), pod]);
    }
    all
}

fn budget(rng: &mut Rng, number: usize) -> Value {
    let mut budget = objects::budget(&format!("b{number}"), 1);
    budget["metadata"]["namespace"] = rng.pick(&["one", "two"]).into();
    budget["spec"]["selector"] = pod_selector(rng);
    budget["spec"]["unhealthyPodEvictionPolicy"] =
        json!(rng.pick(&[None, Some("AlwaysAllow"), Some("IfHealthyBudget")]));
    let (healthy, desired) = (rng.u32(..3), rng.u32(..3));
    budget["status"] = json!({
        "observedGeneration": u32::from(rng.chance(80)),
        "currentHealthy": healthy,
        "desiredHealthy": desired,
        "disruptionsAllowed": healthy.saturating_sub(desired),
        "expectedPods": 3,
    });
    budget
}
