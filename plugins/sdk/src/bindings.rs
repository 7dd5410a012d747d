//! Generated from the WIT. Each role is a world of its own here, so that a component
//! exports only the roles its plugin has.

#![allow(unsafe_code, clippy::too_many_arguments)]

pub mod base {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "base",
        additional_derives: [PartialEq],
        generate_unused_types: true,
        pub_export_macro: true,
        export_macro_name: "export_plugin",
    });
}

pub mod drainability_world {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package ebbtide:sdk; world drain { export ebbtide:policy/drainability@0.1.0; }",
        with: {
            "ebbtide:policy/types@0.1.0": crate::bindings::types,
            "ebbtide:policy/drainability@0.1.0": generate,
        },
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_drainability",
    });
}

pub mod selection_world {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package ebbtide:sdk; world select { export ebbtide:policy/selection@0.1.0; }",
        with: {
            "ebbtide:policy/types@0.1.0": crate::bindings::types,
            "ebbtide:policy/selection@0.1.0": generate,
        },
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_selection",
    });
}

pub mod soft_taint_world {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package ebbtide:sdk; world taint { export ebbtide:policy/soft-taint@0.1.0; }",
        with: {
            "ebbtide:policy/types@0.1.0": crate::bindings::types,
            "ebbtide:policy/soft-taint@0.1.0": generate,
        },
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_soft_taint",
    });
}

pub use base::ebbtide::policy::{log, types};
pub use base::exports::ebbtide::policy::plugin;
pub use drainability_world::exports::ebbtide::policy::drainability;
pub use selection_world::exports::ebbtide::policy::selection;
pub use soft_taint_world::exports::ebbtide::policy::soft_taint;

pub mod imports {
    pub use super::base::ebbtide::policy::cluster::*;
    pub use super::log::write as log;
}
