//! The list of nodes, each of which opens to show all its reasons.

use ebbtide_model::Plan;
use ebbtide_model::plan::NodePlan;
use ebbtide_model::text::printable;
use maud::{Markup, html};

use super::{and_more, length};
use crate::digest::{self, Fate, Pool};
use crate::units;

/// Of one node's reasons, and of its moves: the page must stay small at 150,000 pods.
const DETAILS_SHOWN: usize = 10;

pub fn class_of(fate: Fate) -> &'static str {
    match fate {
        Fate::Going => "going",
        Fate::Waiting => "waiting",
        Fate::Blocked => "blocked",
        Fate::Needed => "needed",
        Fate::Unmanaged => "unmanaged",
    }
}

pub fn section(plan: &Plan, pools: &[Pool]) -> Markup {
    let mut nodes: Vec<_> = pools.iter().flat_map(|pool| &pool.nodes).collect();
    nodes.sort_by_key(|(_, node)| Fate::of(node));
    html! {
        section #nodes {
            h2 { "Nodes" small #shown { (plan.nodes.len()) " in all." } }
            div #filters hidden {
                input #search type="search" aria-label="Filter nodes"
                    placeholder="Filter by node, group, pod or reason";
                @for fate in Fate::ALL {
                    label class=(class_of(fate)) {
                        input type="checkbox" value=(class_of(fate)) checked;
                        (fate.label())
                    }
                }
            }
            div.sheet.nodes { @for (at, node) in nodes { (row(*at, node)) } }
            button #more hidden { "Show more" }
        }
    }
}

fn row(at: usize, node: &NodePlan) -> Markup {
    let fate = Fate::of(node);
    html! {
        details id={ "n" (at) } class=(class_of(fate)) {
            summary {
                b { (printable(&node.name)) } " "
                span { (printable(node.group.as_deref().unwrap_or_default())) } " "
                i class={ "bar " (length(node.utilization)) } {}
                span.number { (units::percent(node.utilization)) "%" }
                em.pill { (fate.label()) }
                span { @if let Some(reason) = node.reasons.first() { (printable(&digest::sentence(reason))) } }
            }
            @for reason in node.reasons.iter().take(DETAILS_SHOWN) {
                p {
                    code { (printable(&reason.code)) } " " (printable(&reason.message)) " "
                    small { (printable(&reason.object)) ", from " (printable(&reason.plugin)) }
                }
            }
            (and_more(node.reasons.len(), DETAILS_SHOWN))
            @for moved in node.moves.iter().take(DETAILS_SHOWN) {
                p { (printable(&moved.pod)) " → " (printable(&moved.to)) }
            }
            (and_more(node.moves.len(), DETAILS_SHOWN))
            p { small {
                (units::cores(node.cpu_millis)) " CPU, " (units::gibibytes(node.memory_bytes)) " GiB"
                @for mark in digest::marks(node) { ", " (mark) }
            } }
        }
    }
}
