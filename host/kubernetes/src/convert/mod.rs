//! From wire structs to the model, applying the defaults that the API server would.

pub mod budget;
pub mod node;
pub mod pod;
mod requests;
mod selector;
mod spec;
pub mod storage;

use ebbtide_model::Name;

fn non_empty(name: &Name) -> Option<Name> {
    (!name.is_empty()).then(|| name.clone())
}

/// The namespace of a namespaced object, which a manifest may leave out.
pub fn namespace(stated: &Name) -> Name {
    non_empty(stated).unwrap_or(Name::new_static("default"))
}
