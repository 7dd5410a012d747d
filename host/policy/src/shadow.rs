//! A plugin that is asked like any other, but whose answers are only compared.
//!
//! One that has the name of an enforcing plugin is compared as its replacement.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::policy::{
    Facts, Opinion, PluginReport, Quota, Ruling, Selection, ShadowDifference, SoftTaintOffer,
};
use ebbtide_model::{NodeId, Reason};

use crate::Role;
use crate::sandbox::{Failure, Instance};
use crate::session::{Answers, all_name};

type Differences = BTreeMap<NodeId, String>;

pub struct Shadow<'a> {
    instance: Instance<'a>,
    /// How many enforcing plugins come before it in the pipeline.
    place: usize,
    choice: Selection,
    /// What the enforcing plugins chose, best first.
    candidates: Vec<NodeId>,
    /// What its namesake left out.
    passed_over: Vec<NodeId>,
    /// What the enforcing plugins' verdicts keep.
    kept: BTreeSet<NodeId>,
    verdicts: Differences,
    taints: Differences,
}

impl<'a> Shadow<'a> {
    pub fn new(instance: Instance<'a>, place: usize) -> Self {
        Self {
            instance,
            place,
            choice: Selection::default(),
            candidates: Vec::new(),
            passed_over: Vec::new(),
            kept: BTreeSet::new(),
            verdicts: Differences::new(),
            taints: Differences::new(),
        }
    }

    pub fn select_at(&mut self, place: usize, offered: &[NodeId]) {
        if place == self.place && !offered.is_empty() && self.instance.plugin.has(Role::Selection) {
            self.choice = self.instance.select(offered).unwrap_or_default();
        }
    }

    pub fn compare_selection(&mut self, enforced: &Selection) {
        let by_namesake = enforced
            .left_out
            .iter()
            .filter(|(_, reason)| reason.plugin == self.instance.plugin.name);
        self.passed_over = by_namesake.map(|(node, _)| *node).collect();
        self.candidates.clone_from(&enforced.candidates);
    }

    pub fn compare_opinions(
        &mut self,
        node: NodeId,
        enforced: &Answers<Vec<Opinion>>,
        ask: impl Fn(&mut Instance) -> Result<Vec<Opinion>, Failure>,
    ) {
        let plugin = self.instance.plugin;
        let live = Ruling::combine(
            enforced
                .iter()
                .flat_map(|(_, opinions)| opinions.clone())
                .collect(),
        );
        if !live.keep.is_empty() {
            self.kept.insert(node);
        }
        if !plugin.has(Role::Drainability) {
            return;
        }
        let Ok(mut opinions) = ask(&mut self.instance) else {
            return;
        };
        let others = enforced.iter().filter(|(name, _)| *name != plugin.name());
        opinions.extend(others.flat_map(|(_, opinions)| opinions.clone()));
        let difference = match (hold(&live), hold(&Ruling::combine(opinions))) {
            (None, None) => return,
            (Some((before, _)), Some((after, _))) if before == after => return,
            (_, Some((after, reason))) => because(after, reason),
            (Some((_, reason)), None) => format!("would lift {} on {}", reason.code, reason.object),
        };
        self.verdicts.entry(node).or_insert(difference);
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
            let tried = all_name(node, others.map(|(_, chosen)| chosen).chain([&chosen]));
            if live != tried {
                let verb = if tried { "would" } else { "would not" };
                self.taints
                    .insert(node, format!("{verb} soft-taint the node"));
            }
        }
    }

    /// One difference a node. A verdict counts only on a candidate, and a choice only on a
    /// node that no verdict keeps: otherwise the node stays either way.
    pub fn report(mut self, facts: &Facts) -> PluginReport {
        let candidates: BTreeSet<NodeId> = self.candidates.iter().copied().collect();
        self.verdicts.retain(|node, _| candidates.contains(node));
        let choices = self.choices(&candidates);
        let all: Differences = self
            .taints
            .into_iter()
            .chain(choices)
            .chain(self.verdicts)
            .collect();
        let difference = |(node, message)| ShadowDifference {
            node: facts.cluster.node(node).name.clone(),
            message,
        };
        PluginReport {
            differences: all.into_iter().map(difference).collect(),
            ..self.instance.report()
        }
    }

    fn choices(&self, candidates: &BTreeSet<NodeId>) -> Differences {
        let free: Vec<NodeId> = self
            .candidates
            .iter()
            .copied()
            .filter(|node| !self.kept.contains(node))
            .collect();
        let left_out = self
            .choice
            .left_out
            .iter()
            .map(|(node, reason)| (*node, reason));
        let over_quota = self
            .choice
            .quotas
            .iter()
            .flat_map(|quota| beyond(quota, &free));
        let dropped = (left_out
            .filter(|(node, _)| candidates.contains(node))
            .chain(over_quota))
        .map(|(node, reason)| (node, because(WOULD_KEEP, reason)));

        let chosen: BTreeSet<&NodeId> = self.choice.candidates.iter().collect();
        let added = (self.passed_over.iter().filter(|node| chosen.contains(node)))
            .map(|&node| (node, "would make the node a candidate".into()));
        dropped
            .chain(added)
            .filter(|(node, _)| !self.kept.contains(node))
            .collect()
    }
}

const WOULD_KEEP: &str = "would keep the node";

fn hold(ruling: &Ruling) -> Option<(&'static str, &Reason)> {
    let kept = ruling.keep.first().map(|reason| (WOULD_KEEP, reason));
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
