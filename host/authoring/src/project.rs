//! A plugin's source folder, as `plugin new` lays it out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{embedded, yaml};

pub const MANIFEST: &str = "ebbtide-plugin.yaml";
pub const POLICY: &str = "policy.yaml";
pub const CASES: &str = "cases.yaml";
pub const SDK: &str = "sdk";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Go,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// May this node be drained?
    Drainability,
    /// Which nodes are worth removing, and in what order?
    Selection,
    /// Which nodes should the scheduler avoid?
    SoftTaint,
}

/// As it is written on the command line and in paths.
pub fn word(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().into())
        .unwrap_or_default()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    pub name: String,
    pub language: Language,
    /// Rust names them in its source instead.
    #[serde(default)]
    pub roles: std::collections::BTreeSet<Role>,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        ensure!(
            path.exists(),
            "there is no {}, so this is not a plugin project; start one with `ebbtide plugin new`",
            path.display()
        );
        let project = Self {
            folder: folder.into(),
            ..yaml::read(&path, "PluginProject")?
        };
        project
            .check()
            .with_context(|| path.display().to_string())?;
        Ok(project)
    }

    fn check(&self) -> Result<()> {
        check_name(&self.name).context("name")?;
        match (self.language, self.roles.is_empty()) {
            (Language::Rust, false) => {
                bail!("roles: a Rust plugin names them in `export!` instead")
            }
            (Language::Go | Language::Python, true) => bail!("roles: list at least one"),
            _ => Ok(()),
        }
    }

    pub fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// The component, with a warning if the source has changed since.
    pub fn built_component(&self) -> Result<PathBuf> {
        let path = self.component();
        let Some(built) = modified(&path) else {
            bail!(
                "there is no {} yet; run `ebbtide plugin build`",
                path.display()
            );
        };
        let entries = [self.folder.clone(), self.folder.join("src")]
            .into_iter()
            .flat_map(fs::read_dir);
        let is_source = |file: &PathBuf| {
            file.extension()
                .is_some_and(|e| e == "rs" || e == "go" || e == "py")
        };
        let mut sources = entries
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_source);
        if sources.any(|source| modified(&source) > Some(built)) {
            eprintln!(
                "warning: {}.wasm is older than its source; run `ebbtide plugin build`",
                self.name
            );
        }
        Ok(path)
    }

    /// The names of the WIT worlds that together describe the component.
    pub fn worlds(&self) -> impl Iterator<Item = String> {
        self.roles
            .iter()
            .map(|role| format!("{}-plugin", word(role)))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// A name must do for a crate, a Go module, a policy entry and a ConfigMap alike.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    ensure!(
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(is_plain)
            && !name.ends_with('-')
            && name.len() <= 63,
        "{name:?} will not do for a plugin; use up to 63 lower-case letters, digits and inner hyphens, such as keep-ci"
    );
    ensure!(
        name != ebbtide_model::plan::HOST,
        "{name:?} stands for Ebbtide itself in reasons; choose another name"
    );
    Ok(())
}

/// The component that `path` is, or that the project at `path` has built.
pub fn component_at(path: &Path) -> Result<PathBuf> {
    if path.is_dir() {
        Project::open(path)?.built_component()
    } else {
        Ok(path.into())
    }
}

/// Copies the language's SDK and the WIT into `sdk`.
pub fn vendor(language: Language, sdk: &Path) -> Result<()> {
    let language = word(&language);
    for part in ["wit", &language] {
        for (path, text) in embedded::under(&format!("sdk/{part}")) {
            embedded::write(&sdk.join(part).join(path), text)?;
        }
    }
    Ok(())
}
