//! Builds `plugins/builtin/*` into the committed components, byte for byte the same wherever
//! the checkout is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::{output, root, tool};

/// Another compiler gives other bytes, so the committed ones are tied to this.
const RUST_VERSION: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";
const PACKAGE_PREFIX: &str = "ebbtide-plugin-";
/// Every loop zeroes each plugin's initial memory, of which the usual 1 MiB stack would be most.
const DEFAULT_STACK_KIB: u64 = 64;

#[derive(clap::Args)]
pub struct Options {
    /// The plugins to build [default: all]
    names: Vec<String>,
    /// Write nothing, and fail if a committed component differs from its source
    #[arg(long)]
    check: bool,
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    metadata: serde_json::Value,
}

impl Package {
    fn plugin(&self) -> Option<&str> {
        self.name.strip_prefix(PACKAGE_PREFIX)
    }
}

pub fn run(options: &Options) -> Result<()> {
    check_compiler()?;
    let metadata = output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let workspace: Workspace = serde_json::from_str(&metadata)?;
    let known: Vec<&str> = workspace
        .packages
        .iter()
        .filter_map(Package::plugin)
        .collect();
    if let Some(name) = options
        .names
        .iter()
        .find(|name| !known.contains(&name.as_str()))
    {
        bail!(
            "no plugin {name} in plugins/builtin; there are {}",
            known.join(", ")
        );
    }

    let folder = root().join("plugins/components");
    fs::create_dir_all(&folder)?;
    let mut stale = Vec::new();
    for package in &workspace.packages {
        let wanted =
            |name: &&str| options.names.is_empty() || options.names.iter().any(|n| n == name);
        let Some(name) = package.plugin().filter(wanted) else {
            continue;
        };
        let component = build(package, &workspace.target_directory.join("wasm"))?;
        let path = folder.join(format!("{name}.wasm"));
        let is_current = fs::read(&path).is_ok_and(|old| old == component);
        let state = match (is_current, options.check) {
            (true, _) => "up to date",
            (false, true) => {
                stale.push(name);
                "STALE"
            }
            (false, false) => {
                fs::write(&path, &component)
                    .with_context(|| format!("writing {}", path.display()))?;
                "written"
            }
        };
        println!(
            "{name:<20} {:>5} KiB  {state}",
            component.len().div_ceil(1024)
        );
    }
    ensure!(
        stale.is_empty(),
        "stale: {}; run `cargo xtask plugins` and commit",
        stale.join(", ")
    );
    check_orphans(&folder, &known)
}

fn check_orphans(folder: &Path, known: &[&str]) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".wasm"));
        let has_source = name.is_none_or(|name| known.contains(&name));
        ensure!(
            has_source,
            "{} has no crate in plugins/builtin; delete it",
            path.display()
        );
    }
    Ok(())
}

fn check_compiler() -> Result<()> {
    let version = output(Command::new(tool("rustc")).arg("--version"))?;
    ensure!(
        version.split(' ').nth(1) == Some(RUST_VERSION),
        "the components are built with Rust {RUST_VERSION} and its {TARGET} target, but this is {}; \
         set EBBTIDE_TOOLS to a folder whose bin/ holds that toolchain",
        version.trim()
    );
    Ok(())
}

fn build(package: &Package, target_dir: &Path) -> Result<Vec<u8>> {
    let stack_kib = package.metadata["plugin"]["stack-kib"]
        .as_u64()
        .unwrap_or(DEFAULT_STACK_KIB);
    output(
        cargo()
            .args([
                "rustc",
                "--quiet",
                "--profile=plugin",
                "--crate-type=cdylib",
            ])
            .args(["--target", TARGET, "--package", &package.name])
            .arg("--target-dir")
            .arg(target_dir)
            .args([
                "--",
                &format!("-Clink-arg=-zstack-size={}", stack_kib * 1024),
            ])
            .env("CARGO_ENCODED_RUSTFLAGS", path_remappings().join("\x1f")),
    )?;
    let file = format!("{}.wasm", package.name.replace('-', "_"));
    let module = fs::read(target_dir.join(TARGET).join("plugin").join(file))?;
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|encoder| encoder.encode())
        .with_context(|| format!("wrapping {}", package.name))
}

/// Panic locations would otherwise name this machine's folders.
fn path_remappings() -> Vec<String> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home
        .or_else(|| Some(env::home_dir()?.join(".cargo")))
        .unwrap_or_default();
    let registries = fs::read_dir(home.join("registry/src"))
        .into_iter()
        .flatten()
        .flatten();
    let mut folders: Vec<PathBuf> = registries.map(|entry| entry.path()).collect();
    folders.sort();
    folders.push(root());
    folders
        .iter()
        .map(|folder| format!("--remap-path-prefix={}=", folder.display()))
        .collect()
}

/// Cargo, deaf to the environment's build settings, which could change the bytes.
fn cargo() -> Command {
    let is_build_setting = |name: &str| {
        let for_access = [
            "CARGO_HOME",
            "CARGO_HTTP",
            "CARGO_NET",
            "CARGO_REGISTR",
            "CARGO_TARGET_DIR",
        ];
        let is_ours =
            name.starts_with("CARGO_") || name.starts_with("RUSTC") || name == "RUSTFLAGS";
        is_ours && !for_access.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut command = Command::new(tool("cargo"));
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(is_build_setting) {
            command.env_remove(name);
        }
    }
    command.current_dir(root()).env("RUSTC", tool("rustc"));
    command
}
