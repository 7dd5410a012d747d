//! Auto Scaling groups, read from AWS or from files.
//!
//! Both sources fill an [`Inventory`], which holds what AWS says in the AWS CLI's JSON shape.
//! [`Inventory::groups`] is the one conversion to the model, so a saved snapshot plans exactly
//! as the live account does. With the feature `sdk`, `AwsCloud` implements the `Cloud` port.

mod group;
mod hazards;
mod inventory;
#[cfg(feature = "sdk")]
mod live;
mod rights;
mod selection;
mod shapes;
mod tags;
mod template;

pub use hazards::Hazard;
pub use inventory::{DocumentError, Inventory};
#[cfg(feature = "sdk")]
pub use live::{Access, AwsCloud, CallHook, Config, ConnectError, Probe};
pub use rights::{RIGHTS, Right};
pub use selection::{NamedGroup, Selection};
