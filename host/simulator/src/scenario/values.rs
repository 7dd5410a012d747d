//! The small values of a scenario file, each checked as it is read.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::{Labels, Name, Taint, TaintEffect, duration, quantity};
use ebbtide_simulated_aws::Action;
use serde::Deserialize;
use serde_json::Value;

use super::MAX_DURATION;
use crate::kube::Key;

/// A value that is written as a scalar. YAML reads `2` and `true` as other types, but here
/// they are text.
macro_rules! scalar {
    ($(#[$doc:meta])* $name:ident($inner:ty), $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(try_from = "Value")]
        pub struct $name(pub $inner);

        impl TryFrom<Value> for $name {
            type Error = String;

            fn try_from(value: Value) -> Result<Self, String> {
                let parse: fn(&str) -> Result<$inner, String> = $parse;
                match value {
                    Value::String(text) => parse(&text),
                    Value::Number(_) | Value::Bool(_) => parse(&value.to_string()),
                    Value::Null => Err("the value is missing".into()),
                    _ => Err("expected one value, not a list or a map".into()),
                }
                .map(Self)
            }
        }
    };
}

scalar!(Text(Name), |text| Ok(text.into()));
scalar!(Span(Duration), span);
scalar!(Cores(i64), |text| size("cpu", text));
scalar!(Bytes(i64), |text| size("memory", text));
scalar!(Chance(f64), |text| {
    let chance = text.parse().ok().filter(|c| (0.0..=1.0).contains(c));
    chance.ok_or_else(|| format!("{text:?} is not a chance from 0 to 1"))
});
scalar!(
    /// `name` or `namespace/name`.
    ObjectName(Key),
    |text| {
        let (namespace, name) = text.split_once('/').unwrap_or(("default", text));
        Ok((namespace.into(), name.into()))
    }
);
scalar!(
    /// `key=value:Effect`, as `kubectl taint` takes it.
    TaintText(Taint),
    taint
);
scalar!(Permission(Right), right);
scalar!(NodeChoice(Choice), |text| Ok(Choice::from(text)));

impl Copy for Span {}
impl Copy for Chance {}

pub fn span(text: &str) -> Result<Duration, String> {
    let span = duration::parse(text).map_err(|error| error.to_string())?;
    if span > MAX_DURATION {
        return Err(format!(
            "{text} is over the limit of {}",
            duration::format(MAX_DURATION)
        ));
    }
    Ok(span)
}

fn size(resource: &str, text: &str) -> Result<i64, String> {
    match quantity::parse(resource, text) {
        Ok(amount @ 1..=0xffff_ffff_ffff) => Ok(amount),
        Ok(_) => Err(format!("{text} is not a size that a node can have")),
        Err(error) => Err(error.to_string()),
    }
}

fn taint(text: &str) -> Result<Taint, String> {
    let (pair, effect) = match text.rsplit_once(':') {
        Some((pair, "NoSchedule")) => (pair, TaintEffect::NoSchedule),
        Some((pair, "PreferNoSchedule")) => (pair, TaintEffect::PreferNoSchedule),
        _ => {
            return Err(format!(
                "{text:?} is not KEY=VALUE:NoSchedule or KEY=VALUE:PreferNoSchedule"
            ));
        }
    };
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    Ok(Taint {
        key: key.into(),
        value: value.into(),
        effect,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    Aws(Action),
    DeleteNodes,
}

impl Right {
    pub fn name(self) -> String {
        match self {
            Self::Aws(action) => action.iam_name(),
            Self::DeleteNodes => "nodes:delete".into(),
        }
    }
}

fn right(text: &str) -> Result<Right, String> {
    let all = || {
        Action::ALL
            .iter()
            .copied()
            .map(Right::Aws)
            .chain([Right::DeleteNodes])
    };
    all().find(|right| right.name() == text).ok_or_else(|| {
        let names: Vec<_> = all().map(|right| format!("`{}`", right.name())).collect();
        format!(
            "unknown permission `{text}`, expected one of {}",
            names.join(", ")
        )
    })
}

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Named(Name),
    /// Drawn from the nodes that exist.
    Any,
    /// The node of the write that set the step off.
    That,
}

impl From<&str> for Choice {
    fn from(text: &str) -> Self {
        match text {
            "$any" => Self::Any,
            "$that" => Self::That,
            name => Self::Named(name.into()),
        }
    }
}

pub type TextMap = BTreeMap<Name, Text>;

pub fn labels(map: &TextMap) -> Labels {
    map.iter().map(|(k, v)| (k.clone(), v.0.clone())).collect()
}
