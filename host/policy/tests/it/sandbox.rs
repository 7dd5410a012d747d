//! Each misbehaviour is stopped or refused, keeps the node, and leaves the other plugins at work.

use std::io::Write;
use std::sync::{Arc, Mutex};

use ebbtide_model::NodeId;
use ebbtide_model::policy::{PLUGIN_FAILED, PluginReport, Policy, Ruling};
use ebbtide_policy::limits::{self, Allowance};
use ebbtide_policy::{Component, Mode, Plugin, PolicySet};

use crate::cluster::{facts, three_nodes};
use crate::defaults::{PINNED, kept, offer};
use crate::{assert_says, guest};

/// The defaults, and the component as `rogue`.
pub fn beside_defaults(component: &[u8], mode: Mode) -> PolicySet {
    let rogue = Plugin::new(
        "rogue",
        Component::new(component).unwrap(),
        mode,
        &Default::default(),
    );
    PolicySet::new([PolicySet::defaults().unwrap().plugins(), &[rogue.unwrap()]].concat())
}

/// Checks that a `judge-node` with this body fails in this way, and returns its report.
#[track_caller]
fn assert_stopped(body: &str, kind: &str, cause: &str) -> PluginReport {
    let set = beside_defaults(&guest::drainability(body), Mode::Enforce);
    let mut session = set.begin(Arc::new(three_nodes()));
    let mut codes = |node| {
        let reasons = Ruling::combine(session.judge_node(NodeId(node))).keep;
        reasons
            .into_iter()
            .map(|reason| reason.code)
            .collect::<Vec<_>>()
    };
    assert_eq!(codes(0), [PLUGIN_FAILED]);
    assert_eq!(codes(1), ["NotSafeToEvict", PLUGIN_FAILED]);

    let mut reports = session.finish();
    let rogue = reports.pop().unwrap();
    assert!(reports.iter().all(|report| report.failure.is_none()));
    let failure = rogue.failure.as_ref().unwrap();
    assert_says(&failure.message, cause);
    assert_eq!((failure.kind.as_str(), rogue.calls), (kind, 1));
    rogue
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    assert_says(&Component::new(bytes).unwrap_err().to_string(), cause);
}

