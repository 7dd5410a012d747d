//! Reading the authors' own YAML files.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const API_VERSION: &str = "ebbtide.io/v1";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header {
    api_version: String,
    kind: String,
}

/// A document of this `kind`. The error names the file.
pub fn read<T: DeserializeOwned>(path: &Path, kind: &str) -> Result<T> {
    let attempt = || {
        let text = ebbtide_kubernetes::text::read_file(path, MAX_BYTES)?;
        let header = parse::<Option<Header>>(&text)?.unwrap_or_default();
        ensure!(
            header.api_version == API_VERSION && header.kind == kind,
            "expected `apiVersion: {API_VERSION}` and `kind: {kind}`"
        );
        parse(&text)
    };
    attempt().with_context(|| path.display().to_string())
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // Settings and manifests have no types here, so `no` and `on` must stay words.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}
