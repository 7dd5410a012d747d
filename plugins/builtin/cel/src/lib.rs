//! Drainability rules written in the policy itself, as CEL expressions.

mod check;
mod condition;
mod fields;
#[cfg(test)]
mod tests;

use ebbtide_sdk::{Drainability, Node, Opinion, Plugin, Settings, Verdict};
use serde::Deserialize;

use condition::Condition;
use fields::Subject;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    rules: Vec<RuleConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleConfig {
    when: String,
    #[serde(default)]
    verdict: Kind,
    code: Option<String>,
    message: Option<String>,
    protect: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    #[default]
    Block,
    Wait,
    Object,
    Allow,
}

struct Cel(Vec<Rule>);

struct Rule {
    position: usize,
    condition: Condition,
    verdict: Verdict,
    protects: bool,
}

ebbtide_sdk::export!(Cel: Drainability;
    "rules" => "A list of {when, verdict, code, message, protect}, where `when` is an expression over pod, node, group and now");

impl Plugin for Cel {
    fn load(settings: Settings) -> Result<Self, String> {
        let Config { rules } = settings.parse()?;
        let rule = |(at, rule)| Rule::new(at, rule).map_err(|error| format!("rules[{at}].{error}"));
        rules
            .into_iter()
            .enumerate()
            .map(rule)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Rule {
    fn new(position: usize, config: RuleConfig) -> Result<Self, String> {
        let condition =
            Condition::compile(&config.when).map_err(|error| format!("when: {error}"))?;
        let code = config.code.unwrap_or_else(|| "CelRule".into());
        if !(1..=64).contains(&code.len()) || !code.bytes().all(|b| b.is_ascii_alphanumeric()) {
            return Err("code: use up to 64 letters and digits, such as YoungBuild".into());
        }
        let message = config.message.unwrap_or_else(|| {
            let words: Vec<_> = config.when.split_whitespace().collect();
            format!("it matches the policy's rule `{}`", words.join(" "))
        });
        let verdict = match config.verdict {
            Kind::Block => Verdict::block(code, message),
            Kind::Wait => Verdict::wait(code, message),
            _ if config.protect.is_some() => {
                return Err("protect: only block and wait can protect".into());
            }
            Kind::Object => Verdict::object(code, message),
            Kind::Allow => Verdict::Allow,
        };
        let holds = matches!(verdict, Verdict::Block(_) | Verdict::Wait(_));
        let protects = config.protect.unwrap_or(holds && condition.reads_pod);
        Ok(Self {
            position,
            condition,
            verdict,
            protects,
        })
    }

    fn judge(&self, subject: &Subject) -> Option<Verdict> {
        let verdict = match self.condition.holds(subject) {
            Ok(false) => return None,
            Ok(true) => self.verdict.clone(),
            Err(error) => Verdict::block(
                "CelRuleFailed",
                format!(
                    "the policy's rules[{}] failed on it, so it stays: {error}",
                    self.position
                ),
            ),
        };
        Some(if self.protects {
            verdict
        } else {
            verdict.for_now()
        })
    }
}

impl Drainability for Cel {
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        let pods = std::cell::LazyCell::new(|| node.pods());
        let mut opinions = Vec::new();
        for rule in &self.0 {
            if rule.condition.reads_pod {
                let judged = |pod| {
                    Some(
                        rule.judge(&Subject {
                            node,
                            pod: Some(pod),
                        })?
                        .on(pod),
                    )
                };
                opinions.extend(pods.iter().filter_map(judged));
            } else if let Some(verdict) = rule.judge(&Subject { node, pod: None }) {
                // Objections are mostly to pods, and allowing their node would not lift them.
                if verdict == Verdict::Allow {
                    opinions.extend(pods.iter().map(|pod| Verdict::Allow.on(pod)));
                }
                opinions.push(verdict.on_node());
            }
        }
        opinions
    }
}
