//! A real Kubernetes control plane on loopback, for tests and benchmarks.
//!
//! Nodes are plain objects and a stand-in plays their kubelets; scheduling, budgets, RBAC
//! and evictions are the real thing. Helpers panic on failure, and a panic prints the end
//! of every server's log.

pub mod autoscaler;
mod control_plane;
mod empty_cluster;
pub mod fleet;
mod kubelet;
pub mod objects;
mod process;
mod requests;
mod wait;

pub use control_plane::{ControlPlane, Options};
pub use empty_cluster::EmptyCluster;
pub use kubelet::LEAVE_ALONE;
pub use process::{Process, free_port, tool};
pub use wait::{wait_for, wait_within};
