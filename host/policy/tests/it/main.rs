mod cluster;
mod defaults;
mod file;
mod frozen;
mod guest;
mod oci;
mod reload;
mod sandbox;
mod shadow;
mod shared_time;
mod sources;

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Loader, PolicyFile, PolicySet};

const HEADER: &str = "apiVersion: ebbtide.io/v1\nkind: Policy\n";

/// The policy with this text after its header.
fn policy(body: &str, maps: &ConfigMaps) -> Result<PolicySet, String> {
    let file = PolicyFile::parse(format!("{HEADER}{body}").as_bytes());
    let set = file.and_then(|file| Loader::new(maps).build(&file, None));
    set.map_err(|error| error.to_string())
}

/// From `(ConfigMap, key, content)`.
fn config_maps(entries: &[(&str, &str, &[u8])]) -> ConfigMaps {
    let mut maps = ConfigMaps::new();
    for &(name, key, content) in entries {
        let map = std::sync::Arc::make_mut(maps.entry(name.into()).or_default());
        map.entries.insert(key.into(), content.into());
    }
    maps
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} does not say {part:?}");
}
