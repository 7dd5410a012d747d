//! Notices replacements that land on the node being drained, as those with a `nodeName` in
//! their template do. Evicting them in turn would never end.

use std::collections::HashSet;
use std::sync::Arc;

use ebbtide_model::pod::Owner;
use ebbtide_model::{Name, Pod, Reason};

#[derive(Default)]
pub struct Turnover {
    /// The pods of the previous look.
    present: Vec<Arc<Pod>>,
    /// Those that have had a pod leave, with their namespaces.
    owners: HashSet<(Name, Arc<Owner>)>,
}

impl Turnover {
    pub fn refuse_replacements(&mut self, occupants: &[Arc<Pod>]) -> Result<(), Reason> {
        let owner = |pod: &Pod| Some((pod.namespace.clone(), pod.owner.clone()?));
        let before = std::mem::replace(&mut self.present, occupants.to_vec());
        let has_left = |old: &&Arc<Pod>| {
            !(occupants.iter()).any(|pod| pod.uid == old.uid && pod.deletion.is_none())
        };
        let left = before.iter().filter(has_left);
        self.owners.extend(left.filter_map(|pod| owner(pod)));

        let is_replacement = |pod: &&Arc<Pod>| {
            before.iter().all(|old| old.uid != pod.uid)
                && owner(pod).is_some_and(|owner| self.owners.contains(&owner))
        };
        occupants.iter().find(is_replacement).map_or(Ok(()), |pod| {
            let message = format!(
                "{} came in place of an evicted pod; check its nodeName and tolerations",
                pod.key()
            );
            Err(Reason::host("PodArrived", pod.object(), message))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(uid: &str, owner: &str) -> Arc<Pod> {
        Arc::new(Pod {
            uid: uid.into(),
            owner: Some(Arc::new(Owner {
                name: owner.into(),
                ..Owner::default()
            })),
            ..Pod::default()
        })
    }

    #[test]
    fn a_latecomer_is_a_replacement_only_if_its_owner_has_lost_a_pod() {
        let mut turnover = Turnover::default();
        let mut accepts = |pods: &[Arc<Pod>]| turnover.refuse_replacements(pods).is_ok();
        assert!(accepts(&[pod("1", "web")]));
        assert!(accepts(&[pod("1", "web"), pod("2", "web")]));
        assert!(accepts(&[pod("2", "web"), pod("3", "api")]));
        assert!(!accepts(&[pod("3", "api"), pod("4", "web")]));
    }
}
