//! Getting pods off a closed node. Every decision here rests on a fresh read of its pods.

use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, Eviction};
use ebbtide_model::report::Happening;
use ebbtide_model::{Node, Pod, Reason, duration, keys};
use ebbtide_planner::Continuation;
use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::turnover::Turnover;
use super::{Order, Setback};
use crate::term::Term;

const DEFAULT_GRACE_SECONDS: u32 = 30;
/// How long past its grace period a pod may take to disappear.
const TERMINATION_SLACK: Duration = Duration::from_secs(30);
/// DaemonSet pods get a chance to flush, but never hold a node for long.
const DAEMON_PATIENCE: Duration = Duration::from_secs(30);

/// The node and its pods, straight from the API server.
struct Look {
    node: Arc<Node>,
    pods: Vec<Arc<Pod>>,
    /// Those that must be gone before the instance may be.
    occupants: Vec<Arc<Pod>>,
}

/// Returns once the node is empty and the plugins still let it go.
pub async fn evict_pods(term: &Term<'_>, order: &Order) -> Result<(), Setback> {
    let patience = term.settings.drain.max_pod_eviction_time;
    let mut progressed = Instant::now();
    let mut turnover = Turnover::default();
    loop {
        let look = look(term, order).await?;
        turnover.refuse_replacements(&look.occupants)?;
        let (leaving, staying): (Vec<_>, Vec<_>) = look
            .occupants
            .iter()
            .partition(|pod| pod.deletion.is_some());
        if let Some(pod) = leaving.iter().find(|pod| is_overdue(term, pod)) {
            let message = format!(
                "{} outstayed its grace period; check its finalizers and its kubelet",
                pod.key()
            );
            return Err(Reason::host("PodStuckTerminating", pod.object(), message).into());
        }
        let lowest_band = look.occupants.iter().map(|pod| band(term, pod)).min();
        let due: Vec<&Pod> = staying
            .into_iter()
            .filter(|pod| Some(band(term, pod)) == lowest_band)
            .map(|pod| &**pod)
            .collect();

        let mut obstacle = None;
        if !due.is_empty() || leaving.is_empty() {
            obstacle = match review(term, &look)? {
                Some(hold) => Some(hold),
                None if look.occupants.is_empty() => return Ok(()),
                None => evict_all(term, order, &due, &mut progressed).await?,
            };
        }
        if !leaving.is_empty() {
            progressed = Instant::now();
        }
        if let Some(reason) = obstacle.filter(|_| progressed.elapsed() >= patience) {
            if let Some(pod) = due.iter().find(|pod| pod.object() == reason.object) {
                let what = Happening::EvictionFailed {
                    node: order.node.name.clone(),
                    pod: pod.key(),
                    message: reason.message.clone(),
                };
                term.announcer.evicted(pod, what);
            }
            return Err(reason.into());
        }
        order
            .unless_stopped(term, sleep(poll_interval(term, order)))
            .await?;
    }
}

/// Best effort, and last, so that networking and logging outlive the other pods.
pub async fn evict_daemons(term: &Term<'_>, order: &Order) -> Result<(), Setback> {
    let flags = &term.settings.drain;
    let by_default = match order.pods {
        0 => flags.evict_daemons_from_empty_nodes,
        _ => flags.evict_daemons_from_occupied_nodes,
    };
    let is_due = |pod: &&Arc<Pod>| {
        let wanted = pod
            .annotations
            .get(keys::ENABLE_DAEMONSET_EVICTION)
            .map_or(by_default, |v| v == "true");
        wanted && pod.is_daemon() && !pod.mirror && !pod.is_finished() && pod.deletion.is_none()
    };
    let first = look(term, order).await?;
    refuse_occupants(&first)?;
    let mut evicted = Vec::new();
    for pod in first.pods.iter().filter(is_due) {
        if let Ok(Eviction::Accepted) = evict(term, order, pod).await {
            evicted.push(&pod.uid);
        }
    }
    let deadline = Instant::now() + DAEMON_PATIENCE;
    while first.node.ready && !evicted.is_empty() && Instant::now() < deadline {
        order
            .unless_stopped(term, sleep(poll_interval(term, order)))
            .await?;
        let pods = look(term, order).await?.pods;
        evicted.retain(|&uid| pods.iter().any(|pod| pod.uid == *uid));
    }
    Ok(())
}

/// The last thing before the instance is terminated.
pub async fn last_look(term: &Term<'_>, order: &Order) -> Result<(), Setback> {
    // Judging takes a while on a large cluster, so the pods are read again after it.
    let judged = look(term, order).await?;
    refuse_occupants(&judged)?;
    if let Some(hold) = review(term, &judged)? {
        return Err(hold.into());
    }
    refuse_occupants(&look(term, order).await?)?;
    order.unless_stopped(term, async {}).await
}

async fn look(term: &Term<'_>, order: &Order) -> Result<Look, Setback> {
    let node = order.fresh_node(term).await?;
    if node.taint(keys::HARD_TAINT).is_none() {
        return Err(
            Reason::host("NodeChanged", node.object(), "someone took its taint off").into(),
        );
    }
    let found = term
        .ports
        .cluster
        .pods_on(&node.name)
        .await
        .map_err(Setback::cluster)?;
    if let Some(unreadable) = found.unreadable.first() {
        let message = format!(
            "{} could not be read: {}",
            unreadable.object, unreadable.cause
        );
        return Err(Reason::host("Unreadable", &unreadable.object, message).into());
    }
    let occupies = |pod: &&Arc<Pod>| pod.occupies_node() && !pod.is_stranded_on(&node, term.now());
    let mut occupants: Vec<_> = found.pods.iter().filter(occupies).cloned().collect();
    // Large pods first, while there is still room that only they could use.
    occupants.sort_by_key(|pod| {
        std::cmp::Reverse((pod.spec.requests.cpu_millis, pod.spec.requests.memory_bytes))
    });
    Ok(Look {
        node,
        pods: found.pods,
        occupants,
    })
}

