//! A write of Ebbtide's, to either side, as the checkers, triggers and record see it.

use ebbtide_model::ports::NodeEdit;
use ebbtide_model::{Name, Node, Pod, keys};
use ebbtide_simulated_aws::Write;

use crate::report::WriteKind;
use crate::world::Scene;

pub enum Intent<'a> {
    EditNode(&'a Node, &'a NodeEdit),
    DeleteNode(&'a Node),
    /// With its grace period in seconds.
    Evict(&'a Pod, u32),
    Aws(Write),
    SaveState,
}

impl Intent<'_> {
    pub fn kind(&self) -> WriteKind {
        match self {
            Self::EditNode(_, edit) if adds(edit, keys::HARD_TAINT) => WriteKind::HardTaint,
            Self::EditNode(_, edit) if adds(edit, keys::SOFT_TAINT) => WriteKind::SoftTaint,
            Self::EditNode(..) => WriteKind::EditNode,
            Self::DeleteNode(_) => WriteKind::DeleteNode,
            Self::Evict(..) => WriteKind::Evict,
            Self::Aws(Write::SetDesiredCapacity { .. }) => WriteKind::SetDesiredCapacity,
            Self::Aws(Write::Terminate { .. }) => WriteKind::Terminate,
            Self::Aws(Write::SetProtection { on: true, .. }) => WriteKind::Protect,
            Self::Aws(Write::SetProtection { on: false, .. }) => WriteKind::Unprotect,
            Self::Aws(Write::Update { .. } | Write::SetSuspended { .. }) => WriteKind::UpdateGroup,
            Self::SaveState => WriteKind::SaveState,
        }
    }

    /// The node that it concerns, or the first of several.
    pub fn node(&self, scene: &Scene) -> Option<Name> {
        match self {
            Self::EditNode(node, _) | Self::DeleteNode(node) => Some(node.name.clone()),
            Self::Evict(pod, _) => pod.node.clone(),
            Self::Aws(Write::Terminate { instance, .. }) => Some(scene.node_name(instance)),
            Self::Aws(Write::SetProtection { instances, .. }) => {
                Some(scene.node_name(instances.first()?))
            }
            Self::Aws(_) | Self::SaveState => None,
        }
    }

    /// Its target, and what it does to that.
    pub fn describe(&self, scene: &Scene) -> (String, String) {
        let node = || self.node(scene).unwrap_or_default().to_string();
        match self {
            Self::EditNode(_, edit) => (node(), describe_edit(edit)),
            Self::DeleteNode(_) => (node(), String::new()),
            Self::Evict(pod, _) => (pod.key(), format!("from {}", node())),
            Self::SaveState => Default::default(),
            Self::Aws(Write::Terminate { decrement, .. }) => {
                (node(), format!("decrement={decrement}"))
            }
            Self::Aws(Write::SetDesiredCapacity { group, desired }) => {
                (group.to_string(), desired.to_string())
            }
            Self::Aws(Write::SetProtection {
                group, instances, ..
            }) => {
                let names: Vec<_> = instances.iter().map(|id| scene.node_name(id)).collect();
                (group.to_string(), names.join(" "))
            }
            Self::Aws(Write::Update {
                group,
                protects_new_instances,
                ..
            }) => {
                let on = protects_new_instances.unwrap_or_default();
                (
                    group.to_string(),
                    format!("NewInstancesProtectedFromScaleIn={on}"),
                )
            }
            Self::Aws(Write::SetSuspended {
                group,
                processes,
                suspended,
            }) => (
                group.to_string(),
                format!("{} suspended={suspended}", processes.join(" ")),
            ),
        }
    }
}

pub fn adds(edit: &NodeEdit, taint: &str) -> bool {
    edit.add_taints.iter().any(|added| added.key == taint)
}

/// `+key` for what is set, `-key` for what is taken off.
fn describe_edit(edit: &NodeEdit) -> String {
    let removed = edit.remove_taints.iter().map(|key| (false, key.as_str()));
    let added = edit
        .add_taints
        .iter()
        .map(|taint| (true, taint.key.as_str()));
    let cordon = edit.unschedulable.map(|on| (on, "cordon"));
    let notes = edit
        .annotations
        .iter()
        .map(|(key, value)| (value.is_some(), key.as_str()));
    let all = removed.chain(added).chain(cordon).chain(notes);
    let signed: Vec<_> = all
        .map(|(on, key)| format!("{}{key}", if on { '+' } else { '-' }))
        .collect();
    signed.join(" ")
}
