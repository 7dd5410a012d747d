//! Which nodes the host would let go at all, and what the plugins make of them.

use std::time::Duration;

use ebbtide_model::cluster::Concern;
use ebbtide_model::plan::{Decision, NodePlan, NodeState};
use ebbtide_model::policy::{OwnerState, Ruling};
use ebbtide_model::{Lifecycle, NodeId, Pod, Reason, duration, keys};
use rustc_hash::FxHashMap;

use super::{Pass, Quotas};
use crate::survey::Survey;

/// A node that selection chose and no verdict keeps.
pub struct Candidate {
    pub node: NodeId,
    pub ruling: Ruling,
}

/// Every node kept; only those that need no plugin's word have a reason yet.
pub fn blank_plans(survey: &Survey) -> Vec<NodePlan> {
    let facts = &survey.facts;
    let blank = |id: NodeId| {
        let (node, known) = (facts.cluster.node(id), &facts.nodes[id.index()]);
        let settled = settled_fate(survey, id);
        NodePlan {
            name: node.name.clone(),
            group: survey.group_of(id).map(|(_, group)| group.name.clone()),
            decision: settled
                .as_ref()
                .map_or(Decision::Keep, |(decision, _)| *decision),
            state: known.state,
            utilization: known.utilization,
            cpu_millis: node.allocatable.cpu_millis,
            memory_bytes: node.allocatable.memory_bytes,
            soft_taint: false,
            pinned: false,
            unneeded_since: None,
            reasons: settled.into_iter().map(|(_, reason)| reason).collect(),
            moves: Vec::new(),
        }
    };
    facts.cluster.node_ids().map(blank).collect()
}

fn settled_fate(survey: &Survey, id: NodeId) -> Option<(Decision, Reason)> {
    let (node, known) = (
        survey.facts.cluster.node(id),
        &survey.facts.nodes[id.index()],
    );
    let (decision, code, message) = match (known.group, &survey.instances[id.index()]) {
        (Some(_), _) if known.state == NodeState::Leaving => (
            Decision::Remove,
            "BeingRemoved",
            "it is already on its way out",
        ),
        (Some(_), _) => return None,
        (None, Some(_)) => (
            Decision::Unmanaged,
            "InstanceSetAside",
            "its instance is in standby or in a warm pool",
        ),
        (None, None) if node.instance_id().is_none() => (
            Decision::Unmanaged,
            "NotManaged",
            "its provider ID names no EC2 instance",
        ),
        (None, None) => (
            Decision::Unmanaged,
            "NotManaged",
            "its instance is in no managed group; see --nodes and --node-group-auto-discovery",
        ),
    };
    Some((decision, Reason::host(code, node.object(), message)))
}

impl Pass<'_, '_> {
    /// Judges every managed node, since a busy one may still need protection, and returns
    /// those that could go, best first. Every other node gets its reasons.
    pub(super) fn candidates(&mut self) -> Vec<Candidate> {
        let cluster = &self.inputs.cluster;
        let nominees: FxHashMap<&str, &Pod> =
            (self.survey.unbound.iter().map(|&id| &**cluster.pod(id)))
                .filter_map(|pod| Some((pod.nominated_node.as_deref()?, pod)))
                .collect();
        let mut rulings = vec![Ruling::default(); self.plans.len()];
        let mut eligible = Vec::new();
        for id in cluster.node_ids() {
            if self.plans[id.index()].decision != Decision::Keep {
                continue;
            }
            rulings[id.index()] = self.judge(id);
            rulings[id.index()].wait.extend(self.slow_deletion(id));
            let nominee = nominees.get(cluster.node(id).name.as_str());
            match self
                .host_objection(id)
                .or_else(|| nominee.map(|pod| nominated(pod)))
            {
                Some(reason) => self.plans[id.index()].reasons.push(reason),
                None => eligible.push(id),
            }
        }

        let mut is_open = vec![false; self.plans.len()];
        for id in &eligible {
            is_open[id.index()] = true;
        }
        // Whatever a policy answers, only an eligible node becomes a candidate, and only once.
        let mut claim = |id: NodeId| is_open.get_mut(id.index()).is_some_and(std::mem::take);
        let selection = self.session.select(&eligible);
        self.quotas = Quotas::new(selection.quotas);
        for (id, reason) in selection.left_out {
            if claim(id) {
                self.plans[id.index()].reasons.push(reason);
            }
        }
        let mut candidates = Vec::new();
        for node in selection.candidates {
            if claim(node) && rulings[node.index()].keep.is_empty() {
                candidates.push(Candidate {
                    node,
                    ruling: std::mem::take(&mut rulings[node.index()]),
                });
            }
        }
        for (plan, ruling) in self.plans.iter_mut().zip(rulings) {
            plan.reasons
                .extend(ruling.keep.into_iter().chain(ruling.wait));
        }
        for id in eligible.into_iter().filter(|&id| claim(id)) {
            let reason = Reason::host(
                "NotSelected",
                cluster.node(id).object(),
                "no selection plugin chose it",
            );
            self.plans[id.index()].reasons.push(reason);
        }
        candidates
    }

    /// Asks the drainability plugins, and notes whether the node is pinned.
    pub(super) fn judge(&mut self, id: NodeId) -> Ruling {
        let facts = &self.survey.facts;
        let ruling = Ruling::combine(self.session.judge_node(id));
        let has_irreplaceable_pod = facts.nodes[id.index()].pods.iter().any(|&pod| {
            facts.pods[pod.index()].owner == OwnerState::Bare
                && facts.cluster.pod(pod).deletion.is_none()
                && !ruling.allows(pod)
        });
        self.plans[id.index()].pinned = ruling.lasting || has_irreplaceable_pod;
        ruling
    }

