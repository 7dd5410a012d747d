//! `explain`.

use ebbtide_model::plan::{Decision, NodePlan, PendingPod};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{NodeId, Pod, Reason};

use super::{bar, plan::outcome, style_of, warnings};
use crate::digest::{self, Fate};
use crate::screen::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, Screen, cell, plain};
use crate::{Explanation, units};

pub fn explanation(screen: &mut Screen, found: &Explanation, report: &LoopReport) {
    match (found.pod, found.pending_pod, found.node) {
        (Some(pod), Some(pending), _) => pending_pod(screen, pod, pending),
        (Some(pod), None, Some(node)) => bound_pod(screen, pod, node),
        (Some(pod), None, None) => screen.heading(nodeless_pod(pod)),
        (None, _, Some(node)) => whole_node(screen, node, report),
        (None, _, None) => {}
    }
    warnings(screen, found.warnings);
}

fn verdict(node: &NodePlan) -> &'static str {
    match node.decision {
        Decision::Remove => "can go",
        Decision::Keep => "stays",
        Decision::Unmanaged => "is not managed",
    }
}

fn whole_node(screen: &mut Screen, node: &NodePlan, report: &LoopReport) {
    let style = style_of(Fate::of(node)).bold();
    screen.paragraph(cell(style, format!("{} {}.", node.name, verdict(node))));
    reasons(screen, node.reasons.iter());
    let Some(id) = report.facts.cluster.find_node(&node.name) else {
        return;
    };
    screen.heading("Node");
    screen.table(&facts(node, id, report));

    let pods = &report.facts.nodes[id.index()].pods;
    let row = |&pod| {
        let pod = report.facts.cluster.pod(pod);
        [
            plain(pod.key()),
            cell(DIM, requests(pod)),
            part_of(pod, node),
        ]
    };
    if !pods.is_empty() {
        screen.heading("Pods that a drain would evict");
        screen.table(&pods.iter().map(row).collect::<Vec<_>>());
    }
}

fn facts(node: &NodePlan, id: NodeId, report: &LoopReport) -> Vec<[Cell; 2]> {
    let known = &report.facts.nodes[id.index()];
    let usage = |unit: fn(i64) -> String, requested, allocatable, name| {
        format!("{} of {} {name}", unit(requested), unit(allocatable))
    };
    let (cpu, memory) = (known.requested.cpu_millis, known.requested.memory_bytes);
    let cpu = usage(units::cores, cpu, node.cpu_millis, "CPU");
    let memory = usage(units::gibibytes, memory, node.memory_bytes, "GiB");
    let since = node.unneeded_since.map(|since| format!("{since:.0}"));
    let texts = [
        ("requested", format!("{cpu}, {memory}")),
        ("group", node.group.as_deref().unwrap_or("").to_owned()),
        ("zone", known.zone.to_string()),
        ("marks", digest::marks(node).join(", ")),
        ("unneeded since", since.unwrap_or_default()),
    ];
    let texts = texts.into_iter().filter(|(_, text)| !text.is_empty());
    let utilization = [cell(DIM, "utilisation"), bar(PLAIN, node.utilization)];
    std::iter::once(utilization)
        .chain(texts.map(|(label, text)| [cell(DIM, label), plain(text)]))
        .collect()
}

fn requests(pod: &Pod) -> String {
    let requests = &pod.spec.requests;
    let (cpu, memory) = (requests.cpu_millis, requests.memory_bytes >> 20);
    format!("{} CPU, {memory} MiB", units::cores(cpu))
}

/// What the plan has to say about one pod of a node.
fn part_of(pod: &Pod, node: &NodePlan) -> Cell {
    let blamed: Vec<_> = blaming(pod, node).map(|r| r.code.as_str()).collect();
    match destination(pod, node) {
        Some(to) => cell(GOOD, format!("fits on {to}")),
        None => cell(BAD, blamed.join(", ")),
    }
}

fn blaming<'a>(pod: &Pod, node: &'a NodePlan) -> impl Iterator<Item = &'a Reason> + use<'a> {
    let object = pod.object();
    node.reasons.iter().filter(move |r| r.object == object)
}

fn destination<'a>(pod: &Pod, node: &'a NodePlan) -> Option<&'a str> {
    let key = pod.key();
    Some(&node.moves.iter().find(|m| m.pod == key)?.to)
}

fn bound_pod(screen: &mut Screen, pod: &Pod, node: &NodePlan) {
    let (key, name) = (pod.key(), &node.name);
    if blaming(pod, node).next().is_some() {
        screen.paragraph(cell(BAD.bold(), format!("{key} keeps its node, {name}.")));
        return reasons(screen, blaming(pod, node));
    }
    let onward = destination(pod, node).map(|to| format!(" The pod fits on {to}."));
    let (verdict, onward) = (verdict(node), onward.unwrap_or_default());
    screen.heading(format!("{key} is on {name}, which {verdict}.{onward}"));
    reasons(screen, node.reasons.iter());
}

fn pending_pod(screen: &mut Screen, pod: &Pod, pending: &PendingPod) {
    let title = format!("{} is pending, and asks for {}.", pod.key(), requests(pod));
    screen.heading(title);
    screen.blank();
    let group = pending.group.as_ref().map(|group| format!("of {group}"));
    screen.table(&[[outcome(pending.outcome), plain(group.unwrap_or_default())]]);
    reasons(screen, pending.reasons.iter());
}

fn nodeless_pod(pod: &Pod) -> String {
    let state = match &pod.node {
        _ if pod.is_finished() => "has finished".to_owned(),
        Some(node) => format!("is bound to {node}, but there is no such Node"),
        None if pod.spec.gated => "waits for its scheduling gates".to_owned(),
        None => "has no node, but the scheduler has not marked it unschedulable".to_owned(),
    };
    format!("{} {state}.", pod.key())
}

fn reasons<'a>(screen: &mut Screen, reasons: impl Iterator<Item = &'a Reason>) {
    for reason in reasons {
        screen.blank();
        let source = format!("{}, from {}", reason.object, reason.plugin);
        screen.table(&[[cell(BOLD, &reason.code), cell(DIM, source)]]);
        screen.table(&[[plain(&reason.message)]]);
    }
}
