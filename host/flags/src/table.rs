//! Every flag. Flags are applied in this order, so a newer name follows its older one.

use crate::flag::Kind::{Bool, Count, Custom, Ignored, List, Object, Path, Refused, Share, Time};
use crate::flag::Syntax::{Number, Span, Switch, Text};
use crate::flag::{Flag, Kind, Section, Syntax};
use crate::{Options, value};

/// The first section is what every command that reads a cluster shows in its help.
pub const SECTIONS: &[Section] = &[
    section("Cluster, groups and policy", SOURCES),
    section("Scale-up", SCALE_UP),
    section("Balancing", BALANCING),
    section("Scale-down", SCALE_DOWN),
    section("Rules of the default plugins", RULES),
    section("Draining", DRAINING),
    section("Limits and health", LIMITS),
    section("AWS safety", AWS_SAFETY),
    section("Running", RUNNING),
    section("Logs, metrics and the page", OBSERVING),
    section("Accepted, with no effect", NO_EFFECT),
    section("Refused", REFUSED),
];

pub fn flags() -> impl Iterator<Item = &'static Flag> {
    SECTIONS.iter().flat_map(|section| section.flags)
}

const fn section(title: &'static str, flags: &'static [Flag]) -> Section {
    Section { title, flags }
}

const fn flag(name: &'static str, kind: Kind, help: &'static str) -> Flag {
    Flag { name, kind, help }
}

const fn custom(
    value_name: &'static str,
    default: &'static str,
    set: fn(&mut Options, &str) -> Result<(), String>,
) -> Kind {
    Custom {
        value_name,
        default,
        set,
    }
}

const fn ignored(name: &'static str, syntax: Syntax, why: &'static str) -> Flag {
    flag(name, Ignored(syntax, &[]), why)
}

/// A switch for a feature that Ebbtide lacks.
const fn feature(name: &'static str, why: &'static str) -> Flag {
    flag(name, Refused(Switch, &["false"]), why)
}

#[rustfmt::skip]
const SOURCES: &[Flag] = &[
    flag("nodes", custom("MIN:MAX:NAME", "", |o, v| value::bounds(v).map(|v| o.groups.push(v))),
        "Manage this Auto Scaling group within these bounds; repeatable"),
    flag("node-group-auto-discovery", custom("SPEC", "", |o, v| value::discovery_tags(v).map(|v| o.discovery_tags.extend(v))),
        "Manage the groups that have all these tags: asg:tag=KEY[=VALUE],..."),
    flag("policy", Path(|o| &mut o.policy),
        "Read the policy from this file instead of the ConfigMap ebbtide-policy"),
    flag("namespace", Object(|o| &mut o.settings.controller.namespace),
        "Where the ConfigMaps and the Lease live"),
    flag("kubeconfig", Path(|o| &mut o.kubeconfig),
        "Use this kubeconfig instead of $KUBECONFIG, ~/.kube/config or the pod's account"),
    flag("kubernetes", custom("URL", "", |o, v| { o.api_server = value::non_empty(v); Ok(()) }),
        "The API server's address"),
    flag("cloud-config", Path(|o| &mut o.cloud_config),
        "AWS endpoint overrides, as ServiceOverride sections"),
];

#[rustfmt::skip]
const SCALE_UP: &[Flag] = &[
    flag("expander", custom("LIST", "least-waste", |o, v| value::expanders(v).map(|v| o.settings.scale_up.expanders = v)),
        "How to choose a group, in order: least-waste, priority, most-pods, least-nodes, random"),
    flag("new-pod-scale-up-delay", Time(|o| &mut o.settings.scale_up.new_pod_delay),
        "Ignore pending pods younger than this"),
    flag("expendable-pods-priority-cutoff", custom("PRIORITY", "-10", |o, v| value::priority(v).map(|v| o.settings.scale_up.expendable_priority_cutoff = v)),
        "Pods below this priority cause no scale-up and need no new place"),
    flag("bypassed-scheduler-names", custom("LIST", "", |o, v| { o.settings.scale_up.bypassed_schedulers.extend(value::comma_list(v)); Ok(()) }),
        "Count these schedulers' pods before they are marked unschedulable"),
    flag("max-nodes-per-scaleup", custom("N", "1000", |o, v| value::limit(v).map(|v| o.settings.scale_up.max_nodes_per_scale_up = v.unwrap_or(u32::MAX))),
        "Most nodes added in one scale-up; 0 for no limit"),
    flag("enforce-node-group-min-size", Bool(|o| &mut o.settings.scale_up.enforce_min_size),
        "Grow groups that are under their minimum"),
    flag("scale-up-from-zero", Bool(|o| &mut o.settings.scale_up.from_zero),
        "Keep working when the cluster has no ready node"),
    flag("force-ds", Bool(|o| &mut o.settings.scale_up.force_daemonsets),
        "Leave room on new nodes for every DaemonSet that matches them"),
    flag("initial-node-group-backoff-duration", Time(|o| &mut o.settings.scale_up.initial_backoff),
        "How long a group is passed over after its first failure to grow"),
    flag("max-node-group-backoff-duration", Time(|o| &mut o.settings.scale_up.max_backoff),
        "The longest backoff"),
    flag("node-group-backoff-reset-timeout", Time(|o| &mut o.settings.scale_up.backoff_reset),
        "Forget a group's failures after this"),
];

