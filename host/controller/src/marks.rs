//! Our taints, cordons and annotations on Nodes.
//!
//! A retirement closes and reopens its own node. The rest is swept into line with the plan,
//! once a loop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::plan::{Decision, NodePlan, NodeState};
use ebbtide_model::ports::NodeEdit;
use ebbtide_model::report::RemovalKind;
use ebbtide_model::retirement::Cause;
use ebbtide_model::{ClusterState, Name, Node, Plan, Taint, Timestamp, keys};
use serde::{Deserialize, Deserializer, Serialize};

use crate::clock::Moment;
use crate::state::is_default;

/// What annotations say is kept elsewhere too, so writing them is never urgent.
const ANNOTATIONS_PER_LOOP: u32 = 50;
/// After this long without a sound plan, nobody can say that the nodes have stayed unneeded.
const TIMER_PATIENCE: Duration = Duration::from_mins(5);
const ANNOTATIONS: [&str; 3] = [keys::REMOVAL, keys::UNNEEDED_SINCE, keys::PROTECTION];

/// The annotation [`keys::REMOVAL`]. A stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RemovalMark {
    pub started: Option<Timestamp>,
    /// The cordon is ours, not a person's.
    pub cordoned: bool,
    /// Some replacements can be placed only once the Node is deleted.
    #[serde(rename = "pause")]
    pub awaits_deletion: bool,
    pub cause: Cause,
    pub group: Option<Name>,
    #[serde(deserialize_with = "if_known")]
    pub kind: Option<RemovalKind>,
    /// How many it had to evict.
    pub pods: u32,
}

impl RemovalMark {
    /// A mark that cannot be read is still a mark, but claims no cordon.
    pub fn on(node: &Node) -> Option<Self> {
        Some(serde_json::from_str(node.annotations.get(keys::REMOVAL)?).unwrap_or_default())
    }
}

/// A kind from a later release must not cost the rest of the mark.
fn if_known<'de, D: Deserializer<'de>>(json: D) -> Result<Option<RemovalKind>, D::Error> {
    Ok(serde_json::from_value(serde_json::Value::deserialize(json)?).ok())
}

/// The annotation [`keys::PROTECTION`]: what we have set in AWS. A stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProtectionMark {
    #[serde(skip_serializing_if = "is_default")]
    pub instance: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub new_instances: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub az_rebalance: bool,
}

impl ProtectionMark {
    /// Those of this install, by instance.
    pub fn all<'c>(cluster: &'c ClusterState, install: &str) -> BTreeMap<&'c str, Self> {
        let ours = (cluster.nodes.iter()).filter(|node| node.other_install(install).is_none());
        let read = |node: &'c Arc<Node>| {
            let mark = serde_json::from_str(node.annotations.get(keys::PROTECTION)?).ok()?;
            Some((node.instance_id()?, mark))
        };
        ours.filter_map(read).collect()
    }
}

/// The protection marks that Nodes should bear.
pub struct ProtectionMarks {
    /// By instance, for the managed groups.
    pub wanted: BTreeMap<Name, ProtectionMark>,
    /// Marks on other nodes may still be needed.
    pub keep_others: bool,
}

/// What the plans have said of the nodes.
pub struct Wanted {
    /// Since when each has been unneeded; `None` until a plan resumes that from the Nodes.
    timers: Option<BTreeMap<Name, Timestamp>>,
    /// When a plan last vouched for the timers.
    vouched: Timestamp,
    managed: BTreeSet<Name>,
    leaving: BTreeSet<Name>,
    soft_tainted: BTreeSet<Name>,
}

impl Wanted {
    pub fn new(now: Timestamp) -> Self {
        let [managed, leaving, soft_tainted] = Default::default();
        Self {
            timers: None,
            vouched: now,
            managed,
            leaving,
            soft_tainted,
        }
    }

    pub fn timers(&self, cluster: &ClusterState, at: Moment) -> BTreeMap<Name, Timestamp> {
        self.timers.clone().unwrap_or_else(|| {
            let install = at.settings.controller.install();
            let ours = (cluster.nodes.iter()).filter(|node| node.other_install(&install).is_none());
            let timer =
                |node: &Arc<Node>| Some((node.name.clone(), node.unneeded_since()?.min(at.now)));
            ours.filter_map(timer).collect()
        })
    }

