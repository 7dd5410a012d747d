//! Telling people what changed, once: the log, Kubernetes events and the observer.
//!
//! Event reasons are the Cluster Autoscaler's wherever it has one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ebbtide_model::plan::{Outcome, PendingPod};
use ebbtide_model::policy::PolicyState;
use ebbtide_model::ports::{Clock, Cluster, Event, PortError, Subject};
use ebbtide_model::report::{Happening, Observer, RemovalKind};
use ebbtide_model::{ClusterState, Name, Node, Pod, Settings, Timestamp, duration, keys, text};
use ebbtide_planner::{Abandoned, Planned};

/// Just under the hour after which Kubernetes forgets an event.
const REPEAT_AFTER: Duration = Duration::from_mins(50);
/// Events on pods, per scale-up and per loop.
pub const MAX_POD_EVENTS: usize = 200;
/// Stuck pods past this many get no event, which bounds what is remembered of them.
const MAX_STUCK_PODS: usize = 5000;
const MAX_EVENT_BYTES: usize = 1024;

pub struct Announcer<'a> {
    cluster: &'a dyn Cluster,
    observer: &'a dyn Observer,
    clock: &'a dyn Clock,
    settings: &'a Settings,
    /// Log lines (without a subject) and events.
    recent: BTreeMap<(Option<Subject>, String), Timestamp>,
    unneeded: BTreeSet<Name>,
    policy_generation: Option<u64>,
}

impl<'a> Announcer<'a> {
    pub fn new(
        cluster: &'a dyn Cluster,
        observer: &'a dyn Observer,
        clock: &'a dyn Clock,
        settings: &'a Settings,
    ) -> Self {
        Self {
            cluster,
            observer,
            clock,
            settings,
            recent: BTreeMap::new(),
            unneeded: BTreeSet::new(),
            policy_generation: None,
        }
    }

    pub fn happened(&mut self, what: Happening) {
        self.observer.happened(self.clock.now(), &what);
        let (reason, warning) = event_reason(&what);
        match what {
            _ if warning => self.warn(what.to_string()),
            Happening::SoftTainted { .. } => tracing::debug!("{what}"),
            _ => tracing::info!("{what}"),
        }
        if !warning {
            // Doing the same thing again is news, where failing the same way is not.
            let key = (Some(self.status_map()), what.to_string());
            self.recent.remove(&key);
        }
        if let Some(reason) = reason.filter(|_| {
            !matches!(
                what,
                Happening::Evicted { .. } | Happening::EvictionFailed { .. }
            )
        }) {
            self.event(self.status_map(), warning, reason, what.to_string());
        }
    }

    pub fn happened_to(&mut self, node: &Node, what: Happening) {
        self.also_on(node_subject(node), what);
    }

    pub fn evicted(&mut self, pod: &Pod, what: Happening) {
        self.also_on(pod_subject(pod), what);
    }

    pub fn abandoned(&mut self, node: &Node, group: Name, how: Abandoned) {
        let Abandoned {
            reason, obstacle, ..
        } = how;
        if let Some(pod) = obstacle.filter(|_| reason.code == "EvictionRefused") {
            let (node, message) = (node.name.clone(), reason.message.clone());
            self.evicted(
                &pod,
                Happening::EvictionFailed {
                    node,
                    pod: pod.key(),
                    message,
                },
            );
        }
        let name = node.name.clone();
        self.happened_to(
            node,
            Happening::RemovalAbandoned {
                node: name,
                group,
                reason,
            },
        );
    }

    pub fn scaled_up(&mut self, what: Happening, pods: &[Subject], max: u32) {
        if let Happening::ScaledUp { group, from, to } = &what {
            let message =
                format!("pod triggered scale-up: [{{{group} {from}->{to} (max: {max})}}]");
            for pod in pods {
                self.event(pod.clone(), false, "TriggeredScaleUp", message.clone());
            }
        }
        self.happened(what);
    }

    pub fn cleaned_up(&mut self, node: &Node) {
        tracing::info!("reopened {}: no removal of it is under way", node.name);
        let message = format!("removed the taint {}", keys::HARD_TAINT);
        self.event(
            node_subject(node),
            false,
            "ClusterAutoscalerCleanup",
            message,
        );
    }

