//! What the default plugins cost a loop, and what reloads leave behind:
//! `cargo run --release -p ebbtide-policy --example overhead`.

#[expect(dead_code)]
#[path = "../tests/it/cluster.rs"]
mod cluster;

use std::sync::Arc;
use std::time::Instant;

use ebbtide_model::policy::{Facts, PluginReport, Policy, SoftTaintOffer, TrialMove};
use ebbtide_policy::limits::Allowance;
use ebbtide_policy::{Component, PolicySet, builtin};

fn main() -> ebbtide_policy::Result<()> {
    let began = Instant::now();
    let defaults = PolicySet::defaults()?;
    println!("compiling the defaults: {:.0?}", began.elapsed());

    for (nodes, pods_each, loops) in [(5, 5, 2001), (1000, 30, 21), (5000, 30, 11)] {
        let facts = Arc::new(cluster::facts(nodes, pods_each, |_| {}));
        let timed = |_| {
            let began = Instant::now();
            let reports = one_loop(&defaults, &facts);
            (began.elapsed(), reports)
        };
        let mut runs: Vec<_> = (0..loops).map(timed).collect();
        runs.sort_by_key(|run| run.0);
        let (median, reports) = &runs[loops / 2];
        println!(
            "{nodes} nodes, {} pods: median {median:.2?}, best {:.2?}",
            nodes * pods_each,
            runs[0].0
        );
        for report in reports {
            let share =
                100.0 * report.fuel as f64 / Allowance::for_cluster(&facts.cluster).fuel as f64;
            let kib = report.peak_memory_bytes / 1024;
            println!(
                "  {:<16} {:>9.2?} {share:>6.3}% of its fuel {kib:>5} KiB",
                report.name, report.time
            );
        }
    }
    reloads()
}

/// Every node is a candidate, and every pod is moved.
fn one_loop(policy: &dyn Policy, facts: &Arc<Facts>) -> Vec<PluginReport> {
    let nodes: Vec<_> = facts.cluster.node_ids().collect();
    let mut session = policy.begin(facts.clone());
    let mut offers = Vec::new();
    for node in session.select(&nodes).candidates {
        let moved = |&pod| TrialMove {
            pod,
            to: nodes[0],
            paused_by: None,
        };
        let moves: Vec<_> = facts.nodes[node.index()].pods.iter().map(moved).collect();
        session.judge_node(node);
        session.judge_moves(node, &moves);
        offers.push(SoftTaintOffer {
            node,
            waiting: false,
            unneeded_since: facts.now,
            tainted_since: None,
        });
    }
    session.soft_taints(&offers);
    session.finish()
}

fn reloads() -> ebbtide_policy::Result<()> {
    let bytes = builtin::bytes("safe-to-evict").unwrap_or_default();
    for edit in 1..=500 {
        // A custom section gives each its own digest, so each is compiled.
        Component::new(&[bytes, b"\0\x04\x03", format!("{edit:03}").as_bytes()].concat())?;
        if edit % 100 == 0 {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
            println!(
                "resident after {edit} compilations: {}",
                resident.unwrap_or("unknown").trim()
            );
        }
    }
    Ok(())
}
