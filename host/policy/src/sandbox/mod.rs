//! Everything that touches wasmtime.

mod compile;
mod component;
mod engine;
mod imports;
mod instance;
mod meter;
mod preflight;
pub mod records;

pub use compile::{digest, hex};
pub use component::{Component, Metadata, Role, Setting};
pub use instance::Instance;
pub use meter::{Failure, SharedTime};

pub mod wit {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "all-roles",
        imports: { default: trappable },
    });

    pub use self::ebbtide::policy::types::*;
    pub use self::ebbtide::policy::{cluster, log, types};
    pub use self::exports::ebbtide::policy::{drainability, plugin, selection, soft_taint};
}
