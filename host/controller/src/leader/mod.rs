//! One term of leadership. It owns every value, turns their commands into calls, and hands
//! back the answers, one at a time. It decides nothing, and nothing reaches into it.

mod cycle;
mod saves;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{PortError, PortResult};
use ebbtide_model::report::Happening;
use ebbtide_model::{ClusterState, Group, Name, Settings, Timestamp, duration};
use ebbtide_planner::Attempts;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Controller;
use crate::announce::{Announcer, call_failed};
use crate::clock::{Moment, ServerClock};
use crate::groups::calls::Reader;
use crate::groups::{self, Chore, Groups, Listing};
use crate::lease::Fence;
use crate::marks::Wanted;
use crate::retirement::{self, Look, Phase, Retirement, Setback};
use crate::state::State;
use crate::status::StatusWriter;
use crate::store::Store;
use cycle::{Cycle, Pass};
use saves::{Saves, Waiter};

/// Inside Kubernetes' default 30 s between SIGTERM and SIGKILL, with time left to resign.
const WIND_DOWN: Duration = Duration::from_secs(20);

struct Leader<'a> {
    ports: &'a Controller,
    fence: &'a Fence,
    settings: Arc<Settings>,
    clock: ServerClock,
    jitter: fastrand::Rng,
    calls: FuturesUnordered<BoxFuture<'a, Answer>>,
    announcer: Announcer<'a>,
    status: StatusWriter,
    cycle: Cycle,
    saves: Saves,
    /// The snapshot of the latest loop.
    cluster: Arc<ClusterState>,
    groups: Groups,
    /// By node name.
    retirements: BTreeMap<Name, Retirement>,
    attempts: Attempts,
    marks: Wanted,
    is_sweeping: bool,
}

enum Answer {
    PodsWait,
    Time(Option<ServerClock>),
    Listed(Listing, PortResult<Vec<Group>>),
    Planned(Box<Pass>),
    Swept(Vec<Happening>),
    Saved(Box<Store>, Vec<Waiter>, PortResult<()>),
    Group(Name, groups::Event),
    Retirement(Name, retirement::Event),
    LastLook {
        group: Name,
        node: Name,
        look: Result<Look, Setback>,
    },
}

/// Returns after `shutdown`, or once another leader has written the status ConfigMap.
pub async fn lead(ports: &Controller, fence: &Fence, shutdown: &CancellationToken) {
    let Some((store, state, clock)) = shutdown.run_until_cancelled(take_over(ports, fence)).await
    else {
        return;
    };
    let mut leader = Leader {
        ports,
        fence,
        settings: Arc::new(ports.settings.clone()),
        clock,
        jitter: fastrand::Rng::with_seed(ports.seed),
        calls: FuturesUnordered::new(),
        announcer: Announcer::new(
            &*ports.cluster,
            &*ports.observer,
            &*ports.clock,
            &ports.settings,
        ),
        status: StatusWriter::default(),
        cycle: Cycle::new(clock.now()),
        saves: Saves::new(store),
        cluster: Arc::default(),
        groups: Groups::new(state.groups, state.recovering),
        retirements: BTreeMap::new(),
        attempts: state.attempts,
        marks: Wanted::new(clock.now()),
        is_sweeping: false,
    };
    leader.await_pods();
    if shutdown
        .run_until_cancelled(leader.work_until(|_| false))
        .await
        .is_none()
    {
        leader.wind_down();
        let _ = tokio::time::timeout(WIND_DOWN, leader.work_until(Leader::is_at_rest)).await;
    }
}

/// Claims the state before anything else is touched, which shuts the predecessor out.
async fn take_over(ports: &Controller, fence: &Fence) -> (Store, State, ServerClock) {
    let (cluster, flags) = (&*ports.cluster, &ports.settings.controller);
    let writer = format!("{}@{}", ports.identity, ports.clock.now());
    loop {
        let claim = async {
            let (mut store, state) = Store::load(cluster, writer.clone()).await?;
            for problem in store.problems() {
                tracing::error!(
                    "{problem}; it is left as it is, and the marks on Nodes stand in for it"
                );
            }
            if !flags.dry_run {
                store.save(cluster, fence, state.clone(), None).await?;
            }
            PortResult::Ok((
                store,
                state,
                ServerClock::read(cluster, &*ports.clock).await,
            ))
        };
        match claim.await {
            Ok(claimed) => return claimed,
            Err(error) => {
                let cause = format!(
                    "cannot keep state in the ConfigMap {}: {error}",
                    flags.status_config_map
                );
                tracing::error!("{cause}");
                ports.observer.loop_failed(ports.clock.now(), &cause);
            }
        }
        sleep(flags.scan_interval).await;
    }
}

