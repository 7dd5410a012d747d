//! From one object's JSON to its compact form.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ebbtide_model::cluster::{ConfigMap, Unreadable, Workload};
use ebbtide_model::storage::{AttachLimits, Claim, StorageClass, Volume};
use ebbtide_model::text::{printable, truncated};
use ebbtide_model::{Budget, Labels, Name, Node, Pod};
use serde::de::DeserializeOwned;

use crate::convert::{self, budget, node, pod, storage};
use crate::intern::Interner;
use crate::kind::Kind;
use crate::{BudgetRule, wire};

/// Namespace and name. The namespace of a cluster-wide object is empty.
pub type Key = (Name, Name);

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Node(Arc<Node>),
    Pod(Arc<Pod>),
    Budget(Arc<Budget>),
    /// Only files have these.
    BudgetWithoutStatus(Arc<(Budget, BudgetRule)>),
    /// With its template, unless it will make no more pods.
    DaemonSet(Option<Arc<Pod>>),
    Workload(Workload),
    Namespace(Arc<Labels>),
    Claim(Arc<Claim>),
    Volume(Arc<Volume>),
    StorageClass(Arc<StorageClass>),
    CsiNode(Arc<AttachLimits>),
    ConfigMap(Arc<ConfigMap>),
    Unreadable(Arc<Unreadable>),
}

pub struct Decoded {
    pub key: Key,
    pub version: Name,
    pub object: Object,
}

/// Why one object could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectError {
    /// `Pod/default/web-1`, or only the kind if even the name is unreadable.
    pub object: String,
    /// `spec.containers[0].resources.requests.cpu`; may be empty.
    pub field: String,
    pub cause: String,
    /// Lines between the start of the object's JSON and the fault.
    pub(crate) lines_in: u64,
}

impl ObjectError {
    pub(crate) fn new(kind: &str, json: &str, field: &str, cause: impl fmt::Display) -> Self {
        let wire::Identity { metadata } = serde_json::from_str(json).unwrap_or_default();
        let parts = [kind, metadata.namespace.as_str(), metadata.name.as_str()];
        let stated: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Self {
            object: brief(&stated.join("/")),
            field: brief(field),
            cause: brief(&cause.to_string()),
            lines_in: 0,
        }
    }

    /// The field and the cause, without the object.
    pub(crate) fn detail(&self) -> String {
        match self.field.as_str() {
            "" => self.cause.clone(),
            field => format!("{field}: {}", self.cause),
        }
    }
}

impl fmt::Display for ObjectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.object, self.detail())
    }
}

impl std::error::Error for ObjectError {}

/// Outside text, made fit to quote in a message.
pub fn brief(text: &str) -> String {
    printable(truncated(text, 400)).into_owned()
}

/// A JSON error's message without its position, which counts from the wrong place.
pub fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.trim_end_matches(&position).to_owned()
}

pub fn parse<T: DeserializeOwned>(kind: &str, json: &str) -> Result<T, ObjectError> {
    // Tracking the path is slow, so only an object that has failed once pays for it.
    serde_json::from_str(json).map_err(|error| {
        let mut again = serde_json::Deserializer::from_str(json);
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let field = tracked.map_or(String::new(), |e| e.path().to_string());
        ObjectError {
            lines_in: error.line().saturating_sub(1) as u64,
            ..ObjectError::new(kind, json, field.trim_matches('.'), json_cause(&error))
        }
    })
}

pub fn key(kind: Kind, namespace: &Name, name: &Name) -> Key {
    match kind.is_namespaced() {
        true => (convert::namespace(namespace), name.clone()),
        false => (Name::default(), name.clone()),
    }
}

pub fn decode(kind: Kind, json: &str, interner: &mut Interner) -> Result<Decoded, ObjectError> {
    let (metadata, object) = convert(kind, json, interner)?;
    if metadata.name.is_empty() {
        let (field, cause) = ("metadata.name", "it is missing");
        return Err(ObjectError::new(kind.name(), json, field, cause));
    }
    Ok(Decoded {
        key: key(kind, &interner.name(&metadata.namespace), &metadata.name),
        version: metadata.resource_version.0,
        object,
    })
}

fn convert(
    kind: Kind,
    json: &str,
    interner: &mut Interner,
) -> Result<(wire::Metadata, Object), ObjectError> {
    macro_rules! read {
        (|$wire:ident: $type:ty| $object:expr) => {{
            let $wire: $type = parse(kind.name(), json)?;
            let object = $object;
            ($wire.metadata, object)
        }};
    }
    Ok(match kind {
        Kind::Node => read!(|w: wire::Node| Object::Node(node::node(&w, interner).into())),
        Kind::Pod => read!(|w: wire::Pod| Object::Pod(pod::pod(&w, interner).into())),
        Kind::Budget => read!(|w: wire::Budget| match budget::lacks_status(&w) {
            true => Object::BudgetWithoutStatus((budget::budget(&w), budget::rule(&w)).into()),
            false => Object::Budget(budget::budget(&w).into()),
        }),
        Kind::DaemonSet => read!(|w: wire::Templated| daemon_set(&w, interner)),
        Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet | Kind::Job => {
            read!(|w: wire::Scaled| Object::Workload(Workload {
                replicas: (kind != Kind::Job).then(|| w.spec.replicas.unwrap_or(1)),
            }))
        }
        Kind::Namespace => read!(|w: wire::Namespace| namespace(&w.metadata)),
        Kind::Claim => read!(|w: wire::Claim| Object::Claim(storage::claim(&w).into())),
        Kind::Volume => {
            read!(|w: wire::Volume| Object::Volume(storage::volume(&w, interner).into()))
        }
        Kind::StorageClass => {
            read!(|w: wire::StorageClass| Object::StorageClass(storage::class(&w).into()))
        }
        Kind::CsiNode => {
            read!(|w: wire::CsiNode| Object::CsiNode(storage::attach_limits(&w).into()))
        }
        Kind::ConfigMap => read!(|w: wire::ConfigMap| config_map(&w, json)?),
    })
}

fn daemon_set(set: &wire::Templated, interner: &mut Interner) -> Object {
    let template = pod::from_template(set, "apps/v1", "DaemonSet", interner);
    let is_live = set.metadata.deletion_timestamp.is_none();
    Object::DaemonSet(template.filter(|_| is_live).map(Arc::new))
}

fn namespace(metadata: &wire::Metadata) -> Object {
    let (labels, name) = (&metadata.labels.0, metadata.name.as_str());
    Object::Namespace(
        labels
            .with("kubernetes.io/metadata.name", Some(name))
            .into(),
    )
}

fn config_map(map: &wire::ConfigMap, json: &str) -> Result<Object, ObjectError> {
    let mut entries = BTreeMap::new();
    for (key, text) in &map.data {
        entries.insert(key.clone(), text.as_bytes().to_vec());
    }
    for (key, encoded) in &map.binary_data {
        let bytes = BASE64.decode(encoded.replace(['\r', '\n'], ""));
        let bytes = bytes.map_err(|error| {
            let cause = format!("it is not base64: {error}");
            ObjectError::new("ConfigMap", json, &format!("binaryData.{key}"), cause)
        })?;
        entries.insert(key.clone(), bytes);
    }
    Ok(Object::ConfigMap(ConfigMap { entries }.into()))
}
