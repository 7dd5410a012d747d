//! The Cluster Autoscaler's flags, and ours.
//!
//! One table drives parsing, `--help`, completions and `docs/flags.md`. Each flag in it is
//! honoured, accepted with a warning, or refused because ignoring it would change decisions.

mod flag;
mod options;
mod parse;
mod reference;
mod table;
mod value;

pub use options::{Bounds, LogFormat, Options};
pub use parse::{FlagError, decision_args, given, normalize, run_args, settings_from};
pub use reference::reference;
