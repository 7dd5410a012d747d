//! G1 and G3: how instances and pods may leave, and who is to blame when pods die.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::text::counted;
use ebbtide_model::{ClusterState, Lifecycle, Name, Node, Pod, keys};
use ebbtide_simulated_aws::{Chooser, Event};

use super::{Checker, is_expendable, is_pinned, is_tenant, was_stalled};
use crate::kube::fit::Layout;
use crate::report::{LossCause, Rule};
use crate::world::{ProcessId, Scene, is_ours};

#[derive(Default)]
pub struct Ledger {
    /// By instance: our latest call to terminate it that broke no rule.
    cleared: BTreeMap<Name, Clearance>,
    /// The nodes whose removal the present leader has begun.
    pub begun: BTreeSet<Name>,
}

impl Ledger {
    /// A predecessor's drain is not: it will be undone, unless its instance was told to go.
    pub fn is_under_way(&self, node: &Node) -> bool {
        let was_terminated = || {
            node.instance_id()
                .is_some_and(|id| self.cleared.contains_key(id))
        };
        node.taint(keys::HARD_TAINT).is_some()
            && (self.begun.contains(&node.name) || was_terminated())
    }
}

struct Clearance {
    at: Duration,
    /// The UIDs of the pods at the last look. `None` if that found no Node.
    pods_seen: Option<BTreeSet<Name>>,
}

impl Checker {
    pub(super) fn check_removal_start(&mut self, scene: &Scene, node: &Node) {
        let name = &node.name;
        if scene
            .kube
            .node(name)
            .is_none_or(|now| now.version != node.version)
        {
            return;
        }
        self.removals.begun.insert(name.clone());
        if scene.now > self.policy_worked_at + self.blind_time(scene) {
            let message = format!("began to remove {name} while the policy was failing");
            self.findings.violation(scene, Rule::G6, message);
        }
        if let Some(floor) = self.floor_broken_by_start(scene, node) {
            self.findings
                .violation(scene, Rule::G4, format!("began to remove {name} {floor}"));
        }
    }

    pub(super) fn check_eviction(&mut self, scene: &Scene, by: ProcessId, pod: &Pod) {
        let found = scene.kube.find_pod(pod).filter(|entry| entry.is_active());
        let Some(node) = found.and_then(|entry| scene.kube.node(entry.pod.node.as_ref()?)) else {
            return;
        };
        let evicted = format!("evicted {} from {}", pod.key(), node.name);
        if node.taint(keys::HARD_TAINT).is_none() {
            return self.findings.violation(
                scene,
                Rule::G3,
                format!("{evicted}, which is not tainted"),
            );
        }
        let tainted_at = self.marks.tainted_at(&node.name);
        if is_pinned(pod) && self.honours_pins_since(scene, tainted_at) {
            self.findings.violation(
                scene,
                Rule::Pinned,
                format!("{evicted}, which is not safe to evict"),
            );
        }
        let recently = tainted_at.saturating_sub(self.blind_time(scene));
        let has_place = !is_tenant(pod)
            || is_expendable(pod, scene)
            || self.plans.found_place_since(pod, recently)
            || fits_elsewhere(pod, &self.looks(by).snapshot)
            || fits_elsewhere(pod, &scene.kube.state());
        if !has_place {
            self.findings.violation(
                scene,
                Rule::G3,
                format!("{evicted}, but it fits nowhere else"),
            );
        }
    }

    pub(super) fn check_node_deletion(&mut self, scene: &Scene, node: &Node) {
        let is_ending = node
            .instance_id()
            .is_some_and(|id| self.removals.cleared.contains_key(id));
        if scene.live_instance_of(node).is_some() && !is_ending {
            let message = format!("deleted the Node {}, whose instance still runs", node.name);
            self.findings.violation(scene, Rule::G1, message);
        }
    }

    pub(super) fn check_termination(&mut self, scene: &Scene, by: ProcessId, id: &Name) {
        let Some((group, instance)) = scene.instance(id) else {
            return;
        };
        let verdict = match (instance.lifecycle, scene.node_of(id)) {
            (Lifecycle::Leaving, _) => return,
            (Lifecycle::Aside, _) => Err("it is not part of the group's capacity".into()),
            (_, node) => match self.last_look_at(scene, by, id) {
                Some(verdict) => verdict.map(Some),
                None if node.is_some() && !self.saw_no_node(scene, by, id) => {
                    Err("there was no fresh read of its pods".into())
                }
                None => self.may_go_as_stray(scene, by, group, id).map(|()| None),
            },
        };
        let name = scene.node_name(id);
        match verdict {
            Err(fault) => {
                self.findings
                    .violation(scene, Rule::G1, format!("terminated {name}, but {fault}"))
            }
            Ok(pods_seen) => {
                let floor = scene.node_of(id).filter(|_| pods_seen.is_some());
                if let Some(floor) = floor.and_then(|node| self.floor_broken_by_end(scene, node)) {
                    self.findings
                        .violation(scene, Rule::G4, format!("terminated {name} {floor}"));
                }
                self.removals.cleared.insert(
                    id.clone(),
                    Clearance {
                        at: scene.now,
                        pods_seen,
                    },
                );
            }
        }
    }

