//! A cluster grows from nothing and shrinks again.

use ebbtide_e2e::autoscaler::Autoscaler;
use ebbtide_e2e::fleet::name_of;
use ebbtide_e2e::objects;

use crate::ready::FewestReady;
use crate::world::{World, group, let_loops_pass, until};

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_group_grows_for_pending_pods_and_is_drained_when_they_go() {
    let world = World::start().await;
    world.add_group(group("web", 0, 10), 0).await;
    let autoscaler = world.autoscaler("autoscaler", &["--nodes=0:10:web"]);
    scales_both_ways(&world, &autoscaler).await;

    world.deploy("huge", 1, "64").await;
    world.wait_for_event("NotTriggerScaleUp", "").await;
}

/// Takes the empty group `web` to four nodes, and back to the one with a pinned pod.
pub async fn scales_both_ways(world: &World, autoscaler: &Autoscaler) {
    world.deploy("load", 4, "3").await;
    world.wait_for_ready("load", 4).await;
    assert_eq!(world.fleet.group("web").desired, 4);
    world.wait_for_event("TriggeredScaleUp", "web").await;

    world.deploy("api", 8, "200m").await;
    world.plane.create(&objects::budget("api", 7)).await;
    world.wait_for_ready("api", 8).await;
    // The first by name, which is the first to go when all else is equal.
    let pinned = name_of(&world.nodes().await[0]).to_owned();
    world.pin(&pinned).await;
    let fewest = FewestReady::watch(&world.plane, "api").await;

    world.scale("load", 0).await;
    world.wait_to_shrink_to(1).await;
    world.wait_for_ready("api", 8).await;
    assert_eq!(fewest.get(), 7, "pods were evicted, one at a time");
    world.scale("api", 0).await;
    until("the pods of api to go", async || {
        world.pods("api").await.is_empty()
    })
    .await;
    let_loops_pass(autoscaler, 6).await;

    assert_eq!(
        Vec::from_iter(world.nodes().await.iter().map(name_of)),
        [&pinned]
    );
    assert_eq!(world.ready("pinned").await, 1);
    assert_eq!(
        (world.terminations().len(), world.fleet.group("web").desired),
        (3, 1)
    );
    assert!(world.resizes("web").iter().all(|(from, to)| to > from));
    world.assert_nothing_was_lost();
    world.wait_until_unmarked().await;
    assert!(autoscaler.get("/health-check").await.is_some());
}
