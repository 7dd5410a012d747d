//! G9: no harm is done, and no node bought, in vain. Unlike `Steady`, it holds during faults too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::plan::{Outcome, ScaleUp};
use ebbtide_model::report::{Happening, LoopReport};
use ebbtide_model::{Lifecycle, Name, Pod, Reason, duration};

use super::looks::FRESH;
use super::{Checker, is_tenant};
use crate::kube::fit::Host;
use crate::kube::{Key, workload_of};
use crate::report::Rule;
use crate::scenario::Change;
use crate::time::timestamp;
use crate::world::{ProcessId, Scene};

const DAY: Duration = Duration::from_hours(24);
/// Growing again after a removal may be chance, this many times. From then on the gaps double.
const FREE_REGROWTHS: u32 = 2;
const FIRST_REGROWTH_GAP: Duration = Duration::from_mins(10);
const RAISES_REMEMBERED: usize = 3;

#[derive(Default)]
pub struct Misses {
    /// By node.
    drains: BTreeMap<Name, Drain>,
    /// By group.
    groups: BTreeMap<Name, Growth>,
    /// Since when the evictions of these workloads have been refused.
    refused: BTreeMap<Key, Duration>,
    /// When the scenario last changed anything but Ebbtide's processes.
    disturbed_at: Duration,
    /// The fewest pods that a plan with a raise has left unserved since then.
    fewest_unserved: Option<usize>,
    /// When Ebbtide last learnt of a miss that it has not stored since.
    unsaved: Option<Duration>,
    /// The workloads that a drain or a raise has ever concerned.
    tried: BTreeSet<Key>,
}

#[derive(Default)]
struct Drain {
    closed_at: Duration,
    /// Since it was closed.
    evicted: Vec<Pod>,
    last_eviction: Duration,
    /// The pods whose departure would change the cause of its latest miss.
    obstacles: Vec<Pod>,
    misses: u32,
}

#[derive(Default)]
struct Growth {
    /// The sizes that the latest plans asked for, and the workloads that the last of them serves.
    planned: Vec<u32>,
    served: BTreeSet<Key>,
    /// Our last raise, until it is delivered or withdrawn.
    raise: Option<(Duration, u32)>,
    /// How many raises in a row were withdrawn; when the last was made, and to what size.
    withdrawn: Option<(u32, Duration, u32)>,
    removed_at: Option<Duration>,
    /// By workload: how often the group has grown for it after a removal, and when last.
    regrowths: BTreeMap<Key, (u32, Duration)>,
}

impl Misses {
    pub fn tick(&mut self, scene: &Scene) {
        for (name, growth) in &mut self.groups {
            let live = scene
                .group(name)
                .map_or(0, |truth| truth.group.live_count());
            let reset = scene.settings.scale_up.backoff_reset;
            growth
                .withdrawn
                .take_if(|(_, at, size)| live >= *size || scene.now > *at + reset);
            growth.raise.take_if(|(_, size)| live >= *size);
        }
    }

    pub fn disturbed(&mut self, scene: &Scene, change: &Change) {
        match change {
            Change::Crash {} | Change::Restart {} => return,
            Change::LoseState(_) => self.forget(),
            Change::Unmanage(group) | Change::SetDesired { group, .. } => {
                let growth = self.groups.entry(group.clone()).or_default();
                (growth.raise, growth.withdrawn) = (None, None);
            }
            _ => {}
        }
        (self.disturbed_at, self.fewest_unserved) = (scene.now, None);
        self.groups
            .values_mut()
            .for_each(|growth| growth.regrowths.clear());
    }

    fn forget(&mut self) {
        self.drains
            .values_mut()
            .for_each(|drain| (drain.misses, drain.evicted) = (0, Vec::new()));
        self.groups.clear();
    }

    pub fn note_refusals(&mut self, scene: &Scene) {
        let since = |key: &Key| {
            (
                key.clone(),
                self.refused.get(key).copied().unwrap_or(scene.now),
            )
        };
        self.refused = scene.conditions.unevictable.iter().map(since).collect();
    }

    pub fn state_saved(&mut self, sent: Duration) {
        self.unsaved.take_if(|learnt| *learnt <= sent);
    }

