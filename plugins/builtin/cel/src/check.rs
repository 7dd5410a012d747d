//! Finds mistakes in an expression before it meets a pod, and makes it cheap to evaluate.
//!
//! The interpreter has no type checker, so each call is tried on samples of its arguments'
//! types. On the way, fields and constant parts are replaced by [`Slot`]s.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::{ExecutionError, IdedExpr, Value};

use crate::condition::{MATCHES, Slot, context};
use crate::fields::{self, Field, VARIABLES};

/// Prefixes of functions' names, which parse as variables.
const NAMESPACES: [&str; 2] = ["optional", "strings"];

pub struct Fault {
    /// The ID of the part at fault.
    pub at: u64,
    pub message: String,
}

type Checked<T = Known> = Result<T, Fault>;

fn fault<T>(at: u64, message: impl Into<String>) -> Checked<T> {
    Err(Fault {
        at,
        message: message.into(),
    })
}

/// What is known of a part's value.
#[derive(Clone)]
enum Known {
    Exactly(Value),
    TypeOf(Value),
    Nothing,
}

impl Known {
    fn sample(&self) -> Option<&Value> {
        match self {
            Self::Exactly(value) | Self::TypeOf(value) => Some(value),
            Self::Nothing => None,
        }
    }

    fn like(sample: Option<Value>) -> Self {
        sample.map_or(Self::Nothing, Self::TypeOf)
    }

    /// Of the items that a loop over this value sees.
    fn item(&self) -> Self {
        Self::like(match self.sample() {
            Some(Value::List(items)) => items.first().cloned(),
            Some(Value::Map(map)) => map.map.keys().next().map(Value::from),
            _ => None,
        })
    }
}

#[derive(Default)]
pub struct Checker {
    pub slots: Vec<Slot>,
    pub reads_pod: bool,
    /// The variables of the loops around the current part, innermost last.
    locals: Vec<(String, Known)>,
}

impl Checker {
    pub fn require_bool(&mut self, part: &mut IdedExpr) -> Checked<()> {
        match self.check(part)?.sample() {
            None | Some(Value::Bool(_)) => Ok(()),
            Some(other) => fault(
                part.id,
                format!("expected true or false, found {}", other.type_of()),
            ),
        }
    }

