//! Packs the waiting pods onto new nodes, from as many groups as it takes.
//!
//! The expanders choose one group after another. A pod takes the first open node that
//! fits it, and otherwise a new one from the earliest choice that can give it one. Choices
//! stay in play, which lets a spread workload alternate between zonal groups.

use std::borrow::Cow;
use std::cmp::Reverse;

use ebbtide_model::{NodeId, PodId};
use ebbtide_scheduling::Refusal;

use super::Pass;
use super::estimate::estimate;
use super::expander::{Candidate, Expanders};
use super::outcomes::Landing;
use super::similar::are_similar;
use super::source::{Prospect, Reach, Source};
use super::supply::Supply;
use super::waiting::{Class, ClassKey};
use super::zones::ZoneSet;
use crate::attempts::Caution;

/// A group that the expanders chose, and those that are kept level with it.
pub struct Choice {
    groups: Vec<usize>,
    reach: Reach,
}

impl Pass<'_, '_> {
    /// Works out which groups can host which class. Classes with the fewest groups then go
    /// first, lest others take the only nodes that suit them.
    pub(super) fn match_classes(&mut self, supply: &mut Supply) {
        let mut groups = vec![0; self.classes.len()];
        for (source, surveyed) in supply.sources.iter_mut().zip(&self.survey.groups) {
            // By class: where its pods could fit once others have been placed, and where they do.
            let mut zones = vec![(0, 0); self.classes.len()];
            self.probe(source, |class, zone, verdict| {
                let (could, does) = &mut zones[class.id];
                *does |= ZoneSet::from(verdict.is_ok()) << zone;
                *could |=
                    ZoneSet::from(verdict.err().is_none_or(|r| depends_on_other_pods(&r))) << zone;
            });
            let mut prospects = vec![Prospect::NONE; self.classes.len()];
            for class in &self.classes {
                let (id, (could, does)) = (class.key.id, zones[class.key.id]);
                if could != 0 {
                    groups[id] += 1;
                    let (fits_anywhere, is_growing) =
                        (does == source.zones.all(), surveyed.plan.upcoming > 0);
                    prospects[id] = self.prospect(source, class, could, fits_anywhere, is_growing);
                }
            }
            source.prospects = prospects;
        }
        (self.classes).sort_by_key(|class| (Reverse(class.spec.priority), groups[class.key.id]));
    }

    fn prospect(
        &self,
        source: &Source,
        class: &Class,
        zones: ZoneSet,
        fits_anywhere: bool,
        is_growing: bool,
    ) -> Prospect {
        let (spec, now) = (&class.spec, self.survey.facts.now);
        let minds_others = !(spec.spread.is_empty() && spec.affinity.is_empty());
        let pod = self.placement.pod(class.pods[0]);
        let group = &source.group.name;
        let learnt = (self.memory.attempts).caution(pod, group, minds_others && fits_anywhere, now);
        let may_be_tainted = (source.template.as_ref()).is_some_and(|t| t.may_repel(spec));
        let caution = match (may_be_tainted, is_growing) {
            (false, _) => learnt,
            (true, false) => learnt.max(Caution::OneNode),
            (true, true) => learnt.max(Caution::AwaitOutcome),
        };
        Prospect {
            zones,
            fits_anywhere,
            caution,
            may_be_tainted,
        }
    }

    /// Tries a pod of each waiting class on an empty new node in each zone. Reports nothing
    /// without a template, nor for a class that the node's system does not suit.
    pub(super) fn probe(
        &mut self,
        source: &Source,
        mut report: impl FnMut(ClassKey, usize, Result<(), Refusal>),
    ) {
        let Some(template) = &source.template else {
            return;
        };
        for zone in 0..source.zones.count() {
            let before = self.placement.checkpoint();
            let node = template.add(self.placement, zone);
            for class in &self.classes {
                if let Some(&pod) = class.pods.first()
                    && !template.is_unasked_windows(&class.spec)
                {
                    report(class.key, zone, self.placement.check(pod, node));
                }
            }
            self.placement.rollback(before);
        }
    }

    pub(super) fn pack(&mut self, supply: &mut Supply, expanders: &Expanders) {
        for reach in [Reach::Dependable, Reach::Failed, Reach::Uncertain] {
            let mut unchosen: Vec<usize> = (0..supply.sources.len()).collect();
            let mut choices = Vec::new();
            while let Some(groups) = self.choose(supply, expanders, &mut unchosen, reach) {
                choices.push(Choice { groups, reach });
                self.fill_latest(supply, &choices);
            }
            // A pod placed late may be the one that another's affinity was waiting for.
            while !choices.is_empty() && self.sweep(supply, &choices) {}
        }
    }

    /// Takes the expanders' favourite, and the groups similar to it, out of `unchosen`.
    fn choose(
        &self,
        supply: &Supply,
        expanders: &Expanders,
        unchosen: &mut Vec<usize>,
        reach: Reach,
    ) -> Option<Vec<usize>> {
        let first_pod = self.placement.pod(*self.classes.first()?.pods.first()?);
        let candidate = |&group: &usize| {
            let source = &supply.sources[group];
            let served = (self.classes.iter()).filter(|class| source.serves(class.key, reach));
            let headroom = supply.headroom(group).ok()?;
            let estimate = estimate(self.placement, source.template.as_ref()?, served, headroom)?;
            Some(Candidate { group, estimate })
        };
        let mut candidates: Vec<Candidate> = unchosen.iter().filter_map(candidate).collect();
        *unchosen = candidates.iter().map(|candidate| candidate.group).collect();
        if reach == Reach::Failed {
            // Take turns, or a preferred group would be retried for ever.
            let failed_at = |c: &Candidate| supply.sources[c.group].memory.last_failure;
            let longest_ago = candidates.iter().map(failed_at).min()?;
            candidates.retain(|candidate| failed_at(candidate) == longest_ago);
        }
        let winner = expanders.pick(candidates, first_pod)?;
        let settings = &self.survey.facts.settings.scale_up;
        let is_chosen = |group: &mut usize| {
            let [a, b] = [winner, *group].map(|at| &supply.sources[at]);
            *group == winner || (settings.balance_similar_groups && are_similar(a, b, settings))
        };
        Some(unchosen.extract_if(.., is_chosen).collect())
    }

