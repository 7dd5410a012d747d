//! A real API server: connecting, reading once, exporting, and the `Cluster` port.
//!
//! Requests are plain JSON over kube's client. Objects are never parsed into full API
//! types, so that memory stays small and updates lose no field that we do not know.

mod api;
mod cache;
mod cluster;
mod connection;
mod edits;
mod events;
mod export;
mod rights;
mod watch;

pub use self::cluster::LiveCluster;
pub use self::connection::{ConnectError, ConnectOptions, Connection};
pub use self::rights::Right;
