//! Short ways to write a scenario, play it and question its report.

use std::sync::{Arc, LazyLock};

use ebbtide_model::policy::Policy;
use ebbtide_model::{Group, Node, keys};
use ebbtide_policy::PolicySet;
use ebbtide_simulator::report::{GroupHistory, WriteKind, WriteRecord, clock_time};
use ebbtide_simulator::{Report, Scenario, run};

pub const MINUTE: u64 = 60;
pub const M: &str = "max: 10, cpu: 4, memory: 16Gi";
pub const HEADER: &str = "apiVersion: ebbtide.io/v1\nkind: Scenario\n";

pub fn policy() -> Arc<dyn Policy> {
    static DEFAULTS: LazyLock<Arc<PolicySet>> =
        LazyLock::new(|| Arc::new(PolicySet::defaults().unwrap()));
    DEFAULTS.clone()
}

/// Plays it, whatever the checkers find.
pub fn attempt(scenario: &Scenario) -> Report {
    let flags = [
        vec!["--scan-interval=30s".to_owned()],
        scenario.flags.clone(),
    ]
    .concat();
    run(
        scenario,
        ebbtide_flags::settings_from(&flags).unwrap(),
        policy(),
        |_| {},
    )
}

/// Plays it, and fails with the whole story if a checker objects.
pub fn checked(scenario: &Scenario) -> Report {
    let report = attempt(scenario);
    println!("{}", story(&report));
    assert_eq!(report.failure(), None);
    assert_eq!(report.totals.pods_killed, 0);
    report
}

/// `body` is the scenario without its header, and may be indented.
pub fn scenario(body: &str, manifests: &[String]) -> Scenario {
    let indent = body
        .lines()
        .find(|line| !line.is_empty())
        .map_or(0, |l| l.len() - l.trim_start().len());
    let lines: Vec<_> = body
        .lines()
        .map(|line| line.get(indent..).unwrap_or_default())
        .collect();
    let text = format!(
        "{HEADER}{}\n---\n{}",
        lines.join("\n"),
        manifests.join("\n---\n")
    );
    Scenario::from_text("test", &text).unwrap()
}

pub fn play(body: &str, manifests: &[String]) -> Report {
    checked(&scenario(body, manifests))
}

/// `web-1` is busy and stays; `web-2` has one small pod, which fits beside it.
pub fn one_drain(header: &str, steps: &str) -> Report {
    let body = format!(
        "{header}\ngroups: [{{name: web, {M}, nodes: [{{pods: [anchor]}}, {{pods: [small]}}]}}]\ntimeline: [{steps}]"
    );
    play(
        &body,
        &[deployment("anchor", 1, 2.2), deployment("small", 1, 0.2)],
    )
}

/// A built-in scenario with some of its text replaced.
pub fn variant(name: &str, edits: &[(&str, &str)]) -> Report {
    let mut text = Scenario::builtin(name).unwrap().source;
    for (old, new) in edits {
        assert!(text.contains(old), "{name} has no {old:?}");
        text = text.replace(old, new);
    }
    checked(&Scenario::from_text(name, &text).unwrap())
}

pub fn deployment(name: &str, replicas: u32, cpu: f64) -> String {
    deployment_with(name, replicas, cpu, "", "")
}

/// `annotations` and `spec` are entries of a flow map.
pub fn deployment_with(
    name: &str,
    replicas: u32,
    cpu: f64,
    annotations: &str,
    spec: &str,
) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {{replicas: {replicas}, \
         template: {{metadata: {{labels: {{app: {name}}}, annotations: {{{annotations}}}}}, \
         spec: {{containers: [{{name: main, resources: {{requests: {{cpu: {cpu}}}}}}}], {spec}}}}}}}}}"
    )
}

pub fn budget(app: &str) -> String {
    format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {app}}}, \
         spec: {{maxUnavailable: 1, selector: {{matchLabels: {{app: {app}}}}}}}}}"
    )
}