impl<'a> Leader<'a> {
    async fn work_until(&mut self, is_done: fn(&Self) -> bool) {
        while !is_done(self) && !self.saves.is_overtaken() {
            self.save_if_wanted();
            let dues = self.retirements.values().filter_map(Retirement::due);
            let due = dues.chain(self.cycle.due()).min().unwrap_or(Timestamp::MAX);
            let wait = duration::since(self.clock.now(), due).min(Duration::from_hours(1));
            tokio::select! {
                biased;
                Some(answer) = self.calls.next() => self.route(answer),
                () = sleep(wait) => self.wake_the_due(),
            }
        }
    }

    fn wake_the_due(&mut self) {
        let now = self.clock.now();
        let is_due = |due: Option<Timestamp>| due.is_some_and(|due| due <= now);
        let due = self
            .retirements
            .iter()
            .filter(|(_, retirement)| is_due(retirement.due()));
        for node in due.map(|(node, _)| node.clone()).collect::<Vec<_>>() {
            self.step_retirement(&node, retirement::Event::Due);
        }
        if is_due(self.cycle.due()) {
            self.begin_loop();
        }
    }

    fn route(&mut self, answer: Answer) {
        match answer {
            Answer::PodsWait => {
                self.cycle.hasten(self.clock.now());
                self.await_pods();
            }
            Answer::Time(clock) => self.clock = clock.unwrap_or(self.clock),
            Answer::Listed(listing, groups) => self.listed(listing, groups),
            Answer::Planned(pass) => self.planned(*pass),
            Answer::Swept(news) => {
                self.is_sweeping = false;
                news.into_iter()
                    .for_each(|what| self.announcer.happened(what));
            }
            Answer::Saved(store, waiters, result) => self.saved(*store, waiters, result),
            Answer::Group(name, event) => self.step_group(&name, event),
            Answer::Retirement(node, event) => self.step_retirement(&node, event),
            Answer::LastLook { group, node, look } => {
                let (at, retirement) = (self.moment(), self.retirements.get_mut(&node));
                let verdict =
                    look.and_then(|look| retirement.ok_or(Setback::NodeGone)?.last_look(&look, at));
                self.step_group(&group, groups::Event::Looked(verdict));
            }
        }
    }

    fn step_retirement(&mut self, name: &Name, event: retirement::Event) {
        use retirement::{Command, Event};
        let at = self.moment();
        let Some(retirement) = self.retirements.get_mut(name) else {
            return;
        };
        let was_reopened = matches!(event, Event::Reopened);
        let commands = retirement.step(event, at);
        let (node, group, instance) = (
            retirement.node().clone(),
            retirement.group(),
            retirement.instance().clone(),
        );
        if *retirement.phase() == Phase::Ended {
            self.retirements.remove(name);
        }
        if was_reopened {
            self.announcer.cleaned_up(&node);
        }
        for command in commands {
            match command {
                Command::Call(call) => {
                    let (cluster, fence, node) = (&*self.ports.cluster, self.fence, node.clone());
                    self.call(async move {
                        let install = at.settings.controller.install();
                        let answer =
                            retirement::calls::make(cluster, fence, &install, &node, call).await;
                        Answer::Retirement(node.name.clone(), answer.unwrap_or_else(Event::Setback))
                    });
                }
                Command::AskGroup(request) => {
                    let chore = Chore::Retirement {
                        request,
                        node: name.clone(),
                        instance: instance.clone(),
                    };
                    self.step_group(&group, groups::Event::Chores(vec![chore]));
                }
                Command::Store => self.saves.want(Some(Waiter::Retirement(name.clone()))),
                Command::Replan => self.cycle.hasten(at.now),
                Command::Began {
                    pods,
                    moves,
                    is_new,
                } => {
                    self.attempts
                        .drain_began(name, &pods, &moves, &self.cluster, at.now);
                    self.groups
                        .record(&group)
                        .removals
                        .extend(is_new.then(|| at.now.as_second()));
                    self.saves.want(None);
                }
                Command::Evicted(pod) => {
                    let grace = Duration::from_secs(at.settings.drain.grace(&pod).into());
                    self.attempts.evicted(&pod, &self.cluster, at.after(grace));
                    self.announcer.evicted(
                        &pod,
                        Happening::Evicted {
                            node: name.clone(),
                            pod: pod.key(),
                        },
                    );
                }
                Command::Abandoned { how, cools_down } => {
                    self.attempts
                        .drain_abandoned(name, &how, at.settings, at.now);
                    self.marks.reset_timer(name);
                    if cools_down {
                        self.groups.record(&group).removal_failed = Some(at.now);
                    }
                    self.announcer.abandoned(&node, group.clone(), how);
                    self.saves.want(None);
                }
                Command::Announce(what) => self.announcer.happened_to(&node, what),
            }
        }
    }

