//! What a row of the table is, and how it acts on [`Options`].

use std::path::PathBuf;
use std::time::Duration;

use ebbtide_model::{Name, duration};

use crate::{Options, value};

pub struct Section {
    pub title: &'static str,
    pub flags: &'static [Flag],
}

pub struct Flag {
    pub name: &'static str,
    pub kind: Kind,
    /// What it does; for a flag that is not honoured, why not.
    pub help: &'static str,
}

type Field<T> = fn(&mut Options) -> &mut T;

pub enum Kind {
    Bool(Field<bool>),
    Time(Field<Duration>),
    Count(Field<u32>),
    /// From 0 to 1.
    Share(Field<f64>),
    /// The name of a Kubernetes object.
    Object(Field<Name>),
    /// One item each time the flag is given.
    List(&'static str, Field<Vec<Name>>),
    Path(Field<Option<PathBuf>>),
    Custom {
        value_name: &'static str,
        default: &'static str,
        set: fn(&mut Options, &str) -> Result<(), String>,
    },
    /// Accepted with a warning, unless the value says what Ebbtide does anyway.
    Ignored(Syntax, &'static [&'static str]),
    /// Refused, unless the value is one of these.
    Refused(Syntax, &'static [&'static str]),
}

/// The syntax of a flag whose value is checked and then dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Switch,
    Span,
    Number,
    Text,
}

impl Syntax {
    fn canonical(self, text: &str) -> Result<String, String> {
        match self {
            Self::Switch => value::boolean(text).map(|on| on.to_string()),
            Self::Span => value::time(text).map(duration::format),
            Self::Number => value::number(text).map(|number| number.to_string()),
            Self::Text => Ok(text.to_ascii_lowercase()),
        }
    }
}

impl Flag {
    pub fn is_bool(&self) -> bool {
        matches!(
            self.kind,
            Kind::Bool(_) | Kind::Ignored(Syntax::Switch, _) | Kind::Refused(Syntax::Switch, _)
        )
    }

    pub fn is_honoured(&self) -> bool {
        !matches!(self.kind, Kind::Ignored(..) | Kind::Refused(..))
    }

    pub fn value_name(&self) -> &'static str {
        match self.kind {
            _ if self.is_bool() => "BOOL",
            Kind::Time(_) => "TIME",
            Kind::Count(_) => "N",
            Kind::Share(_) => "SHARE",
            Kind::Object(_) => "NAME",
            Kind::Path(_) => "FILE",
            Kind::List(value_name, _) | Kind::Custom { value_name, .. } => value_name,
            _ => "VALUE",
        }
    }

    /// Empty if there is none.
    pub fn default_value(&self) -> String {
        let defaults = &mut Options::default();
        match self.kind {
            Kind::Bool(field) => field(defaults).to_string(),
            Kind::Time(field) => duration::format(*field(defaults)),
            Kind::Count(field) => field(defaults).to_string(),
            Kind::Share(field) => field(defaults).to_string(),
            Kind::Object(field) => field(defaults).to_string(),
            Kind::Custom { default, .. } => default.to_owned(),
            _ => String::new(),
        }
    }

    /// Applies one occurrence. Only the `last` one is warned about or refused, since it wins.
    pub fn apply(&self, options: &mut Options, text: &str, last: bool) -> Result<(), String> {
        match self.kind {
            Kind::Bool(field) => *field(options) = value::boolean(text)?,
            Kind::Time(field) => *field(options) = value::time(text)?,
            Kind::Count(field) => *field(options) = value::count(text)?,
            Kind::Share(field) => *field(options) = value::share(text)?,
            Kind::Object(field) => *field(options) = value::object_name(text)?,
            Kind::List(_, field) => field(options).extend(value::non_empty(text)),
            Kind::Path(field) => *field(options) = value::non_empty(text),
            Kind::Custom { set, .. } => set(options, text)?,
            Kind::Ignored(syntax, quiet) => {
                if !quiet.contains(&syntax.canonical(text)?.as_str()) && last {
                    let warning = format!("--{} has no effect: {}", self.name, self.help);
                    options.warnings.push(warning);
                }
            }
            Kind::Refused(syntax, harmless) => {
                if !harmless.contains(&syntax.canonical(text)?.as_str()) && last {
                    return Err(format!(
                        "{}, and ignoring the flag would change decisions; remove it",
                        self.help
                    ));
                }
            }
        }
        Ok(())
    }
}
