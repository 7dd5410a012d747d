//! `plan` and `plan --diff`.

use ebbtide_model::plan::{Decision, NodePlan, Outcome};
use ebbtide_model::report::LoopReport;
use ebbtide_model::text::counted;
use ebbtide_model::{Plan, Reason};

use super::{bar, notes, style_of, warnings};
use crate::Change;
use crate::diff::Side;
use crate::digest::{self, Fate, PendingSet};
use crate::screen::{BAD, BOLD, Cell, DIM, GOOD, NOTE, Screen, WARN, cell, column_widths, plain};

/// Past this many nodes the summary has scrolled away, and blockers are hard to spot.
const SCREENFUL: usize = 20;
const BLOCKERS_SHOWN: usize = 5;
const PENDING_SETS_SHOWN: usize = 30;

pub fn plan(screen: &mut Screen, report: &LoopReport) {
    let plan = &report.plan;
    screen.heading(digest::summary(plan));
    nodes(screen, plan);
    scale_ups(screen, plan);
    pending_pods(screen, plan);
    if plan.nodes.len() > SCREENFUL {
        blockers(screen, report);
    }
    notes(screen, "Plugins", &digest::policy_notes(report));
    warnings(screen, &plan.warnings);
    if plan.nodes.len() > SCREENFUL {
        screen.heading(digest::summary(plan));
    }
    if plan.nodes.iter().any(|node| node.reasons.len() > 1) {
        screen.blank();
        let hint = "Each node shows its first reason; `ebbtide explain NODE` shows them all.";
        screen.paragraph(cell(DIM, hint));
    }
}

fn nodes(screen: &mut Screen, plan: &Plan) {
    let pools = digest::pools(plan);
    let rows_of = |pool: &digest::Pool| pool.nodes.iter().map(|n| node_row(n.1)).collect();
    let tables: Vec<Vec<_>> = pools.iter().map(rows_of).collect();
    let widths = column_widths(tables.iter().flatten());
    for (pool, rows) in pools.iter().zip(&tables) {
        screen.heading(format!("{} ({})", pool.name(), pool.size()));
        screen.bullets(cell(WARN, "!"), &pool.notes());
        screen.aligned(rows, &widths);
    }
}

fn node_row(node: &NodePlan) -> [Cell; 4] {
    let style = style_of(Fate::of(node));
    let mut why = first_message(&node.reasons);
    if node.decision == Decision::Keep && node.reasons.len() > 1 {
        why += &format!(" (+{} more)", node.reasons.len() - 1);
    }
    let marks = digest::marks(node);
    if !marks.is_empty() {
        why += &format!(" [{}]", marks.join(", "));
    }
    [
        plain(&node.name),
        bar(style, node.utilization),
        cell(style.bold(), digest::decision_word(node.decision)),
        plain(why),
    ]
}

fn first_message(reasons: &[Reason]) -> String {
    reasons.first().map(digest::sentence).unwrap_or_default()
}

fn scale_ups(screen: &mut Screen, plan: &Plan) {
    if plan.scale_ups.is_empty() {
        return;
    }
    screen.heading("Scale-ups");
    let rows = plan.scale_ups.iter().map(|up| {
        [
            plain(&up.group),
            cell(NOTE.bold(), format!("{} → {}", up.from, up.to)),
            plain(first_message(&up.reasons)),
        ]
    });
    screen.table(&rows.collect::<Vec<_>>());
}

fn pending_pods(screen: &mut Screen, plan: &Plan) {
    let sets = digest::pending_sets(plan);
    if sets.is_empty() {
        return;
    }
    screen.heading(format!("Pending pods ({})", plan.pending_pods.len()));
    let (shown, rest) = sets.split_at(sets.len().min(PENDING_SETS_SHOWN));
    screen.table(&shown.iter().flat_map(pending_rows).collect::<Vec<_>>());
    if !rest.is_empty() {
        let pods: usize = rest.iter().map(|set| set.count).sum();
        let hint = format!("and {pods} more; -o json lists them all");
        screen.table(&[[cell(DIM, hint)]]);
    }
}

fn pending_rows(set: &PendingSet) -> Vec<[Cell; 3]> {
    let lines = digest::pending_lines(set.first).into_iter();
    let row = |(at, line): (usize, String)| match at {
        0 => [plain(set.name()), outcome(set.first.outcome), plain(line)],
        _ => [plain(""), plain(""), plain(line)],
    };
    lines.enumerate().map(row).collect()
}

pub fn outcome(outcome: Outcome) -> Cell {
    let style = match outcome {
        Outcome::Fits => GOOD,
        Outcome::ScaleUp => NOTE,
        Outcome::Ignored => DIM,
        Outcome::Stuck => BAD,
    };
    cell(style.bold(), digest::outcome_words(outcome))
}

fn blockers(screen: &mut Screen, report: &LoopReport) {
    let blockers = digest::blockers(report);
    if blockers.is_empty() {
        return;
    }
    screen.heading("What holds the most capacity");
    let rows = blockers.iter().take(BLOCKERS_SHOWN).map(|blocker| {
        [
            plain(counted(blocker.holds.nodes, "node")),
            cell(DIM, blocker.holds.to_string()),
            cell(BAD, &blocker.example.code),
            plain(&blocker.culprit),
        ]
    });
    screen.table(&rows.collect::<Vec<_>>());
}

/// `report` is the plan under the new policy.
pub fn diff(screen: &mut Screen, changes: &[Change], report: &LoopReport) {
    let nodes = counted(report.plan.nodes.len(), "node");
    screen.heading(format!(
        "The new policy changes {} of {nodes}.",
        changes.len()
    ));
    if !changes.is_empty() {
        screen.blank();
        screen.table(&changes.iter().flat_map(change_rows).collect::<Vec<_>>());
    }
    notes(screen, "Plugins", &digest::policy_notes(report));
    warnings(screen, &report.plan.warnings);
}

fn change_rows(change: &Change) -> [[Cell; 3]; 2] {
    let row = |name: &str, sign, style, side: &Side| {
        let mut treatment = format!("{sign} {}", digest::decision_word(side.decision));
        if change.before.decision == change.after.decision {
            treatment += if side.soft_taint { ", soft taint" } else { "" };
            treatment += if side.pinned { ", pinned" } else { "" };
        }
        let why = side.reasons.first();
        let why = why.map(|reason| format!("{} ({})", digest::sentence(reason), reason.plugin));
        [
            cell(BOLD, name),
            cell(style, treatment),
            plain(why.unwrap_or_default()),
        ]
    };
    [
        row(&change.node, '-', BAD, &change.before),
        row("", '+', GOOD, &change.after),
    ]
}
