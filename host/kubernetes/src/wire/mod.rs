//! Kubernetes objects as JSON spells them, with only the fields that decisions need.
//!
//! Writing one of these back out is how a snapshot is pruned: what is not declared here
//! cannot end up in it.

/// Declares structs whose fields may each be absent or null, and are left out when empty.
macro_rules! wire {
    ($(
        $(#[$outer:meta])*
        struct $name:ident { $($(#[$inner:meta])* $field:ident: $type:ty,)* }
    )*) => {$(
        $(#[$outer])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name {$(
            $(#[$inner])*
            #[serde(
                deserialize_with = "crate::wire::or_default",
                skip_serializing_if = "crate::wire::is_default"
            )]
            pub $field: $type,
        )*}
    )*};
}

mod objects;
mod pod;
mod values;

use ebbtide_model::{Name, Timestamp};
use serde::{Deserialize, Deserializer, Serialize};

pub use self::objects::*;
pub use self::pod::*;
pub use self::values::{Annotations, Quantities, Text, TextMap};

fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

wire! {
    struct Metadata {
        name: Text,
        namespace: Text,
        uid: Text,
        resource_version: Text,
        generation: i64,
        creation_timestamp: Option<Timestamp>,
        deletion_timestamp: Option<Timestamp>,
        labels: TextMap,
        annotations: Annotations,
        owner_references: Vec<OwnerReference>,
    }

    struct OwnerReference {
        api_version: Name,
        kind: Name,
        name: Text,
        controller: bool,
    }

    struct Condition {
        r#type: Name,
        status: Text,
        reason: Name,
    }

    /// An object that matters only by being there.
    struct Present {}

    struct LabelSelector {
        match_labels: TextMap,
        match_expressions: Vec<Expression>,
    }

    struct NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    struct NodeSelectorTerm {
        match_expressions: Vec<Expression>,
        match_fields: Vec<Expression>,
    }

    /// Just enough to say which object this is, even if the rest is unreadable.
    struct Identity {
        metadata: IdentityMetadata,
    }

    struct IdentityMetadata {
        name: Text,
        namespace: Text,
        resource_version: Text,
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status.eq_ignore_ascii_case("True")
    }
}

pub fn condition<'a>(conditions: &'a [Condition], name: &str) -> Option<&'a Condition> {
    conditions.iter().find(|c| c.r#type == name)
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "an object")]
pub struct Expression {
    pub key: Name,
    pub operator: Operator,
    #[serde(default, deserialize_with = "or_default")]
    pub values: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}
