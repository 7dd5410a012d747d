//! Everything known about an account's groups, and its form as documents.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use ebbtide_model::Group;
use ebbtide_model::text::{printable, truncated};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::shapes::{
    AutoScalingGroup, Image, InstanceType, LaunchConfiguration, LaunchTemplateVersion, Nodegroup,
    TemplateReference,
};
use crate::{Hazard, Selection, group, hazards, template};

const GROUPS: &str = "AutoScalingGroups";
const TEMPLATES: &str = "LaunchTemplateVersions";
const CONFIGURATIONS: &str = "LaunchConfigurations";
const INSTANCE_TYPES: &str = "InstanceTypes";
const IMAGES: &str = "Images";
const NODEGROUP: &str = "nodegroup";

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// `None` until a listing has been read, even an empty one.
    pub(crate) groups: Option<BTreeMap<String, AutoScalingGroup>>,
    pub(crate) templates: Vec<LaunchTemplateVersion>,
    pub(crate) configurations: BTreeMap<String, LaunchConfiguration>,
    pub(crate) instance_types: Arc<BTreeMap<String, InstanceType>>,
    pub(crate) images: BTreeMap<String, Image>,
    pub(crate) nodegroups: BTreeMap<(String, String), Nodegroup>,
    /// Why AWS could not be asked.
    pub(crate) failures: BTreeMap<Subject, String>,
}

/// Something that a group refers to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Template(TemplateReference),
    Configuration(String),
    InstanceTypes,
    Image(String),
    Nodegroup(String, String),
    WarmPool(String),
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {}: {}", printable(.file), printable(.field), printable(.cause))]
pub struct DocumentError {
    pub file: String,
    /// Such as `AutoScalingGroups[2].MinSize`.
    pub field: String,
    pub cause: String,
}

impl Inventory {
    /// Whether `document` is output of the AWS CLI that [`Inventory::add`] reads.
    pub fn recognises(document: &Value) -> bool {
        let keys = [
            GROUPS,
            TEMPLATES,
            CONFIGURATIONS,
            INSTANCE_TYPES,
            IMAGES,
            NODEGROUP,
        ];
        document.get("kind").is_none() && keys.iter().any(|key| document.get(key).is_some())
    }

    /// Reads the output of `aws autoscaling describe-auto-scaling-groups` or
    /// `describe-launch-configurations`, of `aws ec2 describe-launch-template-versions`,
    /// `describe-instance-types` or `describe-images`, or of `aws eks describe-nodegroup`.
    /// A later description of a thing replaces an earlier one.
    ///
    /// Returns `false`, having done nothing, if the document is none of these.
    pub fn add(&mut self, file: &str, document: &Value) -> Result<bool, DocumentError> {
        if !Self::recognises(document) {
            return Ok(false);
        }
        let groups: Vec<AutoScalingGroup> = read(file, document, GROUPS)?;
        let templates: Vec<LaunchTemplateVersion> = read(file, document, TEMPLATES)?;
        let configurations: Vec<LaunchConfiguration> = read(file, document, CONFIGURATIONS)?;
        let instance_types: Vec<InstanceType> = read(file, document, INSTANCE_TYPES)?;
        let images: Vec<Image> = read(file, document, IMAGES)?;
        let nodegroup: Option<Nodegroup> = read(file, document, NODEGROUP)?;

        if document.get(GROUPS).is_some() {
            self.add_groups(groups);
        }
        self.templates.extend(templates);
        let configurations = by_key(configurations, |c| c.launch_configuration_name.clone());
        self.configurations.extend(configurations);
        let instance_types = by_key(instance_types, |t| t.instance_type.clone());
        Arc::make_mut(&mut self.instance_types).extend(instance_types);
        self.images
            .extend(by_key(images, |image| image.image_id.clone()));
        let names = |n: &Nodegroup| (n.cluster_name.clone(), n.nodegroup_name.clone());
        self.nodegroups.extend(by_key(nodegroup, names));
        Ok(true)
    }

    /// Whether a listing of groups has been read, even an empty one.
    pub fn has_groups(&self) -> bool {
        self.groups.is_some()
    }

    /// The selected groups, sorted by name.
    pub fn groups(&self, selection: &Selection) -> Vec<Group> {
        let convert = |described| {
            let mut group = group::convert(described, selection);
            group.template = template::build(self, described, &mut group.problems).map(Arc::new);
            let warm_pool = Subject::WarmPool(described.auto_scaling_group_name.clone());
            group.problems.extend(self.failure(&warm_pool));
            group
        };
        self.selected(selection).map(convert).collect()
    }

