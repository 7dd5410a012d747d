//! Everything outside Ebbtide, moved on in step: the cluster, AWS, the timeline and the checks.

mod changes;
pub mod conditions;
mod describe;
mod scene;
mod setup;
mod timeline;

use std::time::Duration;

use ebbtide_model::{ClusterState, Name};
use ebbtide_simulated_aws::{Chooser, Event, EventKind, SimulatedCloud};

use crate::check::Checker;
use crate::intent::Intent;
use crate::kube::watch::History;
use crate::record::Recorder;
use crate::report::EntryKind;
use crate::scenario::Side;
use crate::time::timestamp;
pub use scene::{Process, ProcessId, Scene};
use timeline::Timeline;

pub struct World {
    pub scene: Scene,
    pub checker: Checker,
    pub recorder: Recorder,
    /// Every process's connection is a clone of this one, and shares its faults.
    pub cloud: SimulatedCloud,
    pub rng: fastrand::Rng,
    history: History,
    timeline: Timeline,
    aws_writes_seen: usize,
}

impl World {
    /// One turn of everything that moves by itself.
    pub fn tick(&mut self, now: Duration) {
        self.sync(now);
        self.play_timeline();
        self.scene.kube.step();
        if std::mem::take(&mut self.scene.kube.turned_unschedulable) {
            for process in self.scene.processes.iter().filter(|p| p.is_alive()) {
                process.wake.notify_one();
            }
        }
        self.sync(now);
        self.recorder.sample(&self.scene);
        self.checker.tick(&self.scene);
    }

    /// Catches up with the clock, and with what AWS has done meanwhile.
    pub fn sync(&mut self, now: Duration) {
        self.scene.now = now;
        self.scene.kube.set_time(now);
        let (writes, events) = {
            let mut account = self.cloud.account().lock();
            self.scene.groups = account.truths();
            let writes = account.writes()[self.aws_writes_seen..].to_vec();
            (writes, account.take_events())
        };
        self.aws_writes_seen += writes.len();
        for write in &writes {
            self.checker.aws_write_arrived(&self.scene, write);
        }
        for event in events {
            self.follow(&event);
        }
        self.history.record(&self.scene.kube, now);
    }

    pub fn snapshot(&mut self, by: ProcessId) -> ClusterState {
        let Scene {
            now,
            conditions,
            processes,
            ..
        } = &mut self.scene;
        let process = &mut processes[by];
        let snapshot = process.watch.snapshot(&self.history, *now, conditions.lag);
        self.checker.looks(by).snapshot = snapshot.clone();
        snapshot
    }

    /// Returns the write's position in the record.
    pub fn write_sent(&mut self, by: ProcessId, intent: &Intent) -> usize {
        self.checker.write_sent(&self.scene, by, intent);
        let position = self.recorder.write_sent(&self.scene, by, intent);
        self.fire_triggers(Side::Before, by, intent);
        position
    }

    pub fn write_arrived(&mut self, by: ProcessId, intent: &Intent) {
        self.fire_triggers(Side::After, by, intent);
    }

    fn follow(&mut self, event: &Event) {
        let scene = &mut self.scene;
        match &event.kind {
            EventKind::Running { joins } => {
                let name = scene.name_node(&event.group, &event.instance);
                let setup = scene.scenario.group(&event.group);
                if let Some(setup) = setup.filter(|_| *joins) {
                    let now = timestamp(scene.now);
                    scene
                        .kube
                        .register(setup.node(&name, &event.zone, &event.instance, now));
                }
            }
            EventKind::Terminating(chooser) => {
                self.checker.instance_terminating(scene, event, chooser);
                let name = scene.node_name(&event.instance);
                if let Some(how) = describe::termination(chooser) {
                    self.recorder
                        .note(scene.now, EntryKind::Fault, format!("{name} {how}"));
                }
                scene.kube.power_off(
                    &name,
                    scene.scenario.aws.hook(),
                    scene.scenario.aws.node_lingers(),
                );
            }
            EventKind::Gone => {}
        }
    }

    fn edit_node(&mut self, name: &Name, change: impl FnOnce(&mut ebbtide_model::Node)) {
        self.scene.kube.update_node(name, change);
    }
}

/// Whether Ebbtide is the caller that `chooser` blames.
pub fn is_ours(chooser: &Chooser) -> bool {
    let outside = ebbtide_simulated_aws::OUTSIDE;
    matches!(chooser, Chooser::Caller(by) | Chooser::ScaleIn(by) if by != outside)
}
