//! Watch caches: the cluster as it was a while ago, kind by kind.

use std::collections::VecDeque;
use std::time::Duration;

use ebbtide_model::ClusterState;

use super::Kube;

/// The API server's own watch history is about as long.
pub const MAX_LAG: Duration = Duration::from_mins(5);

/// The recent states of the cluster, oldest first, each with the time it began.
#[derive(Default)]
pub struct History {
    states: VecDeque<(Duration, ClusterState)>,
    revision: u64,
}

impl History {
    pub fn record(&mut self, kube: &Kube, now: Duration) {
        if self.revision == kube.revision() {
            return;
        }
        self.revision = kube.revision();
        self.states.push_back((now, kube.state()));
        while self
            .states
            .get(1)
            .is_some_and(|(since, _)| *since + MAX_LAG < now)
        {
            self.states.pop_front();
        }
    }

    fn at(&self, moment: Duration) -> &ClusterState {
        let later = self.states.partition_point(|(since, _)| *since <= moment);
        &self.states[later.saturating_sub(1)].1
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lag {
    pub nodes: Duration,
    pub pods: Duration,
    pub budgets: Duration,
}

/// One process's caches. They fall behind, but never go back.
pub struct Watch {
    nodes: Duration,
    pods: Duration,
    budgets: Duration,
}

impl Watch {
    pub fn listed_at(now: Duration) -> Self {
        Self {
            nodes: now,
            pods: now,
            budgets: now,
        }
    }

    pub fn snapshot(&mut self, history: &History, now: Duration, lag: Lag) -> ClusterState {
        let catch_up = |seen: &mut Duration, lag| {
            *seen = now.saturating_sub(lag).max(*seen);
            history.at(*seen)
        };
        ClusterState {
            nodes: catch_up(&mut self.nodes, lag.nodes).nodes.clone(),
            budgets: catch_up(&mut self.budgets, lag.budgets).budgets.clone(),
            ..catch_up(&mut self.pods, lag.pods).clone()
        }
    }
}