    /// Logs a warning, unless the same one was logged lately.
    pub fn warn(&mut self, message: String) {
        if self.is_news(None, &message) {
            tracing::warn!("{message}");
        }
    }

    pub fn planned(&mut self, planned: &Planned, policy: &PolicyState) {
        let now = self.clock.now();
        self.recent
            .retain(|_, at| duration::since(*at, now) < REPEAT_AFTER);
        for warning in &planned.plan.warnings {
            self.warn(warning.clone());
        }
        if !planned.healthy {
            self.event(
                self.status_map(),
                true,
                "ClusterUnhealthy",
                "too many nodes are unready to scale".into(),
            );
        }
        self.node_limit(planned);
        self.policy(policy, planned);
        self.unneeded_nodes(planned);
        self.stuck_pods(planned);
        if self.settings.controller.dry_run {
            self.would_do(planned);
        }
    }

    fn node_limit(&mut self, planned: &Planned) {
        let mut reasons = planned
            .plan
            .pending_pods
            .iter()
            .flat_map(|pod| pod.reasons.iter());
        if let Some(limit) = self.settings.limits.max_nodes
            && planned.facts.cluster.nodes.len() >= limit as usize
            && reasons.any(|reason| reason.code == "ClusterLimitReached")
        {
            let message = format!("pods are pending, and --max-nodes-total={limit} is reached");
            self.event(self.status_map(), true, "MaxNodesTotalReached", message);
        }
    }

    fn policy(&mut self, policy: &PolicyState, planned: &Planned) {
        let subject = || Subject::ConfigMap {
            name: keys::POLICY_CONFIG_MAP.into(),
        };
        if let Some(error) = &policy.error {
            self.event(subject(), true, "PolicyInvalid", error.clone());
        }
        let before = self.policy_generation.replace(policy.generation);
        if before.is_some_and(|before| before != policy.generation) {
            self.event(
                subject(),
                false,
                "PolicyLoaded",
                format!("policy {} is in force", policy.generation),
            );
        }
        for plugin in &planned.plugins {
            if let Some(failure) = &plugin.failure {
                self.event(
                    subject(),
                    true,
                    "PluginFailed",
                    format!("{}: {}", plugin.name, failure.message),
                );
            }
            for difference in plugin.differences.iter().take(MAX_POD_EVENTS) {
                self.inform(format!(
                    "shadow plugin {} differs on {}: {}",
                    plugin.name, difference.node, difference.message
                ));
            }
        }
    }

    fn unneeded_nodes(&mut self, planned: &Planned) {
        let before = std::mem::take(&mut self.unneeded);
        for node in &planned.plan.nodes {
            let why = node.reasons.first().map_or("", |reason| &reason.message);
            let is_leaving = node.state == ebbtide_model::plan::NodeState::Leaving;
            match (before.contains(&node.name), node.unneeded_since.is_some()) {
                (false, true) => tracing::info!("{} is unneeded: {why}", node.name),
                (true, false) if !is_leaving => {
                    tracing::info!("{} is needed again: {why}", node.name)
                }
                _ => {}
            }
            self.unneeded
                .extend(node.unneeded_since.map(|_| node.name.clone()));
        }
    }

    fn stuck_pods(&mut self, planned: &Planned) {
        let stuck = planned
            .plan
            .pending_pods
            .iter()
            .filter(|pod| pod.outcome == Outcome::Stuck);
        let mut sent = 0;
        for (subject, pod) in subjects(&planned.facts.cluster, stuck.take(MAX_STUCK_PODS)) {
            let mut message = "pod didn't trigger scale-up:".to_owned();
            for reason in pod.reasons.iter().take(10) {
                let group = reason
                    .object
                    .strip_prefix("Group/")
                    .map(|group| format!(" {group}:"));
                message += &format!("{} {};", group.unwrap_or_default(), reason.message);
            }
            message.pop();
            sent += usize::from(self.event(subject, false, "NotTriggerScaleUp", message));
            if sent == MAX_POD_EVENTS {
                break;
            }
        }
    }

