//! The filters with no index at all: every answer is recounted from the list of pods.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ebbtide_model::pod::{AffinityTerm, SpreadConstraint};
use ebbtide_model::storage::{AttachLimits, Claim, Volume};
use ebbtide_model::{ClusterState, Labels, Name, Node, NodeId, Pod, PodId, TaintEffect, keys};

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Open,
    Closed,
    Deleted,
}

#[derive(Clone)]
pub struct Host {
    node: Arc<Node>,
    limits: AttachLimits,
    pub state: State,
}

#[derive(Clone)]
pub struct Guest {
    pod: Arc<Pod>,
    pub node: Option<NodeId>,
    terminating: bool,
}

#[derive(Clone)]
pub struct World<'a> {
    cluster: &'a ClusterState,
    expendable_below: i32,
    pub nodes: Vec<Host>,
    pub pods: Vec<Guest>,
}

impl<'a> World<'a> {
    pub fn new(cluster: &'a ClusterState, expendable_below: i32) -> Self {
        let host = |node: &Arc<Node>| Host {
            node: node.clone(),
            limits: cluster.storage.attach_limits[&node.name].clone(),
            state: State::Open,
        };
        let guest = |pod: &Arc<Pod>| Guest {
            pod: pod.clone(),
            node: (pod.node.as_ref().filter(|_| !pod.is_finished()))
                .and_then(|name| cluster.find_node(name)),
            terminating: pod.deletion.is_some(),
        };
        Self {
            cluster,
            expendable_below,
            nodes: cluster.nodes.iter().map(host).collect(),
            pods: cluster.pods.iter().map(guest).collect(),
        }
    }

    pub fn rebind(&mut self, pod: PodId, node: Option<NodeId>) {
        let guest = &mut self.pods[pod.index()];
        (guest.node, guest.terminating) = (node, false);
    }

    pub fn delete(&mut self, node: NodeId) {
        self.nodes[node.index()].state = State::Deleted;
        for guest in &mut self.pods {
            guest.node.take_if(|on| *on == node);
        }
    }

    pub fn add_node(&mut self, node: Arc<Node>, limits: AttachLimits) -> NodeId {
        let state = State::Open;
        self.nodes.push(Host {
            node,
            limits,
            state,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn add_pod(&mut self, pod: Arc<Pod>) -> PodId {
        let (node, terminating) = (None, false);
        self.pods.push(Guest {
            pod,
            node,
            terminating,
        });
        PodId(self.pods.len() as u32 - 1)
    }

    /// The first filter to refuse.
    pub fn check(&self, id: PodId, node: NodeId) -> Result<(), &'static str> {
        let (pod, host) = (&*self.pods[id.index()].pod, &self.nodes[node.index()]);
        if host.state != State::Open {
            return Err("NodeUnschedulable");
        }
        for with_nominees in [true, false] {
            let is_nominee = |at: usize, other: &Pod| {
                with_nominees
                    && at != id.index()
                    && other.nominated_node.as_ref() == Some(&host.node.name)
                    && other.spec.priority >= pod.spec.priority
            };
            let others = self.pods.iter().enumerate().filter_map(|(at, guest)| {
                let on = guest.node.or(is_nominee(at, &guest.pod).then_some(node))?;
                Some((guest, on))
            });
            let others = others.collect();
            Question {
                world: self,
                pod,
                id: node,
                host,
                others,
            }
            .answer()?;
        }
        Ok(())
    }
}

struct Question<'q> {
    world: &'q World<'q>,
    pod: &'q Pod,
    id: NodeId,
    host: &'q Host,
    /// Each pod that is bound or expected, and its node.
    others: Vec<(&'q Guest, NodeId)>,
}

impl Question<'_> {
    fn answer(&self) -> Result<(), &'static str> {
        let (spec, node) = (&self.pod.spec, &self.host.node);
        let require = |filter, holds: bool| holds.then_some(()).ok_or(filter);
        let claims = || self.pod.claims.iter();
        require("VolumeBinding", claims().all(|name| self.is_usable(name)))?;
        require(
            "VolumeRestrictions",
            !claims().any(|name| self.is_taken(name)),
        )?;
        require(
            "NodeUnschedulable",
            !node.unschedulable || self.tolerates_all(),
        )?;
        require("TaintToleration", self.tolerates(node))?;
        require("NodeAffinity", self.selects(node))?;
        require(
            "NodePorts",
            !self.neighbours().any(|pod| self.clashes_with(pod)),
        )?;
        require("NodeResourcesFit", self.has_room())?;
        let mut held = self
            .neighbours()
            .flat_map(|pod| &pod.spec.inline_ebs_volumes);
        require(
            "VolumeRestrictions",
            !held.any(|id| spec.inline_ebs_volumes.contains(id)),
        )?;
        require("NodeVolumeLimits", self.can_attach())?;
        require("VolumeBinding", claims().all(|name| self.reaches(name)))?;
        require("VolumeZone", claims().all(|name| self.shares_zone(name)))?;
        require(
            "PodTopologySpread",
            spec.spread.iter().all(|c| self.keeps_spread(c)),
        )?;
        require(
            "InterPodAffinity",
            self.meets_affinity() && !self.is_repelled(),
        )
    }

