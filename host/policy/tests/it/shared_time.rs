//! Many slow plugins hold a loop for no longer than a few would.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::NodeId;
use ebbtide_model::policy::{PluginReport, Policy};
use ebbtide_policy::limits::Allowance;
use ebbtide_policy::{Component, Mode, Plugin, PolicySet};

use crate::cluster::three_nodes;
use crate::guest;

const LOG_AND_SPIN: &str = "(call $log (i32.const 1) (i32.const 1040) (i32.const 7)) (loop (br 0))";

fn plugin(name: &str, body: &str, mode: Mode) -> Plugin {
    let component = Component::new(&guest::drainability(body)).unwrap();
    Plugin::new(name, component, mode, &Default::default()).unwrap()
}

/// A slow log uses up the time, so that the outcome does not depend on the machine's speed.
fn run_a_loop(set: &PolicySet, time_to_log: Duration) -> Vec<PluginReport> {
    let slow_log = tracing_subscriber::fmt().with_writer(move || {
        std::thread::sleep(time_to_log);
        std::io::sink()
    });
    tracing::subscriber::with_default(slow_log.finish(), || {
        let facts = Arc::new(three_nodes());
        let mut session = set.begin(facts.clone());
        for node in facts.cluster.node_ids() {
            session.judge_node(node);
        }
        session.finish()
    })
}

fn failures(reports: &[PluginReport]) -> Vec<String> {
    let describe = |report: &PluginReport| match &report.failure {
        Some(failure) => format!("{}: {}", failure.kind, failure.message),
        None => String::new(),
    };
    reports.iter().map(describe).collect()
}

fn one_allowance() -> Duration {
    Allowance::for_cluster(&three_nodes().cluster).time
}

#[test]
fn enforcing_plugins_share_two_allowances() {
    const CUT_OFF: &str =
        "time: was cut off when the enforcing plugins had used up their shared time of 10s";
    let slow = ["a", "b", "c"].map(|name| plugin(name, LOG_AND_SPIN, Mode::Enforce));
    let set = PolicySet::new([&slow[..], &[plugin("quick", "", Mode::Shadow)]].concat());
    let reports = run_a_loop(&set, one_allowance());
    assert_eq!(
        failures(&reports),
        ["time: ran for longer than 5s", CUT_OFF, CUT_OFF, ""]
    );
    let was_entered = reports.iter().map(|report| report.fuel > 0);
    assert_eq!(Vec::from_iter(was_entered), [true, true, false, true]);
}

#[test]
fn shadows_share_one_allowance_of_their_own_in_each_loop() {
    const CUT_OFF: &str =
        "time: was cut off when the shadow plugins had used up their shared time of 5s";
    let set = PolicySet::new(vec![
        plugin("slow", LOG_AND_SPIN, Mode::Shadow),
        plugin("late", "", Mode::Shadow),
        plugin("quick", "", Mode::Enforce),
    ]);
    // Long enough to use up the enforcing plugins' time too, if it were drawn on.
    let reports = run_a_loop(&set, 2 * one_allowance());
    assert_eq!(
        failures(&reports),
        ["", "time: ran for longer than 5s", CUT_OFF]
    );
    assert_eq!((reports[0].calls, reports[2].fuel), (3, 0));

    let mut next = set.begin(Arc::new(three_nodes()));
    next.judge_moves(NodeId(0), &[]);
    assert_eq!(failures(&next.finish()), ["", "", ""]);
}
