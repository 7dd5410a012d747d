//! Text files as editors and shells save them: UTF-8 or UTF-16, with or without a BOM.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The same text as UTF-8, without a byte order mark. UTF-8 passes through unchecked.
pub fn decoded(mut reader: impl Read) -> io::Result<impl Read> {
    let mut head = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut head)?;
    // Every format we read starts with ASCII, so zeros betray UTF-16 that has no mark.
    let mark: &[u8] = match head[..] {
        [1..0x80, 0, 1..0x80, 0] => b"\xff\xfe",
        [0, 1..0x80, 0, 1..0x80] => b"\xfe\xff",
        _ => b"",
    };
    Ok(DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(mark.chain(Cursor::new(head)).chain(reader)))
}

/// All of a small text. An error if it has more than `max_bytes` or is not valid.
pub fn read(reader: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut limited = decoded(reader)?.take(max_bytes.saturating_add(1));
    if limited.read_to_end(&mut bytes)? as u64 > max_bytes {
        let cause = format!("it is larger than the limit of {max_bytes} bytes");
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + count_lines(valid);
        let cause = format!("line {line} is neither UTF-8 nor UTF-16; save the file as UTF-8");
        io::Error::new(ErrorKind::InvalidData, cause)
    })
}

/// As [`read`]. The error does not name the file.
pub fn read_file(path: &Path, max_bytes: u64) -> io::Result<String> {
    read(File::open(path)?, max_bytes)
}

pub(crate) fn count_lines(text: &[u8]) -> u64 {
    // Summing bytes in short runs lets the compiler use vector instructions.
    let in_run = |run: &[u8]| run.iter().map(|&b| u8::from(b == b'\n')).sum::<u8>();
    text.chunks(128).map(|run| u64::from(in_run(run))).sum()
}