    fn neighbours(&self) -> impl Iterator<Item = &Pod> {
        let here = self.others.iter().filter(|other| other.1 == self.id);
        here.map(|other| &*other.0.pod)
    }

    fn tolerates_all(&self) -> bool {
        self.pod.spec.tolerations.iter().any(|t| t.key.is_empty())
    }

    fn tolerates(&self, node: &Node) -> bool {
        let mut hard = (node.taints.iter()).filter(|t| t.effect != TaintEffect::PreferNoSchedule);
        hard.all(|taint| self.pod.spec.tolerations.iter().any(|t| t.tolerates(taint)))
    }

    fn selects(&self, node: &Node) -> bool {
        let spec = &self.pod.spec;
        spec.node_selector.matches(&node.labels)
            && (spec.node_affinity.iter()).all(|terms| terms.matches(&node.name, &node.labels))
    }

    fn clashes_with(&self, other: &Pod) -> bool {
        self.pod.spec.host_ports.iter().any(|a| {
            let mut held = other.spec.host_ports.iter().filter(|b| a.port == b.port);
            held.any(|b| a.ip.as_ref().zip(b.ip.as_ref()).is_none_or(|(a, b)| a == b))
        })
    }

    fn has_room(&self) -> bool {
        let (spec, cutoff) = (&self.pod.spec, self.world.expendable_below);
        let preempts = spec.priority >= cutoff && !spec.never_preempts;
        let staying = || (self.neighbours()).filter(|p| !preempts || p.spec.priority >= cutoff);
        let allocatable = &self.host.node.allocatable;
        (staying().count() as i64) < allocatable.pods
            && spec.requests.iter().all(|(name, amount)| {
                let used: i64 = staying().map(|pod| pod.spec.requests.get(name)).sum();
                used + amount <= allocatable.get(name)
            })
    }

    fn claim(&self, pod: &Pod, name: &Name) -> Option<&Claim> {
        let claims = &self.world.cluster.storage.claims;
        claims.get(&(pod.namespace.clone(), name.clone()))
    }

    fn volume(&self, pod: &Pod, name: &Name) -> Option<&Volume> {
        let volumes = &self.world.cluster.storage.volumes;
        volumes.get(self.claim(pod, name)?.volume.as_ref()?)
    }

    fn users(&self, name: &Name) -> impl Iterator<Item = &(&Guest, NodeId)> {
        let uses = |pod: &Pod| pod.namespace == self.pod.namespace && pod.claims.contains(name);
        self.others.iter().filter(move |other| uses(&other.0.pod))
    }

    fn is_usable(&self, name: &Name) -> bool {
        (self.claim(self.pod, name)).is_some_and(|c| c.volume.is_some() || c.class.is_some())
    }

    fn is_taken(&self, name: &Name) -> bool {
        let heeds_nominees = !self.pod.spec.inline_ebs_volumes.is_empty();
        (self.claim(self.pod, name)).is_some_and(|claim| claim.read_write_once_pod)
            && (self.users(name)).any(|(guest, _)| guest.node.is_some() || heeds_nominees)
    }

    fn attachments(&self, pod: &Pod) -> BTreeSet<String> {
        let of_claim = |name: &Name| match self.volume(pod, name) {
            Some(volume) => Some(volume.csi.as_ref()?.1.to_string()),
            None => {
                (self.claim(pod, name)?.class.as_ref()).map(|_| format!("{}/{name}", pod.namespace))
            }
        };
        let inline = pod.spec.inline_ebs_volumes.iter().map(Name::to_string);
        pod.claims
            .iter()
            .filter_map(of_claim)
            .chain(inline)
            .collect()
    }

    fn can_attach(&self) -> bool {
        let attached: BTreeSet<_> = self
            .neighbours()
            .flat_map(|p| self.attachments(p))
            .collect();
        let new = self.attachments(self.pod).difference(&attached).count();
        new == 0 || (self.host.limits.iter()).all(|limit| attached.len() + new <= limit.1 as usize)
    }

    fn reaches(&self, name: &Name) -> bool {
        let node = &self.host.node;
        let reach = match self.volume(self.pod, name) {
            Some(volume) => &volume.node_affinity,
            None => {
                let users: Vec<NodeId> = self.users(name).map(|user| user.1).collect();
                if !users.is_empty() && !users.contains(&self.id) {
                    return false;
                }
                &self.world.cluster.storage.classes["late"].allowed_topologies
            }
        };
        reach
            .iter()
            .all(|terms| terms.matches(&node.name, &node.labels))
    }