    /// Settings of the selected groups under which AWS removes instances by itself.
    pub fn hazards(&self, selection: &Selection) -> Vec<Hazard> {
        let groups = self.selected(selection);
        groups.flat_map(|group| hazards::of(self, group)).collect()
    }

    /// Documents from which [`Inventory::add`] rebuilds the same groups.
    pub fn to_documents(&self) -> Vec<Value> {
        let Some(groups) = &self.groups else {
            return Vec::new();
        };
        let used = groups
            .values()
            .flat_map(|g| template::instance_types(self, g));
        let used: BTreeSet<_> = used.map(|described| &described.instance_type).collect();
        let used: Vec<_> = used
            .iter()
            .map(|name| &self.instance_types[*name])
            .collect();
        let lists = [
            json!({ GROUPS: Vec::from_iter(groups.values()) }),
            json!({ TEMPLATES: self.templates }),
            json!({ CONFIGURATIONS: Vec::from_iter(self.configurations.values()) }),
            json!({ INSTANCE_TYPES: used }),
            json!({ IMAGES: Vec::from_iter(self.images.values()) }),
        ];
        let nodegroups = self.nodegroups.values().map(|n| json!({ NODEGROUP: n }));
        let documents = lists.into_iter().chain(nodegroups);
        documents.map(|document| without_nulls(&document)).collect()
    }

    pub(crate) fn add_groups(&mut self, groups: Vec<AutoScalingGroup>) {
        let groups = by_key(groups, |group| group.auto_scaling_group_name.clone());
        self.groups.get_or_insert_default().extend(groups);
    }

    pub(crate) fn selected<'a>(
        &'a self,
        selection: &Selection,
    ) -> impl Iterator<Item = &'a AutoScalingGroup> {
        let groups = self.groups.iter().flat_map(BTreeMap::values);
        groups.filter(|group| selection.includes(group))
    }

    pub(crate) fn template(&self, wanted: &TemplateReference) -> Option<&LaunchTemplateVersion> {
        // Another group's version of the same template must not pass for `$Latest`.
        if self
            .failures
            .contains_key(&Subject::Template(wanted.clone()))
        {
            return None;
        }
        let mut versions = self.templates.iter().filter(|known| {
            match (&wanted.launch_template_id, &known.launch_template_id) {
                (Some(wanted), Some(known)) => wanted == known,
                _ => known.launch_template_name == wanted.launch_template_name,
            }
        });
        match wanted.version() {
            "$Latest" => versions.max_by_key(|known| known.version_number),
            "$Default" => versions.rfind(|known| known.default_version),
            number => versions.rfind(|known| number.parse() == Ok(known.version_number)),
        }
    }

    /// A sentence, if AWS was asked about `subject` and did not answer.
    pub(crate) fn failure(&self, subject: &Subject) -> Option<String> {
        let cause = self.failures.get(subject)?;
        Some(format!("{subject} cannot be read: {cause}"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Template(template) => {
                let (name, id) = (&template.launch_template_name, &template.launch_template_id);
                let name = name.as_deref().or(id.as_deref()).unwrap_or_default();
                write!(
                    f,
                    "launch template {name:?} version {}",
                    printable(template.version())
                )
            }
            Self::Configuration(name) => write!(f, "launch configuration {name:?}"),
            Self::InstanceTypes => write!(f, "the list of instance types"),
            Self::Image(id) => write!(f, "image {id:?}"),
            Self::Nodegroup(_, name) => write!(f, "EKS node group {name:?}"),
            Self::WarmPool(_) => write!(f, "the warm pool"),
        }
    }
}

pub(crate) fn by_key<K, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = (K, T)> {
    items.into_iter().map(move |item| (key(&item), item))
}

fn read<T: DeserializeOwned + Default>(
    file: &str,
    document: &Value,
    key: &str,
) -> Result<T, DocumentError> {
    let Some(value) = document.get(key).filter(|value| !value.is_null()) else {
        return Ok(T::default());
    };
    serde_path_to_error::deserialize(without_nulls(value)).map_err(|error| {
        let field = match error.path().to_string() {
            path if path == "." => key.to_owned(),
            path if path.starts_with('[') => format!("{key}{path}"),
            path => format!("{key}.{path}"),
        };
        let cause = error.inner().to_string();
        let cause = cause.replace("expected u32", "expected a whole number, not negative");
        DocumentError {
            file: file.to_owned(),
            field: truncated(&field, 200).to_owned(),
            cause: truncated(&cause, 200).to_owned(),
        }
    })
}

/// A null field is an absent one.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => (fields.iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), without_nulls(value)))
            .collect(),
        scalar => scalar.clone(),
    }
}
