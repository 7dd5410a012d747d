//! One self-contained, read-only HTML page, for the controller, `plan` and `simulate`.
//!
//! It is complete without its script, which only filters the list of nodes.

mod cluster;
mod nodes;
mod simulation;

use std::sync::LazyLock;

use base64::Engine;
use ebbtide_model::Timestamp;
use ebbtide_model::report::LoopReport;
use ebbtide_model::text::printable;
use ebbtide_simulator::Report;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::{digest, units};

const SCRIPT: &str = include_str!("page.js");

/// Bars take their length from a class, since the policy forbids `style` attributes.
static STYLE: LazyLock<String> = LazyLock::new(|| {
    let lengths: String = (0..=100).map(|n| format!(".u{n}{{--u:{n}%}}")).collect();
    include_str!("page.css").to_owned() + &lengths
});

/// Allows the page's own style and script, and nothing else.
pub static CONTENT_SECURITY_POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = |text: &str| base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text));
    let (style, script) = (hash(&STYLE), hash(SCRIPT));
    format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; \
         style-src 'sha256-{style}'; script-src 'sha256-{script}'"
    )
});

/// Something that the controller did or met.
#[derive(Clone, Debug)]
pub struct Action {
    pub at: Timestamp,
    pub message: String,
    pub is_trouble: bool,
}

pub fn plan(report: &LoopReport) -> String {
    let caption = format!("Plan for {:.0}", report.facts.now);
    let body = html! {
        h1 { (digest::headline(&report.plan)) }
        (cluster::sections(report))
    };
    frame(&caption, &body)
}

/// `role` is what this replica is doing; `actions` are newest first.
pub fn live(
    role: &str,
    trouble: Option<&str>,
    report: Option<&LoopReport>,
    actions: &[Action],
) -> String {
    let planned = report.map(|report| format!(", last loop at {:.0}", report.facts.now));
    let body = html! {
        h1 { (report.map_or("No plan yet.".into(), |report| digest::headline(&report.plan))) }
        @if let Some(trouble) = trouble { p.alert { (printable(trouble)) } }
        @if let Some(report) = report { (cluster::sections(report)) }
        section #actions {
            h2 { "Recent actions" }
            @if actions.is_empty() { p.empty { "None since this replica started." } }
            ol.log {
                @for action in actions {
                    li.warning[action.is_trouble] {
                        time { (format!("{:.0}", action.at)) }
                        span { (printable(&action.message)) }
                    }
                }
            }
        }
    };
    frame(&format!("{role}{}", planned.unwrap_or_default()), &body)
}

pub fn simulation(report: &Report) -> String {
    let body = html! {
        h1 { (printable(&report.scenario)) ": " (units::span(report.seconds)) " in virtual time" }
        (simulation::sections(report))
        @if let Some(last) = &report.last_loop {
            h1 { "In the end, " (digest::headline(&last.plan)) }
            (cluster::sections(last))
        }
    };
    frame("Simulation", &body)
}

fn frame(caption: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(*CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "Ebbtide: " (caption) }
                style { (PreEscaped(&*STYLE)) }
            }
            body {
                header {
                    svg viewBox="0 0 24 24" aria-hidden="true" {
                        path d="M1 7q3-4 6 0t6 0 6 0 4-1M1 13q3-4 6 0t6 0 4-1M1 19q3-4 6 0t4 1" {}
                    }
                    b { "Ebbtide" }
                    span { (caption) }
                }
                main { (body) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

/// The class that gives a bar its length.
fn length(share: f64) -> String {
    format!("u{}", units::percent(share).min(100))
}

fn tile(class: &str, label: &str, figure: &str, remark: &str) -> Markup {
    html! {
        div class={ "tile " (class) } { span { (label) } b { (figure) } small { (remark) } }
    }
}

/// What follows a list that was cut at `shown` items.
fn and_more(total: usize, shown: usize) -> Markup {
    html! { @if total > shown { p.empty { "and " (total - shown) " more" } } }
}
