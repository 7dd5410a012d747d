//! Splits YAML documents into objects, each rewritten as compact JSON.

use std::fmt;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use super::collector::{Collector, Found, List};
use super::format::SAVE_AGAIN;
use super::{Fault, MAX_DEPTH, MAX_OBJECT_BYTES, MAX_YAML_BYTES};
use crate::object::brief;

pub fn read(
    reader: &mut dyn Read,
    bytes: Option<u64>,
    collector: &mut Collector,
) -> Result<(), Fault> {
    if bytes.is_some_and(|bytes| bytes > MAX_YAML_BYTES) {
        return Err(too_large());
    }
    let mut limited = reader.take(MAX_YAML_BYTES + 1);
    // The mark makes the decoder replace bytes that are not UTF-8, as the JSON reader does.
    let mut checked = DecodeReaderBytes::new("\u{feff}".as_bytes().chain(&mut limited));
    let outcome = documents(&mut checked, collector);
    if limited.limit() == 0 {
        return Err(too_large());
    }
    outcome
}

fn documents(reader: &mut impl Read, collector: &mut Collector) -> Result<(), Fault> {
    let mut is_empty = true;
    for document in serde_saphyr::read_with_options(reader, options()) {
        accept(document.map_err(invalid)?, collector, None)?;
        is_empty = false;
    }
    match is_empty {
        true => Err(Fault::new("the file is empty but for comments")),
        false => Ok(()),
    }
}

/// The default budget suits configuration files. Its limits on aliases stay.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_depth: MAX_DEPTH,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: MAX_YAML_BYTES as usize,
        },
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    }
}

fn too_large() -> Fault {
    let limit = MAX_YAML_BYTES >> 20;
    Fault::new(format!(
        "the file is larger than the limit for YAML, {limit} MiB; JSON has no limit, so {SAVE_AGAIN}"
    ))
}

fn invalid(error: serde_saphyr::Error) -> Fault {
    let message = error.render_with_formatter(&UserMessageFormatter);
    let cause = message.split(" at line ").next().unwrap_or_default();
    Fault {
        line: error.location().map(|at| at.line()),
        cause: format!("invalid YAML: {}", brief(cause)),
    }
}

fn accept(
    part: Spanned<Part>,
    collector: &mut Collector,
    mut parent: Option<&mut List>,
) -> Result<(), Fault> {
    let line = part.referenced.line();
    match part.value {
        Part::Array(parts) => {
            (parts.into_iter()).try_for_each(|part| accept(part, collector, parent.as_deref_mut()))
        }
        Part::Object { json, .. } if json.len() > MAX_OBJECT_BYTES => Err(Fault::too_large(line)),
        // Cut-off YAML is often still valid, but kubectl writes a list's kind after its items.
        Part::Object { own, .. }
            if own.has_items && own.kind.is_empty() && !own.api_version.is_empty() =>
        {
            let cause = "the file is truncated: this list ends without its `kind`";
            Err(Fault::at(line, cause))
        }
        Part::Object {
            json,
            mut own,
            items,
        } => {
            for item in items {
                accept(item, collector, Some(&mut own))?;
            }
            collector.accept(Found { line, json: &json }, *own, parent)
        }
    }
}

/// As a `Value` a long list would take ten times its size, so objects become text early.
enum Part {
    Array(Vec<Spanned<Part>>),
    Object {
        /// Without the items.
        json: String,
        own: Box<List>,
        items: Vec<Spanned<Part>>,
    },
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PartVisitor)
    }
}

struct PartVisitor;

impl<'de> Visitor<'de> for PartVisitor {
    type Value = Part;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_unit<E>(self) -> Result<Part, E> {
        Ok(Part::Array(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Part, A::Error> {
        let mut parts = Vec::new();
        while let Some(part) = sequence.next_element()? {
            parts.push(part);
        }
        Ok(Part::Array(parts))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Part, A::Error> {
        let (mut fields, mut items) = (Map::new(), Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                items.push(map.next_value()?);
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        let fields = Value::Object(fields);
        let mut own = Box::<List>::default();
        own.has_items = !items.is_empty();
        own.kind = fields["kind"].as_str().unwrap_or_default().into();
        own.api_version = fields["apiVersion"].as_str().unwrap_or_default().into();
        let mut json = fields.to_string();
        json.shrink_to_fit();
        Ok(Part::Object { json, own, items })
    }
}
