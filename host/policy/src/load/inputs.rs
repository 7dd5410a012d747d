//! What a load has read, so that only a change to one of those causes another.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ebbtide_model::cluster::{ConfigMap, ConfigMaps};
use ebbtide_model::keys::POLICY_CONFIG_MAP;

/// What was looked for and missing counts too.
#[derive(Default)]
pub struct Inputs {
    config_maps: Vec<(String, Option<Arc<ConfigMap>>)>,
    files: Vec<(PathBuf, Option<Stamp>)>,
}

type Stamp = (SystemTime, u64);

impl Inputs {
    /// The policy's own file or ConfigMap, without what it names.
    pub fn of_policy(file: Option<&Path>, maps: &ConfigMaps) -> Self {
        let mut inputs = Self::default();
        match file {
            Some(path) => inputs.note_file(path),
            None => _ = inputs.config_map(maps, POLICY_CONFIG_MAP),
        }
        inputs
    }

    pub fn config_map<'a>(&mut self, maps: &'a ConfigMaps, name: &str) -> Option<&'a ConfigMap> {
        self.config_maps
            .push((name.into(), maps.get(name).cloned()));
        maps.get(name).map(Arc::as_ref)
    }

    /// Before reading it, so that a write during the read is noticed.
    pub fn note_file(&mut self, path: &Path) {
        self.files.push((path.into(), stamp(path)));
    }

    pub fn has_config_maps(&self) -> bool {
        !self.config_maps.is_empty()
    }

    pub fn changed(&self, maps: &ConfigMaps) -> bool {
        self.config_maps
            .iter()
            .any(|(name, read)| maps.get(name.as_str()) != read.as_ref())
            || self.files.iter().any(|(path, read)| stamp(path) != *read)
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
