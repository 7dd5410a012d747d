use std::sync::Arc;

use ebbtide_model::plan::Outcome;
use ebbtide_model::pod::Owner;
use ebbtide_model::{ClusterState, Node, PodSpec, Settings, plan};

use super::*;

const START: Timestamp = Timestamp::UNIX_EPOCH;

fn abandon(
    attempts: &mut Attempts,
    node: &str,
    obstacle: Option<Arc<Pod>>,
    disturbed: bool,
    now: Timestamp,
) {
    let reason = Reason::host("Whim", "Node/n", "stay");
    let how = Abandoned {
        reason,
        disturbed,
        obstacle,
    };
    attempts.drain_abandoned(&node.into(), &how, &Settings::default(), now);
}

#[test]
fn the_wait_doubles_to_a_day_or_if_nothing_was_evicted_to_half_an_hour() {
    for (disturbed, minutes) in [
        (true, [5, 10, 20, 40, 80, 160, 320, 640, 1280, 1440]),
        (false, [5, 10, 20, 30, 30, 30, 30, 30, 30, 30]),
    ] {
        let (mut attempts, mut now) = (Attempts::default(), START);
        for wait in minutes {
            abandon(&mut attempts, "n", None, disturbed, now);
            // Through its stored form, as after a restart.
            attempts = serde_json::from_value(serde_json::to_value(&attempts).unwrap()).unwrap();
            let end = attempts.waits_end(now).unwrap();
            assert_eq!(duration::since(now, end), Duration::from_mins(wait));
            now = end;
        }
    }
}

#[test]
fn the_wait_ends_when_its_obstacle_has_left_but_not_when_the_cache_is_behind() {
    let pod = Arc::new(Pod {
        namespace: "default".into(),
        name: "db".into(),
        ..Pod::default()
    });
    let mut attempts = Attempts::default();
    abandon(&mut attempts, "n", Some(pod.clone()), true, START);
    for (pods, is_waiting) in [(vec![], true), (vec![pod], true), (vec![], false)] {
        let nodes = vec![Arc::new(Node {
            name: "n".into(),
            ..Node::default()
        })];
        let cluster = ClusterState {
            nodes,
            pods,
            ..ClusterState::default()
        };
        attempts.judge_drains(&cluster, &BTreeSet::new(), START);
        assert_eq!(attempts.drain_wait("n", START).is_some(), is_waiting);
    }
}

#[test]
fn only_the_latest_attempts_are_kept() {
    let mut attempts = Attempts::default();
    let second = |n: usize| duration::after(START, Duration::from_secs(n as u64));
    for n in 0..MAX_ATTEMPTS + 5 {
        abandon(&mut attempts, &format!("n{n}"), None, true, second(n));
    }
    forget_the_old(&mut attempts.drains, second(MAX_ATTEMPTS));
    assert_eq!(attempts.drains.len(), MAX_ATTEMPTS);
    assert!(!attempts.drains.contains_key("n4") && attempts.drains.contains_key("n5"));
}

#[test]
fn a_move_is_blamed_for_growth_or_a_reopening_only_if_nothing_else_explains_it() {
    let pod = |name: &str, workload: &str| {
        let mut spec = PodSpec::default();
        spec.requests.cpu_millis = 1000;
        Arc::new(Pod {
            name: name.into(),
            owner: Some(Arc::new(Owner {
                name: workload.into(),
                ..Owner::default()
            })),
            spec: Arc::new(spec),
            ..Pod::default()
        })
    };
    let cluster = |pods: &[&Arc<Pod>], ready| ClusterState {
        nodes: vec![Arc::new(Node {
            name: "to".into(),
            ready,
            ..Node::default()
        })],
        pods: pods.iter().copied().cloned().collect(),
        ..ClusterState::default()
    };
    let (moved, replacement, other) = (pod("a", "web"), pod("b", "web"), pod("c", "db"));
    let entry = |outcome, code| PendingPod {
        pod: replacement.key(),
        outcome,
        group: None,
        reasons: [Reason::host(code, "Cluster", "")].into(),
    };
    let grows = entry(Outcome::ScaleUp, "TriggeredScaleUp");
    let recalled = entry(Outcome::Fits, "AwaitingReopening");
    let fits = entry(Outcome::Fits, "FitsExistingNode");
    for (after, entry, is_blamed) in [
        (cluster(&[&replacement], true), &grows, true),
        (cluster(&[&replacement], true), &recalled, true),
        (cluster(&[&replacement], true), &fits, false),
        (cluster(&[&replacement, &other], true), &grows, false),
        (cluster(&[&replacement, &other], true), &recalled, false),
        (cluster(&[&replacement], false), &grows, false),
    ] {
        let mut attempts = Attempts::default();
        let moves = [plan::Move {
            pod: moved.key(),
            to: "to".into(),
        }];
        let before = cluster(&[&moved], true);
        attempts.drain_began(&"from".into(), &before.pods, &moves, &before, START);
        let pending = [(moved.workload(), vec![(&*replacement, entry)])].into();
        attempts.judge_moves(&after, &pending, &BTreeSet::new(), START);
        let is_held = |pod: &Pod| attempts.move_wait([pod].into_iter(), START).is_some();
        assert_eq!((is_held(&replacement), is_held(&other)), (is_blamed, false));
    }
}
