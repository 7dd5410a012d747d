//! What the text and the page both work out from a simulation.

use ebbtide_model::text::counted;
use ebbtide_simulator::report::{Entry, EntryKind, GroupHistory, Totals};

use crate::units;

/// A run of entries of one kind is cut down to its first few.
const RUN_SHOWN: usize = 2;

/// The timeline without single steps, and with long runs of one kind folded.
pub fn overview(timeline: &[Entry]) -> Vec<Entry> {
    let is_notable = |entry: &&Entry| entry.kind != EntryKind::Detail;
    let notable: Vec<_> = timeline.iter().filter(is_notable).collect();
    let mut folded = Vec::new();
    for run in notable.chunk_by(|a, b| a.kind == b.kind) {
        let is_routine = matches!(run[0].kind, EntryKind::ScaleUp | EntryKind::ScaleDown);
        if !is_routine || run.len() <= RUN_SHOWN + 1 {
            folded.extend(run.iter().copied().cloned());
            continue;
        }
        let (shown, rest) = run.split_at(RUN_SHOWN);
        folded.extend(shown.iter().copied().cloned());
        let last = rest[rest.len() - 1];
        folded.push(Entry {
            message: format!("{} more, the last: {}", rest.len(), last.message),
            ..last.clone()
        });
    }
    folded
}

pub fn kind_word(kind: EntryKind) -> &'static str {
    match kind {
        EntryKind::Load => "load",
        EntryKind::Fault => "fault",
        EntryKind::ScaleUp => "up",
        EntryKind::ScaleDown => "down",
        EntryKind::Warning => "warning",
        EntryKind::Detail => "step",
    }
}

pub fn peak(group: &GroupHistory) -> u32 {
    let sizes = group.sizes.iter().map(|size| size.instances);
    sizes.max().unwrap_or_default()
}

pub fn extremes(group: &GroupHistory, end: u64) -> String {
    let (first, last) = (group.at(0).instances, group.at(end).instances);
    let first = counted(first, "instance");
    format!(
        "{first} at first, {} at most, {last} in the end",
        peak(group)
    )
}

pub struct Total {
    pub label: &'static str,
    pub figure: String,
    pub remark: String,
}

pub fn totals(totals: &Totals) -> [Total; 4] {
    let total = |label, figure, remark| Total {
        label,
        figure,
        remark,
    };
    let saved = units::percent(1.0 - totals.node_hours / totals.peak_node_hours);
    let peak = units::trimmed(totals.peak_node_hours, 1);
    let removed = counted(totals.nodes_removed, "node");
    let longest = units::span(totals.longest_pending_seconds);
    let causes = totals.pods_lost_by_cause.iter();
    let causes: Vec<_> = causes
        .map(|(cause, pods)| format!("{pods} to {}", cause.words()))
        .collect();
    let lost = match totals.pods_lost_unavoidably {
        0 => "without an eviction".to_owned(),
        pods => format!("{pods} more were lost: {}", causes.join(", ")),
    };
    [
        total(
            "node-hours",
            units::trimmed(totals.node_hours, 1),
            format!("{saved}% less than the {peak} of staying at peak size"),
        ),
        total(
            "evictions",
            totals.evictions.to_string(),
            format!(
                "{removed} removed, {}",
                counted(totals.scale_ups, "scale-up")
            ),
        ),
        total(
            "time pending",
            units::span(totals.pending_seconds),
            format!("over all pods; the longest wait was {longest}"),
        ),
        total("pods killed", totals.pods_killed.to_string(), lost),
    ]
}

/// Round times for an axis with room for about `most` labels.
pub fn ticks(seconds: u64, most: u64) -> impl Iterator<Item = u64> {
    let steps = [1, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map(|minutes| minutes * 60);
    let fitting = steps.into_iter().find(|step| seconds / step < most);
    let step = fitting.unwrap_or_else(|| (seconds / most.max(1)).next_multiple_of(86_400));
    (0..=seconds / step).map(move |n| n * step)
}