fn wat(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

#[test]
fn the_skeleton_itself_behaves() {
    let silent = beside_defaults(&guest::drainability(""), Mode::Enforce);
    assert_eq!(kept(&silent, three_nodes()), ["", PINNED, ""]);
    let strict = beside_defaults(&guest::drainability(guest::KEEP_ALL), Mode::Enforce);
    assert_eq!(kept(&strict, three_nodes())[0], "rogue Kept Node/n0");
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    // Fuel goes by instructions, so a long idle body burns it well before any time limit.
    let body = format!("(loop {} (br 0))", "(drop (i32.const 0))".repeat(500));
    let report = assert_stopped(&body, "fuel", "units of fuel");
    assert_eq!(
        report.fuel,
        Allowance::for_cluster(&three_nodes().cluster).fuel
    );
}

#[test]
fn work_in_the_host_is_paid_for() {
    let body = "(loop (call $log (i32.const 0) (i32.const 0) (i32.const 131072)) (br 0))";
    assert_stopped(body, "fuel", "units of fuel");
}

#[test]
fn a_plugin_with_fuel_left_is_interrupted_at_the_time_limit() {
    // A slow log uses up the time, so that the outcome does not depend on the machine's speed.
    let allowance = Allowance::for_cluster(&three_nodes().cluster);
    let slow_log = tracing_subscriber::fmt().with_writer(move || {
        std::thread::sleep(allowance.time);
        std::io::sink()
    });
    let body = "(call $log (i32.const 1) (i32.const 1040) (i32.const 7)) (loop (br 0))";
    let report = tracing::subscriber::with_default(slow_log.finish(), || {
        assert_stopped(body, "time", "ran for longer than 5s")
    });
    assert!(report.fuel < allowance.fuel);
}

#[test]
fn endless_allocation_hits_the_memory_limit() {
    let report = assert_stopped(
        "(loop (drop (memory.grow (i32.const 256))) (br 0))",
        "memory",
        "limit of 128 MiB",
    );
    assert!(report.peak_memory_bytes <= limits::MEMORY_BYTES as u64);
    let tables = "(loop (drop (table.grow $table (ref.null func) (i32.const 9999))) (br 0))";
    assert_stopped(tables, "memory", "table elements");
}

#[test]
fn recursion_overflows_only_the_guests_stack() {
    assert_stopped("(call $recurse)", "memory", "overflowed its stack");
}

#[test]
fn a_trap_is_reported_with_the_last_error_logged() {
    assert_stopped("unreachable", "trap", "unreachable");
    assert_stopped("(i32.load (i32.const 131072))", "trap", "out of bounds");
    assert_stopped(
        "(call $log (i32.const 3) (i32.const 1040) (i32.const 7)) unreachable",
        "trap",
        "trapped: as told",
    );
}

#[test]
fn a_huge_answer_is_not_copied() {
    let body = "(drop (memory.grow (i32.const 1000))) (call $answer (i32.const 131072) (i32.const 1000000))";
    assert_stopped(body, "output", "bytes to the host");
}

#[test]
fn output_adds_up_over_a_loop() {
    // Ten thousand times "allow" for every node.
    let body = "(drop (memory.grow (i32.const 10))) (local.set $node (i32.const 131072))
        (loop (i32.store offset=8 (local.get $node) (i32.const 1))
              (br_if 0 (i32.lt_u (local.tee $node (i32.add (local.get $node) (i32.const 44))) (i32.const 571072))))
        (call $answer (i32.const 131072) (i32.const 10000))";
    let answers = kept(
        &beside_defaults(&guest::drainability(body), Mode::Enforce),
        facts(9, 0, |_| {}),
    );
    assert_eq!(
        [&answers[0], &answers[8]],
        ["", "rogue PluginFailed Plugin/rogue"]
    );
}

#[test]
fn a_long_message_is_cut() {
    let body = "(call $block (i32.const -1) (i32.const 4) (i32.const 3000))";
    let set = beside_defaults(&guest::drainability(body), Mode::Enforce);
    let ruling = Ruling::combine(set.begin(Arc::new(three_nodes())).judge_node(NodeId(0)));
    assert_eq!(ruling.keep[0].message.len(), limits::MESSAGE_BYTES);
}

#[test]
fn invalid_opinions_are_rejected() {
    let block = |pod: i32, code: u32, message: u32| {
        format!("(call $block (i32.const {pod}) (i32.const {code}) (i32.const {message}))")
    };
    let altered = |at: u32, value: u32| {
        format!(
            "{} (i32.store (i32.const {at}) (i32.const {value}))",
            guest::KEEP_ALL
        )
    };
    for (body, cause) in [
        (block(2, 4, 7), "judged pod 2, which it was not asked about"),
        (block(-1, 0, 7), "a code is 1 to 64 ASCII letters"),
        (block(-1, 9, 7), "a code is 1 to 64 ASCII letters"),
        (block(-1, 4, 0), "without a message"),
        (altered(4104, 9), "broke the interface"),
        (altered(1040, 0xff), "broke the interface"),
        (
            altered(4124, 1) + "(i32.store (i32.const 4132) (i32.const 77))",
            "named node 77, which does not exist",
        ),
        (
            "(call $answer (i32.const 131068) (i32.const 5))".into(),
            "broke the interface",
        ),
        (
            "(call $get_pod (i32.const 3) (i32.const 2048))".into(),
            "named pod 3, which does not exist",
        ),
    ] {
        assert_stopped(&body, "invalid", cause);
    }
}

#[test]
fn a_selection_must_account_for_exactly_the_offered_nodes() {
    let offered = [NodeId(0), NodeId(2)];
    let select = |ids: &[u32]| {
        let set = beside_defaults(&guest::selection(&guest::naming(ids)), Mode::Enforce);
        set.begin(Arc::new(three_nodes())).select(&offered)
    };
    assert_eq!(select(&[2, 0]).candidates, [NodeId(2), NodeId(0)]);
    for (ids, cause) in [
        (&[0, 1, 2][..], "named node 1, which it was not offered"),
        (&[0, 2, 0], "named node 0 twice"),
        (&[0], "left out node n2 without a reason"),
    ] {
        let selection = select(ids);
        assert_eq!(
            (selection.candidates.len(), selection.left_out.len()),
            (0, 2)
        );
        assert_eq!(selection.left_out[0].1.code, PLUGIN_FAILED);
        assert_says(&selection.left_out[0].1.message, cause);
    }
}

#[test]
fn only_offered_nodes_that_every_plugin_names_are_soft_tainted() {
    let tainted = |ids: &[u32]| {
        let set = beside_defaults(&guest::soft_taint(&guest::naming(ids)), Mode::Enforce);
        set.begin(Arc::new(three_nodes()))
            .soft_taints(&[offer(0), offer(2)])
    };
    assert_eq!(tainted(&[2]), [NodeId(2)]);
    assert_eq!(tainted(&[2, 1]), []);
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_flood_of_log_lines_is_cut_and_escaped() {
    let body = "(loop (call $log (i32.const 2) (i32.const 1040) (i32.const 12))
        (br_if 0 (i32.lt_u (local.tee $node (i32.add (local.get $node) (i32.const 1))) (i32.const 5000))))";
    let set = beside_defaults(&guest::drainability(body), Mode::Enforce);
    let log = Captured::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(move || writer.clone());
    let answers =
        tracing::subscriber::with_default(subscriber.finish(), || kept(&set, three_nodes()));
    assert_eq!(answers, ["", PINNED, ""]);

    let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert_eq!(text.lines().count(), limits::LOG_LINES as usize + 1);
    assert_says(&text, r#"as told\u{1b}[2J\n plugin="rogue""#);
    assert_says(&text, "dropping the plugin's further log lines");
}

#[test]
fn every_loop_gets_a_fresh_instance() {
    let body = "(if (i32.load (i32.const 3000)) (then unreachable)) (i32.store (i32.const 3000) (i32.const 1))";
    let set = beside_defaults(&guest::drainability(body), Mode::Enforce);
    for _ in 0..2 {
        assert_eq!(
            kept(&set, facts(2, 0, |_| {})),
            ["", "rogue PluginFailed Plugin/rogue"]
        );
    }
}

#[test]
fn foreign_imports_are_refused_by_name() {
    for name in [
        "wasi:filesystem/types@0.2.0",
        "wasi:sockets/tcp@0.2.0",
        "ebbtide:policy/cluster@0.2.0",
    ] {
        let component = format!(r#"(component (import "{name}" (instance (export "f" (func)))))"#);
        assert_refused(&wat(&component), &format!("it imports {name}, but"));
    }
}

#[test]
fn what_is_no_plugin_is_refused() {
    let good = guest::drainability("");
    assert_refused(b"", "not a WebAssembly component");
    assert_refused(b"<html>404</html>", "not a WebAssembly component");
    assert_refused(&wat("(module)"), "a core WebAssembly module");
    assert_refused(&wat("(component)"), "not an Ebbtide plugin");
    assert_refused(&good[..good.len() / 2], "damaged or cut short");
    assert_refused(&guest::component("base", ""), "exports no role");
    let newer =
        r#"(component (instance $i) (export "ebbtide:policy/expansion@0.1.7" (instance $i)))"#;
    assert_refused(&wat(newer), "exports ebbtide:policy/expansion@0.1.7");
    let hollow = r#"(component (instance $i)
        (export "ebbtide:policy/plugin@0.1.0" (instance $i)) (export "ebbtide:policy/selection@0.1.0" (instance $i)))"#;
    assert_refused(&wat(hollow), "built against other interfaces");
}

#[test]
fn what_is_too_large_or_too_slow_to_compile_is_refused() {
    assert_refused(
        &vec![0; limits::COMPONENT_BYTES + 1],
        "larger than the limit of 64 MiB",
    );
    let (locals, blocks) = ("i32 ".repeat(40_000), "(block)".repeat(10_000));
    let tangled = format!("(component (core module (func (local {locals}) {blocks})))");
    assert_refused(&wat(&tangled), "too slow to compile");
}

#[test]
fn failing_at_instantiation_is_refused_at_load() {
    let select = r#"(func (export "ebbtide:policy/selection@0.1.0#select") (param i32 i32) (result i32) (i32.const 0))"#;
    let with = |item: &str| guest::component("selection-plugin", &format!("{select} {item}"));
    assert_refused(
        &with("(start $recurse)"),
        "while starting, it overflowed its stack",
    );
    assert_refused(
        &with("(memory 2047)"),
        "while starting, it asked for 129 MiB",
    );
}
