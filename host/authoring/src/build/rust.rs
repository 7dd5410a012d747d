//! Rust needs no WASI: `wasm32-unknown-unknown` imports only what the SDK does.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wit_component::ComponentEncoder;

use super::{finish, tool};
use crate::project::Project;

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL: &str = "install Rust from https://rustup.rs";

/// A line of Cargo's output about something that it has built.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

pub fn build(project: &Project) -> Result<Vec<u8>> {
    let library = finish(
        tool("rustc", project).args(["--print=target-libdir", "--target", TARGET]),
        INSTALL,
    )?;
    ensure!(
        Path::new(library.trim()).exists(),
        "Rust has no {TARGET} target here; run `rustup target add {TARGET}`"
    );
    let messages = finish(
        tool("cargo", project)
            .args(["build", "--release", "--lib", "--target", TARGET])
            .arg("--message-format=json-render-diagnostics"),
        INSTALL,
    )?;
    let module = (messages.lines().rev())
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .flat_map(|artifact| artifact.filenames)
        .find(|file| {
            file.extension()
                .is_some_and(|extension| extension == "wasm")
        })
        .context(
            "cargo built no module; Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]",
        )?;
    let module = fs::read(&module).with_context(|| module.display().to_string())?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|encoder| encoder.encode())
        .context("cannot make a component of it; a dependency that needs JavaScript or WASI cannot run in a plugin")
}