    fn check(&mut self, part: &mut IdedExpr) -> Checked {
        if let Some((slot, sample)) = self.read_of(part)? {
            part.expr = self.variable(slot);
            return Ok(Known::TypeOf(sample));
        }
        let at = part.id;
        let known = match &mut part.expr {
            Expr::Literal(_) => {
                return Ok(context()
                    .resolve(part)
                    .map_or(Known::Nothing, Known::Exactly));
            }
            Expr::Ident(name) => self.check_name(at, name)?,
            Expr::Select(select) => match self.check(&mut select.operand)?.sample() {
                None | Some(Value::Map(_) | Value::Opaque(_)) => {
                    Known::like(select.test.then(|| true.into()))
                }
                Some(other) => fault(
                    at,
                    format!("a {} has no field `{}`", other.type_of(), select.field),
                )?,
            },
            Expr::Call(call) => self.check_call(at, call)?,
            Expr::Comprehension(repeat) => self.check_loop(repeat)?,
            Expr::List(list) => {
                let items = self.check_all(&mut list.elements)?;
                let samples = items.iter().map(|item| item.sample().cloned());
                let samples = samples
                    .collect::<Option<Vec<_>>>()
                    .filter(|_| list.optional_indices.is_empty());
                outcome(&items, samples.map(Value::from))
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.check_all([&mut entry.key, &mut entry.value])?;
                    }
                }
                Known::Nothing
            }
            Expr::Struct(_) | Expr::Unspecified => fault(at, "messages cannot be built here")?,
        };
        if let Known::Exactly(value) = &known
            && let Ok(constant) = value.clone().try_into()
        {
            part.expr = self.variable(Slot::Constant(constant));
        }
        Ok(known)
    }

    fn check_all<'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a mut IdedExpr>,
    ) -> Checked<Vec<Known>> {
        parts.into_iter().map(|part| self.check(part)).collect()
    }

    fn variable(&mut self, slot: Slot) -> Expr {
        self.slots.push(slot);
        Expr::Ident(format!("@{}", self.slots.len() - 1))
    }

    fn local(&self, name: &str) -> Option<&Known> {
        Some(&self.locals.iter().rfind(|local| local.0 == name)?.1)
    }

    /// The field that `part` names, if it has the form `pod.name`.
    fn field(&mut self, part: &IdedExpr) -> Checked<Option<Field>> {
        let Expr::Select(select) = &part.expr else {
            return Ok(None);
        };
        let Expr::Ident(name) = &select.operand.expr else {
            return Ok(None);
        };
        let variable = VARIABLES.iter().find(|variable| variable.0 == name);
        let Some((_, fields)) = variable.filter(|_| self.local(name).is_none()) else {
            return Ok(None);
        };
        self.reads_pod |= name == "pod";
        match fields.iter().find(|field| field.0 == select.field) {
            Some(_) if select.test => fault(
                part.id,
                format!("{name}.{} is always there, if empty", select.field),
            ),
            Some(field) => Ok(Some(field.1)),
            None => {
                let hint = hint(&select.field, fields.iter().map(|field| field.0).collect());
                fault(
                    part.id,
                    format!("{name} has no field `{}`; {hint}", select.field),
                )
            }
        }
    }

    /// Recognises `pod.name`, `pod.labels['a']`, `pod.labels.a`, `has(pod.labels.a)` and
    /// `'a' in pod.labels`, and gives a sample of the result.
    fn read_of(&mut self, part: &IdedExpr) -> Checked<Option<(Slot, Value)>> {
        if let Some(field) = self.field(part)? {
            return Ok(Some((Slot::Field(field), field.sample())));
        }
        let (map, key, is_test) = match &part.expr {
            Expr::Select(select) => (&*select.operand, Some(select.field.as_str()), select.test),
            Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
                (operators::INDEX, [map, key]) => (map, literal_text(key), false),
                (operators::IN, [key, map]) => (map, literal_text(key), true),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(self.field(map)?.zip(key).and_then(|(field, key)| {
            let blank = field.blank_entry()?;
            Some(match is_test {
                true => (Slot::HasEntry(field, key.into()), true.into()),
                false => (Slot::Entry(field, key.into()), blank),
            })
        }))
    }

    fn check_name(&self, at: u64, name: &str) -> Checked {
        if let Some(known) = self.local(name) {
            return Ok(known.clone());
        }
        match name {
            "now" => Ok(Known::Exactly(fields::time(ebbtide_sdk::cluster::now()))),
            "pod" | "node" | "group" => {
                fault(at, format!("name a field of {name}, such as {name}.name"))
            }
            _ if context().resolve(&ident(name)).is_ok() => Ok(Known::Nothing),
            _ => {
                let hint = hint(name, vec!["pod", "node", "group", "now"]);
                fault(at, format!("unknown variable `{name}`; {hint}"))
            }
        }
    }

    fn check_loop(&mut self, repeat: &mut ComprehensionExpr) -> Checked {
        let item = self.check(&mut repeat.iter_range)?.item();
        let total = Known::like(self.check(&mut repeat.accu_init)?.sample().cloned());
        let outer = self.locals.len();
        self.locals.push((repeat.accu_var.clone(), total));
        self.locals.push((repeat.iter_var.clone(), item));
        self.locals
            .extend(repeat.iter_var2.clone().map(|name| (name, Known::Nothing)));
        self.check_all([&mut repeat.loop_cond, &mut repeat.loop_step])?;
        let result = self.check(&mut repeat.result);
        self.locals.truncate(outer);
        result
    }

    fn check_call(&mut self, at: u64, call: &mut CallExpr) -> Checked {
        match (call.func_name.as_str(), call.args.as_mut_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR | operators::LOGICAL_NOT, operands) => {
                operands
                    .iter_mut()
                    .try_for_each(|operand| self.require_bool(operand))?;
                return Ok(Known::TypeOf(true.into()));
            }
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                self.require_bool(condition)?;
                return Ok(Known::like(
                    self.check_all([then, otherwise])?[0].sample().cloned(),
                ));
            }
            ("type" | "dyn", operands) => return self.check_all(operands).map(|_| Known::Nothing),
            (operators::INDEX, [map, _]) => {
                if let Some(blank) = self.field(map)?.and_then(Field::blank_entry) {
                    return self.check_lookup(call, blank);
                }
            }
            ("matches", _) => {
                call.args
                    .splice(0..0, call.target.take().map(|target| *target));
                call.func_name = MATCHES.into();
            }
            _ => {}
        }
        let mut trial = call.clone();
        let operands = self.check_all(operands_of(call))?;
        require_comparable(at, &call.func_name, &operands)?;

        let mut samples = context();
        for (index, (operand, known)) in operands_of(&mut trial).zip(&operands).enumerate() {
            let name = format!("sample{index}");
            *operand = ident(&name);
            samples.add_variable_from_value(name, known.sample().cloned().unwrap_or(Value::Null));
        }
        let types_are_known = operands.iter().all(|operand| operand.sample().is_some());
        match samples.resolve(&IdedExpr {
            id: at,
            expr: Expr::Call(trial),
        }) {
            Ok(value) => Ok(outcome(&operands, types_are_known.then_some(value))),
            Err(ExecutionError::UndeclaredReference(name)) => {
                fault(at, format!("unknown function `{name}`"))
            }
            Err(error) if types_are_known => explain(at, call, &operands, &error),
            Err(_) => Ok(Known::Nothing),
        }
    }

    /// `map[key]` with a computed key becomes `map[?key].orValue(blank)`.
    fn check_lookup(&mut self, call: &mut CallExpr, blank: Value) -> Checked {
        self.check_all(&mut call.args)?;
        call.func_name = operators::OPT_INDEX.into();
        let constant = blank
            .clone()
            .try_into()
            .expect("a blank is a string or an int");
        let part = |expr| IdedExpr { id: 0, expr };
        *call = CallExpr {
            func_name: "orValue".into(),
            target: Some(Box::new(part(Expr::Call(std::mem::take(call))))),
            args: vec![part(self.variable(Slot::Constant(constant)))],
        };
        Ok(Known::TypeOf(blank))
    }
}