    /// Whether there is an act whose miss a wait could be holding this pod for.
    pub fn may_hold_pod(&self, pod: &Pod) -> bool {
        self.tried.contains(&workload_of(pod))
    }

    pub fn may_hold_node(&self, scene: &Scene, node: &Name) -> bool {
        self.drains.contains_key(node) || tenants(scene, node).iter().any(|p| self.may_hold_pod(p))
    }

    /// Returns whether the plan serves more pods than any before it. At a maximum that takes a
    /// removal and a raise for each, which is then no cycle.
    pub fn loop_finished(&mut self, report: &LoopReport) -> bool {
        if report.plan.scale_ups.is_empty() {
            return false;
        }
        let pending = report.plan.pending_pods.iter();
        let unserved = pending
            .filter(|entry| entry.outcome == Outcome::Stuck)
            .count();
        let is_progress = unserved < *self.fewest_unserved.get_or_insert(unserved);
        if is_progress {
            self.fewest_unserved = Some(unserved);
            self.groups
                .values_mut()
                .for_each(|growth| growth.regrowths.clear());
        }
        for raise in &report.plan.scale_ups {
            let growth = self.groups.entry(raise.group.clone()).or_default();
            growth.planned.insert(0, raise.to);
            growth.planned.truncate(RAISES_REMEMBERED);
            growth.served = served(report, raise).map(workload_of).collect();
            self.tried.extend(growth.served.iter().cloned());
        }
        is_progress
    }

    /// Whether the group last grew for pods that replace some evicted from this node.
    pub fn grew_for_pods_of(&self, group: &Name, node: &Name) -> bool {
        let mut evicted = self
            .drains
            .get(node)
            .into_iter()
            .flat_map(|drain| &drain.evicted);
        (self.groups.get(group))
            .is_some_and(|growth| evicted.any(|pod| growth.served.contains(&workload_of(pod))))
    }

    pub fn reopened(&mut self, scene: &Scene, by: ProcessId, node: &Name) {
        let drain = self.drains.entry(node.clone()).or_default();
        // A drain that a shutdown rolled back has not failed.
        if scene.processes[by].shutdown.is_cancelled() {
            drain.misses = 0;
        } else if !drain.evicted.is_empty() {
            drain.misses += 1;
        }
    }
}

impl Checker {
    fn futile(&mut self, scene: &Scene, message: String) {
        self.findings.violation(scene, Rule::Futile, message);
    }

    pub(super) fn judge_closing(&mut self, scene: &Scene, node: &Name) {
        let drain = self.futility.drains.entry(node.clone()).or_default();
        let first = scene.settings.scale_down.recheck_timeout;
        let wait = duration::doubled(first, drain.misses.saturating_sub(1), DAY);
        let is_there = |pod: &Pod| {
            scene
                .kube
                .find_pod(pod)
                .is_some_and(|entry| is_tenant(&entry.pod))
        };
        let is_early =
            drain.misses > 0 && !drain.evicted.is_empty() && scene.now < drain.last_eviction + wait;
        let is_futile = is_early && drain.obstacles.iter().all(is_there);
        (drain.closed_at, drain.evicted, drain.obstacles) =
            (scene.now, Vec::new(), tenants(scene, node));
        (self.futility.tried).extend(drain.obstacles.iter().map(workload_of));
        if is_futile {
            let wait = duration::format(wait);
            self.futile(
                scene,
                format!(
                    "drained {node} again, less than {wait} after it evicted pods there in vain"
                ),
            );
        }
    }

    pub fn pod_evicted(&mut self, scene: &Scene, pod: &Pod) {
        let node = pod.node.clone().unwrap_or_default();
        let Misses {
            drains, refused, ..
        } = &mut self.futility;
        let drain = drains.entry(node.clone()).or_default();
        drain.evicted.push(pod.clone());
        drain.obstacles.retain(|other| other.uid != pod.uid);
        drain.last_eviction = scene.now;
        let was_frozen = scene.processes.iter().any(|p| {
            p.stall.contains(&drain.closed_at.saturating_sub(FRESH))
                || (p.stall.start..=p.stall.end + FRESH).contains(&drain.closed_at)
                    && !p.stall.is_empty()
        });
        let could_be_known =
            |since: Duration| since + 3 * FRESH < drain.closed_at || since.is_zero();
        let immovable = scene.kube.pods_on(&node).find(|entry| {
            let since = refused.get(&workload_of(&entry.pod));
            entry.is_active()
                && is_tenant(&entry.pod)
                && since.is_some_and(|&since| could_be_known(since.max(entry.bound_at)))
        });
        if let Some(immovable) = immovable.filter(|_| !was_frozen) {
            let message = format!(
                "evicted {} from {node}, though {} cannot be evicted",
                pod.key(),
                immovable.pod.key()
            );
            self.futile(scene, message);
        }
    }

