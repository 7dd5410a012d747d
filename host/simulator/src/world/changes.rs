//! What each change does when it begins, and what is undone when it ends.

use std::sync::Arc;

use ebbtide_model::Name;
use ebbtide_simulated_aws::{Launch, OUTSIDE, RefreshProtected, Write};

use super::World;
use super::timeline::Begun;
use crate::kube::Manifest;
use crate::report::EntryKind;
use crate::scenario::{Change, Process, StateLoss};

impl World {
    /// Returns false if things were like that already, so that there is nothing to undo.
    pub(super) fn make(&mut self, begun: &Begun) -> bool {
        let Begun { change, node, .. } = begun;
        let kube = &mut self.scene.kube;
        match change {
            Change::Scale { workload, replicas } => kube.scale(&workload.0, *replicas),
            Change::Apply(manifest) => {
                let mut manifest = manifest.clone();
                if let Manifest::Pod(template) = &mut manifest {
                    let pod = Arc::make_mut(&mut template.pod);
                    pod.node = pod.node.as_ref().map(|_| node.clone());
                }
                kube.apply(&manifest);
            }
            Change::Delete(name) => kube.delete(&name.0),
            Change::Cordon(_) if kube.node(node).is_none_or(|n| n.unschedulable) => return false,
            Change::Cordon(_) => self.edit_node(node, |node| node.unschedulable = true),
            Change::Taint { taint, .. } => self.edit_node(node, |node| {
                node.taints.retain(|other| other.key != taint.0.key);
                node.taints.push(taint.0.clone());
            }),
            Change::Annotate { key, value, .. } => self.edit_node(node, |node| {
                node.annotations = node.annotations.with(key, Some(&value.0));
            }),
            Change::DeleteNode(_) => {
                self.checker.node_deleted_by_hand(&self.scene, node);
                self.scene.kube.forget_node(node);
            }
            Change::Unready(_) => kube.stop_kubelet(node),
            Change::LoseState(StateLoss::Deleted) => kube.status = None,
            Change::LoseState(StateLoss::Garbled) => kube.garble_state(),
            Change::Crash {} | Change::Restart {} | Change::Stall {} | Change::Partition {} => {
                self.strike_process(begun);
            }
            _ => return self.make_in_aws(begun),
        }
        true
    }

    fn make_in_aws(&mut self, Begun { change, node, .. }: &Begun) -> bool {
        let instance = self.scene.instance_named(node).unwrap_or_default();
        let account = self.cloud.account().clone();
        match change {
            Change::Protect(_) => return self.protect_by_hand(node, true),
            Change::Terminate(_) => {
                return self.write_by_hand(Write::Terminate {
                    instance,
                    decrement: false,
                });
            }
            Change::Reclaim(_) => account.lock().reclaim(&instance),
            Change::SetDesired { group, to, by } => {
                let Some(now) = self.scene.group(group).map(|truth| &truth.group) else {
                    return false;
                };
                let moved = now.desired.saturating_add_signed(by.unwrap_or(0));
                let desired = to.unwrap_or(moved.min(now.max).max(now.min));
                let group = group.clone();
                return self.write_by_hand(Write::SetDesiredCapacity { group, desired });
            }
            &Change::SetLimits {
                ref group,
                min,
                max,
            } => {
                let (group, protects_new_instances) = (group.clone(), None);
                return self.write_by_hand(Write::Update {
                    group,
                    min,
                    max,
                    protects_new_instances,
                });
            }
            Change::Suspend { group, process } => return self.suspend(group, *process, true),
            Change::Refresh(group) => account.lock().start_refresh(group, RefreshProtected::Wait),
            Change::Launches(launches) => account.lock().edit_group(&launches.group, |spec| {
                let scripted = launches.next.iter().copied().map(Launch::from);
                spec.launches.next.extend(scripted);
            }),
            _ => {}
        }
        true
    }

    fn strike_process(
        &mut self,
        Begun {
            change,
            process,
            until,
            ..
        }: &Begun,
    ) {
        let Some(process) = process.map(|id| &mut self.scene.processes[id]) else {
            return;
        };
        match change {
            Change::Crash {} => process.replaced_at = Some(*until),
            Change::Stall {} if process.stall.contains(&self.scene.now) => {
                process.stall.end = process.stall.end.max(*until);
            }
            Change::Stall {} => process.stall = self.scene.now..*until,
            Change::Partition {} => process.cut_off_until = process.cut_off_until.max(*until),
            _ => process.shutdown.cancel(),
        }
    }

    pub(super) fn undo(&mut self, Begun { change, node, .. }: &Begun) {
        match change {
            Change::Cordon(_) => self.edit_node(node, |node| node.unschedulable = false),
            Change::Taint { taint, .. } => {
                self.edit_node(node, |node| node.taints.retain(|t| t.key != taint.0.key));
            }
            Change::Annotate { key, .. } => {
                self.edit_node(node, |node| {
                    node.annotations = node.annotations.with(key, None)
                });
            }
            Change::Unready(_) => self.scene.kube.restart_kubelet(node),
            Change::Protect(_) => drop(self.protect_by_hand(node, false)),
            Change::Suspend { group, process } => drop(self.suspend(group, *process, false)),
            Change::Refresh(group) => self.cloud.account().lock().cancel_refresh(group),
            _ => {}
        }
    }

    fn protect_by_hand(&mut self, node: &str, on: bool) -> bool {
        let id = self.scene.instance_named(node).unwrap_or_default();
        let found = self.scene.instance(&id);
        let Some((group, _)) = found.filter(|(_, instance)| instance.protected != on) else {
            return false;
        };
        let (group, instances) = (group.name.clone(), vec![id]);
        self.write_by_hand(Write::SetProtection {
            group,
            instances,
            on,
        })
    }

    fn suspend(&mut self, group: &Name, process: Process, suspended: bool) -> bool {
        let process = Name::from(format!("{process:?}"));
        let truth = self.scene.group(group);
        truth.is_some_and(|truth| truth.group.is_suspended(&process) != suspended)
            && self.write_by_hand(Write::SetSuspended {
                group: group.clone(),
                processes: vec![process],
                suspended,
            })
    }

    fn write_by_hand(&mut self, write: Write) -> bool {
        let result = self.cloud.account().lock().write(OUTSIDE, write);
        if let Err(refusal) = &result {
            let message = format!("AWS refused that: {refusal}");
            self.recorder
                .note(self.scene.now, EntryKind::Fault, message);
        }
        self.sync(self.scene.now);
        result.is_ok()
    }
}
