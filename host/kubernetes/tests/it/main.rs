mod bad_input;
mod conversion;
mod dumps;
mod live;

use ebbtide_kubernetes::dump::{self, Dump, Options};
use serde_json::Value;

fn try_read(input: impl AsRef<[u8]>) -> Result<Dump, String> {
    dump::read_from("input", input.as_ref(), &Options::default()).map_err(|e| e.to_string())
}

fn read(input: impl AsRef<[u8]>) -> Dump {
    try_read(input).unwrap()
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// A small cluster with every kind that is read, as a `List`.
const CLUSTER: &str = include_str!("cluster.yaml");
