//! The machines of a scenario: its groups, their first nodes, and how AWS behaves.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::{Labels, Name, Node, NodeTemplate, Resources, Timestamp, keys};
use ebbtide_simulated_aws::{Behaviour, Delay, GroupSpec, Timing, Unconfirmed};
use serde::Deserialize;

use super::values::{Bytes, Cores, ObjectName, Span, TaintText, TextMap};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GroupSetup {
    pub name: Name,
    #[serde(default)]
    pub min: u32,
    pub max: u32,
    /// Instances at the start; by default the minimum, or as many as `nodes` describes.
    size: Option<u32>,
    #[serde(default = "one_zone")]
    pub zones: Vec<Name>,
    cpu: Cores,
    memory: Bytes,
    #[serde(default)]
    gpus: u16,
    max_pods: Option<u16>,
    #[serde(default)]
    labels: TextMap,
    #[serde(default)]
    taints: Vec<TaintText>,
    #[serde(default)]
    pub nodes: Vec<NodeSetup>,
}

fn one_zone() -> Vec<Name> {
    vec![Name::new_static("us-east-1a")]
}

/// What sets one of the first nodes apart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct NodeSetup {
    pub zone: Option<Name>,
    /// Workloads that each start one pod here.
    pub pods: Vec<ObjectName>,
    pub annotations: TextMap,
    pub taints: Vec<TaintText>,
    pub cordoned: bool,
    pub protected: bool,
    pub never_joins: bool,
    /// Stopped in the warm pool, with a Node that is not ready.
    pub warm: bool,
}

impl GroupSetup {
    pub fn size(&self) -> u32 {
        let described = self.nodes.len() as u32;
        self.size.unwrap_or(self.min.max(described))
    }

    pub fn spec(&self) -> GroupSpec {
        let mut template = self.template();
        template.labels = template.labels.with(keys::ZONE, Some(&self.zones[0]));
        GroupSpec {
            zones: self.zones.clone(),
            template: Some(Arc::new(template)),
            ..GroupSpec::new(self.name.clone(), self.min, self.max)
        }
    }

    /// The Node that an instance of this group registers.
    pub fn node(&self, name: &Name, zone: &str, instance: &str, now: Timestamp) -> Node {
        let template = self.template();
        let labels = template.labels.with(keys::ZONE, Some(zone));
        Node {
            name: name.clone(),
            labels: labels.with(keys::HOSTNAME, Some(name)),
            taints: template.taints,
            provider_id: format!("aws:///{zone}/{instance}").into(),
            capacity: template.capacity,
            allocatable: template.allocatable,
            created: now,
            ..Node::default()
        }
    }

    fn template(&self) -> NodeTemplate {
        let mut size = Resources {
            cpu_millis: self.cpu.0,
            memory_bytes: self.memory.0,
            ephemeral_bytes: 100 << 30,
            pods: self.max_pods.unwrap_or(110).into(),
            ..Resources::default()
        };
        size.set(keys::GPU, self.gpus.into());
        let usual = [
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", "amd64"),
        ];
        let own = self.labels.iter().map(|(k, v)| (k.as_str(), v.0.as_str()));
        NodeTemplate {
            labels: Labels::from_iter(usual.into_iter().chain(own)),
            taints: self.taints.iter().map(|taint| taint.0.clone()).collect(),
            capacity: size.clone(),
            allocatable: size,
            ..NodeTemplate::default()
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AwsSetup {
    boot_time: Option<Span>,
    launch_hook: Option<Span>,
    termination_hook: Option<Span>,
    node_deletion_delay: Option<Span>,
    decrements_twice: Option<bool>,
    terminates_pending: Option<bool>,
    protects_partially: Option<bool>,
    scales_in_pending: Option<bool>,
}

impl AwsSetup {
    pub fn behaviour(&self) -> Behaviour {
        let Behaviour {
            timing,
            unconfirmed: usual,
        } = Behaviour::default();
        let or = |span: Option<Span>, usual| span.map_or(usual, |span| Delay::exactly(span.0));
        Behaviour {
            timing: Timing {
                boot: or(self.boot_time, timing.boot),
                launch_hook: or(self.launch_hook, timing.launch_hook),
                termination_hook: or(self.termination_hook, timing.termination_hook),
                ..timing
            },
            unconfirmed: Unconfirmed {
                decrements_twice: self.decrements_twice.unwrap_or(usual.decrements_twice),
                terminates_pending: self.terminates_pending.unwrap_or(usual.terminates_pending),
                protects_partially: self.protects_partially.unwrap_or(usual.protects_partially),
                scales_in_pending: self.scales_in_pending.unwrap_or(usual.scales_in_pending),
            },
        }
    }

    pub fn hook(&self) -> Duration {
        self.termination_hook.map_or(Duration::ZERO, |span| span.0)
    }

    /// From the start of a termination until the cloud controller deletes the Node.
    pub fn node_lingers(&self) -> Duration {
        self.hook()
            + self
                .node_deletion_delay
                .map_or(Duration::from_mins(1), |span| span.0)
    }
}
