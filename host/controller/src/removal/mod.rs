//! Removing one node: check, taint, drain, look once more, terminate by name.

mod drain;
mod turnover;

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::policy::Facts;
use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::report::{Happening, RemovalKind};
use ebbtide_model::{ClusterState, Name, Node, Reason, duration, keys};
use ebbtide_planner::{Removal, RemovalUnderWay};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::groups::{self, Target};
use crate::marks::{self, RemovalMark};
use crate::term::{Job, Term};

/// Tries of one step in a row before the removal is given up.
const MAX_ATTEMPTS: u32 = 6;
const DELAY_ANNOTATION_POLL: Duration = Duration::from_secs(5);

pub struct Order {
    pub node: Arc<Node>,
    group: Name,
    instance: Name,
    kind: RemovalKind,
    pods: u32,
    pause: bool,
    first_step: Step,
    stopped: CancellationToken,
}

/// The loop's handle on a removal.
pub struct Running {
    pub group: Name,
    pub progress: RemovalUnderWay,
    stop_reason: Option<Reason>,
    stopped: CancellationToken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// Nothing has been written yet.
    Preflight,
    Taint,
    /// Lets bindings in flight land.
    Pause,
    Drain,
    EvictDaemons,
    AwaitDelayAnnotations,
    Terminate,
    Done,
}

/// Why a step did not succeed.
pub enum Setback {
    /// The node must stay.
    Keep(Reason),
    Failed {
        cloud: bool,
        error: PortError,
    },
    ShuttingDown,
}

impl From<Reason> for Setback {
    fn from(reason: Reason) -> Self {
        Self::Keep(reason)
    }
}

impl Setback {
    pub fn cloud(error: PortError) -> Self {
        Self::Failed { cloud: true, error }
    }

    pub fn cluster(error: PortError) -> Self {
        Self::Failed {
            cloud: false,
            error,
        }
    }
}

pub fn start(term: &Term, facts: &Facts, removal: &Removal) {
    let order = Order {
        node: facts.cluster.node(removal.node).clone(),
        group: removal.group.clone(),
        instance: removal.instance.clone(),
        kind: removal.kind,
        pods: facts.nodes[removal.node.index()].pods.len() as u32,
        pause: removal.pause,
        first_step: Step::Preflight,
        stopped: CancellationToken::new(),
    };
    launch(term, order);
}

/// Takes up again the nodes whose instances still run a settling time after we, or our
/// predecessor, meant to terminate them.
pub fn resume_unanswered(term: &Term, cluster: &ClusterState) {
    for (group, instance, (name, kind)) in groups::unanswered_terminations(term) {
        let node = cluster.find_node(&name).map(|id| cluster.node(id));
        match node.filter(|node| node.instance_id() == Some(&instance)) {
            Some(node) => {
                let pause = RemovalMark::on(node).is_some_and(|mark| mark.pause);
                let (first_step, stopped) = (Step::Terminate, CancellationToken::new());
                launch(
                    term,
                    Order {
                        node: node.clone(),
                        group,
                        instance,
                        kind,
                        pods: 0,
                        pause,
                        first_step,
                        stopped,
                    },
                );
            }
            // Without its Node it is a stray.
            None => drop(term.with_state(&group, |state| state.terminations.remove(&instance))),
        }
    }
}

fn launch(term: &Term, order: Order) {
    let progress = RemovalUnderWay {
        started: term.now(),
        drains: order.pods > 0,
        pause: order.pause,
        committed: false,
    };
    let running = Running {
        group: order.group.clone(),
        progress,
        stop_reason: None,
        stopped: order.stopped.clone(),
    };
    if term.is_removing(&order.node.name) {
        return;
    }
    term.scratch()
        .removals
        .insert(order.node.name.clone(), running);
    term.start(Job::Remove(order));
}

pub fn stop(term: &Term, node: &str, reason: &Reason) {
    if let Some(running) = term.scratch().removals.get_mut(node) {
        running.stop_reason.get_or_insert_with(|| reason.clone());
        running.stopped.cancel();
    }
}

/// From the terminate call on, the planner no longer asks whether the removal may go on.
pub fn set_committed(term: &Term, node: Option<&(Name, RemovalKind)>, committed: bool) {
    let mut scratch = term.scratch();
    if let Some(running) = node.and_then(|(name, _)| scratch.removals.get_mut(name)) {
        running.progress.committed = committed;
    }
}

pub async fn run(term: &Term<'_>, order: Order) {
    let (mut step, mut attempts) = (order.first_step, 0);
    let setback = loop {
        match order.take(term, step).await {
            Ok(Step::Done) => break None,
            Ok(next) => (step, attempts) = (next, 0),
            Err(Setback::Failed { cloud, error })
                if is_passing(&error) && attempts < MAX_ATTEMPTS =>
            {
                term.call_failed(cloud, &error);
                attempts += 1;
                if let Err(setback) = order.unless_stopped(term, term.back_off(attempts)).await {
                    break Some(setback);
                }
            }
            Err(setback) => break Some(setback),
        }
    };
    if let Some(setback) = setback {
        order.give_up(term, step, setback);
    }
    term.scratch().removals.remove(&order.node.name);
    if step != Step::Preflight {
        // Rolls back, or deletes the Node that pods wait for. Each loop tries again if this fails.
        if let Err(error) = marks::reconcile_one(term, &order.node.name).await {
            term.call_failed(false, &error);
        }
        term.wake.notify_one();
    }
}

