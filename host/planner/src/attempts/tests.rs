use std::sync::Arc;

use ebbtide_model::{ClusterState, Node, Settings};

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
