//! Seeded property tests: after any run of moves and undos, the indexes answer as a
//! recount from scratch does. `tests/differential` checks the rules against the scheduler.

mod generate;
mod naive;

use std::collections::BTreeSet;
use std::sync::Arc;

use ebbtide_model::{ClusterState, NodeId, Pod, PodId};
use ebbtide_scheduling::{Checkpoint, Destinations, Placement};
use fastrand::Rng;
use naive::{State, World};

const EXPENDABLE_BELOW: i32 = 0;

/// A placement and its naive twin, moved in step.
struct Walk<'a> {
    rng: Rng,
    placement: Placement<'a>,
    world: World<'a>,
    saved: Vec<(Checkpoint, World<'a>)>,
    order: Vec<NodeId>,
    destinations: Destinations,
    /// Everything that was answered, to compare walks by.
    answers: Vec<String>,
    filters: BTreeSet<&'static str>,
}

impl<'a> Walk<'a> {
    fn new(cluster: &'a ClusterState, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut order: Vec<NodeId> = cluster.node_ids().skip(1).collect();
        rng.shuffle(&mut order);
        let (first, second) = order.split_at(order.len() / 2);
        Self {
            rng,
            placement: Placement::new(cluster, EXPENDABLE_BELOW),
            world: World::new(cluster, EXPENDABLE_BELOW),
            saved: Vec::new(),
            destinations: Destinations::new(vec![first.to_vec(), second.to_vec()]),
            order,
            answers: Vec::new(),
            filters: BTreeSet::new(),
        }
    }

    fn run(mut self, steps: u32) -> Self {
        for _ in 0..steps {
            self.step();
        }
        for (id, pod) in (0..).map(PodId).zip(&self.world.pods) {
            assert_eq!(self.placement.node_of(id), pod.node);
        }
        self
    }

    fn step(&mut self) {
        let pod = PodId(self.rng.u32(..self.world.pods.len() as u32));
        let node = NodeId(self.rng.u32(..self.world.nodes.len() as u32));
        let exists = self.world.nodes[node.index()].state != State::Deleted;
        match self.rng.u32(..24) {
            0..=3 if exists => self.bind(pod, node),
            4..=6 => self.unbind(pod),
            7 if exists => {
                self.placement.close(node);
                self.world.nodes[node.index()].state = State::Closed;
            }
            8 => {
                self.placement.delete(node);
                self.world.delete(node);
            }
            9 | 10 => self.add_node(),
            11 => {
                let pod = Arc::new(generate::pod(&mut self.rng));
                assert_eq!(self.placement.add_pod(pod.clone()), self.world.add_pod(pod));
            }
            12 | 13 => (self.saved).push((self.placement.checkpoint(), self.world.clone())),
            14 | 15 if !self.saved.is_empty() => self.roll_back(),
            _ => self.move_by_search(pod),
        }
    }

    fn bind(&mut self, pod: PodId, node: NodeId) {
        self.placement.bind(pod, node);
        self.world.rebind(pod, Some(node));
    }

    fn unbind(&mut self, pod: PodId) {
        self.placement.unbind(pod);
        self.world.rebind(pod, None);
    }

    fn add_node(&mut self) {
        let node = Arc::new(generate::node(&mut self.rng, self.world.nodes.len()));
        let limits = generate::attach_limits(&mut self.rng);
        let id = self.placement.add_node(node.clone(), &limits);
        assert_eq!(id, self.world.add_node(node, limits));
        self.order.push(id);
        self.destinations.push(id);
    }

    fn roll_back(&mut self) {
        let depth = self.rng.usize(..self.saved.len());
        let (checkpoint, world) = self.saved.split_off(depth).swap_remove(0);
        self.placement.rollback(checkpoint);
        if world.nodes.len() < self.world.nodes.len() {
            self.order.retain(|node| node.index() < world.nodes.len());
            self.destinations = Destinations::new(vec![self.order.clone()]);
        }
        self.world = world;
    }

    fn move_by_search(&mut self, pod: PodId) {
        self.unbind(pod);
        let mut verdicts = Vec::new();
        for &node in &self.order {
            let verdict = self.placement.check(pod, node).map_err(|r| r.filter());
            // The recount is quadratic, so large clusters get spot checks.
            if self.rng.usize(..self.order.len()) < 16 {
                assert_eq!(verdict, self.world.check(pod, node), "{pod:?} on {node:?}");
            }
            self.filters.insert(verdict.err().unwrap_or("none"));
            verdicts.push((node, verdict.is_ok()));
        }
        let found = self.placement.find(pod, &mut self.destinations);
        assert_eq!(found, verdicts.iter().find(|v| v.1).map(|v| v.0));

        let refusals = self.placement.refusals(pod, &self.destinations);
        let is_open = |node: NodeId| self.world.nodes[node.index()].state == State::Open;
        let refusing = verdicts.iter().filter(|v| !v.1 && is_open(v.0)).count();
        assert_eq!(refusals.iter().map(|r| r.1).sum::<u32>(), refusing as u32);
        assert!(refusals.is_sorted_by(|a, b| a.1 >= b.1));
        self.answers.push(format!("{found:?} {refusals:?}"));
        if let Some(node) = found {
            self.bind(pod, node);
        }
    }
}

#[test]
fn indexes_agree_with_a_recount_after_any_moves_and_undos() {
    let mut filters = BTreeSet::new();
    for seed in 0..100 {
        println!("seed {seed}");
        let cluster = generate::cluster(seed, 8, 30);
        filters.append(&mut Walk::new(&cluster, seed).run(150).filters);
    }
    assert_eq!(filters.len(), 12, "every filter must bite: {filters:?}");
}

#[test]
fn large_clusters_are_searched_without_missing_a_node() {
    let cluster = generate::cluster(0, 420, 2500);
    Walk::new(&cluster, 0).run(300);
}

#[test]
fn workloads_on_most_nodes_are_searched_without_missing_one() {
    let cluster = generate::wide_workloads(300);
    Walk::new(&cluster, 0).run(400);
}

#[test]
fn answers_do_not_depend_on_what_replicas_share() {
    let unshared = |pod: &Arc<Pod>| {
        Arc::new(Pod {
            labels: pod.labels.iter().cloned().collect(),
            spec: Arc::new((*pod.spec).clone()),
            ..(**pod).clone()
        })
    };
    for seed in 0..20 {
        let cluster = generate::cluster(seed, 8, 30);
        let mut copy = cluster.clone();
        copy.pods = cluster.pods.iter().map(unshared).collect();
        let [shared, apart] = [&cluster, &copy].map(|c| Walk::new(c, seed).run(150).answers);
        assert_eq!(shared, apart, "seed {seed}");
    }
}
