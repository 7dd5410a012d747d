//! G1: how instances may leave, and who is to blame when pods die.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::text::counted;
use ebbtide_model::{Lifecycle, Name, Node, Pod, keys};
use ebbtide_simulated_aws::{Chooser, Event, Write};

use super::looks::FRESH;
use super::{Checker, is_tenant, was_stalled};
use crate::report::{LossCause, Rule};
use crate::world::{ProcessId, Scene, is_ours};

#[derive(Default)]
pub struct Terminations {
    /// By instance: our latest call to terminate it that broke no rule.
    cleared: BTreeMap<Name, Clearance>,
    /// The nodes whose removal the present leader has begun.
    pub begun: BTreeSet<Name>,
    /// By instance: when each call to terminate it was sent that may have had an effect.
    sent: BTreeMap<Name, Vec<Duration>>,
    /// Instances that such a call has terminated.
    landed: BTreeSet<Name>,
    hooked: Vec<Hooked>,
}

/// A node whose instance is terminating, and still runs.
struct Hooked {
    node: Name,
    since: Duration,
    /// `None` if Ebbtide terminated it.
    cause: Option<LossCause>,
}

impl Terminations {
    pub fn write_failed(&mut self, write: &Write, sent: Duration, error: &PortError) {
        if let Write::Terminate { instance, .. } = write
            && error.kind != ErrorKind::Unknown
        {
            self.sent
                .entry(instance.clone())
                .or_default()
                .retain(|at| *at != sent);
        }
    }

    /// A predecessor's drain may yet be undone, unless its instance was told to go.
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

    pub(super) fn check_reopening(&mut self, scene: &Scene, node: &Node) {
        let Some((id, sent)) = node
            .instance_id()
            .and_then(|id| self.removals.sent.get_key_value(id))
        else {
            return;
        };
        let may_land =
            |at: &Duration| scene.now + FRESH < *at + scene.settings.controller.aws_settle_time;
        if self.removals.landed.contains(id) || sent.iter().any(may_land) {
            let message = format!(
                "reopened {}, whose instance it had told to terminate",
                node.name
            );
            self.findings.violation(scene, Rule::G1, message);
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
        self.removals
            .sent
            .entry(id.clone())
            .or_default()
            .push(scene.now);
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
        let cause = match chooser {
            Chooser::Caller(_) if is_ours(chooser) => None,
            Chooser::ScaleIn(_) if is_ours(chooser) => Some(LossCause::Race),
            Chooser::ScaleIn(_) => Some(LossCause::ForeignScaleIn),
            Chooser::Rebalance => Some(LossCause::Rebalance),
            _ => Some(LossCause::ForeignTermination),
        };
        self.removals.hooked.push(Hooked {
            node: name.clone(),
            since: scene.now,
            cause,
        });
        let we_unbalanced = cause.is_some() && self.zones.someone_acted(scene, &event.group);
        match cause {
            Some(_) => self
                .floors
                .lost(scene, &event.group, &event.instance, false),
            None => drop(self.removals.landed.insert(event.instance.clone())),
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
            Chooser::Rebalance if we_unbalanced => {
                Err("was picked by AZRebalance after a termination of Ebbtide's")
            }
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

    /// Pods that bind during a termination hook die when it ends.
    pub(super) fn count_late_arrivals(&mut self, scene: &Scene) {
        let has_ended = |hooked: &mut Hooked| scene.now >= hooked.since + scene.scenario.aws.hook();
        for Hooked { node, since, cause } in self.removals.hooked.extract_if(.., has_ended) {
            let late = scene
                .kube
                .pods_on(&node)
                .filter(|entry| entry.bound_at > since && is_tenant(&entry.pod));
            let pods = late.count() as u32;
            if pods == 0 {
                continue;
            }
            let message = format!(
                "{node} took {} while it was terminating",
                counted(pods, "pod")
            );
            // Had we reopened it, that would have been reported.
            self.findings
                .loss(scene, cause.unwrap_or(LossCause::Race), pods, message);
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
