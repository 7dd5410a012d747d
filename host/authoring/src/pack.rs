//! `plugin pack`: a ConfigMap of the plugin's own, so that applying it cannot touch the policy.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use ebbtide_policy::{Component, read_component};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{project, size};

/// Kubernetes counts a ConfigMap's decoded values against this.
const CONFIG_MAP_BYTES: usize = 1 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A component, or a project's folder
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Ebbtide's namespace
    #[arg(short, long, default_value = "kube-system")]
    namespace: String,
    /// Names the ConfigMap ebbtide-plugin-NAME [default: from the file's name]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let path = project::component_at(&args.plugin)?;
    let file = || path.display().to_string();
    let stem = path.file_prefix().unwrap_or_default().to_string_lossy();
    let name = args
        .name
        .clone()
        .unwrap_or_else(|| stem.to_lowercase().replace('_', "-"));
    let component = read_component(&path).with_context(file)?;
    project::check_name(&name).context("--name")?;

    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&component)?;
    let zipped = encoder.finish()?;
    ensure!(
        zipped.len() <= CONFIG_MAP_BYTES,
        "{} takes {} even gzipped, and a ConfigMap holds 1 MiB. Either push it to a registry \
         (`oras push REGISTRY/{name}:TAG {0}:application/wasm`) and use `source: oci://REGISTRY/{name}@sha256:…`, \
         or mount it in Ebbtide's pod and use `source: file:/PATH`",
        file(),
        size(zipped.len() as u64),
    );
    Component::new(&component).with_context(file)?;

    let (map, key) = (format!("ebbtide-plugin-{name}"), format!("{name}.wasm.gz"));
    let namespace = serde_json::to_string(&args.namespace)?;
    let data = base64::engine::general_purpose::STANDARD.encode(zipped);
    write!(
        out,
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {map}\n  namespace: {namespace}\nbinaryData:\n  {key}: {data}\n"
    )?;
    eprintln!(
        "This ConfigMap holds the plugin alone. To use it, add to your policy's `plugins`:\n  \
         - name: {name}\n    source: configmap:{map}/{key}"
    );
    Ok(())
}
