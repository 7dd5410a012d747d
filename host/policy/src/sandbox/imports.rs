//! All that a plugin can reach. Every call checks its ids and pays fuel for its work.

use std::cell::OnceCell;
use std::sync::Arc;

use ebbtide_model::policy::Facts;
use ebbtide_model::text::{printable, truncated};
use ebbtide_model::{Labels, Name, NodeId, Pod, PodId, Timestamp};
use wasmtime::Result;

use super::meter::Meter;
use super::records;
use super::wit::log::Level;
use super::wit::{self, Subject};
use crate::limits::{self, Allowance};

/// The price of a call, and of each item it handles. Text costs a unit a byte on top.
const ITEM_FUEL: usize = 200;

type Pairs = Vec<(String, String)>;

pub struct Host {
    name: Name,
    facts: Arc<Facts>,
    zones: OnceCell<Vec<Vec<wit::ZoneTotals>>>,
    log_lines: u32,
    pub meter: Meter,
    pub last_error: Option<String>,
}

impl Host {
    pub fn new(name: Name, facts: Arc<Facts>) -> Self {
        Self {
            name,
            meter: Meter::new(Allowance::for_cluster(&facts.cluster)),
            facts,
            zones: OnceCell::new(),
            log_lines: 0,
            last_error: None,
        }
    }

    /// Pays for a call about `subject`, and gives its position.
    fn admit(&self, subject: Subject) -> Result<usize> {
        self.meter.charge(ITEM_FUEL)?;
        Ok(records::check_subject(&self.facts, subject)? as usize)
    }

    fn pod(&self, id: u32) -> Result<&Pod> {
        Ok(&self.facts.cluster.pods[self.admit(Subject::Pod(id))?])
    }

    fn list<T>(&self, items: impl Iterator<Item = T>) -> Result<Vec<T>> {
        let items: Vec<T> = items.collect();
        self.meter.charge(ITEM_FUEL * (1 + items.len()))?;
        Ok(items)
    }

    fn text(&self, text: &str) -> Result<String> {
        self.meter.charge(text.len())?;
        Ok(text.into())
    }

    fn pairs(&self, map: Option<&Labels>) -> Result<Pairs> {
        let pairs = self
            .list(map.into_iter().flat_map(Labels::iter))?
            .into_iter();
        pairs
            .map(|(key, value)| Ok((self.text(key)?, self.text(value)?)))
            .collect()
    }

    fn value(&self, map: Option<&Labels>, key: &str) -> Result<Option<String>> {
        self.meter.charge(key.len())?;
        map.and_then(|map| map.get(key))
            .map(|value| self.text(value))
            .transpose()
    }

    fn labels_of(&self, subject: Subject) -> Result<Option<&Labels>> {
        let at = self.admit(subject)?;
        Ok(match subject {
            Subject::Node(_) => Some(&self.facts.cluster.nodes[at].labels),
            Subject::Pod(_) => Some(&self.facts.cluster.pods[at].labels),
            Subject::Group(_) => Some(&self.facts.groups[at].tags),
            Subject::Budget(_) | Subject::OwnerOf(_) => None,
        })
    }

    fn annotations_of(&self, subject: Subject) -> Result<Option<&Labels>> {
        let at = self.admit(subject)?;
        Ok(match subject {
            Subject::Node(_) => Some(&self.facts.cluster.nodes[at].annotations),
            Subject::Pod(_) => Some(&self.facts.cluster.pods[at].annotations),
            _ => None,
        })
    }
}

impl wit::types::Host for Host {}

