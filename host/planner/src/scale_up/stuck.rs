//! Why no group helps a pod, group by group.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebbtide_model::plan::Outcome;
use ebbtide_model::{PodId, Reason};
use ebbtide_scheduling::Refusal;

use super::Pass;
use super::packing::depends_on_other_pods;
use super::source::{Source, ZoneDoubt};
use super::supply::{Exhausted, Supply};
use super::waiting::ClassKey;
use crate::attempts::Caution;

/// What stands between one class and one group.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    NoTemplate,
    Windows,
    Refused(Refusal),
    Exhausted(Exhausted),
    Zone(ZoneDoubt),
    /// An earlier node for it went unused.
    Caution(Caution),
    /// It would fit in a zone that AWS will not launch in next.
    WrongZoneNext,
}

impl Pass<'_, '_> {
    pub(super) fn explain_stuck(&mut self, supply: &Supply) {
        let mut causes: BTreeMap<usize, Vec<Cause>> = BTreeMap::new();
        for (group, source) in supply.sources.iter().enumerate() {
            let mut verdicts = BTreeMap::new();
            self.probe(source, |class, _, verdict| {
                // The zone where the pod comes nearest to fitting has the telling verdict.
                let distance =
                    |v: &Result<(), Refusal>| v.as_ref().err().map(|r| !depends_on_other_pods(r));
                let nearest = verdicts.entry(class.id).or_insert_with(|| verdict.clone());
                if distance(&verdict) < distance(nearest) {
                    *nearest = verdict;
                }
            });
            for class in &self.classes {
                let verdict = verdicts.remove(&class.key.id);
                let cause = cause(supply, group, class.key, verdict);
                causes.entry(class.key.id).or_default().push(cause);
            }
        }
        let mut told: BTreeMap<Vec<Cause>, (Outcome, Arc<[Reason]>)> = BTreeMap::new();
        for class in std::mem::take(&mut self.classes) {
            let causes = causes.remove(&class.key.id).unwrap_or_default();
            if let Some(fault) = causes.iter().find_map(own_fault) {
                class
                    .pods
                    .iter()
                    .for_each(|&pod| self.blame_pod(pod, fault));
                continue;
            }
            let entry = told.entry(causes);
            let (outcome, reasons) = entry.or_insert_with_key(|causes| self.tell(supply, causes));
            for pod in class.pods {
                self.outcomes.settle(pod, *outcome, reasons.clone());
            }
        }
    }

    fn blame_pod(&mut self, pod: PodId, fault: &Refusal) {
        let message = format!("{fault}, so no node can take it, old or new; see to that first");
        let reason = Reason::host("NoNodeCanHelp", self.placement.pod(pod).object(), message);
        self.outcomes.settle(pod, Outcome::Stuck, [reason].into());
    }

    fn tell(&self, supply: &Supply, causes: &[Cause]) -> (Outcome, Arc<[Reason]>) {
        let describe = |group: usize| self.describe(&supply.sources[group], group, &causes[group]);
        if let Some(group) = causes
            .iter()
            .position(|c| *c == Cause::Zone(ZoneDoubt::Awaited))
        {
            return (Outcome::Fits, [describe(group)].into());
        }
        let reasons = if let Some(brake) = &self.survey.brake {
            [brake.clone()].into()
        } else if causes.is_empty() {
            let message = "no group is managed; check --nodes and --node-group-auto-discovery";
            [Reason::host("NoGroups", "Cluster", message)].into()
        } else {
            (0..causes.len()).map(describe).collect()
        };
        (Outcome::Stuck, reasons)
    }

