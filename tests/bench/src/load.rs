//! The clusters that are measured. The same load is always the same cluster.
//!
//! Three nodes in ten are underused and could all go. Workloads have each pod on a node of
//! its own, taken from the zones in turn, so their constraints hold from the start.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use clap::ValueEnum;
use ebbtide_model::{Group, Instance, Lifecycle, NodeTemplate, Resources, keys};
use serde_json::Value;

use crate::objects::{self, Constraint, Machine, NAMESPACES, POOL_LABEL, Workload, ZONES};

const NODES_PER_POOL: usize = 500;
const CPUS: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Load {
    #[value(name = "plain-1000")]
    Plain1000,
    #[value(name = "plain-5000")]
    Plain5000,
    /// Workloads of 50, each with a budget: a third spread by zone and host, a third anti-affine.
    #[value(name = "constrained-500")]
    Constrained500,
    #[value(name = "constrained-1000")]
    Constrained1000,
    #[value(name = "constrained-5000")]
    Constrained5000,
    /// 25,000 anti-affine pairs, and 100 pending pods that need new nodes.
    #[value(name = "pairs-5000")]
    Pairs5000,
    /// 30,000 pending pods, constrained as above, and 100 groups at zero.
    #[value(name = "pending-30000")]
    Pending30000,
}

impl Load {
    pub fn name(self) -> String {
        let value = self.to_possible_value();
        value.map_or(String::new(), |value| value.get_name().to_owned())
    }

    pub fn nodes(self) -> usize {
        match self {
            Self::Pending30000 => 0,
            Self::Constrained500 => 500,
            Self::Plain1000 | Self::Constrained1000 => 1000,
            Self::Plain5000 | Self::Constrained5000 | Self::Pairs5000 => 5000,
        }
    }

    /// How many nodes a complete search finds unneeded.
    pub fn underused(self) -> usize {
        (0..self.nodes()).filter(|&n| self.is_underused(n)).count()
    }

    /// A node of each zone at a time, evenly spaced.
    fn is_underused(self, node: usize) -> bool {
        let (triples, wanted, own) = (self.nodes() / 3, self.nodes() / 10, node / 3);
        own < triples && (own + 1) * wanted / triples > own * wanted / triples
    }

    fn machine(self, node: usize) -> Machine {
        Machine {
            index: node,
            pool: node / NODES_PER_POOL,
            cpus: CPUS,
        }
    }

    /// Each workload, with the nodes of its pods; none for pending ones.
    pub fn workloads(self) -> Vec<(Workload, Vec<Machine>)> {
        let (size, on_busy, on_underused) = match self {
            Self::Pairs5000 => (2, 13, 3),
            _ => (50, 39, 9),
        };
        let has_slot =
            |&(slot, node): &(usize, usize)| slot < on_underused || !self.is_underused(node);
        let slots = (0..on_busy).flat_map(|slot| (0..self.nodes()).map(move |node| (slot, node)));
        let slots: Vec<_> = slots
            .filter(has_slot)
            .map(|(_, n)| self.machine(n))
            .collect();
        let pending = match self {
            Self::Pairs5000 => 50,
            Self::Pending30000 => 600,
            _ => 0,
        };
        let placements = slots.chunks(size).map(<[_]>::to_vec);
        let placements = placements.chain(std::iter::repeat_n(Vec::new(), pending));
        let describe =
            |(index, nodes): (usize, Vec<_>)| (self.workload(index, size, nodes.is_empty()), nodes);
        placements.enumerate().map(describe).collect()
    }

    fn workload(self, index: usize, replicas: usize, is_pending: bool) -> Workload {
        let mixed = [
            Constraint::None,
            Constraint::Spread,
            Constraint::AntiAffinity,
        ][index % 3];
        let (constraint, cpu_millis) = match self {
            Self::Plain1000 | Self::Plain5000 => (Constraint::None, 250),
            Self::Pairs5000 if is_pending => (Constraint::AntiAffinity, 15_000),
            Self::Pairs5000 => (Constraint::AntiAffinity, 750),
            Self::Pending30000 => (mixed, [100, 250, 500, 750, 1000][index % 5]),
            _ => (mixed, 250),
        };
        Workload {
            index,
            revision: 0,
            replicas,
            cpu_millis,
            constraint,
            has_budget: !matches!(self, Self::Plain1000 | Self::Plain5000 | Self::Pairs5000),
            pool: (self == Self::Pending30000 && index.is_multiple_of(2)).then_some(index / 2 % 33),
        }
    }

