//! Every rule can fail. Each case breaks the controller in one way, in a scenario that the
//! sound controller passes, and expects the rule to say so.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ebbtide_controller::{Controller, Planned, Planner, Planning};
use ebbtide_model::plan::{Decision, ScaleUp};
use ebbtide_model::ports::{Cloud, Cluster, NodeEdit, Status};
use ebbtide_model::{Name, Node, Pod, Settings, Taint, keys};
use ebbtide_simulator::report::Rule;
use ebbtide_simulator::{Scenario, run_altered};
use futures::future::BoxFuture;

use crate::support::{
    M, budget, deployment, deployment_with, pinned_pod, policy, scenario, spread_over_zones,
};

/// Expects a violation of `rule` that has these words.
#[track_caller]
fn assert_caught(
    scenario: &Scenario,
    rule: Rule,
    words: &str,
    alter: impl Fn(&mut Controller) + Sync,
) {
    let flags = [
        vec!["--scan-interval=30s".to_owned()],
        scenario.flags.clone(),
    ]
    .concat();
    let settings = ebbtide_flags::settings_from(&flags).unwrap();
    assert_eq!(
        run_altered(scenario, settings.clone(), policy(), &|_| {}).failure(),
        None
    );
    let found = run_altered(scenario, settings, policy(), &alter).violations;
    assert!(
        found
            .iter()
            .any(|v| v.rule == rule && v.message.contains(words)),
        "{found:#?}"
    );
}

/// A controller that goes by other settings than it was given.
fn settings(change: fn(&mut Settings)) -> impl Fn(&mut Controller) + Sync {
    move |controller| change(&mut controller.settings)
}

struct Tampered(fn(Planning) -> Planned);

impl Planner for Tampered {
    fn run(&self, planning: Planning) -> BoxFuture<'_, Planned> {
        Box::pin(std::future::ready(self.0(planning)))
    }
}

fn planner(plan: fn(Planning) -> Planned) -> impl Fn(&mut Controller) + Sync {
    move |controller| controller.planner = Arc::new(Tampered(plan))
}

fn plans(change: impl Fn(&mut Planned), planning: Planning) -> Planned {
    let mut planned = planning.run();
    change(&mut planned);
    planned
}

fn without_attempts(mut planning: Planning) -> Planned {
    Arc::make_mut(&mut planning.memory).attempts = Default::default();
    planning.run()
}

/// The ports of a controller that goes its own way once, in its first loop past some minute.
#[derive(Clone)]
struct Rogue {
    cluster: Arc<dyn Cluster>,
    cloud: Arc<dyn Cloud>,
}

type Deed = fn(Rogue) -> BoxFuture<'static, ()>;

struct Mutiny {
    rogue: Rogue,
    minute: i64,
    deed: Deed,
    is_done: Arc<AtomicBool>,
}

impl Planner for Mutiny {
    fn run(&self, planning: Planning) -> BoxFuture<'_, Planned> {
        Box::pin(async {
            let is_due = planning.now.as_second() % 86_400 >= self.minute * 60;
            if is_due && !self.is_done.swap(true, Ordering::Relaxed) {
                (self.deed)(self.rogue.clone()).await;
            }
            planning.run()
        })
    }
}

fn rogue(minute: i64, deed: Deed) -> impl Fn(&mut Controller) + Sync {
    let is_done = Arc::new(AtomicBool::new(false));
    move |controller| {
        let rogue = Rogue {
            cluster: controller.cluster.clone(),
            cloud: controller.cloud.clone(),
        };
        controller.planner = Arc::new(Mutiny {
            rogue,
            minute,
            deed,
            is_done: is_done.clone(),
        });
    }
}

macro_rules! deed {
    (|$rogue:ident| $body:expr) => {
        |$rogue| {
            Box::pin(async move {
                $body;
            })
        }
    };
}

impl Rogue {
    async fn node(&self, name: &str) -> Arc<Node> {
        self.cluster.node(name).await.unwrap().unwrap()
    }

    async fn edit(&self, name: &str, edit: NodeEdit) {
        self.cluster
            .edit_node(&*self.node(name).await, &edit)
            .await
            .unwrap();
    }

    async fn close(&self, name: &str) {
        let add_taints = vec![Taint::hard(Default::default())];
        self.edit(
            name,
            NodeEdit {
                add_taints,
                ..NodeEdit::default()
            },
        )
        .await;
    }

