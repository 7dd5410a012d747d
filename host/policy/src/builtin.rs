//! The components that ship inside the binary. They have no privilege over any other.

const COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// The plugins that run unless a policy disables or replaces them, in order.
pub const DEFAULTS: [&str; 6] = [
    "safe-to-evict",
    "workload",
    "pdb",
    "topology-spread",
    "utilization",
    "soft-taint",
];

/// Defaults and opt-in plugins alike, sorted.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    COMPONENTS.iter().map(|(name, _)| *name)
}

pub fn bytes(name: &str) -> Option<&'static [u8]> {
    let found = COMPONENTS.iter().find(|(known, _)| *known == name);
    found.map(|(_, bytes)| *bytes)
}
