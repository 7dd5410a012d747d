//! A plugin that is asked like any other, but whose answers are only compared.
//!
//! One that has the name of an enforcing plugin is compared as its replacement.

use std::collections::BTreeMap;

use ebbtide_model::policy::{
    Facts, Opinion, PluginReport, Quota, Ruling, Selection, ShadowDifference, SoftTaintOffer,
};
use ebbtide_model::{NodeId, Reason};

use crate::Role;
use crate::answers::sorted;
use crate::sandbox::{Failure, Instance};
use crate::session::{Answers, all_name};

pub struct Shadow<'a> {
    instance: Instance<'a>,
    /// How many enforcing plugins come before it in the pipeline.
    place: usize,
    choice: Selection,
    /// The enforced candidates, sorted. On other nodes a verdict changes nothing.
    candidates: Option<Vec<NodeId>>,
    /// The first for each node.
    differences: BTreeMap<NodeId, String>,
}

impl<'a> Shadow<'a> {
    pub fn new(instance: Instance<'a>, place: usize) -> Self {
        Self {
            instance,
            place,
            choice: Selection::default(),
            candidates: None,
            differences: BTreeMap::new(),
        }
    }

    pub fn select_at(&mut self, place: usize, offered: &[NodeId]) {
        if place == self.place && !offered.is_empty() && self.instance.plugin.has(Role::Selection) {
            self.choice = self.instance.select(offered).unwrap_or_default();
        }
    }

    pub fn compare_selection(&mut self, enforced: &Selection) {
        let choice = std::mem::take(&mut self.choice);
        let candidates = sorted(enforced.candidates.iter().copied());
        let over_quota = choice
            .quotas
            .iter()
            .flat_map(|quota| beyond(quota, &enforced.candidates));
        for (node, reason) in choice
            .left_out
            .iter()
            .map(|(node, reason)| (*node, reason))
            .chain(over_quota)
        {
            if candidates.binary_search(&node).is_ok() {
                self.note(node, because("would keep the node", reason));
            }
        }
        let chosen = sorted(choice.candidates.into_iter());
        for (node, reason) in &enforced.left_out {
            if reason.plugin == self.instance.plugin.name && chosen.binary_search(node).is_ok() {
                self.note(*node, "would make the node a candidate".into());
            }
        }
        self.candidates = Some(candidates);
    }

    pub fn compare_opinions(
        &mut self,
        node: NodeId,
        enforced: &Answers<Vec<Opinion>>,
        ask: impl Fn(&mut Instance) -> Result<Vec<Opinion>, Failure>,
    ) {
        let plugin = self.instance.plugin;
        if !plugin.has(Role::Drainability) {
            return;
        }
        let Ok(mut opinions) = ask(&mut self.instance) else {
            return;
        };
        if self
            .candidates
            .as_ref()
            .is_some_and(|all| all.binary_search(&node).is_err())
        {
            return;
        }
        let others = enforced.iter().filter(|(name, _)| *name != plugin.name());
        opinions.extend(others.flat_map(|(_, opinions)| opinions.clone()));
        let live = Ruling::combine(
            enforced
                .iter()
                .flat_map(|(_, opinions)| opinions.clone())
                .collect(),
        );
        let tried = Ruling::combine(opinions);
        match (hold(&live), hold(&tried)) {
            (Some((before, _)), Some((after, _))) if before == after => {}
            (_, Some((after, reason))) => self.note(node, because(after, reason)),
            (Some((_, reason)), None) => self.note(
                node,
                format!("would lift {} on {}", reason.code, reason.object),
            ),
            (None, None) => {}
        }
    }

    pub fn compare_soft_taints(
        &mut self,
        offered: &[SoftTaintOffer],
        enforced: &Answers<Vec<NodeId>>,
    ) {
        let plugin = self.instance.plugin;
        if !plugin.has(Role::SoftTaint) {
            return;
        }
        let Ok(chosen) = self.instance.soft_taints(offered) else {
            return;
        };
        for &SoftTaintOffer { node, .. } in offered {
            let others = enforced.iter().filter(|(name, _)| *name != plugin.name());
            let live = all_name(node, enforced.iter().map(|(_, chosen)| chosen));
            match (
                live,
                all_name(node, others.map(|(_, chosen)| chosen).chain([&chosen])),
            ) {
                (false, true) => self.note(node, "would soft-taint the node".into()),
                (true, false) => self.note(node, "would not soft-taint the node".into()),
                _ => {}
            }
        }
    }

    pub fn report(&self, facts: &Facts) -> PluginReport {
        let difference = |(&node, message): (&NodeId, &String)| ShadowDifference {
            node: facts.cluster.node(node).name.clone(),
            message: message.clone(),
        };
        PluginReport {
            differences: self.differences.iter().map(difference).collect(),
            ..self.instance.report()
        }
    }

    fn note(&mut self, node: NodeId, message: String) {
        self.differences.entry(node).or_insert(message);
    }
}

fn hold(ruling: &Ruling) -> Option<(&'static str, &Reason)> {
    let kept = ruling
        .keep
        .first()
        .map(|reason| ("would keep the node", reason));
    kept.or_else(|| Some(("would make the node wait", ruling.wait.first()?)))
}

fn because(effect: &str, reason: &Reason) -> String {
    format!(
        "{effect} ({} on {}): {}",
        reason.code, reason.object, reason.message
    )
}

/// The candidates that the quota would stop, if all of them could otherwise go.
fn beyond<'q>(
    quota: &'q Quota,
    candidates: &'q [NodeId],
) -> impl Iterator<Item = (NodeId, &'q Reason)> {
    let costs: BTreeMap<NodeId, u64> = quota.costs.iter().copied().collect();
    let mut left = quota.allowance;
    candidates
        .iter()
        .filter_map(move |node| match left.checked_sub(*costs.get(node)?) {
            Some(rest) => {
                left = rest;
                None
            }
            None => Some((*node, &quota.reason)),
        })
}
