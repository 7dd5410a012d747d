//! What is left of a node's allocatable resources.

use ebbtide_model::{Name, Resources};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Pods,
    Cpu,
    Memory,
    Ephemeral,
    Extended(Name),
}

impl Resource {
    pub fn name(&self) -> Name {
        match self {
            Self::Pods => Name::new_static("pods"),
            Self::Cpu => Name::new_static("cpu"),
            Self::Memory => Name::new_static("memory"),
            Self::Ephemeral => Name::new_static("ephemeral-storage"),
            Self::Extended(name) => name.clone(),
        }
    }
}

/// What a pod needs of a node: a slot, and each request above zero.
pub fn demands(requests: &Resources) -> impl Iterator<Item = (Resource, i64)> {
    let standard = [
        (Resource::Pods, 1),
        (Resource::Cpu, requests.cpu_millis),
        (Resource::Memory, requests.memory_bytes),
        (Resource::Ephemeral, requests.ephemeral_bytes),
    ];
    let extended = (requests.extended.iter())
        .map(|(name, amount)| (Resource::Extended(name.clone()), *amount));
    standard.into_iter().chain(extended).filter(|d| d.1 > 0)
}

pub struct Room {
    free: Amounts,
    held_by_expendable: Amounts,
}

impl Room {
    pub fn new(allocatable: &Resources) -> Self {
        let mut free = Amounts::default();
        free.add(allocatable, allocatable.pods, 1);
        Self {
            free,
            held_by_expendable: Amounts::default(),
        }
    }

    /// Whether `amount` is free or, for a pod that `preempts`, can be had from expendable pods.
    pub fn has(&self, resource: &Resource, amount: i64, preempts: bool) -> bool {
        let short = i128::from(amount) - self.free.get(resource);
        short <= 0 || (preempts && short <= self.held_by_expendable.get(resource))
    }

    pub(super) fn count(&mut self, requests: &Resources, expendable: bool, change: i32) {
        self.free.add(requests, 1, -change);
        if expendable {
            self.held_by_expendable.add(requests, 1, change);
        }
    }
}

/// Wide enough never to saturate, which would make a move impossible to undo.
#[derive(Default)]
struct Amounts {
    pods: i128,
    cpu: i128,
    memory: i128,
    ephemeral: i128,
    extended: Vec<(Name, i128)>,
}

impl Amounts {
    fn get(&self, resource: &Resource) -> i128 {
        match resource {
            Resource::Pods => self.pods,
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
            Resource::Ephemeral => self.ephemeral,
            Resource::Extended(name) => {
                let found = self.extended.iter().find(|(listed, _)| listed == name);
                found.map_or(0, |(_, amount)| *amount)
            }
        }
    }

    fn add(&mut self, amounts: &Resources, pods: i64, times: i32) {
        let scaled = |amount: i64| i128::from(amount) * i128::from(times);
        self.pods += scaled(pods);
        self.cpu += scaled(amounts.cpu_millis);
        self.memory += scaled(amounts.memory_bytes);
        self.ephemeral += scaled(amounts.ephemeral_bytes);
        for (name, amount) in &amounts.extended {
            match self.extended.iter_mut().find(|(listed, _)| listed == name) {
                Some((_, total)) => *total += scaled(*amount),
                None => self.extended.push((name.clone(), scaled(*amount))),
            }
        }
    }
}