    fn host_objection(&self, id: NodeId) -> Option<Reason> {
        let node = self.inputs.cluster.node(id);
        let on_node = |code, message: &str| Some(Reason::host(code, node.object(), message));
        match self.survey.facts.nodes[id.index()].state {
            NodeState::Starting => on_node("NodeStarting", "it is still starting"),
            NodeState::Unready if !self.inputs.settings.scale_down.unready_enabled => on_node(
                "UnreadyRemovalDisabled",
                "it is unready, and --scale-down-unready-enabled is off",
            ),
            _ => (self.lasting_objection(id))
                .or_else(|| self.earlier_miss(id))
                .or_else(|| self.stuck_pod(id)),
        }
    }

    /// What keeps a node even in the middle of its drain.
    pub(super) fn lasting_objection(&self, id: NodeId) -> Option<Reason> {
        let node = self.inputs.cluster.node(id);
        let on_node = |code, message: &str| Some(Reason::host(code, node.object(), message));
        let Some((_, group)) = self.survey.group_of(id) else {
            return on_node("NotManaged", "its instance is no longer in a managed group");
        };
        let on_group = |code, message: &str| {
            Some(Reason::host(code, format!("Group/{}", group.name), message))
        };
        let lifecycle = self.survey.instances[id.index()]
            .as_ref()
            .map(|i| i.lifecycle);
        let ours = self.inputs.memory.install.as_deref();
        if !self.inputs.settings.scale_down.enabled {
            on_node("ScaleDownOff", "--scale-down-enabled is off")
        } else if node.annotations.get(keys::SCALE_DOWN_DISABLED) == Some("true") {
            let message = format!(
                "it is annotated {}; remove that to let it go",
                keys::SCALE_DOWN_DISABLED
            );
            on_node("ScaleDownDisabled", &message)
        } else if let Some(other) = ours.and_then(|ours| node.other_install(ours)) {
            let message = format!(
                "it bears the marks of the install {other}; if that is gone, run `ebbtide \
                 cleanup` with its --namespace and --status-config-map-name"
            );
            on_node("MarkedByAnotherInstall", &message)
        } else if self.survey.brake.is_some() {
            self.survey.brake.clone()
        } else if let Some(why) = &group.unsupported {
            on_group("GroupUnsupported", why)
        } else if self.inputs.memory.group(&group.name).refreshing {
            on_group(
                "GroupRefreshing",
                "its group is replacing instances; removals resume afterwards",
            )
        } else if lifecycle == Some(Lifecycle::Pending) {
            on_node("NodeStarting", "its instance is not in service yet")
        } else {
            self.unreadable_object(id)
        }
    }

    fn unreadable_object(&self, id: NodeId) -> Option<Reason> {
        let cluster = &self.inputs.cluster;
        let pods = &self.survey.facts.nodes[id.index()].pods;
        let unreadable = cluster.unreadable.iter().find(|u| match &u.concerns {
            Concern::Nothing => false,
            Concern::Node(name) => *name == cluster.node(id).name,
            Concern::Namespace(namespace) => {
                pods.iter().any(|&p| cluster.pod(p).namespace == *namespace)
            }
            Concern::AllNamespaces => !pods.is_empty(),
        })?;
        let message = format!(
            "{} could not be read and may concern it: {}",
            unreadable.object, unreadable.cause
        );
        Some(Reason::host("Unreadable", &unreadable.object, message))
    }

    /// The wait that follows a drain of this node, or a move of its pods, that went wrong.
    pub(super) fn earlier_miss(&self, id: NodeId) -> Option<Reason> {
        let (facts, attempts) = (&self.survey.facts, &self.inputs.memory.attempts);
        let pods = facts.nodes[id.index()].pods.iter();
        let movers = pods.map(|&pod| &**facts.cluster.pod(pod));
        (attempts.drain_wait(&facts.cluster.node(id).name, facts.now))
            .or_else(|| attempts.move_wait(movers.filter(|p| p.deletion.is_none()), facts.now))
    }

    /// A pod that someone else deleted keeps its whole grace period, and would hold a drain's
    /// slot for all of it.
    pub(super) fn slow_deletion(&self, id: NodeId) -> Option<Reason> {
        // The deadline is rounded, and was set by another clock.
        const MARGIN: Duration = Duration::from_secs(30);
        let facts = &self.survey.facts;
        facts.nodes[id.index()].pods.iter().find_map(|&pod| {
            let ends = facts.twin_of(pod).deletion?;
            let pod = facts.cluster.pod(pod);
            let cap = Duration::from_secs(facts.settings.drain.grace_cap(pod)?.into());
            (duration::since(facts.now, ends) > cap + MARGIN).then(|| {
                let message = format!(
                    "{} may go on terminating until {ends:.0}, which is longer than a drain \
                     waits; see --max-graceful-termination-sec",
                    pod.key()
                );
                Reason::host("PodStillTerminating", pod.object(), message)
            })
        })
    }

    fn stuck_pod(&self, id: NodeId) -> Option<Reason> {
        let facts = &self.survey.facts;
        let mut pods = facts.nodes[id.index()].pods.iter().copied();
        let stuck = pods.find(|&pod| facts.twin_of(pod).is_stuck_terminating(facts.now))?;
        let pod = facts.cluster.pod(stuck);
        let message = format!(
            "{} is stuck terminating; check its finalizers and its kubelet",
            pod.key()
        );
        Some(Reason::host("PodStuckTerminating", pod.object(), message))
    }
}

fn nominated(pod: &Pod) -> Reason {
    let message = format!("{} is about to be scheduled there", pod.key());
    Reason::host("PodNominated", pod.object(), message)
}
