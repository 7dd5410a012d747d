//! The timeline's words for what the scenario and AWS do.

use ebbtide_model::duration;
use ebbtide_model::text::counted;
use ebbtide_simulated_aws::Chooser;

use super::Scene;
use super::timeline::Begun;
use crate::kube::Manifest;
use crate::scenario::values::Chance;
use crate::scenario::{Change, LaunchOutcome, Launches, Misbehaviour, StateLoss};

pub(super) fn change(
    Begun {
        change,
        node,
        process,
        ..
    }: &Begun,
    scene: &Scene,
) -> String {
    let process = process.map_or("Ebbtide", |id| &scene.processes[id].identity);
    match change {
        Change::Scale { workload, replicas } => {
            format!("{} scales to {}", workload.0.1, counted(*replicas, "pod"))
        }
        Change::Apply(manifest) => applied(manifest, node),
        Change::Delete(name) => format!("{} is deleted", name.0.1),
        Change::Cordon(_) => format!("someone cordons {node}"),
        Change::Taint { taint, .. } => format!("someone taints {node} with {}", taint.0.key),
        Change::Annotate { key, .. } => format!("someone annotates {node} with {key}"),
        Change::Protect(_) => format!("someone protects {node} from scale-in"),
        Change::DeleteNode(_) => format!("someone deletes the Node {node}"),
        Change::Terminate(_) => format!("someone terminates {node}"),
        Change::SetDesired {
            group,
            to: Some(to),
            ..
        } => format!("someone sets {group} to {to}"),
        Change::SetDesired { group, by, .. } => {
            format!("someone resizes {group} by {:+}", by.unwrap_or(0))
        }
        Change::SetLimits { group, .. } => format!("someone changes the limits of {group}"),
        Change::Suspend { group, process } => format!("someone suspends {process:?} on {group}"),
        Change::Unmanage(group) => format!("{group} is not managed"),
        Change::Refresh(group) => format!("an instance refresh runs on {group}"),
        Change::Launches(launches) => launching(launches),
        Change::ExhaustZone { group, zone } => format!("{zone} has no capacity for {group}"),
        Change::Reclaim(_) => format!("AWS reclaims the Spot instance of {node}"),
        Change::AwsCalls(calls) => {
            let troubles = chances([
                (calls.throttled, "are throttled"),
                (calls.failed_reads, "fail to read"),
                (calls.stale_reads, "read old state"),
                (calls.lost_replies, "lose the reply"),
                (calls.lost_writes, "lose the write"),
                (calls.late_writes, "write late"),
                (calls.duplicated_writes, "write twice"),
            ]);
            format!("of the calls to AWS, {troubles}")
        }
        Change::BreakGroup(group) => format!("every call about {group} fails"),
        Change::Deny(rights) => {
            let names: Vec<_> = rights.iter().map(|right| right.0.name()).collect();
            format!("Ebbtide is denied {}", names.join(", "))
        }
        Change::ApiCalls(calls) => {
            let troubles = chances([
                (calls.failed, "fail"),
                (calls.lost_replies, "lose the reply"),
                (calls.conflicts, "meet a conflict"),
            ]);
            format!("of the calls to the API server, {troubles}")
        }
        Change::WatchLag {
            nodes,
            pods,
            budgets,
        } => {
            let longest = [nodes, pods, budgets]
                .into_iter()
                .flatten()
                .map(|span| span.0)
                .max();
            format!(
                "watches lag by up to {}",
                duration::format(longest.unwrap_or_default())
            )
        }
        Change::WatchDown {} => "watches are down".into(),
        Change::LateBinding(delay) => format!("pods bind {} late", duration::format(delay.0)),
        Change::StuckPods {} => "terminating pods are stuck".into(),
        Change::RefuseEvictions(name) => {
            format!("admission refuses to evict the pods of {}", name.0.1)
        }
        Change::LoseState(StateLoss::Deleted) => "someone deletes the status ConfigMap".into(),
        Change::LoseState(StateLoss::Garbled) => "someone garbles the stored state".into(),
        Change::ClockAhead(by) => format!("Ebbtide's clock is {} ahead", duration::format(by.0)),
        Change::ClockBehind(by) => format!("Ebbtide's clock is {} behind", duration::format(by.0)),
        Change::SlowPlanning(time) => format!("planning takes {}", duration::format(time.0)),
        Change::Unready(_) => format!("the kubelet of {node} is silent"),
        Change::Crash {} => format!("{process} is killed"),
        Change::Restart {} => format!("{process} is told to shut down"),
        Change::Stall {} => format!("{process} is frozen"),
        Change::Partition {} => format!("{process} cannot reach the API server"),
        Change::Policy(Misbehaviour::Fails) => "a plugin traps".into(),
        Change::Policy(Misbehaviour::Invalid) => "no valid policy is loaded".into(),
        Change::Policy(Misbehaviour::AllowsEverything) => "the policy allows everything".into(),
        Change::Policy(Misbehaviour::Random) => "the policy answers at random".into(),
    }
}

fn applied(manifest: &Manifest, node: &str) -> String {
    match manifest {
        Manifest::Pod(template) if node.is_empty() => format!("pod {} arrives", template.pod.name),
        Manifest::Pod(template) => format!("pod {} lands on {node}", template.pod.name),
        Manifest::Workload(workload) => {
            format!(
                "{} {} arrives",
                workload.kind.name(),
                workload.template.pod.name
            )
        }
        Manifest::Budget(spec) => format!("the budget {} is applied", spec.budget.name),
        Manifest::ConfigMap(name, _) => format!("the ConfigMap {name} is applied"),
    }
}

fn launching(
    Launches {
        group,
        next,
        outcome,
        chance,
        available,
    }: &Launches,
) -> String {
    let fate = |outcome: &LaunchOutcome| match outcome {
        LaunchOutcome::Succeeds => "succeeds",
        LaunchOutcome::Slow => "is slow",
        LaunchOutcome::NeverJoins => "never joins",
        LaunchOutcome::NoCapacity => "finds no capacity",
        LaunchOutcome::NoSpotCapacity => "finds no Spot capacity",
        LaunchOutcome::Quota => "is over quota",
        LaunchOutcome::MissingImage => "lacks its image",
        LaunchOutcome::Vanishes => "vanishes",
    };
    let mut rules: Vec<String> = next.iter().map(|o| format!("one {}", fate(o))).collect();
    rules.extend(available.map(|most| format!("there is capacity for {most} in all")));
    rules.extend(outcome.as_ref().map(|outcome| match chance {
        Some(Chance(chance)) => format!("each {} with a chance of {chance}", fate(outcome)),
        None => format!("each {}", fate(outcome)),
    }));
    format!("launches of {group}: {}", rules.join(", "))
}

fn chances<const N: usize>(troubles: [(Option<Chance>, &str); N]) -> String {
    let share =
        |(chance, what): (Option<Chance>, _)| Some(format!("{:.0}% {what}", chance?.0 * 100.0));
    let shares: Vec<_> = troubles.into_iter().filter_map(share).collect();
    shares.join(", ")
}

/// For the terminations that no step or write has announced.
pub(super) fn termination(chooser: &Chooser) -> Option<&'static str> {
    match chooser {
        Chooser::Caller(_) | Chooser::Spot => None,
        Chooser::ScaleIn(_) => Some("is picked by AWS to meet a lower desired capacity"),
        Chooser::Rebalance => Some("is terminated by AZRebalance"),
        Chooser::Refresh => Some("is replaced by the instance refresh"),
    }
}
