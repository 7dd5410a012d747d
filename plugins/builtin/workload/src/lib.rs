//! Objects to evicting pods that would not come back as they were, following the Cluster
//! Autoscaler's flags. These are only objections: `safe-to-evict: "true"` overrides them.

use ebbtide_sdk::cluster::flag;
use ebbtide_sdk::{
    Drainability, Node, Opinion, Ownership, Plugin, Pod, PodOutline, Seconds, Settings, Subject,
    Verdict, VolumeKind,
};

const EXEMPT_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
const ANNOTATE: &str = "annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true";

struct Workload {
    checks_controllers: bool,
    checks_system_pods: bool,
    checks_local_storage: bool,
    system_pod_timeout: Seconds,
    min_replicas: u32,
}

ebbtide_sdk::export!(Workload: Drainability);

impl Plugin for Workload {
    fn load(settings: Settings) -> Result<Self, String> {
        settings.none()?;
        Ok(Self {
            checks_controllers: flag("skip-nodes-with-custom-controller-pods", None)?,
            checks_system_pods: flag("skip-nodes-with-system-pods", None)?,
            checks_local_storage: flag("skip-nodes-with-local-storage", None)?,
            system_pod_timeout: flag("blocking-system-pod-distruption-timeout", None)?,
            min_replicas: flag::<f64>("min-replica-count", None)? as u32,
        })
    }
}

impl Drainability for Workload {
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        let unusual = node.pods_where(|pod| !self.is_ordinary(pod));
        unusual
            .filter_map(|pod| Some(self.judge_pod(&pod)?.on(&pod)))
            .collect()
    }

    fn judge_pod(&self, pod: &Pod) -> Option<Verdict> {
        if pod.expendable || pod.is_terminating() {
            return None;
        }
        self.controller(pod)
            .or_else(|| self.system_pod(pod))
            .or_else(|| self.local_storage(pod))
    }
}

impl Workload {
    /// Most pods are, and no objection can apply to them.
    fn is_ordinary(&self, pod: &PodOutline) -> bool {
        pod.has_built_in_owner()
            && pod
                .owner_replicas()
                .is_none_or(|replicas| replicas >= self.min_replicas)
            && !pod.is_in_kube_system()
            && !(self.checks_local_storage && pod.has_local_volumes())
    }

    fn controller(&self, pod: &Pod) -> Option<Verdict> {
        let (code, problem) = match pod.ownership {
            Ownership::Bare => (
                "NotReplicated",
                "the pod has no controller, so nothing would recreate it; give it one".into(),
            ),
            _ if !self.checks_controllers => return None,
            Ownership::BuiltIn => return self.too_few_replicas(pod),
            Ownership::Missing => (
                "ControllerNotFound",
                format!(
                    "the pod's {} does not exist, so nothing would recreate it; delete the pod",
                    owner(pod)
                ),
            ),
            Ownership::Custom => (
                "UnknownController",
                format!(
                    "the pod's {} may not recreate it; set --skip-nodes-with-custom-controller-pods=false",
                    owner(pod)
                ),
            ),
        };
        Some(Verdict::object(code, format!("{problem}, or {ANNOTATE}")))
    }

    fn too_few_replicas(&self, pod: &Pod) -> Option<Verdict> {
        let replicas = pod.owner_replicas.filter(|&n| n < self.min_replicas)?;
        if !matches!(&*pod.owner()?.kind, "ReplicaSet" | "ReplicationController") {
            return None;
        }
        let message = format!(
            "{} has replicas: {replicas}, below --min-replica-count={}; scale it up or lower the flag",
            owner(pod),
            self.min_replicas
        );
        Some(Verdict::object("MinReplicasReached", message).blaming(Subject::OwnerOf(pod.id)))
    }

    fn system_pod(&self, pod: &Pod) -> Option<Verdict> {
        let unguarded = self.checks_system_pods && pod.in_kube_system && pod.budget.is_none();
        (unguarded && pod.age() < self.system_pod_timeout).then(|| {
            let message = format!(
                "the pod is in kube-system, has no PodDisruptionBudget and is less than {} old; \
                 give it a budget, or {ANNOTATE}",
                self.system_pod_timeout
            );
            Verdict::object("UnmovableKubeSystemPod", message)
        })
    }

