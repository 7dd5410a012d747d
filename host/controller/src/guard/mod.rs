//! A second opinion on every action, from the raw snapshot and with none of the planner's
//! logic. It should never have anything to say; what it vetoes is a bug to report.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::cloud::{Activity, ActivityKind, ActivityStatus};
use ebbtide_model::plan::ScaleUp;
use ebbtide_model::policy::Facts;
use ebbtide_model::{Group, Lifecycle, Name, Node, Reason, Resources};
use ebbtide_planner::{Removal, Stray};

type Check = Result<(), Reason>;

pub struct Guard<'a> {
    facts: &'a Facts,
    /// Nodes being removed, and those approved so far.
    going: BTreeSet<&'a str>,
    /// By node: what approved removals have moved there.
    incoming: BTreeMap<&'a str, Resources>,
}

impl<'a> Guard<'a> {
    pub fn new(facts: &'a Facts, under_way: &'a [Name]) -> Self {
        Self {
            facts,
            going: under_way.iter().map(Name::as_str).collect(),
            incoming: BTreeMap::new(),
        }
    }

    pub fn scale_up(&self, order: &ScaleUp) -> Check {
        let group = self.group(&order.group)?;
        let is_raise =
            group.desired < order.to && (group.min.min(group.max)..=group.max).contains(&order.to);
        require(is_raise, "G2", group_object(group), || {
            format!(
                "{} is not above {} and within {} to {}",
                order.to, group.desired, group.min, group.max
            )
        })
    }

    pub fn stray(&self, stray: &Stray) -> Check {
        let group = self.group(&stray.group)?;
        let nodes = &self.facts.cluster.nodes;
        let is_stray = group
            .instance(&stray.instance)
            .is_some_and(|i| i.lifecycle.is_live())
            && nodes
                .iter()
                .all(|node| node.instance_id() != Some(&stray.instance));
        require(is_stray, "G1", group_object(group), || {
            format!("{} is not a live instance without a Node", stray.instance)
        })
    }

    pub fn removal(&mut self, order: &Removal) -> Check {
        let node = self.facts.cluster.node(order.node);
        let group = self.group(&order.group)?;
        let is_its_instance = node.instance_id() == Some(&order.instance)
            && group
                .instance(&order.instance)
                .is_some_and(|i| i.lifecycle == Lifecycle::InService);
        require(
            is_its_instance && !self.going.contains(node.name.as_str()),
            "G1",
            node.object(),
            || {
                format!(
                    "{} is not its instance, in service and staying",
                    order.instance
                )
            },
        )?;
        self.floors_hold(node, group)?;
        self.incoming = self.pods_have_places(node, order)?;
        self.going.insert(&node.name);
        Ok(())
    }

    fn floors_hold(&self, node: &Node, group: &Group) -> Check {
        let goes =
            |other: &Node| other.name == node.name || self.going.contains(other.name.as_str());
        let nodes = || self.facts.cluster.nodes.iter();
        let going: BTreeSet<&str> = nodes()
            .filter(|n| goes(n))
            .filter_map(|n| n.instance_id())
            .collect();
        let left = group
            .live()
            .filter(|i| !going.contains(i.id.as_str()))
            .count();
        require(left >= group.min as usize, "G4", node.object(), || {
            format!("{} would fall below its minimum", group.name)
        })?;

        let all_instances = self.facts.groups.iter().flat_map(|group| &group.instances);
        let dying: BTreeSet<&str> = all_instances
            .filter(|i| i.lifecycle == Lifecycle::Leaving)
            .map(|i| i.id.as_str())
            .collect();
        let mut total = Resources::default();
        for other in
            nodes().filter(|n| !goes(n) && !n.instance_id().is_some_and(|id| dying.contains(id)))
        {
            let mut size = other.capacity.clone();
            size.raise_to(&other.allocatable);
            total.add(&size);
        }
        let limits = &self.facts.settings.limits;
        let holds = total.cpu_millis / 1000 >= *limits.cores.start()
            && total.memory_bytes >> 30 >= *limits.memory_gib.start();
        require(holds, "G4", node.object(), || {
            "the cluster would fall below its core or memory floor".into()
        })
    }

