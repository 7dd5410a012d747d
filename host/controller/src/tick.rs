//! The loop: look, plan, check, and hand what is due to jobs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ebbtide_model::plan::Outcome;
use ebbtide_model::ports::{PortResult, Subject};
use ebbtide_model::report::Happening;
use ebbtide_model::{ClusterState, Name, Timestamp, duration};
use ebbtide_planner::{Continuation, Inputs, Planned};
use tokio::time::sleep;

use crate::guard::Guard;
use crate::status::StatusWriter;
use crate::term::{Job, Term};
use crate::{groups, marks, recall, removal};

/// Pods of one rollout turn unschedulable together; this lets one scale-up serve them.
const BATCHING_WINDOW: Duration = Duration::from_millis(750);
/// After this long without a plan, nobody can say that the nodes have stayed unneeded.
const TIMER_PATIENCE: Duration = Duration::from_mins(5);

pub async fn run(term: &Term<'_>) {
    let observer = &term.ports.observer;
    let mut status = StatusWriter::default();
    let mut last_plan = term.now();
    loop {
        observer.loop_started(term.now());
        match tick(term, &mut status).await {
            Ok(()) => last_plan = term.now(),
            Err(error) => {
                term.announcer.warn(format!("cannot plan: {error}"));
                observer.loop_failed(term.now(), &error.message);
                without_plan(term, last_plan);
            }
        }
        if !term.settings.controller.dry_run {
            term.start(Job::Save);
        }
        tokio::select! {
            biased;
            () = term.ports.cluster.pod_turned_unschedulable() => sleep(BATCHING_WINDOW).await,
            () = term.wake.notified() => sleep(BATCHING_WINDOW).await,
            () = sleep(term.settings.controller.scan_interval) => {}
        }
    }
}

/// After the listing, nothing here waits: no job can change what the plan was made from
/// before its actions are under way.
async fn tick(term: &Term<'_>, status: &mut StatusWriter) -> PortResult<()> {
    let loop_started = Instant::now();
    let mut planning_started = loop_started;
    let mut cluster = term.ports.cluster.snapshot()?;
    if groups::refresh_listing(term, &cluster).await? {
        planning_started = Instant::now();
        cluster = term.ports.cluster.snapshot()?;
    }
    let cluster = Arc::new(cluster);
    groups::observe(term, &cluster);
    let policy = term.ports.policy.current();
    let planned = with_inputs(
        term,
        cluster,
        policy.policy.as_deref(),
        ebbtide_planner::plan,
    );
    let planning_time = planning_started.elapsed();

    remember(term, &planned);
    term.announcer.planned(&planned, &policy);
    if !term.settings.controller.dry_run {
        act(term, &planned);
    }
    let mut report = planned.into_report();
    report.policy_error = policy.error;
    if term.settings.controller.write_status {
        term.ledger.set_text(status.render(&report));
    }
    (report.planning_time, report.loop_time) = (planning_time, loop_started.elapsed());
    term.ports.observer.loop_finished(Arc::new(report));
    Ok(())
}

pub fn with_inputs<T>(
    term: &Term,
    cluster: Arc<ClusterState>,
    policy: Option<&dyn ebbtide_model::policy::Policy>,
    planner: impl FnOnce(&Inputs) -> T,
) -> T {
    planner(&Inputs {
        now: term.now(),
        settings: term.settings.clone(),
        groups: groups::believed(term),
        memory: &recall::memory(term, &cluster),
        cluster,
        policy,
    })
}

fn remember(term: &Term, planned: &Planned) {
    let mut scratch = term.scratch();
    let before = scratch.timers.take().unwrap_or_default();
    // A drain keeps its timer, so that a successor that has to undo it starts again at once.
    let draining = before
        .into_iter()
        .filter(|(node, _)| scratch.removals.contains_key(node));
    let nodes = planned.plan.nodes.iter();
    let unneeded = nodes.filter_map(|node| Some((node.name.clone(), node.unneeded_since?)));
    scratch.timers = Some(draining.chain(unneeded).collect());
    scratch.wanted_marks = marks::Wanted::by(&planned.plan);
}

fn without_plan(term: &Term, last_plan: Timestamp) {
    let mut scratch = term.scratch();
    scratch.wanted_marks.forget_soft_taints();
    if duration::since(last_plan, term.now()) > TIMER_PATIENCE {
        scratch.timers = Some(Default::default());
    }
    drop(scratch);
    if let (false, Ok(cluster)) = (
        term.settings.controller.dry_run,
        term.ports.cluster.snapshot(),
    ) {
        term.start(Job::Marks(marks::Sweep::of(term, &cluster)));
    }
}

fn act(term: &Term, planned: &Planned) {
    let Planned {
        plan,
        actions,
        facts,
        ..
    } = planned;
    groups::back_off_from_dead_starts(term, facts);
    term.scratch().regrets.learn(planned);
    let under_way: Vec<Name> = term.scratch().removals.keys().cloned().collect();
    let mut guard = Guard::new(facts, &under_way);
    let passes = |check: Result<(), _>| {
        check
            .map_err(|veto| term.announcer.happened(Happening::Vetoed(veto)))
            .is_ok()
    };

    for scale_up in plan
        .scale_ups
        .iter()
        .filter(|up| passes(guard.scale_up(up)))
    {
        let served = plan.pending_pods.iter().filter(|pod| {
            pod.outcome == Outcome::ScaleUp && pod.group.as_ref() == Some(&scale_up.group)
        });
        let pods: Vec<Subject> = crate::announce::subjects(&facts.cluster, served)
            .take(crate::announce::MAX_POD_EVENTS)
            .map(|(pod, _)| pod)
            .collect();
        term.start(Job::Raise(groups::RaiseOrder {
            scale_up: scale_up.clone(),
            pods,
        }));
    }
    for review in &actions.reviews {
        if let Continuation::Stop(reason) = &review.ruling {
            removal::stop(term, &review.node, reason);
        }
    }
    for order in actions
        .removals
        .iter()
        .filter(|order| passes(guard.removal(order)))
    {
        removal::start(term, facts, order);
    }
    removal::resume_unanswered(term, &facts.cluster);
    let strays: Vec<_> = actions
        .strays
        .iter()
        .filter(|stray| passes(guard.stray(stray)))
        .collect();
    for upkeep in groups::Upkeep::for_all(term, planned, &strays) {
        term.start(Job::Upkeep(upkeep));
    }
    term.start(Job::Marks(marks::Sweep::of(term, &facts.cluster)));
}
