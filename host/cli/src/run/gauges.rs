//! Metrics that describe the present. They are made anew for each scrape, so that the series
//! of a group or plugin go when it does.

use ebbtide_flags::Options;
use ebbtide_model::plan::{Decision, GroupPlan, NodePlan, NodeState, Outcome};
use ebbtide_model::policy::{PluginReport, PolicyState};
use ebbtide_model::report::LoopReport;
use ebbtide_model::{Plan, keys};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;

pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

struct Gauges<'a>(&'a mut Registry);

impl<'a> Gauges<'a> {
    fn theirs(registry: &'a mut Registry) -> Self {
        Self(registry.sub_registry_with_prefix("cluster_autoscaler"))
    }

    fn ours(registry: &'a mut Registry) -> Self {
        Self(registry.sub_registry_with_prefix("ebbtide"))
    }

    fn one(&mut self, name: &str, help: &str, value: impl TryInto<i64>) {
        self.0.register(name, help, ConstGauge::new(whole(value)));
    }

    /// Values with equal labels add up.
    fn many(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, i64)>) {
        let family = Family::<Labels, Gauge>::default();
        for (labels, value) in series {
            family.get_or_create(&labels).inc_by(value);
        }
        self.0.register(name, help, family);
    }

    fn by<'v, V: TryInto<i64>>(
        &mut self,
        (name, label): (&str, &'static str),
        help: &str,
        series: impl IntoIterator<Item = (&'v str, V)>,
    ) {
        let labelled = |(key, value)| (labels([(label, key)]), whole(value));
        self.many(name, help, series.into_iter().map(labelled));
    }
}

fn whole(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

#[rustfmt::skip]
pub fn of_replica(registry: &mut Registry, options: &Options, is_active: bool, policy: &PolicyState) {
    let limits = &options.settings.limits;
    let ends = |range: &std::ops::RangeInclusive<i64>, unit: i64| {
        [("minimum", range.start()), ("maximum", range.end())].map(|(end, n)| (end, n.saturating_mul(unit)))
    };
    let mut theirs = Gauges::theirs(registry);
    theirs.one("max_nodes_count", "--max-nodes-total", limits.max_nodes.unwrap_or_default());
    theirs.by(("cpu_limits_cores", "direction"), "--cores-total", ends(&limits.cores, 1));
    theirs.by(("memory_limits_bytes", "direction"), "--memory-total", ends(&limits.memory_gib, 1 << 30));

    let dry_run = options.settings.controller.dry_run;
    let mut ours = Gauges::ours(registry);
    ours.by(("build_info", "version"), "The running version", [(env!("CARGO_PKG_VERSION"), 1)]);
    ours.one("leader", "Whether this replica acts", is_active && !dry_run);
    ours.one("dry_run", "--dry-run", dry_run);
    ours.one("policy_loaded", "Whether a policy is in force; without one no node is removed", policy.policy.is_some());
    ours.one("policy_last_reload_successful", "Whether the latest edit of the policy was accepted", policy.error.is_none());
    ours.0.register("policy_reloads", "Policies put in force, the first included", ConstCounter::new(policy.generation));
}

pub fn of_loop(registry: &mut Registry, report: &LoopReport, per_group: bool) {
    cluster(Gauges::theirs(registry), report);
    if per_group {
        groups(Gauges::theirs(registry), &report.plan.groups);
    }
    decisions(Gauges::ours(registry), &report.plan);
    plugins(Gauges::ours(registry), &report.plugins);
}

fn count(plan: &Plan, test: impl Fn(&NodePlan) -> bool) -> usize {
    plan.nodes.iter().filter(|node| test(node)).count()
}

/// Each kept node's first reason.
fn kept_for(plan: &Plan) -> impl Iterator<Item = &ebbtide_model::Reason> {
    let kept = plan.nodes.iter().filter(|n| n.decision != Decision::Remove);
    kept.filter_map(|node| node.reasons.first())
}

#[rustfmt::skip]
fn cluster(mut gauges: Gauges, report: &LoopReport) {
    let (plan, counts, nodes) = (&report.plan, &report.nodes, &report.facts.cluster.nodes);
    let mut capacity = ebbtide_model::Resources::default();
    nodes.iter().for_each(|node| capacity.add(&node.capacity));
    let tainted = |key| nodes.iter().filter(|node| node.taint(key).is_some()).count();
    let states = [
        ("ready", counts.ready),
        ("unready", counts.unready),
        ("notStarted", counts.starting),
        ("unregistered", counts.unregistered),
        ("longUnregistered", counts.long_unregistered),
    ];
    let unschedulable = plan.pending_pods.iter().filter(|pod| pod.outcome != Outcome::Ignored).count();

    gauges.one("cluster_safe_to_autoscale", "Whether enough nodes are ready for scaling", report.healthy);
    gauges.by(("nodes_count", "state"), "Nodes, managed or not", states);
    gauges.by(("node_groups_count", "node_group_type"), "Managed groups", [("autoscaled", plan.groups.len()), ("autoprovisioned", 0)]);
    gauges.by(("unschedulable_pods_count", "type"), "Pods that wait for a node", [("unschedulable", unschedulable)]);
    gauges.one("cluster_cpu_current_cores", "Cores of all nodes", capacity.cpu_millis / 1000);
    gauges.one("cluster_memory_current_bytes", "Memory of all nodes", capacity.memory_bytes);
    gauges.one("unneeded_nodes_count", "Nodes whose timer runs", count(plan, |node| node.unneeded_since.is_some()));
    gauges.by(("unremovable_nodes_count", "reason"), "Nodes kept, by the Cluster Autoscaler's number for the reason", plan.nodes.iter().filter_map(unremovable).map(|number| (number, 1)));
    gauges.one("scale_down_in_cooldown", "Whether a cooldown holds removals back", report.in_cooldown);
    gauges.one("pending_node_deletions", "Nodes on their way out", count(plan, |node| node.state == NodeState::Leaving));
    gauges.by(("node_taints_count", "type"), "Nodes with one of the autoscaler's taints", [keys::HARD_TAINT, keys::SOFT_TAINT].map(|key| (key, tainted(key))));
}

fn unremovable(node: &NodePlan) -> Option<&'static str> {
    let is_timed = node.reasons.iter().any(|r| r.code == "TimerRunning");
    Some(match node.reasons.first()?.code.as_str() {
        "ScaleDownDisabled" => "1",
        "UnreadyRemovalDisabled" => "2",
        _ if node.decision == Decision::Unmanaged => "3",
        _ if is_timed && node.state == NodeState::Unready => "5",
        _ if is_timed => "4",
        "GroupAtMinimum" => "6",
        "ResourceFloor" => "9",
        "BeingRemoved" => "10",
        _ if node.decision == Decision::Remove => return None,
        "NotUnderutilized" => "11",
        "NoPlaceToMove" | "PodImmovable" => "14",
        "PluginFailed" | "PolicyInvalid" | "Unreadable" => "16",
        _ if node.reasons[0].object.starts_with("Pod") => "15",
        _ => return None,
    })
}

