//! `NodePorts`: a host port has one user per protocol and address.

use ebbtide_model::PodSpec;
use ebbtide_model::pod::HostPort;

use super::Verdict;
use crate::Refusal;
use crate::index::{NodeEntry, Pods};

pub fn check(spec: &PodSpec, entry: &NodeEntry, pods: &Pods<'_>) -> Verdict {
    let is_taken = |wanted: &&HostPort| {
        let holders = entry.port_holders.iter();
        let mut held = holders.flat_map(|&pod| &pods.get(pod).spec.host_ports);
        held.any(|held| clash(wanted, held))
    };
    let taken = spec.host_ports.iter().find(is_taken);
    taken.map_or(Ok(()), |taken| Err(Refusal::HostPort(taken.port)))
}

fn clash(a: &HostPort, b: &HostPort) -> bool {
    let share_an_address = a.ip.is_none() || b.ip.is_none() || a.ip == b.ip;
    a.port == b.port && a.protocol == b.protocol && share_an_address
}
