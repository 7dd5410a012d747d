//! `simulate`.

use ebbtide_model::text::counted;
use ebbtide_simulator::report::{Entry, EntryKind, GroupHistory, Totals, clock_time};
use ebbtide_simulator::{Report, Sweep};

use super::notes;
use crate::screen::{BAD, BOLD, CALM, Cell, DIM, GOOD, NOTE, PLAIN, Screen, WARN, cell, plain};
use crate::{history, units};

const MAX_CHART_COLUMNS: usize = 96;
const MAX_CHART_ROWS: u32 = 6;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn simulation(screen: &mut Screen, report: &Report, every_step: bool) {
    let length = units::span(report.seconds);
    screen.heading(format!("{}: {length} in virtual time", report.scenario));
    let description: Vec<_> = report.description.split_whitespace().collect();
    screen.paragraph(plain(description.join(" ")));

    screen.heading("Timeline");
    let entries = match every_step {
        true => report.timeline.clone(),
        false => history::overview(&report.timeline),
    };
    screen.table(&entries.iter().map(entry_row).collect::<Vec<_>>());

    for group in &report.groups {
        chart(screen, group, report.seconds);
    }
    totals(screen, &report.totals);
    let losses = report.unavoidable.iter();
    let losses = losses.map(|loss| format!("{} {}", clock_time(loss.at_seconds), loss.message));
    notes(
        screen,
        "Losses that Ebbtide did not cause",
        &losses.collect::<Vec<_>>(),
    );
    outcome(screen, report.failure().as_slice());
}

pub fn sweep(screen: &mut Screen, sweep: &Sweep) {
    let seeds = counted(sweep.seeds, "seed");
    screen.heading(format!(
        "{seeds}: {:.0} hours in virtual time",
        sweep.simulated_hours
    ));
    totals(screen, &sweep.totals);
    let failures = sweep.failures.iter().map(|f| f.message.clone());
    outcome(screen, &failures.collect::<Vec<_>>());
}

fn entry_row(entry: &Entry) -> [Cell; 3] {
    let (style, prose) = match entry.kind {
        EntryKind::Load => (BOLD, BOLD),
        EntryKind::Fault => (BAD.bold(), BOLD),
        EntryKind::ScaleUp => (NOTE, PLAIN),
        EntryKind::ScaleDown => (GOOD, PLAIN),
        EntryKind::Warning => (WARN, PLAIN),
        EntryKind::Detail => (DIM, DIM),
    };
    [
        cell(DIM, clock_time(entry.at_seconds)),
        cell(style, history::kind_word(entry.kind)),
        cell(prose, &entry.message),
    ]
}

fn chart(screen: &mut Screen, group: &GroupHistory, seconds: u64) {
    let extremes = history::extremes(group, seconds);
    screen.heading(format!("{} ({extremes})", group.name));
    let peak = history::peak(group);
    if peak == 0 {
        return;
    }
    let room = screen.width().unwrap_or(80).saturating_sub(10);
    let columns = room.clamp(10, MAX_CHART_COLUMNS);
    let heights: Vec<_> = (0..columns as u64)
        .map(|column| {
            let edge = |column| seconds * column / columns as u64;
            highest(group, edge(column)..edge(column + 1))
        })
        .collect();

    let rows = peak.div_ceil(2).min(MAX_CHART_ROWS);
    let mut lines = Vec::new();
    for row in (0..rows).rev() {
        let glyph = |&height: &u32| {
            let eighths = (height * rows * 8).div_ceil(peak);
            EIGHTHS[eighths.saturating_sub(row * 8).min(8) as usize]
        };
        let label = (row + 1 == rows).then(|| peak.to_string());
        let area: String = heights.iter().map(glyph).collect();
        lines.push([
            cell(DIM, format!("{:>4}", label.unwrap_or_default())),
            cell(CALM, area.trim_end()),
        ]);
    }
    lines.push([plain(""), cell(DIM, time_axis(seconds, columns))]);
    screen.table(&lines);
}

/// The most instances at any time in the span, so that no brief peak is lost.
fn highest(group: &GroupHistory, span: std::ops::Range<u64>) -> u32 {
    let within = group.sizes.iter().filter(|s| span.contains(&s.at_seconds));
    within.fold(group.at(span.start).instances, |most, size| {
        most.max(size.instances)
    })
}

fn time_axis(seconds: u64, columns: usize) -> String {
    let mut axis = String::new();
    for tick in history::ticks(seconds, columns as u64 / 7) {
        let column = (tick * columns as u64 / seconds.max(1)) as usize;
        let label = units::hours_and_minutes(tick);
        if column + label.len() <= columns {
            axis = format!("{axis:column$}{label}");
        }
    }
    axis
}

fn totals(screen: &mut Screen, totals: &Totals) {
    screen.heading("Totals");
    screen.table(&history::totals(totals).map(|total| {
        [
            plain(total.label),
            cell(BOLD, total.figure),
            cell(DIM, total.remark),
        ]
    }));
}

fn outcome(screen: &mut Screen, failures: &[String]) {
    screen.blank();
    if failures.is_empty() {
        screen.paragraph(cell(GOOD.bold(), "Every guarantee held."));
    }
    for line in failures.iter().flat_map(|failure| failure.lines()) {
        screen.paragraph(cell(BAD, line));
    }
}