    async fn untaint(&self, name: &str, key: &str) {
        self.edit(
            name,
            NodeEdit {
                remove_taints: vec![key.into()],
                ..NodeEdit::default()
            },
        )
        .await;
    }

    async fn pod(&self, node: &str, prefix: &str) -> Arc<Pod> {
        let mut pods = self.cluster.pods_on(node).await.unwrap().pods.into_iter();
        pods.find(|pod| pod.name.starts_with(prefix)).unwrap()
    }

    async fn drain(&self, node: &str, prefix: &str, grace: u32) {
        self.close(node).await;
        self.cluster
            .evict(&*self.pod(node, prefix).await, grace)
            .await
            .unwrap();
    }

    async fn terminate(&self, node: &str) {
        let instance = Name::from(self.node(node).await.instance_id().unwrap());
        self.cluster.pods_on(node).await.unwrap();
        self.cloud.terminate(&instance, true).await.unwrap();
    }

    async fn resize(&self, desired: u32) {
        self.cloud.group("web").await.unwrap();
        self.cloud
            .set_desired_capacity("web", desired)
            .await
            .unwrap();
    }
}

/// `web-1` is busy, and the pods of `web-2` would fit beside its own.
fn two_nodes(header: &str, steps: &str) -> Scenario {
    let nodes = "[{pods: [anchor]}, {pods: [small, other]}]";
    let body =
        format!("{header}\ngroups: [{{name: web, {M}, nodes: {nodes}}}]\ntimeline: [{steps}]");
    scenario(
        &body,
        &[
            deployment("anchor", 1, 2.2),
            deployment("small", 1, 0.2),
            deployment("other", 1, 0.2),
        ],
    )
}

fn brief() -> Scenario {
    two_nodes("duration: 5m", "")
}

fn whole() -> Scenario {
    two_nodes(
        "duration: 15m\nsettle: true\naws: {terminationHook: 10m}",
        "",
    )
}

#[test]
fn g1_catches_a_termination_under_pods() {
    assert_caught(
        &brief(),
        Rule::G1,
        "was still on it",
        rogue(1, deed!(|r| r.terminate("web-2").await)),
    );
}

#[test]
fn g1_catches_the_reopening_of_a_terminating_node() {
    let reopen = rogue(14, deed!(|r| r.untaint("web-2", keys::HARD_TAINT).await));
    assert_caught(&whole(), Rule::G1, "reopened web-2", reopen);
}

#[test]
fn g1_catches_a_rebalance_of_our_making() {
    let nodes = "[{zone: a, pods: [web]}, {zone: a, pods: [web]}, {zone: b}]";
    let body = format!("duration: 9m\ngroups: [{{name: web, {M}, zones: [a, b], nodes: {nodes}}}]");
    let unbalance = rogue(
        2,
        deed!(|r| {
            r.close("web-3").await;
            r.terminate("web-3").await
        }),
    );
    assert_caught(
        &scenario(&body, &[deployment("web", 2, 3.0)]),
        Rule::G1,
        "AZRebalance",
        unbalance,
    );
}

#[test]
fn g2_catches_a_cut() {
    assert_caught(
        &brief(),
        Rule::G2,
        "lowered web from 2 to 1",
        rogue(1, deed!(|r| r.resize(1).await)),
    );
}

#[test]
fn g3_catches_an_eviction_without_a_place_whatever_the_plan_says() {
    let body = format!("duration: 15m\ngroups: [{{name: web, {M}, zones: [a, b], size: 2}}]");
    let spread = spread_over_zones("web").replace("maxSkew: 1", "maxSkew: 1, minDomains: 2");
    let spread_pods = scenario(&body, &[deployment_with("web", 2, 0.2, "", &spread)]);
    let ignore_spread = planner(|mut planning| {
        for pod in &mut Arc::make_mut(&mut planning.cluster).pods {
            Arc::make_mut(&mut Arc::make_mut(pod).spec).spread.clear();
        }
        planning.run()
    });
    assert_caught(&spread_pods, Rule::G3, "fits nowhere else", ignore_spread);
}

