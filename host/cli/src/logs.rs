//! Logs on standard error, as text or JSON.

use std::io;

use ebbtide_flags::{LogFormat, Options};
use ebbtide_model::text::printable;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, format};
use tracing_subscriber::prelude::*;

use crate::output;

/// Also reports the flags' warnings.
pub fn start(options: &Options, is_controller: bool) {
    let filter = filter(options.verbosity, is_controller);
    let registry = tracing_subscriber::registry().with(filter);
    let layer = fmt::layer()
        .with_writer(io::stderr)
        .log_internal_errors(false);
    match options.log_format {
        LogFormat::Json => registry.with(layer.json().flatten_event(true)).init(),
        LogFormat::Text => {
            let colored = anstream::stderr().current_choice() != anstream::ColorChoice::Never;
            let layer = layer.with_ansi(colored).with_target(false);
            let fields = format::debug_fn(field).delimited(" ");
            registry.with(layer.fmt_fields(fields)).init();
        }
    }
    for warning in &options.warnings {
        if is_controller {
            tracing::warn!("{warning}");
        } else {
            output::warning(warning);
        }
    }
}

/// Other commands answer on standard output, so unless asked they log only plugins' warnings.
fn filter(verbosity: u32, is_controller: bool) -> Targets {
    let (ours, libraries) = match verbosity {
        0..=4 if !is_controller => {
            return Targets::new().with_target("ebbtide_policy", LevelFilter::WARN);
        }
        0..=4 => (LevelFilter::INFO, LevelFilter::OFF),
        5..=8 => (LevelFilter::DEBUG, LevelFilter::WARN),
        _ => (LevelFilter::TRACE, LevelFilter::DEBUG),
    };
    let targets = Targets::new().with_target("ebbtide", ours);
    targets.with_default(libraries)
}

/// Names and messages come from users, and must not be able to forge a line.
fn field(
    writer: &mut format::Writer,
    field: &tracing::field::Field,
    value: &dyn std::fmt::Debug,
) -> std::fmt::Result {
    let value = format!("{value:?}");
    match field.name() {
        "message" => writer.write_str(&printable(&value)),
        name => write!(writer, "{name}={}", printable(&value)),
    }
}
