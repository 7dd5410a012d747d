//! Saves what `plan` needs as plain Kubernetes objects, pruned to the fields it reads.

use std::io::{self, Write};

use ebbtide_model::keys;
use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Connection;
use super::cache::kind_gap;
use crate::kind::Kind;
use crate::object::{self, ObjectError};
use crate::{dump, wire};

impl Connection {
    /// Writes one JSON array: a typed list for each kind, then `documents`, such as the AWS
    /// CLI's. It holds labels and annotations, but no environment, commands, images, applied
    /// configurations or ConfigMaps other than the priority expander's.
    ///
    /// Returns a warning for each kind or object that had to be left out, and stores those too.
    pub async fn export(
        &self,
        documents: &[Value],
        out: &mut impl Write,
    ) -> PortResult<Vec<String>> {
        let mut warnings = Vec::new();
        let mut separator = "[";
        for kind in Kind::ALL {
            let mut list = ListWriter {
                out: &mut *out,
                kind,
                separator,
                has_begun: false,
                outcome: Ok(()),
            };
            let only = match kind {
                Kind::ConfigMap => format!("metadata.name={}", keys::PRIORITY_CONFIG_MAP),
                _ => String::new(),
            };
            let save = |json: &str| match pruned(kind, json) {
                Ok(object) => list.push(&object),
                Err(error) => warnings.push(format!("left out {error}")),
            };
            match self.api.list(kind, &self.path(kind), &only, save).await {
                Ok(_) => list.finish().map_err(unwritten)?,
                Err(failure) if list.has_begun => return Err(failure.into()),
                Err(failure) => {
                    let gap = kind_gap(kind, &failure)?;
                    warnings.push(format!("left out every {}: {}", gap.object, gap.cause));
                }
            }
            separator = ",";
        }
        if self.has_policy().await {
            warnings.push("left out the policy; pass it with --policy".into());
        }
        let notes = (!warnings.is_empty()).then(|| json!({ dump::SNAPSHOT_WARNINGS: warnings }));
        for document in documents.iter().chain(&notes) {
            write!(out, ",\n{document}").map_err(unwritten)?;
        }
        (writeln!(out, "\n]").and_then(|()| out.flush())).map_err(unwritten)?;
        Ok(warnings)
    }

    async fn has_policy(&self) -> bool {
        let (kind, mut found) = (Kind::ConfigMap, false);
        let only = format!("metadata.name={}", keys::POLICY_CONFIG_MAP);
        // A failure has been reported with the kind.
        let _ = (self
            .api
            .list(kind, &self.path(kind), &only, |_| found = true))
        .await;
        found
    }
}

fn unwritten(error: io::Error) -> PortError {
    PortError::new(
        ErrorKind::Refused,
        format!("cannot write the snapshot: {error}"),
    )
}

/// Writes nothing until it is sure to have a list, since an empty one means "there are none".
struct ListWriter<'a, W> {
    out: &'a mut W,
    kind: Kind,
    separator: &'static str,
    has_begun: bool,
    outcome: io::Result<()>,
}

impl<W: Write> ListWriter<'_, W> {
    fn opening(&self) -> String {
        let (separator, kind, version) =
            (self.separator, self.kind.name(), self.kind.api_version());
        format!("{separator}\n{{\"apiVersion\":\"{version}\",\"kind\":\"{kind}List\",\"items\":[")
    }

    fn push(&mut self, object: &Value) {
        let before = if self.has_begun {
            ",".to_owned()
        } else {
            self.opening()
        };
        self.has_begun = true;
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(format!("{before}\n{object}").as_bytes());
        }
    }

    fn finish(self) -> io::Result<()> {
        let before = if self.has_begun {
            "\n".to_owned()
        } else {
            self.opening()
        };
        self.outcome?;
        write!(self.out, "{before}]}}")
    }
}

fn pruned(kind: Kind, json: &str) -> Result<Value, ObjectError> {
    fn through<T: DeserializeOwned + Serialize>(
        kind: Kind,
        json: &str,
    ) -> Result<Value, ObjectError> {
        object::parse::<T>(kind.name(), json).map(|wire| json!(wire))
    }
    let mut object = match kind {
        Kind::Node => through::<wire::Node>(kind, json),
        Kind::Pod => through::<wire::Pod>(kind, json),
        Kind::Budget => through::<wire::Budget>(kind, json),
        Kind::DaemonSet => through::<wire::Templated>(kind, json),
        Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet | Kind::Job => {
            through::<wire::Scaled>(kind, json)
        }
        Kind::Namespace => through::<wire::Namespace>(kind, json),
        Kind::Claim => through::<wire::Claim>(kind, json),
        Kind::Volume => through::<wire::Volume>(kind, json),
        Kind::StorageClass => through::<wire::StorageClass>(kind, json),
        Kind::CsiNode => through::<wire::CsiNode>(kind, json),
        Kind::ConfigMap => through::<wire::ConfigMap>(kind, json),
    }?;
    object["apiVersion"] = kind.api_version().into();
    object["kind"] = kind.name().into();
    Ok(object)
}
