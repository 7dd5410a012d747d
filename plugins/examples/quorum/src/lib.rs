//! A database that has lost one member must not lose another, whether or not anyone wrote it a
//! disruption budget.

use std::collections::BTreeMap;

use ebbtide_sdk::{Drainability, Plugin, Pod, Settings, Subject, Verdict, cluster};

struct Quorum {
    /// By namespace and StatefulSet.
    ready: BTreeMap<(String, String), u32>,
}

ebbtide_sdk::export!(Quorum: Drainability);

impl Plugin for Quorum {
    /// Runs once a loop, so it is the place for work that spans the cluster.
    fn load(settings: Settings) -> Result<Self, String> {
        settings.none()?;
        let mut ready = BTreeMap::new();
        let pods = cluster::nodes().into_iter().flat_map(|node| node.pods());
        for set in pods.filter(is_up).filter_map(|pod| stateful_set(&pod)) {
            *ready.entry(set).or_default() += 1;
        }
        Ok(Self { ready })
    }
}

impl Drainability for Quorum {
    fn judge_pod(&self, pod: &Pod) -> Option<Verdict> {
        let wanted = pod.owner_replicas.unwrap_or(pod.owner_pods);
        let ready = *self.ready.get(&stateful_set(pod)?)?;
        (is_up(pod) && ready < wanted).then(|| {
            let message = format!("only {ready} of its StatefulSet's {wanted} pods are ready");
            Verdict::block("QuorumAtRisk", message).blaming(Subject::OwnerOf(pod.id))
        })
    }
}

fn is_up(pod: &Pod) -> bool {
    pod.ready && !pod.is_terminating()
}

fn stateful_set(pod: &Pod) -> Option<(String, String)> {
    let owner = pod.owner().filter(|owner| owner.kind == "StatefulSet")?;
    Some((pod.namespace(), owner.name))
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{load, node, pod};

    use super::*;

    #[test]
    fn the_survivors_stay_and_the_broken_member_may_move() {
        let n1 = node("n1").add();
        let member = |ready| {
            pod("db")
                .on(&n1)
                .owner("StatefulSet", "db")
                .with(|pod| pod.ready = ready)
                .add()
        };
        let members = [member(true), member(true), member(false)];
        let quorum: Quorum = load("{}").unwrap();
        assert_eq!(
            members.map(|pod| quorum.judge_pod(&pod).is_some()),
            [true, true, false]
        );
    }
}
