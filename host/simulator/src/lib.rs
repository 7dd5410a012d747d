//! The real controller against a simulated cluster and a simulated AWS, in virtual time.
//!
//! A [`Scenario`] says what exists and what happens; [`run`] plays it and returns a
//! [`Report`]. The same scenario, settings and policy always give the same report.
//!
//! The simulated scheduler and the checkers are naive on purpose, and share no code with
//! the planner or the controller: they are a second opinion.

mod check;
mod intent;
mod kube;
mod policy;
mod ports;
mod record;
mod replica;
pub mod report;
mod runner;
mod scenario;
mod sweep;
mod time;
mod world;

pub use report::Report;
pub use runner::{Progress, run, run_altered};
pub use scenario::{DEFAULT_SCENARIO, Scenario, ScenarioError};
pub use sweep::{SeedFailure, Sweep, sweep};
