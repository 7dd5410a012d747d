//! Works out what each object in a file is, and keeps those that matter.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use ebbtide_model::Name;
use ebbtide_model::text::counted;
use serde_json::Value;
use tempfile::SpooledTempFile;

use super::format::{Format, SAVE_AGAIN};
use super::{Document, Dump, Fault, SNAPSHOT_WARNINGS, assumptions};
use crate::intern::Interner;
use crate::kind::Kind;
use crate::object::{self, Decoded, Object, ObjectError, brief, json_cause};
use crate::store::Store;

const SPOOL_MEMORY_BYTES: usize = 8 << 20;

/// One object's JSON, and the line it starts on.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub line: u64,
    pub json: &'a str,
}

/// What has been read so far of an object that may turn out to be a list.
#[derive(Default)]
pub struct List {
    pub api_version: Name,
    pub kind: Name,
    pub has_items: bool,
    /// Items without a kind, which wait here until the list has told its own.
    waiting: Option<SpooledTempFile>,
}

impl List {
    /// `Pod` for a `PodList`.
    fn item_kind(&self) -> Option<&str> {
        let kind = self.kind.strip_suffix("List");
        kind.filter(|kind| !kind.is_empty())
    }

    fn hold(&mut self, found: Found) -> io::Result<()> {
        let spool = || SpooledTempFile::new(SPOOL_MEMORY_BYTES);
        let file = self.waiting.get_or_insert_with(spool);
        file.write_all(&found.line.to_le_bytes())?;
        file.write_all(&(found.json.len() as u64).to_le_bytes())?;
        file.write_all(found.json.as_bytes())
    }
}

fn next_held(file: &mut impl BufRead) -> io::Result<Option<(u64, String)>> {
    if file.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut line, mut length, mut json) = ([0; 8], [0; 8], String::new());
    file.read_exact(&mut line)?;
    file.read_exact(&mut length)?;
    (file.take(u64::from_le_bytes(length))).read_to_string(&mut json)?;
    Ok(Some((u64::from_le_bytes(line), json)))
}

pub struct Collector<'a> {
    namespace: &'a str,
    file: String,
    format: Format,
    store: Store,
    interner: Interner,
    documents: Vec<Document>,
    warnings: Vec<String>,
    /// Objects that came twice, and differed: how many, and the first.
    conflicts: Option<(u64, String)>,
}

impl<'a> Collector<'a> {
    pub fn new(namespace: &'a str) -> Self {
        Self {
            namespace,
            file: String::new(),
            format: Format::Json,
            store: Store::default(),
            interner: Interner::default(),
            documents: Vec::new(),
            warnings: Vec::new(),
            conflicts: None,
        }
    }

    pub fn begin_file(&mut self, name: &str, format: Format) {
        self.file = brief(name);
        self.format = format;
    }

    /// Takes an object once it has ended. Its items, if it has any, have come before it.
    pub fn accept(
        &mut self,
        found: Found,
        own: List,
        parent: Option<&mut List>,
    ) -> Result<(), Fault> {
        if own.has_items || own.kind.ends_with("List") {
            return self.end_list(own);
        }
        if !own.kind.is_empty() {
            return self.object(found, &own.api_version, &own.kind);
        }
        match parent {
            None => self.document(found),
            Some(list) if list.kind.is_empty() => list
                .hold(found)
                .map_err(|error| Fault::new(format!("cannot write to a temporary file: {error}"))),
            Some(list) => self.item(found, list),
        }
    }

    fn end_list(&mut self, mut list: List) -> Result<(), Fault> {
        let kind = list.item_kind();
        if let Some(kind) = kind.and_then(|kind| Kind::find(&list.api_version, kind)) {
            // Even with no items it says something: there are none.
            self.store.table_mut(kind);
        }
        if let Some(mut file) = list.waiting.take() {
            file.rewind()?;
            let mut file = BufReader::new(file);
            while let Some((line, json)) = next_held(&mut file)? {
                self.item(Found { line, json: &json }, &list)?;
            }
        }
        Ok(())
    }

