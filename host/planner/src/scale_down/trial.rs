//! Emptying a node in simulation.

use std::cmp::Reverse;

use ebbtide_model::plan::{Move, NodeState};
use ebbtide_model::pod::Owner;
use ebbtide_model::policy::{Ruling, Session, TrialMove};
use ebbtide_model::{Name, NodeId, Pod, PodId, Reason};
use ebbtide_scheduling::{Checkpoint, Destinations, Placement, Refusal, tolerates_closing};
use rustc_hash::FxHashMap;

use crate::survey::Survey;

pub struct Trials<'a, 'p> {
    survey: &'a Survey,
    placement: &'a mut Placement<'p>,
    destinations: Destinations,
    /// By node: pods that the simulation put there, which need a new place if it goes.
    guests: Vec<Vec<PodId>>,
    /// Where pods are tried first.
    preferred: FxHashMap<PodId, NodeId>,
    /// By namespace and owner: a spread pod that is about to be bound where the trials have it.
    unscheduled: FxHashMap<(&'a Name, &'a Owner), &'a Pod>,
}

/// The trials at one moment.
pub struct Saved {
    checkpoint: Checkpoint,
    guests: Vec<Vec<PodId>>,
}

pub struct Emptied {
    /// Some pods fit only with the Node deleted, and in the placement it is.
    pub awaits_deletion: bool,
    /// Waits that the plugins put on the moves.
    pub wait: Vec<Reason>,
}

impl<'a, 'p> Trials<'a, 'p> {
    pub fn new(survey: &'a Survey, placement: &'a mut Placement<'p>) -> Self {
        Self {
            survey,
            placement,
            destinations: Destinations::new(vec![survey.destinations.clone()]),
            guests: vec![Vec::new(); survey.facts.nodes.len()],
            preferred: FxHashMap::default(),
            unscheduled: FxHashMap::default(),
        }
    }

    /// Notes pods that are already bound in the placement as guests.
    pub fn admit(&mut self, booked: &[(PodId, NodeId)]) {
        for &(pod, node) in booked {
            self.guests[node.index()].push(pod);
            self.expect(pod);
        }
    }

    /// Notes that the node's drain is real, so that its pods will soon be elsewhere.
    pub fn expect_moves_from(&mut self, node: NodeId) {
        self.movers(node).for_each(|pod| self.expect(pod));
    }

    fn expect(&mut self, pod: PodId) {
        let pod = &**self.survey.facts.cluster.pod(pod);
        self.unscheduled
            .extend(spread_set(pod).map(|set| (set, pod)));
    }

    /// Sends pods to nodes that stay if possible, and else to those that go last.
    pub fn avoid(&mut self, going: impl DoubleEndedIterator<Item = NodeId>) {
        let mut stays = vec![false; self.guests.len()];
        for node in &self.survey.destinations {
            stays[node.index()] = true;
        }
        let last_resort = going
            .rev()
            .filter(|n| std::mem::take(&mut stays[n.index()]))
            .collect();
        let staying = self
            .survey
            .destinations
            .iter()
            .copied()
            .filter(|n| stays[n.index()]);
        self.destinations = Destinations::new(vec![staying.collect(), last_resort]);
    }

    /// First fit depends on the order of the nodes, so it may miss places that it found before.
    pub fn prefer(&mut self, node: NodeId, moves: &[Move]) {
        let cluster = &self.survey.facts.cluster;
        for pod in self.movers(node) {
            let key = cluster.pod(pod).key();
            let to = moves
                .iter()
                .find(|step| step.pod == key)
                .and_then(|step| cluster.find_node(&step.to));
            self.preferred.extend(
                to.filter(|to| self.survey.destinations.binary_search(to).is_ok())
                    .map(|to| (pod, to)),
            );
        }
    }

    pub fn save(&self) -> Saved {
        Saved {
            checkpoint: self.placement.checkpoint(),
            guests: self.guests.clone(),
        }
    }

    pub fn restore(&mut self, saved: Saved) {
        self.placement.rollback(saved.checkpoint);
        self.guests = saved.guests;
    }

    pub fn delete(&mut self, node: NodeId) {
        self.placement.delete(node);
    }

    /// Books room for pods that will need it whatever we decide, where there is any.
    pub fn make_room_for(&mut self, pods: impl IntoIterator<Item = PodId>) {
        for pod in pods {
            if self.placement.node_of(pod).is_some() {
                self.placement.unbind(pod);
            }
            if let Some(to) = self.place(pod) {
                self.guests[to.index()].push(pod);
            }
        }
    }