pub fn spread_over_zones(app: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, \
         whenUnsatisfiable: DoNotSchedule, labelSelector: {{matchLabels: {{app: {app}}}}}}}]"
    )
}

/// A bare pod that is not safe to evict.
pub fn pinned_pod(node: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, \
         metadata: {{name: pinned, annotations: {{cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}}}}, \
         spec: {{nodeName: {node}, containers: [{{name: main}}]}}}}"
    )
}

/// The timeline and the writes, in order of time.
pub fn story(report: &Report) -> String {
    let entries = report
        .timeline
        .iter()
        .map(|entry| (entry.at_seconds, entry.message.clone()));
    let writes = report.writes.iter().map(|write| {
        let WriteRecord {
            by,
            kind,
            target,
            detail,
            error,
            ..
        } = write;
        let error = error.as_deref().unwrap_or_default();
        (
            write.at_seconds,
            format!("    {by}: {kind:?} {target} {detail} {error}"),
        )
    });
    let mut lines: Vec<_> = writes.chain(entries).collect();
    lines.sort_by_key(|(at, _)| *at);
    let lines: Vec<_> = lines
        .iter()
        .map(|(at, line)| format!("{} {line}", clock_time(*at)))
        .collect();
    lines.join("\n")
}

pub trait Questions {
    fn sent(&self, kind: WriteKind) -> Vec<&WriteRecord>;
    fn targets(&self, kind: WriteKind) -> Vec<&str>;
    /// The numbers that the group's desired capacity was set to.
    fn asked_of(&self, group: &str) -> Vec<u32>;
    fn history(&self, group: &str) -> &GroupHistory;
    fn group(&self, name: &str) -> &Group;
    fn node(&self, name: &str) -> Option<&Node>;
    fn soft_tainted(&self) -> Vec<&str>;
    fn runs(&self, pod: &str) -> bool;
    fn serves_every_pod(&self) -> bool;
    fn says(&self, words: &str) -> bool;
}

impl Questions for Report {
    fn sent(&self, kind: WriteKind) -> Vec<&WriteRecord> {
        self.writes
            .iter()
            .filter(|write| write.kind == kind)
            .collect()
    }

    fn targets(&self, kind: WriteKind) -> Vec<&str> {
        self.sent(kind)
            .into_iter()
            .map(|write| write.target.as_str())
            .collect()
    }

    fn asked_of(&self, group: &str) -> Vec<u32> {
        let writes = self.sent(WriteKind::SetDesiredCapacity).into_iter();
        writes
            .filter(|w| w.target == group)
            .map(|w| w.detail.parse().unwrap())
            .collect()
    }

    fn history(&self, group: &str) -> &GroupHistory {
        self.groups
            .iter()
            .find(|history| history.name == group)
            .unwrap()
    }

    fn group(&self, name: &str) -> &Group {
        self.final_groups
            .iter()
            .find(|group| group.name == name)
            .unwrap()
    }

    fn node(&self, name: &str) -> Option<&Node> {
        Some(self.final_cluster.node(self.final_cluster.find_node(name)?))
    }

    fn soft_tainted(&self) -> Vec<&str> {
        let nodes = self.final_cluster.nodes.iter();
        nodes
            .filter(|n| n.taint(keys::SOFT_TAINT).is_some())
            .map(|n| n.name.as_str())
            .collect()
    }

    fn runs(&self, name: &str) -> bool {
        self.final_cluster
            .pods
            .iter()
            .any(|pod| pod.name == name && pod.ready)
    }

    fn serves_every_pod(&self) -> bool {
        self.final_cluster
            .pods
            .iter()
            .all(|pod| pod.ready || pod.is_finished())
    }

    fn says(&self, words: &str) -> bool {
        self.timeline
            .iter()
            .any(|entry| entry.message.contains(words))
    }
}
