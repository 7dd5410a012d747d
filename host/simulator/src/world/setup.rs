//! The world at second zero.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::Settings;
use ebbtide_model::ports::Clock;
use ebbtide_simulated_aws::{Account, NewInstance, SharedAccount, SimulatedCloud};

use super::conditions::Conditions;
use super::timeline::Timeline;
use super::{Scene, World};
use crate::Scenario;
use crate::check::Checker;
use crate::kube::Kube;
use crate::kube::watch::History;
use crate::record::Recorder;
use crate::scenario::values::labels;
use crate::scenario::{GroupSetup, NodeSetup};
use crate::time::{LONG_AGO, START};

impl World {
    pub fn new(scenario: Arc<Scenario>, settings: Settings, clock: Arc<dyn Clock>) -> Self {
        let mut rng = fastrand::Rng::with_seed(scenario.seed);
        let account = Account::new(rng.u64(..), START, scenario.aws.behaviour());
        let cloud = SimulatedCloud::new(SharedAccount::new(account, clock), "", rng.u64(..));
        let conditions = Conditions::of([].into_iter());
        cloud.set_faults(conditions.aws.clone());
        let mut world = Self {
            scene: Scene {
                now: Duration::ZERO,
                scenario: scenario.clone(),
                settings,
                kube: Kube::new(rng.fork()),
                groups: Vec::new(),
                conditions,
                processes: Vec::new(),
                node_names: BTreeMap::new(),
                nodes_named: BTreeMap::new(),
            },
            checker: Checker::default(),
            recorder: Recorder::default(),
            cloud,
            rng,
            history: History::default(),
            timeline: Timeline::new(&scenario.timeline),
            aws_writes_seen: 0,
        };
        for group in &scenario.groups {
            world.add_group(group);
        }
        world.add_load(&scenario);
        world.sync(Duration::ZERO);
        world.checker.begin(&world.scene);
        world
    }

    fn add_group(&mut self, group: &GroupSetup) {
        self.cloud.account().lock().add_group(group.spec());
        let plain = NodeSetup::default();
        let nodes = group.nodes.iter().chain(std::iter::repeat(&plain));
        for node in nodes.take(group.size() as usize) {
            self.add_node(group, node);
        }
    }

    fn add_node(&mut self, group: &GroupSetup, setup: &NodeSetup) {
        let mut account = self.cloud.account().lock();
        let new = NewInstance {
            id: None,
            zone: setup.zone.clone(),
            protected: setup.protected,
            never_joins: setup.never_joins,
            warm: setup.warm,
        };
        let id = account.add_instance(&group.name, new);
        let booted = account.take_events().pop();
        let zone = booted.map_or_else(|| group.zones[0].clone(), |event| event.zone);
        let name = self.scene.name_node(&group.name, &id);
        if setup.never_joins {
            return;
        }
        let mut node = group.node(&name, &zone, &id, LONG_AGO);
        node.annotations = labels(&setup.annotations);
        node.taints.extend(setup.taints.iter().map(|t| t.0.clone()));
        node.unschedulable = setup.cordoned;
        self.scene.kube.register(node);
        if setup.warm {
            self.scene.kube.mark_stopped(&name);
        }
    }

    fn add_load(&mut self, scenario: &Scenario) {
        let kube = &mut self.scene.kube;
        for manifest in &scenario.manifests {
            kube.apply(manifest);
        }
        for group in &scenario.groups {
            for (number, node) in (1..).zip(&group.nodes) {
                for workload in &node.pods {
                    kube.place(&workload.0, format!("{}-{number}", group.name).into());
                }
            }
        }
        kube.step();
        kube.start_all_pods();
    }
}
