//! Keeps taints, cordons and annotations on Nodes in line with the plan.
//!
//! A removal that was abandoned and one whose controller died look the same here: a mark with
//! no drain running and no termination on record. Both are undone by the same edit.

use std::collections::BTreeSet;
use std::sync::Arc;

use ebbtide_model::plan::{Decision, NodeState};
use ebbtide_model::ports::{ErrorKind, NodeEdit, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::{ClusterState, Name, Node, Plan, Taint, Timestamp, keys};
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::term::Term;

const PARALLEL_EDITS: usize = 8;
/// Timers are kept in memory too, so storing them is never urgent.
const TIMERS_STORED_PER_LOOP: u32 = 50;

/// The annotation [`keys::REMOVAL`]. A stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RemovalMark {
    pub started: Option<Timestamp>,
    /// The cordon is ours, not a person's.
    pub cordoned: bool,
    /// Pods wait for this Node's deletion.
    pub pause: bool,
}

impl RemovalMark {
    /// A mark that cannot be read is still ours, but claims no cordon.
    pub fn on(node: &Node) -> Option<Self> {
        Some(serde_json::from_str(node.annotations.get(keys::REMOVAL)?).unwrap_or_default())
    }
}

/// What the latest plan says of the nodes.
#[derive(Default)]
pub struct Wanted {
    managed: BTreeSet<Name>,
    leaving: BTreeSet<Name>,
    soft_tainted: BTreeSet<Name>,
}

impl Wanted {
    pub fn by(plan: &Plan) -> Self {
        let names = |keep: fn(&ebbtide_model::plan::NodePlan) -> bool| {
            plan.nodes
                .iter()
                .filter(|node| keep(node))
                .map(|node| node.name.clone())
                .collect()
        };
        Self {
            managed: names(|node| node.decision != Decision::Unmanaged),
            leaving: names(|node| node.state == NodeState::Leaving),
            soft_tainted: names(|node| node.soft_taint),
        }
    }

    pub fn forget_soft_taints(&mut self) {
        self.soft_tainted.clear();
    }

    pub fn forget(&mut self, node: &str) {
        self.leaving.remove(node);
        self.soft_tainted.remove(node);
    }
}

/// The nodes that need a write in this loop.
pub struct Sweep(Vec<Arc<Node>>);

impl Sweep {
    pub fn of(term: &Term, cluster: &ClusterState) -> Self {
        let mut taints_left = term.settings.scale_down.max_soft_taints_per_loop;
        let mut timers_left = TIMERS_STORED_PER_LOOP;
        let spend = |left: &mut u32| left.checked_sub(1).map(|rest| *left = rest).is_some();
        let is_due = |node: &&Arc<Node>| match change_for(term, node) {
            None => false,
            Some(Change::Edit(edit)) if !edit.add_taints.is_empty() => spend(&mut taints_left),
            Some(Change::Edit(edit))
                if edit.remove_taints.is_empty()
                    && edit.annotations.iter().all(|(_, v)| v.is_some()) =>
            {
                spend(&mut timers_left)
            }
            Some(_) => true,
        };
        Self(cluster.nodes.iter().filter(is_due).cloned().collect())
    }
}

enum Change {
    Edit(NodeEdit),
    Delete,
}

pub async fn reconcile(term: &Term<'_>, Sweep(nodes): Sweep) {
    let settle = |node: Arc<Node>| async move {
        let result = match apply(term, &node).await {
            // The cache lags; decide again on what the server has.
            Err(error) if error.kind == ErrorKind::Conflict => {
                reconcile_one(term, &node.name).await
            }
            result => result,
        };
        if let Some(error) = result
            .err()
            .filter(|e| !matches!(e.kind, ErrorKind::Conflict | ErrorKind::NotFound))
        {
            term.call_failed(false, &error);
        }
    };
    futures::stream::iter(nodes)
        .for_each_concurrent(PARALLEL_EDITS, settle)
        .await;
}

pub async fn reconcile_one(term: &Term<'_>, name: &str) -> PortResult<()> {
    match term.ports.cluster.node(name).await? {
        Some(node) => apply(term, &node).await,
        None => Ok(()),
    }
}

async fn apply(term: &Term<'_>, node: &Node) -> PortResult<()> {
    let cluster = &term.ports.cluster;
    match change_for(term, node) {
        None => {}
        Some(Change::Delete) => match term.fence.pass(cluster.delete_node(node)).await {
            Err(error) if error.kind == ErrorKind::Denied => term.announcer.warn(
                "pods wait for drained Nodes to be deleted; grant delete on nodes to shorten that wait".into(),
            ),
            result => result?,
        },
        Some(Change::Edit(edit)) => {
            let edited = term.fence.pass(cluster.edit_node(node, &edit)).await?;
            let on = edited.taint(keys::SOFT_TAINT).is_some();
            if on != node.taint(keys::SOFT_TAINT).is_some() {
                term.announcer.happened(Happening::SoftTainted { node: node.name.clone(), on });
            }
            if edit.remove_taints.iter().any(|key| key == keys::HARD_TAINT) {
                term.announcer.cleaned_up(node);
            }
        }
    }
    Ok(())
}