impl wit::log::Host for Host {
    fn write(&mut self, level: Level, message: String) -> Result<()> {
        self.meter.charge(ITEM_FUEL + message.len())?;
        let message = truncated(&message, limits::MESSAGE_BYTES);
        if level == Level::Error {
            self.last_error = Some(message.replace('\n', " "));
        }
        self.log_lines = self.log_lines.saturating_add(1);
        let plugin = self.name.as_str();
        if self.log_lines <= limits::LOG_LINES {
            let line = printable(message);
            match level {
                Level::Debug => tracing::debug!(plugin, "{line}"),
                Level::Info => tracing::info!(plugin, "{line}"),
                Level::Warn => tracing::warn!(plugin, "{line}"),
                Level::Error => tracing::error!(plugin, "{line}"),
            }
        } else if self.log_lines == limits::LOG_LINES + 1 {
            tracing::warn!(
                plugin,
                "dropping the plugin's further log lines in this loop"
            );
        }
        Ok(())
    }
}

impl wit::cluster::Host for Host {
    fn now(&mut self) -> Result<i64> {
        self.meter.charge(ITEM_FUEL)?;
        Ok(self.facts.now.as_second())
    }

    fn last_progress(&mut self) -> Result<Option<i64>> {
        self.meter.charge(ITEM_FUEL)?;
        Ok(self.facts.last_progress.map(Timestamp::as_second))
    }

    fn flag(&mut self, name: String, group: Option<u32>) -> Result<Option<wit::FlagValue>> {
        self.meter.charge(ITEM_FUEL + name.len())?;
        let group = group.map(|id| self.admit(Subject::Group(id))).transpose()?;
        Ok(records::flag(
            &self.facts.settings,
            &name,
            group.map(|at| &self.facts.groups[at]),
        ))
    }

    fn name(&mut self, of: Subject) -> Result<String> {
        let (at, cluster) = (self.admit(of)?, &self.facts.cluster);
        self.text(match of {
            Subject::Node(_) => &cluster.nodes[at].name,
            Subject::Pod(_) => &cluster.pods[at].name,
            Subject::Group(_) => &self.facts.groups[at].name,
            Subject::Budget(_) => &cluster.budgets[at].name,
            Subject::OwnerOf(_) => {
                let pod = &cluster.pods[at];
                pod.owner.as_ref().map_or(&pod.name, |owner| &owner.name)
            }
        })
    }

    fn labels(&mut self, of: Subject) -> Result<Pairs> {
        self.pairs(self.labels_of(of)?)
    }

    fn label(&mut self, of: Subject, key: String) -> Result<Option<String>> {
        self.value(self.labels_of(of)?, &key)
    }

    fn annotations(&mut self, of: Subject) -> Result<Pairs> {
        self.pairs(self.annotations_of(of)?)
    }

    fn annotation(&mut self, of: Subject, key: String) -> Result<Option<String>> {
        self.value(self.annotations_of(of)?, &key)
    }

    fn quantities(&mut self, of: Subject) -> Result<Vec<(String, i64)>> {
        let at = self.admit(of)?;
        let amounts = match of {
            Subject::Node(_) => &self.facts.cluster.nodes[at].allocatable,
            Subject::Pod(_) => &self.facts.cluster.pods[at].spec.requests,
            _ => return Ok(Vec::new()),
        };
        self.list(amounts.iter().map(|(name, amount)| (name.into(), amount)))
    }

    fn nodes(&mut self) -> Result<Vec<wit::Node>> {
        self.list(
            self.facts
                .cluster
                .node_ids()
                .map(|id| records::node(&self.facts, id)),
        )
    }

    fn get_node(&mut self, id: u32) -> Result<wit::Node> {
        self.admit(Subject::Node(id))?;
        Ok(records::node(&self.facts, NodeId(id)))
    }

    fn node_zone(&mut self, node: u32) -> Result<String> {
        self.text(&self.facts.nodes[self.admit(Subject::Node(node))?].zone)
    }

    fn node_taints(&mut self, node: u32) -> Result<Vec<wit::Taint>> {
        let node = &self.facts.cluster.nodes[self.admit(Subject::Node(node))?];
        self.list(node.taints.iter().map(records::taint))
    }

