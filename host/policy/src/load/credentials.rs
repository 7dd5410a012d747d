//! Pull credentials, in the format of Docker's `config.json` and of Kubernetes pull secrets.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

use crate::{Error, Result, refuse};

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerConfig {
    auths: BTreeMap<String, Login>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    /// `user:password`, in Base64.
    auth: String,
    username: String,
    password: String,
}

pub fn default_path() -> Option<PathBuf> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    Some(
        folder
            .or_else(|| Some(env::home_dir()?.join(".docker")))?
            .join("config.json"),
    )
}

/// The file is read for every pull, since its tokens may be rotated.
pub fn find(path: Option<&Path>, registry: &str) -> Result<RegistryAuth> {
    let Some(path) = path else {
        return Ok(RegistryAuth::Anonymous);
    };
    let found = match fs::read(path) {
        Ok(json) => login(&json, registry),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(RegistryAuth::Anonymous),
        Err(error) => Err(Error::new(error)),
    };
    found.map_err(|error| error.within(path.display()))
}

fn login(json: &[u8], registry: &str) -> Result<RegistryAuth> {
    // The parser's own message could quote a secret.
    let config: DockerConfig =
        match serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json)) {
            Ok(config) => config,
            Err(error) => refuse!("line {} is not valid in a Docker config.json", error.line()),
        };
    let entry = config
        .auths
        .into_iter()
        .find(|(key, _)| host(key) == host(registry));
    let login = entry.map(|(_, login)| login).unwrap_or_default();
    if !login.username.is_empty() {
        return Ok(RegistryAuth::Basic(login.username, login.password));
    }
    if login.auth.is_empty() {
        return Ok(RegistryAuth::Anonymous);
    }
    let decoded = STANDARD
        .decode(login.auth.trim())
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    match decoded.as_deref().and_then(|pair| pair.split_once(':')) {
        Some((user, password)) => Ok(RegistryAuth::Basic(user.into(), password.into())),
        None => refuse!("`auth` for {registry} is not user:password in Base64"),
    }
}

/// Keys may be URLs, and Docker Hub has two names.
fn host(key: &str) -> &str {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    match rest.split('/').next().unwrap_or(rest) {
        "index.docker.io" => "docker.io",
        host => host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let json = br#"{"auths": {
            "https://a.example/v1/": {"auth": "bWU6cDpx"},
            "b.example:5000": {"username": "you", "password": "r"}}}"#;
        let basic =
            |user: &str, password: &str| Ok(RegistryAuth::Basic(user.into(), password.into()));
        assert_eq!(login(json, "a.example"), basic("me", "p:q"));
        assert_eq!(login(json, "b.example:5000"), basic("you", "r"));
        assert_eq!(login(json, "b.example"), Ok(RegistryAuth::Anonymous));
    }

    #[test]
    fn errors_quote_no_secret() {
        let error = login(br#"{"auths": {"a.example": "hunter2"}}"#, "a.example").unwrap_err();
        assert_eq!(
            error.to_string(),
            "line 1 is not valid in a Docker config.json"
        );
    }
}
