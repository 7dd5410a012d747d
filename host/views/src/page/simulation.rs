//! The sections that show a simulation's course.

use ebbtide_model::text::printable;
use ebbtide_simulator::Report;
use ebbtide_simulator::report::{GroupHistory, GroupSize, clock_time};
use maud::{Markup, html};

use super::tile;
use crate::{history, units};

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 110.0;

pub fn sections(report: &Report) -> Markup {
    let (class, held) = match report.passed() {
        true => ("going", "held"),
        false => ("blocked", "broken"),
    };
    html! {
        p.lead { @for line in report.description.lines() { (printable(line)) " " } }
        @for violation in &report.violations { p.alert { (printable(&violation.to_string())) } }
        div.tiles {
            @for total in history::totals(&report.totals) {
                (tile("needed", total.label, &total.figure, &total.remark))
            }
            (tile(class, "guarantees", held, "checked at every step"))
        }
        section #sizes {
            h2 { "Group sizes" small { "The area is instances, the line desired capacity." } }
            div.groups.charts { @for group in &report.groups { (chart(group, report.seconds)) } }
        }
        section #timeline {
            h2 { "Timeline" }
            ol.log {
                @for entry in history::overview(&report.timeline) {
                    li class=(history::kind_word(entry.kind)) {
                        time { (clock_time(entry.at_seconds)) }
                        em.pill { (history::kind_word(entry.kind)) }
                        span { (printable(&entry.message)) }
                    }
                }
            }
        }
    }
}

fn chart(group: &GroupHistory, seconds: u64) -> Markup {
    let sizes = group.sizes.iter().map(|s| s.desired.max(s.instances));
    let top = sizes.max().unwrap_or_default().max(1);
    let x = |at: u64| (at as f64 / seconds.max(1) as f64 * WIDTH).round();
    let steps = |of: fn(&GroupSize) -> u32| {
        let y = |size| (HEIGHT * (1.0 - f64::from(of(size)) / f64::from(top))).round();
        let step = |size| format!("V{}", y(size));
        let steps =
            (group.sizes.iter()).map(|size| format!("H{}{}", x(size.at_seconds), step(size)));
        format!("M0 {HEIGHT}{}H{WIDTH}", steps.collect::<String>())
    };
    html! {
        article.group {
            h3 { span { (printable(&group.name)) } }
            small { (history::extremes(group, seconds)) }
            svg viewBox={ "-30 -10 " (WIDTH + 50.0) " " (HEIGHT + 32.0) } role="img"
                aria-label="The group's size over time" {
                @for tick in history::ticks(seconds, 10) {
                    path.grid d={ "M" (x(tick)) " 0V" (HEIGHT) } {}
                    text x=(x(tick)) y=(HEIGHT + 17.0) { (units::hours_and_minutes(tick)) }
                }
                text x="-16" y="4" { (top) }
                text x="-16" y=(HEIGHT + 4.0) { "0" }
                path.area d={ (steps(|size| size.instances)) "V" (HEIGHT) "Z" } {}
                path.line d=(steps(|size| size.desired)) {}
            }
        }
    }
}
