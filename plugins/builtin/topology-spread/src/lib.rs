//! To the scheduler a draining node is still a domain, and an empty one, so a spread pod's
//! replacement may stay Pending until the Node is deleted. This bounds that pause.

use ebbtide_sdk::{BudgetId, Drainability, Node, Opinion, Owner, Pod, PodMove, Verdict, cluster};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TopologySpread {
    pause: Pause,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Pause {
    #[default]
    Bounded,
    Always,
    Never,
}

ebbtide_sdk::export!(TopologySpread: Drainability;
    "pause" => "When pods may stay Pending until the Node is deleted: bounded (default), always or never");

/// What bounds a pod's pause: its budget or, without one, the size of its workload.
#[derive(PartialEq)]
enum Bound {
    Budget(BudgetId),
    Workload(String, Option<Owner>),
}

struct Moved {
    step: PodMove,
    pod: Pod,
    bound: Bound,
}

impl Drainability for TopologySpread {
    fn judge_node(&self, _: &Node) -> Vec<Opinion> {
        Vec::new()
    }

    fn judge_moves(&self, _: &Node, moves: &[PodMove]) -> Vec<Opinion> {
        if self.pause == Pause::Always || moves.iter().all(|step| step.paused_by.is_none()) {
            return Vec::new();
        }
        let mut rest: Vec<Moved> = moves.iter().map(Moved::new).collect();
        let mut opinions = Vec::new();
        while let Some(at) = rest.iter().position(Moved::is_paused) {
            let first = rest.swap_remove(at);
            let peers: Vec<Moved> = rest
                .extract_if(.., |other| other.bound == first.bound)
                .collect();
            opinions.extend(
                self.refusal(&first, &peers)
                    .map(|verdict| verdict.for_now().on(&first.pod)),
            );
        }
        opinions
    }
}

impl TopologySpread {
    /// `first` is paused; `peers` are the other moving pods under the same bound.
    fn refusal(&self, first: &Moved, peers: &[Moved]) -> Option<Verdict> {
        let paused = 1 + peers.iter().filter(|peer| peer.is_paused()).count() as i64;
        let excess = match first.bound {
            _ if self.pause == Pause::Never => "and the policy says pause: never".into(),
            Bound::Workload(..) if paused * 4 <= i64::from(first.pod.owner_pods) => return None,
            Bound::Workload(..) => format!(
                "more than a quarter of a workload of {} with no PodDisruptionBudget",
                first.pod.owner_pods.max(1)
            ),
            Bound::Budget(id) => {
                let budget = cluster::get_budget(id);
                // Paused pods hold their share of the budget to the end, so pods of another
                // workload need one more disruption to get out at all.
                let owner = first.pod.owner();
                let needed = paused
                    + i64::from(
                        peers
                            .iter()
                            .any(|peer| !peer.is_paused() && peer.pod.owner() != owner),
                    );
                if needed <= i64::from(budget.disruptions_allowed) {
                    return None;
                }
                if needed <= budget.allowed_after_our_drains() {
                    let excess = format!(
                        "which budget {} covers once an earlier drain's pods are healthy again",
                        budget.name()
                    );
                    return Some(Verdict::wait(
                        "SpreadPauseDeferred",
                        first.explain(paused, &excess),
                    ));
                }
                format!(
                    "which takes {needed} of budget {} at once, and it allows {}",
                    budget.name(),
                    budget.disruptions_allowed
                )
            }
        };
        Some(Verdict::block(
            "TopologySpread",
            first.explain(paused, &excess),
        ))
    }
}

impl Moved {
    fn new(step: &PodMove) -> Self {
        let pod = step.pod();
        let bound = match pod.budget {
            Some(id) => Bound::Budget(id),
            None => Bound::Workload(pod.namespace(), pod.owner()),
        };
        Self {
            step: *step,
            pod,
            bound,
        }
    }

    fn is_paused(&self) -> bool {
        self.step.paused_by.is_some()
    }

    fn explain(&self, paused: i64, excess: &str) -> String {
        let constraint = self.step.pausing_constraint();
        let advice = match &constraint {
            Some(constraint) if constraint.honors_taints => "raise its maxSkew",
            _ => "set nodeTaintsPolicy: Honor on the constraint",
        };
        let named = constraint.map(|c| format!(" on {} (maxSkew {})", c.topology_key, c.max_skew));
        format!(
            "the topology spread constraint{} would leave {paused} {} Pending until the Node is deleted, {excess}; {advice}",
            named.unwrap_or_default(),
            if paused == 1 { "pod" } else { "pods" }
        )
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{Draft, budget, load, node, pod, summary};

    use super::*;

    const BLOCKED: [&str; 1] = ["block TopologySpread for now"];
    const ACCEPTED: [&str; 0] = [];

    fn step(pod: Draft<Pod>, paused: bool) -> PodMove {
        let pod = pod.spread("kubernetes.io/hostname", 1).add().id;
        PodMove {
            pod,
            to: 0,
            paused_by: paused.then_some(0),
        }
    }

    fn paused(count: usize, pod: impl Fn() -> Draft<Pod>) -> Vec<PodMove> {
        (0..count).map(|_| step(pod(), true)).collect()
    }

    fn one_of(replicas: u32) -> Draft<Pod> {
        pod("web").with(|pod| pod.owner_pods = replicas)
    }

    fn opinions(settings: &str, moves: &[PodMove]) -> Vec<Opinion> {
        load::<TopologySpread>(settings)
            .unwrap()
            .judge_moves(&node("n1").add(), moves)
    }

    fn judge(moves: &[PodMove]) -> Vec<String> {
        summary(&opinions("{}", moves))
    }

    #[test]
    fn without_a_budget_a_quarter_of_each_workload_may_pause() {
        assert_eq!(judge(&paused(5, || one_of(20))), ACCEPTED);
        assert_eq!(judge(&paused(6, || one_of(20))), BLOCKED);
        let two_workloads = [
            step(one_of(4), true),
            step(one_of(4).owner("ReplicaSet", "api"), true),
        ];
        assert_eq!(judge(&two_workloads), ACCEPTED);
        assert_eq!(judge(&[step(one_of(1), false)]), ACCEPTED);
    }

    #[test]
    fn a_budget_must_cover_all_paused_pods_at_once() {
        let budget = budget("web", 2).add();
        assert_eq!(judge(&paused(3, || one_of(100).budget(&budget))), BLOCKED);
        let mut moves = paused(2, || one_of(3).budget(&budget));
        moves.push(step(one_of(3).budget(&budget), false));
        assert_eq!(judge(&moves), ACCEPTED);
        moves.push(step(
            pod("api").owner("ReplicaSet", "api").budget(&budget),
            false,
        ));
        assert_eq!(judge(&moves), BLOCKED);
    }

    #[test]
    fn a_budget_that_we_spent_defers_the_pause() {
        let budget = budget("web", 1).with(|budget| budget.spent_by_us = 1).add();
        assert_eq!(
            judge(&paused(2, || pod("web").budget(&budget))),
            ["wait SpreadPauseDeferred for now"]
        );
    }

    #[test]
    fn the_reason_names_the_constraint_and_the_cure() {
        let opinions = opinions("{}", &paused(1, || one_of(3)));
        let message = &opinions[0].verdict.reason().unwrap().message;
        assert!(
            message.contains("kubernetes.io/hostname (maxSkew 1)"),
            "{message}"
        );
        assert!(message.contains("nodeTaintsPolicy: Honor"), "{message}");
    }

    #[test]
    fn the_setting_overrides_the_bound() {
        assert_eq!(
            opinions(r#"{"pause":"always"}"#, &paused(1, || one_of(1))),
            []
        );
        assert_eq!(
            summary(&opinions(
                r#"{"pause":"never"}"#,
                &paused(1, || one_of(100))
            )),
            BLOCKED
        );
        let error = load::<TopologySpread>(r#"{"pause":"often"}"#)
            .err()
            .unwrap();
        assert_eq!(
            error,
            "unknown variant `often`, expected one of `bounded`, `always`, `never`"
        );
    }
}
