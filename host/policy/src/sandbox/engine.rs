//! The process's one engine, and the clock that interrupts it.

use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine};

use super::imports::Host;
use super::wit;
use crate::{Error, Result, limits};

/// How often a running plugin is checked against its time limit.
const TICK: Duration = Duration::from_millis(100);

pub fn linker() -> Result<&'static Linker<Host>> {
    static LINKER: LazyLock<Result<Linker<Host>>> = LazyLock::new(|| {
        start()
            .map_err(|error| Error::new(format!("cannot start the WebAssembly engine: {error:#}")))
    });
    LINKER.as_ref().map_err(Error::clone)
}

fn start() -> wasmtime::Result<Linker<Host>> {
    let engine = Engine::new(&config())?;
    let mut linker = Linker::new(&engine);
    wit::AllRoles::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
    thread::Builder::new()
        .name("plugin-clock".into())
        .spawn(move || {
            loop {
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
    Ok(linker)
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .max_wasm_stack(limits::STACK_BYTES)
        .concurrency_support(false)
        .wasm_memory64(false)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        // The same snapshot gives the same answer on any processor.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true);
    // Memories come from the ordinary allocator, with explicit bounds checks. Instances are
    // small and last one loop, so mapping pages for each would cost more than running it.
    config
        .signals_based_traps(false)
        .memory_reservation(0)
        .memory_reservation_for_growth(1 << 16)
        .memory_guard_size(0)
        .memory_init_cow(false);
    config
}