    fn step_group(&mut self, name: &Name, event: groups::Event) {
        if matches!(
            event,
            groups::Event::Answered(_) | groups::Event::Looked(Err(_))
        ) {
            self.saves.want(None);
        }
        let commands = self.groups.step(name, event, self.moment());
        self.obey_groups(commands);
    }

    fn obey_groups(&mut self, commands: groups::Commands) {
        use groups::{Command, Event};
        let (cluster, cloud, fence) = (&*self.ports.cluster, &*self.ports.cloud, self.fence);
        for (group, command) in commands {
            match command {
                Command::Read(query) => {
                    let reader = self.reader();
                    self.call(async move {
                        let found = reader.read(&group, query).await;
                        Answer::Group(group, Event::Read(Box::new(found)))
                    });
                }
                Command::Store => self.saves.want(Some(Waiter::Group(group))),
                Command::ListNodes => {
                    self.call(
                        cluster
                            .registered_instances()
                            .map(|ids| Answer::Group(group, Event::NodesListed(ids))),
                    );
                }
                Command::LastLook(node) => {
                    let known = self
                        .retirements
                        .get(&node)
                        .map(|retirement| retirement.node().clone());
                    self.call(async move {
                        let look =
                            retirement::calls::look(cluster, &known.unwrap_or_default()).await;
                        Answer::LastLook { group, node, look }
                    });
                }
                Command::Send(write) => self.call(async move {
                    let result = fence.pass(groups::calls::send(cloud, &group, &write)).await;
                    Answer::Group(group, Event::Answered(result))
                }),
                Command::Rest(tries) => {
                    let mut reader = self.reader();
                    self.call(async move {
                        reader.rest(tries).await;
                        Answer::Group(group, Event::Rested)
                    });
                }
                Command::Tell(node, event) => self.step_retirement(&node, event),
                Command::Relist => self.groups.outdate_listing(),
                Command::Replan => self.cycle.hasten(self.clock.now()),
                Command::Announce(what) => self.announcer.happened(what),
                Command::Raised { what, pods } => {
                    self.announcer.scaled_up(
                        what,
                        &pods,
                        self.groups.max_size(&group).unwrap_or_default(),
                    );
                }
                Command::Warn(message) => self.announcer.warn(message),
            }
        }
    }

    fn save_if_wanted(&mut self) {
        let Some((mut store, waiters, text)) = self.saves.begin() else {
            return;
        };
        let mut state = State::default();
        (state.groups, state.recovering) = self.groups.to_store();
        state.attempts = self.attempts.clone();
        let (cluster, fence) = (&*self.ports.cluster, self.fence);
        self.call(async move {
            let result = store.save(cluster, fence, state, text).await;
            Answer::Saved(Box::new(store), waiters, result)
        });
    }

    fn saved(&mut self, store: Store, waiters: Vec<Waiter>, result: PortResult<()>) {
        self.saves.end(store);
        if let Err(error) = &result {
            self.call_failed(false, error);
        }
        for waiter in waiters {
            match waiter {
                Waiter::Group(name) => {
                    self.step_group(&name, groups::Event::Stored(result.clone()))
                }
                Waiter::Retirement(node) => self.step_retirement(&node, retirement::Event::Done),
            }
        }
    }

    fn wind_down(&mut self) {
        self.cycle.stop();
        self.groups.wind_down();
        for node in self.retirements.keys().cloned().collect::<Vec<_>>() {
            self.step_retirement(&node, retirement::Event::ShutDown);
        }
        if !self.settings.controller.dry_run {
            self.saves.want(None);
        }
    }

    fn is_at_rest(&self) -> bool {
        let can_be_left = |retirement: &Retirement| match retirement.phase() {
            Phase::Terminated { .. } => retirement.due() > Some(self.clock.now()),
            phase => matches!(phase, Phase::Inherited(_)),
        };
        self.retirements.values().all(can_be_left) && self.groups.are_idle() && self.saves.is_idle()
    }

    fn await_pods(&mut self) {
        self.call(
            self.ports
                .cluster
                .pod_turned_unschedulable()
                .map(|()| Answer::PodsWait),
        );
    }

    fn call(&mut self, call: impl Future<Output = Answer> + Send + 'a) {
        self.calls.push(call.boxed());
    }

    fn call_failed(&mut self, cloud: bool, error: &PortError) {
        self.announcer.happened(call_failed(cloud, error));
    }

    fn reader(&mut self) -> Reader<'a> {
        Reader {
            cloud: &*self.ports.cloud,
            clock: self.clock,
            jitter: self.jitter.fork(),
        }
    }

    fn moment(&self) -> Moment<'a> {
        Moment {
            now: self.clock.now(),
            settings: &self.ports.settings,
        }
    }
}
