//! `plugin new`: a project made of four layers of templates, and a copy of the SDK.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::embedded;
use crate::project::{self, Language, Role, word};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to create; its last part names the plugin
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// The question that the plugin answers
    #[arg(long, default_value = "drainability")]
    role: Role,
    /// The language to write it in
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let Args { folder, role, lang } = args;
    let name = folder
        .file_name()
        .unwrap_or(folder.as_os_str())
        .to_string_lossy();
    project::check_name(&name)?;
    let is_empty = folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_empty || !folder.exists(),
        "{} already exists; choose another name",
        folder.display()
    );

    let (role, language) = (word(role), word(lang));
    let layers = [
        "common/any".into(),
        format!("common/{role}"),
        format!("{language}/any"),
        format!("{language}/{role}"),
    ];
    embedded::create(folder, |staged| {
        for layer in layers {
            for (path, text) in embedded::under(&format!("templates/{layer}")) {
                let text = text.replace("__NAME__", &name).replace("__ROLE__", &role);
                embedded::write(&staged.join(real_name(path)), &text)?;
            }
        }
        project::vendor(*lang, &staged.join(project::SDK))
    })?;

    let (source, unit_tests) = match lang {
        Language::Rust => ("src/lib.rs", "cargo test"),
        Language::Go => ("plugin.go", "go test"),
        Language::Python => ("plugin.py", "PYTHONPATH=sdk/python python3 -m unittest"),
    };
    let folder = folder.display();
    Ok(write!(
        out,
        "Created {folder}, a {role} plugin. Its rule is in {source}. Next:\n\n  \
         cd {folder}\n  \
         {unit_tests}\n  \
         ebbtide plugin build\n  \
         ebbtide plugin test\n  \
         ebbtide plan cluster.yaml --policy policy.yaml --diff\n"
    )?)
}

/// Under their real names, Cargo and Git would heed these files in this repository.
fn real_name(template: &str) -> &str {
    match template {
        "gitignore" => ".gitignore",
        _ => template.trim_end_matches(".template"),
    }
}