#[rustfmt::skip]
const BALANCING: &[Flag] = &[
    flag("balance-similar-node-groups", Bool(|o| &mut o.settings.scale_up.balance_similar_groups),
        "Split a scale-up across groups that are alike"),
    flag("balancing-ignore-label", List("LABEL", |o| &mut o.settings.scale_up.balancing_ignore_labels),
        "Leave this label out when comparing groups; repeatable"),
    flag("balancing-label", List("LABEL", |o| &mut o.settings.scale_up.balancing_labels),
        "Compare groups by this label alone; repeatable"),
    flag("memory-difference-ratio", Share(|o| &mut o.settings.scale_up.memory_difference_ratio),
        "How far alike groups may differ in memory capacity"),
    flag("max-allocatable-difference-ratio", Share(|o| &mut o.settings.scale_up.allocatable_difference_ratio),
        "How far alike groups may differ in allocatable resources"),
    flag("max-free-difference-ratio", Share(|o| &mut o.settings.scale_up.free_difference_ratio),
        "How far alike groups may differ in free resources"),
];

#[rustfmt::skip]
const SCALE_DOWN: &[Flag] = &[
    flag("scale-down-enabled", Bool(|o| &mut o.settings.scale_down.enabled),
        "Remove nodes at all"),
    flag("scale-down-unready-enabled", Bool(|o| &mut o.settings.scale_down.unready_enabled),
        "Remove unready nodes too"),
    flag("scale-down-unneeded-time", Time(|o| &mut o.settings.scale_down.unneeded_time),
        "How long a ready node is unneeded before it goes"),
    flag("scale-down-unready-time", Time(|o| &mut o.settings.scale_down.unready_time),
        "How long an unready node is unneeded before it goes"),
    flag("scale-down-delay-after-add", Time(|o| &mut o.settings.scale_down.delay_after_add),
        "Cooldown after a scale-up"),
    flag("scale-down-delay-after-delete", Time(|o| &mut o.settings.scale_down.delay_after_delete),
        "Cooldown after a removal"),
    flag("scale-down-delay-after-failure", Time(|o| &mut o.settings.scale_down.delay_after_failure),
        "Cooldown after a failed removal"),
    flag("scale-down-delay-type-local", Bool(|o| &mut o.settings.scale_down.delay_is_local),
        "Apply cooldowns to each group on its own"),
    flag("unremovable-node-recheck-timeout", Time(|o| &mut o.settings.scale_down.recheck_timeout),
        "How long a node is left alone after a drain of it failed"),
    flag("max-empty-bulk-delete", Count(|o| &mut o.settings.scale_down.max_parallel_removals),
        "The older name of --max-scale-down-parallelism"),
    flag("max-scale-down-parallelism", Count(|o| &mut o.settings.scale_down.max_parallel_removals),
        "Most removals under way at once"),
    flag("max-drain-parallelism", Count(|o| &mut o.settings.scale_down.max_parallel_drains),
        "Most of those that have pods to evict"),
    flag("max-bulk-soft-taint-count", Count(|o| &mut o.settings.scale_down.max_soft_taints_per_loop),
        "Most soft taints added in a loop; 0 turns them off"),
    flag("spread-pause-timeout", Time(|o| &mut o.settings.scale_down.spread_pause_timeout),
        "How long pods that wait for a drained Node's deletion cause no scale-up"),
    flag("ignore-daemonsets-utilization", Bool(|o| &mut o.settings.scale_down.ignore_daemonsets_utilization),
        "Leave DaemonSet pods out of utilisation"),
    flag("ignore-mirror-pods-utilization", Bool(|o| &mut o.settings.scale_down.ignore_mirror_pods_utilization),
        "Leave mirror pods out of utilisation"),
];

