//! Many generated scenarios, on all cores.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use ebbtide_model::Settings;
use ebbtide_model::policy::Policy;
use serde::Serialize;

use crate::report::{LossCause, Totals};
use crate::{Report, Scenario, run};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    pub seeds: u64,
    pub simulated_hours: f64,
    pub totals: Totals,
    /// How often each kind of loss happened.
    pub unavoidable: BTreeMap<LossCause, u64>,
    /// In order of seed.
    pub failures: Vec<SeedFailure>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SeedFailure {
    pub seed: u64,
    /// The violations, and the command that replays them.
    pub message: String,
}

/// `settings` turns a scenario's flags into settings; its first error ends the sweep.
/// `played` hears of every report, in no fixed order.
pub fn sweep(
    seeds: Range<u64>,
    settings: &(dyn Fn(&[String]) -> Result<Settings, String> + Sync),
    policy: Arc<dyn Policy>,
    played: &(dyn Fn(&Report) + Sync),
) -> Result<Sweep, String> {
    let shared = Mutex::new((seeds, Ok(Sweep::default())));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || lock().0.next();
    let work = || {
        while let Some(seed) = next() {
            let scenario = Scenario::from_seed(seed);
            let report =
                settings(&scenario.flags).map(|s| run(&scenario, s, policy.clone(), |_| {}));
            match report.inspect(played) {
                Ok(report) => lock()
                    .1
                    .iter_mut()
                    .for_each(|sum: &mut Sweep| sum.add(seed, &report)),
                Err(error) => *lock() = (0..0, Err(error)),
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let (_, outcome) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    outcome.map(Sweep::finished)
}

impl Sweep {
    fn add(&mut self, seed: u64, report: &Report) {
        let (sum, more) = (&mut self.totals, &report.totals);
        self.seeds += 1;
        self.simulated_hours += report.seconds as f64 / 3600.0;
        sum.node_hours += more.node_hours;
        sum.peak_node_hours += more.peak_node_hours;
        sum.scale_ups += more.scale_ups;
        sum.nodes_removed += more.nodes_removed;
        sum.evictions += more.evictions;
        sum.pending_seconds += more.pending_seconds;
        sum.longest_pending_seconds = sum
            .longest_pending_seconds
            .max(more.longest_pending_seconds);
        sum.pods_killed += more.pods_killed;
        sum.pods_lost_unavoidably += more.pods_lost_unavoidably;
        for (&cause, pods) in &more.pods_lost_by_cause {
            *sum.pods_lost_by_cause.entry(cause).or_default() += pods;
        }
        sum.loops += more.loops;
        sum.failed_loops += more.failed_loops;
        for loss in &report.unavoidable {
            *self.unavoidable.entry(loss.cause).or_default() += 1;
        }
        self.failures.extend(
            report
                .failure()
                .map(|message| SeedFailure { seed, message }),
        );
    }

    /// Takes out whatever depends on the order in which seeds finished.
    fn finished(mut self) -> Self {
        self.failures.sort_by_key(|failure| failure.seed);
        let totals = &mut self.totals;
        for hours in [
            &mut self.simulated_hours,
            &mut totals.node_hours,
            &mut totals.peak_node_hours,
        ] {
            *hours = (*hours * 100.0).round() / 100.0;
        }
        self
    }
}