fn operands_of(call: &mut CallExpr) -> impl Iterator<Item = &mut IdedExpr> {
    let is_namespace = |part: &IdedExpr| matches!(&part.expr, Expr::Ident(name) if NAMESPACES.contains(&name.as_str()));
    let target = call
        .target
        .as_deref_mut()
        .filter(|target| !is_namespace(target));
    target.into_iter().chain(&mut call.args)
}

fn is_exact(known: &Known) -> bool {
    matches!(known, Known::Exactly(_))
}

fn outcome(operands: &[Known], sample: Option<Value>) -> Known {
    match sample {
        Some(value) if operands.iter().all(is_exact) => Known::Exactly(value),
        sample => Known::like(sample),
    }
}

/// Whether a call that failed on samples would fail on real values too.
fn explain(at: u64, call: &CallExpr, operands: &[Known], error: &ExecutionError) -> Checked {
    let name = call.func_name.trim_matches(['_', '@']);
    // A pattern or a time zone is wrong whatever it is applied to.
    let has_exact_argument =
        (name == "matches" || name.starts_with("get")) && operands.last().is_some_and(is_exact);
    match error {
        ExecutionError::NoSuchOverload(_) | ExecutionError::UnsupportedBinaryOperator(..) => {
            let types: Vec<_> = operands
                .iter()
                .filter_map(Known::sample)
                .map(|v| v.type_of().to_string())
                .collect();
            fault(
                at,
                format!("`{name}` does not apply to ({})", types.join(", ")),
            )
        }
        ExecutionError::FunctionError { message, .. } if has_exact_argument => {
            fault(at, format!("{name}: {message}"))
        }
        _ if operands.iter().all(is_exact) => fault(at, error.to_string()),
        _ => Ok(Known::Nothing),
    }
}

/// Values of different types are never equal, so a rule that compares them is a mistake.
fn require_comparable(at: u64, operator: &str, operands: &[Known]) -> Checked<()> {
    let (left, right) = match (operator, operands) {
        (operators::EQUALS | operators::NOT_EQUALS, [left, right]) => (left, right.clone()),
        (operators::IN, [item, container]) => (item, container.item()),
        _ => return Ok(()),
    };
    let kind = |known: &Known| match known.sample()? {
        Value::Int(_) | Value::UInt(_) | Value::Float(_) => Some("number".to_owned()),
        other => Some(other.type_of().to_string()),
    };
    match kind(left).zip(kind(&right)) {
        Some((left, right)) if left != right => {
            fault(at, format!("a {left} never equals a {right}"))
        }
        _ => Ok(()),
    }
}

fn ident(name: &str) -> IdedExpr {
    IdedExpr {
        id: 0,
        expr: Expr::Ident(name.into()),
    }
}

fn literal_text(part: &IdedExpr) -> Option<&str> {
    match &part.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn hint(typo: &str, names: Vec<&str>) -> String {
    let distances = names
        .iter()
        .map(|name| (strsim::osa_distance(typo, name), name));
    match distances.min() {
        Some((0..=2, name)) => format!("did you mean `{name}`?"),
        _ => format!("there are {}", names.join(", ")),
    }
}