    /// Places what the latest choice makes room for. Earlier choices have had their turn,
    /// so a class goes back to them only once it has moved.
    fn fill_latest(&mut self, supply: &mut Supply, choices: &[Choice]) {
        let latest = &choices[choices.len() - 1..];
        let Choice { groups, reach } = &latest[0];
        self.for_each_class(|pass, class| {
            let (key, survey) = (class.key, pass.survey);
            if !groups
                .iter()
                .any(|&at| supply.sources[at].serves(key, *reach))
            {
                return;
            }
            let (mut in_play, mut is_spent) = (latest, false);
            class.offer(&survey.facts.cluster, |pod| {
                if is_spent {
                    return false;
                }
                let placed = pass.place(supply, in_play, key, pod);
                match placed {
                    true => in_play = choices,
                    false => is_spent = groups.iter().all(|&at| supply.headroom(at).is_err()),
                }
                placed
            });
        });
    }

    /// Offers every waiting pod a place. True if any took one.
    pub(super) fn sweep(&mut self, supply: &mut Supply, choices: &[Choice]) -> bool {
        let mut any = false;
        self.for_each_class(|pass, class| {
            let (key, survey) = (class.key, pass.survey);
            any |= class.offer(&survey.facts.cluster, |pod| {
                pass.place(supply, choices, key, pod)
            });
        });
        any
    }

    /// Afterwards drops the classes that no longer wait.
    fn for_each_class(&mut self, mut work: impl FnMut(&mut Self, &mut Class)) {
        let mut classes = std::mem::take(&mut self.classes);
        classes.retain_mut(|class| {
            work(self, class);
            !class.pods.is_empty()
        });
        self.classes = classes;
    }

    fn place(
        &mut self,
        supply: &mut Supply,
        choices: &[Choice],
        class: ClassKey,
        pod: PodId,
    ) -> bool {
        let found = self.placement.find(pod, &mut self.open).or_else(|| {
            choices.iter().find_map(|Choice { groups, reach }| {
                let serves = |group: &usize| supply.sources[*group].serves(class, *reach);
                let mut groups: Vec<usize> = groups.iter().copied().filter(serves).collect();
                groups.sort_by_key(|&group| supply.sources[group].size());
                groups.into_iter().find_map(|group| {
                    let most = supply.sources[group].most_launches(class, *reach);
                    self.open_node(supply, group, pod, most)
                })
            })
        });
        found.is_some_and(|node| {
            self.placement.bind(pod, node);
            self.outcomes.land(pod, supply.receive(node));
            true
        })
    }

    /// Buys a node that takes the pod, after others that AWS would put in zones where it
    /// cannot go. Buys nothing if that takes more than `most`.
    fn open_node(
        &mut self,
        supply: &mut Supply,
        group: usize,
        pod: PodId,
        most: usize,
    ) -> Option<NodeId> {
        let most = (supply.headroom(group).ok()? as usize).min(most);
        if most == 0 {
            return None;
        }
        let before = self.placement.checkpoint();
        let launches = self.launches_for(&supply.sources[group], pod, most);
        self.placement.rollback(before);
        let mut last = None;
        for zone in launches? {
            last = self.buy(supply, group, zone);
        }
        (self.ordered_for).push((pod, supply.sources[group].group.name.clone()));
        last
    }

    /// The zones of at most `most` launches, the last of which takes the pod.
    fn launches_for(&mut self, source: &Source, pod: PodId, most: usize) -> Option<Vec<usize>> {
        let template = source.template.as_ref()?;
        let mut zones = Cow::Borrowed(&source.zones);
        let mut launches = Vec::new();
        loop {
            let hit = zones
                .emptiest()
                .find(|&zone| self.fits_in_zone(source, pod, zone));
            let zone = hit.unwrap_or(zones.next());
            launches.push(zone);
            if hit.is_some() || launches.len() >= most {
                return hit.map(|_| launches);
            }
            template.add(self.placement, zone);
            zones.to_mut().launch_in(zone);
        }
    }

    fn fits_in_zone(&mut self, source: &Source, pod: PodId, zone: usize) -> bool {
        source.template.as_ref().is_some_and(|template| {
            let before = self.placement.checkpoint();
            let node = template.add(self.placement, zone);
            let fits = self.placement.check(pod, node).is_ok();
            self.placement.rollback(before);
            fits
        })
    }

    /// Raises the group by one. Without a template, the new node can be given no pods.
    pub(super) fn buy(&mut self, supply: &mut Supply, group: usize, zone: usize) -> Option<NodeId> {
        supply.spend(group);
        let source = &mut supply.sources[group];
        let node = source.template.as_ref()?.add(self.placement, zone);
        source.zones.launch_in(zone);
        source.bought.push((node, zone));
        supply.note(node, Landing::New(group));
        self.open.push(node);
        Some(node)
    }
}

/// Such a refusal may lift as packing goes on, so it does not rule a group out.
pub fn depends_on_other_pods(refusal: &Refusal) -> bool {
    matches!(
        refusal,
        Refusal::Spread { .. }
            | Refusal::PodAffinity
            | Refusal::PodAntiAffinity
            | Refusal::ExistingAntiAffinity
    )
}
