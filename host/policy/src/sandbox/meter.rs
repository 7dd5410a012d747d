//! What an instance has used of its limits, and the ways it can fail.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ebbtide_model::policy::PluginFailure;
use ebbtide_model::{ClusterState, duration};
use wasmtime::{ResourceLimiter, Trap};

use crate::Mode;
use crate::limits::{self, Allowance, MIB};

/// Each completes the sentence "the plugin …".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("used up its {0} units of fuel")]
    Fuel(u64),
    #[error("ran for longer than {}", duration::format(*.0))]
    Time(Duration),
    #[error("was cut off when the {whose} plugins had used up their shared time of {}", duration::format(*.limit))]
    SharedTime {
        whose: &'static str,
        limit: Duration,
    },
    #[error("{0}")]
    Memory(String),
    #[error("trapped: {0}")]
    Trap(String),
    #[error("passed more than {0} bytes to the host")]
    Output(usize),
    #[error("{0}")]
    Invalid(String),
    #[error("refused its settings: {0}")]
    Settings(String),
}

impl Failure {
    /// `last_error` is what the plugin last logged as an error: with the SDK, its panic.
    pub(super) fn of(
        error: &wasmtime::Error,
        allowance: &Allowance,
        last_error: Option<&str>,
    ) -> Self {
        if let Some(failure) = error.downcast_ref::<Self>() {
            return failure.clone();
        }
        match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => Self::Fuel(allowance.fuel),

            Some(Trap::StackOverflow) => Self::Memory(format!(
                "overflowed its stack of {} KiB",
                limits::STACK_BYTES / 1024
            )),
            Some(trap) => Self::Trap(last_error.map_or_else(
                || trap.to_string().replace("wasm trap: ", ""),
                str::to_owned,
            )),
            // Wasmtime keeps this error's type private.
            None if error.root_cause().to_string().contains("hostcalls") => {
                Self::Output(allowance.output_bytes)
            }
            None => Self::Invalid(format!("broke the interface: {error:#}")),
        }
    }

    pub fn report(&self) -> PluginFailure {
        let kind = match self {
            Self::Fuel(_) => "fuel",
            Self::Time(_) | Self::SharedTime { .. } => "time",
            Self::Memory(_) => "memory",
            Self::Trap(_) => "trap",
            Self::Output(_) => "output",
            Self::Invalid(_) | Self::Settings(_) => "invalid",
        };
        PluginFailure {
            kind: kind.into(),
            message: self.to_string(),
        }
    }
}

/// The time that all plugins of one mode have in one loop. Clones draw on the same.
#[derive(Clone)]
pub struct SharedTime {
    mode: Mode,
    limit: Duration,
    used: Rc<Cell<Duration>>,
}

impl SharedTime {
    pub fn new(mode: Mode, cluster: &ClusterState) -> Self {
        Self {
            mode,
            limit: Allowance::for_cluster(cluster).shared_time(mode),
            used: Rc::default(),
        }
    }

    pub(super) fn left(&self) -> Duration {
        self.limit.saturating_sub(self.used.get())
    }

    pub(super) fn spend(&self, time: Duration) {
        self.used.set(self.used.get() + time);
    }

    pub(super) fn failure(&self) -> Failure {
        let whose = match self.mode {
            Mode::Enforce => "enforcing",
            Mode::Shadow => "shadow",
        };
        let limit = self.limit;
        Failure::SharedTime { whose, limit }
    }
}

pub struct Meter {
    pub allowance: Allowance,
    /// Fuel for the work of imports, which the engine does not count.
    pub host_fuel: Cell<u64>,
    /// Of the call under way.
    pub deadline: Instant,
    pub memory_bytes: usize,
    table_elements: usize,
}

impl Meter {
    pub fn new(allowance: Allowance) -> Self {
        Self {
            allowance,
            host_fuel: Cell::new(0),
            deadline: Instant::now(),
            memory_bytes: 0,
            table_elements: 0,
        }
    }

    pub fn check_deadline(&self) -> Result<(), Failure> {
        if Instant::now() > self.deadline {
            return Err(Failure::Time(self.allowance.time));
        }
        Ok(())
    }

    pub fn charge(&self, fuel: usize) -> Result<(), Failure> {
        self.host_fuel.set(self.host_fuel.get() + fuel as u64);
        if self.host_fuel.get() > self.allowance.fuel {
            return Err(Failure::Fuel(self.allowance.fuel));
        }
        Ok(())
    }
}

/// Refusals trap, so that the cause is reported and not whatever the guest makes of them.
impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.memory_bytes.saturating_add(desired - current);
        if total > limits::MEMORY_BYTES {
            let (asked, limit) = (total.div_ceil(MIB), limits::MEMORY_BYTES / MIB);
            return Err(Failure::Memory(format!(
                "asked for {asked} MiB of memory, over the limit of {limit} MiB"
            ))
            .into());
        }
        let fits = maximum.is_none_or(|maximum| desired <= maximum);
        if fits {
            self.memory_bytes = total;
        }
        Ok(fits)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        if self.table_elements > limits::TABLE_ELEMENTS {
            return Err(Failure::Memory(format!(
                "asked for more than {} table elements",
                limits::TABLE_ELEMENTS
            ))
            .into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        limits::CORE_INSTANCES
    }

    fn tables(&self) -> usize {
        limits::CORE_INSTANCES
    }

    fn memories(&self) -> usize {
        limits::CORE_INSTANCES
    }
}