    /// The node's own pods whose successors need a place.
    pub fn movers(&self, node: NodeId) -> impl Iterator<Item = PodId> + use<'a> {
        let facts = &self.survey.facts;
        let needs_place = |pod: &PodId| {
            !facts.pods[pod.index()].expendable && facts.twin_of(*pod).deletion.is_none()
        };
        facts.nodes[node.index()]
            .pods
            .iter()
            .copied()
            .filter(needs_place)
    }

    /// Where the node's own pods stand now, if elsewhere.
    pub fn moves_from(&self, node: NodeId) -> impl Iterator<Item = (PodId, NodeId)> {
        let moved = move |pod| Some((pod, self.placement.node_of(pod).filter(|&to| to != node)?));
        self.movers(node).filter_map(moved)
    }

    /// Moves everything off the node if it all fits, the plugins accept the moves and so does
    /// `accept`. Otherwise changes nothing and returns the reasons, if there are any.
    pub fn empty(
        &mut self,
        node: NodeId,
        waited_out: &[PodId],
        session: &mut dyn Session,
        accept: impl FnOnce(&Emptied) -> bool,
    ) -> Result<Emptied, Vec<Reason>> {
        let checkpoint = self.placement.checkpoint();
        let result = self
            .find_moves(node, waited_out)
            .map_err(|reason| vec![reason])
            .and_then(|moves| {
                let emptied = self.submit(node, &moves, session)?;
                if accept(&emptied) {
                    Ok((moves, emptied))
                } else {
                    Err(emptied.wait)
                }
            });
        let (moves, emptied) = result.inspect_err(|_| self.placement.rollback(checkpoint))?;
        self.guests[node.index()].clear();
        for step in moves {
            self.guests[step.to.index()].push(step.pod);
        }
        Ok(emptied)
    }

    fn submit(
        &self,
        node: NodeId,
        moves: &[TrialMove],
        session: &mut dyn Session,
    ) -> Result<Emptied, Vec<Reason>> {
        let is_running =
            |step: &&TrialMove| self.survey.facts.pods[step.pod.index()].node.is_some();
        let evictions: Vec<TrialMove> = moves.iter().filter(is_running).cloned().collect();
        let ruling = match evictions.as_slice() {
            [] => Ruling::default(),
            evictions => Ruling::combine(session.judge_moves(node, evictions)),
        };
        if !ruling.keep.is_empty() {
            return Err(ruling.keep);
        }
        Ok(Emptied {
            awaits_deletion: moves.iter().any(|step| step.paused_by.is_some()),
            wait: (ruling.wait.into_iter())
                .chain(self.awaited_sibling(&evictions))
                .collect(),
        })
    }

    /// The trials count a booked or moving pod where it will be. The scheduler does so only once
    /// it is bound, and until then that domain may hold a sibling's replacement back.
    fn awaited_sibling(&self, evictions: &[TrialMove]) -> Option<Reason> {
        evictions.iter().find_map(|step| {
            let pod = self.survey.facts.cluster.pod(step.pod);
            let sibling = self.unscheduled.get(&spread_set(pod)?)?;
            let message = format!(
                "{} may have no place until {} has taken its own",
                pod.key(),
                sibling.key()
            );
            Some(Reason::host("NoPlaceToMove", pod.object(), message))
        })
    }

    /// A drained Node stays a spread domain until it is deleted, so pods are tried with it
    /// present first, and those that a constraint holds back again with it gone.
    fn find_moves(&mut self, node: NodeId, waited_out: &[PodId]) -> Result<Vec<TrialMove>, Reason> {
        self.check_expendable_budgets(node)?;
        self.check_none_returns(node, waited_out)?;
        let cluster = &self.survey.facts.cluster;
        let guests = &self.guests[node.index()];
        let own = self.movers(node).filter(|pod| !waited_out.contains(pod));
        let mut pods: Vec<PodId> = own.chain(guests.iter().copied()).collect();
        pods.sort_by_cached_key(|&pod| {
            let requests = &cluster.pod(pod).spec.requests;
            (Reverse((requests.cpu_millis, requests.memory_bytes)), pod)
        });
        self.placement.close(node);
        for &pod in self.survey.facts.nodes[node.index()]
            .pods
            .iter()
            .chain(guests)
        {
            self.placement.unbind(pod);
        }

        let emptied = self.placement.checkpoint();
        let mut moves = self.place_all(node, &pods);
        // The node's timer has moved it ahead of the others, which changes what first fit finds.
        // If that lost the timer, it would be found unneeded again in every other loop.
        let has_timer = (self.survey.facts.nodes[node.index()].unneeded_since).is_some();
        if let (Err(homeless), true) = (&moves, has_timer) {
            self.placement.rollback(emptied);
            pods.sort_by_key(|&pod| cluster.pod(pod).spec != cluster.pod(*homeless).spec);
            moves = self.place_all(node, &pods);
        }
        moves.map_err(|pod| self.no_place(pod))
    }

    /// Stops at the first pod that has no place.
    fn place_all(&mut self, node: NodeId, pods: &[PodId]) -> Result<Vec<TrialMove>, PodId> {
        let mut moves = Vec::with_capacity(pods.len());
        let mut paused = Vec::new();
        for &pod in pods {
            match self.place(pod) {
                Some(to) => moves.push(TrialMove {
                    pod,
                    to,
                    paused_by: None,
                }),
                None => match self.holding_constraint(pod) {
                    Some(constraint) => paused.push((pod, constraint)),
                    None => return Err(pod),
                },
            }
        }
        if !paused.is_empty() {
            self.placement.delete(node);
        }
        for (pod, constraint) in paused {
            let to = self.place(pod).ok_or(pod)?;
            moves.push(TrialMove {
                pod,
                to,
                paused_by: Some(constraint),
            });
        }
        Ok(moves)
    }

    /// The scheduler prefers an emptied node, so a replacement that may go there would.
    fn check_none_returns(&self, node: NodeId, waited_out: &[PodId]) -> Result<(), Reason> {
        let facts = &self.survey.facts;
        if facts.nodes[node.index()].state == NodeState::Unready {
            return Ok(());
        }
        let evicted = self.movers(node).filter(|pod| !waited_out.contains(pod));
        let returning = evicted
            .map(|pod| facts.cluster.pod(pod))
            .find(|pod| pod.owner.is_some() && tolerates_closing(&pod.spec.tolerations));
        returning.map_or(Ok(()), |pod| {
            let message = format!(
                "{} tolerates our taint and a cordon, so its replacement would come straight \
                 back; narrow its tolerations",
                pod.key()
            );
            Err(Reason::host("PodWouldReturn", pod.object(), message))
        })
    }

    /// Expendable pods get no place, so a budget that one has spent may never recover. The
    /// drain would stall, be abandoned, and evict another pod on every try.
    fn check_expendable_budgets(&self, node: NodeId) -> Result<(), Reason> {
        let facts = &self.survey.facts;
        let is_guarded = |pod: &PodId| {
            facts.pods[pod.index()].expendable
                && facts.cluster.pod(*pod).deletion.is_none()
                && !facts.budgets_of(*pod).is_empty()
        };
        let pods = facts.nodes[node.index()].pods.iter().copied();
        let guarded: Vec<PodId> = pods.filter(is_guarded).collect();
        for &pod in &guarded {
            let at = facts.budgets_of(pod)[0];
            let budget = &facts.cluster.budgets[at as usize];
            let allowed = budget.disruptions_allowed.max(0) as usize;
            let sharing = guarded.iter().filter(|&&p| facts.budgets_of(p)[0] == at);
            if sharing.count() > allowed.max(1) {
                let message = format!(
                    "the budget {} does not cover all its expendable pods here at once, and their \
                     replacements may find no place; relax the budget or raise their priority",
                    budget.name
                );
                let object = facts.cluster.pod(pod).object();
                return Err(Reason::host("NoPlaceToMove", object, message));
            }
        }
        Ok(())
    }

    fn place(&mut self, pod: PodId) -> Option<NodeId> {
        let preferred = self
            .preferred
            .remove(&pod)
            .filter(|&to| self.placement.check(pod, to).is_ok());
        let to = preferred.or_else(|| self.placement.find(pod, &mut self.destinations))?;
        self.placement.bind(pod, to);
        Some(to)
    }

    fn holding_constraint(&mut self, pod: PodId) -> Option<u32> {
        if self.survey.facts.cluster.pod(pod).spec.spread.is_empty() {
            return None;
        }
        let refusals = self.placement.refusals(pod, &self.destinations);
        refusals.into_iter().find_map(|(refusal, _)| match refusal {
            Refusal::Spread { constraint } => Some(constraint),
            _ => None,
        })
    }

    fn no_place(&mut self, id: PodId) -> Reason {
        let pod = self.survey.facts.cluster.pod(id);
        if let Some(constraint) = &pod.spec.unmodelled {
            let message = format!(
                "{} uses {constraint}, which Ebbtide cannot simulate; move it by hand",
                pod.key()
            );
            return Reason::host("PodImmovable", pod.object(), message);
        }
        let describe = |(refusal, nodes): &(Refusal, u32)| {
            let key = match refusal {
                Refusal::Spread { constraint } => pod.spec.spread.get(*constraint as usize),
                _ => None,
            };
            let key = key
                .map(|c| format!(" over {}", c.topology_key))
                .unwrap_or_default();
            format!(
                "{refusal}{key} on {}",
                ebbtide_model::text::counted(*nodes, "node")
            )
        };
        let refusals = self.placement.refusals(id, &self.destinations);
        let causes = match refusals.as_slice() {
            [] => "no other node stays that could take it".to_owned(),
            refusals => refusals
                .iter()
                .take(3)
                .map(describe)
                .collect::<Vec<_>>()
                .join(", "),
        };
        let message = format!(
            "{} fits nowhere else ({causes}); make room or loosen its constraints",
            pod.key()
        );
        Reason::host("NoPlaceToMove", pod.object(), message)
    }
}

/// What the replicas of a workload with a spread constraint have in common.
fn spread_set(pod: &Pod) -> Option<(&Name, &Owner)> {
    let owner = pod.owner.as_deref().filter(|_| !pod.spec.spread.is_empty());
    Some((&pod.namespace, owner?))
}
