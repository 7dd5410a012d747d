//! What can be refused from the bytes alone, before any time goes into compiling them.

use wasmparser::{BinaryReaderError, FunctionBody, Parser, Payload};

use super::Role;
use crate::limits::{self, MIB};
use crate::{Error, Result, refuse};

const PACKAGE: &str = "ebbtide:policy/";
/// Interfaces match along this version track.
const TRACK: &str = "0.1";

#[derive(Debug, Default)]
pub struct Outline {
    pub imports: Vec<String>,
    pub roles: Vec<Role>,
    /// The version of `ebbtide:policy` that it was built against.
    pub api_version: String,
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > limits::COMPONENT_BYTES as u64 {
        refuse!(
            "the component is larger than the limit of {} MiB",
            limits::COMPONENT_BYTES / MIB
        );
    }
    Ok(())
}

pub fn outline(bytes: &[u8]) -> Result<Outline> {
    check_size(bytes.len() as u64)?;
    if Parser::is_core_wasm(bytes) {
        refuse!(
            "this is a core WebAssembly module, not a component; `ebbtide plugin build` makes one"
        );
    }
    if !Parser::is_component(bytes) {
        refuse!("this is not a WebAssembly component");
    }
    let mut outline = Outline::default();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CodeSectionEntry(body) => check_function(&body)?,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    outline
                        .imports
                        .push(import.map_err(damaged)?.name.name.into());
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    outline.note_export(export.map_err(damaged)?.name.name)?;
                }
            }
            _ => {}
        }
    }
    outline.check()?;
    outline.roles.sort();
    Ok(outline)
}

impl Outline {
    /// A hook that this host would never call is a rule silently dropped, so it is refused.
    fn note_export(&mut self, name: &str) -> Result<()> {
        if !name.starts_with(PACKAGE) {
            return Ok(());
        }
        let known = interface(name);
        let role = Role::ALL
            .into_iter()
            .find(|role| known.is_some_and(|k| k.0 == role.name()));
        match (role, known) {
            (Some(role), _) => self.roles.push(role),
            (None, Some(("plugin", version))) => self.api_version = version.into(),
            _ => refuse!(
                "it exports {name}, which this Ebbtide does not know; it speaks ebbtide:policy@{TRACK}"
            ),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_offered =
            |name: &&str| matches!(interface(name), Some(("types" | "cluster" | "log", _)));
        let imports = self.imports.iter().map(String::as_str);
        let foreign: Vec<&str> = imports.filter(|name| !is_offered(name)).take(8).collect();
        if !foreign.is_empty() {
            refuse!(
                "it imports {}, but a plugin gets only `cluster` and `log` of ebbtide:policy@{TRACK}",
                foreign.join(", ")
            );
        }
        if self.api_version.is_empty() {
            refuse!("it does not export {PACKAGE}plugin, so it is not an Ebbtide plugin");
        }
        if self.roles.is_empty() {
            refuse!("it exports no role: drainability, selection or soft-taint");
        }
        Ok(())
    }
}

/// The interface and version in `ebbtide:policy/log@0.1.0`, if it is on our track.
fn interface(name: &str) -> Option<(&str, &str)> {
    let (interface, version) = name.strip_prefix(PACKAGE)?.split_once('@')?;
    (version.rsplit_once('.')?.0 == TRACK).then_some((interface, version))
}

fn check_function(body: &FunctionBody) -> Result<()> {
    let bytes = body.as_bytes().len();
    let mut locals = 0;
    for group in body.get_locals_reader().map_err(damaged)? {
        locals += u64::from(group.map_err(damaged)?.0);
    }
    if bytes > limits::FUNCTION_BYTES
        || locals.saturating_mul(bytes as u64) > limits::FUNCTION_COMPLEXITY
    {
        refuse!(
            "a function of {bytes} bytes and {locals} locals would be too slow to compile; split it up"
        );
    }
    Ok(())
}

fn damaged(error: BinaryReaderError) -> Error {
    Error::new(error).within("the component is damaged or cut short")
}
