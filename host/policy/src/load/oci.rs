//! Components from an OCI registry, always pinned by a digest.

use std::net::IpAddr;
use std::path::Path;
use std::thread;

use ebbtide_model::duration;
use ebbtide_model::text::truncated;
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};

use super::{compile, credentials, unzip};
use crate::{Component, Error, Result, limits, refuse};

const LAYER_TYPES: [&str; 2] = [
    "application/wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
];

/// `digest` may be that of the component or of its manifest: either pins the bytes.
pub fn pull(
    reference: &Reference,
    digest: Option<&str>,
    docker_config: Option<&Path>,
) -> Result<Component> {
    // An edit elsewhere in the policy must not depend on the registry being up.
    let mut held = reference
        .digest()
        .into_iter()
        .chain(digest)
        .map(Component::cached);
    if let Some(Some(component)) = held.next()
        && held.all(|other| other.is_some_and(|other| other.digest() == component.digest()))
    {
        return Ok(component);
    }
    let auth = credentials::find(docker_config, reference.registry())?;
    // On a thread of its own, as the caller may be inside a runtime or outside any.
    let pulling = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::new)?;
        let outcome = runtime.block_on(async {
            tokio::time::timeout(limits::PULL_TIME, download(reference, &auth)).await
        });
        outcome.unwrap_or_else(|_| {
            refuse!(
                "the pull took longer than {}",
                duration::format(limits::PULL_TIME)
            )
        })
    };
    let pulled = thread::scope(|scope| scope.spawn(pulling).join());
    let (manifest_digest, layer) =
        pulled.unwrap_or_else(|_| refuse!("the registry client crashed"))?;
    let component = compile(
        &unzip(layer)?,
        digest.filter(|digest| *digest != manifest_digest),
    )?;
    component.cache_as(manifest_digest);
    Ok(component)
}

/// The client checks the manifest against the reference, and the layer against the manifest.
async fn download(reference: &Reference, auth: &RegistryAuth) -> Result<(String, Vec<u8>)> {
    let protocol = if is_loopback(reference.registry()) {
        ClientProtocol::Http
    } else {
        ClientProtocol::Https
    };
    let config = ClientConfig {
        protocol,
        platform_resolver: None,
        ..ClientConfig::default()
    };
    let client = Client::try_from(config).map_err(explain)?;
    let (manifest, digest) = client
        .pull_image_manifest(reference, auth)
        .await
        .map_err(explain)?;
    let Some(layer) = manifest
        .layers
        .iter()
        .find(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()))
    else {
        refuse!(
            "it has no layer of type {}; is it a container image?",
            LAYER_TYPES[0]
        );
    };
    Component::check_size(layer.size as u64)?;

    // By digest alone: a descriptor may name other URLs to fetch from.
    let mut chunks = client
        .pull_blob_stream(reference, layer.digest.as_str())
        .await
        .map_err(explain)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.try_next().await.map_err(explain)? {
        bytes.extend_from_slice(&chunk);
        Component::check_size(bytes.len() as u64)?;
    }
    Ok((digest, bytes))
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The HTTP client keeps the real cause at the end of a chain.
fn explain(error: impl std::error::Error) -> Error {
    let root = std::iter::successors(error.source(), |cause| cause.source()).last();
    let text = root.map_or_else(|| error.to_string(), |root| format!("{error}: {root}"));
    Error::new(truncated(&text, limits::MESSAGE_BYTES)).within("cannot pull it")
}