    /// `timers` are those that the plan was made with.
    pub fn follow(
        &mut self,
        plan: &Plan,
        policy_failing: bool,
        mut timers: BTreeMap<Name, Timestamp>,
        at: Moment,
    ) {
        let names = |keep: fn(&NodePlan) -> bool| {
            let nodes = plan.nodes.iter().filter(|node| keep(node));
            nodes.map(|node| node.name.clone()).collect()
        };
        self.managed = names(|node| node.decision != Decision::Unmanaged);
        self.leaving = names(|node| node.state == NodeState::Leaving);
        self.soft_tainted = names(|node| node.soft_taint);
        // One that was reset while the plan was being made stays so.
        timers.retain(|node, _| self.timers.as_ref().is_none_or(|t| t.contains_key(node)));
        if policy_failing {
            self.timers = Some(timers);
            return self.go_without_plan(at);
        }
        // A drain keeps its timer, so that one undone by a restart can begin again at once.
        timers.retain(|node, _| self.leaving.contains(node));
        let nodes = plan.nodes.iter();
        timers.extend(nodes.filter_map(|node| Some((node.name.clone(), node.unneeded_since?))));
        (self.timers, self.vouched) = (Some(timers), at.now);
    }

    pub fn go_without_plan(&mut self, at: Moment) {
        self.soft_tainted.clear();
        if at.since(self.vouched) > TIMER_PATIENCE {
            self.timers = Some(BTreeMap::new());
        }
    }

    pub fn reset_timer(&mut self, node: &str) {
        if let Some(timers) = &mut self.timers {
            timers.remove(node);
        }
    }

    /// This loop's edits, for the nodes that no retirement has.
    pub fn sweep<'n>(
        &self,
        nodes: impl Iterator<Item = &'n Arc<Node>>,
        protection: &ProtectionMarks,
        may_add: bool,
        at: Moment,
    ) -> Vec<(Arc<Node>, NodeEdit)> {
        let install = at.settings.controller.install();
        let mut taints_left = at.settings.scale_down.max_soft_taints_per_loop;
        let mut annotations_left = ANNOTATIONS_PER_LOOP;
        let spend =
            |left: &mut u32| may_add && left.checked_sub(1).map(|rest| *left = rest).is_some();
        let mut edits = Vec::new();
        // The first release's marks name no install, and are ours only on a managed node.
        let is_ours = |node: &&Arc<Node>| match node.annotations.get(keys::INSTALL) {
            Some(named) => named == install,
            None => self.managed.contains(&node.name),
        };
        for node in nodes.filter(is_ours) {
            let edit = signed(node, self.edit(node, protection, at.now), &install);
            let resets_timer = edit
                .annotations
                .contains(&(keys::UNNEEDED_SINCE.into(), None));
            let is_due = match edit.add_taints.is_empty() {
                _ if edit == NodeEdit::default() => false,
                false => spend(&mut taints_left),
                true => {
                    resets_timer || !edit.remove_taints.is_empty() || spend(&mut annotations_left)
                }
            };
            edits.extend(is_due.then(|| (node.clone(), edit)));
        }
        edits
    }

    fn edit(&self, node: &Node, protection: &ProtectionMarks, now: Timestamp) -> NodeEdit {
        let (name, mut edit) = (&node.name, NodeEdit::default());
        let is_leaving = self.leaving.contains(name);
        // A node that someone else is taking away is better left closed.
        if node.annotations.get(keys::REMOVAL).is_some()
            || (is_leaving && node.taint(keys::HARD_TAINT).is_some())
        {
            return edit;
        }
        let is_managed = self.managed.contains(name);
        let timer = match &self.timers {
            Some(timers) => timers.get(name).copied(),
            None => node.unneeded_since(),
        };
        annotate(
            &mut edit,
            node,
            keys::UNNEEDED_SINCE,
            timer.map(|since| format!("{since:.0}")),
        );
        let wants_soft_taint = timer.is_some() && self.soft_tainted.contains(name);
        edit.remove_taints = our_taints(node, is_managed);
        edit.remove_taints
            .retain(|key| !(wants_soft_taint && key == keys::SOFT_TAINT));
        if wants_soft_taint && node.taint(keys::SOFT_TAINT).is_none() {
            edit.add_taints.push(Taint::soft(now));
        }
        if !is_leaving && (is_managed || !protection.keep_others) {
            let mark = node.instance_id().and_then(|id| protection.wanted.get(id));
            let json = mark.and_then(|mark| serde_json::to_string(mark).ok());
            annotate(&mut edit, node, keys::PROTECTION, json);
        }
        edit
    }
}

fn annotate(edit: &mut NodeEdit, node: &Node, key: &'static str, value: Option<String>) {
    if node.annotations.get(key) != value.as_deref() {
        edit.annotations.push((key.into(), value));
    }
}