    fn describe(&self, source: &Source, group: usize, cause: &Cause) -> Reason {
        const ZONAL: &str = "AWS chooses the zone; use one group per zone";
        let name = &source.group.name;
        let (code, message) = match cause {
            Cause::NoTemplate => (
                "NoNodeTemplate",
                format!(
                    "{name} has no node to copy and its instance type is unknown; supply its \
                     launch template and instance type, or start one node"
                ),
            ),
            Cause::Windows => (
                "WindowsNotSelected",
                format!(
                    "{name} runs Windows; if the pod does too, select kubernetes.io/os: windows"
                ),
            ),
            Cause::Refused(refusal) => (
                "PodDoesNotFit",
                format!("a new node of {name} would not take it: {refusal}"),
            ),
            Cause::Exhausted(Exhausted::Obstacle) => {
                let own = self.survey.groups[group].obstacle.as_ref();
                let why = own.or(self.survey.brake.as_ref());
                let code = why.map(|why| why.code.clone()).unwrap_or_default();
                let why = why.map(|why| why.message.as_str()).unwrap_or_default();
                let reason = source.reason("", format!("{name} cannot grow: {why}"));
                return Reason { code, ..reason };
            }
            Cause::Exhausted(Exhausted::Maximum) => (
                "MaxSizeReached",
                format!(
                    "{name} has reached its maximum of {}; raise it",
                    source.group.max
                ),
            ),
            Cause::Exhausted(Exhausted::PerScaleUp) => (
                "ScaleUpCapped",
                format!("{name} grows by --max-nodes-per-scaleup already; the next loop goes on"),
            ),
            Cause::Exhausted(Exhausted::Ceiling(flag)) => (
                "ClusterLimitReached",
                format!("another node of {name} would exceed {flag}; raise it"),
            ),
            Cause::Zone(ZoneDoubt::Awaited) => (
                "AwaitingZone",
                format!(
                    "it fits on a node of {name} that is on its way, if AWS picks the right zone"
                ),
            ),
            Cause::Zone(ZoneDoubt::Shifting) => (
                "AwaitingTermination",
                format!(
                    "the zone of the next node of {name} matters to it, and depends on an emptied \
                     node that is about to go; a later loop goes on"
                ),
            ),
            Cause::Zone(ZoneDoubt::Missed) => (
                "ZoneNotSteerable",
                format!("{name} has grown, but not in a zone that the pod can use. {ZONAL}"),
            ),
            Cause::Caution(Caution::WaitUntil(until)) => {
                let advice = match source.zones.count() {
                    1 => "check that the group's tags describe its nodes",
                    _ => ZONAL,
                };
                let message = format!(
                    "a node of {name} that was bought for it went unused, so the next try is at \
                     {until:.0}; {advice}"
                );
                ("PurchaseMissed", message)
            }
            Cause::Caution(_) => (
                "OneNodeFirst",
                format!("a node of {name} may not take it, so only one is tried at first"),
            ),
            Cause::WrongZoneNext => (
                "ZoneNotSteerable",
                format!(
                    "the next node of {name} would be in a zone that the pod cannot use. {ZONAL}"
                ),
            ),
        };
        source.reason(code, message)
    }
}

/// A group that could never host the pod says so, rather than that it is full.
fn cause(
    supply: &Supply,
    group: usize,
    class: ClassKey,
    verdict: Option<Result<(), Refusal>>,
) -> Cause {
    match (verdict, supply.headroom(group)) {
        (Some(Err(refusal)), _) => Cause::Refused(refusal),
        (Some(Ok(())), _)
            if supply.sources[group].zone_doubt(class) == Some(ZoneDoubt::Awaited) =>
        {
            Cause::Zone(ZoneDoubt::Awaited)
        }
        (None, _) if supply.sources[group].template.is_some() => Cause::Windows,
        (_, Err(limit)) => Cause::Exhausted(limit),
        (None, Ok(_)) => Cause::NoTemplate,
        (Some(Ok(())), Ok(_)) => {
            let source = &supply.sources[group];
            match (source.prospects[class.id].caution, source.zone_doubt(class)) {
                (Caution::None | Caution::AwaitOutcome, Some(doubt)) => Cause::Zone(doubt),
                (Caution::None, None) => Cause::WrongZoneNext,
                (Caution::OneNode, _) if source.added == 0 => Cause::WrongZoneNext,
                (caution, _) => Cause::Caution(caution),
            }
        }
    }
}

fn own_fault(cause: &Cause) -> Option<&Refusal> {
    match cause {
        Cause::Refused(refusal) if refusal.holds_everywhere() => Some(refusal),
        _ => None,
    }
}
