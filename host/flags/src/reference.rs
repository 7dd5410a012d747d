//! `docs/flags.md`, written from the table.

use crate::flag::{Flag, Kind, Section};
use crate::table::SECTIONS;

const INTRODUCTION: &str = "\
# Flags

<!-- Generated from host/flags/src/table.rs: UPDATE_DOCS=1 cargo test -p ebbtide-flags -->

`ebbtide run` takes the flags of the Cluster Autoscaler up to 1.36, with the defaults of 1.34.
`plan`, `explain`, `snapshot`, `doctor` and `cleanup` take them too, so a Deployment's arguments
can be pasted. Ebbtide's own are `--policy`, `--dry-run`, `--page-address`,
`--spread-pause-timeout` and those under [AWS safety](#aws-safety).

| Syntax | Rule |
| --- | --- |
| Values | `--flag=value` or `--flag value`. `_` in a name reads as `-`. The last of a repeated flag wins, unless it is repeatable. |
| `BOOL` | `--flag` alone is true. Write `--flag=false`: `--flag false` also means true, and draws a warning. Spellings: `1 t T true TRUE True`, `0 f F false FALSE False`. |
| `TIME` | A Go duration: `90s`, `1h30m`, `1.5h`, `0`. Negative ones are refused. |
| `SHARE` | From 0 to 1. |

An unknown flag, a bad value or a refused flag ends the program with exit code 2.
";

pub fn reference() -> String {
    let sections = SECTIONS.iter().map(section);
    std::iter::once(INTRODUCTION.to_owned())
        .chain(sections)
        .collect()
}

fn section(section: &Section) -> String {
    let head = match section.flags[0].kind {
        Kind::Ignored(..) => {
            "Each draws one warning at start.\n\n| Flag | No warning for | Why it has no effect |"
        }
        Kind::Refused(..) => {
            "Ignoring these would change decisions.\n\n| Flag | Accepted only as | Why |"
        }
        _ => "| Flag | Default | Meaning |",
    };
    let rows: String = section.flags.iter().map(row).collect();
    format!(
        "\n## {}\n\n{head}\n| --- | --- | --- |\n{rows}",
        section.title
    )
}

fn row(flag: &Flag) -> String {
    let code = |value: &str| match value {
        "" => String::new(),
        _ => format!("`{value}`"),
    };
    let (value_name, values) = match flag.kind {
        Kind::Refused(_, [""]) => (String::new(), "empty".to_owned()),
        Kind::Ignored(_, values) | Kind::Refused(_, values) => {
            let values: Vec<_> = values.iter().copied().map(code).collect();
            (String::new(), values.join(", "))
        }
        _ => (
            format!("={}", flag.value_name()),
            code(&flag.default_value()),
        ),
    };
    format!(
        "| `--{}{value_name}` | {values} | {} |\n",
        flag.name, flag.help
    )
}
