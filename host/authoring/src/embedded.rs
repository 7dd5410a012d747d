//! The templates, SDKs and WIT that `build.rs` put into the binary.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// Each file's path below `folder`, and its text.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text))
    })
}

/// Creates `folder` with all that `fill` puts into it, or not at all.
pub fn create(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        let parent = folder
            .parent()
            .filter(|parent| *parent != Path::new(""))
            .unwrap_or(Path::new("."));
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let staged = scratch.path().join("staged");
        fill(&staged)?;
        anyhow::Ok(fs::rename(staged, folder)?)
    };
    attempt().with_context(|| format!("cannot create {}", folder.display()))
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, text)?)
}
