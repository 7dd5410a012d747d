//! From a policy's text to a [`PolicySet`]: fetch, verify, compile, check settings.

mod credentials;
mod inputs;
mod oci;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::keys::POLICY_CONFIG_MAP;
use flate2::read::MultiGzDecoder;

pub use self::inputs::Inputs;
use crate::{
    Component, Error, Mode, Plugin, PluginEntry, PolicyFile, PolicySet, Result, Source, limits,
    refuse, suggest,
};

/// The key of the policy ConfigMap that holds the policy.
pub const POLICY_KEY: &str = "policy.yaml";

/// Its methods block while they fetch and compile.
pub struct Loader<'a> {
    config_maps: &'a ConfigMaps,
    /// The Docker `config.json` that holds pull credentials; by default, where Docker looks.
    pub docker_config: Option<PathBuf>,
    pub(crate) inputs: Inputs,
}

impl<'a> Loader<'a> {
    pub fn new(config_maps: &'a ConfigMaps) -> Self {
        Self {
            config_maps,
            docker_config: credentials::default_path(),
            inputs: Inputs::default(),
        }
    }

    /// As [`PolicySet::load`].
    pub fn load(&mut self, file: Option<&Path>) -> Result<PolicySet> {
        match file {
            Some(path) => self
                .load_file(path)
                .map_err(|error| error.within(path.display())),
            None => self
                .load_config_map()
                .map_err(|error| error.within(format_args!("ConfigMap {POLICY_CONFIG_MAP}"))),
        }
    }

    fn load_file(&mut self, path: &Path) -> Result<PolicySet> {
        self.inputs.note_file(path);
        let text = read_past(
            File::open(path).map_err(Error::new)?,
            limits::POLICY_FILE_BYTES,
        )?;
        self.build(&PolicyFile::parse(&text)?, path.parent())
    }

    fn load_config_map(&mut self) -> Result<PolicySet> {
        let config_maps = self.config_maps;
        let Some(map) = self.inputs.config_map(config_maps, POLICY_CONFIG_MAP) else {
            return PolicySet::defaults();
        };
        if let Some(text) = map.entries.get(POLICY_KEY) {
            let built = PolicyFile::parse(text).and_then(|file| self.build(&file, None));
            return built.map_err(|error| error.within(POLICY_KEY));
        }
        // The defaults could evict what a policy under the wrong key was meant to protect.
        match map
            .entries
            .keys()
            .find(|key| !key.ends_with(".wasm") && !key.ends_with(".gz"))
        {
            Some(key) => {
                refuse!("it has the key `{key}`, but the policy must be under `{POLICY_KEY}`")
            }
            None => PolicySet::defaults(),
        }
    }

    /// `folder` is what `file:` paths are relative to.
    pub fn build(&mut self, file: &PolicyFile, folder: Option<&Path>) -> Result<PolicySet> {
        let mut plugins = PolicySet::defaults()?.plugins().to_vec();
        plugins.retain(|plugin| !file.disable.iter().any(|name| name == plugin.name()));
        for entry in &file.plugins {
            let plugin = self
                .plugin(entry, folder)
                .map_err(|error| error.within(format_args!("plugin {}", entry.name)))?;
            match (
                plugins
                    .iter()
                    .position(|default| default.name() == entry.name),
                entry.mode,
            ) {
                (Some(at), Mode::Enforce) => plugins[at] = plugin,
                // A shadow changes nothing, so the default stays, and both get the same input.
                (Some(at), Mode::Shadow) => plugins.insert(at, plugin),
                (None, _) => plugins.push(plugin),
            }
        }
        Ok(PolicySet::new(plugins))
    }

    fn plugin(&mut self, entry: &PluginEntry, folder: Option<&Path>) -> Result<Plugin> {
        let source = entry.source();
        let component = self.component(&source, entry.digest().as_deref(), folder);
        Plugin::new(
            &entry.name,
            component.map_err(|error| error.within(&source))?,
            entry.mode,
            &entry.settings,
        )
    }

    /// With `digest`, other bytes are refused before they are compiled.
    pub fn component(
        &mut self,
        source: &Source,
        digest: Option<&str>,
        folder: Option<&Path>,
    ) -> Result<Component> {
        let bytes = match source {
            Source::Builtin(name) => {
                let component = Component::builtin(name)?;
                return verify(component.digest(), digest).map(|()| component);
            }
            Source::Oci(reference) => {
                return oci::pull(reference, digest, self.docker_config.as_deref());
            }
            Source::ConfigMap { map, key } => unzip(self.config_map_entry(map, key)?.to_vec())?,
            Source::File(path) => {
                if folder.is_none() && path.is_relative() {
                    refuse!("a policy in a ConfigMap needs an absolute path here");
                }
                let path = folder.unwrap_or(Path::new("")).join(path);
                self.inputs.note_file(&path);
                read_component(&path)?
            }
        };
        compile(&bytes, digest)
    }

    fn config_map_entry(&mut self, name: &str, key: &str) -> Result<&'a [u8]> {
        let Some(map) = self.inputs.config_map(self.config_maps, name) else {
            refuse!("there is no ConfigMap {name} in Ebbtide's namespace");
        };
        match map.entries.get(key) {
            Some(bytes) => Ok(bytes),
            None => refuse!(
                "the ConfigMap has no such key; {}",
                suggest::hint(key, map.entries.keys().map(String::as_str))
            ),
        }
    }
}

/// A component's bytes from a plain or gzipped file. The error does not name the file.
pub fn read_component(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::new)?;
    Component::check_size(file.metadata().map_err(Error::new)?.len())?;
    unzip(read_past(file, limits::COMPONENT_BYTES)?)
}

fn unzip(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.starts_with(b"\x1f\x8b") {
        let unzipped = read_past(
            MultiGzDecoder::new(bytes.as_slice()),
            limits::COMPONENT_BYTES,
        );
        bytes = unzipped.map_err(|error| error.within("cannot unzip it"))?;
    }
    Component::check_size(bytes.len() as u64).map(|()| bytes)
}

/// Stops one byte past the limit, which is enough to refuse it.
fn read_past(reader: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(Error::new)?;
    Ok(bytes)
}

fn compile(bytes: &[u8], digest: Option<&str>) -> Result<Component> {
    if digest.is_some() {
        verify(&crate::sandbox::digest(bytes), digest)?;
    }
    Component::new(bytes)
}

fn verify(actual: &str, wanted: Option<&str>) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != actual => {
            refuse!("the component's digest is {actual}, but the policy says {wanted}")
        }
        _ => Ok(()),
    }
}
