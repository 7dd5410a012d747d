//! The ways in which a group launches an instance, gathered from wherever AWS keeps them.

use super::requirements;
use crate::Inventory;
use crate::inventory::Subject;
use crate::shapes::{
    AutoScalingGroup, BlockDevice, CpuOptions, Image, InstanceType, Override, Requirements,
    TemplateReference,
};

/// A launch template or configuration, with one override of a mixed instances policy applied.
#[derive(Default)]
pub struct Launch<'a> {
    source: Option<Subject>,
    /// The template or configuration is in the inventory.
    pub is_described: bool,
    pub instance_type: Option<&'a str>,
    pub requirements: Option<&'a Requirements>,
    pub image_id: Option<&'a str>,
    pub image: Option<&'a Image>,
    pub devices: &'a [BlockDevice],
    pub cpu_options: Option<&'a CpuOptions>,
    pub spot: bool,
}

/// Never empty.
pub fn launches<'a>(inventory: &'a Inventory, group: &'a AutoScalingGroup) -> Vec<Launch<'a>> {
    let policy = group.mixed_instances_policy.as_ref();
    let shared = policy.and_then(|p| p.launch_template.launch_template_specification.as_ref());
    let template = shared.or(group.launch_template.as_ref());
    let overridden = |with: &'a Override| {
        let template = with.launch_template_specification.as_ref().or(template);
        Launch::from_template(inventory, template).overridden(with)
    };
    let mut launches = match (&group.launch_configuration_name, group.overrides()) {
        (Some(name), []) if template.is_none() => vec![Launch::from_configuration(inventory, name)],
        (_, []) => vec![Launch::from_template(inventory, template)],
        (_, overrides) => overrides.iter().map(overridden).collect(),
    };
    for launch in &mut launches {
        launch.image = launch.image_id.and_then(|id| inventory.images.get(id));
    }
    launches
}

impl<'a> Launch<'a> {
    fn from_template(inventory: &'a Inventory, template: Option<&TemplateReference>) -> Self {
        let source = template.cloned().map(Subject::Template);
        let Some(version) = template.and_then(|template| inventory.template(template)) else {
            return Self {
                source,
                ..Self::default()
            };
        };
        let data = &version.launch_template_data;
        let market = data.instance_market_options.as_ref();
        Self {
            source,
            is_described: true,
            instance_type: data.instance_type.as_deref(),
            requirements: data.instance_requirements.as_ref(),
            image_id: data.image_id.as_deref(),
            image: None,
            devices: &data.block_device_mappings,
            cpu_options: data.cpu_options.as_ref(),
            spot: market.is_some_and(|market| market.market_type.as_deref() == Some("spot")),
        }
    }

    fn from_configuration(inventory: &'a Inventory, name: &str) -> Self {
        let found = inventory.configurations.get(name);
        Self {
            source: Some(Subject::Configuration(name.to_owned())),
            is_described: found.is_some(),
            instance_type: found.and_then(|c| c.instance_type.as_deref()),
            image_id: found.and_then(|c| c.image_id.as_deref()),
            devices: found.map_or(&[], |c| &c.block_device_mappings),
            spot: found.is_some_and(|c| c.spot_price.is_some()),
            ..Self::default()
        }
    }

    fn overridden(mut self, with: &'a Override) -> Self {
        if with.instance_type.is_some() || with.instance_requirements.is_some() {
            self.instance_type = with.instance_type.as_deref();
            self.requirements = with.instance_requirements.as_ref();
        }
        self.image_id = with.image_id.as_deref().or(self.image_id);
        self
    }

    /// What has to be looked up, as far as is known yet: a template may name an image.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> + use<> {
        let image = self.image_id.filter(|id| id.starts_with("ami-"));
        let image = image.map(|id| Subject::Image(id.to_owned()));
        let all = [self.source.clone(), image, Some(Subject::InstanceTypes)];
        all.into_iter().flatten()
    }

    pub fn instance_types(&self, inventory: &'a Inventory) -> Vec<&'a InstanceType> {
        let known = &inventory.instance_types;
        match (self.instance_type, self.requirements) {
            (Some(name), _) => Vec::from_iter(known.get(name)),
            (None, Some(wanted)) => {
                // AWS picks only types that can boot the image.
                let arm = self.image_is_arm().unwrap_or(false);
                let bootable = known.values().filter(|t| t.is_arm() == Some(arm));
                bootable
                    .filter(|t| requirements::are_met(wanted, t))
                    .collect()
            }
            (None, None) => Vec::new(),
        }
    }

    pub fn image_is_arm(&self) -> Option<bool> {
        let described = self.image.and_then(|image| image.architecture.as_deref());
        let described = described.map(|architecture| architecture.starts_with("arm64"));
        described.or(self.image_mentions("arm64").then_some(true))
    }

    /// In the image's name, or in the parameter path that stands for it (`resolve:ssm:...`).
    pub fn image_mentions(&self, word: &str) -> bool {
        let name = self.image.and_then(|image| image.name.as_deref());
        let mut texts = name.into_iter().chain(self.image_id);
        texts.any(|text| text.to_ascii_lowercase().contains(word))
    }

    pub fn what_is_missing(&self) -> String {
        match (self.instance_type, self.requirements, &self.source) {
            (Some(name), ..) => format!("the instance type {name:?} is not described"),
            (None, Some(_), _) => "no described instance type meets its requirements".into(),
            (None, None, None) => "it has no launch template or configuration".into(),
            (.., Some(source)) if self.is_described => format!("{source} names no instance type"),
            (.., Some(source)) => format!("{source} is not described"),
        }
    }
}

impl InstanceType {
    pub fn is_arm(&self) -> Option<bool> {
        let architectures = &self.processor_info.supported_architectures;
        architectures
            .first()
            .map(|first| first.starts_with("arm64"))
    }
}
