//! The Kubernetes edge: objects come in as JSON or YAML and leave as `ebbtide_model` types.
//!
//! - [`dump`] reads saved `kubectl` output.
//! - [`Connection`] reads a live cluster, and [`LiveCluster`] is the controller's port to it.
//! - [`manifest`] converts one manifest, for scenarios.
//!
//! All of them share one path: an object's JSON is read into the lean structs of `wire`,
//! converted, and dropped. Replicas share what they have in common through `intern`.

mod convert;
pub mod dump;
mod intern;
mod kind;
mod live;
pub mod manifest;
mod object;
mod store;
pub mod text;
mod wire;

pub use convert::budget::{Amount, BudgetRule};
pub use live::{ConnectError, ConnectOptions, Connection, LiveCluster, Right};
pub use object::ObjectError;
