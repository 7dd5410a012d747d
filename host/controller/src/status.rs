//! The text of the status ConfigMap: the Cluster Autoscaler's YAML, with a few keys added.

use std::collections::BTreeMap;

use ebbtide_model::plan::{GroupPlan, NodeCounts};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{Name, Timestamp};
use serde::Serialize;

use crate::state::is_default;

/// A ConfigMap holds 1 MiB, and the state needs its share.
const MAX_BYTES: usize = 700 * 1024;

/// Remembers when each condition last changed.
#[derive(Default)]
pub struct StatusWriter {
    transitions: Transitions,
}

type Transitions = BTreeMap<(Option<Name>, &'static str), (&'static str, Timestamp)>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    time: String,
    autoscaler_status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    cluster_wide: Section<'a>,
    node_groups: Vec<Section<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    node_groups_left_out: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Section<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    health: Condition<'a>,
    scale_up: Condition<'a>,
    scale_down: Condition<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'a str>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition<'a> {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cloud_provider_target: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    backoff_info: Option<BackoffInfo<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    candidates: usize,
    last_probe_time: String,
    last_transition_time: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    registered: Registered,
    long_unregistered: u32,
    unregistered: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Registered {
    total: u32,
    ready: u32,
    not_started: u32,
    #[serde(skip_serializing_if = "is_default")]
    being_deleted: u32,
    #[serde(skip_serializing_if = "is_default")]
    unready: Unready,
}

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Unready {
    total: u32,
    resource_unready: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BackoffInfo<'a> {
    error_code: &'a str,
    error_message: &'a str,
}

impl StatusWriter {
    pub fn render(&mut self, report: &LoopReport) -> String {
        let (plan, now) = (&report.plan, report.facts.now);
        let mut candidates: BTreeMap<Option<&Name>, usize> = BTreeMap::new();
        for node in plan
            .nodes
            .iter()
            .filter(|node| node.unneeded_since.is_some())
        {
            for key in [None, node.group.as_ref()] {
                *candidates.entry(key).or_default() += 1;
            }
        }
        let before = std::mem::take(&mut self.transitions);
        let mut section = |group: Option<&'_ GroupPlan>| {
            let name = group.map(|group| &group.name);
            let candidates = candidates.get(&name).copied().unwrap_or_default();
            let mut condition = |topic, status| {
                let key = (name.cloned(), topic);
                let changed = before
                    .get(&key)
                    .filter(|(was, _)| *was == status)
                    .map_or(now, |(_, at)| *at);
                self.transitions.insert(key, (status, changed));
                Condition {
                    status,
                    last_probe_time: format!("{now:.0}"),
                    last_transition_time: format!("{changed:.0}"),
                    ..Condition::default()
                }
            };
            let healthy = group.map_or(report.healthy, |group| group.healthy);
            [
                condition("health", if healthy { "Healthy" } else { "Unhealthy" }),
                condition("up", scale_up_status(report, group)),
                Condition {
                    candidates,
                    ..condition(
                        "down",
                        if candidates > 0 {
                            "CandidatesPresent"
                        } else {
                            "NoCandidates"
                        },
                    )
                },
            ]
        };
        let mut document = Document {
            time: now.strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string(),
            autoscaler_status: "Running",
            message: message(report),
            cluster_wide: Section::new(None, &report.nodes, section(None)),
            node_groups: plan
                .groups
                .iter()
                .map(|g| Section::new(Some(g), &g.nodes, section(Some(g))))
                .collect(),
            node_groups_left_out: 0,
        };
        loop {
            let text = serde_saphyr::to_string(&document)
                .unwrap_or_else(|error| format!("message: {:?}\n", error.to_string()));
            let shown = document.node_groups.len();
            if text.len() <= MAX_BYTES || shown == 0 {
                return text;
            }
            document
                .node_groups
                .truncate(shown * MAX_BYTES / text.len() * 9 / 10);
            document.node_groups_left_out = plan.groups.len() - document.node_groups.len();
        }
    }
}

impl<'a> Section<'a> {
    fn new(
        group: Option<&'a GroupPlan>,
        counts: &NodeCounts,
        [health, up, scale_down]: [Condition<'a>; 3],
    ) -> Self {
        let backoff = group.and_then(|group| group.backoff.as_ref());
        Self {
            name: group.map(|group| group.name.as_str()),
            health: Condition {
                node_counts: Some(counts.into()),
                cloud_provider_target: group.map(|group| group.desired),
                min_size: group.map(|group| group.min),
                max_size: group.map(|group| group.max),
                ..health
            },
            scale_up: Condition {
                backoff_info: backoff.map(|b| BackoffInfo {
                    error_code: &b.code,
                    error_message: &b.message,
                }),
                ..up
            },
            scale_down,
            notes: group
                .iter()
                .flat_map(|group| &group.reasons)
                .map(|reason| reason.message.as_str())
                .collect(),
        }
    }
}

impl From<&NodeCounts> for Counts {
    fn from(counts: &NodeCounts) -> Self {
        Self {
            registered: Registered {
                total: counts.ready + counts.starting + counts.unready + counts.leaving,
                ready: counts.ready,
                not_started: counts.starting,
                being_deleted: counts.leaving,
                unready: Unready {
                    total: counts.unready,
                    resource_unready: 0,
                },
            },
            long_unregistered: counts.long_unregistered,
            unregistered: counts.unregistered,
        }
    }
}

fn scale_up_status(report: &LoopReport, group: Option<&GroupPlan>) -> &'static str {
    let grows = |group: &GroupPlan| {
        group.upcoming > 0
            || report
                .plan
                .scale_ups
                .iter()
                .any(|up| up.group == group.name)
    };
    match group {
        Some(group) if !group.healthy => "Unhealthy",
        Some(group) if group.backoff.is_some() => "Backoff",
        Some(group) if grows(group) => "InProgress",
        None if report.plan.groups.iter().any(grows) => "InProgress",
        _ => "NoActivity",
    }
}

fn message(report: &LoopReport) -> Option<String> {
    let refused = report
        .policy_error
        .iter()
        .map(|error| format!("the policy was refused: {error}"));
    let failed = report.plugins.iter().filter_map(|plugin| {
        Some(format!(
            "plugin {} failed: {}",
            plugin.name,
            plugin.failure.as_ref()?.message
        ))
    });
    let problems: Vec<String> = refused.chain(failed).collect();
    (!problems.is_empty()).then(|| problems.join("; "))
}

#[cfg(test)]
mod tests {
    use ebbtide_model::{ClusterState, Group, Settings};

    use super::*;

    #[test]
    fn groups_that_do_not_fit_are_counted() {
        let group = |n| Group {
            name: format!("{n:0250}").into(),
            ..Group::default()
        };
        let report = ebbtide_planner::plan_once(
            ClusterState::default(),
            Some((0..1000).map(group).collect()),
            &Settings::default(),
            None,
            Timestamp::UNIX_EPOCH,
        );
        let text = StatusWriter::default().render(&report);
        let left_out = 1000 - text.matches("- name:").count();
        assert!(text.len() <= MAX_BYTES);
        assert!(text.ends_with(&format!("nodeGroupsLeftOut: {left_out}\n")));
    }
}
