//! Terminal output. Each function writes one command's answer to a [`Screen`].

mod explain;
mod plan;
mod simulation;

use anstyle::Style;

pub use self::explain::explanation;
pub use self::plan::{diff, plan};
pub use self::simulation::{simulation, sweep};
use crate::digest::Fate;
use crate::screen::{BAD, CALM, Cell, DIM, GOOD, Screen, WARN, cell};
use crate::units;

fn style_of(fate: Fate) -> Style {
    match fate {
        Fate::Going => GOOD,
        Fate::Waiting => WARN,
        Fate::Blocked => BAD,
        Fate::Needed => CALM,
        Fate::Unmanaged => DIM,
    }
}

/// `███░░░░░░░  31%`
fn bar(style: Style, share: f64) -> Cell {
    const CELLS: usize = 10;
    let full = ((share * CELLS as f64).round() as usize).clamp(usize::from(share > 0.0), CELLS);
    let (used, free) = ("█".repeat(full), "░".repeat(CELLS - full));
    cell(style, format!("{used}{free} {:>3}%", units::percent(share)))
}

/// A list that is left out when it is empty.
fn notes(screen: &mut Screen, title: &str, notes: &[String]) {
    if !notes.is_empty() {
        screen.heading(title);
        screen.bullets(cell(WARN, "!"), notes);
    }
}

pub fn warnings(screen: &mut Screen, warnings: &[String]) {
    notes(screen, "Assumptions and warnings", warnings);
}
