//! The vocabulary every other crate shares: plain data, and the ports at the edges.
//!
//! Nothing here does I/O or decides anything. Kubernetes, AWS and WIT types are
//! converted to these at the edges.

pub mod cloud;
pub mod cluster;
pub mod duration;
pub mod keys;
pub mod labels;
pub mod node;
pub mod plan;
pub mod pod;
pub mod policy;
pub mod ports;
pub mod quantity;
pub mod report;
pub mod resources;
pub mod retirement;
pub mod settings;
pub mod storage;
pub mod text;

pub use cloud::{Group, Instance, Lifecycle, NodeTemplate};
pub use cluster::{Budget, ClusterState, NodeId, PodId};
pub use jiff::Timestamp;
pub use labels::{Labels, Selector};
pub use node::{Node, Taint, TaintEffect};
pub use plan::{Plan, Reason};
pub use pod::{Pod, PodSpec};
pub use resources::Resources;
pub use settings::Settings;

/// A short string that is cheap to clone.
pub type Name = smol_str::SmolStr;
