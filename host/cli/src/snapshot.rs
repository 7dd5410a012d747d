//! `snapshot`.

use std::io::{self, BufWriter};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ebbtide_flags::Options;
use tempfile::NamedTempFile;

use crate::args::SnapshotArgs;
use crate::output;
use crate::sources::Live;

pub async fn snapshot(args: &SnapshotArgs, options: &Options) -> Result<ExitCode> {
    let live = Live::connect(options).await?;
    let documents = live.inventory().await?.to_documents();
    let warnings = match args.file.as_deref().filter(|file| *file != "-") {
        None => {
            let mut out = BufWriter::new(io::stdout());
            live.cluster.export(&documents, &mut out).await?
        }
        Some(path) => {
            let unwritable = || format!("cannot write {}", path.display());
            let mut file = draft_of(path).with_context(unwritable)?;
            let warnings = (live
                .cluster
                .export(&documents, &mut BufWriter::new(&mut file)))
            .await?;
            file.persist(path).with_context(unwritable)?;
            warnings
        }
    };
    warnings.iter().for_each(|warning| output::warning(warning));
    if live.account.is_none() {
        output::warning("no groups were saved: pass --nodes or --node-group-auto-discovery");
    }
    Ok(ExitCode::SUCCESS)
}

/// A file that can replace `path` at once, so that a failure leaves an older snapshot whole.
fn draft_of(path: &Path) -> Result<NamedTempFile> {
    ensure!(!path.exists() || path.is_file(), "it is not a regular file");
    Ok(NamedTempFile::new_in(path.parent().unwrap_or(path))?)
}
