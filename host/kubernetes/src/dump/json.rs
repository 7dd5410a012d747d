//! Splits a stream of JSON into objects, holding one at a time.
//!
//! Only the punctuation of lists is read here. Every value is checked by `serde_json`, on
//! a window of the input, which is several times faster than its own streaming reader.

use std::io::Read;

use ebbtide_model::Name;
use serde::de::IgnoredAny;

use super::collector::{Collector, Found, List};
use super::{Fault, MAX_DEPTH, MAX_OBJECT_BYTES};
use crate::object::json_cause;
use crate::text::count_lines;

const CHUNK_BYTES: usize = 256 << 10;

pub fn read(reader: &mut dyn Read, collector: &mut Collector) -> Result<(), Fault> {
    let mut input = Input::new(reader);
    while input.peek(None)?.is_some() {
        // What joining files leaves between their documents.
        if !(input.skip("\u{feff}")? || input.skip("---")?) {
            value(&mut input, collector, None, 0)?;
        }
    }
    Ok(())
}

/// An object, a list of objects or an array of either.
fn value(
    input: &mut Input,
    collector: &mut Collector,
    mut list: Option<&mut List>,
    depth: usize,
) -> Result<(), Fault> {
    if depth >= MAX_DEPTH {
        return Err(Fault::too_deep(input.line));
    }
    match input.next_token(None)? {
        b'{' => object(input, collector, list, depth),
        b'[' => {
            let mut more = input.open(b']', None)?;
            while more {
                value(input, collector, list.as_deref_mut(), depth + 1)?;
                more = input.separator(b']', None)?;
            }
            Ok(())
        }
        _ if depth > 0 && input.skip("null")? => Ok(()),
        _ => {
            input.value(&mut Vec::new())?;
            Err(Fault::at(input.line, "expected a Kubernetes object"))
        }
    }
}

fn object(
    input: &mut Input,
    collector: &mut Collector,
    parent: Option<&mut List>,
    depth: usize,
) -> Result<(), Fault> {
    let line = input.line;
    // All of the object but its items, with every line break, so that faults can be placed.
    let mut text = Vec::with_capacity(4096);
    let mut own = List::default();
    let mut more = input.open(b'}', Some(&mut text))?;
    while more {
        let key = input.key(&mut text)?;
        if key == "items" && input.next_token(Some(&mut text))? == b'[' {
            own.has_items = true;
            value(input, collector, Some(&mut own), depth + 1)?;
            text.extend(b"[]");
        } else {
            let json = input.value(&mut text)?;
            let string = || serde_json::from_slice(json).unwrap_or_default();
            match key.as_str() {
                "kind" => own.kind = string(),
                "apiVersion" => own.api_version = string(),
                "items" if json == b"null" => own.has_items = true,
                "items" => return Err(Fault::at(input.line, "items: expected an array")),
                _ => {}
            }
        }
        more = input.separator(b'}', Some(&mut text))?;
        if text.len() > MAX_OBJECT_BYTES {
            return Err(Fault::too_large(line));
        }
    }
    if nests_deeper_than(&text, MAX_DEPTH - depth) {
        return Err(Fault::too_deep(line));
    }
    let text = String::from_utf8(text)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    collector.accept(Found { line, json: &text }, own, parent)
}

fn nests_deeper_than(json: &[u8], limit: usize) -> bool {
    let (mut depth, mut bytes) = (0usize, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|b| matches!(b, b'"' | b'\\')) == Some(&b'\\') {
                    bytes.next();
                }
            }
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Where consumed text is copied to, if anywhere.
type Copy<'a> = Option<&'a mut Vec<u8>>;

struct Input<'a> {
    reader: &'a mut dyn Read,
    window: Vec<u8>,
    position: usize,
    line: u64,
}

impl<'a> Input<'a> {
    fn new(reader: &'a mut dyn Read) -> Self {
        Self {
            reader,
            window: Vec::new(),
            position: 0,
            line: 1,
        }
    }

    fn rest(&self) -> &[u8] {
        &self.window[self.position..]
    }

    /// At least doubles what is ahead. False at the end of the input.
    fn read_more(&mut self) -> Result<bool, Fault> {
        self.window.drain(..self.position);
        self.position = 0;
        let wanted = self.window.len().max(CHUNK_BYTES) as u64;
        Ok(self.reader.take(wanted).read_to_end(&mut self.window)? > 0)
    }

