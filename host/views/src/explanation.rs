//! The part of a plan that concerns one node or pod.

use ebbtide_model::plan::{NodePlan, PendingPod};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Pod};
use serde::Serialize;

use crate::digest::find_pod;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation<'a> {
    /// `Node/name` or `Pod/namespace/name`.
    pub object: String,
    /// The node asked about, or the one that the pod is on.
    pub node: Option<&'a NodePlan>,
    pub pending_pod: Option<&'a PendingPod>,
    pub warnings: &'a [String],
    #[serde(skip)]
    pub pod: Option<&'a Pod>,
}

impl<'a> Explanation<'a> {
    /// `name` is a node, a pod, `namespace/pod`, or an object as reasons name it.
    pub fn find(report: &'a LoopReport, name: &str) -> Result<Self, String> {
        let (cluster, plan) = (&*report.facts.cluster, &report.plan);
        let node = |name: &str| Some(&plan.nodes[cluster.find_node(name)?.index()]);
        let pod_name = without_kind(name, "pod");
        let (object, node, pod) = match node(without_kind(name, "node")) {
            Some(node) => (format!("Node/{}", node.name), Some(node), None),
            None => {
                let pod =
                    find_pod(cluster, name).map_or_else(|| only_pod(cluster, pod_name), Ok)?;
                (pod.object(), pod.node.as_deref().and_then(node), Some(pod))
            }
        };
        let key = pod.map(Pod::key);
        let mut pending = plan.pending_pods.iter();
        Ok(Self {
            object,
            node,
            pending_pod: pending.find(|pending| Some(&pending.pod) == key.as_ref()),
            warnings: &plan.warnings,
            pod,
        })
    }
}

fn without_kind<'a>(name: &'a str, kind: &str) -> &'a str {
    match name.split_once('/') {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case(kind) => rest,
        _ => name,
    }
}

fn only_pod<'a>(cluster: &'a ClusterState, name: &str) -> Result<&'a Pod, String> {
    let named = cluster.pods.iter().filter(|pod| pod.name == name);
    let mut named = named.map(|pod| &**pod).chain(find_pod(cluster, name));
    match (named.next(), named.next()) {
        (Some(pod), None) => Ok(pod),
        (Some(one), Some(other)) => Err(format!(
            "several pods are named {name}; say which, as in {} or {}",
            one.key(),
            other.key()
        )),
        _ => Err(match closest(cluster, without_kind(name, "node")) {
            Some(similar) => format!("no node or pod is named {name}; did you mean {similar}?"),
            None => format!("no node or pod is named {name}"),
        }),
    }
}

fn closest(cluster: &ClusterState, name: &str) -> Option<String> {
    let short = ebbtide_model::text::truncated(name.rsplit('/').next()?, 253);
    let nodes = cluster.nodes.iter().map(|node| (&node.name, None));
    let pods = cluster.pods.iter().map(|pod| (&pod.name, Some(pod)));
    let (_, name, pod) = (nodes.chain(pods))
        .map(|(name, pod)| (strsim::jaro_winkler(short, name), name, pod))
        .filter(|(likeness, ..)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(pod.map_or_else(|| name.to_string(), |pod| pod.key()))
}
