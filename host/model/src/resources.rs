//! Amounts of CPU, memory and the rest.

use crate::Name;

/// Whole units; absent resources are zero. Sums saturate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub cpu_millis: i64,
    pub memory_bytes: i64,
    pub ephemeral_bytes: i64,
    /// Pod slots of a node. Zero in a pod's requests.
    pub pods: i64,
    /// Everything else (GPUs, huge pages), sorted by name, without zeros.
    pub extended: Vec<(Name, i64)>,
}

impl Resources {
    /// By Kubernetes resource name; CPU is in millicores.
    pub fn get(&self, name: &str) -> i64 {
        match name {
            "cpu" => self.cpu_millis,
            "memory" => self.memory_bytes,
            "ephemeral-storage" => self.ephemeral_bytes,
            "pods" => self.pods,
            _ => self.position(name).map_or(0, |at| self.extended[at].1),
        }
    }

    pub fn set(&mut self, name: &str, amount: i64) {
        match name {
            "cpu" => self.cpu_millis = amount,
            "memory" => self.memory_bytes = amount,
            "ephemeral-storage" => self.ephemeral_bytes = amount,
            "pods" => self.pods = amount,
            _ => match (self.position(name), amount) {
                (Ok(at), 0) => drop(self.extended.remove(at)),
                (Ok(at), _) => self.extended[at].1 = amount,
                (Err(_), 0) => {}
                (Err(at), _) => self.extended.insert(at, (name.into(), amount)),
            },
        }
    }

    /// Every resource that is not zero.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let standard = [
            ("cpu", self.cpu_millis),
            ("memory", self.memory_bytes),
            ("ephemeral-storage", self.ephemeral_bytes),
            ("pods", self.pods),
        ];
        let extended = self.extended.iter().map(|(k, v)| (k.as_str(), *v));
        standard.into_iter().filter(|r| r.1 != 0).chain(extended)
    }

    /// One number for CPU and memory: millicores, counting 4 GiB as a core as general-purpose
    /// instances do.
    pub fn size(&self) -> i64 {
        const BYTES_PER_MILLICORE: i64 = (4 << 30) / 1000;
        (self.cpu_millis).saturating_add(self.memory_bytes / BYTES_PER_MILLICORE)
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, i64::saturating_add);
    }

    /// Raises each resource to at least `other`'s amount.
    pub fn raise_to(&mut self, other: &Self) {
        self.combine(other, i64::max);
    }

    fn combine(&mut self, other: &Self, with: impl Fn(i64, i64) -> i64) {
        self.cpu_millis = with(self.cpu_millis, other.cpu_millis);
        self.memory_bytes = with(self.memory_bytes, other.memory_bytes);
        self.ephemeral_bytes = with(self.ephemeral_bytes, other.ephemeral_bytes);
        self.pods = with(self.pods, other.pods);
        for (name, amount) in &other.extended {
            self.set(name, with(self.get(name), *amount));
        }
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.extended
            .binary_search_by(|(k, _)| k.as_str().cmp(name))
    }
}
