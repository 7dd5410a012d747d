//! The Cluster Autoscaler's `k8s.io/cluster-autoscaler/node-template/` tags.
//!
//! A malformed tag is reported and ignored; the others still count.

use ebbtide_model::cloud::GroupOptions;
use ebbtide_model::text::truncated;
use ebbtide_model::{Name, Taint, TaintEffect, duration, quantity};

use crate::shapes::{AutoScalingGroup, Nodegroup};

const PREFIX: &str = "k8s.io/cluster-autoscaler/node-template/";

/// What tags and EKS say about a new node. Of repeated keys, the last counts.
#[derive(Default)]
pub struct Declared {
    pub labels: Vec<(Name, Name)>,
    pub taints: Vec<Taint>,
    pub resources: Vec<(Name, i64)>,
}

type Parsed<T> = Result<T, String>;

pub fn options(group: &AutoScalingGroup, problems: &mut Vec<String>) -> GroupOptions {
    let mut options = GroupOptions::default();
    read_each(tags_of(group), problems, |kind, name, value| {
        if kind != "autoscaling-options" {
            return Ok(());
        }
        let time = || duration::parse(value).map_err(|error| error.to_string());
        match name {
            "scaledownutilizationthreshold" => options.utilization_threshold = Some(ratio(value)?),
            "scaledowngpuutilizationthreshold" => {
                options.gpu_utilization_threshold = Some(ratio(value)?);
            }
            "scaledownunneededtime" => options.unneeded_time = Some(time()?),
            "scaledownunreadytime" => options.unready_time = Some(time()?),
            "ignoredaemonsetsutilization" => {
                options.ignore_daemonsets_utilization = Some(boolean(value)?);
            }
            _ => return Err("no such option can be set for one group".into()),
        }
        Ok(())
    });
    options
}

/// Where they disagree, the EKS node group beats the tags.
pub fn declared(
    group: &AutoScalingGroup,
    nodegroup: Option<&Nodegroup>,
    problems: &mut Vec<String>,
) -> Declared {
    let mut declared = Declared::default();
    let nodegroup_tags = nodegroup.iter().flat_map(|nodegroup| &nodegroup.tags);
    let nodegroup_tags = nodegroup_tags.map(|(key, value)| (key.as_str(), value.0.as_str()));
    let resource_tags = nodegroup_tags.filter(|(key, _)| {
        key.strip_prefix(PREFIX)
            .is_some_and(|rest| rest.starts_with("resources/"))
    });
    let tags = tags_of(group).chain(resource_tags);
    read_each(tags, problems, |kind, name, value| {
        declared.read(kind, name, value)
    });
    if let Some((_, name)) = group.nodegroup() {
        declared.label("eks.amazonaws.com/nodegroup", name);
    }
    if let Some(nodegroup) = nodegroup {
        declared.read_nodegroup(nodegroup, problems);
    }
    declared
}

impl Declared {
    pub fn resource(&self, name: &str) -> Option<i64> {
        let found = self.resources.iter().rfind(|(known, _)| known == name);
        found.map(|(_, amount)| *amount)
    }

    fn read(&mut self, kind: &str, name: &str, value: &str) -> Parsed<()> {
        const TAINT: &str = "expected VALUE:EFFECT, such as \"true:NoSchedule\" or \":NoExecute\"";
        match kind {
            "label" => self.label(name, value),
            "taint" => {
                let (value, effect) = value.split_once(':').ok_or(TAINT)?;
                self.taint(name, value, effect)?;
            }
            "resources" => {
                let amount = quantity::parse(name, value).map_err(|error| error.to_string())?;
                self.resources.push((name.into(), amount));
            }
            "autoscaling-options" => {}
            _ => return Err("expected label/, taint/, resources/ or autoscaling-options/".into()),
        }
        Ok(())
    }

    fn read_nodegroup(&mut self, nodegroup: &Nodegroup, problems: &mut Vec<String>) {
        if let Some(capacity_type) = &nodegroup.capacity_type {
            self.label("eks.amazonaws.com/capacityType", capacity_type);
        }
        for (key, value) in &nodegroup.labels {
            self.label(key, &value.0);
        }
        for taint in &nodegroup.taints {
            let effect = match taint.effect.as_str() {
                "NO_SCHEDULE" => "NoSchedule",
                "NO_EXECUTE" => "NoExecute",
                "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
                other => other,
            };
            if let Err(cause) = self.taint(&taint.key, &taint.value.0, effect) {
                problems.push(format!(
                    "the EKS taint {} is ignored: {cause}",
                    quoted(&taint.key)
                ));
            }
        }
    }

    fn label(&mut self, key: &str, value: &str) {
        self.labels.push((key.into(), value.into()));
    }

    fn taint(&mut self, key: &str, value: &str, effect: &str) -> Parsed<()> {
        let effect = match effect {
            "NoSchedule" => TaintEffect::NoSchedule,
            "NoExecute" => TaintEffect::NoExecute,
            "PreferNoSchedule" => TaintEffect::PreferNoSchedule,
            other => {
                let known = "NoSchedule, NoExecute or PreferNoSchedule";
                return Err(format!("the effect {} is not {known}", quoted(other)));
            }
        };
        let (key, value) = (key.into(), value.into());
        self.taints
            .retain(|taint| (&taint.key, taint.effect) != (&key, effect));
        self.taints.push(Taint { key, value, effect });
        Ok(())
    }
}

fn tags_of(group: &AutoScalingGroup) -> impl Iterator<Item = (&str, &str)> {
    let tags = group.tags.iter();
    tags.map(|tag| (tag.key.as_str(), tag.value.0.as_str()))
}

/// Calls `read` with the kind, name and value of each tag `<PREFIX><kind>/<name>`.
fn read_each<'a>(
    tags: impl Iterator<Item = (&'a str, &'a str)>,
    problems: &mut Vec<String>,
    mut read: impl FnMut(&str, &str, &str) -> Parsed<()>,
) {
    for (key, value) in tags {
        let Some(rest) = key.strip_prefix(PREFIX) else {
            continue;
        };
        let named = rest.split_once('/').filter(|(_, name)| !name.is_empty());
        let (kind, name) = named.unwrap_or_default();
        if let Err(cause) = read(kind, name, value) {
            problems.push(format!("the tag {} is ignored: {cause}", quoted(key)));
        }
    }
}

fn ratio(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|n| (0.0..=1.0).contains(n));
    number.ok_or_else(|| format!("{} is not a number from 0 to 1", quoted(text)))
}

/// Go's spellings.
fn boolean(text: &str) -> Parsed<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err(format!("{} is neither true nor false", quoted(text))),
    }
}

fn quoted(text: &str) -> String {
    format!("{:?}", truncated(text, 128))
}
