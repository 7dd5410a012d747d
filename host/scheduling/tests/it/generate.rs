//! Random clusters, from a vocabulary so small that constraints keep colliding.

use std::sync::Arc;

use ebbtide_model::labels::{NodeSelector, NodeSelectorTerm, Operator, Requirement};
use ebbtide_model::pod::{AffinityTerm, HostPort, Phase, SpreadConstraint, Toleration};
use ebbtide_model::storage::{AttachLimits, Claim, Storage, StorageClass, Volume};
use ebbtide_model::{
    ClusterState, Labels, Name, Node, Pod, PodSpec, Resources, Selector, Taint, TaintEffect,
    Timestamp, keys,
};
use fastrand::Rng;

const VALUES: [&str; 3] = ["a", "b", "c"];
const NAMESPACES: [&str; 3] = ["one", "one", "two"];
const TOPOLOGIES: [&str; 4] = [keys::HOSTNAME, keys::HOSTNAME, keys::ZONE, "rack"];
const CLAIMS: u32 = 8;

pub fn cluster(seed: u64, nodes: usize, pods: usize) -> ClusterState {
    let rng = &mut Rng::with_seed(seed);
    let nodes: Vec<_> = (0..nodes).map(|n| Arc::new(node(rng, n))).collect();
    let mut storage = storage(rng);
    for node in &nodes {
        (storage.attach_limits).insert(node.name.clone(), attach_limits(rng));
    }
    let mut cluster = ClusterState {
        storage: Arc::new(storage),
        namespaces: Arc::new([("one".into(), Labels::from_iter([("team", "a")]))].into()),
        ..ClusterState::default()
    };
    // Among thousands of pods, broad anti-affinity would leave no place for anything.
    let is_crowded = pods > 100;
    while cluster.pods.len() < pods {
        let mut replica = pod(rng);
        if is_crowded && rng.u32(..20) > 0 {
            Arc::make_mut(&mut replica.spec).anti_affinity.clear();
        }
        for _ in 0..rng.u32(1..4) {
            let mut pod = replica.clone();
            let name = Some(nodes[rng.usize(..nodes.len())].name.clone());
            match rng.u32(..12) {
                0 => pod.nominated_node = name,
                1 => (pod.node, pod.deletion) = (name, Some(Timestamp::UNIX_EPOCH)),
                2 => (pod.node, pod.phase) = (name, Phase::Succeeded),
                _ => pod.node = name,
            }
            cluster.pods.push(Arc::new(pod));
        }
    }
    ClusterState { nodes, ..cluster }
}

/// Roomy nodes, nearly all of which hold a pod of a spread and of an anti-affine workload.
pub fn wide_workloads(nodes: usize) -> ClusterState {
    let rng = &mut Rng::with_seed(0);
    let mut cluster = cluster(0, nodes, 0);
    for node in &mut cluster.nodes {
        Arc::make_mut(node).allocatable.pods = 100;
    }
    for app in ["a", "b"] {
        let selector = Some(Selector(vec![Requirement::equals("app", app)]));
        let topology_key = keys::HOSTNAME.into();
        let mut spec = PodSpec::default();
        match app {
            "a" => spec.spread.push(SpreadConstraint {
                topology_key,
                selector,
                max_skew: 1,
                ..spread(rng)
            }),
            _ => spec.anti_affinity.push(AffinityTerm {
                topology_key,
                selector,
                namespaces: Vec::new(),
                namespace_selector: None,
            }),
        }
        let replica = Pod {
            namespace: "one".into(),
            labels: Labels::from_iter([("app", app)]),
            spec: Arc::new(spec),
            ..Pod::default()
        };
        for node in cluster.nodes.iter().filter(|_| rng.u32(..20) > 0) {
            let node = Some(node.name.clone());
            cluster.pods.push(Arc::new(Pod {
                node,
                ..replica.clone()
            }));
        }
    }
    cluster
}

pub fn node(rng: &mut Rng, number: usize) -> Node {
    let name = Name::from(format!("n{number:04}"));
    let mut labels = vec![(keys::HOSTNAME, name.clone())];
    labels.extend(maybe(rng, 9, |rng| (keys::ZONE, pick(rng, &VALUES))));
    labels.extend(maybe(rng, 8, |rng| {
        ("rack", rng.usize(..=number / 4).to_string().into())
    }));
    let taint = |rng: &mut Rng| Taint {
        key: pick(rng, &VALUES),
        value: Name::default(),
        effect: [TaintEffect::NoSchedule, TaintEffect::PreferNoSchedule][rng.usize(..2)],
    };
    let mut allocatable = resources(rng, 4000);
    allocatable.cpu_millis += 1000;
    allocatable.pods = rng.i64(4..14);
    Node {
        name,
        labels: labels.into_iter().collect(),
        taints: Vec::from_iter(maybe(rng, 2, taint)),
        unschedulable: rng.u32(..15) == 0,
        allocatable,
        ..Node::default()
    }
}

pub fn attach_limits(rng: &mut Rng) -> AttachLimits {
    Vec::from_iter(maybe(rng, 7, |rng| {
        ("ebs.csi.aws.com".into(), rng.u32(..3))
    }))
}

