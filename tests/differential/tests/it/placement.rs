//! Each unbound pod on each node: Ebbtide's filters against kube-scheduler's.

use ebbtide_model::ClusterState;
use ebbtide_scheduling::Placement;

use crate::stage::Stage;
use crate::{Score, generate, scheduler, seeds};

const VERDICTS: [&str; 13] = [
    "fits",
    "SchedulingGates",
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
];

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kube-scheduler; .ci/run runs it"]
async fn placement_agrees_with_the_scheduler() {
    let stage = Stage::start().await;
    let mut score = Score::default();
    for seed in seeds() {
        let objects = generate::cluster(seed);
        stage.set(&objects).await;
        let cluster = stage.snapshot().await;
        let judgements = scheduler::judge(&stage.0).await;
        let after = stage.snapshot().await;
        assert_eq!(
            places(&cluster),
            places(&after),
            "the scheduler moved a pod"
        );

        let mut placement = Placement::new(&cluster, i32::MIN);
        for (id, pod) in cluster.pod_ids().zip(&cluster.pods) {
            // The scheduler stops at a nominee's own node, so its list would be partial.
            if pod.node.is_some() || pod.nominated_node.is_some() {
                continue;
            }
            let real = &judgements[pod.name.as_str()];
            for (node_id, node) in cluster.node_ids().zip(&cluster.nodes) {
                let ours = placement.check(id, node_id);
                let verdict = ours.as_ref().map_or_else(|r| r.filter(), |()| "fits");
                let agrees = ours.is_ok() == real.feasible.contains(node.name.as_str());
                score.record(verdict, agrees, || {
                    let manifest = objects.iter().find(|o| o["metadata"]["name"] == *pod.name);
                    let manifest = manifest.map(ToString::to_string).unwrap_or_default();
                    let (node, message) = (&node.name, &real.message);
                    format!("seed {seed}, on {node}: {ours:?}\n{message}\n{manifest}")
                });
            }
        }
        println!("seed {seed}: {} differences so far", score.differing);
    }
    score.conclude(&VERDICTS);
}

fn places(cluster: &ClusterState) -> Vec<[Option<&str>; 2]> {
    let pods = cluster.pods.iter();
    pods.map(|pod| [pod.node.as_deref(), pod.nominated_node.as_deref()])
        .collect()
}
