//! The loop: look, plan, check, and hand out what is due. Nothing else runs the planner.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ebbtide_model::plan::{Move, Outcome};
use ebbtide_model::policy::PolicyState;
use ebbtide_model::ports::{ErrorKind, NodeEdit, PortError, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::{ClusterState, Group, Name, Node, Timestamp, duration, keys};
use ebbtide_planner::{Memory, Planned};
use futures::{FutureExt, StreamExt, stream};

use super::{Answer, Leader};
use crate::Planning;
use crate::announce::{self, call_failed};
use crate::groups::{self, Chore, Listing};
use crate::guard::Guard;
use crate::marks::RemovalMark;
use crate::retirement::{self, Retirement};

/// Pods of one rollout turn unschedulable together; this lets one scale-up serve them.
const BATCHING_WINDOW: Duration = Duration::from_millis(750);
const PARALLEL_EDITS: usize = 8;

/// When the next loop runs.
pub enum Cycle {
    Waiting(Timestamp),
    Running { began: Instant, is_hastened: bool },
    Stopped,
}

impl Cycle {
    pub fn new(now: Timestamp) -> Self {
        Self::Waiting(now)
    }

    pub fn due(&self) -> Option<Timestamp> {
        match self {
            Self::Waiting(due) => Some(*due),
            _ => None,
        }
    }

    pub fn hasten(&mut self, now: Timestamp) {
        match self {
            Self::Waiting(due) => *due = duration::after(now, BATCHING_WINDOW).min(*due),
            Self::Running { is_hastened, .. } => *is_hastened = true,
            Self::Stopped => {}
        }
    }

    pub fn stop(&mut self) {
        *self = Self::Stopped;
    }
}

/// A plan, and what it was made with.
pub struct Pass {
    planned: Planned,
    memory: Arc<Memory>,
    policy: PolicyState,
    time: Duration,
}

impl Leader<'_> {
    pub(super) fn begin_loop(&mut self) {
        let (ports, clock) = (self.ports, self.clock);
        self.cycle = Cycle::Running {
            began: Instant::now(),
            is_hastened: false,
        };
        ports.observer.loop_started(ports.clock.now());
        if clock.needs_checking() {
            self.call(
                clock
                    .checked(&*ports.cluster, &*ports.clock)
                    .map(Answer::Time),
            );
        }
        let began = Instant::now();
        match ports.cluster.snapshot() {
            Ok(cluster) => match self.groups.next_listing(&cluster, self.moment()) {
                Some(listing) => {
                    let reader = self.reader();
                    self.call(
                        reader
                            .list()
                            .map(move |groups| Answer::Listed(listing, groups)),
                    );
                }
                None => self.plan(cluster, began),
            },
            Err(error) => self.go_without_plan(&error),
        }
    }

    pub(super) fn listed(&mut self, listing: Listing, groups: PortResult<Vec<Group>>) {
        if let Cycle::Stopped = self.cycle {
            return;
        }
        match groups {
            Ok(groups) => self.groups.listed(listing, groups),
            Err(error) if self.groups.has_usable_listing(self.moment()) => {
                self.groups.listing_failed();
                self.call_failed(true, &error);
            }
            Err(error) => return self.go_without_plan(&error),
        }
        let began = Instant::now();
        match self.ports.cluster.snapshot() {
            Ok(cluster) => self.plan(cluster, began),
            Err(error) => self.go_without_plan(&error),
        }
    }

    fn plan(&mut self, cluster: ClusterState, began: Instant) {
        let at = self.moment();
        self.cluster = Arc::new(cluster);
        if !at.settings.controller.dry_run {
            self.inherit_retirements();
        }
        let retiring = self
            .retirements
            .values()
            .map(Retirement::instance)
            .collect();
        let commands = self.groups.observe(&self.cluster, &retiring, at);
        self.obey_groups(commands);

        let (groups, group_memories) = self.groups.for_planner(at);
        let under_way =
            |(node, retirement): (&Name, &Retirement)| (node.clone(), retirement.under_way(at.now));
        let memory = Arc::new(Memory {
            unneeded_since: self.marks.timers(&self.cluster, at),
            retirements: self.retirements.iter().map(under_way).collect(),
            attempts: self.attempts.clone(),
            last_progress: self.groups.last_progress(),
            groups: group_memories,
            install: Some(at.settings.controller.install()),
        });
        let policy = self.ports.policy.current();
        let planned = self.ports.planner.run(Planning {
            now: at.now,
            settings: self.settings.clone(),
            cluster: self.cluster.clone(),
            groups: groups.into(),
            memory: memory.clone(),
            policy: policy.policy.clone(),
        });
        self.call(planned.map(move |planned| {
            Answer::Planned(Box::new(Pass {
                planned,
                memory,
                policy,
                time: began.elapsed(),
            }))
        }));
    }

    /// Takes up the nodes that bear our mark and have no retirement.
    fn inherit_retirements(&mut self) {
        let at = self.moment();
        let install = at.settings.controller.install();
        for node in &self.cluster.nodes {
            let is_ours = node.other_install(&install).is_none();
            if let Some(mut mark) = RemovalMark::on(node)
                .filter(|_| is_ours && !self.retirements.contains_key(&node.name))
            {
                let instance = Name::from(node.instance_id().unwrap_or_default());
                let (group, terminated) = self.groups.trace(&instance, at);
                mark.group = group.or(mark.group);
                // The first release's marks name no install or group, so this may be another's.
                if mark.group.is_none() {
                    continue;
                }
                mark.started = mark.started.or(Some(at.now));
                let retirement = Retirement::new(node.clone(), instance, mark, Vec::new(), at.now);
                self.retirements
                    .insert(node.name.clone(), retirement.inherited(terminated));
            }
        }
    }

    pub(super) fn planned(
        &mut self,
        Pass {
            planned,
            memory,
            policy,
            time,
        }: Pass,
    ) {
        let Cycle::Running { began, .. } = self.cycle else {
            return;
        };
        let (at, flags) = (self.moment(), &self.ports.settings.controller);
        self.marks.follow(
            &planned.plan,
            planned.actions.policy_failing,
            memory.unneeded_since.clone(),
            at,
        );
        self.announcer.planned(&planned, &policy);
        if !flags.dry_run {
            self.attempts
                .judge(&planned, &self.retirements.keys().cloned().collect());
            self.act(
                &planned,
                &memory.retirements.keys().cloned().collect::<Vec<_>>(),
            );
        }
        let mut report = planned.into_report();
        (report.policy_error, report.waits_end) = (policy.error, self.attempts.waits_end(at.now));
        self.saves.text = flags.write_status.then(|| self.status.render(&report));
        (report.planning_time, report.loop_time) = (time, began.elapsed());
        self.ports.observer.loop_finished(Arc::new(report));
        self.end_loop();
    }

    fn go_without_plan(&mut self, error: &PortError) {
        self.announcer.warn(format!("cannot plan: {error}"));
        self.ports
            .observer
            .loop_failed(self.ports.clock.now(), &error.message);
        self.marks.go_without_plan(self.moment());
        if let (false, Ok(cluster)) = (
            self.settings.controller.dry_run,
            self.ports.cluster.snapshot(),
        ) {
            self.sweep(&cluster);
        }
        self.end_loop();
    }

    fn end_loop(&mut self) {
        let (at, flags) = (self.moment(), &self.ports.settings.controller);
        let is_hastened = matches!(
            self.cycle,
            Cycle::Running {
                is_hastened: true,
                ..
            }
        );
        self.cycle = Cycle::Waiting(at.after(flags.scan_interval));
        if is_hastened {
            self.cycle.hasten(at.now);
        }
        if !flags.dry_run {
            self.saves.want(None);
        }
    }

    /// `under_way` names the retirements that the plan knew of.
    fn act(&mut self, planned: &Planned, under_way: &[Name]) {
        let Planned {
            plan,
            actions,
            facts,
            ..
        } = planned;
        let (at, cluster) = (self.moment(), &facts.cluster);
        let mut guard = Guard::new(facts, under_way);
        let mut passes = |check: Result<(), _>| {
            check
                .map_err(|veto| self.announcer.happened(Happening::Vetoed(veto)))
                .is_ok()
        };
        let raises: Vec<_> = plan
            .scale_ups
            .iter()
            .filter(|up| passes(guard.scale_up(up)))
            .collect();
        let removals: Vec<_> = actions
            .removals
            .iter()
            .filter(|r| passes(guard.removal(r)))
            .collect();
        let strays: Vec<_> = actions
            .strays
            .iter()
            .filter(|stray| passes(guard.stray(stray)))
            .collect();

        for raise in raises {
            let served = (plan.pending_pods.iter()).filter(|pod| {
                pod.outcome == Outcome::ScaleUp && pod.group.as_ref() == Some(&raise.group)
            });
            let pods = announce::subjects(cluster, served).take(announce::MAX_POD_EVENTS);
            let chore = Chore::Raise {
                from: raise.from,
                to: raise.to,
                pods: pods.map(|(pod, _)| pod).collect(),
            };
            self.step_group(&raise.group, groups::Event::Chores(vec![chore]));
        }
        for name in under_way {
            let Some(retirement) = self.retirements.get(name) else {
                continue;
            };
            let event = retirement::Event::Reviewed {
                node: cluster.find_node(name).map(|id| cluster.node(id).clone()),
                review: actions
                    .reviews
                    .iter()
                    .find(|review| review.node == *name)
                    .cloned(),
                is_confirmed: self
                    .groups
                    .is_confirmed(&retirement.group(), retirement.instance()),
            };
            self.step_retirement(name, event);
        }
        for removal in removals {
            let node = cluster.node(removal.node);
            let mark = RemovalMark {
                started: Some(at.now),
                cordoned: false,
                awaits_deletion: removal.awaits_deletion,
                cause: removal.cause,
                group: Some(removal.group.clone()),
                kind: Some(removal.kind),
                pods: facts.nodes[removal.node.index()].pods.len() as u32,
            };
            let moves = removal.moves.iter().map(|&(pod, to)| Move {
                pod: cluster.pod(pod).key(),
                to: cluster.node(to).name.clone(),
            });
            let retirement = || {
                Retirement::new(
                    node.clone(),
                    removal.instance.clone(),
                    mark,
                    moves.collect(),
                    at.now,
                )
            };
            self.retirements
                .entry(node.name.clone())
                .or_insert_with(retirement);
        }
        let open = self
            .retirements
            .values()
            .filter(|r| !r.under_way(at.now).committed);
        let draining: BTreeSet<Name> = open.map(Retirement::group).collect();
        let commands = self.groups.follow(planned, &strays, &draining, at);
        self.obey_groups(commands);
        self.sweep(cluster);
    }

    /// An edit that meets a conflict is left to the next loop.
    fn sweep(&mut self, snapshot: &ClusterState) {
        let nodes =
            (snapshot.nodes.iter()).filter(|node| !self.retirements.contains_key(&node.name));
        // An old listing may show a group that is no longer ours.
        let may_add = !self.groups.listing_fails();
        let protection = self.groups.protection_marks();
        let edits = self.marks.sweep(nodes, &protection, may_add, self.moment());
        if edits.is_empty() || std::mem::replace(&mut self.is_sweeping, true) {
            return;
        }
        for (node, _) in edits
            .iter()
            .filter(|(_, edit)| edit.remove_taints.iter().any(|key| key == keys::HARD_TAINT))
        {
            self.announcer.cleaned_up(node);
        }
        let (cluster, fence) = (&*self.ports.cluster, self.fence);
        let apply = move |(node, edit): (Arc<Node>, NodeEdit)| async move {
            match fence.pass(cluster.edit_node(&node, &edit)).await {
                Ok(edited) => {
                    let on = edited.taint(keys::SOFT_TAINT).is_some();
                    let has_changed = on != node.taint(keys::SOFT_TAINT).is_some();
                    has_changed.then(|| Happening::SoftTainted {
                        node: node.name.clone(),
                        on,
                    })
                }
                Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => {
                    None
                }
                Err(error) => Some(call_failed(false, &error)),
            }
        };
        let edits: Vec<_> = edits.into_iter().map(apply).collect();
        let news = stream::iter(edits)
            .buffer_unordered(PARALLEL_EDITS)
            .filter_map(std::future::ready);
        self.call(news.collect().map(Answer::Swept));
    }
}