    fn consume(&mut self, count: usize, copy: Copy) {
        let taken = &self.window[self.position..][..count];
        if let Some(copy) = copy {
            copy.extend_from_slice(taken);
        }
        self.line += count_lines(taken);
        self.position += count;
    }

    fn skip(&mut self, word: &str) -> Result<bool, Fault> {
        while self.rest().len() < word.len() && self.read_more()? {}
        let found = self.rest().starts_with(word.as_bytes());
        if found {
            self.consume(word.len(), None);
        }
        Ok(found)
    }

    /// The next byte that is not white space.
    fn peek(&mut self, mut copy: Copy) -> Result<Option<u8>, Fault> {
        loop {
            let blank = self.rest().len() - self.rest().trim_ascii_start().len();
            self.consume(blank, copy.as_deref_mut());
            if copy.as_ref().is_some_and(|c| c.len() > MAX_OBJECT_BYTES) {
                return Err(Fault::too_large(self.line));
            }
            if !self.rest().is_empty() || !self.read_more()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    fn next_token(&mut self, copy: Copy) -> Result<u8, Fault> {
        self.peek(copy)?.ok_or_else(|| truncated(self.line))
    }

    /// Consumes an opening bracket, and `close` too if it follows. True if it does not.
    fn open(&mut self, close: u8, mut copy: Copy) -> Result<bool, Fault> {
        self.consume(1, copy.as_deref_mut());
        let is_empty = self.next_token(copy.as_deref_mut())? == close;
        self.consume(is_empty.into(), copy);
        Ok(!is_empty)
    }

    /// Consumes a comma or `close`. True for the comma.
    fn separator(&mut self, close: u8, mut copy: Copy) -> Result<bool, Fault> {
        let token = self.next_token(copy.as_deref_mut())?;
        if token != b',' && token != close {
            return Err(invalid(
                self.line,
                &format!("expected `,` or `{}`", char::from(close)),
            ));
        }
        self.consume(1, copy);
        Ok(token == b',')
    }

    fn key(&mut self, copy: &mut Vec<u8>) -> Result<Name, Fault> {
        if self.next_token(Some(copy))? != b'"' {
            return Err(invalid(self.line, "expected a key in double quotes"));
        }
        let key = serde_json::from_slice(self.value(copy)?).unwrap_or_default();
        if self.next_token(Some(copy))? != b':' {
            return Err(invalid(self.line, "expected `:`"));
        }
        self.consume(1, Some(copy));
        Ok(key)
    }

    /// Moves one whole value to `copy`, and returns it.
    fn value<'c>(&mut self, copy: &'c mut Vec<u8>) -> Result<&'c [u8], Fault> {
        self.next_token(Some(copy))?;
        let (start, length) = (copy.len(), self.value_length()?);
        self.consume(length, Some(copy));
        Ok(&copy[start..])
    }

    fn value_length(&mut self) -> Result<usize, Fault> {
        loop {
            let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
            let parsed: Option<Result<IgnoredAny, _>> = values.next();
            let length = values.byte_offset();
            let fault = match parsed {
                // A number that ends with the window may go on after it.
                Some(Ok(_)) if length < self.rest().len() => return Ok(length),
                Some(Err(error)) if !error.is_eof() => {
                    let line = self.line + error.line().saturating_sub(1) as u64;
                    let fault = invalid(line, &json_cause(&error));
                    // Unless it is a number, cut off after its sign, point or exponent.
                    match self.rest().last() {
                        Some(b'-' | b'+' | b'.' | b'e' | b'E') => fault,
                        _ => return Err(fault),
                    }
                }
                _ if self.rest().len() > MAX_OBJECT_BYTES => Fault::too_large(self.line),
                _ => truncated(self.line + count_lines(self.rest())),
            };
            if self.rest().len() > MAX_OBJECT_BYTES || !self.read_more()? {
                return Err(fault);
            }
        }
    }
}

fn truncated(line: u64) -> Fault {
    Fault::at(
        line,
        "the file is truncated: it ends in the middle of its JSON",
    )
}

fn invalid(line: u64, cause: &str) -> Fault {
    Fault::at(line, format!("invalid JSON: {cause}"))
}
