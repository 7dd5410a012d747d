//! A sound planner never trips the guard, so these feed it unsound actions by hand.

use std::sync::Arc;

use ebbtide_model::report::RemovalKind;
use ebbtide_model::{ClusterState, Instance, NodeId, Pod, PodId, PodSpec, Settings, Timestamp};
use ebbtide_planner::{History, plan_once};

use super::*;

fn cpu(cpu_millis: i64) -> Resources {
    Resources {
        cpu_millis,
        ..Resources::default()
    }
}

fn group(min: u32) -> Group {
    let instance = |n| Instance {
        id: format!("i-{n}").into(),
        zone: "a".into(),
        lifecycle: Lifecycle::InService,
        protected: true,
    };
    Group {
        name: "web".into(),
        min,
        max: 5,
        desired: 4,
        instances: (0..4).map(instance).collect(),
        protects_new_instances: true,
        ..Group::default()
    }
}

/// Nodes 0 to 2 have 4 CPUs and one pod each, of 1, 1 and 3 CPUs; instance 3 has no Node.
fn facts(min: u32, min_cores: i64) -> Arc<Facts> {
    let node = |n| Node {
        name: format!("n{n}").into(),
        provider_id: format!("aws:///a/i-{n}").into(),
        allocatable: cpu(4000),
        ready: true,
        ..Node::default()
    };
    let pod = |(n, millis)| Pod {
        name: format!("p{n}").into(),
        node: Some(format!("n{n}").into()),
        spec: Arc::new(PodSpec {
            requests: cpu(millis),
            ..PodSpec::default()
        }),
        ..Pod::default()
    };
    let cluster = ClusterState {
        nodes: (0..3).map(node).map(Arc::new).collect(),
        pods: [(0, 1000), (1, 1000), (2, 3000)]
            .map(pod)
            .map(Arc::new)
            .into(),
        ..ClusterState::default()
    };
    let mut settings = Settings::default();
    settings.limits.cores = min_cores..=1000;
    plan_once(
        cluster,
        Some(vec![group(min)]),
        &settings,
        None,
        Timestamp::UNIX_EPOCH,
    )
    .facts
}

fn removal(node: u32, to: Option<u32>) -> Removal {
    Removal {
        node: NodeId(node),
        group: "web".into(),
        instance: format!("i-{node}").into(),
        kind: RemovalKind::Underutilized,
        moves: to.map(|to| (PodId(node), NodeId(to))).into_iter().collect(),
        cause: Default::default(),
        awaits_deletion: false,
    }
}

#[track_caller]
fn assert_vetoed(check: Check, cause: &str) {
    let message = check.unwrap_err().message;
    assert!(message.contains(cause), "{message}");
}

#[test]
fn every_pod_needs_room_on_a_node_that_stays() {
    let facts = facts(0, 0);
    let mut guard = Guard::new(&facts, &[]);
    assert_vetoed(guard.removal(&removal(0, None)), "no usable place");
    assert_vetoed(guard.removal(&removal(0, Some(0))), "no usable place");
    assert_eq!(guard.removal(&removal(0, Some(2))), Ok(()));
    assert_vetoed(guard.removal(&removal(1, Some(0))), "no usable place");
    assert_vetoed(guard.removal(&removal(1, Some(2))), "overfill n2");
    assert_vetoed(guard.removal(&removal(2, Some(1))), "moving to it");
}

#[test]
fn floors_count_removals_under_way() {
    let under_way = ["n1".into()];
    for (facts, cause) in [
        (facts(3, 0), "its minimum"),
        (facts(0, 8), "core or memory floor"),
    ] {
        assert_eq!(
            Guard::new(&facts, &[]).removal(&removal(0, Some(2))),
            Ok(())
        );
        assert_vetoed(
            Guard::new(&facts, &under_way).removal(&removal(0, Some(2))),
            cause,
        );
    }
}

#[test]
fn only_the_named_instance_may_go() {
    let facts = facts(0, 0);
    let mut guard = Guard::new(&facts, &[]);
    let mistaken = Removal {
        instance: "i-2".into(),
        ..removal(0, Some(1))
    };
    assert_vetoed(guard.removal(&mistaken), "not its instance");
    let stray = |id: &str| Stray {
        group: "web".into(),
        instance: id.into(),
        history: History::NeverJoined,
    };
    assert_eq!(guard.stray(&stray("i-3")), Ok(()));
    assert_vetoed(guard.stray(&stray("i-2")), "without a Node");
}

#[test]
fn a_scale_up_goes_up_and_stays_in_bounds() {
    let facts = facts(0, 0);
    let to = |to| {
        Guard::new(&facts, &[]).scale_up(&ScaleUp {
            group: "web".into(),
            from: 4,
            to,
            reasons: vec![],
        })
    };
    assert_eq!(to(5), Ok(()));
    for size in [3, 4, 6] {
        assert_vetoed(to(size), "G2");
    }
}

#[test]
fn a_lowering_needs_a_fully_protected_group_at_rest() {
    let protected = Group {
        desired: 5,
        ..group(0)
    };
    assert_eq!(lowering(&protected, 4, &[]), Ok(()));
    assert_vetoed(
        lowering(&protected, 3, &[]),
        "below its minimum or its size",
    );
    let spoilers: [fn(&mut Group); 3] = [
        |group| group.protects_new_instances = false,
        |group| group.instances[0].protected = false,
        |group| group.instances[0].lifecycle = Lifecycle::Pending,
    ];
    for spoil in spoilers {
        let mut group = protected.clone();
        spoil(&mut group);
        assert_vetoed(lowering(&group, 4, &[]), "G2");
    }
}
