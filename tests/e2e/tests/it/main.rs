//! The real binary against a real control plane, with the real SDK talking to simulated AWS.
//!
//! Build first: `cargo build && cargo test -p ebbtide-e2e -- --ignored`. Set `EBBTIDE_BINARY`
//! to try another program that takes the Cluster Autoscaler's flags. The tests mostly wait, so
//! `--test-threads` may exceed the number of cores.

mod commands;
mod drains;
mod drop_in;
mod faults;
#[expect(dead_code, reason = "the sandbox's own tests use the rest")]
#[path = "../../../../host/policy/tests/it/guest.rs"]
mod guest;
mod history;
mod policy;
mod ready;
mod scaling;
mod state;
mod world;
