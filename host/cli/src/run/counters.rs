//! Metrics that add up over the life of the process. No label holds free text.

use std::time::Duration;

use ebbtide_model::Timestamp;
use ebbtide_model::report::{Happening, LoopReport, RemovalKind};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::gauges::{Labels, labels, plugin_labels};

type Counts = Family<Labels, Counter>;
type Times = Family<Labels, Histogram>;

pub struct Counters {
    scaled_up: Counter,
    failed_scale_ups: Counts,
    scaled_down: Counts,
    evictions: Counts,
    errors: Counts,
    /// A counter, but its name must not gain `_total`.
    strays: Gauge,
    last_activity: Family<Labels, Gauge>,
    function_times: Times,
    aws_times: Times,
    failed_loops: Counter,
    vetoes: Counter,
    foreign_terminations: Counter,
    abandoned_removals: Counter,
    withdrawn: Counter,
    plugin_failures: Counts,
    plugin_times: Times,
}

impl Default for Counters {
    fn default() -> Self {
        // A series must exist before its first rise for `increase` to see that rise.
        let zeroed = |label, values: &[&str]| {
            let counts = Counts::default();
            for value in values {
                counts.get_or_create_owned(&labels([(label, value)]));
            }
            counts
        };
        let failures = ["timeout", "launchFailed", "cloudProviderError"];
        Self {
            scaled_up: Counter::default(),
            failed_scale_ups: zeroed("reason", &failures),
            scaled_down: zeroed("reason", &["empty", "underutilized", "unready"]),
            evictions: zeroed("eviction_result", &["succeeded", "failed"]),
            errors: zeroed("type", &["cloudProviderError", "apiCallError"]),
            strays: Gauge::default(),
            last_activity: Family::default(),
            function_times: Times::new_with_constructor(|| histogram(0.01, 1.5, 30)),
            aws_times: Times::new_with_constructor(|| histogram(0.05, 2.0, 10)),
            failed_loops: Counter::default(),
            vetoes: Counter::default(),
            foreign_terminations: Counter::default(),
            abandoned_removals: Counter::default(),
            withdrawn: Counter::default(),
            plugin_failures: Counts::default(),
            plugin_times: Times::new_with_constructor(|| histogram(0.001, 4.0, 8)),
        }
    }
}

fn histogram(first: f64, factor: f64, buckets: u16) -> Histogram {
    Histogram::new(exponential_buckets(first, factor, buckets))
}

fn count(counts: &Counts, label: &'static str, value: &str) {
    counts.get_or_create(&labels([(label, value)])).inc();
}

fn observe(times: &Times, labels: Labels, time: Duration) {
    times.get_or_create(&labels).observe(time.as_secs_f64());
}

impl Counters {
    #[rustfmt::skip]
    pub fn register(&self, registry: &mut Registry) {
        let theirs = registry.sub_registry_with_prefix("cluster_autoscaler");
        theirs.register("scaled_up_nodes", "Nodes asked for", self.scaled_up.clone());
        theirs.register("failed_scale_ups", "Backoffs of a group", self.failed_scale_ups.clone());
        theirs.register("scaled_down_nodes", "Nodes removed", self.scaled_down.clone());
        theirs.register("evicted_pods", "Evictions", self.evictions.clone());
        theirs.register("errors", "Calls that failed", self.errors.clone());
        theirs.register("old_unregistered_nodes_removed_count", "Instances terminated for lack of a Node", self.strays.clone());
        theirs.register("last_activity", "When each part of the loop last ran, in Unix seconds", self.last_activity.clone());
        theirs.register("function_duration_seconds", "Time of the loop and of its planning", self.function_times.clone());
        theirs.register("aws_request_duration_seconds", "Time of calls to AWS", self.aws_times.clone());

        let ours = registry.sub_registry_with_prefix("ebbtide");
        ours.register("failed_loops", "Loops that could not plan", self.failed_loops.clone());
        ours.register("vetoes", "Actions dropped because they would have broken a guarantee", self.vetoes.clone());
        ours.register("foreign_terminations", "Instances terminated by someone else", self.foreign_terminations.clone());
        ours.register("abandoned_removals", "Removals that were undone", self.abandoned_removals.clone());
        ours.register("withdrawn_nodes", "Nodes that did not come and are no longer asked for", self.withdrawn.clone());
        ours.register("plugin_failures", "Loops in which a plugin failed", self.plugin_failures.clone());
        ours.register("plugin_duration_seconds", "A plugin's time in one loop", self.plugin_times.clone());
    }

    pub fn aws_call(&self, call: &str, status: &str, time: Duration) {
        let labels = labels([("endpoint", call), ("status", status)]);
        observe(&self.aws_times, labels, time);
    }

    fn active(&self, activity: &str, at: Timestamp) {
        let labels = labels([("activity", activity)]);
        self.last_activity
            .get_or_create(&labels)
            .set(at.as_second());
    }

    pub fn loop_started(&self, at: Timestamp) {
        self.active("main", at);
    }

    pub fn loop_failed(&self) {
        self.failed_loops.inc();
    }

    pub fn loop_finished(&self, report: &LoopReport) {
        for activity in ["autoscaling", "scaleUp", "scaleDown"] {
            self.active(activity, report.facts.now);
        }
        for (function, time) in [("main", report.loop_time), ("plan", report.planning_time)] {
            observe(&self.function_times, labels([("function", function)]), time);
        }
        for plugin in &report.plugins {
            observe(
                &self.plugin_times,
                plugin_labels(plugin, Vec::new()),
                plugin.time,
            );
            if let Some(failure) = &plugin.failure {
                let labels = plugin_labels(plugin, labels([("kind", &failure.kind)]));
                self.plugin_failures.get_or_create(&labels).inc();
            }
        }
    }

    pub fn happened(&self, what: &Happening) {
        let add = |counter: &Counter, amount: u32| {
            counter.inc_by(amount.into());
        };
        match what {
            Happening::ScaledUp { from, to, .. } => add(&self.scaled_up, to.saturating_sub(*from)),
            Happening::Withdrawn { from, to, .. } => add(&self.withdrawn, from.saturating_sub(*to)),
            Happening::ScaleUpFailed { code, .. } => count(&self.failed_scale_ups, "reason", code),
            Happening::Evicted { .. } => count(&self.evictions, "eviction_result", "succeeded"),
            Happening::EvictionFailed { .. } => count(&self.evictions, "eviction_result", "failed"),
            Happening::Removed { kind, .. } => {
                let reason = match kind {
                    RemovalKind::Empty => "empty",
                    RemovalKind::Underutilized => "underutilized",
                    RemovalKind::Unready => "unready",
                };
                count(&self.scaled_down, "reason", reason);
            }
            Happening::RemovalAbandoned { .. } => add(&self.abandoned_removals, 1),
            Happening::StrayTerminated { .. } => {
                self.strays.inc();
            }
            Happening::ForeignTermination { .. } => add(&self.foreign_terminations, 1),
            Happening::Vetoed(_) => add(&self.vetoes, 1),
            Happening::CallFailed { cloud, .. } => {
                let kind = if *cloud {
                    "cloudProviderError"
                } else {
                    "apiCallError"
                };
                count(&self.errors, "type", kind);
            }
            Happening::Leading(_)
            | Happening::RemovalStarted { .. }
            | Happening::SoftTainted { .. }
            | Happening::Protected { .. } => {}
        }
    }
}
