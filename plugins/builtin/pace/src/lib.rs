//! At most so many of a group's nodes per period, and none that is too young.

use std::collections::BTreeMap;

use ebbtide_sdk::{
    Choice, Group, GroupId, GroupNames, Node, NodeId, Plugin, Quota, Reason, Seconds, Selection,
    Settings, Subject, ZoneTotals, cluster,
};
use serde::Deserialize;

/// How far back the host remembers removals.
const LONGEST_PERIOD: Seconds = Seconds(86_400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Limits {
    #[serde(default)]
    groups: GroupNames,
    nodes: Option<u32>,
    percent: Option<u32>,
    period: Option<Seconds>,
    min_age: Option<Seconds>,
}

struct Pace(Limits);

ebbtide_sdk::export!(Pace: Selection;
    "nodes" => "The most nodes that a group may lose in one period",
    "percent" => "The same as a percentage of the group, rounded up",
    "period" => "Such as 30m; at most 24h",
    "minAge" => "Younger nodes stay",
    "groups" => "The groups to pace, with * for any text (default: all)");

impl Plugin for Pace {
    fn load(settings: Settings) -> Result<Self, String> {
        let limits: Limits = settings.parse()?;
        let has_cap = limits.nodes.is_some() || limits.percent.is_some();
        let fault = match limits.period {
            _ if limits.percent > Some(100) => "`percent` must be from 0 to 100",
            None if has_cap => "`nodes` and `percent` need a `period`, such as 1h",
            None if limits.min_age.is_none() => {
                "set `nodes` or `percent` with a `period`, or `minAge`"
            }
            Some(_) if !has_cap => "`period` needs `nodes` or `percent`",
            Some(period) if period == Seconds(0) || period > LONGEST_PERIOD => {
                "`period` must be from 1s to 24h"
            }
            _ => return Ok(Self(limits)),
        };
        Err(fault.into())
    }
}

impl Selection for Pace {
    fn select(&self, nodes: &[Node]) -> Choice {
        let paced = cluster::groups()
            .into_iter()
            .filter(|group| self.0.groups.contains(group));
        let mut costs: BTreeMap<GroupId, Vec<_>> =
            paced.map(|group| (group.id, Vec::new())).collect();
        let mut choice = Choice::filter(nodes, |node| {
            costs.get_mut(&node.group?)?.push((node.id, 1));
            self.too_young(node)
        });
        choice.quotas = (costs.into_iter())
            .filter(|(_, costs)| !costs.is_empty())
            .filter_map(|(group, costs)| self.quota(&cluster::get_group(group), costs))
            .collect();
        choice
    }
}

impl Pace {
    fn too_young(&self, node: &Node) -> Option<Reason> {
        let min_age = self.0.min_age.filter(|&min_age| node.age() < min_age)?;
        let message = format!("it is younger than the policy's minAge of {min_age}");
        Some(Reason::new("NodeTooYoung", message))
    }

    fn quota(&self, group: &Group, costs: Vec<(NodeId, u64)>) -> Option<Quota> {
        let period = self.0.period?;
        let is_recent = |&began: &i64| Seconds::since(began) < period;
        let gone = group.removals().into_iter().filter(is_recent).count() as u64;
        // Counting those already gone keeps the cap from shrinking with the group.
        let size = gone + u64::from(group.zones().iter().map(ZoneTotals::staying).sum::<u32>());
        let share = self
            .0
            .percent
            .map(|percent| (size * u64::from(percent)).div_ceil(100));
        let cap = self.0.nodes.map(u64::from).into_iter().chain(share).min()?;
        let state = if gone < cap {
            "others go first".into()
        } else {
            format!("has lost {gone}")
        };
        let message = format!(
            "{} may lose {cap} of its nodes in {period}, and {state}",
            group.name()
        );
        Some(Quota {
            allowance: cap.saturating_sub(gone),
            costs,
            reason: Reason::new("PaceLimit", message).blaming(Subject::Group(group.id)),
        })
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{Draft, NOW, group, load, node};

    use super::*;

    fn with_nodes(group: Draft<Group>, count: usize) {
        let group = group.add();
        for _ in 0..count {
            node("n").group(&group).add();
        }
    }

    fn select(settings: &str) -> Choice {
        load::<Pace>(settings).unwrap().select(&cluster::nodes())
    }

    /// Each quota's allowance, and the number of nodes that share it.
    fn allowances(settings: &str) -> Vec<(u64, usize)> {
        select(settings)
            .quotas
            .iter()
            .map(|q| (q.allowance, q.costs.len()))
            .collect()
    }

    #[test]
    fn removals_count_until_their_period_is_over() {
        with_nodes(group("web").removal(NOW - 3600).removal(NOW - 3599), 5);
        with_nodes(group("batch"), 4);
        assert_eq!(allowances(r#"{"nodes":2,"period":"1h"}"#), [(1, 5), (2, 4)]);
        assert_eq!(
            allowances(r#"{"nodes":1,"period":"2h","groups":["w*"]}"#),
            [(0, 5)]
        );
    }

    #[test]
    fn a_share_is_of_the_size_before_the_period_and_rounds_up() {
        with_nodes(group("web").removal(NOW - 60), 10);
        assert_eq!(allowances(r#"{"percent":20,"period":"1h"}"#), [(2, 10)]);
        assert_eq!(
            allowances(r#"{"percent":20,"nodes":2,"period":"1h"}"#),
            [(1, 10)]
        );
    }

    #[test]
    fn young_nodes_are_left_out() {
        let web = group("web").add();
        let aged = |age: i64| {
            node("n")
                .group(&web)
                .with(|n| n.created = NOW - age)
                .add()
                .id
        };
        let (young, old) = (aged(1799), aged(1800));
        let choice = select(r#"{"minAge":"30m"}"#);
        assert_eq!(
            (choice.candidates, choice.left_out[0].node),
            (vec![old], young)
        );
        assert_eq!(
            select(r#"{"minAge":"30m","groups":["batch"]}"#).left_out,
            []
        );
    }

    #[test]
    fn settings_that_cannot_work_are_refused() {
        for (settings, complaint) in [
            ("{}", "set `nodes`"),
            (r#"{"nodes":1}"#, "need a `period`"),
            (r#"{"period":"1h"}"#, "needs `nodes`"),
            (r#"{"nodes":1,"period":"2d"}"#, "to 24h"),
            (r#"{"percent":101,"period":"1h"}"#, "0 to 100"),
            (r#"{"minAge":"1h","groups":[]}"#, "empty"),
            (r#"{"minage":"1h"}"#, "minAge"),
        ] {
            let error = load::<Pace>(settings).err().unwrap();
            assert!(error.contains(complaint), "{settings}: {error}");
        }
    }
}