    /// Returns `incoming` with this removal's moves added.
    fn pods_have_places(
        &self,
        node: &Node,
        order: &Removal,
    ) -> Result<BTreeMap<&'a str, Resources>, Reason> {
        let cluster = &self.facts.cluster;
        let cutoff = self.facts.settings.scale_up.expendable_priority_cutoff;
        let mut incoming = self.incoming.clone();
        require(
            !incoming.contains_key(node.name.as_str()),
            "G3",
            node.object(),
            || "other pods are moving to it".into(),
        )?;
        let takes_room = |id: &ebbtide_model::PodId| {
            let pod = cluster.pod(*id);
            !pod.is_finished() && pod.spec.priority >= cutoff
        };
        for id in cluster
            .pod_ids()
            .filter(|&id| cluster.pod(id).node.as_ref() == Some(&node.name))
            .filter(takes_room)
        {
            let pod = cluster.pod(id);
            if pod.mirror || pod.is_daemon() || pod.deletion.is_some() {
                continue;
            }
            let to = order
                .moves
                .iter()
                .find(|(moved, _)| *moved == id)
                .map(|(_, to)| cluster.node(*to));
            let usable = to.filter(|to| {
                to.ready
                    && !to.unschedulable
                    && to.name != node.name
                    && !self.going.contains(to.name.as_str())
            });
            let Some(to) = usable else {
                return Err(veto(
                    "G3",
                    pod.object(),
                    format!("{} has no usable place to go", pod.key()),
                ));
            };
            incoming
                .entry(&to.name)
                .or_default()
                .add(&pod.spec.requests);
        }

        let mut loads = incoming.clone();
        for pod in cluster
            .pod_ids()
            .filter(takes_room)
            .map(|id| cluster.pod(id))
        {
            if let Some(load) = pod.node.as_deref().and_then(|name| loads.get_mut(name)) {
                load.add(&pod.spec.requests);
            }
        }
        for (name, added) in &incoming {
            let room = cluster
                .find_node(name)
                .map(|id| &cluster.node(id).allocatable);
            let fits = |(resource, _)| {
                room.is_some_and(|room| loads[name].get(resource) <= room.get(resource))
            };
            require(added.iter().all(fits), "G3", node.object(), || {
                format!("its pods would overfill {name}")
            })?;
        }
        Ok(incoming)
    }

    fn group(&self, name: &str) -> Result<&'a Group, Reason> {
        let group = self
            .facts
            .groups
            .iter()
            .find(|group| group.name == name && group.unsupported.is_none());
        group.ok_or_else(|| {
            veto(
                "G1",
                format!("Group/{name}"),
                format!("{name} is not a managed group"),
            )
        })
    }
}

/// The desired capacity may be lowered only if AWS could find no victim, however stale the reads.
pub fn lowering(group: &Group, to: u32, activities: &[Activity]) -> Check {
    let launching = group.live().any(|i| i.lifecycle == Lifecycle::Pending)
        || activities
            .iter()
            .any(|a| a.kind == ActivityKind::Launch && a.status == ActivityStatus::Open);
    let is_protected = group.protects_new_instances && group.live().all(|i| i.protected);
    require(
        is_protected && !launching,
        "G2",
        group_object(group),
        || "it is launching, or not fully protected".into(),
    )?;
    require(
        to >= group.min.max(group.live_count()),
        "G4",
        group_object(group),
        || format!("{to} is below its minimum or its size"),
    )
}

fn group_object(group: &Group) -> String {
    format!("Group/{}", group.name)
}

fn require(holds: bool, guarantee: &str, object: String, cause: impl FnOnce() -> String) -> Check {
    if holds {
        Ok(())
    } else {
        Err(veto(guarantee, object, cause()))
    }
}

fn veto(guarantee: &str, object: String, cause: String) -> Reason {
    let message = format!(
        "an action on {object} would break {guarantee}: {cause}; please report this as a bug"
    );
    Reason::host("GuardVeto", object, message)
}

#[cfg(test)]
mod tests;
