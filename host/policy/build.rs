//! Embeds every component in `plugins/components`.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const FOLDER: &str = "../../plugins/components";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut names = Vec::new();
    for entry in fs::read_dir(FOLDER)? {
        let file = entry?.file_name();
        names.extend(
            file.to_string_lossy()
                .strip_suffix(".wasm")
                .map(str::to_owned),
        );
    }
    names.sort();

    let mut table = String::from("&[\n");
    for name in names {
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/{FOLDER}/{name}.wasm")"#);
        writeln!(table, "({name:?}, include_bytes!({path})),")?;
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("builtins.rs"),
        table + "]",
    )?)
}
