//! From text to typed values, with errors that name the field.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{NonFiniteFloatPolicy, UserMessageFormatter};

/// A fault in a scenario, wherever that came from.
#[derive(Debug)]
pub struct Problem {
    /// `groups[0].max`; empty for the whole.
    pub field: String,
    pub cause: String,
}

impl Problem {
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            cause: cause.into(),
        }
    }

    pub fn within(self, parent: &str) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        Self::new(format!("{parent}{dot}{}", self.field), self.cause)
    }
}

pub fn documents(text: &str) -> Result<Vec<Value>, Problem> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let cause = error.render_with_formatter(&UserMessageFormatter);
        Problem::new("", format!("invalid YAML: {cause}"))
    })
}

pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = error.path().to_string();
        Problem::new(
            field.trim_matches('.'),
            with_suggestion(error.inner().to_string()),
        )
    })
}

/// Serde says "unknown field `mx`, expected one of `min`, `max`". A near miss is more help.
fn with_suggestion(message: String) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(written) = quoted.next().filter(|_| message.starts_with("unknown ")) else {
        return message;
    };
    let likeness =
        |known: &str| strsim::jaro_winkler(&written.to_lowercase(), &known.to_lowercase());
    let nearest = quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|known| likeness(known) > 0.8) {
        Some(known) => format!("`{written}` is unknown; did you mean `{known}`?"),
        None => message,
    }
}
