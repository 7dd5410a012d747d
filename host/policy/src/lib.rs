//! Loads policy plugins, runs them in a sandbox and checks their answers. It knows none of
//! their rules.
//!
//! A [`PolicyFile`] names [`Component`]s; with settings each is a [`Plugin`]; together they
//! are a [`PolicySet`], which the planner consults. A [`Reloader`] swaps sets between loops.

mod answers;
pub mod builtin;
mod file;
pub mod limits;
mod load;
mod reload;
mod sandbox;
mod session;
mod set;
mod shadow;
mod suggest;

pub use file::{Mode, PluginEntry, PolicyFile, Source};
pub use load::{Loader, POLICY_KEY, read_component};
pub use reload::Reloader;
pub use sandbox::{Component, Metadata, Role, Setting};
pub use set::{Plugin, PolicySet};

/// Why a policy or component was refused: the place, then the cause. Holds users' text unescaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }

    fn within(self, place: impl std::fmt::Display) -> Self {
        Self(format!("{place}: {self}"))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error(format!($($message)*)))
    };
}
use refuse;