#[rustfmt::skip]
const RULES: &[Flag] = &[
    flag("scale-down-utilization-threshold", Share(|o| &mut o.settings.rules.utilization_threshold),
        "A node may go if less than this share of it is requested"),
    flag("scale-down-gpu-utilization-threshold", Share(|o| &mut o.settings.rules.gpu_utilization_threshold),
        "The same for a GPU node, counting GPUs alone"),
    flag("skip-nodes-with-local-storage", Bool(|o| &mut o.settings.rules.skip_nodes_with_local_storage),
        "Keep nodes whose pods use hostPath or a disk emptyDir"),
    flag("skip-nodes-with-system-pods", Bool(|o| &mut o.settings.rules.skip_nodes_with_system_pods),
        "Keep nodes with kube-system pods that no budget covers"),
    flag("blocking-system-pod-distruption-timeout", Time(|o| &mut o.settings.rules.blocking_system_pod_timeout),
        "The age at which such a pod stops keeping its node"),
    flag("skip-nodes-with-custom-controller-pods", Bool(|o| &mut o.settings.rules.skip_nodes_with_custom_controller_pods),
        "Keep nodes with pods of controllers that are not built in"),
    flag("min-replica-count", Count(|o| &mut o.settings.rules.min_replica_count),
        "Keep nodes with pods of a ReplicaSet smaller than this"),
];

#[rustfmt::skip]
const DRAINING: &[Flag] = &[
    flag("max-graceful-termination-sec", custom("SECONDS", "600", |o, v| value::count(v).map(|v| o.settings.drain.grace_bands = vec![(i32::MIN, v)])),
        "The longest grace period that an evicted pod gets; 0 for no cap"),
    flag("drain-priority-config", custom("LIST", "", |o, v| match v { "" => Ok(()), _ => value::grace_bands(v).map(|v| o.settings.drain.grace_bands = v) }),
        "Evict in bands, lowest priority first: PRIORITY:SECONDS,..."),
    flag("max-pod-eviction-time", Time(|o| &mut o.settings.drain.max_pod_eviction_time),
        "How long a refused eviction is tried again"),
    flag("cordon-node-before-terminating", Bool(|o| &mut o.settings.drain.cordon),
        "Cordon a node as well as tainting it"),
    flag("daemonset-eviction-for-empty-nodes", Bool(|o| &mut o.settings.drain.evict_daemons_from_empty_nodes),
        "Evict DaemonSet pods from empty nodes"),
    flag("daemonset-eviction-for-occupied-nodes", Bool(|o| &mut o.settings.drain.evict_daemons_from_occupied_nodes),
        "Evict DaemonSet pods from drained nodes"),
    flag("node-delete-delay-after-taint", Time(|o| &mut o.settings.drain.delay_after_taint),
        "Pause between tainting a node and checking it again"),
    flag("node-deletion-delay-timeout", Time(|o| &mut o.settings.drain.deletion_delay_timeout),
        "How long delay-deletion annotations may hold a drained node"),
];

