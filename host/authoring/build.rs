//! Gathers the files that `plugin new` writes, so that the binary needs no checkout.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;

/// Folders of this repository, and their names among the embedded files.
const FOLDERS: [(&str, &str); 6] = [
    ("templates", "templates"),
    ("../../wit", "sdk/wit"),
    // Two levels down, since that is where it looks for the WIT.
    ("../../plugins/sdk/src", "sdk/rust/ebbtide-sdk/src"),
    ("templates/rust/sdk.toml", "sdk/rust/ebbtide-sdk/Cargo.toml"),
    ("../../plugins/sdk-go", "sdk/go"),
    ("../../plugins/sdk-python", "sdk/python"),
];

type Embedded = Vec<(String, String)>;

fn main() -> Result<()> {
    let mut files = go_bindings()?;
    for (folder, name) in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        gather(Path::new(folder), name, &mut files)?;
    }
    files.sort();
    let mut table = String::from("&[\n");
    for file in files {
        writeln!(table, "{file:?},")?;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    Ok(fs::write(out.join("embedded.rs"), table + "]")?)
}

fn gather(path: &Path, name: &str, files: &mut Embedded) -> Result<()> {
    if path.is_file() {
        let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
        files.push((name.into(), text));
        return Ok(());
    }
    for entry in fs::read_dir(path).with_context(|| path.display().to_string())? {
        let child = entry?.file_name().to_string_lossy().into_owned();
        if !child.starts_with('.') && child != "__pycache__" {
            gather(&path.join(&child), &format!("{name}/{child}"), files)?;
        }
    }
    Ok(())
}

/// Pointed at the SDK's own support packages, so that a Go plugin downloads nothing.
fn go_bindings() -> Result<Embedded> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir("../../wit")?;
    let world = resolve.select_world(&[package], Some("all-roles"))?;
    let options = wit_bindgen_go::Opts {
        format: wit_bindgen_go::Format::False,
        pkg_name: Some("ebbtide/internal/wit".into()),
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    let adapt = |(name, bytes)| {
        let text = String::from_utf8_lossy(bytes);
        let mut text = text.replace("go.bytecodealliance.org/pkg/wit/", "ebbtide/internal/abi/");
        for interface in ["plugin", "drainability", "selection", "soft_taint"] {
            let package = format!("export_ebbtide_policy_{interface}");
            let import = format!(r#"{package} "ebbtide/internal/guest""#);
            text = text.replace(&format!(r#""ebbtide/internal/wit/{package}""#), &import);
        }
        (format!("sdk/go/internal/wit/{name}"), text)
    };
    Ok(files.iter().map(adapt).collect())
}
