//! Drains that meet someone else: an admission policy, an EKS update, or another install.

use std::collections::BTreeSet;

use ebbtide_e2e::fleet::{GROUP_LABEL, name_of};
use ebbtide_e2e::wait_for;
use ebbtide_model::{Name, keys};
use ebbtide_simulated_aws::Faults;
use ebbtide_simulated_aws::wire::{Blueprint, Nodegroup};
use http::Method;
use serde_json::{Value, json};

use crate::history::NodeHistory;
use crate::ready::FewestReady;
use crate::world::{DISCOVERY, PODS, World, group, is_evicted, let_loops_pass, until};

const REFUSAL: &str = "the database moves only by hand";

/// Returns once the API server enforces it, as it shows on `db_pod`.
async fn refuse_to_evict_db(world: &World, db_pod: &str) {
    let manifests = format!(
        "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: keep-db}}
spec:
  matchConstraints:
    resourceRules:
    - {{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}}
  validations:
  - expression: \"!request.name.startsWith('db-')\"
    reason: Forbidden
    message: {REFUSAL}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: keep-db}}
spec: {{policyName: keep-db, validationActions: [Deny]}}
"
    );
    world.plane.apply(&manifests).await;
    let path = format!("{PODS}/{db_pod}/eviction?dryRun=All");
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": db_pod}});
    until("the policy to be enforced", async || {
        let reply = world.plane.try_send(Method::POST, &path, &eviction).await;
        reply.is_err_and(|error| error.to_string().contains(REFUSAL))
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn a_pod_whose_eviction_is_refused_costs_its_neighbours_nothing() {
    let world = World::start().await;
    let ids = world.add_group(group("mixed", 1, 10), 3).await;
    let db = world.put_one_on_each("db", &ids).await;
    world.deploy("web", 6, "200m").await;
    world.wait_for_ready("web", 6).await;
    refuse_to_evict_db(&world, name_of(&db[0])).await;
    let fewest = FewestReady::watch(&world.plane, "web").await;
    let history = NodeHistory::watch(&world.plane).await;

    let autoscaler = world.autoscaler("autoscaler", &[DISCOVERY]);
    world.wait_for_event("ScaleDownFailed", REFUSAL).await;
    // Long enough for the other nodes to have their turns.
    let_loops_pass(&autoscaler, 12).await;
    assert_eq!((fewest.get(), world.ready("db").await), (6, 3));
    assert_eq!(history.closed(), BTreeSet::new());
    assert_eq!(world.terminations(), []);

    let delete = ["delete", "validatingadmissionpolicy", "keep-db"];
    world.plane.kubectl(&delete).await;
    world.wait_to_shrink_to(1).await;
    world.wait_for_ready("web", 6).await;
    world.assert_nothing_was_lost();
    world.wait_until_unmarked().await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn an_eks_update_is_noticed_without_the_right_to_see_refreshes() {
    let world = World::start().await;
    let server = &world.fleet.server;
    let set_updating = |updating| {
        let nodegroup = Some(Nodegroup {
            updating,
            ..Nodegroup::default()
        });
        server.set_blueprint(
            "managed",
            Blueprint {
                nodegroup,
                ..Blueprint::default()
            },
        );
    };
    set_updating(true);
    world.add_group(group("managed", 1, 10), 2).await;
    server
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());

    let autoscaler = world.autoscaler("autoscaler", &[DISCOVERY]);
    let_loops_pass(&autoscaler, 12).await;
    assert_eq!(world.terminations(), []);
    set_updating(false);
    world.wait_to_shrink_to(1).await;
}

#[tokio::test]
#[ignore = "needs a Kubernetes control plane; .ci/run runs it"]
async fn two_installs_shrink_their_own_groups_side_by_side() {
    // Each is the name of an install, its namespace, its group and its app.
    const TEAMS: [&str; 2] = ["blue", "green"];
    let world = World::start().await;
    for team in TEAMS {
        world.plane.kubectl(&["create", "namespace", team]).await;
        let ids = world.add_group(group(team, 1, 10), 2).await;
        let pods = world.put_one_on_each(team, &ids).await;
        world.set_slow_to_stop(&pods, true).await;
    }
    let history = NodeHistory::watch(&world.plane).await;
    let installs = TEAMS.map(|team| {
        let flags = [
            format!("--namespace={team}"),
            format!("--nodes=1:10:{team}"),
        ];
        world.autoscaler(team, &[&flags[0], &flags[1]])
    });

    let mut expected = Vec::new();
    for team in TEAMS {
        let evicted = async || world.pods(team).await.into_iter().find(is_evicted);
        let pod = wait_for(&format!("a drain by {team}"), evicted).await;
        let node = Name::new(pod["spec"]["nodeName"].as_str().unwrap());
        expected.push((Name::new(team), node, true));
    }
    // Both drains are open at first, and then one outlasts the other.
    for (finished, team) in TEAMS.into_iter().enumerate() {
        tokio::join!(
            let_loops_pass(&installs[0], 3),
            let_loops_pass(&installs[1], 3)
        );
        assert_eq!(world.terminations(), expected[..finished]);
        world.set_slow_to_stop(&world.pods(team).await, false).await;
        world.wait_to_shrink_to(3 - finished).await;
    }

    assert_eq!(world.terminations(), expected);
    world.assert_nothing_was_lost();
    assert_eq!(history.closed().len(), 2);
    history.assert_none_was_reopened();
    history.versions().iter().for_each(assert_marked_by_its_own);
    world.wait_until_unmarked().await;
}

fn assert_marked_by_its_own(node: &Value) {
    let annotations = &node["metadata"]["annotations"];
    let marks = [keys::INSTALL, keys::REMOVAL, keys::UNNEEDED_SINCE];
    if marks.iter().any(|key| !annotations[key].is_null()) {
        let team = node["metadata"]["labels"][GROUP_LABEL].as_str().unwrap();
        let install = format!("{team}/cluster-autoscaler-status");
        assert_eq!(annotations[keys::INSTALL], install, "{node:#}");
    }
}
