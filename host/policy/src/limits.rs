//! Every bound on a policy and its plugins. `docs/policies.md` lists them for users.

use std::time::Duration;

use ebbtide_model::ClusterState;

use crate::Mode;

pub(crate) const MIB: usize = 1 << 20;

pub const POLICY_FILE_BYTES: usize = MIB;
pub const PLUGINS: usize = 32;

/// After decompression. A Python component takes 20 to 40 MB.
pub const COMPONENT_BYTES: usize = 64 * MIB;
pub const FUNCTION_BYTES: usize = 2 * MIB;
/// Compiling a function takes time and memory in proportion to its bytes times its locals.
pub const FUNCTION_COMPLEXITY: u64 = 500_000_000;
pub const PULL_TIME: Duration = Duration::from_mins(2);

/// All of an instance's memories together.
pub const MEMORY_BYTES: usize = 128 * MIB;
pub const STACK_BYTES: usize = MIB / 2;
/// All of an instance's tables together.
pub const TABLE_ELEMENTS: usize = 200_000;
/// Python links over a hundred core instances into one component.
pub const CORE_INSTANCES: usize = 500;

/// Per plugin and loop.
pub const LOG_LINES: u32 = 20;
/// Of a log line or a reason's message; the rest is cut.
pub const MESSAGE_BYTES: usize = 1024;
pub const CODE_BYTES: usize = 64;

/// For one plugin, on any cluster. Pending pods wait for the loop to end.
const LONGEST_LOOP: Duration = Duration::from_secs(8);

pub fn compile_time(component_bytes: usize) -> Duration {
    // In a development build the compiler itself is barely optimised.
    let slowness = if cfg!(debug_assertions) { 10 } else { 1 };
    Duration::from_secs(60 + 30 * (component_bytes / MIB) as u64) * slowness
}

/// What one plugin may use in one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// About one unit per instruction. Unlike time, it gives the same verdict on any machine.
    pub fuel: u64,
    /// The backstop for what fuel underrates, such as bulk copies.
    pub time: Duration,
    pub output_bytes: usize,
}

impl Allowance {
    pub fn for_cluster(cluster: &ClusterState) -> Self {
        let (nodes, pods) = (cluster.nodes.len() as u64, cluster.pods.len() as u64);
        Self {
            fuel: 500_000_000 + 1_000_000 * nodes + 200_000 * pods,
            time: Duration::from_micros(5_000_000 + 100 * (nodes + pods)).min(LONGEST_LOOP),
            output_bytes: MIB + (2048 * nodes + 512 * pods) as usize,
        }
    }

    /// What all plugins of one mode may take together. One enforcing plugin that runs out of
    /// time leaves as much again to the others, and shadows take nothing from those.
    pub fn shared_time(&self, mode: Mode) -> Duration {
        match mode {
            Mode::Enforce => 2 * self.time,
            Mode::Shadow => self.time,
        }
    }
}