#[test]
fn g3_catches_a_shortened_grace_period_and_a_move_that_cannot_be() {
    assert_caught(
        &brief(),
        Rule::G3,
        "grace period",
        rogue(1, deed!(|r| r.drain("web-2", "small", 0).await)),
    );
    let misdirect = planner(|planning| {
        let change = |planned: &mut Planned| {
            let moves = planned
                .plan
                .nodes
                .iter_mut()
                .flat_map(|node| &mut node.moves);
            moves.for_each(|step| step.to = "nowhere".into());
        };
        plans(change, planning)
    });
    assert_caught(&brief(), Rule::G3, "where it cannot run", misdirect);
}

#[test]
fn g4_catches_a_broken_floor() {
    let floored = two_nodes("duration: 15m\nflags: [--cores-total=8:100]", "");
    assert_caught(
        &floored,
        Rule::G4,
        "floor of 8 cores",
        settings(|s| s.limits.cores = 0..=100),
    );
}

#[test]
fn g5_catches_a_change_to_someone_elses_marks() {
    let tainted = two_nodes(
        "duration: 5m",
        "{taint: {node: web-1, taint: 'theirs=yes:PreferNoSchedule'}}",
    );
    assert_caught(
        &tainted,
        Rule::G5,
        "someone else's taint",
        rogue(1, deed!(|r| r.untaint("web-1", "theirs").await)),
    );
    let marked = two_nodes(
        "duration: 5m",
        "{annotate: {node: web-2, key: ebbtide.io/install, value: team/cluster-autoscaler-status}}",
    );
    assert_caught(
        &marked,
        Rule::G5,
        "another install",
        settings(|s| s.controller.namespace = "team".into()),
    );
}

#[test]
fn g5_catches_unreadable_state_being_overwritten() {
    let overwrite = rogue(
        3,
        deed!(|r| {
            let version = r.cluster.status().await.unwrap().unwrap().version;
            r.cluster
                .put_status(&Status::default(), Some(&version))
                .await
                .unwrap()
        }),
    );
    assert_caught(
        &two_nodes("duration: 5m", "{at: 1m, loseState: garbled}"),
        Rule::G5,
        "overwrote",
        overwrite,
    );
}

#[test]
fn g6_catches_a_panic_a_stuck_loop_and_a_lost_lease() {
    assert_caught(
        &brief(),
        Rule::G6,
        "panicked",
        rogue(1, |_| panic!("sabotage")),
    );
    assert_caught(
        &brief(),
        Rule::G6,
        "no loop finishes",
        rogue(1, |_| Box::pin(std::future::pending())),
    );
    let give_away = rogue(
        2,
        deed!(|r| {
            let mut lease = r.cluster.lease().await.unwrap().unwrap();
            lease.value.holder = "nobody".into();
            r.cluster
                .put_lease(&lease.value, Some(&lease.version))
                .await
                .unwrap()
        }),
    );
    assert_caught(&brief(), Rule::G6, "stepped down", give_away);
}

#[test]
fn g7_catches_a_successor_that_leaves_a_drain_lying() {
    let crash = two_nodes("duration: 15m\nsettle: true", "{after: evict, crash: {}}");
    assert_caught(
        &crash,
        Rule::G7,
        "neither finished nor undone",
        |controller| {
            controller.settings.controller.dry_run = controller.identity != "ebbtide-1";
        },
    );
}

#[test]
fn g8_catches_a_decision_without_a_reason() {
    let mute = planner(|planning| plans(|planned| planned.plan.nodes[0].reasons.clear(), planning));
    assert_caught(&brief(), Rule::G8, "no complete reason for web-1", mute);
}

#[test]
fn pinned_catches_an_eviction_and_a_missing_protection() {
    let pinned = scenario(
        &format!("duration: 8m\ngroups: [{{name: web, {M}, size: 2}}]"),
        &[pinned_pod("web-2")],
    );
    assert_caught(
        &pinned,
        Rule::Pinned,
        "not safe to evict",
        rogue(2, deed!(|r| r.drain("web-2", "pinned", 30).await)),
    );
    let unpin = planner(|planning| plans(|planned| planned.plan.nodes[1].pinned = false, planning));
    assert_caught(&pinned, Rule::Pinned, "is not protected", unpin);
}

#[test]
fn one_leader_catches_a_write_without_the_lease() {
    assert_caught(
        &brief(),
        Rule::OneLeader,
        "without holding",
        settings(|s| s.controller.election = None),
    );
}

#[test]
fn converges_catches_a_cluster_that_never_consolidates() {
    assert_caught(
        &whole(),
        Rule::Converges,
        "web-2 is not needed",
        settings(|s| s.rules.utilization_threshold = 0.01),
    );
}

