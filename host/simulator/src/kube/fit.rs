//! Where a pod may run: the scheduler's filters, recounted from scratch for every pod.

use std::collections::{BTreeMap, BTreeSet};

use ebbtide_model::pod::{AffinityTerm, HostPort, SpreadConstraint};
use ebbtide_model::{ClusterState, Labels, Name, Node, Pod, Taint, TaintEffect};

/// Nodes, and the pods that take room on each.
pub struct Layout<'a> {
    pub hosts: Vec<Host<'a>>,
}

pub struct Host<'a> {
    pub node: &'a Node,
    pub pods: Vec<&'a Pod>,
}

impl<'a> Layout<'a> {
    /// `nodes` are sorted by name. Pods of unknown nodes, and finished ones, are left out.
    pub fn new(
        nodes: impl Iterator<Item = &'a Node>,
        pods: impl Iterator<Item = (&'a Pod, &'a Name)>,
    ) -> Self {
        let hosts = nodes.map(Host::empty).collect();
        let mut layout = Self { hosts };
        for (pod, node) in pods.filter(|(pod, _)| !pod.is_finished()) {
            if let Some(at) = layout.position(node) {
                layout.hosts[at].pods.push(pod);
            }
        }
        layout
    }

    pub fn of(cluster: &'a ClusterState) -> Self {
        let pods = cluster.pods.iter();
        Self::new(
            cluster.nodes.iter().map(|node| &**node),
            pods.filter_map(|pod| Some((&**pod, pod.node.as_ref()?))),
        )
    }

    pub fn position(&self, node: &str) -> Option<usize> {
        let hosts = &self.hosts;
        hosts
            .binary_search_by(|h| h.node.name.as_str().cmp(node))
            .ok()
    }

    /// Positions of the hosts that pass every filter.
    pub fn places_for(&self, pod: &Pod) -> Vec<usize> {
        let mut places: Vec<usize> = (0..self.hosts.len())
            .filter(|&at| self.hosts[at].takes(pod))
            .collect();
        for constraint in &pod.spec.spread {
            let is_level = self.spread_filter(pod, constraint);
            places.retain(|&at| is_level(self.hosts[at].node));
        }
        let repelled = self.repelling_domains(pod);
        places.retain(|&at| {
            let node = self.hosts[at].node;
            !is_in_any(&repelled, node) && self.has_company(pod, &node.labels)
        });
        places
    }

    /// Whether anti-affinity keeps the pod off this host.
    pub fn repels(&self, pod: &Pod, at: usize) -> bool {
        is_in_any(&self.repelling_domains(pod), self.hosts[at].node)
    }

    fn placed(&self) -> impl Iterator<Item = (&'a Pod, &'a Labels)> {
        let hosts = self.hosts.iter();
        hosts.flat_map(|host| host.pods.iter().map(|pod| (*pod, &host.node.labels)))
    }

    fn spread_filter(&self, pod: &Pod, rule: &SpreadConstraint) -> impl Fn(&Node) -> bool {
        let selects = |other: &Pod| {
            let selector = rule.selector.as_ref();
            selector.is_some_and(|s| !s.0.is_empty() && s.matches(&other.labels))
        };
        let counted = |p: &Pod| p.namespace == pod.namespace && p.deletion.is_none() && selects(p);
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for Host { node, pods } in &self.hosts {
            let has_key = |c: &SpreadConstraint| node.labels.get(&c.topology_key).is_some();
            let is_domain = pod.spec.spread.iter().all(has_key)
                && (!rule.honors_affinity || selects_node(pod, node))
                && (!rule.honors_taints || tolerates_node(pod, node));
            if let Some(domain) = node.labels.get(&rule.topology_key).filter(|_| is_domain) {
                *counts.entry(domain).or_default() += pods.iter().filter(|p| counted(p)).count();
            }
        }
        let too_few = counts.len() < rule.min_domains as usize;
        let least = counts.values().copied().min().filter(|_| !too_few);
        let most = least.unwrap_or(0) + rule.max_skew as usize;
        let itself = usize::from(selects(pod));
        move |node| {
            let domain = node.labels.get(&rule.topology_key);
            domain.is_some_and(|d| counts.get(d).unwrap_or(&0) + itself <= most)
        }
    }