    fn shares_zone(&self, name: &Name) -> bool {
        let zone = (self.volume(self.pod, name)).and_then(|volume| volume.labels.get(keys::ZONE));
        zone.zip(self.host.node.zone()).is_none_or(|(a, b)| a == b)
    }

    fn domain(&self, node: NodeId, key: &str) -> Option<&str> {
        self.world.nodes[node.index()].node.labels.get(key)
    }

    fn keeps_spread(&self, constraint: &SpreadConstraint) -> bool {
        let key = &constraint.topology_key;
        let counts_node = |id: NodeId| {
            let Host { node, state, .. } = &self.world.nodes[id.index()];
            let tolerated =
                || self.tolerates(node) && (*state == State::Open || self.tolerates_all());
            *state != State::Deleted
                && (self.pod.spec.spread.iter()).all(|c| self.domain(id, &c.topology_key).is_some())
                && (!constraint.honors_affinity || self.selects(node))
                && (!constraint.honors_taints || tolerated())
        };
        let counts_pod = |pod: &Pod| {
            let selector = constraint.selector.as_ref();
            pod.namespace == self.pod.namespace && selector.is_some_and(|s| s.matches(&pod.labels))
        };
        let nodes = (0..self.world.nodes.len() as u32).map(NodeId);
        let mut counts: BTreeMap<_, u32> = (nodes
            .filter(|&id| counts_node(id))
            .map(|id| (self.domain(id, key), 0)))
        .collect();
        let is_empty = constraint.selector.iter().all(|s| s.0.is_empty());
        for &(guest, node) in &self.others {
            let is_counted = guest.node.is_none() || !(guest.terminating || is_empty);
            if is_counted && counts_pod(&guest.pod) && counts_node(node) {
                *counts.entry(self.domain(node, key)).or_default() += 1;
            }
        }
        let enough = counts.len() >= constraint.min_domains as usize;
        let least = counts.values().min().filter(|_| enough).unwrap_or(&0);
        let here = self.domain(self.id, key);
        let after = counts.get(&here).unwrap_or(&0) + u32::from(counts_pod(self.pod));
        here.is_some() && after <= least + constraint.max_skew
    }

    fn aims_at(&self, holder: &Pod, is_own: bool, term: &AffinityTerm, target: &Pod) -> bool {
        let labels = self.world.cluster.namespaces.get(&target.namespace);
        let in_namespace = match (&term.namespaces[..], &term.namespace_selector) {
            ([], None) => holder.namespace == target.namespace,
            (listed, selector) => {
                let admits_unlabelled = selector.iter().any(|s| s.matches(&Labels::default()));
                (is_own && admits_unlabelled)
                    || listed.contains(&target.namespace)
                    || (selector.iter()).any(|s| s.matches(&labels.cloned().unwrap_or_default()))
            }
        };
        in_namespace && term.selector.iter().any(|s| s.matches(&target.labels))
    }

    fn is_near(&self, node: NodeId, term: &AffinityTerm) -> bool {
        let here = self.domain(self.id, &term.topology_key);
        here.is_some() && here == self.domain(node, &term.topology_key)
    }

    fn meets_affinity(&self) -> bool {
        let terms = || self.pod.spec.affinity.iter();
        let is_sought = |pod: &Pod| terms().all(|term| self.aims_at(self.pod, true, term, pod));
        let sought = || {
            self.others
                .iter()
                .filter(|o| is_sought(&o.0.pod))
                .map(|o| o.1)
        };
        let has_key = |node, term: &AffinityTerm| self.domain(node, &term.topology_key).is_some();
        let is_first = is_sought(self.pod) && !terms().any(|t| sought().any(|n| has_key(n, t)));
        terms().all(|t| has_key(self.id, t) && (is_first || sought().any(|n| self.is_near(n, t))))
    }

    fn heeds_affinity(&self) -> bool {
        let is_aimed_at = self.others.iter().any(|&(other, node)| {
            let aims = |t: &AffinityTerm| {
                self.domain(node, &t.topology_key).is_some()
                    && self.aims_at(&other.pod, false, t, self.pod)
            };
            other.node.is_some() && other.pod.spec.anti_affinity.iter().any(aims)
        });
        is_aimed_at || self.pod.spec.affinity.len() + self.pod.spec.anti_affinity.len() > 0
    }

    fn is_repelled(&self) -> bool {
        self.heeds_affinity()
            && self.others.iter().any(|&(other, node)| {
                let repels = |holder: &Pod, is_own, target| {
                    let mut terms = holder.spec.anti_affinity.iter();
                    terms.any(|t| self.is_near(node, t) && self.aims_at(holder, is_own, t, target))
                };
                repels(self.pod, true, &other.pod) || repels(&other.pod, false, self.pod)
            })
    }
}
