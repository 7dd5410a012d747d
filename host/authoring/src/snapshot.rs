//! A saved cluster, read as `ebbtide plan` reads it.

use std::path::PathBuf;

use anyhow::Result;
use ebbtide_aws::{Inventory, NamedGroup, Selection};
use ebbtide_flags::Options;
use ebbtide_kubernetes::dump;
use ebbtide_model::{ClusterState, Group};

pub struct Snapshot {
    pub cluster: ClusterState,
    /// `None` if the files describe no Auto Scaling groups.
    pub groups: Option<Vec<Group>>,
}

impl Snapshot {
    pub fn read(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let reading = dump::Options {
            namespace: &options.settings.controller.namespace,
            ..Default::default()
        };
        let dump = dump::read(paths, &reading)?;
        let mut inventory = Inventory::default();
        for document in &dump.documents {
            inventory.add(&document.file, &document.value)?;
        }
        let named = options.groups.iter().map(|g| NamedGroup {
            name: g.name.clone(),
            min: g.min,
            max: g.max,
        });
        let selection = Selection {
            named: named.collect(),
            tags: options.discovery_tags.clone(),
        };
        let groups = inventory.has_groups().then(|| inventory.groups(&selection));
        Ok(Self {
            cluster: dump.cluster,
            groups,
        })
    }
}