#[rustfmt::skip]
const LIMITS: &[Flag] = &[
    flag("max-nodes-total", custom("N", "0", |o, v| value::limit(v).map(|v| o.settings.limits.max_nodes = v)),
        "Most nodes in the cluster, managed or not; 0 for no limit"),
    flag("cores-total", custom("MIN:MAX", "0:320000", |o, v| value::range(v).map(|v| o.settings.limits.cores = v)),
        "The cluster's floor and ceiling in cores"),
    flag("memory-total", custom("MIN:MAX", "0:6400000", |o, v| value::range(v).map(|v| o.settings.limits.memory_gib = v)),
        "The cluster's floor and ceiling in GiB"),
    flag("max-node-provision-time", Time(|o| &mut o.settings.health.max_node_provision_time),
        "How long an instance has to become a Node"),
    flag("max-node-startup-time", Time(|o| &mut o.settings.health.max_node_startup_time),
        "How long a new Node has to become ready"),
    flag("max-total-unready-percentage", custom("PERCENT", "45", |o, v| value::percentage(v).map(|v| o.settings.health.max_unready_percentage = v)),
        "Stop scaling when more than this share of the nodes is unready"),
    flag("ok-total-unready-count", Count(|o| &mut o.settings.health.ok_unready_count),
        "This many unready nodes never stop scaling"),
    flag("ignore-taint", List("KEY", |o| &mut o.settings.health.startup_taints),
        "The older name of --startup-taint"),
    flag("startup-taint", List("KEY", |o| &mut o.settings.health.startup_taints),
        "A taint that new nodes carry until they are ready; repeatable"),
    flag("startup-taint-prefix", List("PREFIX", |o| &mut o.settings.health.startup_taint_prefixes),
        "The same for all keys with this prefix; repeatable"),
    flag("status-taint", List("KEY", |o| &mut o.settings.health.status_taints),
        "A passing taint that new nodes will not have; repeatable"),
];

#[rustfmt::skip]
const AWS_SAFETY: &[Flag] = &[
    flag("instance-protection", custom("MODE", "pinned", |o, v| value::protection(v).map(|v| o.settings.controller.protection = v)),
        "Protect instances from scale-in by AWS: pinned (those with a pod that must stay), all or off"),
    flag("aws-settle-time", Time(|o| &mut o.settings.controller.aws_settle_time),
        "How long AWS may take to show the effect of a write"),
    flag("suspend-az-rebalance", Bool(|o| &mut o.settings.controller.suspend_az_rebalance),
        "Suspend AZRebalance on managed groups that span zones"),
];

#[rustfmt::skip]
const RUNNING: &[Flag] = &[
    flag("dry-run", Bool(|o| &mut o.settings.controller.dry_run),
        "Plan and report, but write nothing anywhere and take no Lease"),
    flag("scan-interval", Time(|o| &mut o.settings.controller.scan_interval),
        "Pause between loops; a pod that turns unschedulable cuts it short"),
    flag("leader-elect", Bool(|o| &mut o.leader_elect),
        "Take the Lease before acting"),
    flag("leader-elect-resource-name", Object(|o| &mut o.lease_name),
        "The Lease's name"),
    flag("leader-elect-lease-duration", Time(|o| &mut o.election.lease_duration),
        "How long a standby waits for a silent leader"),
    flag("leader-elect-renew-deadline", Time(|o| &mut o.election.renew_deadline),
        "A leader that cannot renew for this long stops acting"),
    flag("leader-elect-retry-period", Time(|o| &mut o.election.retry_period),
        "Pause between tries to take or renew the Lease"),
    flag("write-status-configmap", Bool(|o| &mut o.settings.controller.write_status),
        "Publish the status text; the ConfigMap holds group state either way"),
    flag("status-config-map-name", Object(|o| &mut o.settings.controller.status_config_map),
        "The status ConfigMap's name"),
    flag("record-duplicated-events", Bool(|o| &mut o.settings.controller.record_duplicated_events),
        "Do not hold back repeats of an event"),
];

#[rustfmt::skip]
const OBSERVING: &[Flag] = &[
    flag("v", Count(|o| &mut o.verbosity),
        "Log verbosity: up to 4 logs changes, 5 adds detail, 9 adds the libraries' logs"),
    flag("logging-format", custom("FORMAT", "text", |o, v| value::log_format(v).map(|v| o.log_format = v)),
        "text or json"),
    flag("address", custom("[HOST]:PORT", ":8085", |o, v| value::address(v).map(|v| o.address = v)),
        "Where to serve /metrics and /health-check"),
    flag("page-address", custom("[HOST]:PORT", "127.0.0.1:8086", |o, v| value::optional_address(v).map(|v| o.page_address = v)),
        "Where to serve the page, which shows workload names; off for none"),
    flag("emit-per-nodegroup-metrics", Bool(|o| &mut o.per_group_metrics),
        "Export the node_group_* series"),
    flag("max-inactivity", Time(|o| &mut o.max_inactivity),
        "Fail the health check when no loop has started for this long"),
    flag("max-failing-time", Time(|o| &mut o.max_failing_time),
        "Fail the health check when no loop has succeeded for this long"),
    flag("max-startup-time", Time(|o| &mut o.max_startup_time),
        "Fail the health check when a new leader's first loop has not started after this"),
];

