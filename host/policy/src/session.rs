//! One loop's questions, put to every plugin that has the role.

use std::sync::Arc;

use ebbtide_model::policy::{
    Facts, Opinion, PLUGIN_FAILED, PluginReport, Selection, Session, SoftTaintOffer, TrialMove,
    Verdict,
};
use ebbtide_model::{NodeId, Reason};

use crate::sandbox::{Failure, Instance, SharedTime};
use crate::shadow::Shadow;
use crate::{Mode, Plugin, Role};

pub struct Conversation<'a> {
    facts: Arc<Facts>,
    enforcing: Vec<Instance<'a>>,
    shadows: Vec<Shadow<'a>>,
}

/// What each enforcing plugin answered, by its name.
pub type Answers<'a, T> = Vec<(&'a str, T)>;

impl<'a> Conversation<'a> {
    pub fn new(plugins: &'a [Plugin], facts: Arc<Facts>) -> Self {
        let (mut enforcing, mut shadows) = (Vec::new(), Vec::new());
        let enforcing_time = SharedTime::new(Mode::Enforce, &facts.cluster);
        let shadow_time = SharedTime::new(Mode::Shadow, &facts.cluster);
        for plugin in plugins {
            let instance = |time: &SharedTime| Instance::new(plugin, facts.clone(), time.clone());
            match plugin.mode {
                Mode::Enforce => enforcing.push(instance(&enforcing_time)),
                Mode::Shadow => shadows.push(Shadow::new(instance(&shadow_time), enforcing.len())),
            }
        }
        Self {
            facts,
            enforcing,
            shadows,
        }
    }

    fn judge(
        &mut self,
        node: NodeId,
        ask: impl Fn(&mut Instance) -> Result<Vec<Opinion>, Failure>,
    ) -> Vec<Opinion> {
        let mut answers = Answers::new();
        for instance in self
            .enforcing
            .iter_mut()
            .filter(|i| i.plugin.has(Role::Drainability))
        {
            let plugin = instance.plugin;
            let opinions = ask(instance).unwrap_or_else(|failure| {
                let reason = Some(failed(plugin, &failure));
                vec![Opinion {
                    pod: None,
                    verdict: Verdict::Block,
                    lasting: false,
                    reason,
                }]
            });
            if !opinions.is_empty() {
                answers.push((plugin.name(), opinions));
            }
        }
        for shadow in &mut self.shadows {
            shadow.compare_opinions(node, &answers, &ask);
        }
        answers
            .into_iter()
            .flat_map(|(_, opinions)| opinions)
            .collect()
    }
}

impl Session for Conversation<'_> {
    fn select(&mut self, eligible: &[NodeId]) -> Selection {
        let mut selection = Selection {
            candidates: eligible.to_vec(),
            ..Selection::default()
        };
        for place in 0..=self.enforcing.len() {
            for shadow in &mut self.shadows {
                shadow.select_at(place, &selection.candidates);
            }
            let Some(instance) = self.enforcing.get_mut(place) else {
                break;
            };
            if selection.candidates.is_empty() || !instance.plugin.has(Role::Selection) {
                continue;
            }
            let plugin = instance.plugin;
            let stage = instance
                .select(&selection.candidates)
                .unwrap_or_else(|failure| {
                    let kept = selection
                        .candidates
                        .iter()
                        .map(|&node| (node, failed(plugin, &failure)));
                    Selection {
                        left_out: kept.collect(),
                        ..Selection::default()
                    }
                });
            selection.candidates = stage.candidates;
            selection.left_out.extend(stage.left_out);
            selection.quotas.extend(stage.quotas);
        }
        for shadow in &mut self.shadows {
            shadow.compare_selection(&selection);
        }
        selection
    }

    fn judge_node(&mut self, node: NodeId) -> Vec<Opinion> {
        self.judge(node, |instance| instance.judge_node(node))
    }

    fn judge_moves(&mut self, node: NodeId, moves: &[TrialMove]) -> Vec<Opinion> {
        self.judge(node, |instance| instance.judge_moves(node, moves))
    }

    fn soft_taints(&mut self, offered: &[SoftTaintOffer]) -> Vec<NodeId> {
        if offered.is_empty() {
            return Vec::new();
        }
        let choosers = self
            .enforcing
            .iter_mut()
            .filter(|i| i.plugin.has(Role::SoftTaint));
        let answers: Answers<_> = choosers
            .map(|i| (i.plugin.name(), i.soft_taints(offered).unwrap_or_default()))
            .collect();
        for shadow in &mut self.shadows {
            shadow.compare_soft_taints(offered, &answers);
        }
        let nodes = offered.iter().map(|offer| offer.node);
        nodes
            .filter(|&node| all_name(node, answers.iter().map(|(_, chosen)| chosen)))
            .collect()
    }

    fn finish(self: Box<Self>) -> Vec<PluginReport> {
        let shadows = self
            .shadows
            .into_iter()
            .map(|shadow| shadow.report(&self.facts));
        self.enforcing
            .iter()
            .map(Instance::report)
            .chain(shadows)
            .collect()
    }
}

/// Whether there are choices, each sorted, and the node is in all of them.
pub fn all_name<'a>(node: NodeId, choices: impl Iterator<Item = &'a Vec<NodeId>>) -> bool {
    let mut choices = choices.peekable();
    choices.peek().is_some() && choices.all(|chosen| chosen.binary_search(&node).is_ok())
}

fn failed(plugin: &Plugin, failure: &Failure) -> Reason {
    let advice = match failure {
        Failure::SharedTime { .. } => "fix the slowest of them, or take it out of the policy",
        _ => "fix it, or take it out of the policy",
    };
    Reason {
        code: PLUGIN_FAILED.into(),
        plugin: plugin.name.clone(),
        object: format!("Plugin/{}", plugin.name),
        message: format!("the plugin {failure}; {advice}"),
    }
}
