//! What the types of a scenario cannot say: its limits, and that its names lead somewhere.

use std::collections::BTreeMap;

use ebbtide_model::{Name, duration};

use super::values::Choice;
use super::{Change, GroupSetup, Problem, Scenario, Step};
use crate::kube::{Key, Manifest};

const MAX_GROUPS: u64 = 50;
const MAX_NODES: u64 = 1_000;
const MAX_PODS: u64 = 10_000;
const MAX_STEPS: u64 = 5_000;
const MAX_REPLICAS: usize = 3;

type Checked = Result<(), Problem>;

fn require(holds: bool, field: &str, cause: impl FnOnce() -> String) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(Problem::new(field, cause()))
    }
}

fn within_limit(field: &str, count: u64, what: &str, limit: u64) -> Checked {
    require(count <= limit, field, || {
        format!("{count} {what} is over the limit of {limit}")
    })
}

pub fn scenario(scenario: &Scenario) -> Checked {
    let Scenario {
        groups, timeline, ..
    } = scenario;
    require(!scenario.duration.is_zero(), "duration", || {
        "it must be above zero".into()
    })?;
    require(
        (1..=MAX_REPLICAS).contains(&scenario.replicas),
        "replicas",
        || format!("it must be from 1 to {MAX_REPLICAS}"),
    )?;
    require(!groups.is_empty(), "groups", || {
        "there must be at least one".into()
    })?;
    within_limit("groups", groups.len() as u64, "groups", MAX_GROUPS)?;
    within_limit("timeline", timeline.len() as u64, "steps", MAX_STEPS)?;
    within_limit(
        "groups",
        most_nodes(scenario),
        "nodes, all maximums together,",
        MAX_NODES,
    )?;

    let mut largest = largest_sizes(scenario);
    for (at, setup) in groups.iter().enumerate() {
        group(setup, &groups[..at], &largest).map_err(|p| p.within(&format!("groups[{at}]")))?;
    }
    for (at, entry) in timeline.iter().enumerate() {
        step(entry, scenario, &mut largest).map_err(|p| p.within(&format!("timeline[{at}]")))?;
    }
    let pods = largest.values().copied().map(u64::from).sum();
    within_limit(
        "manifests",
        pods,
        "pods, each workload at its largest,",
        MAX_PODS,
    )?;
    scenario
        .manifests
        .iter()
        .try_for_each(|manifest| match manifest {
            Manifest::Pod(template) => (template.pod.node.as_ref()).map_or(Ok(()), |node| {
                require(is_first_node(node, scenario), "manifests", || {
                    format!(
                        "pod {} names the node {node}, which is not there at the start",
                        template.pod.name
                    )
                })
            }),
            _ => Ok(()),
        })
}

fn most_nodes(scenario: &Scenario) -> u64 {
    let most = |group: &GroupSetup| {
        let raised = scenario
            .timeline
            .iter()
            .filter_map(|step| match &step.change {
                Change::SetLimits {
                    group: name, max, ..
                } if *name == group.name => *max,
                _ => None,
            });
        u64::from(raised.fold(group.max, u32::max))
    };
    scenario.groups.iter().map(most).sum()
}

/// Of every workload and bare pod that is ever applied.
fn largest_sizes(scenario: &Scenario) -> BTreeMap<Key, u32> {
    let later = scenario
        .timeline
        .iter()
        .filter_map(|step| match &step.change {
            Change::Apply(manifest) => Some(manifest),
            _ => None,
        });
    let mut largest = BTreeMap::new();
    for manifest in scenario.manifests.iter().chain(later) {
        let (pod, size) = match manifest {
            Manifest::Pod(template) => (&template.pod, 1),
            Manifest::Workload(workload) => (
                &workload.template.pod,
                workload.wanted().unwrap_or(most_nodes(scenario) as u32),
            ),
            Manifest::Budget(_) | Manifest::ConfigMap(..) => continue,
        };
        let so_far = largest
            .entry((pod.namespace.clone(), pod.name.clone()))
            .or_insert(0);
        *so_far = size.max(*so_far);
    }
    largest
}