fn refuse_occupants(look: &Look) -> Result<(), Reason> {
    look.occupants
        .first()
        .map_or(Ok(()), |pod| Err(ebbtide_planner::arrived(pod)))
}

/// Runs the planner's review on the cached cluster with this node and its pods brought up
/// to date. Returns the reason to hold off for now, if there is one.
fn review(term: &Term, look: &Look) -> Result<Option<Reason>, Setback> {
    let name = &look.node.name;
    let mut cluster = term.ports.cluster.snapshot().map_err(Setback::cluster)?;
    let is_fresh = |cached: &Pod| {
        look.pods
            .iter()
            .any(|pod| pod.name == cached.name && pod.namespace == cached.namespace)
    };
    cluster.pods.retain(|pod| match &pod.node {
        Some(node) => node != name,
        None => !is_fresh(pod),
    });
    cluster.pods.extend(look.pods.iter().cloned());
    cluster.nodes.retain(|node| node.name != *name);
    cluster.nodes.push(look.node.clone());
    cluster.sort();

    let policy = term.ports.policy.current().policy;
    let reviews = crate::tick::with_inputs(
        term,
        Arc::new(cluster),
        policy.as_deref(),
        ebbtide_planner::review,
    );
    match reviews
        .into_iter()
        .find(|review| review.node == *name)
        .map(|review| review.ruling)
    {
        Some(Continuation::Go) => Ok(None),
        Some(Continuation::Hold(reason)) => Ok(Some(reason)),
        Some(Continuation::Stop(reason)) => Err(reason.into()),
        None => Err(Reason::host(
            "NodeChanged",
            look.node.object(),
            "its instance is already leaving",
        )
        .into()),
    }
}

/// Returns why some pod is still there, if one is.
async fn evict_all(
    term: &Term<'_>,
    order: &Order,
    pods: &[&Pod],
    progressed: &mut Instant,
) -> Result<Option<Reason>, Setback> {
    let results = join_all(pods.iter().map(|pod| evict(term, order, pod))).await;
    let mut obstacle = None;
    for (pod, result) in pods.iter().zip(results) {
        let cause = match result {
            Ok(Eviction::Accepted | Eviction::Gone) => {
                *progressed = Instant::now();
                continue;
            }
            Ok(Eviction::OverBudget(cause)) => cause,
            Err(error) if error.kind == ErrorKind::Denied => return Err(Setback::cluster(error)),
            Err(error) => {
                term.call_failed(false, &error);
                error.message
            }
        };
        let message = format!(
            "{} could not be evicted within --max-pod-eviction-time: {cause}",
            pod.key()
        );
        obstacle = Some(Reason::host("EvictionRefused", pod.object(), message));
    }
    Ok(obstacle)
}

async fn evict(
    term: &Term<'_>,
    order: &Order,
    pod: &Pod,
) -> ebbtide_model::ports::PortResult<Eviction> {
    let bands = &term.settings.drain.grace_bands;
    let cap = bands
        .get(band(term, pod))
        .map_or(u32::MAX, |&(_, seconds)| seconds);
    let grace = pod
        .spec
        .grace_seconds
        .unwrap_or(DEFAULT_GRACE_SECONDS)
        .min(cap);
    // Noted first: the budget's watch may report the eviction before its reply arrives.
    let note = (term.now(), pod.namespace.clone(), pod.labels.clone());
    term.scratch().evictions.push_back(note.clone());
    let result = term.fence.pass(term.ports.cluster.evict(pod, grace)).await;

    if let Ok(Eviction::Accepted) = result {
        let (node, key) = (order.node.name.clone(), pod.key());
        term.announcer
            .evicted(pod, Happening::Evicted { node, pod: key });
    }
    let may_have_left = matches!(&result, Ok(Eviction::Accepted))
        || result.as_ref().is_err_and(|e| e.kind == ErrorKind::Unknown);
    if !may_have_left {
        let evictions = &mut term.scratch().evictions;
        evictions
            .iter()
            .rposition(|noted| *noted == note)
            .map(|at| evictions.remove(at));
    }
    result
}

/// The pod's position in `grace_bands`.
fn band(term: &Term, pod: &Pod) -> usize {
    let bands = &term.settings.drain.grace_bands;
    bands
        .iter()
        .rposition(|&(priority, _)| priority <= pod.spec.priority)
        .unwrap_or(0)
}

fn is_overdue(term: &Term, pod: &Pod) -> bool {
    pod.deletion
        .is_some_and(|deadline| duration::since(deadline, term.now()) > TERMINATION_SLACK)
}

/// Quick while the drain is young, and slower for pods that take their time.
fn poll_interval(term: &Term, order: &Order) -> Duration {
    let started = term
        .scratch()
        .removals
        .get(&order.node.name)
        .map(|running| running.progress.started);
    let age = started.map_or(Duration::ZERO, |started| {
        duration::since(started, term.now())
    });
    (age / 5).clamp(Duration::from_secs(1), Duration::from_secs(10))
}