    fn would_do(&mut self, planned: &Planned) {
        for up in &planned.plan.scale_ups {
            self.inform(format!(
                "dry run: would grow {} from {} to {}",
                up.group, up.from, up.to
            ));
        }
        for removal in &planned.actions.removals {
            self.inform(format!(
                "dry run: would remove {}",
                planned.facts.cluster.node(removal.node).name
            ));
        }
        for stray in &planned.actions.strays {
            self.inform(format!(
                "dry run: would terminate {}, which has no Node",
                stray.instance
            ));
        }
    }

    fn inform(&mut self, message: String) {
        if self.is_news(None, &message) {
            tracing::info!("{message}");
        }
    }

    fn also_on(&mut self, subject: Subject, what: Happening) {
        if let (Some(reason), warning) = event_reason(&what) {
            self.event(subject, warning, reason, what.to_string());
        }
        self.happened(what);
    }

    /// Returns whether it was sent.
    fn event(
        &mut self,
        subject: Subject,
        warning: bool,
        reason: &'static str,
        message: String,
    ) -> bool {
        let flags = &self.settings.controller;
        let message = text::truncated(&text::printable(&message), MAX_EVENT_BYTES).to_owned();
        let is_muted = flags.dry_run || (!flags.write_status && subject == self.status_map());
        let is_due = !is_muted
            && (flags.record_duplicated_events || self.is_news(Some(subject.clone()), &message));
        if is_due {
            self.cluster.record(Event {
                subject,
                warning,
                reason,
                message,
            });
        }
        is_due
    }

    fn is_news(&mut self, subject: Option<Subject>, message: &str) -> bool {
        let now = self.clock.now();
        let recent = &mut self.recent;
        let key = (subject, message.to_owned());
        let is_news = recent
            .get(&key)
            .is_none_or(|&at| duration::since(at, now) >= REPEAT_AFTER);
        if is_news {
            recent.insert(key, now);
        }
        is_news
    }

    fn status_map(&self) -> Subject {
        Subject::ConfigMap {
            name: self.settings.controller.status_config_map.clone(),
        }
    }
}

pub fn call_failed(cloud: bool, error: &PortError) -> Happening {
    let message = error.message.clone();
    Happening::CallFailed { cloud, message }
}

/// The reason of its event, if it gets one, and whether it is a warning.
fn event_reason(what: &Happening) -> (Option<&'static str>, bool) {
    match what {
        Happening::ScaledUp { .. } => (Some("ScaledUpGroup"), false),
        Happening::ScaleUpFailed { code, .. } if code == "timeout" => {
            (Some("ScaleUpTimedOut"), true)
        }
        Happening::ScaleUpFailed { code, .. } if code == "launchFailed" => {
            (Some("ScaleUpFailed"), true)
        }
        Happening::ScaleUpFailed { .. } => (Some("FailedToScaleUpGroup"), true),
        Happening::Withdrawn { .. } => (Some("CapacityWithdrawn"), false),
        Happening::Removed {
            kind: RemovalKind::Empty,
            ..
        } => (Some("ScaleDownEmpty"), false),
        Happening::RemovalStarted { .. }
        | Happening::Removed { .. }
        | Happening::Evicted { .. } => (Some("ScaleDown"), false),
        Happening::RemovalAbandoned { .. } | Happening::EvictionFailed { .. } => {
            (Some("ScaleDownFailed"), true)
        }
        Happening::StrayTerminated { .. } => (Some("DeleteUnregistered"), false),
        Happening::ForeignTermination { .. } => (Some("ForeignTermination"), true),
        Happening::Vetoed(_) => (Some("GuardVeto"), true),
        Happening::CallFailed { .. } => (None, true),
        Happening::Leading(_) | Happening::SoftTainted { .. } | Happening::Protected { .. } => {
            (None, false)
        }
    }
}

/// Pairs `pods` with the subjects of their events.
pub fn subjects<'p>(
    cluster: &ClusterState,
    pods: impl Iterator<Item = &'p PendingPod>,
) -> impl Iterator<Item = (Subject, &'p PendingPod)> {
    pods.filter_map(|pending| Some((pod_subject(cluster.find_pod(&pending.pod)?), pending)))
}

fn pod_subject(pod: &Pod) -> Subject {
    Subject::Pod {
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        uid: pod.uid.clone(),
    }
}

fn node_subject(node: &Node) -> Subject {
    Subject::Node {
        name: node.name.clone(),
        uid: node.uid.clone(),
    }
}