fn group(group: &GroupSetup, earlier: &[GroupSetup], workloads: &BTreeMap<Key, u32>) -> Checked {
    let (name, min, max, size) = (&group.name, group.min, group.max, group.size());
    require(!name.is_empty(), "name", || "it is empty".into())?;
    require(
        earlier.iter().all(|other| other.name != *name),
        "name",
        || format!("there is another group named {name}"),
    )?;
    require(min <= max, "min", || {
        format!("{min} is above the maximum of {max}")
    })?;
    require((min..=max).contains(&size), "size", || {
        format!("{size} is not from {min} to {max}")
    })?;
    require(group.nodes.len() <= size as usize, "nodes", || {
        format!("there are more than the size of {size}")
    })?;
    require(!group.zones.is_empty(), "zones", || {
        "there must be at least one".into()
    })?;
    for (at, node) in group.nodes.iter().enumerate() {
        node.zone
            .iter()
            .try_for_each(|z| zone(z, group, &format!("nodes[{at}].zone")))?;
        for workload in &node.pods {
            known(&workload.0, workloads, &format!("nodes[{at}].pods"))?;
        }
    }
    Ok(())
}

fn step(step: &Step, scenario: &Scenario, largest: &mut BTreeMap<Key, u32>) -> Checked {
    require(step.at < scenario.duration, "at", || {
        format!(
            "it is not within the duration of {}",
            duration::format(scenario.duration)
        )
    })?;
    if let Some(name) = step.change.group() {
        let names: Vec<_> = scenario.groups.iter().map(|g| g.name.as_str()).collect();
        let cause = format!("there is no group {name}; there are {}", names.join(", "));
        let group = scenario.group(name).ok_or(Problem::new("", cause))?;
        if let Change::ExhaustZone { zone: name, .. } = &step.change {
            zone(name, group, "exhaustZone.zone")?;
        }
    }
    match step.change.node().map(|choice| choice.0) {
        Some(Choice::Named(node)) => require(numbered(&node, scenario).is_some(), "", || {
            format!("there is no node {node}; write GROUP-NUMBER, $any or $that")
        })?,
        Some(Choice::That) => require(step.trigger.is_some(), "", || {
            "$that needs `before` or `after`".into()
        })?,
        _ => {}
    }
    match &step.change {
        Change::Scale { workload, replicas } => {
            known(&workload.0, largest, "scale.workload")?;
            largest
                .entry(workload.0.clone())
                .and_modify(|size| *size = (*size).max(*replicas));
            Ok(())
        }
        Change::Delete(name) => known(&name.0, largest, "delete"),
        Change::RefuseEvictions(name) => known(&name.0, largest, "refuseEvictions"),
        Change::SetDesired { to, by, .. } => {
            require(to.is_some() != by.is_some(), "setDesired", || {
                "give either `to` or `by`".into()
            })
        }
        _ => Ok(()),
    }
}

fn known(key: &Key, workloads: &BTreeMap<Key, u32>, field: &str) -> Checked {
    require(workloads.contains_key(key), field, || {
        format!("no manifest defines {}/{}", key.0, key.1)
    })
}

fn zone(name: &Name, group: &GroupSetup, field: &str) -> Checked {
    require(group.zones.contains(name), field, || {
        format!("{name} is not a zone of {}", group.name)
    })
}

fn numbered<'a>(node: &str, scenario: &'a Scenario) -> Option<(&'a GroupSetup, u32)> {
    let (group, number) = node.rsplit_once('-')?;
    Some((
        scenario.group(group)?,
        number.parse().ok().filter(|&n| n > 0)?,
    ))
}

fn is_first_node(node: &str, scenario: &Scenario) -> bool {
    numbered(node, scenario).is_some_and(|(group, number)| number <= group.size())
}
