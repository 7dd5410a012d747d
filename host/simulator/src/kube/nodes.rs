//! Nodes: registration, edits, lost kubelets, and deletion by the cloud controller.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, NodeEdit, PortError, PortResult};
use ebbtide_model::{Name, Node, Taint, TaintEffect};

use super::{Kube, conflict, key_of};

pub(super) const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
/// How long a silent kubelet's Node still reads as Ready.
const MONITOR_GRACE: Duration = Duration::from_secs(40);
/// The toleration of `unreachable` that admission gives every pod.
const POD_PATIENCE: Duration = Duration::from_mins(5);

pub(super) struct NodeEntry {
    pub node: Arc<Node>,
    has_kubelet: bool,
    stops_at: Option<Duration>,
    unready_at: Option<Duration>,
    pods_leave_at: Option<Duration>,
    deleted_at: Option<Duration>,
}

impl NodeEntry {
    pub fn due(&self) -> Option<Duration> {
        let steps = [
            self.stops_at,
            self.unready_at,
            self.pods_leave_at,
            self.deleted_at,
        ];
        steps.into_iter().flatten().min()
    }
}

impl Kube {
    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.nodes.values().map(|entry| &entry.node)
    }

    pub fn node(&self, name: &str) -> Option<&Arc<Node>> {
        self.nodes.get(name).map(|entry| &entry.node)
    }

    pub fn register(&mut self, mut node: Node) {
        (node.uid, node.version) = (self.next_serial(), self.next_serial());
        node.ready = true;
        let entry = NodeEntry {
            node: Arc::new(node),
            has_kubelet: true,
            stops_at: None,
            unready_at: None,
            pods_leave_at: None,
            deleted_at: None,
        };
        self.nodes.insert(entry.node.name.clone(), entry);
        self.touch();
    }

    /// A write without a precondition, as `kubectl` makes them.
    pub fn update_node(&mut self, name: &str, change: impl FnOnce(&mut Node)) -> Option<Arc<Node>> {
        let version = self.next_serial();
        let entry = self.nodes.get_mut(name)?;
        let node = Arc::make_mut(&mut entry.node);
        change(node);
        node.version = version;
        self.revision += 1;
        Some(entry.node.clone())
    }

    pub fn edit_node(&mut self, seen: &Node, edit: &NodeEdit) -> PortResult<Arc<Node>> {
        if self
            .node(&seen.name)
            .is_some_and(|n| n.version != seen.version)
        {
            return Err(conflict(&format!("Node {}", seen.name)));
        }
        let edited = self.update_node(&seen.name, |node| {
            node.taints.retain(|t| !edit.remove_taints.contains(&t.key));
            node.taints.extend(edit.add_taints.iter().cloned());
            node.unschedulable = edit.unschedulable.unwrap_or(node.unschedulable);
            for (key, value) in &edit.annotations {
                node.annotations = node.annotations.with(key, value.as_deref());
            }
        });
        edited.ok_or_else(|| not_found(&seen.name))
    }

    pub fn delete_node(&mut self, seen: &Node) -> PortResult<()> {
        match self.node(&seen.name) {
            None => Err(not_found(&seen.name)),
            Some(node) if node.uid != seen.uid => Err(conflict(&format!("Node {}", seen.name))),
            Some(_) => {
                self.forget_node(&seen.name);
                Ok(())
            }
        }
    }

    /// Removes the Node and, as the garbage collector would, its pods.
    pub fn forget_node(&mut self, name: &str) {
        self.nodes.remove(name);
        self.pods.retain(|_, e| e.pod.node.as_deref() != Some(name));
        self.touch();
    }

    pub fn stop_kubelet(&mut self, name: &str) {
        if let Some(entry) = self.nodes.get_mut(name).filter(|entry| entry.has_kubelet) {
            entry.has_kubelet = false;
            entry.unready_at = Some(self.now + MONITOR_GRACE);
            self.next_due = self.now;
        }
    }

    /// For a Node whose machine has not run for a long time.
    pub fn mark_stopped(&mut self, name: &str) {
        self.set_ready(name, false);
        if let Some(entry) = self.nodes.get_mut(name) {
            entry.has_kubelet = false;
        }
    }

    /// Does nothing if the machine has gone meanwhile.
    pub fn restart_kubelet(&mut self, name: &str) {
        let entry = self.nodes.get_mut(name);
        let Some(entry) = entry.filter(|e| !e.has_kubelet && e.deleted_at.is_none()) else {
            return;
        };
        (entry.has_kubelet, entry.unready_at, entry.pods_leave_at) = (true, None, None);
        self.set_ready(name, true);
        let pods = self.pods.values_mut();
        for entry in pods.filter(|e| e.pod.node.as_deref() == Some(name) && e.is_active()) {
            Arc::make_mut(&mut entry.pod).ready = false;
            entry.due = Some(self.now + entry.timing.start);
        }
        self.resume_terminations();
    }

    /// The machine runs on for `hook`, and the cloud controller deletes its Node after `delay`.
    pub fn power_off(&mut self, name: &str, hook: Duration, delay: Duration) {
        if hook.is_zero() {
            self.stop_kubelet(name);
        }
        if let Some(entry) = self.nodes.get_mut(name) {
            entry.stops_at = Some(self.now + hook);
            entry.deleted_at = Some(self.now + delay);
            self.next_due = self.now;
        }
    }

    pub(super) fn has_kubelet(&self, node: &str) -> bool {
        self.nodes.get(node).is_some_and(|entry| entry.has_kubelet)
    }

    pub(super) fn run_node_lifecycle(&mut self) {
        let now = self.now;
        let has_come = |moment: &mut Option<Duration>| moment.take_if(|at| *at <= now).is_some();
        let due = self
            .nodes
            .values()
            .filter(|e| e.due().is_some_and(|at| at <= now));
        for name in due.map(|e| e.node.name.clone()).collect::<Vec<_>>() {
            let Some(entry) = self.nodes.get_mut(&name) else {
                continue;
            };
            if has_come(&mut entry.deleted_at) {
                self.forget_node(&name);
            } else if has_come(&mut entry.stops_at) {
                self.stop_kubelet(&name);
            } else if has_come(&mut entry.unready_at) {
                entry.pods_leave_at = Some(now + POD_PATIENCE);
                self.set_ready(&name, false);
                let pods = self.pods.values_mut();
                for entry in pods.filter(|e| e.pod.node.as_ref() == Some(&name)) {
                    Arc::make_mut(&mut entry.pod).ready = false;
                }
            } else if has_come(&mut entry.pods_leave_at) {
                let leaving = self.pods_on(&name).filter(|e| e.pod.occupies_node());
                for key in leaving.map(|e| key_of(&e.pod)).collect::<Vec<_>>() {
                    self.delete_pod(&key, None);
                }
            }
        }
    }

    fn set_ready(&mut self, name: &str, ready: bool) {
        self.update_node(name, |node| {
            node.ready = ready;
            node.taints.retain(|taint| taint.key != UNREACHABLE);
            if !ready {
                node.taints.push(Taint {
                    key: Name::new_static(UNREACHABLE),
                    value: Name::default(),
                    effect: TaintEffect::NoSchedule,
                });
            }
        });
    }
}

fn not_found(node: &str) -> PortError {
    PortError::new(ErrorKind::NotFound, format!("Node {node} not found"))
}
