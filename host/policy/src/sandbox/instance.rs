//! One plugin during one loop. It is instantiated when first asked, and once it has failed
//! it is never entered again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ebbtide_model::policy::{Facts, Opinion, PluginReport, Selection, SoftTaintOffer, TrialMove};
use ebbtide_model::text::truncated;
use ebbtide_model::{Name, NodeId, Timestamp};
use wasmtime::{Store, UpdateDeadline};

use super::component::Code;

use super::imports::Host;
use super::{Failure, SharedTime, records, wit};
use crate::answers::Checker;
use crate::{Mode, Plugin, limits};

pub struct Instance<'a> {
    pub plugin: &'a Plugin,
    facts: Arc<Facts>,
    cell: Cell,
    exports: Option<Exports>,
    checker: Checker,
    failure: Option<Failure>,
    calls: u64,
}

struct Exports {
    plugin: wit::plugin::Guest,
    drainability: Option<wit::drainability::Guest>,
    selection: Option<wit::selection::Guest>,
    soft_taint: Option<wit::soft_taint::Guest>,
}

/// A store, entered only under its limits.
struct Cell {
    store: Store<Host>,
    fuel_used: u64,
    time_used: Duration,
    shared_time: SharedTime,
}

impl<'a> Instance<'a> {
    pub fn new(plugin: &'a Plugin, facts: Arc<Facts>, shared_time: SharedTime) -> Self {
        let code = &plugin.component.code;
        Self {
            plugin,
            cell: Cell::new(code, plugin.name.clone(), facts.clone(), shared_time),
            exports: None,
            checker: Checker::new(plugin.name.clone(), facts.clone()),
            failure: None,
            calls: 0,
            facts,
        }
    }

    /// Instantiates and configures it, outside any loop.
    pub fn try_settings(plugin: &'a Plugin) -> Result<(), Failure> {
        let facts = empty_facts();
        let time = SharedTime::new(plugin.mode, &facts.cluster);
        Self::new(plugin, facts, time).ask(|_, _, _| Ok(()))
    }

    pub fn judge_node(&mut self, node: NodeId) -> Result<Vec<Opinion>, Failure> {
        let record = records::node(&self.facts, node);
        self.ask(|cell, exports, checker| {
            let guest = role(&exports.drainability)?;
            let answer = cell.enter(|store| guest.call_judge_node(store, record))?;
            checker.opinions(node, None, answer)
        })
    }

    pub fn judge_moves(
        &mut self,
        node: NodeId,
        moves: &[TrialMove],
    ) -> Result<Vec<Opinion>, Failure> {
        let record = records::node(&self.facts, node);
        let steps: Vec<_> = moves.iter().map(records::pod_move).collect();
        self.ask(|cell, exports, checker| {
            let guest = role(&exports.drainability)?;
            let answer = cell.enter(|store| guest.call_judge_moves(store, record, &steps))?;
            checker.opinions(node, Some(moves), answer)
        })
    }

    pub fn select(&mut self, offered: &[NodeId]) -> Result<Selection, Failure> {
        let nodes: Vec<_> = offered
            .iter()
            .map(|&id| records::node(&self.facts, id))
            .collect();
        self.ask(|cell, exports, checker| {
            let guest = role(&exports.selection)?;
            let answer = cell.enter(|store| guest.call_select(store, &nodes))?;
            checker.selection(offered, answer)
        })
    }

    /// Sorted.
    pub fn soft_taints(&mut self, offered: &[SoftTaintOffer]) -> Result<Vec<NodeId>, Failure> {
        let offers: Vec<_> = offered.iter().map(records::offer).collect();
        self.ask(|cell, exports, checker| {
            let guest = role(&exports.soft_taint)?;
            let answer = cell.enter(|store| guest.call_choose(store, &offers))?;
            checker.soft_taints(offered, answer)
        })
    }

    pub fn report(&self) -> PluginReport {
        PluginReport {
            name: self.plugin.name.clone(),
            digest: self.plugin.component.digest().into(),
            shadow: self.plugin.mode == Mode::Shadow,
            calls: self.calls,
            fuel: self.cell.fuel_used,
            peak_memory_bytes: self.cell.store.data().meter.memory_bytes as u64,
            time: self.cell.time_used,
            failure: self.failure.as_ref().map(Failure::report),
            differences: Vec::new(),
        }
    }

    fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut Cell, &Exports, &mut Checker) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.calls += 1;
        let exports = match &mut self.exports {
            Some(exports) => Ok(&*exports),
            slot @ None => self
                .cell
                .configure(self.plugin)
                .map(|exports| &*slot.insert(exports)),
        };
        let answer =
            exports.and_then(|exports| question(&mut self.cell, exports, &mut self.checker));
        self.failure = answer.as_ref().err().cloned();
        answer
    }
}