pub fn pod(rng: &mut Rng) -> Pod {
    let port = |rng: &mut Rng| HostPort {
        protocol: "TCP".into(),
        port: rng.u16(80..82),
        ip: maybe(rng, 5, |rng| pick(rng, &VALUES)),
    };
    let toleration = |rng: &mut Rng| Toleration {
        key: pick(rng, &["a", "b", ""]),
        ..Toleration::default()
    };
    let spec = PodSpec {
        requests: resources(rng, 700),
        node_selector: maybe(rng, 1, |rng| selector(rng, &[keys::ZONE])).unwrap_or_default(),
        node_affinity: maybe(rng, 2, node_selector),
        tolerations: several(rng, 4, toleration),
        spread: several(rng, 4, spread),
        affinity: several(rng, 2, term),
        anti_affinity: several(rng, 1, term),
        host_ports: several(rng, 2, port),
        inline_ebs_volumes: several(rng, 1, |rng| pick(rng, &VALUES)),
        priority: rng.i32(-1..3),
        never_preempts: rng.u32(..4) == 0,
        ..PodSpec::default()
    };
    let mut labels = vec![("app", pick(rng, &VALUES))];
    labels.extend(maybe(rng, 5, |rng| ("tier", pick(rng, &VALUES))));
    Pod {
        namespace: pick(rng, &NAMESPACES),
        labels: labels.into_iter().collect(),
        spec: Arc::new(spec),
        claims: several(rng, 2, |rng| rng.u32(..=CLAIMS).to_string().into()).into(),
        ..Pod::default()
    }
}

fn storage(rng: &mut Rng) -> Storage {
    let mut storage = Storage::default();
    let class = StorageClass {
        provisioner: "ebs.csi.aws.com".into(),
        waits_for_first_consumer: true,
        allowed_topologies: maybe(rng, 5, node_selector),
    };
    storage.classes.insert("late".into(), class);
    for (namespace, number) in (0..CLAIMS).flat_map(|n| [("one", n), ("two", n)]) {
        let name = Name::from(format!("{namespace}-{number}"));
        let volume = Volume {
            labels: Labels::from_iter(maybe(rng, 2, |rng| (keys::ZONE, pick(rng, &VALUES)))),
            node_affinity: maybe(rng, 4, node_selector),
            csi: Some(("ebs.csi.aws.com".into(), rng.u32(..12).to_string().into())),
        };
        storage.volumes.insert(name.clone(), volume);
        let claim = Claim {
            volume: maybe(rng, 7, |_| name),
            class: maybe(rng, 9, |_| "late".into()),
            read_write_once_pod: rng.u32(..5) == 0,
            ..Claim::default()
        };
        (storage.claims).insert((namespace.into(), number.to_string().into()), claim);
    }
    storage
}

fn resources(rng: &mut Rng, most: i64) -> Resources {
    let mut resources = Resources {
        cpu_millis: rng.i64(0..most),
        memory_bytes: rng.i64(0..most) << 20,
        ..Resources::default()
    };
    if rng.i64(0..5000) < most {
        resources.set(keys::GPU, 1 + most / 2000);
    }
    resources
}

fn spread(rng: &mut Rng) -> SpreadConstraint {
    SpreadConstraint {
        topology_key: pick(rng, &TOPOLOGIES),
        max_skew: rng.u32(1..3),
        min_domains: [1, 1, 3, 8][rng.usize(..4)],
        selector: pod_selector(rng),
        honors_affinity: rng.bool(),
        honors_taints: rng.bool(),
    }
}

fn term(rng: &mut Rng) -> AffinityTerm {
    AffinityTerm {
        topology_key: pick(rng, &TOPOLOGIES),
        selector: pod_selector(rng),
        namespaces: several(rng, 2, |rng| pick(rng, &NAMESPACES)),
        namespace_selector: maybe(rng, 2, |rng| selector(rng, &["team"])),
    }
}

fn pod_selector(rng: &mut Rng) -> Option<Selector> {
    maybe(rng, 9, |rng| selector(rng, &["app", "app", "tier"]))
}

fn node_selector(rng: &mut Rng) -> NodeSelector {
    NodeSelector(several(rng, 10, |rng| NodeSelectorTerm {
        labels: selector(rng, &[keys::ZONE, keys::ZONE, "rack"]),
        name: Vec::new(),
    }))
}

fn selector(rng: &mut Rng, keys: &[&str]) -> Selector {
    use Operator::{DoesNotExist, Exists, In, NotIn};
    Selector(several(rng, 9, |rng| Requirement {
        key: pick(rng, keys),
        operator: [In, In, In, NotIn, Exists, DoesNotExist][rng.usize(..6)],
        values: several(rng, 10, |rng| pick(rng, &["a", "b", "c", "1"])),
    }))
}

fn pick(rng: &mut Rng, names: &[&str]) -> Name {
    names[rng.usize(..names.len())].into()
}

fn maybe<T>(rng: &mut Rng, in_ten: u32, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u32(..10) < in_ten).then(|| make(rng))
}

/// With that chance, one or sometimes two.
fn several<T>(rng: &mut Rng, in_ten: u32, make: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let count = maybe(rng, in_ten, |rng| 1 + u32::from(rng.u32(..3) == 0));
    (0..count.unwrap_or(0)).map(|_| make(rng)).collect()
}
