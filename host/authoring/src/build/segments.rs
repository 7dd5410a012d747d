//! Go's linker splits its data around every run of zeros, into some 40,000 segments. The host
//! compiles code to copy each one, which would take longer than compiling the program.

use anyhow::{Result, bail};
use wasm_encoder::{ConstExpr, DataCountSection, DataSection, Module, RawSection};
use wasmparser::{DataKind, DataSectionReader, Operator, Parser, Payload};

/// The same module with a single data segment.
pub fn merged(module: &[u8]) -> Result<Vec<u8>> {
    let mut merged = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::DataSection(segments) => merged.section(&merge(segments)?),
            Payload::DataCountSection { count, .. } => merged.section(&DataCountSection {
                count: count.min(1),
            }),
            other => match other.as_section() {
                Some((id, range)) => merged.section(&RawSection {
                    id,
                    data: &module[range.start as usize..range.end as usize],
                }),
                None => continue,
            },
        };
    }
    Ok(merged.finish())
}

fn merge(segments: DataSectionReader) -> Result<DataSection> {
    let mut memory = Vec::new();
    let mut first = None;
    for segment in segments {
        let segment = segment?;
        let DataKind::Active {
            memory_index: 0,
            offset_expr,
        } = segment.kind
        else {
            bail!("the module has a kind of data segment that Go's linker does not make");
        };
        let Operator::I32Const {
            value: offset @ 0..,
        } = offset_expr.get_operators_reader().read()?
        else {
            bail!("the module has a data segment without a fixed address");
        };
        let range = offset as usize..offset as usize + segment.data.len();
        memory.resize(memory.len().max(range.end), 0);
        memory[range].copy_from_slice(segment.data);
        first = Some(offset.min(first.unwrap_or(offset)));
    }
    let mut section = DataSection::new();
    if let Some(first) = first {
        section.active(
            0,
            &ConstExpr::i32_const(first),
            memory.split_off(first as usize),
        );
    }
    Ok(section)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_become_zeros_and_the_rest_is_untouched() {
        let module =
            |data| wat::parse_str(format!("(module (memory 1) (func nop) {data})")).unwrap();
        let scattered = module(r#"(data (i32.const 12) "cd") (data (i32.const 8) "ab")"#);
        assert_eq!(
            merged(&scattered).unwrap(),
            module(r#"(data (i32.const 8) "ab\00\00cd")"#)
        );
    }
}