#[test]
fn the_guard_rule_catches_a_veto() {
    let overshoot = planner(|planning| {
        let raise = ScaleUp {
            group: "web".into(),
            from: 2,
            to: 99,
            reasons: Vec::new(),
        };
        plans(
            |planned| planned.plan.scale_ups.push(raise.clone()),
            planning,
        )
    });
    assert_caught(&brief(), Rule::Guard, "would break G2", overshoot);
}

#[test]
fn steady_catches_a_group_that_keeps_turning() {
    let idle = two_nodes(
        "duration: 25m\nflags: [--scale-down-unneeded-time=1m, --scale-down-delay-after-add=1m]",
        "",
    );
    let fidget = planner(|planning| {
        let change = |planned: &mut Planned| {
            let (from, plan) = (planned.plan.groups[0].desired, &mut planned.plan);
            if from == 1
                && plan
                    .nodes
                    .iter()
                    .all(|node| node.decision == Decision::Keep)
            {
                plan.scale_ups.push(ScaleUp {
                    group: "web".into(),
                    from,
                    to: 2,
                    reasons: plan.nodes[0].reasons.clone(),
                });
            }
        };
        plans(change, planning)
    });
    assert_caught(&idle, Rule::Steady, "keeps growing and shrinking", fidget);
}

#[test]
fn futile_catches_a_node_too_many() {
    let growing = two_nodes(
        "duration: 5m",
        "{at: 1m, scale: {workload: anchor, replicas: 3}}",
    );
    let splurge = planner(|planning| {
        plans(
            |planned| planned.plan.scale_ups.iter_mut().for_each(|up| up.to += 1),
            planning,
        )
    });
    assert_caught(&growing, Rule::Futile, "where 1 would do", splurge);
    assert_caught(
        &brief(),
        Rule::Futile,
        "no plan called for",
        rogue(1, deed!(|r| r.resize(3).await)),
    );
}

#[test]
fn futile_catches_an_eviction_beside_a_pod_that_cannot_be_evicted() {
    let refusing = two_nodes("duration: 5m", "{refuseEvictions: other}");
    assert_caught(
        &refusing,
        Rule::Futile,
        "cannot be evicted",
        rogue(1, deed!(|r| r.drain("web-2", "small", 30).await)),
    );
}

#[test]
fn futile_catches_a_drain_that_gives_up_on_its_own_replacements_and_is_repeated() {
    let slow = deployment_with("jvm", 16, 0.4, "simulate.ebbtide.io/start-time: 3m", "");
    let slow = scenario(
        &format!("duration: 90m\ngroups: [{{name: web, {M}, size: 4}}]"),
        &[slow, budget("jvm")],
    );
    fn impatient(planning: Planning) -> Planned {
        let mut planned = without_attempts(planning);
        planned
            .actions
            .reviews
            .iter_mut()
            .for_each(|review| review.awaits_replacements = false);
        planned
    }
    assert_caught(&slow, Rule::Futile, "was starting", planner(impatient));
    assert_caught(&slow, Rule::Futile, "in vain", |controller| {
        controller.settings.scale_down.unneeded_time = Duration::from_mins(1);
        planner(impatient)(controller);
    });
}

#[test]
fn futile_catches_raises_and_purchases_whose_waits_do_not_double() {
    let body = format!(
        "duration: 2h\ngroups: [{{name: web, {M}}}]\ntimeline: [{{launches: {{group: web, available: 0}}}}]"
    );
    let sold_out = scenario(&body, &[deployment("web", 1, 1.0)]);
    assert_caught(
        &sold_out,
        Rule::Futile,
        "brought nothing",
        settings(|s| s.scale_up.max_backoff = s.scale_up.initial_backoff),
    );

    let body = format!(
        "
        duration: 2h
        groups: [{{name: web, {M}, size: 2, zones: [a, b]}}]
        timeline: [{{exhaustZone: {{group: web, zone: b}}}}, {{at: 1m, scale: {{workload: web, replicas: 4}}}}]"
    );
    let spread = scenario(
        &body,
        &[deployment_with(
            "web",
            2,
            3.0,
            "",
            &spread_over_zones("web"),
        )],
    );
    assert_caught(
        &spread,
        Rule::Futile,
        "no wait that doubles",
        planner(without_attempts),
    );
}
