//! Standard output and standard error. A reader that goes away is no error.

use std::io::{self, Write};

use anyhow::{Context, Result};
use ebbtide_model::text::printable;
use ebbtide_views::screen::{BAD, Screen, WARN};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Colours are dropped unless the output is a terminal and `NO_COLOR` is unset.
pub fn text(draw: impl FnOnce(&mut Screen)) -> Result<()> {
    let asked = std::env::var("COLUMNS").ok().and_then(|n| n.parse().ok());
    let size = console::Term::stdout().size_checked();
    let mut screen = Screen::new(asked.or(size.map(|(_, columns)| columns.into())));
    draw(&mut screen);
    write(anstream::stdout(), &screen.finish())
}

pub fn print(text: &str) -> Result<()> {
    write(io::stdout(), text)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

fn write(mut out: impl Write, text: &str) -> Result<()> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// `body`'s fields under the `apiVersion` and `kind` that all our JSON carries.
pub fn document<T: Serialize>(kind: &'static str, body: T) -> impl Serialize + use<T> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<T> {
        api_version: &'static str,
        kind: &'static str,
        #[serde(flatten)]
        body: T,
    }
    Document {
        api_version: "ebbtide.io/v1",
        kind,
        body,
    }
}

pub fn error(error: &anyhow::Error) {
    let style = BAD.bold();
    note(&format!("{style}error:{style:#}"), &format!("{error:#}"));
}

pub fn warning(message: &str) {
    let style = WARN.bold();
    note(&format!("{style}warning:{style:#}"), message);
}

/// Further lines, such as a compiler's, are indented so that none can pass for a new message.
fn note(label: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    // There is nowhere left to report a failure.
    let _ = writeln!(anstream::stderr(), "{label} {}", lines.join("\n  "));
}

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub fn progress(label: &'static str, length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{msg} {bar:30.cyan/blue} {percent}%",
        None => "{msg} {spinner}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    (length.map_or_else(ProgressBar::no_length, ProgressBar::new))
        .with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