const STDERR: &str = "logs always go to standard error";
const LOG_LAYOUT: &str = "logs are shaped by -v and --logging-format alone";
const WEIGHS_ALL: &str = "every node and pod is weighed in every loop";
const OTHER_CLOUD: &str = "it does not apply to AWS";
const TUNES_MISSING: &str = "it tunes a feature that Ebbtide does not have";
const NO_CLIENT_LIMIT: &str = "requests are left to the API server's own flow control";
const STRAYS: &str = "an instance that never joins is terminated at any group size";
const NO_SUCH_METRIC: &str = "Ebbtide does not export that metric";

#[rustfmt::skip]
const NO_EFFECT: &[Flag] = &[
    ignored("aws-use-static-instance-list", Switch, "instance types always come from EC2"),
    ignored("cluster-name", Text, "groups are chosen by --nodes and --node-group-auto-discovery"),
    ignored("leader-elect-resource-namespace", Text, "the Lease lives in --namespace"),
    ignored("kube-client-qps", Number, NO_CLIENT_LIMIT),
    ignored("kube-client-burst", Number, NO_CLIENT_LIMIT),
    flag("kube-api-content-type", Ignored(Text, &["application/json"]), "the API server is always read as JSON"),
    ignored("user-agent", Text, "the user agent is fixed"),
    flag("frequent-loops-enabled", Ignored(Switch, &["true"]), "an unschedulable pod always wakes the loop"),
    flag("parallel-drain", Ignored(Switch, &["true"]), "--max-drain-parallelism alone limits drains"),
    ignored("parallel-scale-up", Switch, "all groups of a scale-up grow in the same loop"),
    ignored("salvo-scale-up", Switch, "one loop already serves as many groups as the pods need"),
    ignored("salvo-scale-up-budget", Span, "one loop already serves as many groups as the pods need"),
    ignored("scaleup-simulation-for-skipped-node-groups-enabled", Switch, "a stuck pod always gets a reason for each group"),
    flag("enable-csi-node-aware-scheduling", Ignored(Switch, &["true"]), "volume attach limits always count"),
    ignored("node-info-cache-expire-time", Span, "a changed group is noticed without it"),
    ignored("force-delete-unregistered-nodes", Switch, STRAYS),
    ignored("force-delete-failed-nodes", Switch, STRAYS),
    ignored("dynamic-node-delete-delay-after-taint-enabled", Switch, "a tainted node is checked against the API server, not a cache"),
    ignored("node-deletion-batcher-interval", Span, "instances are terminated one by one, by name"),
    ignored("node-deletion-candidate-ttl", Span, "timers always survive a restart"),
    ignored("max-bulk-soft-taint-time", Span, "--max-bulk-soft-taint-count alone limits soft taints"),
    ignored("max-nodegroup-binpacking-duration", Span, WEIGHS_ALL),
    ignored("max-binpacking-time", Span, WEIGHS_ALL),
    ignored("fastpath-binpacking-enabled", Switch, WEIGHS_ALL),
    ignored("scale-down-simulation-timeout", Span, WEIGHS_ALL),
    ignored("scale-down-non-empty-candidates-count", Number, WEIGHS_ALL),
    ignored("scale-down-candidates-pool-ratio", Number, WEIGHS_ALL),
    ignored("scale-down-candidates-pool-min-count", Number, WEIGHS_ALL),
    ignored("cluster-snapshot-parallelism", Number, WEIGHS_ALL),
    ignored("predicate-parallelism", Number, WEIGHS_ALL),
    ignored("node-removal-latency-tracking-enabled", Switch, NO_SUCH_METRIC),
    ignored("max-node-skip-eval-time-tracker-enabled", Switch, NO_SUCH_METRIC),
    flag("profiling", Ignored(Switch, &["false"]), "there is no /debug/pprof"),
    flag("debugging-snapshot-enabled", Ignored(Switch, &["false"]), "there is no /snapshotz; run ebbtide snapshot"),
    ignored("feature-gates", Text, "Ebbtide has no feature gates"),
    ignored("regional", Switch, OTHER_CLOUD),
    ignored("gpu-total", Text, OTHER_CLOUD),
    ignored("async-node-groups", Switch, OTHER_CLOUD),
    ignored("node-autoprovisioning-enabled", Switch, OTHER_CLOUD),
    ignored("max-autoprovisioned-node-group-count", Number, OTHER_CLOUD),
    ignored("gce-concurrent-refreshes", Number, OTHER_CLOUD),
    ignored("gce-mig-instances-min-refresh-wait-time", Span, OTHER_CLOUD),
    ignored("gce-expander-ephemeral-storage-support", Switch, OTHER_CLOUD),
    ignored("bulk-mig-instances-listing-enabled", Switch, OTHER_CLOUD),
    ignored("clusterapi-cloud-config-authoritative", Switch, OTHER_CLOUD),
    ignored("cloud-provider-gce-l7lb-src-cidrs", Text, OTHER_CLOUD),
    ignored("cloud-provider-gce-lb-src-cidrs", Text, OTHER_CLOUD),
    ignored("grpc-expander-cert", Text, TUNES_MISSING),
    ignored("pod-injection-limit", Number, TUNES_MISSING),
    ignored("capacity-buffer-pod-dry-run-enabled", Switch, TUNES_MISSING),
    ignored("provisioning-request-initial-backoff-time", Span, TUNES_MISSING),
    ignored("provisioning-request-max-backoff-time", Span, TUNES_MISSING),
    ignored("provisioning-request-max-backoff-cache-size", Number, TUNES_MISSING),
    ignored("check-capacity-provisioning-request-max-batch-size", Number, TUNES_MISSING),
    ignored("check-capacity-provisioning-request-batch-timebox", Span, TUNES_MISSING),
    flag("logtostderr", Ignored(Switch, &["true"]), STDERR),
    flag("alsologtostderr", Ignored(Switch, &["true"]), STDERR),
    flag("stderrthreshold", Ignored(Text, &["info", "0"]), STDERR),
    ignored("log-dir", Text, STDERR),
    ignored("log-file", Text, STDERR),
    ignored("log-file-max-size", Number, STDERR),
    ignored("log-flush-frequency", Span, STDERR),
    ignored("log-json-info-buffer-size", Text, STDERR),
    ignored("log-json-split-stream", Switch, STDERR),
    ignored("log-text-info-buffer-size", Text, STDERR),
    ignored("log-text-split-stream", Switch, STDERR),
    ignored("one-output", Switch, STDERR),
    ignored("add-dir-header", Switch, LOG_LAYOUT),
    ignored("log-backtrace-at", Text, LOG_LAYOUT),
    ignored("skip-headers", Switch, LOG_LAYOUT),
    ignored("skip-log-headers", Switch, LOG_LAYOUT),
    ignored("vmodule", Text, LOG_LAYOUT),
];