fn is_passing(error: &PortError) -> bool {
    matches!(
        error.kind,
        ErrorKind::Busy | ErrorKind::Conflict | ErrorKind::Unknown
    )
}

impl Order {
    /// Does one step and names the next. Any step may be taken again after a failure.
    async fn take(&self, term: &Term<'_>, step: Step) -> Result<Step, Setback> {
        self.unless_stopped(term, async {}).await?;
        Ok(match step {
            Step::Preflight => {
                groups::preflight(term, &self.group, &self.instance).await?;
                Step::Taint
            }
            Step::Taint => {
                self.taint(term).await?;
                Step::Pause
            }
            Step::Pause => {
                self.unless_stopped(term, sleep(term.settings.drain.delay_after_taint))
                    .await?;
                Step::Drain
            }
            Step::Drain => {
                drain::evict_pods(term, self).await?;
                Step::EvictDaemons
            }
            Step::EvictDaemons => {
                drain::evict_daemons(term, self).await?;
                Step::AwaitDelayAnnotations
            }
            Step::AwaitDelayAnnotations => {
                self.await_delay_annotations(term).await?;
                Step::Terminate
            }
            Step::Terminate => {
                let target = Target {
                    instance: self.instance.clone(),
                    node: Some((self.node.name.clone(), self.kind)),
                };
                groups::terminate(term, &self.group, target, drain::last_look(term, self)).await?;
                Step::Done
            }
            Step::Done => Step::Done,
        })
    }

    async fn taint(&self, term: &Term<'_>) -> Result<(), Setback> {
        let node = self.fresh_node(term).await?;
        let edit = marks::close(&node, term.settings.drain.cordon, self.pause, term.now());
        let write = term.ports.cluster.edit_node(&node, &edit);
        term.fence.pass(write).await.map_err(Setback::cluster)?;
        term.with_state(&self.group, |state| {
            state.removals.push(term.now().as_second())
        });
        let what = Happening::RemovalStarted {
            node: node.name.clone(),
            group: self.group.clone(),
            pods: self.pods,
        };
        term.announcer.happened_to(&node, what);
        Ok(())
    }

    async fn await_delay_annotations(&self, term: &Term<'_>) -> Result<(), Setback> {
        let deadline = Instant::now() + term.settings.drain.deletion_delay_timeout;
        while Instant::now() < deadline {
            let node = self.fresh_node(term).await?;
            if !node
                .annotations
                .iter()
                .any(|(key, _)| key.starts_with(keys::DELAY_DELETION_PREFIX))
            {
                break;
            }
            self.unless_stopped(term, sleep(DELAY_ANNOTATION_POLL))
                .await?;
        }
        Ok(())
    }

    async fn fresh_node(&self, term: &Term<'_>) -> Result<Arc<Node>, Setback> {
        let node = term
            .ports
            .cluster
            .node(&self.node.name)
            .await
            .map_err(Setback::cluster)?;
        let same = node.filter(|node| node.uid == self.node.uid);
        same.ok_or_else(|| {
            Reason::host(
                "NodeChanged",
                self.node.object(),
                "its Node was deleted or replaced",
            )
            .into()
        })
    }

    /// Waits for `wait`, unless the removal is called off first.
    async fn unless_stopped(
        &self,
        term: &Term<'_>,
        wait: impl Future<Output = ()>,
    ) -> Result<(), Setback> {
        tokio::select! {
            biased;
            () = term.shutdown.cancelled() => Err(Setback::ShuttingDown),
            () = self.stopped.cancelled() => {
                let reason = term.scratch().removals.get(&self.node.name).and_then(|r| r.stop_reason.clone());
                Err(reason.map_or(Setback::ShuttingDown, Setback::Keep))
            }
            () = wait => Ok(()),
        }
    }

    fn give_up(&self, term: &Term, step: Step, setback: Setback) {
        let (name, now) = (&self.node.name, term.now());
        term.scratch().wanted_marks.forget(name);
        let has_failed = matches!(setback, Setback::Failed { .. });
        let reason = match setback {
            // The successor finds the timer run out, and starts again.
            Setback::ShuttingDown => return,
            Setback::Keep(reason) => reason,
            Setback::Failed { error, .. } => {
                let message = format!("its removal failed: {error}");
                Reason::host("RemovalFailed", self.node.object(), message)
            }
        };
        if self.first_step == Step::Terminate {
            term.with_state(&self.group, |state| {
                state.terminations.remove(&self.instance)
            });
        }
        match (step, has_failed) {
            (Step::Preflight, false) => {
                return tracing::debug!(node = %name, "not removed after all: {}", reason.message);
            }
            // Nothing was touched, and a cooldown would let one broken group hold up the others.
            (Step::Preflight, true) | (_, false) => {}
            (_, true) => term.with_state(&self.group, |state| state.removal_failed = Some(now)),
        }
        let pause = term.settings.scale_down.recheck_timeout;
        let lesson = Reason {
            message: format!(
                "its removal was abandoned, and is tried again after {}: {}",
                duration::format(pause),
                reason.message
            ),
            ..reason.clone()
        };
        let mut scratch = term.scratch();
        scratch
            .abandoned
            .insert(name.clone(), (duration::after(now, pause), lesson));
        if let Some(timers) = &mut scratch.timers {
            timers.remove(name);
        }
        drop(scratch);
        let what = Happening::RemovalAbandoned {
            node: name.clone(),
            group: self.group.clone(),
            reason,
        };
        term.announcer.happened_to(&self.node, what);
    }
}
