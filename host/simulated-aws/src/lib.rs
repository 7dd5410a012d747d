//! A model of Amazon EC2 Auto Scaling, with its delays, its own choices and its failures.
//!
//! - [`Account`] is the model: synchronous, seeded, and moved on by [`Account::advance`].
//!   It reports [`Event`]s, from which a cluster model registers and loses Nodes, and keeps a
//!   [`WriteRecord`] of every write for checkers to judge.
//! - [`SharedAccount`] ties it to a clock, real or virtual.
//! - [`SimulatedCloud`] is one caller's unreliable connection to it, and implements the
//!   `Cloud` port.
//! - With the feature `wire`, `wire::Server` serves it over HTTP to real AWS SDKs.
//!
//! It follows AWS's documentation and field reports, and has not been compared with a real
//! account. Where those leave a question open, [`Unconfirmed`] offers both answers.

mod account;
mod api;
mod cloud;
mod faults;
mod shared;
mod spec;
#[cfg(feature = "wire")]
pub mod wire;

pub use account::{Account, Chooser, Event, EventKind, NewInstance, Truth};
pub use api::{Action, ApiError, Delivery, OUTSIDE, Write, WriteRecord};
pub use cloud::SimulatedCloud;
pub use faults::Faults;
pub use shared::{AccountGuard, SharedAccount};
pub use spec::{
    Behaviour, Delay, GroupSpec, Launch, LaunchFailure, Launches, RefreshProtected,
    TerminationPolicy, Timing, Unconfirmed,
};
