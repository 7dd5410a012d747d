//! Reads saved `kubectl get -o json|yaml` output from files, folders and standard input.

mod assumptions;
mod collector;
mod files;
mod format;
mod json;
mod yaml;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ebbtide_model::ClusterState;
use serde_json::Value;

use self::collector::Collector;
use self::files::Source;
use self::format::Format;
use crate::object::brief;

/// The most that one object, or one document of the AWS CLI, may take. Lists are unlimited.
pub const MAX_OBJECT_BYTES: usize = 32 << 20;
/// YAML is held in memory a document at a time, where JSON is streamed.
pub const MAX_YAML_BYTES: u64 = 256 << 20;
/// How deeply arrays and objects may nest.
pub const MAX_DEPTH: usize = 64;

/// The key of the document in which a snapshot says what it lacks.
pub(crate) const SNAPSHOT_WARNINGS: &str = "ebbtideSnapshotWarnings";

pub struct Options<'a> {
    /// The autoscaler's namespace: other namespaces' ConfigMaps are skipped.
    pub namespace: &'a str,
    /// Told the number of bytes just read, which add up to [`total_bytes`].
    pub progress: &'a dyn Fn(u64),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            namespace: "kube-system",
            progress: &|_| {},
        }
    }
}

#[derive(Debug)]
pub struct Dump {
    pub cluster: ClusterState,
    /// Whatever is not a Kubernetes object, such as the AWS CLI's output.
    pub documents: Vec<Document>,
    /// What had to be assumed.
    pub warnings: Vec<String>,
}

/// A top-level JSON object, or an element of a top-level array.
#[derive(Debug)]
pub struct Document {
    pub file: String,
    pub value: Value,
}

#[derive(Debug)]
pub struct Error {
    pub file: String,
    pub line: Option<u64>,
    /// Names the object and the field, where there is one.
    pub cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}: line {line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// An [`Error`] that does not know its file yet.
struct Fault {
    line: Option<u64>,
    cause: String,
}

impl Fault {
    fn new(cause: impl Into<String>) -> Self {
        let (line, cause) = (None, cause.into());
        Self { line, cause }
    }

    fn at(line: u64, cause: impl Into<String>) -> Self {
        let (line, cause) = (Some(line), cause.into());
        Self { line, cause }
    }

    fn too_deep(line: u64) -> Self {
        Self::at(line, format!("nested deeper than the limit of {MAX_DEPTH}"))
    }

    fn too_large(line: u64) -> Self {
        let limit = MAX_OBJECT_BYTES >> 20;
        Self::at(
            line,
            format!("one object is larger than the limit of {limit} MiB"),
        )
    }

    fn in_file(self, file: &str) -> Error {
        Error {
            file: brief(file),
            line: self.line,
            cause: self.cause,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// Reads every path: a file, a folder of `.json`, `.yaml` and `.yml` files, or `-`.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Dump, Error> {
    let mut collector = Collector::new(options.namespace);
    for source in files::expand(paths)? {
        let opened = source.open().map_err(Fault::from);
        opened
            .and_then(|reader| read_one(&source, reader, &mut collector, options))
            .map_err(|fault| fault.in_file(&source.name))?;
    }
    let names: Vec<_> = paths.iter().map(|path| files::name(path)).collect();
    (collector.finish()).map_err(|fault| fault.in_file(&names.join(", ")))
}

/// As [`read`], for one input that is not a file. `name` stands for it in messages.
pub fn read_from(name: &str, reader: impl Read, options: &Options) -> Result<Dump, Error> {
    let mut collector = Collector::new(options.namespace);
    read_one(
        &Source::new(Path::new(name)),
        reader,
        &mut collector,
        options,
    )
    .and_then(|()| collector.finish())
    .map_err(|fault| fault.in_file(name))
}

/// How much [`read`] will read, unless a pipe or an error makes that unknown.
pub fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    files::expand(paths).ok()?.iter().map(|s| s.bytes).sum()
}

fn read_one(
    source: &Source,
    reader: impl Read,
    collector: &mut Collector,
    options: &Options,
) -> Result<(), Fault> {
    let progress = options.progress;
    let mut text = crate::text::decoded(Counted { reader, progress })?;
    let mut head = Vec::new();
    (text.by_ref().take(format::HEAD_BYTES)).read_to_end(&mut head)?;
    let format = format::recognise(&head)?;
    let mut text = head.as_slice().chain(text);
    collector.begin_file(&source.name, format);
    match format {
        Format::Json => json::read(&mut text, collector),
        Format::Yaml => yaml::read(&mut text, source.bytes, collector),
    }
}

struct Counted<'a, R> {
    reader: R,
    progress: &'a dyn Fn(u64),
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        (self.progress)(count as u64);
        Ok(count)
    }
}