    /// Every object, with the pods in the order that an API server lists them.
    pub fn objects(self) -> impl Iterator<Item = Value> {
        let mut workloads = self.workloads();
        workloads.sort_by_key(|(workload, _)| (workload.namespace(), workload.index));
        let owners: Vec<_> = workloads.iter().map(|(workload, _)| *workload).collect();
        let pods = workloads
            .into_iter()
            .flat_map(|(workload, nodes)| workload.pods(nodes));
        let owners = owners
            .into_iter()
            .flat_map(|w| [Some(w.replica_set()), w.budget()]);
        let nodes = (0..self.nodes()).map(move |node| self.machine(node).node());
        let namespaces = (0..NAMESPACES).map(objects::namespace);
        namespaces.chain(nodes).chain(pods).chain(owners.flatten())
    }

    /// A `List` with its kind last, as kubectl writes it.
    pub fn write(self, out: impl Write, indented: bool) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let mut before = "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n";
        for object in self.objects() {
            out.write_all(before.as_bytes())?;
            before = ",\n";
            if indented {
                serde_json::to_writer_pretty(&mut out, &object)?;
            } else {
                serde_json::to_writer(&mut out, &object)?;
            }
        }
        out.write_all(b"\n    ],\n    \"kind\": \"List\"\n}\n")?;
        out.flush()
    }

    /// One for each pool and zone, sorted by name.
    pub fn groups(self) -> Vec<Group> {
        let count = match self {
            Self::Pending30000 => 100,
            _ => 3 * self.nodes().div_ceil(NODES_PER_POOL),
        };
        (0..count)
            .map(|at| self.group(at / 3, ZONES[at % 3]))
            .collect()
    }

    fn group(self, pool: usize, zone: &str) -> Group {
        let machines = (0..self.nodes()).map(|node| self.machine(node));
        let instances: Vec<_> = machines
            .filter(|machine| machine.pool == pool && machine.zone() == zone)
            .map(|machine| Instance {
                id: machine.instance_id().into(),
                zone: zone.into(),
                lifecycle: Lifecycle::InService,
                protected: false,
            })
            .collect();
        let cpus = if self == Self::Pending30000 {
            8 << (pool % 4)
        } else {
            CPUS
        };
        let size = Resources {
            cpu_millis: cpus * 1000,
            memory_bytes: (cpus * 4) << 30,
            pods: 110,
            ..Resources::default()
        };
        let labels = [(keys::ZONE, zone), (POOL_LABEL, &objects::pool_name(pool))];
        Group {
            name: format!("{}-{zone}", objects::pool_name(pool)).into(),
            max: 1000,
            desired: instances.len() as u32,
            zones: vec![zone.into()],
            instances,
            template: Some(Arc::new(NodeTemplate {
                labels: labels.into_iter().collect(),
                capacity: size.clone(),
                allocatable: size,
                ..NodeTemplate::default()
            })),
            ..Group::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn loads_have_the_stated_sizes_and_no_workload_shares_a_node() {
        for (load, pods, underused) in [
            (Load::Constrained1000, 30_000, 300),
            (Load::Constrained5000, 150_000, 1500),
            (Load::Pairs5000, 50_100, 1500),
            (Load::Pending30000, 30_000, 0),
        ] {
            let workloads = load.workloads();
            assert_eq!(
                workloads.iter().map(|(w, _)| w.replicas).sum::<usize>(),
                pods
            );
            assert_eq!(load.underused(), underused);
            for (_, nodes) in workloads {
                assert_eq!(
                    BTreeSet::from_iter(nodes.iter().map(|n| n.index)).len(),
                    nodes.len()
                );
            }
        }
    }
}
