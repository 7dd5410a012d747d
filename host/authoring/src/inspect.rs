//! `plugin inspect`: what a component is, once the sandbox has accepted it.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::text::printable;
use ebbtide_policy::{Component, Loader, Source, read_component};

use crate::project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A component, a project's folder, builtin:NAME or oci://REF
    #[arg(default_value = ".")]
    plugin: String,
    #[arg(short, long, default_value = "text", value_parser = ["text", "json"])]
    output: String,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let component = load(&args.plugin)?;
    let about = component.metadata();
    if args.output == "json" {
        let json = serde_json::json!({
            "apiVersion": "ebbtide.io/v1",
            "kind": "PluginInfo",
            "name": about.name,
            "version": about.version,
            "description": about.description,
            "roles": component.roles(),
            "interfaceVersion": component.api_version(),
            "imports": component.imports(),
            "settings": about.settings,
            "sizeBytes": component.size_bytes(),
            "digest": component.digest(),
        });
        return Ok(writeln!(out, "{json:#}")?);
    }
    let settings = about
        .settings
        .iter()
        .map(|s| format!("{}: {}", s.name, s.description));
    let roles: Vec<_> = component.roles().iter().map(|role| role.name()).collect();
    for (heading, lines) in [
        ("Name", vec![about.name.clone()]),
        ("Version", vec![about.version.clone()]),
        ("About", vec![about.description.clone()]),
        ("Roles", vec![roles.join(", ")]),
        (
            "Interface",
            vec![format!("ebbtide:policy@{}", component.api_version())],
        ),
        ("Imports", component.imports().to_vec()),
        ("Settings", settings.collect()),
        ("Size", vec![crate::size(component.size_bytes() as u64)]),
        ("Digest", vec![component.digest().into()]),
    ] {
        writeln!(
            out,
            "{heading:<10} {}",
            printable(lines.first().map_or("none", String::as_str))
        )?;
        for line in lines.iter().skip(1) {
            writeln!(out, "{:<10} {}", "", printable(line))?;
        }
    }
    Ok(())
}

/// From a path, or from a source as a policy would name it.
pub fn load(plugin: &str) -> Result<Component> {
    if let Ok(source @ (Source::Builtin(_) | Source::Oci(_))) = plugin.parse() {
        let component = Loader::new(&ConfigMaps::new()).component(&source, None, None);
        return component.with_context(|| plugin.to_owned());
    }
    let path = project::component_at(Path::new(plugin.strip_prefix("file:").unwrap_or(plugin)))?;
    let component = read_component(&path).and_then(|bytes| Component::new(&bytes));
    component.with_context(|| path.display().to_string())
}
