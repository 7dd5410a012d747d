//! Stock Go targets WASI preview 1, which `inert_wasi.wat` answers from inside the component.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wit_component::{ComponentEncoder, StringEncoding};

use super::{finish, segments, tool};
use crate::project::{self, Project, word};

pub fn build(project: &Project, output: &Path) -> Result<Vec<u8>> {
    let roles: Vec<String> = project.roles.iter().map(word).collect();
    finish(
        tool("go", project)
            .envs([("GOOS", "wasip1"), ("GOARCH", "wasm")])
            .args([
                "build",
                "-buildmode=c-shared",
                "-trimpath",
                "-buildvcs=false",
            ])
            .arg(format!(
                "-ldflags=-s -X ebbtide/internal/guest.roles={}",
                roles.join(",")
            ))
            .arg("-o")
            .arg(output),
        "install Go 1.24 or later from https://go.dev/dl",
    )?;
    let mut module = segments::merged(&fs::read(output)?)?;
    let mut wit = wit_parser::Resolve::default();
    let (package, _) = wit.push_dir(project.folder.join(project::SDK).join("wit"))?;
    for world in project.worlds() {
        let world = wit.select_world(&[package], Some(&world))?;
        wit_component::embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8)?;
    }
    let adapter = wat::parse_str(include_str!("inert_wasi.wat"))?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|encoder| {
            encoder
                .adapter("wasi_snapshot_preview1", &adapter)?
                .encode()
        })
        .context(
            "cannot make a component of it; it must be a main package that calls component.Export",
        )
}
