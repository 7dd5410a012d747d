//! One manifest, as a person would write it, turned into model types.

use std::sync::Arc;

use ebbtide_model::cluster::ConfigMap;
use ebbtide_model::storage::{AttachLimits, Claim, StorageClass, Volume};
use ebbtide_model::{Budget, Labels, Name, Node, Pod};
use serde_json::Value;

use crate::convert::{budget, pod, storage};
use crate::intern::Interner;
use crate::kind::{Kind, api_group};
use crate::object::{self, Decoded, Object, ObjectError};
use crate::{BudgetRule, wire};

#[derive(Clone, Debug, PartialEq)]
pub enum Manifest {
    Node(Node),
    Pod(Pod),
    /// A Deployment, ReplicaSet, ReplicationController, StatefulSet, Job or DaemonSet.
    Workload(WorkloadManifest),
    /// [`BudgetRule::settle`] gives the budget its status.
    Budget(Budget, BudgetRule),
    Namespace(Name, Labels),
    /// By namespace and name.
    Claim((Name, Name), Claim),
    Volume(Name, Volume),
    StorageClass(Name, StorageClass),
    CsiNode(Name, AttachLimits),
    /// By namespace and name.
    ConfigMap((Name, Name), ConfigMap),
}

#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadManifest {
    /// As written, so `Deployment` for a Deployment.
    pub kind: Name,
    /// `spec.replicas`, or a Job's `spec.parallelism`; 1 if it is not set.
    pub replicas: u32,
    /// A pending pod with the workload's namespace and name, owned by it. A Deployment's
    /// is owned by a ReplicaSet of the same name.
    pub template: Pod,
    /// A StatefulSet's `volumeClaimTemplates`, by name.
    pub claim_templates: Vec<(Name, Claim)>,
}

impl Manifest {
    pub fn from_value(manifest: &Value) -> Result<Self, ObjectError> {
        let text = |field: &str| manifest[field].as_str().unwrap_or_default();
        let (api_version, stated) = (text("apiVersion"), text("kind"));
        let json = manifest.to_string();
        let refuse = |field, cause| ObjectError::new(stated, &json, field, cause);
        let kind = match (stated, api_group(api_version)) {
            ("", _) => return Err(ObjectError::new("manifest", &json, "kind", "it is missing")),
            ("Deployment", "" | "apps") => Kind::ReplicaSet,
            _ => Kind::find(api_version, stated)
                .ok_or_else(|| refuse("kind", "Ebbtide does not read this kind"))?,
        };
        if Kind::OWNERS.contains(&kind) {
            return workload(kind, stated, &json).map(Self::Workload);
        }
        let Decoded { key, object, .. } = object::decode(kind, &json, &mut Interner::default())?;
        Ok(match object {
            Object::Node(node) => Self::Node(Arc::unwrap_or_clone(node)),
            Object::Pod(pod) => Self::Pod(Arc::unwrap_or_clone(pod)),
            Object::Budget(_) | Object::BudgetWithoutStatus(_) => {
                let wire = object::parse(stated, &json)?;
                Self::Budget(budget::budget(&wire), budget::rule(&wire))
            }
            Object::Namespace(labels) => Self::Namespace(key.1, Arc::unwrap_or_clone(labels)),
            Object::Claim(claim) => Self::Claim(key, Arc::unwrap_or_clone(claim)),
            Object::Volume(volume) => Self::Volume(key.1, Arc::unwrap_or_clone(volume)),
            Object::StorageClass(class) => Self::StorageClass(key.1, Arc::unwrap_or_clone(class)),
            Object::CsiNode(limits) => Self::CsiNode(key.1, Arc::unwrap_or_clone(limits)),
            Object::ConfigMap(map) => Self::ConfigMap(key, Arc::unwrap_or_clone(map)),
            Object::DaemonSet(_) | Object::Workload(_) | Object::Unreadable(_) => {
                return Err(refuse("kind", "Ebbtide does not read this kind"));
            }
        })
    }
}

fn workload(owner: Kind, stated: &str, json: &str) -> Result<WorkloadManifest, ObjectError> {
    let workload: wire::Templated = object::parse(stated, json)?;
    let missing = |field| ObjectError::new(stated, json, field, "it is missing");
    if workload.metadata.name.is_empty() {
        return Err(missing("metadata.name"));
    }
    let (spec, interner) = (&workload.spec, &mut Interner::default());
    let template = pod::from_template(&workload, &owner.api_version(), owner.name(), interner);
    let claim = |claim: &wire::Claim| (claim.metadata.name.0.clone(), storage::claim(claim));
    Ok(WorkloadManifest {
        kind: stated.into(),
        replicas: spec.replicas.or(spec.parallelism).unwrap_or(1),
        template: template.ok_or_else(|| missing("spec.template"))?,
        claim_templates: spec.volume_claim_templates.iter().map(claim).collect(),
    })
}
