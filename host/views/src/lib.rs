//! What people see: plans and simulations as terminal text and as one self-contained page.
//!
//! Everything here is a pure function of a report. Users' text is escaped at the last
//! moment, in [`screen`] for terminals and by maud for pages.

mod diff;
mod digest;
mod explanation;
mod history;
pub mod page;
pub mod screen;
pub mod text;
mod units;

pub use diff::{Change, changes};
pub use explanation::Explanation;