#[rustfmt::skip]
fn groups(mut gauges: Gauges, groups: &[GroupPlan]) {
    let mut each = |name, help, value: fn(&GroupPlan) -> u32| {
        gauges.by((name, "node_group"), help, groups.iter().map(|g| (g.name.as_str(), value(g))));
    };
    each("node_group_min_count", "The group's minimum", |group| group.min);
    each("node_group_max_count", "The group's maximum", |group| group.max);
    each("node_group_target_count", "The group's desired capacity", |group| group.desired);
    each("node_group_healthiness", "Whether the group is healthy", |group| group.healthy.into());
    let backoffs = groups.iter().map(|group| {
        let reason = group.backoff.as_ref().map_or("", |backoff| &backoff.code);
        (labels([("node_group", &group.name), ("reason", reason)]), group.backoff.is_some().into())
    });
    gauges.many("node_group_backoff_status", "Whether the group is backed off", backoffs);
}

#[rustfmt::skip]
fn decisions(mut gauges: Gauges, plan: &Plan) {
    let decisions = [("remove", Decision::Remove), ("keep", Decision::Keep), ("unmanaged", Decision::Unmanaged)];
    let outcomes = [("fits", Outcome::Fits), ("scaleUp", Outcome::ScaleUp), ("ignored", Outcome::Ignored), ("stuck", Outcome::Stuck)];
    let pods = |outcome| plan.pending_pods.iter().filter(|pod| pod.outcome == outcome).count();
    // A plugin may make up any number of codes, so only its name is a label.
    let keepers = kept_for(plan).map(|reason| (reason.plugin.as_str(), 1));

    gauges.by(("nodes", "decision"), "Nodes by decision", decisions.map(|(name, d)| (name, count(plan, |node| node.decision == d))));
    gauges.by(("kept_nodes", "plugin"), "Nodes that stay, by who gave the first reason", keepers);
    gauges.one("pinned_nodes", "Nodes with a pod that must not be disturbed", count(plan, |node| node.pinned));
    gauges.by(("pending_pods", "outcome"), "Pending pods by outcome", outcomes.map(|(name, outcome)| (name, pods(outcome))));
}

/// A shadow may have the name of the plugin that it would replace.
pub fn plugin_labels(plugin: &PluginReport, more: Labels) -> Labels {
    let mode = if plugin.shadow { "shadow" } else { "enforce" };
    [labels([("plugin", &plugin.name), ("mode", mode)]), more].concat()
}

#[rustfmt::skip]
fn plugins(mut gauges: Gauges, plugins: &[PluginReport]) {
    let info = plugins.iter().map(|p| (plugin_labels(p, labels([("digest", &p.digest)])), 1));
    gauges.many("plugin_info", "The plugins in force", info);
    let mut each = |name, help, value: fn(&PluginReport) -> u64| {
        gauges.many(name, help, plugins.iter().map(|p| (plugin_labels(p, Vec::new()), whole(value(p)))));
    };
    each("plugin_healthy", "Whether the plugin got through the latest loop", |plugin| plugin.failure.is_none().into());
    each("plugin_fuel", "Fuel used in the latest loop", |plugin| plugin.fuel);
    each("plugin_memory_bytes", "Peak memory in the latest loop", |plugin| plugin.peak_memory_bytes);
    each("plugin_shadow_differences", "Nodes whose fate a shadow plugin would change", |plugin| plugin.differences.len() as u64);
}
