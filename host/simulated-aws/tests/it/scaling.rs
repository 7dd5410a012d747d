use ebbtide_model::Lifecycle;
use ebbtide_simulated_aws::{
    Chooser, EventKind, Launch, LaunchFailure, Launches, NewInstance, RefreshProtected,
    TerminationPolicy,
};

use crate::{CALLER, GROUP, World};

#[test]
fn a_cut_to_the_listed_size_under_launches_kills_old_instances() {
    let (mut world, old) = World::new("aaaaaa");
    world.0.edit_group(GROUP, |group| {
        group.termination_policy = TerminationPolicy::OldestInstance;
        group.launches.next = [Launch::Fails(LaunchFailure::NoCapacity)].into();
    });
    world.resize(11).unwrap();
    world.wait_until(|account| {
        !account
            .activities_at(GROUP, account.now())
            .unwrap()
            .is_empty()
    });
    assert!(world.history_says("InsufficientInstanceCapacity"));
    assert_eq!(world.group().instances.len(), 6);

    world.resize(6).unwrap();
    assert_eq!(world.0.writes()[1].before.as_ref().unwrap().unlisted, 4);
    world.wait(600);
    let blamed = old[..4]
        .iter()
        .map(|id| (id.clone(), Chooser::ScaleIn(CALLER.into())));
    assert_eq!(world.victims(), Vec::from_iter(blamed));
    assert!(world.history_says("was selected for termination"));
}

#[test]
fn a_number_that_is_restored_in_time_has_no_effect() {
    let (mut world, _) = World::new("aaa");
    world.resize(0).unwrap();
    world.wait(2);
    world.resize(3).unwrap();
    world.wait(600);
    assert_eq!(world.0.take_events(), []);
    assert_eq!(world.0.next_due(), None);
}

#[test]
fn a_protected_surplus_stays_until_one_is_released() {
    let (mut world, ids) = World::new("aaa");
    world.protect(&ids, true).unwrap();
    world.resize(1).unwrap();
    world.wait(600);
    assert_eq!(world.victims(), []);
    assert!(world.history_says("all remaining instances are protected"));

    world.protect(&ids[1..2], false).unwrap();
    world.wait(30);
    assert_eq!(
        world.victims(),
        [(ids[1].clone(), Chooser::ScaleIn(CALLER.into()))]
    );
}

#[test]
fn inherited_protection_may_begin_only_in_service() {
    for scales_in_pending in [true, false] {
        let (mut world, _) = World::new("");
        world.0.behaviour.unconfirmed.scales_in_pending = scales_in_pending;
        world
            .0
            .edit_group(GROUP, |group| group.protects_new_instances = true);
        world.launch_one();
        world.resize(0).unwrap();
        world.wait(600);
        assert_eq!(world.group().live_count(), u32::from(!scales_in_pending));
    }
}

#[test]
fn emptying_one_zone_costs_an_instance_of_the_other() {
    let (mut world, ids) = World::new("aab");
    world.terminate(&ids[2], true).unwrap();
    world.protect(&ids[..1], true).unwrap();
    world.wait(600);
    assert_eq!(world.victims()[1..], [(ids[1].clone(), Chooser::Rebalance)]);
    assert_eq!(world.group().live().filter(|i| i.zone == "b").count(), 1);
}

#[test]
fn suspension_or_protection_stops_a_rebalance_for_good() {
    for suspend in [true, false] {
        let (mut world, ids) = World::new("aab");
        world.terminate(&ids[2], true).unwrap();
        if suspend {
            world.0.edit_group(GROUP, |g| {
                g.suspended_processes = vec!["AZRebalance".into()]
            });
        } else {
            world.protect(&ids[..2], true).unwrap();
        }
        world.wait(3600);
        assert!(
            ids[..2]
                .iter()
                .all(|id| world.group().instance(id).is_some())
        );
        assert_eq!(
            (world.group().instances.len(), world.0.next_due()),
            (2, None)
        );
    }
}

#[test]
fn aws_keeps_trying_until_capacity_comes() {
    let (mut world, _) = World::new("a");
    world
        .0
        .edit_group(GROUP, |group| group.launches.available = Some(2));
    world.resize(4).unwrap();
    world.wait(3600);
    assert_eq!(world.group().live_count(), 2);
    world.0.edit_group(GROUP, |group| {
        group.launches = Launches::always(Launch::NeverJoins)
    });
    world.wait(300);
    let kinds = Vec::from_iter(world.0.take_events().into_iter().map(|event| event.kind));
    assert_eq!(
        kinds,
        [true, false, false].map(|joins| EventKind::Running { joins })
    );
}

#[test]
fn nothing_launches_while_launch_is_suspended() {
    let (mut world, _) = World::new("");
    world.0.edit_group(GROUP, |group| {
        group.suspended_processes = vec!["Launch".into()]
    });
    world.resize(2).unwrap();
    world.wait(600);
    assert_eq!(world.group().instances, []);
}

#[test]
fn spot_takes_a_protected_instance_and_aws_replaces_it() {
    let (mut world, ids) = World::new("a");
    world.protect(&ids, true).unwrap();
    world.0.reclaim(&ids[0]);
    assert_eq!(world.group().instances[0].lifecycle, Lifecycle::Leaving);
    world.wait(600);
    assert_eq!(world.victims(), [(ids[0].clone(), Chooser::Spot)]);
    assert_eq!((world.group().desired, world.group().live_count()), (1, 1));
}

#[test]
fn a_refresh_treats_protected_instances_as_it_was_told() {
    for (protected, replaced, still_runs) in [
        (RefreshProtected::Wait, 2, true),
        (RefreshProtected::Ignore, 2, false),
        (RefreshProtected::Refresh, 3, false),
    ] {
        let (mut world, ids) = World::new("aaa");
        world.protect(&ids[..1], true).unwrap();
        world.0.start_refresh(GROUP, protected);
        world.wait(1800);
        assert_eq!(world.victims().len(), replaced);
        assert_eq!(world.0.truth(GROUP).unwrap().refreshing, still_runs);
        world.wait(3600);
        assert!(!world.0.truth(GROUP).unwrap().refreshing);
    }
}

#[test]
fn a_warm_instance_is_neither_capacity_nor_a_victim() {
    let (mut world, _) = World::new("a");
    let warm = world.0.add_instance(
        GROUP,
        NewInstance {
            warm: true,
            ..Default::default()
        },
    );
    assert_eq!(world.group().desired, 1);
    assert!(world.terminate(&warm, false).is_err());
    world.resize(0).unwrap();
    world.wait(600);
    assert_eq!(world.group().instances.len(), 1);
    assert_eq!(
        world.group().instance(&warm).unwrap().lifecycle,
        Lifecycle::Aside
    );
}

#[test]
fn the_size_of_the_steps_does_not_change_what_happens() {
    let run = |step: u64| {
        let (mut world, _) = World::new("aab");
        world.0.edit_group(GROUP, |group| {
            group.launches.chances = vec![(Launch::Vanishes, 0.4)]
        });
        for desired in [20, 4] {
            world.resize(desired).unwrap();
            (0..300 / step).for_each(|_| world.wait(step));
        }
        world.0.take_events()
    };
    assert!(run(1).len() > 30);
    assert_eq!(run(1), run(300));
}