const NO_BUFFERS: &str = "Ebbtide does not read CapacityBuffers";
const NO_REQUESTS: &str = "Ebbtide does not read ProvisioningRequests";

#[rustfmt::skip]
const REFUSED: &[Flag] = &[
    flag("cloud-provider", Refused(Text, &["aws"]), "Ebbtide runs on AWS alone"),
    flag("estimator", Refused(Text, &["binpacking"]), "the only estimator is binpacking"),
    flag("leader-elect-resource-lock", Refused(Text, &["leases"]), "the only lock is a Lease"),
    flag("scheduler-config-file", Refused(Text, &[""]), "Ebbtide places pods as the default scheduler profile does"),
    flag("allowed-scheduler-names", Refused(Text, &[""]), "Ebbtide serves the pods of every scheduler"),
    flag("grpc-expander-url", Refused(Text, &[""]), "Ebbtide has no gRPC expander"),
    feature("enable-dynamic-resource-allocation", "Ebbtide neither moves pods with resource claims nor grows groups for them"),
    feature("enable-proactive-scaleup", "Ebbtide grows groups only for pods that exist"),
    feature("scale-from-unschedulable", "Ebbtide does not take cordoned nodes as templates"),
    feature("capacity-buffer-controller-enabled", NO_BUFFERS),
    feature("capacity-buffer-pod-injection-enabled", NO_BUFFERS),
    feature("capacity-quotas-enabled", "Ebbtide does not read CapacityQuotas"),
    feature("enable-provisioning-requests", NO_REQUESTS),
    feature("check-capacity-batch-processing", NO_REQUESTS),
    flag("check-capacity-processor-instance", Refused(Text, &[""]), NO_REQUESTS),
];