    pub(super) fn judge_raise(&mut self, scene: &Scene, group: &Name, to: u32) {
        let growth = self.futility.groups.entry(group.clone()).or_default();
        let flags = &scene.settings.scale_up;
        let wait =
            |misses: u32| duration::doubled(flags.initial_backoff, misses - 1, flags.max_backoff);
        if growth.planned.iter().all(|&planned| planned < to) {
            self.futile(
                scene,
                format!("raised {group} to {to}, which no plan called for"),
            );
        } else if let Some((misses, ..)) = growth
            .withdrawn
            .filter(|&(misses, at, _)| scene.now < at + wait(misses))
        {
            let wait = duration::format(wait(misses));
            self.futile(
                scene,
                format!(
                    "raised {group} again, less than {wait} after a raise that brought nothing"
                ),
            );
        }
    }

    pub(super) fn judge_outcome(&mut self, scene: &Scene, what: &Happening) {
        let misses = &mut self.futility;
        match what {
            // What was never stored, a successor cannot know.
            Happening::Leading(true) if misses.unsaved.take().is_some() => misses.forget(),
            Happening::ScaleUpFailed { .. } => misses.unsaved = Some(scene.now),
            Happening::RemovalAbandoned { node, reason, .. } => {
                misses.unsaved = Some(scene.now);
                self.judge_abandonment(scene, node, reason);
            }
            Happening::Removed { group, .. } => {
                misses.groups.entry(group.clone()).or_default().removed_at = Some(scene.now)
            }
            Happening::Withdrawn { group, .. } => {
                let growth = misses.groups.entry(group.clone()).or_default();
                if let Some((at, size)) = growth.raise.take() {
                    growth.withdrawn = Some((
                        growth.withdrawn.map_or(1, |(misses, ..)| misses + 1),
                        at,
                        size,
                    ));
                }
            }
            Happening::ScaledUp { group, to, .. } => self.judge_regrowth(scene, group, *to),
            _ => {}
        }
    }

    fn judge_abandonment(&mut self, scene: &Scene, node: &Name, reason: &Reason) {
        let blind = self.blind_time(scene);
        let drain = self.futility.drains.entry(node.clone()).or_default();
        let is_obstacle = |pod: &Pod| pod.deletion.is_none() || pod.object() == reason.object;
        drain
            .obstacles
            .extend(tenants(scene, node).into_iter().filter(is_obstacle));
        drain.obstacles.extend(
            drain
                .evicted
                .iter()
                .filter(|pod| pod.object() == reason.object)
                .cloned(),
        );

        let was_calm = self.hampered_at.max(self.futility.disturbed_at)
            < drain.closed_at.saturating_sub(blind)
            && scene.conditions.policy.is_none();
        let blames_a_budget =
            reason.plugin == "pdb" || reason.message.contains("disruption budget");
        let is_starting = |evicted: &&Pod| {
            let workload = workload_of(evicted);
            let unready: Vec<_> = scene
                .kube
                .pods_of(&workload)
                .filter(|e| e.is_active() && !e.pod.ready)
                .collect();
            let is_ours = |entry: &&crate::kube::PodEntry| {
                entry.pod.node.is_some() && entry.pod.created >= timestamp(drain.closed_at)
            };
            !unready.is_empty()
                && unready.iter().all(is_ours)
                && scene
                    .kube
                    .budgets_of(evicted)
                    .any(|b| reason.message.contains(b.name.as_str()))
        };
        if let Some(pod) = drain
            .evicted
            .iter()
            .find(is_starting)
            .filter(|_| was_calm && blames_a_budget)
        {
            let message = format!(
                "gave up on {node} while the replacement of {} was starting",
                pod.key()
            );
            self.futile(scene, message);
        }
    }