    fn local_storage(&self, pod: &Pod) -> Option<Verdict> {
        if !self.checks_local_storage || pod.local_volume_count == 0 {
            return None;
        }
        let exempt = pod.annotation(EXEMPT_VOLUMES).unwrap_or_default();
        let at_risk: Vec<String> = pod
            .local_volumes()
            .into_iter()
            .filter(|volume| volume.kind != VolumeKind::MemoryEmptyDir)
            .map(|volume| volume.name)
            .filter(|name| !exempt.split(',').any(|listed| listed.trim_ascii() == name))
            .collect();
        (!at_risk.is_empty()).then(|| {
            let message = format!(
                "the pod keeps data on the node, in {}; if it may be lost, list the volumes in \
                 the annotation {EXEMPT_VOLUMES}",
                at_risk.join(", ")
            );
            Verdict::object("LocalStorageRequested", message)
        })
    }
}

fn owner(pod: &Pod) -> String {
    let named = pod
        .owner()
        .map(|owner| format!("{} {}", owner.kind, owner.name));
    named.unwrap_or_else(|| "controller".into())
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::FlagValue;
    use ebbtide_sdk::testing::{Draft, NOW, budget, load, node, pod, set_flag};

    use super::*;

    fn objection(pod: Draft<Pod>) -> String {
        let node = node("n1").add();
        pod.on(&node).add();
        let opinion = load::<Workload>("{}").unwrap().judge_node(&node).pop();
        match opinion.map(|opinion| opinion.verdict) {
            Some(Verdict::Object(reason)) => reason.code,
            None => "none".into(),
            Some(other) => panic!("{other:?} cannot be overridden"),
        }
    }

    fn turn_off(flag: &str) {
        set_flag(flag, None, FlagValue::Boolean(false));
    }

    #[test]
    fn pods_need_a_known_controller() {
        let orphan = || pod("a").with(|pod| pod.ownership = Ownership::Missing);
        assert_eq!(objection(pod("a")), "none");
        assert_eq!(objection(orphan()), "ControllerNotFound");
        assert_eq!(
            objection(pod("a").owner("Rollout", "web")),
            "UnknownController"
        );

        turn_off("skip-nodes-with-custom-controller-pods");
        assert_eq!(objection(orphan()), "none");
        assert_eq!(objection(pod("a").owner("Rollout", "web")), "none");
        assert_eq!(objection(pod("a").bare()), "NotReplicated");
    }

    #[test]
    fn expendable_and_terminating_pods_hold_nothing() {
        assert_eq!(
            objection(pod("a").bare().with(|pod| pod.expendable = true)),
            "none"
        );
        assert_eq!(
            objection(pod("a").bare().with(|pod| pod.deletion = Some(NOW))),
            "none"
        );
    }

    #[test]
    fn the_replica_minimum_is_for_replica_sets() {
        set_flag("min-replica-count", None, FlagValue::Number(4.0));
        assert_eq!(objection(pod("a")), "MinReplicasReached");
        assert_eq!(
            objection(pod("a").with(|pod| pod.owner_replicas = Some(4))),
            "none"
        );
        assert_eq!(objection(pod("a").owner("StatefulSet", "db")), "none");
    }

    #[test]
    fn a_young_system_pod_needs_a_budget() {
        let aged = |seconds: i64| pod("kube-system/dns").with(|pod| pod.created = NOW - seconds);
        assert_eq!(objection(aged(3599)), "UnmovableKubeSystemPod");
        assert_eq!(objection(aged(3600)), "none");
        assert_eq!(objection(aged(5).budget(&budget("dns", 1).add())), "none");
        turn_off("skip-nodes-with-system-pods");
        assert_eq!(objection(aged(5)), "none");
    }

    #[test]
    fn every_volume_on_disk_must_be_exempted() {
        let two = || {
            pod("a")
                .volume("tmp", VolumeKind::DiskEmptyDir)
                .volume("logs", VolumeKind::HostPath)
        };
        assert_eq!(
            objection(pod("a").volume("shm", VolumeKind::MemoryEmptyDir)),
            "none"
        );
        assert_eq!(
            objection(two().annotation(EXEMPT_VOLUMES, "tmp")),
            "LocalStorageRequested"
        );
        assert_eq!(
            objection(two().annotation(EXEMPT_VOLUMES, "tmp, logs")),
            "none"
        );
        turn_off("skip-nodes-with-local-storage");
        assert_eq!(objection(two()), "none");
    }
}
