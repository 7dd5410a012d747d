//! From the paths a user gave to the files to read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Error, Fault};

const STANDARD_INPUT: &str = "-";

pub struct Source {
    path: PathBuf,
    pub name: String,
    /// Unknown for a pipe.
    pub bytes: Option<u64>,
}

impl Source {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            name: name(path),
            bytes: None,
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        if self.path == Path::new(STANDARD_INPUT) {
            return Ok(Box::new(io::stdin().lock()));
        }
        Ok(Box::new(File::open(&self.path)?))
    }
}

pub fn name(path: &Path) -> String {
    match path == Path::new(STANDARD_INPUT) {
        true => "standard input".to_owned(),
        false => path.display().to_string(),
    }
}

/// Each file once, in the order given, and by name within a folder.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let mut walk = Walk::default();
    for path in paths {
        let is_new = !walk.seen.contains(&identity(path));
        let before = walk.sources.len() + walk.repeats;
        walk.visit(path)?;
        if is_new && walk.sources.len() + walk.repeats == before {
            let fault = Fault::new("the folder has no .json, .yaml or .yml files");
            return Err(fault.in_file(&name(path)));
        }
    }
    Ok(walk.sources)
}

#[derive(Default)]
struct Walk {
    sources: Vec<Source>,
    /// Also what ends a loop of symbolic links.
    seen: BTreeSet<PathBuf>,
    repeats: usize,
}

impl Walk {
    fn visit(&mut self, path: &Path) -> Result<(), Error> {
        let failed = |error: io::Error| Fault::from(error).in_file(&name(path));
        if !self.seen.insert(identity(path)) {
            self.repeats += 1;
            return Ok(());
        }
        let mut source = Source::new(path);
        if path != Path::new(STANDARD_INPUT) {
            let metadata = fs::metadata(path).map_err(failed)?;
            if metadata.is_dir() {
                let children = children(path).map_err(failed)?;
                return children.iter().try_for_each(|child| self.visit(child));
            }
            source.bytes = metadata.is_file().then_some(metadata.len());
        }
        self.sources.push(source);
        Ok(())
    }
}

fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_data = matches!(extension.to_str(), Some("json" | "yaml" | "yml"));
        if !is_hidden && (is_data || path.is_dir()) {
            children.push(path);
        }
    }
    children.sort();
    Ok(children)
}
