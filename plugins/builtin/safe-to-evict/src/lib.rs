//! The Cluster Autoscaler's `safe-to-evict` annotation, without its exceptions: `"false"`
//! holds for bare, expendable and kube-system pods alike.

use ebbtide_sdk::{Drainability, Node, Opinion, Plugin, Pod, Settings, Verdict, cluster};

const ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

struct SafeToEvict;

ebbtide_sdk::export!(SafeToEvict: Drainability);

impl Plugin for SafeToEvict {
    fn load(settings: Settings) -> Result<Self, String> {
        settings.none().map(|()| Self)
    }
}

impl Drainability for SafeToEvict {
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        let annotated = node.pods_annotated(ANNOTATION);
        let live = annotated.iter().filter(|(pod, _)| !is_past_grace(pod));
        live.map(|(pod, value)| verdict(value).on(pod)).collect()
    }
}

/// A terminating pod is still at work until its grace period ends.
fn is_past_grace(pod: &Pod) -> bool {
    pod.deletion.is_some_and(|end| end < cluster::now())
}

fn verdict(value: &str) -> Verdict {
    match value {
        "true" => Verdict::Allow,
        "false" => Verdict::block(
            "NotSafeToEvict",
            format!(
                "the pod is annotated {ANNOTATION}=false; remove the annotation to let it move"
            ),
        ),
        "on-completion" => Verdict::wait(
            "WaitingForCompletion",
            format!(
                "the pod is annotated {ANNOTATION}=on-completion; the node can go once it ends"
            ),
        ),
        typo => Verdict::block(
            "InvalidSafeToEvict",
            format!(
                "the pod's {ANNOTATION} is \"{}\"; make it exactly \"true\", \"false\" or \"on-completion\"",
                typo.chars().take(64).collect::<String>()
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{self, Draft, NOW, pod, summary};

    use super::*;

    fn judge(pod: Draft<Pod>, value: &str) -> Vec<Opinion> {
        let node = testing::node("n1").add();
        testing::pod("unannotated").on(&node).add();
        pod.on(&node).annotation(ANNOTATION, value).add();
        SafeToEvict.judge_node(&node)
    }

    #[test]
    fn each_value_has_its_verdict() {
        assert_eq!(summary(&judge(pod("a"), "true")), ["allow"]);
        assert_eq!(summary(&judge(pod("a"), "false")), ["block NotSafeToEvict"]);
        assert_eq!(
            summary(&judge(pod("a"), "on-completion")),
            ["wait WaitingForCompletion"]
        );
    }

    #[test]
    fn false_holds_for_any_live_pod() {
        for pod in [
            pod("a").bare(),
            pod("a").with(|pod| pod.expendable = true),
            pod("kube-system/old"),
            pod("a").with(|pod| pod.deletion = Some(NOW + 3600)),
        ] {
            assert_eq!(summary(&judge(pod, "false")), ["block NotSafeToEvict"]);
        }
        assert_eq!(
            judge(pod("a").with(|pod| pod.deletion = Some(NOW - 1)), "false"),
            []
        );
    }

    #[test]
    fn a_typo_blocks_and_is_named() {
        let opinions = judge(pod("a"), "False");
        assert_eq!(summary(&opinions), ["block InvalidSafeToEvict"]);
        assert!(
            opinions[0]
                .verdict
                .reason()
                .unwrap()
                .message
                .contains("\"False\"")
        );
    }
}