    fn judge_regrowth(&mut self, scene: &Scene, group: &Name, to: u32) {
        let growth = self.futility.groups.entry(group.clone()).or_default();
        growth.raise = Some((scene.now.saturating_sub(FRESH), to));
        let mut hasty = None;
        for workload in &growth.served {
            let (count, last) = growth
                .regrowths
                .entry(workload.clone())
                .or_insert((0, scene.now));
            if growth.removed_at > Some(*last) {
                let gap = count
                    .checked_sub(FREE_REGROWTHS)
                    .map(|doublings| duration::doubled(FIRST_REGROWTH_GAP, doublings, DAY));
                hasty = gap
                    .filter(|&gap| scene.now < *last + gap)
                    .map(|_| workload.1.clone())
                    .or(hasty);
                (*count, *last) = (*count + 1, scene.now);
            }
        }
        if let Some(workload) = hasty {
            self.futile(scene, format!("keeps buying nodes of {group} for {workload} and removing them, with no wait that doubles"));
        }
    }
}

fn tenants(scene: &Scene, node: &str) -> Vec<Pod> {
    let pods = scene.kube.pods_on(node).map(|entry| &*entry.pod);
    pods.filter(|pod| is_tenant(pod)).cloned().collect()
}

fn served<'a>(report: &'a LoopReport, raise: &'a ScaleUp) -> impl Iterator<Item = &'a Pod> {
    let pending = report.plan.pending_pods.iter();
    let served = pending.filter(|entry| entry.group.as_ref() == Some(&raise.group));
    served.filter_map(|entry| Some(&**report.facts.cluster.find_pod(&entry.pod)?))
}

/// Compares each raise with giving every workload new nodes of its own, which no packing exceeds.
pub fn node_too_many(scene: &Scene, report: &LoopReport) -> Option<String> {
    let (cluster, plan) = (&report.facts.cluster, &report.plan);
    plan.scale_ups.iter().find_map(|raise| {
        let group = report
            .facts
            .groups
            .iter()
            .find(|group| group.name == raise.group)?;
        let node = scene.scenario.group(&group.name)?.node(
            &Name::new_static("new"),
            &group.zones[0],
            "",
            report.facts.now,
        );
        let nodes_for = |pods: Vec<&Pod>| {
            let mut workloads: BTreeMap<Key, Vec<&Pod>> = BTreeMap::new();
            pods.into_iter()
                .for_each(|pod| workloads.entry(workload_of(pod)).or_default().push(pod));
            let nodes = workloads.values().map(|pods| {
                let spec = &pods[0].spec;
                if !(spec.spread.is_empty() && spec.affinity.is_empty()) {
                    // In zones that are level to within one, each other zone may get two first.
                    return pods.len() * (2 * group.zones.len() - 1);
                }
                let mut host = Host::with_daemons(&node, cluster);
                let together = pods.iter().take_while(|pod| {
                    let fits = host.takes(pod) && spec.anti_affinity.is_empty();
                    host.pods.push(pod);
                    fits
                });
                pods.len().div_ceil(together.count().max(1))
            });
            nodes.sum::<usize>() as u32
        };
        let waiting = plan
            .pending_pods
            .iter()
            .filter(|entry| matches!(entry.outcome, Outcome::Fits | Outcome::ScaleUp));
        let waiting = waiting.filter_map(|entry| Some(&**cluster.find_pod(&entry.pod)?));
        let is_unborn = |id: &Name| {
            scene.node_name(id) == *id && cluster.nodes.iter().all(|n| n.instance_id() != Some(id))
        };
        let booting = group
            .live()
            .filter(|i| i.lifecycle == Lifecycle::Pending && is_unborn(&i.id));
        let coming = group.desired.saturating_sub(group.live_count()) + booting.count() as u32;
        let added = raise
            .to
            .saturating_sub(group.desired.max(group.live_count()));
        let needed = nodes_for(served(report, raise).collect())
            .min(nodes_for(waiting.collect()).saturating_sub(coming));
        (added > needed && raise.to > group.min).then(|| {
            format!(
                "adds {added} nodes to {}, where {needed} would do",
                group.name
            )
        })
    })
}
