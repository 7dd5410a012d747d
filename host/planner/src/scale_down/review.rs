//! Removals under way, judged again on every loop and before their first eviction.

use ebbtide_model::{NodeId, Pod, Reason};

use super::Pass;
use super::trial::Emptied;
use crate::{Continuation, RemovalUnderWay, Review};

impl Pass<'_, '_> {
    /// Also books room for the pods of every leaving node, and counts it against the floors.
    pub(super) fn review_removals(&mut self) -> Vec<Review> {
        let cluster = &self.inputs.cluster;
        let mut ours = Vec::new();
        for &id in &self.survey.leaving {
            let is_live = self.survey.instances[id.index()]
                .as_ref()
                .map(|i| i.lifecycle.is_live());
            match self.inputs.memory.removals.get(&cluster.node(id).name) {
                Some(removal) if !removal.committed && is_live != Some(false) => {
                    ours.push((id, removal))
                }
                _ => {
                    self.trials.make_room_for(self.trials.movers(id));
                    if is_live == Some(true) {
                        self.floors.take(id);
                    }
                }
            }
        }
        ours.sort_by_key(|(id, removal)| (removal.started, *id));

        let mut reviews = Vec::new();
        for (id, removal) in ours {
            let ruling = self.review_one(id, removal);
            // Until it has been rolled back, even a refused removal may yet go through.
            if self.survey.group_of(id).is_some() {
                self.floors.take(id);
            }
            self.record_moves(id);
            if let Continuation::Hold(reason) | Continuation::Stop(reason) = &ruling {
                self.plans[id.index()].reasons.push(reason.clone());
            }
            let node = cluster.node(id).name.clone();
            reviews.push(Review { node, ruling });
        }
        reviews
    }

    fn review_one(&mut self, id: NodeId, removal: &RemovalUnderWay) -> Continuation {
        let cluster = &self.inputs.cluster;
        let ruling = self.judge(id);
        let lasting_wait = ruling.wait.first().filter(|_| ruling.lasting);
        let newcomer = self.survey.facts.nodes[id.index()]
            .pods
            .first()
            .filter(|_| !removal.drains);
        let objection = (self.standing_objection(id))
            .or_else(|| ruling.keep.first().or(lasting_wait).cloned())
            .or_else(|| newcomer.map(|&pod| arrived(cluster.pod(pod))))
            .or_else(|| self.floors.objection(id));
        if let Some(reason) = objection {
            return Continuation::Stop(reason);
        }
        let accept = |emptied: &Emptied| removal.pause || !emptied.pause;
        match self.trials.empty(id, &[], self.session, accept) {
            Ok(emptied) => {
                let wait = ruling.wait.into_iter().chain(emptied.wait).next();
                wait.map_or(Continuation::Go, Continuation::Hold)
            }
            Err(reasons) => Continuation::Stop(reasons.into_iter().next().unwrap_or_else(|| {
                let message = "its pods no longer fit elsewhere while its Node exists";
                Reason::host("NoPlaceToMove", cluster.node(id).object(), message)
            })),
        }
    }
}

/// Why a node that was to go empty stays.
pub fn arrived(pod: &Pod) -> Reason {
    let message = format!("{} arrived after the node was found empty", pod.key());
    Reason::host("PodArrived", pod.object(), message)
}
