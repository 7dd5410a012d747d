//! The policy file: its format, and what can be checked without fetching anything.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use ebbtide_model::keys::POLICY_CONFIG_MAP;
use ebbtide_model::plan::HOST;
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::sandbox::hex;
use crate::{Error, Result, builtin, limits, refuse, suggest};

const API_VERSION: &str = "ebbtide.io/v1";
const KIND: &str = "Policy";

/// Which plugins decide Ebbtide's scale-down.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "Ebbtide policy")]
pub struct PolicyFile {
    #[schemars(extend("const" = API_VERSION))]
    api_version: String,
    #[schemars(extend("const" = KIND))]
    kind: String,
    /// Default plugins to drop.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(extend("items" = {"enum": builtin::DEFAULTS}))]
    pub disable: Vec<String>,
    /// Added after the defaults. An entry with a default's name replaces it.
    #[serde(default, deserialize_with = "or_empty")]
    pub plugins: Vec<PluginEntry>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginEntry {
    /// Appears in reasons, logs and metrics.
    #[schemars(pattern(r"^[A-Za-z0-9._-]{1,63}$"))]
    pub name: String,
    /// builtin:NAME, configmap:[MAP/]KEY, file:PATH or oci://REF. By default, the built-in plugin of this name.
    #[schemars(
        with = "Option<String>",
        pattern(r"^(builtin:|configmap:|file:|oci://).+")
    )]
    pub source: Option<Source>,
    /// The digest that `ebbtide plugin inspect` shows. Required for an OCI tag.
    #[schemars(pattern(r"^(sha256:)?[0-9a-fA-F]{64}$"))]
    pub sha256: Option<String>,
    #[serde(default)]
    pub mode: Mode,
    /// Handed to the plugin, which checks them when the policy is loaded.
    #[serde(default, deserialize_with = "or_empty")]
    pub settings: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Its answers count.
    #[default]
    Enforce,
    /// It changes nothing, and reports where it would have differed.
    Shadow,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Source {
    Builtin(String),
    ConfigMap { map: String, key: String },
    File(PathBuf),
    Oci(oci_client::Reference),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    api_version: Option<String>,
    kind: Option<String>,
}

impl PolicyFile {
    /// YAML or JSON, in UTF-8 or UTF-16.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = decode(bytes)?;
        if let Some(Header {
            api_version: Some(version),
            kind: Some(kind),
        }) = from_yaml(&text)?
        {
            // Another kind of document would otherwise be refused for some key of its own.
            if version != API_VERSION || kind != KIND {
                refuse!(
                    "this is a {kind} of {version}; expected `apiVersion: {API_VERSION}` and `kind: {KIND}`"
                );
            }
        }
        let Some(file) = from_yaml::<Option<Self>>(&text)? else {
            refuse!(
                "it is empty; a policy starts with `apiVersion: {API_VERSION}` and `kind: {KIND}`"
            );
        };
        file.check()?;
        Ok(file)
    }

    pub fn json_schema() -> Value {
        schemars::schema_for!(Self).to_value()
    }

    fn check(&self) -> Result<()> {
        if let Some(name) = self
            .disable
            .iter()
            .find(|name| !builtin::DEFAULTS.contains(&name.as_str()))
        {
            refuse!(
                "disable: `{name}` is not a default plugin; {}",
                suggest::hint(name, builtin::DEFAULTS)
            );
        }
        if self.plugins.len() > limits::PLUGINS {
            refuse!(
                "plugins: there are more than the limit of {}",
                limits::PLUGINS
            );
        }
        for (at, entry) in self.plugins.iter().enumerate() {
            if self.plugins[..at]
                .iter()
                .any(|earlier| earlier.name == entry.name)
            {
                refuse!("plugins[{at}]: the name `{}` is already taken", entry.name);
            }
            entry
                .check()
                .map_err(|error| error.within(format_args!("plugins[{at}]")))?;
        }
        Ok(())
    }
}

impl PluginEntry {
    pub fn source(&self) -> Source {
        self.source
            .clone()
            .unwrap_or_else(|| Source::Builtin(self.name.clone()))
    }

    /// `sha256` in the form of [`crate::Component::digest`].
    pub fn digest(&self) -> Option<String> {
        Some(format!(
            "sha256:{}",
            hex(self.sha256.as_ref()?).to_ascii_lowercase()
        ))
    }

    fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=63).contains(&self.name.len())
            || !self.name.chars().all(is_plain)
            || self.name == HOST
        {
            refuse!(
                "name: `{}` will not do; use up to 63 letters, digits, `-`, `_` and `.`, and not `{HOST}`",
                self.name
            );
        }
        match (self.sha256.as_deref().map(hex), &self.source) {
            (Some(hex), _) if hex.len() != 64 || !hex.bytes().all(|b| b.is_ascii_hexdigit()) => {
                refuse!(
                    "sha256: expected 64 hexadecimal digits, as `ebbtide plugin inspect` shows them"
                )
            }
            (None, Some(Source::Oci(reference))) if reference.digest().is_none() => {
                refuse!(
                    "source: a tag can be moved; add `sha256`, or end the reference with @sha256:…"
                )
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(
            match text.split_once(':').filter(|(_, rest)| !rest.is_empty()) {
                Some(("builtin", name)) => Self::Builtin(name.into()),
                Some(("configmap", path)) => {
                    let (map, key) = path.split_once('/').unwrap_or((POLICY_CONFIG_MAP, path));
                    Self::ConfigMap {
                        map: map.into(),
                        key: key.into(),
                    }
                }
                Some(("file", path)) => Self::File(path.strip_prefix("//").unwrap_or(path).into()),
                Some(("oci", reference)) if reference.starts_with("//") => {
                    match reference[2..].parse() {
                        Ok(reference) => Self::Oci(reference),
                        Err(cause) => refuse!("`{text}` is not an OCI reference: {cause}"),
                    }
                }
                _ => refuse!(
                    "`{text}` is not a source; use builtin:NAME, configmap:[MAP/]KEY, file:PATH or oci://REF"
                ),
            },
        )
    }
}

impl TryFrom<String> for Source {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "builtin:{name}"),
            Self::ConfigMap { map, key } => write!(f, "configmap:{map}/{key}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}

/// A key whose items are all commented out is null.
fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() > limits::POLICY_FILE_BYTES {
        refuse!(
            "it is larger than the limit of {} bytes",
            limits::POLICY_FILE_BYTES
        );
    }
    let mut text = String::new();
    let mut reader = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    if reader.read_to_string(&mut text).is_err() || text.contains('\0') {
        refuse!("it is not text in UTF-8, nor in UTF-16 with a byte order mark; save it as UTF-8");
    }
    Ok(text)
}

fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    // Settings have no types here, so `no` and `on` must stay the words they are.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match &error {
        serde_saphyr::Error::SerdeUnknownField {
            field,
            expected,
            location,
        } => {
            let hint = suggest::hint(field, expected.iter().copied());
            Error::new(format!(
                "line {}: unknown key `{field}`; {hint}",
                location.line()
            ))
        }
        _ => Error::new(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)),
    })
}
