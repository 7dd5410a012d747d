//! The sections that show one plan.

use ebbtide_model::Plan;
use ebbtide_model::plan::Outcome;
use ebbtide_model::policy::PluginReport;
use ebbtide_model::report::LoopReport;
use ebbtide_model::text::{counted, printable, truncated};
use maud::{Markup, html};

use super::nodes::{self, class_of};
use super::{and_more, length, tile};
use crate::digest::{self, Capacity, Fate, Pool};
use crate::units;

const ROWS_SHOWN: usize = 100;

pub fn sections(report: &LoopReport) -> Markup {
    let plan = &report.plan;
    let pools = digest::pools(plan);
    html! {
        @if let Some(error) = &report.policy_error {
            p.alert { "The policy was refused: " (printable(error)) }
        }
        (tiles(plan))
        @if !plan.warnings.is_empty() {
            details.warnings open[plan.warnings.len() <= 5] {
                summary { "Assumptions and warnings (" (plan.warnings.len()) ")" }
                ul { @for warning in &plan.warnings { li { (printable(warning)) } } }
            }
        }
        section #groups {
            h2 {
                "Groups"
                small { "Each bar is a node, filled to its utilisation." }
                @if plan.nodes.len() > 500 || pools.len() > 12 {
                    small { "Skip to " a href="#blockers" { "blockers" } " or " a href="#nodes" { "nodes" } "." }
                }
            }
            div.groups { @for pool in &pools { (group(pool, plan)) } }
        }
        div.pair { (blockers(report)) (pending_pods(plan)) }
        (nodes::section(plan, &pools))
        (plugins(&report.plugins))
    }
}

fn tiles(plan: &Plan) -> Markup {
    let stuck = digest::pods_with(plan, Outcome::Stuck);
    let growth = counted(digest::nodes_to_add(plan), "node");
    let pending = format!("{growth} to add, {stuck} stuck");
    html! {
        div.tiles {
            @for fate in Fate::ALL {
                @let capacity = Capacity::with_fate(plan, fate);
                @if capacity.nodes > 0 || !matches!(fate, Fate::Waiting | Fate::Unmanaged) {
                    (tile(class_of(fate), fate.label(), &capacity.nodes.to_string(), &capacity.to_string()))
                }
            }
            (tile("up", "pending pods", &plan.pending_pods.len().to_string(), &pending))
        }
    }
}

fn group(pool: &Pool, plan: &Plan) -> Markup {
    let mut scale_ups = plan.scale_ups.iter();
    let scale_up = scale_ups.find(|up| pool.group.is_some_and(|group| group.name == up.group));
    html! {
        article.group.crowded[pool.nodes.len() > 60] {
            h3 {
                span { (printable(pool.name())) }
                @if let Some(up) = scale_up { em.pill.up { (up.from) " → " (up.to) } }
            }
            small { (pool.size()) }
            div.tide {
                @for (at, node) in &pool.nodes {
                    a class={ (class_of(Fate::of(node))) " " (length(node.utilization)) }
                        href={ "#n" (at) } tabindex="-1"
                        title={ (printable(&node.name)) ", " (units::percent(node.utilization)) "%" } {}
                }
            }
            @for note in pool.notes() { p.note { (printable(&note)) } }
        }
    }
}

fn blockers(report: &LoopReport) -> Markup {
    let blockers = digest::blockers(report);
    let most = blockers.first().map_or(1, |b| b.holds.cpu_millis.max(1));
    html! {
        section #blockers {
            h2 { "Blockers" small { "What keeps underused nodes, by the capacity held." } }
            @if blockers.is_empty() { p.empty { "Nothing holds an underused node." } }
            ol.cards {
                @for blocker in blockers.iter().take(ROWS_SHOWN) {
                    li class=(class_of(blocker.fate)) {
                        h3 {
                            code { (printable(&blocker.example.code)) }
                            span { (printable(&blocker.culprit)) }
                        }
                        div.holds {
                            i class={ "bar " (length(blocker.holds.cpu_millis as f64 / most as f64)) } {}
                            small { (counted(blocker.holds.nodes, "node")) ", " (blocker.holds) }
                        }
                        p { (printable(&blocker.example.message)) }
                    }
                }
            }
            (and_more(blockers.len(), ROWS_SHOWN))
        }
    }
}

fn pending_pods(plan: &Plan) -> Markup {
    let sets = digest::pending_sets(plan);
    let class = |outcome| match outcome {
        Outcome::Fits => "going",
        Outcome::ScaleUp => "up",
        Outcome::Ignored => "unmanaged",
        Outcome::Stuck => "blocked",
    };
    html! {
        section #pending {
            h2 { "Pending pods" }
            @if sets.is_empty() { p.empty { "No pod is waiting for a node." } }
            ol.cards {
                @for set in sets.iter().take(ROWS_SHOWN) {
                    li {
                        h3 {
                            em class={ "pill " (class(set.first.outcome)) } {
                                (digest::outcome_words(set.first.outcome))
                            }
                            span { (printable(&set.name())) }
                        }
                        @for line in digest::pending_lines(set.first) { p { (printable(&line)) } }
                    }
                }
            }
            (and_more(sets.len(), ROWS_SHOWN))
        }
    }
}

fn plugins(plugins: &[PluginReport]) -> Markup {
    html! {
        section #plugins {
            h2 { "Plugins" small { "In this loop." } }
            div.sheet {
                table {
                    thead { tr {
                        th { "Name" } th { "Health" } th { "Digest" }
                        th.number { "Calls" } th.number { "Time" }
                        th.number { "Fuel" } th.number { "Memory" }
                    } }
                    tbody { @for plugin in plugins { (plugin_row(plugin)) } }
                }
            }
        }
    }
}

fn plugin_row(plugin: &PluginReport) -> Markup {
    html! {
        tr {
            td { (printable(&plugin.name)) }
            td {
                @match &plugin.failure {
                    Some(failure) => { em.pill.blocked { "failed" } " " (printable(&failure.message)) }
                    None => { em.pill.going { "ok" } }
                }
                @if plugin.shadow { " " em.pill.unmanaged { "shadow" } }
                @for difference in plugin.differences.iter().take(ROWS_SHOWN) {
                    p { (printable(&difference.node)) ": " (printable(&difference.message)) }
                }
                (and_more(plugin.differences.len(), ROWS_SHOWN))
            }
            td { code { (truncated(plugin.digest.trim_start_matches("sha256:"), 12)) } }
            td.number { (plugin.calls) }
            td.number { (units::trimmed(plugin.time.as_secs_f64() * 1e3, 1)) " ms" }
            td.number { (plugin.fuel) }
            td.number { (plugin.peak_memory_bytes >> 10) " KiB" }
        }
    }
}
