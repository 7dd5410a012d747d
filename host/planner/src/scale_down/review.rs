//! Removals under way, judged again on every loop and before their first eviction.

use ebbtide_model::{NodeId, Reason};

use super::Pass;
use crate::{RemovalUnderWay, Review};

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
            let pods = &self.survey.facts.nodes[id.index()].pods;
            let verdict = self.review_one(id, removal);
            // Until it has been rolled back, even a refused removal may yet go through.
            if self.survey.group_of(id).is_some() {
                self.floors.take(id);
            }
            self.record_moves(id);
            self.plans[id.index()].reasons.extend(verdict.clone().err());
            reviews.push(Review {
                node: cluster.node(id).name.clone(),
                verdict: verdict
                    .map(|()| pods.iter().map(|&pod| cluster.pod(pod).clone()).collect()),
            });
        }
        reviews
    }

    fn review_one(&mut self, id: NodeId, removal: &RemovalUnderWay) -> Result<(), Reason> {
        let ruling = self.judge(id);
        let lasting_wait = ruling.wait.first().filter(|_| ruling.lasting);
        let objection = (self.standing_objection(id))
            .or_else(|| ruling.keep.first().or(lasting_wait).cloned())
            .or_else(|| self.floors.objection(id));
        if let Some(reason) = objection {
            return Err(reason);
        }
        let emptied = self.trials.empty(id, &[], self.session, |emptied| {
            removal.pause || !emptied.pause
        });
        emptied.map(drop).map_err(|reasons| {
            reasons.into_iter().next().unwrap_or_else(|| {
                let message = "its pods no longer fit elsewhere while its Node exists";
                Reason::host(
                    "NoPlaceToMove",
                    self.inputs.cluster.node(id).object(),
                    message,
                )
            })
        })
    }
}