fn change_for(term: &Term, node: &Node) -> Option<Change> {
    let scratch = term.scratch();
    let wanted = &scratch.wanted_marks;
    let timer = match &scratch.timers {
        Some(timers) => timers.get(&node.name).copied(),
        None => node.unneeded_since(),
    };
    let has_taint = node
        .taint(keys::HARD_TAINT)
        .or(node.taint(keys::SOFT_TAINT))
        .is_some();
    if !(has_taint || timer.is_some() || is_marked(node))
        || scratch.removals.contains_key(&node.name)
    {
        return None;
    }
    let terminated = node
        .instance_id()
        .and_then(|id| Some(term.ledger.state().termination(id)?.confirmed));
    if let Some(confirmed) = terminated {
        let pods_wait = RemovalMark::on(node).is_some_and(|mark| mark.pause);
        return (confirmed && pods_wait && !node.deleting).then_some(Change::Delete);
    }
    // A node that someone else is taking away is better left closed.
    if wanted.leaving.contains(&node.name) && node.taint(keys::HARD_TAINT).is_some() {
        return None;
    }

    let mut edit = undo(node, wanted.managed.contains(&node.name));
    if let Some(since) = timer {
        edit.annotations
            .retain(|(key, _)| key != keys::UNNEEDED_SINCE);
        if node.unneeded_since().map(Timestamp::as_second) != Some(since.as_second()) {
            edit.annotations
                .push((keys::UNNEEDED_SINCE.into(), Some(format!("{since:.0}"))));
        }
        if wanted.soft_tainted.contains(&node.name) {
            edit.remove_taints.retain(|key| key != keys::SOFT_TAINT);
            edit.add_taints.extend(
                node.taint(keys::SOFT_TAINT)
                    .is_none()
                    .then(|| Taint::soft(term.now())),
            );
        }
    }
    (edit != NodeEdit::default()).then_some(Change::Edit(edit))
}

fn is_marked(node: &Node) -> bool {
    [keys::REMOVAL, keys::UNNEEDED_SINCE]
        .iter()
        .any(|key| node.annotations.get(key).is_some())
}

/// The edit that takes off everything of ours. On a managed node both taint keys are ours,
/// whoever wrote them; elsewhere, only beside our annotation.
pub fn undo(node: &Node, managed: bool) -> NodeEdit {
    let mut edit = NodeEdit::default();
    for (taint, annotation) in [
        (keys::HARD_TAINT, keys::REMOVAL),
        (keys::SOFT_TAINT, keys::UNNEEDED_SINCE),
    ] {
        let annotated = node.annotations.get(annotation).is_some();
        if annotated {
            edit.annotations.push((annotation.into(), None));
        }
        if (annotated || managed) && node.taint(taint).is_some() {
            edit.remove_taints.push(taint.into());
        }
    }
    if node.unschedulable && RemovalMark::on(node).is_some_and(|mark| mark.cordoned) {
        edit.unschedulable = Some(false);
    }
    edit
}

/// The edit that closes a node for its removal.
pub fn close(node: &Node, cordon: bool, pause: bool, now: Timestamp) -> NodeEdit {
    let still_ours = RemovalMark::on(node).is_some_and(|mark| mark.cordoned);
    let mark = RemovalMark {
        started: Some(now),
        cordoned: still_ours || (cordon && !node.unschedulable),
        pause,
    };
    NodeEdit {
        remove_taints: vec![keys::SOFT_TAINT.into(), keys::HARD_TAINT.into()],
        add_taints: vec![Taint::hard(now)],
        unschedulable: cordon.then_some(true),
        annotations: vec![(keys::REMOVAL.into(), serde_json::to_string(&mark).ok())],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn closed_node(mark: Option<&str>) -> Node {
        Node {
            annotations: mark.map(|mark| (keys::REMOVAL, mark)).into_iter().collect(),
            taints: vec![Taint::hard(Timestamp::UNIX_EPOCH)],
            unschedulable: true,
            ..Node::default()
        }
    }

    #[test]
    fn the_first_stored_mark_is_read_whole() {
        let node = closed_node(Some(
            r#"{"started":"2026-01-05T08:00:00Z","cordoned":true,"pause":true}"#,
        ));
        let started = "2026-01-05T08:00:00Z".parse().ok();
        assert_eq!(
            RemovalMark::on(&node),
            Some(RemovalMark {
                started,
                cordoned: true,
                pause: true
            })
        );
    }

    #[test]
    fn only_our_own_cordon_is_lifted() {
        let lifted = |mark| undo(&closed_node(mark), true).unschedulable;
        assert_eq!(lifted(Some(r#"{"cordoned":true}"#)), Some(false));
        assert_eq!(lifted(Some(r#"{"cordoned":false}"#)), None);
        assert_eq!(lifted(Some("garbage")), None);
        assert_eq!(lifted(None), None);
    }

    #[test]
    fn an_unmarked_taint_is_ours_only_on_a_managed_node() {
        assert_eq!(
            undo(&closed_node(None), true).remove_taints,
            [keys::HARD_TAINT]
        );
        assert_eq!(undo(&closed_node(None), false), NodeEdit::default());
    }
}
