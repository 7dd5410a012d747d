//! A cluster under construction, and ways to read its plan.

use std::sync::Arc;

use ebbtide_aws::{Inventory, Selection};
use ebbtide_kubernetes::dump;
use ebbtide_model::plan::{Decision, NodePlan, Outcome};
use ebbtide_model::policy::Policy;
use ebbtide_model::{Plan, Reason, Timestamp};
use ebbtide_planner::{Inputs, Memory};
use ebbtide_policy::PolicySet;
use serde_json::{Value, json};

use crate::manifests::*;

#[derive(Clone, Default)]
pub struct Case {
    pub groups: Vec<Value>,
    documents: Vec<Value>,
    flags: Vec<String>,
    memory: Option<Memory>,
    skips_plugins: bool,
}

pub fn time(text: &str) -> Timestamp {
    text.parse().expect("a timestamp")
}

impl Case {
    pub fn of(groups: impl IntoIterator<Item = Value>) -> Self {
        let groups = groups.into_iter().collect();
        Self {
            groups,
            ..Self::default()
        }
    }

    /// The group `web`, with M nodes of these names.
    pub fn web(names: &[&str]) -> Self {
        let join = |case: Self, name: &&str| case.member("web", node(name, M));
        names.iter().fold(Self::of([group("web", M)]), join)
    }

    /// As [`Case::web`], with the anchor too.
    pub fn anchored(names: &[&str]) -> Self {
        let case = Self::web(names).member("web", node("anchor", M));
        case.and([pod("anchor", 2.2).on("anchor")])
    }

    /// A node and its instance.
    pub fn member(self, group: &str, node: Value) -> Self {
        let [name, zone] = [HOST, ZONE].map(|key| node["metadata"]["labels"][key].as_str());
        let (name, zone) = name.zip(zone).expect("a labelled node");
        let provider_id = format!("aws:///{zone}/i-{name}");
        (self.instance(group, name, zone)).and([node.spec(json!({"providerID": provider_id}))])
    }

    /// An instance, counted in the desired capacity.
    pub fn instance(mut self, group: &str, name: &str, zone: &str) -> Self {
        let id = format!("i-{name}");
        let instance =
            json!({"InstanceId": id, "AvailabilityZone": zone, "LifecycleState": "InService"});
        let group = self.group(group);
        push(&mut group["Instances"], instance);
        group["DesiredCapacity"] = group["Instances"].as_array().map(Vec::len).into();
        self
    }

    pub fn group(&mut self, name: &str) -> &mut Value {
        let mut groups = self.groups.iter_mut();
        let found = groups.find(|group| group["AutoScalingGroupName"] == name);
        found.expect("a group of that name")
    }

    pub fn set(mut self, group: &str, field: &str, value: impl Into<Value>) -> Self {
        self.group(group)[field] = value.into();
        self
    }

    pub fn and(mut self, documents: impl IntoIterator<Item = Value>) -> Self {
        self.documents.extend(documents);
        self
    }

    pub fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(flags.split(' ').map(String::from));
        self
    }

    /// Quicker, where only growth matters.
    pub fn without_plugins(mut self) -> Self {
        self.skips_plugins = true;
        self
    }

    /// Plans as a controller that remembers something would.
    pub fn remembering(mut self, change: impl FnOnce(&mut Memory)) -> Self {
        change(self.memory.get_or_insert_default());
        self
    }

    pub fn plan(&self) -> Planned {
        let lists = [
            json!({"apiVersion": "v1", "kind": "NodeList", "items": []}),
            json!({"AutoScalingGroups": self.groups}),
        ];
        let all = catalogue()
            .chain(lists)
            .chain(self.documents.iter().cloned());
        let text: String = all.map(|document| format!("{document}\n")).collect();
        let read = dump::read_from("case.json", text.as_bytes(), &dump::Options::default());
        let read = read.expect("a readable case");
        let mut inventory = Inventory::default();
        for document in &read.documents {
            let known = inventory.add(&document.file, &document.value);
            assert!(known.expect("valid AWS output"), "{}", document.value);
        }
        let groups = inventory.groups(&Selection::default());
        let settings = ebbtide_flags::settings_from(&self.flags).expect("valid flags");
        let policy = PolicySet::defaults().expect("the default plugins");
        let (policy, now) = (
            (!self.skips_plugins).then_some(&policy as &dyn Policy),
            time(NOW),
        );
        Planned(match &self.memory {
            None => {
                ebbtide_planner::plan_once(read.cluster, Some(groups), &settings, policy, now).plan
            }
            Some(memory) => {
                let (settings, cluster) = (Arc::new(settings), Arc::new(read.cluster));
                let groups = groups.into();
                ebbtide_planner::plan(&Inputs {
                    now,
                    settings,
                    cluster,
                    groups,
                    memory,
                    policy,
                })
                .plan
            }
        })
    }
}

/// Each check shows the whole plan when it fails, and can be followed by another.
pub struct Planned(pub Plan);

impl Planned {
    /// Exactly these nodes, such as `"n1 n3"`.
    #[track_caller]
    pub fn removes(&self, expected: &str) -> &Self {
        let going = self
            .0
            .nodes
            .iter()
            .filter(|n| n.decision == Decision::Remove);
        let names: Vec<&str> = going.map(|node| node.name.as_str()).collect();
        assert_eq!(names.join(" "), expected, "{:#?}", self.0);
        self
    }

    /// Exactly these groups, such as `"a+1 b+2"`.
    #[track_caller]
    pub fn grows(&self, expected: &str) -> &Self {
        assert_eq!(self.growth(), expected, "{:#?}", self.0);
        self
    }

    pub fn growth(&self) -> String {
        let raises = self.0.scale_ups.iter();
        let raises = raises.map(|up| format!("{}+{}", up.group, up.to - up.from));
        raises.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn keeps(&self, name: &str, because: &str) -> &Self {
        let node = self.node(name);
        assert_eq!(node.decision, Decision::Keep, "{node:#?}");
        assert_mentions(&node.reasons, because);
        self
    }

    #[track_caller]
    pub fn says(&self, pod: &str, outcome: Outcome, because: &str) -> &Self {
        let mut pending = self.0.pending_pods.iter();
        let entry = pending.find(|entry| entry.pod == format!("default/{pod}"));
        let entry = entry.expect("a pending pod of that name");
        assert_eq!(entry.outcome, outcome, "{entry:#?}");
        assert_mentions(&entry.reasons, because);
        self
    }

    #[track_caller]
    pub fn warns(&self, words: &str) -> &Self {
        let warnings = &self.0.warnings;
        assert!(warnings.iter().any(|w| w.contains(words)), "{warnings:#?}");
        self
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        let pending = self.0.pending_pods.iter();
        pending.filter(|entry| entry.outcome == outcome).count()
    }

    #[track_caller]
    pub fn node(&self, name: &str) -> &NodePlan {
        let found = self.0.nodes.iter().find(|node| node.name == name);
        found.expect("a node of that name")
    }
}

#[track_caller]
fn assert_mentions(reasons: &[Reason], words: &str) {
    let mentions = |reason: &Reason| reason.code == words || reason.message.contains(words);
    assert!(reasons.iter().any(mentions), "no {words:?} in {reasons:#?}");
}
