//! Write Ebbtide policy plugins in Rust.
//!
//! A plugin is a type that is read from its settings, implements one or more roles
//! ([`Drainability`], [`Selection`], [`SoftTaint`]) and is named in [`export!`]. It runs
//! natively too, against a cluster made with [`testing`].
//!
//! ```
//! use ebbtide_sdk::{Drainability, Pod, Verdict, testing};
//!
//! #[derive(serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct KeepNamespace {
//!     namespace: String,
//! }
//!
//! impl Drainability for KeepNamespace {
//!     fn judge_pod(&self, pod: &Pod) -> Option<Verdict> {
//!         (pod.namespace() == self.namespace)
//!             .then(|| Verdict::block("KeptNamespace", "pods of this namespace are never moved"))
//!     }
//! }
//!
//! ebbtide_sdk::export!(KeepNamespace: Drainability; "namespace" => "Whose pods keep their nodes");
//!
//! let rule: KeepNamespace = testing::load(r#"{"namespace": "ci"}"#).unwrap();
//! assert!(rule.judge_pod(&testing::pod("ci/build-1").add()).is_some());
//! assert!(rule.judge_pod(&testing::pod("web/api-1").add()).is_none());
//! ```

#[doc(hidden)]
pub mod bindings;
pub mod cluster;
#[doc(hidden)]
pub mod export;
mod groups;
pub mod log;
mod roles;
mod seconds;
mod settings;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod verdict;

pub use bindings::drainability::{Hold, Opinion, PodMove, Verdict};
pub use bindings::selection::{Choice, LeftOut, Quota};
pub use bindings::soft_taint::Offer;
pub use bindings::types::*;
pub use groups::GroupNames;
pub use roles::{Drainability, Selection, SoftTaint};
pub use seconds::Seconds;
pub use settings::{Plugin, Settings};

#[cfg(target_family = "wasm")]
use bindings::imports as host;
#[cfg(not(target_family = "wasm"))]
use testing::host;
