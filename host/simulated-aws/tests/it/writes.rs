use ebbtide_simulated_aws::{Chooser, Write};

use crate::{CALLER, GROUP, World};

#[test]
fn limits_are_refusals_and_never_clamps() {
    let (mut world, ids) = World::new("aa");
    world.0.edit_group(GROUP, |group| group.min = 2);
    for (result, words) in [
        (world.resize(1), "below min value 2"),
        (world.resize(101), "above max value 100"),
        (
            world.terminate(&ids[0], true),
            "desiredSize equals minSize (2)",
        ),
        (
            world.terminate(&"i-0".into(), true),
            "Instance Id not found",
        ),
        (
            world.protect(&vec![ids[0].clone(); 51], true),
            "between 1 and 50",
        ),
    ] {
        assert!(result.unwrap_err().message.contains(words), "{words}");
    }
    assert_eq!((world.group().desired, world.group().live_count()), (2, 2));
    assert_eq!(world.0.writes().len(), 5);
}

#[test]
fn a_repeated_terminate_may_cost_a_second_instance() {
    for decrements_twice in [true, false] {
        let (mut world, ids) = World::new("aa");
        world.0.behaviour.unconfirmed.decrements_twice = decrements_twice;
        world.terminate(&ids[0], true).unwrap();
        world.terminate(&ids[0], true).unwrap();
        world.wait(600);
        let second = (ids[1].clone(), Chooser::ScaleIn(CALLER.into()));
        assert_eq!(world.victims().get(1), decrements_twice.then_some(&second));
    }
}

#[test]
fn a_pending_instance_may_or_may_not_be_terminated() {
    for terminates_pending in [true, false] {
        let (mut world, _) = World::new("");
        world.0.behaviour.unconfirmed.terminates_pending = terminates_pending;
        let pending = world.launch_one();
        let refusal = world
            .terminate(&pending, true)
            .err()
            .map(|error| error.code);
        assert_eq!(
            refusal,
            (!terminates_pending).then_some("ScalingActivityInProgress")
        );
        world.wait(600);
        assert_eq!(world.group().instances.is_empty(), terminates_pending);
    }
}

#[test]
fn one_pending_instance_fails_a_batch_that_may_be_half_done() {
    for protects_partially in [true, false] {
        let (mut world, ids) = World::new("aa");
        world.0.behaviour.unconfirmed.protects_partially = protects_partially;
        let batch = [ids[0].clone(), world.launch_one(), ids[1].clone()];
        assert!(
            world
                .protect(&batch, true)
                .unwrap_err()
                .message
                .contains("not in InService")
        );
        let protected = batch.map(|id| world.group().instance(&id).unwrap().protected);
        assert_eq!(protected, [protects_partially, false, false]);
    }
}

#[test]
fn naming_no_process_suspends_all() {
    let (mut world, _) = World::new("a");
    let (group, processes) = (GROUP.into(), Vec::new());
    let write = Write::SetSuspended {
        group,
        processes,
        suspended: true,
    };
    world.0.write(CALLER, write).unwrap();
    world.resize(0).unwrap();
    world.wait(600);
    assert!(world.group().is_suspended("Launch"));
    assert_eq!(world.victims(), []);
}