    /// The pods on the instance's node at a fresh look, if there was one, or what forbids its end.
    fn last_look_at(
        &self,
        scene: &Scene,
        by: ProcessId,
        id: &Name,
    ) -> Option<Result<BTreeSet<Name>, String>> {
        let look = self.looks.get(&by)?.pod_reads.get(&scene.node_name(id))?;
        let seen = look.if_fresh(scene.now, &scene.processes[by])?;
        let is_tainted = scene
            .node_of(id)
            .is_none_or(|n| n.taint(keys::HARD_TAINT).is_some());
        Some(match &seen.tenant {
            Some(pod) => Err(format!("{} was still on it", pod.key())),
            None if seen.was_tainted && is_tainted => Ok(seen.uids.clone()),
            None => Err("it was not tainted from the last read of its pods on".into()),
        })
    }

    pub fn instance_terminating(&mut self, scene: &Scene, event: &Event, chooser: &Chooser) {
        let name = scene.node_name(&event.instance);
        let pods = scene.kube.pods_on(&name).map(|entry| &*entry.pod);
        let mut victims: Vec<&Pod> = pods.filter(|pod| is_tenant(pod)).collect();
        if !matches!(chooser, Chooser::Caller(_) if is_ours(chooser)) {
            self.floors
                .lost(scene, &event.group, &event.instance, false);
        }
        let blame = match chooser {
            Chooser::Caller(by) if is_ours(chooser) => {
                let clearance = self.removals.cleared.get(&event.instance);
                let seen = clearance.and_then(|clearance| clearance.pods_seen.as_ref());
                victims.retain(|pod| seen.is_none_or(|seen| !seen.contains(&pod.uid)));
                let is_tainted = scene
                    .kube
                    .node(&name)
                    .is_none_or(|n| n.taint(keys::HARD_TAINT).is_some());
                match clearance {
                    _ if victims.is_empty() => return,
                    Some(clearance)
                        if is_tainted || seen.is_none() || was_stalled(scene, by, clearance.at) =>
                    {
                        Ok((
                            LossCause::Race,
                            "took pods after the last look, and was terminated",
                        ))
                    }
                    _ => Err("was terminated by Ebbtide"),
                }
            }
            Chooser::ScaleIn(_) if is_ours(chooser) => {
                match self.capacity.has_raced(&event.group) {
                    true => Ok((LossCause::Race, "was picked by AWS after a race")),
                    false => Err("was picked by AWS after a write of Ebbtide's"),
                }
            }
            Chooser::ScaleIn(_) => Ok((
                LossCause::ForeignScaleIn,
                "was picked by AWS after someone's write",
            )),
            Chooser::Rebalance => Ok((LossCause::Rebalance, "was picked by AZRebalance")),
            _ => Ok((LossCause::ForeignTermination, "was terminated from outside")),
        };
        let pods = victims.len() as u32;
        let message = |how| format!("{name} {how}, with {} on it", counted(pods, "pod"));
        match blame {
            Ok((cause, how)) => self.findings.loss(scene, cause, pods, message(how)),
            Err(how) => {
                self.findings.pods_killed += pods;
                self.findings.violation(scene, Rule::G1, message(how));
            }
        }
    }

    pub fn node_deleted_by_hand(&mut self, scene: &Scene, name: &str) {
        let Some((group, instance)) = scene
            .kube
            .node(name)
            .and_then(|n| scene.live_instance_of(n))
        else {
            return;
        };
        self.floors.lost(scene, &group.name, &instance.id, true);
        let pods = scene
            .kube
            .pods_on(name)
            .filter(|entry| is_tenant(&entry.pod))
            .count() as u32;
        let message = format!(
            "the Node {name} was deleted, with {} on it",
            counted(pods, "pod")
        );
        self.findings
            .loss(scene, LossCause::NodeDeleted, pods, message);
    }
}

/// With the pod's node and all others that are leaving gone, as they will be.
fn fits_elsewhere(pod: &Pod, cluster: &ClusterState) -> bool {
    let mut layout = Layout::of(cluster);
    let stays = |node: &Node| {
        pod.node.as_ref() != Some(&node.name) && node.taint(keys::HARD_TAINT).is_none()
    };
    layout.hosts.retain(|host| stays(host.node));
    !layout.places_for(pod).is_empty()
}
