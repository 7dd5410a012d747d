//! Stops scale-down short of the last spare capacity, so that new pods need not wait for a node.

mod pool;

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_sdk::{
    Choice, GroupId, GroupNames, Node, NodeId, Plugin, Quota, Reason, Selection, Settings, Subject,
    cluster,
};
use serde::Deserialize;

use pool::{Pool, RESOURCES};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Spare {
    groups: GroupNames,
    per: Per,
    nodes: u32,
    percent: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Per {
    #[default]
    Group,
    Zone,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Group(GroupId),
    Zone(String),
}

struct Headroom(Spare);

ebbtide_sdk::export!(Headroom: Selection;
    "nodes" => "Keep this many average nodes' worth of capacity unrequested",
    "percent" => "Keep this percentage of capacity unrequested",
    "per" => "group (default), or zone, which pools the groups' nodes",
    "groups" => "The groups to keep it in, with * for any text (default: all)");

impl Plugin for Headroom {
    fn load(settings: Settings) -> Result<Self, String> {
        match settings.parse()? {
            Spare {
                nodes: 0,
                percent: 0,
                ..
            } => Err("set `nodes` or `percent` above 0".into()),
            Spare { percent: 100.., .. } => Err("`percent` must be below 100".into()),
            spare => Ok(Self(spare)),
        }
    }
}

impl Selection for Headroom {
    fn select(&self, nodes: &[Node]) -> Choice {
        let mut choice = Choice::filter(nodes, |_| None);
        if nodes.is_empty() {
            return choice;
        }
        let offered: BTreeSet<NodeId> = nodes.iter().map(|node| node.id).collect();
        for (scope, pool) in self.pools() {
            let quota = |resource| self.quota(&scope, &pool, resource, &offered);
            choice.quotas.extend((0..RESOURCES.len()).filter_map(quota));
        }
        choice
    }
}

impl Headroom {
    fn pools(&self) -> BTreeMap<Scope, Pool> {
        let is_covered: Vec<bool> = cluster::groups()
            .iter()
            .map(|g| self.0.groups.contains(g))
            .collect();
        let mut pools: BTreeMap<Scope, Pool> = BTreeMap::new();
        for node in cluster::nodes() {
            let Some(group) = node.group.filter(|&group| is_covered[group as usize]) else {
                continue;
            };
            let scope = match self.0.per {
                Per::Group => Scope::Group(group),
                Per::Zone => Scope::Zone(node.zone()),
            };
            pools.entry(scope).or_default().add(&node);
        }
        pools
    }

    /// What the pool can do without, if its pods all stay in it.
    fn quota(
        &self,
        scope: &Scope,
        pool: &Pool,
        resource: usize,
        offered: &BTreeSet<NodeId>,
    ) -> Option<Quota> {
        let costs: Vec<_> = (pool.rooms.iter())
            .map(|(node, room)| (*node, room[resource]))
            .filter(|(node, cost)| *cost > 0 && offered.contains(node))
            .collect();
        if costs.is_empty() {
            return None;
        }
        let (room, load) = (pool.room(resource), u128::from(pool.load[resource]));
        let providers = pool
            .rooms
            .iter()
            .filter(|(_, room)| room[resource] > 0)
            .count();
        let for_nodes = load + room * u128::from(self.0.nodes) / providers as u128;
        let for_share = (load * 100).div_ceil(u128::from(100 - self.0.percent));
        let (needed, spare) = match self.0.nodes {
            _ if for_share > for_nodes => (for_share, format!("{}%", self.0.percent)),
            1 => (for_nodes, "1 node's worth".into()),
            nodes => (for_nodes, format!("{nodes} nodes' worth")),
        };
        let (place, blame) = match scope {
            Scope::Group(id) => (cluster::get_group(*id).name(), Some(Subject::Group(*id))),
            Scope::Zone(zone) => (format!("zone {zone}"), None),
        };
        let message = format!(
            "{place} needs it to keep {spare} of {} spare; lower the policy's headroom to free it",
            RESOURCES[resource]
        );
        Some(Quota {
            allowance: room.saturating_sub(needed).try_into().unwrap_or(u64::MAX),
            costs,
            reason: Reason {
                blame,
                ..Reason::new("Headroom", message)
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{Draft, group, load, node, pod};
    use ebbtide_sdk::{Group, NodeState};

    use super::*;

    /// A node of 4 CPUs, of which DaemonSets take 0.5 and one pod takes `millis`.
    fn running(millis: i64, node: Draft<Node>) {
        let node = node
            .with(|node| node.requested.cpu_millis = 500 + millis)
            .add();
        pod("p")
            .on(&node)
            .with(|pod| pod.requests.cpu_millis = millis)
            .add();
    }

    fn fill(group: &Group, zone: &str, loads: &[i64]) {
        for &millis in loads {
            running(millis, node("n").group(group).zone(zone));
        }
    }

    /// For each CPU quota, how many nodes it lets go.
    fn may_go(settings: &str) -> Vec<u64> {
        let choice = load::<Headroom>(settings)
            .unwrap()
            .select(&cluster::nodes());
        let of_cpu = choice
            .quotas
            .iter()
            .filter(|quota| quota.reason.message.contains("CPU"));
        of_cpu
            .map(|quota| quota.allowance / quota.costs[0].1)
            .collect()
    }

    #[test]
    fn daemon_sets_do_not_make_an_empty_node_less_than_spare() {
        fill(&group("web").add(), "a", &[3500, 0, 0, 0]);
        assert_eq!(may_go(r#"{"nodes":1}"#), [2]);
        assert_eq!(may_go(r#"{"nodes":9}"#), [0]);
    }

    #[test]
    fn a_share_is_of_what_remains() {
        fill(&group("web").add(), "a", &[3500, 3500, 0, 0, 0, 0]);
        assert_eq!(may_go(r#"{"percent":50}"#), [2]);
        assert_eq!(may_go(r#"{"percent":51}"#), [1]);
        assert_eq!(may_go(r#"{"percent":50,"nodes":3}"#), [1]);
    }

    #[test]
    fn zones_pool_the_named_groups() {
        let [web, api, batch] = ["web", "api", "batch"].map(|name| group(name).add());
        fill(&web, "a", &[0, 0]);
        fill(&api, "a", &[0]);
        fill(&web, "b", &[0]);
        fill(&batch, "b", &[0, 0]);
        assert_eq!(
            may_go(r#"{"nodes":1,"per":"zone","groups":["web","api"]}"#),
            [2, 0]
        );
        assert_eq!(may_go(r#"{"nodes":1}"#), [2, 0, 1]);
    }

    #[test]
    fn nodes_that_take_no_pods_are_not_spare_and_their_pods_need_room() {
        let web = group("web").add();
        fill(&web, "a", &[0, 0, 0]);
        running(
            3500,
            node("leaving")
                .group(&web)
                .with(|n| n.state = NodeState::Leaving),
        );
        running(0, node("cordoned").group(&web).with(|n| n.cordoned = true));
        assert_eq!(may_go(r#"{"nodes":1}"#), [1]);
    }

    #[test]
    fn settings_that_cannot_work_are_refused() {
        for settings in [
            "{}",
            r#"{"percent":100}"#,
            r#"{"nodes":1,"per":"region"}"#,
            r#"{"node":1}"#,
        ] {
            assert!(load::<Headroom>(settings).is_err(), "{settings}");
        }
    }
}
