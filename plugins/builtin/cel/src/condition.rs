//! An expression that has been checked and is ready to be asked many times.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use cel::common::types::{CelBool, CelString};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, Env, ExecutionError, IdedExpr, Value};
use regex::Regex;

use crate::check::Checker;
use crate::fields::{Field, Subject};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: u16 = 32;

/// Takes the place of `matches`, which would compile its pattern for every pod.
pub const MATCHES: &str = "@matches";

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let env_mut = &mut env;
    cel::extensions::strings(env_mut).expect("the extension's names are free");
    cel::add_overload!(env_mut, fn matches: (CelString, CelString) -> Result<CelBool>, name = "@matches")
        .expect("no CEL name starts with @");
    Arc::new(env)
});

pub fn context<'p, 'v>() -> Context<'p, 'v> {
    Context::with_env(ENV.clone())
}

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    thread_local! {
        static COMPILED: RefCell<BTreeMap<String, Regex>> = RefCell::default();
    }
    let (text, pattern) = (text.inner(), pattern.inner());
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            let regex = Regex::new(pattern).map_err(|error| {
                // The lines before the last draw the pattern and a pointer.
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default();
                ExecutionError::function_error("matches", cause.trim_start_matches("error: "))
            })?;
            compiled.insert(pattern.into(), regex);
        }
        Ok(compiled[pattern].is_match(text).into())
    })
}

/// A part of an expression that the checker has replaced by a variable of its own.
pub enum Slot {
    Constant(Box<dyn Val>),
    Field(Field),
    Entry(Field, String),
    HasEntry(Field, String),
}

pub struct Condition {
    expression: IdedExpr,
    /// The variable `@0` is the first.
    slots: Vec<Slot>,
    pub reads_pod: bool,
}

impl Condition {
    /// An error starts with its line and column.
    pub fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!(
                "longer than {MAX_BYTES} bytes; split it into several rules"
            ));
        }
        let parser = ENV.parser().max_recursion_depth(MAX_DEPTH);
        let (mut expression, info) = parser.parse_with_source_info(source).map_err(|failure| {
            let first = failure.errors.first();
            first.map_or_else(String::new, |e| {
                format!("line {}, column {}: {}", e.pos.0, e.pos.1, e.msg)
            })
        })?;
        let mut checker = Checker::default();
        checker.require_bool(&mut expression).map_err(|fault| {
            let offset = info
                .offset_for(fault.at)
                .map_or(0, |(start, _)| start as usize);
            let before = &source[..source.floor_char_boundary(offset)];
            let line = before.split('\n').count();
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            format!("line {line}, column {column}: {}", fault.message)
        })?;
        Ok(Self {
            expression,
            slots: checker.slots,
            reads_pod: checker.reads_pod,
        })
    }

    pub fn holds(&self, subject: &Subject) -> Result<bool, String> {
        let variables = Variables {
            slots: &self.slots,
            subject,
        };
        let mut context = context();
        context.set_variable_resolver(&variables);
        match context.resolve(&self.expression) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("it gave {}, not true or false", other.type_of())),
            Err(error) => Err(error.to_string()),
        }
    }
}

struct Variables<'a> {
    slots: &'a [Slot],
    subject: &'a Subject<'a>,
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        let at: usize = variable.strip_prefix('@')?.parse().ok()?;
        let value = match self.slots.get(at)? {
            Slot::Constant(value) => return Some(CowVal::Borrowed(value.as_ref())),
            Slot::Field(field) => field.read(self.subject),
            Slot::Entry(field, key) => field
                .entry(self.subject, key)
                .or_else(|| field.blank_entry())?,
            Slot::HasEntry(field, key) => field.entry(self.subject, key).is_some().into(),
        };
        value.try_into().ok().map(CowVal::Owned)
    }
}