/// Names the install on the node for as long as that bears any of our annotations.
fn signed(node: &Node, mut edit: NodeEdit, install: &str) -> NodeEdit {
    let stays = |key: &&str| match edit.annotations.iter().find(|(edited, _)| edited == key) {
        Some((_, value)) => value.is_some(),
        None => node.annotations.get(key).is_some(),
    };
    let install = ANNOTATIONS.iter().any(stays).then(|| install.to_owned());
    annotate(&mut edit, node, keys::INSTALL, install);
    edit
}

/// On a managed node both taint keys are ours, whoever wrote them; elsewhere, only beside our
/// annotation.
fn our_taints(node: &Node, managed: bool) -> Vec<Name> {
    let pairs = [
        (keys::HARD_TAINT, keys::REMOVAL),
        (keys::SOFT_TAINT, keys::UNNEEDED_SINCE),
    ];
    let is_ours = |(taint, annotation): &(&str, &str)| {
        node.taint(taint).is_some() && (managed || node.annotations.get(annotation).is_some())
    };
    pairs
        .into_iter()
        .filter(is_ours)
        .map(|(taint, _)| taint.into())
        .collect()
}

/// The edit that closes a node for its removal.
pub fn close(node: &Node, mark: &RemovalMark, at: Moment) -> NodeEdit {
    let cordon = at.settings.drain.cordon;
    let still_ours = RemovalMark::on(node).is_some_and(|mark| mark.cordoned);
    let mark = RemovalMark {
        cordoned: still_ours || (cordon && !node.unschedulable),
        ..mark.clone()
    };
    let edit = NodeEdit {
        remove_taints: vec![keys::SOFT_TAINT.into(), keys::HARD_TAINT.into()],
        add_taints: vec![Taint::hard(at.now)],
        unschedulable: cordon.then_some(true),
        annotations: vec![(keys::REMOVAL.into(), serde_json::to_string(&mark).ok())],
    };
    signed(node, edit, &at.settings.controller.install())
}

/// The edit that takes off our taints, our cordon, and these of our annotations.
pub fn take_off(
    node: &Node,
    managed: bool,
    annotations: &[&'static str],
    install: &str,
) -> NodeEdit {
    let mut edit = NodeEdit::default();
    if node.other_install(install).is_some() {
        return edit;
    }
    edit.remove_taints = our_taints(node, managed);
    if node.unschedulable && RemovalMark::on(node).is_some_and(|mark| mark.cordoned) {
        edit.unschedulable = Some(false);
    }
    for key in annotations {
        annotate(&mut edit, node, key, None);
    }
    signed(node, edit, install)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn closed_node(annotations: &[(&str, &str)]) -> Node {
        Node {
            annotations: annotations.iter().copied().collect(),
            taints: vec![Taint::hard(Timestamp::UNIX_EPOCH)],
            unschedulable: true,
            ..Node::default()
        }
    }

    fn undo(annotations: &[(&str, &str)], managed: bool) -> NodeEdit {
        take_off(&closed_node(annotations), managed, &ANNOTATIONS, "ours")
    }

    #[test]
    fn the_first_stored_mark_is_read_whole() {
        let json = r#"{"started":"2026-01-05T08:00:00Z","cordoned":true,"pause":true}"#;
        let mark = RemovalMark::on(&closed_node(&[(keys::REMOVAL, json)])).unwrap();
        assert_eq!(mark.started, "2026-01-05T08:00:00Z".parse().ok());
        assert!(mark.cordoned && mark.awaits_deletion);
    }

    #[test]
    fn only_our_own_cordon_is_lifted() {
        let lifted = |mark| undo(&[(keys::REMOVAL, mark)], true).unschedulable;
        assert_eq!(lifted(r#"{"cordoned":true}"#), Some(false));
        assert_eq!(
            lifted(r#"{"cordoned":true,"cause":"later","kind":"later"}"#),
            Some(false)
        );
        assert_eq!(lifted(r#"{"cordoned":false}"#), None);
        assert_eq!(lifted("garbage"), None);
        assert_eq!(undo(&[], true).unschedulable, None);
    }

    #[test]
    fn an_unmarked_taint_is_ours_only_on_a_managed_node() {
        assert_eq!(undo(&[], true).remove_taints, [keys::HARD_TAINT]);
        assert_eq!(undo(&[], false), NodeEdit::default());
    }

    #[test]
    fn the_marks_of_another_install_are_left_alone() {
        let marks = |install| {
            [
                (keys::REMOVAL, r#"{"cordoned":true}"#),
                (keys::INSTALL, install),
            ]
        };
        assert_eq!(undo(&marks("theirs"), true), NodeEdit::default());
        assert_eq!(undo(&marks("ours"), true).annotations.len(), 2);
    }
}
