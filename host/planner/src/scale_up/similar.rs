//! Which groups `--balance-similar-node-groups` keeps level.

use ebbtide_model::settings::ScaleUpSettings;
use ebbtide_model::{Name, Node, Resources, keys};

use super::source::Source;
use super::template::imagined;

/// Labels that tell groups, zones or single nodes apart without making them different.
const IGNORED_LABELS: [&str; 17] = [
    keys::HOSTNAME,
    keys::ZONE,
    keys::BETA_ZONE,
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/region",
    "topology.ebs.csi.aws.com/zone",
    "topology.k8s.aws/zone-id",
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
    "alpha.eksctl.io/instance-id",
    "alpha.eksctl.io/nodegroup-name",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplateId",
    "eks.amazonaws.com/sourceLaunchTemplateVersion",
    "k8s.amazonaws.com/eniConfig",
    "lifecycle",
];

pub fn are_similar(a: &Source, b: &Source, settings: &ScaleUpSettings) -> bool {
    let by_template = || {
        let (a, b) = (a.template.as_ref()?, b.template.as_ref()?);
        let free_is_close = is_close(&a.free, &b.free, |_| settings.free_difference_ratio);
        let only_labels_count = !settings.balancing_labels.is_empty();
        Some(look_alike(a.node(), b.node(), settings) && (free_is_close || only_labels_count))
    };
    // A live node always has labels that AWS knows nothing of, so an empty group can be
    // compared with one that has nodes only by what AWS says of both.
    let by_aws = || {
        let (a, b) = (a.group.template.as_ref()?, b.group.template.as_ref()?);
        Some(look_alike(&imagined(a), &imagined(b), settings))
    };
    let is_sampled = |source: &Source| source.template.as_ref().is_some_and(|t| t.is_sampled);
    by_template() == Some(true) || (is_sampled(a) != is_sampled(b) && by_aws() == Some(true))
}

fn look_alike(a: &Node, b: &Node, settings: &ScaleUpSettings) -> bool {
    if !settings.balancing_labels.is_empty() {
        let is_shared = |key: &Name| {
            a.labels
                .get(key)
                .is_some_and(|v| b.labels.get(key) == Some(v))
        };
        return settings.balancing_labels.iter().all(is_shared);
    }
    let counts = |(key, _): &&(Name, Name)| {
        !IGNORED_LABELS.contains(&key.as_str()) && !settings.balancing_ignore_labels.contains(key)
    };
    let capacity_ratio = |name: &str| match name {
        "memory" => settings.memory_difference_ratio,
        _ => 0.0,
    };
    a.labels
        .iter()
        .filter(counts)
        .eq(b.labels.iter().filter(counts))
        && is_close(&a.capacity, &b.capacity, capacity_ratio)
        && is_close(&a.allocatable, &b.allocatable, |_| {
            settings.allocatable_difference_ratio
        })
}

/// Whether each resource differs by at most its ratio of the larger amount.
fn is_close(a: &Resources, b: &Resources, ratio: impl Fn(&str) -> f64) -> bool {
    a.iter().chain(b.iter()).all(|(name, _)| {
        let (a, b) = (a.get(name) as f64, b.get(name) as f64);
        (a - b).abs() <= ratio(name) * a.abs().max(b.abs())
    })
}
