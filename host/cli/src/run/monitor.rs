//! Remembers what the controller reports, for the health check, the metrics and the page.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ebbtide_flags::Options;
use ebbtide_model::Timestamp;
use ebbtide_model::policy::PolicySource;
use ebbtide_model::report::{Happening, LoopReport, Observer};
use ebbtide_policy::Reloader;
use ebbtide_views::page::{self, Action};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;

use super::counters::Counters;
use super::gauges;
use super::health::Pulse;

const ACTIONS_KEPT: usize = 200;

pub struct Monitor {
    pub options: Options,
    counters: Arc<Counters>,
    policy: Arc<Reloader>,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
struct State {
    /// `None` on a standby.
    pulse: Option<Pulse>,
    report: Option<Arc<LoopReport>>,
    /// Why the latest loop failed, if it did.
    trouble: Option<String>,
    /// Newest first.
    actions: VecDeque<Action>,
}

impl Monitor {
    pub fn new(options: Options, counters: Arc<Counters>, policy: Arc<Reloader>) -> Self {
        Self {
            options,
            counters,
            policy,
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn report(&self) -> Option<Arc<LoopReport>> {
        self.state().report.clone()
    }

    pub fn health(&self) -> Result<(), String> {
        let pulse = self.state().pulse;
        pulse.map_or(Ok(()), |pulse| pulse.check(&self.options, Instant::now()))
    }

    pub fn metrics(&self) -> String {
        let mut registry = Registry::default();
        let is_active = self.state().pulse.is_some();
        self.counters.register(&mut registry);
        gauges::of_replica(
            &mut registry,
            &self.options,
            is_active,
            &self.policy.current(),
        );
        if let Some(report) = self.report() {
            gauges::of_loop(&mut registry, &report, self.options.per_group_metrics);
        }
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_text::encode(&mut text, &registry);
        text
    }

    pub fn page(&self) -> String {
        let mut state = self.state().clone();
        let role = match state.pulse {
            _ if self.options.settings.controller.dry_run => "Dry run",
            Some(_) => "Leading",
            None => "Standby: the replica that holds the Lease has the plan",
        };
        let (trouble, report) = (state.trouble.as_deref(), state.report.as_deref());
        page::live(role, trouble, report, state.actions.make_contiguous())
    }
}

impl Observer for Monitor {
    fn loop_started(&self, at: Timestamp) {
        self.counters.loop_started(at);
        let now = Instant::now();
        (self.state().pulse.get_or_insert(Pulse::new(now))).loop_started(now);
    }

    fn loop_finished(&self, report: Arc<LoopReport>) {
        self.counters.loop_finished(&report);
        self.policy.observe(report.facts.clone());
        let mut state = self.state();
        if let Some(pulse) = &mut state.pulse {
            pulse.loop_succeeded(Instant::now());
            (state.report, state.trouble) = (Some(report), None);
        }
    }

    fn loop_failed(&self, _: Timestamp, cause: &str) {
        self.counters.loop_failed();
        self.state().trouble = Some(format!("The latest loop failed: {cause}"));
    }

    fn happened(&self, at: Timestamp, what: &Happening) {
        self.counters.happened(what);
        let mut state = self.state();
        if let Happening::Leading(leading) = what {
            // A former leader's gauges would be added to its successor's.
            (state.report, state.trouble) = (None, None);
            state.pulse = leading.then(|| Pulse::new(Instant::now()));
        }
        let message = what.to_string();
        state
            .actions
            .retain(|earlier| !earlier.is_trouble || earlier.message != message);
        state.actions.truncate(ACTIONS_KEPT - 1);
        state.actions.push_front(Action {
            at,
            message,
            is_trouble: is_trouble(what),
        });
    }
}

fn is_trouble(what: &Happening) -> bool {
    matches!(
        what,
        Happening::ScaleUpFailed { .. }
            | Happening::EvictionFailed { .. }
            | Happening::RemovalAbandoned { .. }
            | Happening::ForeignTermination { .. }
            | Happening::Vetoed(_)
            | Happening::CallFailed { .. }
    )
}
