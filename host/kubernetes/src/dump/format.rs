//! Tells JSON from YAML by content, and both from what people save by mistake.

use super::Fault;
use crate::object::brief;

pub const HEAD_BYTES: u64 = 64 << 10;
pub const SAVE_AGAIN: &str = "save it again with `kubectl get -o json`";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
}

/// `head` is the first [`HEAD_BYTES`] of the decoded text.
pub fn recognise(head: &[u8]) -> Result<Format, Fault> {
    if head.starts_with(b"\x1f\x8b") || head.starts_with(b"PK\x03\x04") {
        return Err(Fault::new("the file is compressed; unpack it first"));
    }
    if head.contains(&0) {
        return Err(Fault::new("the file is binary, not JSON or YAML"));
    }
    let text = String::from_utf8_lossy(head);
    let mut lines = (1..).zip(text.lines());
    let Some((line, first)) = lines.find(|(_, text)| !text.trim().is_empty()) else {
        return match (head.len() as u64) < HEAD_BYTES {
            true => Err(Fault::new("the file is empty")),
            false => Ok(Format::Json),
        };
    };
    if let Some(mistake) = mistake(first.trim()) {
        return Err(Fault::at(line, format!("{mistake}; {SAVE_AGAIN}")));
    }
    // YAML may open with brackets too, but does not go on to quote its first key.
    let opening = text.trim_start();
    let inside = opening.trim_start_matches(|c: char| "[{".contains(c) || c.is_whitespace());
    let is_json = opening.starts_with(['[', '{']) && !inside.starts_with(char::is_alphabetic);
    Ok(if is_json { Format::Json } else { Format::Yaml })
}

fn mistake(first_line: &str) -> Option<String> {
    const MESSAGES: [&str; 6] = [
        "error: ",
        "Error from server",
        "Warning: ",
        "No resources found",
        "Unable to connect",
        "The connection to the server",
    ];
    let first_word = first_line.split_whitespace().next();
    if matches!(first_word, Some("NAME" | "NAMESPACE")) {
        Some("this is a table, which kubectl prints when it is given no -o".to_owned())
    } else if first_line.starts_with("Name:  ") {
        Some("this is the output of `kubectl describe`".to_owned())
    } else if MESSAGES.iter().any(|start| first_line.starts_with(start)) {
        Some(format!(
            "this is a message from kubectl ({})",
            brief(first_line)
        ))
    } else {
        None
    }
}
