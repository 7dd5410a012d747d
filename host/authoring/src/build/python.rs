//! componentize-py snapshots an initialised interpreter, with WASI replaced by traps.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{finish, tool};
use crate::project::Project;

pub fn build(project: &Project, output: &Path) -> Result<Vec<u8>> {
    finish(
        tool("componentize-py", project)
            .args(["--quiet", "--wit-path=sdk/wit"])
            .args(project.worlds().map(|world| format!("--world={world}")))
            .args([
                "componentize",
                "--stub-wasi",
                "--python-path=.",
                "--python-path=sdk/python",
            ])
            .args(["ebbtide_component", "--output"])
            .arg(output),
        "run `pip install 'componentize-py==0.25.*'`",
    )?;
    Ok(fs::read(output)?)
}
