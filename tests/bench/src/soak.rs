//! A busy day's rollouts and policy edits, as fast as the process can follow them.

use std::iter::once;
use std::time::Instant;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ebbtide_e2e::wait_for;
use ebbtide_model::keys::POLICY_CONFIG_MAP;
use serde_json::{Value, json};

use crate::load::Load;
use crate::objects::Workload;
use crate::rig::{Rig, Subject};

const LOAD: Load = Load::Constrained500;
const PLUGIN: &[u8] = include_bytes!("../../../plugins/components/soft-taint.wasm");
const ROLLOUTS_PER_RELOAD: usize = 2;
const ROWS: usize = 5;

pub async fn run(subject: &Subject, reloads: usize) -> Result<()> {
    let rig = Rig::start(LOAD).await?;
    let running = rig.run(subject, &["--scan-interval=100ms"]).await?;
    let mut workloads = LOAD.workloads();
    let loaded = || running.process.log().matches("loaded the policy").count();
    let (mut rollouts, mut replaced, mut swaps) = (0, 0, Vec::new());
    println!("| Reloads | Pods replaced | Loops | Resident memory |\n| --- | --- | --- | --- |");
    for reload in 1..=reloads {
        for _ in 0..ROLLOUTS_PER_RELOAD {
            let turn = rollouts % workloads.len();
            let (workload, nodes) = &mut workloads[turn];
            let objects = |w: Workload| once(w.replica_set()).chain(w.pods(nodes.clone()));
            rig.etcd.delete(objects(*workload)).await?;
            workload.revision += 1;
            rig.etcd.put(objects(*workload)).await?;
            (rollouts, replaced) = (rollouts + 1, replaced + workload.replicas);
        }
        let (before, edited) = (loaded(), Instant::now());
        rig.etcd.put(once(policy(reload))).await?;
        wait_for("the policy to load", async || {
            (loaded() > before).then_some(())
        })
        .await;
        swaps.push(edited.elapsed());
        if reload.is_multiple_of(reloads.div_ceil(ROWS)) {
            let sample = running.sample().await?;
            let (loops, resident) = (sample.loops, sample.usage.resident_mib);
            println!("| {reload} | {replaced} | {loops} | {resident} MiB |");
        }
    }
    swaps.sort();
    if let (Some(median), Some(slowest)) = (swaps.get(reloads / 2), swaps.last()) {
        println!("\nFrom an edit to its swap: {median:.2?}, at most {slowest:.2?}.");
    }
    Ok(())
}

/// A custom section makes each component a new one, which has to be compiled.
fn policy(serial: usize) -> Value {
    let section = [&[0, 10, 1, b'n'][..], &(serial as u64).to_le_bytes()].concat();
    let plugin = json!({"name": "soft-taint", "source": "configmap:plugin.wasm"});
    let policy = json!({"apiVersion": "ebbtide.io/v1", "kind": "Policy", "plugins": [plugin]});
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": POLICY_CONFIG_MAP, "namespace": "kube-system"},
        "data": {"policy.yaml": policy.to_string()},
        "binaryData": {"plugin.wasm": BASE64.encode([PLUGIN, &section].concat())},
    })
}