    fn item(&mut self, found: Found, list: &List) -> Result<(), Fault> {
        match list.item_kind() {
            Some(kind) => self.object(found, &list.api_version, kind),
            None => Err(without_kind(found)),
        }
    }

    fn document(&mut self, found: Found) -> Result<(), Fault> {
        let value: Value = serde_json::from_str(found.json)
            .map_err(|error| Fault::at(found.line, brief(&json_cause(&error))))?;
        if value["metadata"].get("name").is_some() || value["apiVersion"] == "v1" {
            return Err(without_kind(found));
        }
        let file = self.file.clone();
        if let Some(stored) = value[SNAPSHOT_WARNINGS].as_array() {
            let repeat = |warning| format!("The snapshot {file} {}.", brief(warning));
            (self.warnings).extend(stored.iter().filter_map(Value::as_str).map(repeat));
            return Ok(());
        }
        self.documents.push(Document { file, value });
        Ok(())
    }

    fn object(&mut self, found: Found, api_version: &str, kind: &str) -> Result<(), Fault> {
        let Some(kind) = Kind::find(api_version, kind) else {
            return refuse_server_replies(found, api_version, kind);
        };
        let decoded = object::decode(kind, found.json, &mut self.interner);
        let Decoded { key, object, .. } = decoded.map_err(|error| {
            let lines_in = match self.format {
                Format::Json => error.lines_in,
                Format::Yaml => 0,
            };
            Fault::at(found.line + lines_in, error.to_string())
        })?;
        if kind == Kind::ConfigMap && key.0 != self.namespace {
            return Ok(());
        }
        let earlier = self.store.table_mut(kind).insert(key, object.clone());
        if earlier.is_some_and(|earlier| differ(&earlier, &object)) {
            let name = || ObjectError::new(kind.name(), found.json, "", "").object;
            self.conflicts.get_or_insert_with(|| (0, name())).0 += 1;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Dump, Fault> {
        let mut warnings = self.warnings;
        if let Some((count, first)) = &self.conflicts {
            let objects = counted(*count, "object");
            warnings.push(format!(
                "{objects} came more than once with different contents, first {first}: \
                 the copy read last counts."
            ));
        }
        let mut cluster = self.store.snapshot();
        assumptions::require_nodes(&cluster, !self.documents.is_empty())?;
        warnings.extend(assumptions::settle_budgets(&self.store, &mut cluster));
        warnings.extend(assumptions::about_gaps(&cluster));
        Ok(Dump {
            cluster,
            documents: self.documents,
            warnings,
        })
    }
}

/// Heartbeats change a Node's version and nothing else.
fn differ(earlier: &Object, later: &Object) -> bool {
    match (earlier, later) {
        (Object::Node(earlier), Object::Node(later)) => {
            let mut earlier = (**earlier).clone();
            earlier.version = later.version.clone();
            earlier != **later
        }
        _ => earlier != later,
    }
}

/// To skip it could make a node look empty.
fn without_kind(found: Found) -> Fault {
    let error = ObjectError::new("object", found.json, "kind", "it is missing");
    Fault::at(found.line, format!("{error}; {SAVE_AGAIN}"))
}

/// Other kinds do not matter, but these stand where the objects asked for should be.
fn refuse_server_replies(found: Found, api_version: &str, kind: &str) -> Result<(), Fault> {
    let cause = match (api_version, kind) {
        ("meta.k8s.io/v1", "Table") => "this is a table, not the objects".to_owned(),
        ("v1", "Status") => {
            let status: Value = serde_json::from_str(found.json).unwrap_or_default();
            let message = brief(status["message"].as_str().unwrap_or_default());
            format!("this is an error from the API server ({message})")
        }
        _ => return Ok(()),
    };
    Err(Fault::at(found.line, format!("{cause}; {SAVE_AGAIN}")))
}