    fn pods_on(&mut self, node: u32) -> Result<Vec<wit::Pod>> {
        let pods = &self.facts.nodes[self.admit(Subject::Node(node))?].pods;
        self.list(pods.iter().map(|&id| records::pod(&self.facts, id)))
    }

    fn pods_annotated(&mut self, node: u32, key: String) -> Result<Vec<(wit::Pod, String)>> {
        let pods = &self.facts.nodes[self.admit(Subject::Node(node))?].pods;
        self.meter.charge(key.len() + ITEM_FUEL * pods.len())?;
        let mut found = Vec::new();
        for &id in pods {
            if let Some(value) = self.facts.twin_of(id).annotations.get(&key) {
                found.push((records::pod(&self.facts, id), self.text(value)?));
            }
        }
        Ok(found)
    }

    fn pod_outlines(&mut self, node: u32) -> Result<Vec<wit::PodOutline>> {
        let pods = &self.facts.nodes[self.admit(Subject::Node(node))?].pods;
        self.list(pods.iter().map(|&id| records::pod_outline(&self.facts, id)))
    }

    fn get_pod(&mut self, id: u32) -> Result<wit::Pod> {
        self.admit(Subject::Pod(id))?;
        Ok(records::pod(&self.facts, PodId(id)))
    }

    fn pod_namespace(&mut self, pod: u32) -> Result<String> {
        self.text(&self.pod(pod)?.namespace)
    }

    fn namespace_labels(&mut self, pod: u32) -> Result<Pairs> {
        self.pairs(self.facts.cluster.namespaces.get(&self.pod(pod)?.namespace))
    }

    fn pod_owner(&mut self, pod: u32) -> Result<Option<wit::Owner>> {
        Ok(self.pod(pod)?.owner.as_ref().map(|owner| wit::Owner {
            api_group: owner.api_group.to_string(),
            kind: owner.kind.to_string(),
            name: owner.name.to_string(),
        }))
    }

    fn local_volumes(&mut self, pod: u32) -> Result<Vec<wit::LocalVolume>> {
        self.list(
            self.pod(pod)?
                .spec
                .local_volumes
                .iter()
                .map(records::local_volume),
        )
    }

    fn spread_constraints(&mut self, pod: u32) -> Result<Vec<wit::SpreadConstraint>> {
        self.list(
            self.pod(pod)?
                .spec
                .spread
                .iter()
                .map(|spread| wit::SpreadConstraint {
                    topology_key: spread.topology_key.to_string(),
                    max_skew: spread.max_skew,
                    honors_taints: spread.honors_taints,
                }),
        )
    }

    fn budgets(&mut self, pod: u32) -> Result<Vec<wit::Budget>> {
        self.admit(Subject::Pod(pod))?;
        let ids = self.facts.budgets_of(PodId(pod));
        self.list(ids.iter().map(|&id| records::budget(&self.facts, id)))
    }

    fn get_budget(&mut self, id: u32) -> Result<wit::Budget> {
        self.admit(Subject::Budget(id))?;
        Ok(records::budget(&self.facts, id))
    }

    fn groups(&mut self) -> Result<Vec<wit::Group>> {
        self.list((0..self.facts.groups.len() as u32).map(|id| records::group(&self.facts, id)))
    }

    fn get_group(&mut self, id: u32) -> Result<wit::Group> {
        self.admit(Subject::Group(id))?;
        Ok(records::group(&self.facts, id))
    }

    fn group_zones(&mut self, group: u32) -> Result<Vec<wit::ZoneTotals>> {
        let at = self.admit(Subject::Group(group))?;
        let zones = self.zones.get_or_init(|| records::zone_totals(&self.facts));
        self.list(zones[at].iter().cloned())
    }

    fn group_removals(&mut self, group: u32) -> Result<Vec<i64>> {
        let removals = &self.facts.group_facts[self.admit(Subject::Group(group))?].removals;
        self.list(removals.iter().map(|began| began.as_second()))
    }
}
