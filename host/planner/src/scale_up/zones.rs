//! Where AWS will put a group's next instance.
//!
//! Nobody can ask a group for a zone. AWS launches in the one where the group has the
//! fewest instances, breaks ties as it likes, and goes elsewhere if that zone is sold out.

use std::collections::BTreeSet;

use ebbtide_model::{ClusterState, Group, Name, Node};

const ZONE_ID: &str = "topology.k8s.aws/zone-id";

/// A set of positions in [`Zones::names`].
pub type ZoneSet = u16;

#[derive(Clone)]
pub struct Zones {
    /// Never empty: a group in no known zone has one without a name.
    pub names: Vec<Name>,
    instances: Vec<u32>,
}

impl Zones {
    pub fn of(group: &Group) -> Self {
        let mut names = group.zones.clone();
        if names.is_empty() {
            let seen: BTreeSet<&Name> = group.live().map(|instance| &instance.zone).collect();
            names.extend(seen.into_iter().filter(|zone| !zone.is_empty()).cloned());
        }
        names.resize(
            names.len().clamp(1, ZoneSet::BITS as usize),
            Name::default(),
        );
        let count = |zone: &Name| group.live().filter(|i| i.zone == *zone).count() as u32;
        Self {
            instances: names.iter().map(count).collect(),
            names,
        }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn all(&self) -> ZoneSet {
        ZoneSet::MAX >> (ZoneSet::BITS as usize - self.count())
    }

    pub fn position(&self, zone: &str) -> Option<usize> {
        self.names.iter().position(|name| name == zone)
    }

    /// The zones that may get the next instance.
    pub fn emptiest(&self) -> impl Iterator<Item = usize> {
        let least = self.instances.iter().min();
        (0..self.count()).filter(move |&zone| Some(&self.instances[zone]) == least)
    }

    /// A guess at the zone of the next instance.
    pub fn next(&self) -> usize {
        self.emptiest().next().unwrap_or(0)
    }

    pub fn launch_in(&mut self, zone: usize) {
        self.instances[zone] += 1;
    }

    /// The most launches that can miss one zone of a group that is level to within one.
    pub fn longest_miss(&self) -> usize {
        2 * (self.count() - 1)
    }
}

/// The node as it would be in each of the zones, given that its labels describe `home`.
pub fn copies(
    cluster: &ClusterState,
    node: &Node,
    home: Option<&str>,
    zones: &[Name],
) -> Vec<Node> {
    let copy = |zone: &Name| {
        let Some(home) = home.filter(|home| home != zone && !zone.is_empty()) else {
            return node.clone();
        };
        let relabel = |(key, value): &(Name, Name)| {
            (
                key.clone(),
                if value == home { zone } else { value }.clone(),
            )
        };
        let mut moved = node.clone();
        moved.labels = node.labels.iter().map(relabel).collect();
        if node.labels.get(ZONE_ID).is_some() {
            let neighbour = cluster
                .nodes
                .iter()
                .find(|other| other.zone() == Some(zone));
            let id = neighbour.and_then(|other| other.labels.get(ZONE_ID));
            moved.labels = moved.labels.with(ZONE_ID, id);
        }
        moved
    };
    zones.iter().map(copy).collect()
}
