//! Makes a release: an archive with the binary and the manual, the chart, and their checksums.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::{output, root, tool};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const FILES: [&str; 3] = ["README.md", "ARCHITECTURE.md", "LICENSE"];
const FOLDERS: [&str; 4] = ["docs", "examples", "deploy", "wit"];

#[derive(clap::Args)]
pub struct Options {
    /// Package this binary instead of making a release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Where to write [default: dist in the checkout]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let out = options.out.clone().unwrap_or_else(|| root().join("dist"));
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    // First, so that a missing helm shows before the long build.
    let chart = package_chart(&out)?;
    let binary = options.binary.clone().map_or_else(build, Ok)?;
    let archive = package_binary(&std::path::absolute(binary)?, &out)?;

    let mut sums = String::new();
    for name in [archive, chart] {
        let digest = Sha256::digest(fs::read(out.join(&name))?);
        sums.extend(digest.iter().map(|byte| format!("{byte:02x}")));
        sums += &format!("  {name}\n");
        println!("{}", out.join(name).display());
    }
    Ok(fs::write(out.join("SHA256SUMS"), sums)?)
}

fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let messages = output(
        (Command::new(cargo).current_dir(root()))
            .args(["build", "--locked", "--release", "--package=ebbtide"])
            .arg("--message-format=json-render-diagnostics"),
    )?;
    let executable = messages.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    });
    executable.context("cargo built no executable")
}

fn package_chart(out: &Path) -> Result<String> {
    output(
        Command::new(tool("helm"))
            .args(["package", "--version", VERSION, "--app-version", VERSION])
            .arg(root().join("deploy/chart"))
            .arg("--destination")
            .arg(out),
    )?;
    Ok(format!("ebbtide-{VERSION}.tgz"))
}

fn package_binary(binary: &Path, out: &Path) -> Result<String> {
    let version = output(Command::new(binary).arg("--version"))?;
    ensure!(
        version.trim() == format!("ebbtide {VERSION}"),
        "{} is not ebbtide {VERSION}",
        binary.display()
    );
    let top = PathBuf::from(format!("ebbtide-{VERSION}-{ARCH}-{OS}"));
    let name = format!("{}.tar.gz", top.display());
    let compressed = GzEncoder::new(File::create(out.join(&name))?, Compression::default());
    let mut archive = tar::Builder::new(compressed);
    archive.mode(tar::HeaderMode::Deterministic);
    archive.append_path_with_name(binary, top.join("ebbtide"))?;
    for file in FILES {
        (archive.append_path_with_name(root().join(file), top.join(file))).context(file)?;
    }
    for folder in FOLDERS {
        (archive.append_dir_all(top.join(folder), root().join(folder))).context(folder)?;
    }
    archive.into_inner()?.finish()?;
    Ok(name)
}
