//! Keeps what the report will show.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::report::{Happening, LoopReport};

use crate::check::Findings;
use crate::intent::Intent;
use crate::kube::Key;
use crate::report::{
    Entry, EntryKind, GroupHistory, GroupSize, Report, Totals, WorkloadHistory, WorkloadSize,
    WriteRecord,
};
use crate::scenario::API_VERSION;
use crate::time::START;
use crate::world::{ProcessId, Scene};

#[derive(Default)]
pub struct Recorder {
    pub totals: Totals,
    pub writes: Vec<WriteRecord>,
    pub last_loop: Option<Arc<LoopReport>>,
    timeline: Vec<Entry>,
    /// Parallel to the scene's groups.
    sizes: Vec<Vec<GroupSize>>,
    workloads: BTreeMap<Key, Vec<WorkloadSize>>,
    node_time: Duration,
    sampled_at: Duration,
    sampled_revision: u64,
}

impl Recorder {
    pub fn note(&mut self, now: Duration, kind: EntryKind, message: String) {
        self.timeline.push(Entry {
            at_seconds: now.as_secs(),
            kind,
            message,
        });
    }

    /// Instances go by the names of their nodes, as everywhere in the timeline.
    pub fn happened(&mut self, scene: &Scene, what: &Happening) {
        let mut what = what.clone();
        let kind = match &mut what {
            Happening::ScaledUp { .. } => {
                self.totals.scale_ups += 1;
                EntryKind::ScaleUp
            }
            Happening::Removed { .. } => {
                self.totals.nodes_removed += 1;
                EntryKind::ScaleDown
            }
            Happening::Withdrawn { .. } => EntryKind::ScaleDown,
            Happening::StrayTerminated { instance, .. } => {
                *instance = scene.node_name(instance);
                EntryKind::ScaleDown
            }
            Happening::ForeignTermination { instance, .. } => {
                *instance = scene.node_name(instance);
                EntryKind::Warning
            }
            Happening::Protected { instances, .. } => {
                instances
                    .iter_mut()
                    .for_each(|id| *id = scene.node_name(id));
                EntryKind::Detail
            }
            Happening::ScaleUpFailed { .. }
            | Happening::RemovalAbandoned { .. }
            | Happening::Vetoed(_) => EntryKind::Warning,
            _ => EntryKind::Detail,
        };
        self.note(scene.now, kind, what.to_string());
    }

    pub fn write_sent(&mut self, scene: &Scene, by: ProcessId, intent: &Intent) -> usize {
        let (target, detail) = intent.describe(scene);
        self.writes.push(WriteRecord {
            at_seconds: scene.now.as_secs(),
            by: scene.processes[by].identity.clone(),
            kind: intent.kind(),
            target,
            detail,
            error: None,
        });
        self.writes.len() - 1
    }

    pub fn sample(&mut self, scene: &Scene) {
        let at_seconds = scene.now.as_secs();
        let elapsed = scene.now - std::mem::replace(&mut self.sampled_at, scene.now);
        self.sizes.resize(scene.groups.len(), Vec::new());
        for (truth, sizes) in scene.groups.iter().zip(&mut self.sizes) {
            self.node_time += elapsed * truth.running.len() as u32;
            let (desired, instances) = (truth.group.desired, truth.group.live_count());
            if sizes
                .last()
                .is_none_or(|s| (s.desired, s.instances) != (desired, instances))
            {
                sizes.push(GroupSize {
                    at_seconds,
                    desired,
                    instances,
                });
            }
        }
        let revision = scene.kube.revision();
        if std::mem::replace(&mut self.sampled_revision, revision) == revision {
            return;
        }
        for (key, workload) in scene.kube.workloads() {
            let Some(wanted) = workload.wanted() else {
                continue;
            };
            let serving = scene
                .kube
                .pods_of(key)
                .filter(|e| e.is_active() && e.pod.ready);
            let ready = serving.count() as u32;
            let sizes = self.workloads.entry(key.clone()).or_default();
            if sizes
                .last()
                .is_none_or(|s| (s.wanted, s.ready) != (wanted, ready))
            {
                sizes.push(WorkloadSize {
                    at_seconds,
                    wanted,
                    ready,
                });
            }
        }
    }

    pub fn into_report(self, scene: &Scene, findings: Findings) -> Report {
        let hours = |time: Duration| (time.as_secs_f64() / 36.0).round() / 100.0;
        let peak = |sizes: &Vec<GroupSize>| sizes.iter().map(|size| size.instances).max();
        let mut pods_lost_by_cause = BTreeMap::new();
        for loss in findings.losses.iter().filter(|loss| loss.pods > 0) {
            *pods_lost_by_cause.entry(loss.cause).or_default() += loss.pods;
        }
        let totals = Totals {
            pods_lost_by_cause,
            node_hours: hours(self.node_time),
            peak_node_hours: hours(scene.now * self.sizes.iter().filter_map(peak).sum::<u32>()),
            pending_seconds: scene.kube.waits().sum::<Duration>().as_secs(),
            longest_pending_seconds: scene.kube.waits().max().unwrap_or_default().as_secs(),
            pods_killed: findings.pods_killed,
            pods_lost_unavoidably: findings.losses.iter().map(|loss| loss.pods).sum(),
            ..self.totals
        };
        let final_groups: Vec<_> = scene.groups.iter().map(|t| t.group.clone()).collect();
        let groups = final_groups
            .iter()
            .zip(self.sizes)
            .map(|(group, sizes)| GroupHistory {
                name: group.name.clone(),
                min: group.min,
                max: group.max,
                sizes,
            });
        let workloads = self
            .workloads
            .into_iter()
            .map(|((namespace, name), sizes)| WorkloadHistory {
                name: format!("{namespace}/{name}"),
                sizes,
            });
        let scenario = &scene.scenario;
        Report {
            api_version: API_VERSION,
            kind: "Simulation",
            scenario: scenario.name.clone(),
            description: scenario.description.clone(),
            seed: scenario.is_generated.then_some(scenario.seed),
            started: START,
            seconds: scene.now.as_secs(),
            totals,
            violations: findings.violations,
            unavoidable: findings.losses,
            timeline: self.timeline,
            groups: groups.collect(),
            workloads: workloads.collect(),
            writes: self.writes,
            last_loop: self.last_loop,
            final_cluster: scene.kube.state(),
            final_groups,
        }
    }
}