fn role<G>(guest: &Option<G>) -> Result<&G, Failure> {
    guest
        .as_ref()
        .ok_or_else(|| Failure::Invalid("lacks the role it was asked in".into()))
}

impl Cell {
    fn new(code: &Code, name: Name, facts: Arc<Facts>, shared_time: SharedTime) -> Self {
        let mut store = Store::new(code.pre.engine(), Host::new(name, facts));
        store.limiter(|host| &mut host.meter);
        store.epoch_deadline_callback(|store| {
            store.data().meter.check_deadline()?;
            Ok(UpdateDeadline::Continue(1))
        });
        store.set_hostcall_fuel(store.data().meter.allowance.output_bytes);
        Self {
            store,
            fuel_used: 0,
            time_used: Duration::ZERO,
            shared_time,
        }
    }

    fn instantiate(&mut self, code: &Code) -> Result<Exports, Failure> {
        self.enter(|store| {
            let instance = code.pre.instantiate(&mut *store)?;
            Ok(Exports {
                plugin: code.plugin.load(&mut *store, &instance)?,
                drainability: code
                    .drainability
                    .as_ref()
                    .map(|at| at.load(&mut *store, &instance))
                    .transpose()?,
                selection: code
                    .selection
                    .as_ref()
                    .map(|at| at.load(&mut *store, &instance))
                    .transpose()?,
                soft_taint: code
                    .soft_taint
                    .as_ref()
                    .map(|at| at.load(&mut *store, &instance))
                    .transpose()?,
            })
        })
    }

    fn configure(&mut self, plugin: &Plugin) -> Result<Exports, Failure> {
        let exports = self.instantiate(&plugin.component.code)?;
        match self.enter(|store| exports.plugin.call_configure(store, &plugin.settings))? {
            Ok(()) => Ok(exports),
            Err(cause) => Err(Failure::Settings(
                truncated(&cause, limits::MESSAGE_BYTES).into(),
            )),
        }
    }

    fn enter<T>(
        &mut self,
        call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        let allowance = self.store.data().meter.allowance;
        let fuel = allowance.fuel.saturating_sub(self.fuel_used);
        let own_time = allowance.time.saturating_sub(self.time_used);
        let (time, out_of_time) = match self.shared_time.left() {
            shared if shared < own_time => (shared, self.shared_time.failure()),
            _ => (own_time, Failure::Time(allowance.time)),
        };
        // Once inside, it would run until the clock's next tick.
        if time.is_zero() {
            return Err(out_of_time);
        }
        let began = Instant::now();
        self.store.data_mut().meter.deadline = began + time;
        self.store.data_mut().last_error = None;
        self.store.set_epoch_deadline(1);

        let outcome = self
            .store
            .set_fuel(fuel)
            .and_then(|()| call(&mut self.store));
        let elapsed = began.elapsed();
        self.time_used += elapsed;
        self.shared_time.spend(elapsed);
        let host = self.store.data();
        self.fuel_used +=
            fuel.saturating_sub(self.store.get_fuel().unwrap_or(0)) + host.meter.host_fuel.take();

        match outcome {
            Err(error) => match Failure::of(&error, &allowance, host.last_error.as_deref()) {
                Failure::Time(_) => Err(out_of_time),
                failure => Err(failure),
            },
            Ok(_) if self.fuel_used > allowance.fuel => Err(Failure::Fuel(allowance.fuel)),
            Ok(_) if elapsed > time => Err(out_of_time),
            Ok(answer) => Ok(answer),
        }
    }
}

pub(super) fn describe(code: &Code) -> Result<wit::plugin::Metadata, Failure> {
    let facts = empty_facts();
    let time = SharedTime::new(Mode::Enforce, &facts.cluster);
    let mut cell = Cell::new(code, Name::default(), facts, time);
    let exports = cell.instantiate(code)?;
    cell.enter(|store| exports.plugin.call_describe(store))
}

/// What a plugin sees while it is being loaded.
fn empty_facts() -> Arc<Facts> {
    Arc::new(Facts {
        now: Timestamp::UNIX_EPOCH,
        settings: Arc::default(),
        cluster: Arc::default(),
        groups: Arc::default(),
        group_facts: Vec::new(),
        nodes: Vec::new(),
        pods: Vec::new(),
        pod_budgets: Vec::new(),
        budget_spent_by_us: Vec::new(),
        last_progress: None,
    })
}