    /// Label pairs that anti-affinity rules out, whichever of the two pods declares it.
    fn repelling_domains<'p>(&self, pod: &'p Pod) -> BTreeSet<(&'p str, &'p str)>
    where
        'a: 'p,
    {
        let mut domains = BTreeSet::new();
        for (other, labels) in self.placed() {
            for (owner, target) in [(pod, other), (other, pod)] {
                let terms = owner.spec.anti_affinity.iter();
                for term in terms.filter(|term| term_selects(term, owner, target)) {
                    let key = term.topology_key.as_str();
                    domains.extend(labels.get(key).map(|value| (key, value)));
                }
            }
        }
        domains
    }

    fn has_company(&self, pod: &Pod, labels: &Labels) -> bool {
        let terms = &pod.spec.affinity;
        let is_wanted = |other: &Pod| terms.iter().all(|term| term_selects(term, pod, other));
        let wanted = || self.placed().filter(|(other, _)| is_wanted(other));
        terms.iter().all(|term| {
            let key = &term.topology_key;
            labels.get(key).is_some_and(|domain| {
                wanted().any(|(_, theirs)| theirs.get(key) == Some(domain))
                    || (wanted().next().is_none() && is_wanted(pod))
            })
        })
    }
}

impl<'a> Host<'a> {
    pub fn empty(node: &'a Node) -> Self {
        let pods = Vec::new();
        Self { node, pods }
    }

    pub fn with_daemons(node: &'a Node, cluster: &'a ClusterState) -> Self {
        let mut host = Self::empty(node);
        for daemon in &cluster.daemon_templates {
            if host.takes(daemon) {
                host.pods.push(daemon);
            }
        }
        host
    }

    /// The filters that look at no other node.
    pub fn takes(&self, pod: &Pod) -> bool {
        let cordon = Taint {
            key: Name::new_static("node.kubernetes.io/unschedulable"),
            value: Name::default(),
            effect: TaintEffect::NoSchedule,
        };
        (!self.node.unschedulable || tolerates(pod, &cordon))
            && tolerates_node(pod, self.node)
            && selects_node(pod, self.node)
            && self.has_room_for(pod)
            && !self.has_port_of(pod)
    }

    pub fn has_room_for(&self, pod: &Pod) -> bool {
        let fits = |(resource, amount)| self.free(resource) >= amount;
        (self.pods.len() as i64) < self.node.allocatable.pods && pod.spec.requests.iter().all(fits)
    }

    pub fn free(&self, resource: &str) -> i64 {
        let requests = self.pods.iter().map(|p| p.spec.requests.get(resource));
        requests.fold(self.node.allocatable.get(resource), i64::saturating_sub)
    }

    fn has_port_of(&self, pod: &Pod) -> bool {
        let clash = |a: &HostPort, b: &HostPort| {
            (a.port, &a.protocol) == (b.port, &b.protocol)
                && (a.ip.is_none() || b.ip.is_none() || a.ip == b.ip)
        };
        let taken = || self.pods.iter().flat_map(|p| &p.spec.host_ports);
        let mut wanted = pod.spec.host_ports.iter();
        wanted.any(|a| taken().any(|b| clash(a, b)))
    }
}

fn is_in_any(domains: &BTreeSet<(&str, &str)>, node: &Node) -> bool {
    domains.iter().any(|(k, v)| node.labels.get(k) == Some(v))
}

pub fn selects_node(pod: &Pod, node: &Node) -> bool {
    let affinity = pod.spec.node_affinity.as_ref();
    pod.spec.node_selector.matches(&node.labels)
        && affinity.is_none_or(|a| a.matches(&node.name, &node.labels))
}

pub fn tolerates_node(pod: &Pod, node: &Node) -> bool {
    let mut taints = node.taints.iter();
    taints.all(|taint| taint.effect == TaintEffect::PreferNoSchedule || tolerates(pod, taint))
}

pub fn tolerates(pod: &Pod, taint: &Taint) -> bool {
    pod.spec.tolerations.iter().any(|t| t.tolerates(taint))
}

/// A simulated namespace has only the label that the API server gives every namespace.
pub fn namespace_labels(namespace: &str) -> Labels {
    Labels::from_iter([("kubernetes.io/metadata.name", namespace)])
}

fn term_selects(term: &AffinityTerm, owner: &Pod, target: &Pod) -> bool {
    let in_scope = match &term.namespace_selector {
        None if term.namespaces.is_empty() => owner.namespace == target.namespace,
        None => false,
        Some(selector) => selector.matches(&namespace_labels(&target.namespace)),
    };
    let selector = term.selector.as_ref();
    (in_scope || term.namespaces.contains(&target.namespace))
        && selector.is_some_and(|s| s.matches(&target.labels))
}
