//! `plugin build`: runs the language's toolchain and makes a component free of WASI.

mod go;
mod python;
mod rust;
mod segments;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::embedded;
use crate::project::{self, Language, Project};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    project: PathBuf,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let project = Project::open(&args.project)?;
    let sdk = project.folder.join(project::SDK);
    if !sdk.exists() {
        embedded::create(&sdk, |staged| project::vendor(project.language, staged))?;
    }
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("plugin.wasm");
    let component = match project.language {
        Language::Rust => rust::build(&project),
        Language::Go => go::build(&project, &output),
        Language::Python => python::build(&project, &output),
    }?;

    // A running controller may be watching the file, and must never see half of it.
    let path = project.component();
    let partial = path.with_extension("wasm.partial");
    fs::write(&partial, &component)
        .and_then(|()| fs::rename(&partial, &path))
        .with_context(|| format!("cannot write {}", path.display()))?;
    let shown = path.strip_prefix(".").unwrap_or(&path).display();
    Ok(writeln!(
        out,
        "Built {shown} ({})",
        crate::size(component.len() as u64)
    )?)
}

/// A program in the project's folder, from `$EBBTIDE_TOOLS/bin` or else `PATH`.
fn tool(program: &str, project: &Project) -> Command {
    let mut command = Command::new(program);
    if let Some(tools) =
        env::var_os("EBBTIDE_TOOLS").and_then(|tools| std::path::absolute(tools).ok())
    {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [tools.join("bin")]
            .into_iter()
            .chain(env::split_paths(&inherited));
        command.envs(env::join_paths(folders).map(|path| ("PATH", path)));
    }
    command
        .current_dir(&project.folder)
        .stderr(Stdio::inherit());
    command
}

/// Its standard output. Its own messages go straight to the terminal.
fn finish(command: &mut Command, how_to_install: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{program} is not on the PATH; {how_to_install}")
        }
        output => output.with_context(|| format!("cannot run {program}"))?,
    };
    ensure!(
        output.status.success(),
        "{program} failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
