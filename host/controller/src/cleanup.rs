//! Removing our marks before an uninstall. Never part of a shutdown: a successor needs them.

use std::collections::HashSet;
use std::time::Duration;

use ebbtide_model::ports::{
    Clock, Cloud, Cluster, ErrorKind, NodeEdit, PortError, PortResult, Status,
};
use ebbtide_model::{Name, Node, duration, keys};

use crate::state::{GroupState, State};
use crate::{groups, marks};

#[derive(Debug, Default)]
pub struct CleanupReport {
    /// What was done or, in a dry run, would be.
    pub done: Vec<String>,
    pub failed: Vec<String>,
}

/// Safe to run again: whatever fails stays on record.
pub async fn cleanup(
    cluster: &dyn Cluster,
    cloud: &dyn Cloud,
    clock: &dyn Clock,
    dry_run: bool,
) -> CleanupReport {
    let mut cleanup = Cleanup {
        cluster,
        cloud,
        dry_run,
        report: CleanupReport::default(),
    };
    if let Err(error) = cleanup.run(clock).await {
        cleanup.report.failed.push(error.message);
    }
    cleanup.report
}

struct Cleanup<'a> {
    cluster: &'a dyn Cluster,
    cloud: &'a dyn Cloud,
    dry_run: bool,
    report: CleanupReport,
}

impl Cleanup<'_> {
    async fn run(&mut self, clock: &dyn Clock) -> PortResult<()> {
        if !self.dry_run {
            self.refuse_beside_a_leader(clock).await?;
        }
        let stored = self.cluster.status().await?;
        let json = stored
            .as_ref()
            .and_then(|stored| stored.value.state.as_deref());
        let mut state = json
            .map(State::decode)
            .transpose()
            .map_err(|cause| {
                PortError::new(
                    ErrorKind::Refused,
                    format!("cannot read the annotation {}: {cause}", keys::GROUP_STATE),
                )
            })?
            .unwrap_or_default();

        self.clean_nodes(&state).await?;
        for (name, group) in state
            .groups
            .iter_mut()
            .filter(|(_, group)| group.has_marks())
        {
            if let Err(error) = self.clean_group(name, group).await {
                self.report.failed.push(format!("group {name}: {error}"));
            }
        }
        if let Some(stored) = stored.filter(|stored| !self.dry_run && stored.value.state.is_some())
        {
            let is_needed = !self.report.failed.is_empty()
                || state.groups.values().any(|g| !g.terminations.is_empty());
            let status = Status {
                state: is_needed.then(|| state.encode()),
                ..stored.value
            };
            self.cluster
                .put_status(&status, Some(&stored.version))
                .await?;
        }
        Ok(())
    }

    async fn refuse_beside_a_leader(&self, clock: &dyn Clock) -> PortResult<()> {
        let Some(lease) = self.cluster.lease().await?.map(|lease| lease.value) else {
            return Ok(());
        };
        let lapsed = duration::since(lease.renewed, clock.now())
            > Duration::from_secs(lease.duration_seconds.into());
        if lapsed || lease.holder.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} holds the Lease and would put the marks back; stop the controller first",
            lease.holder
        );
        Err(PortError::new(ErrorKind::Conflict, message))
    }

    async fn clean_nodes(&mut self, state: &State) -> PortResult<()> {
        let groups = self.cloud.groups().await.unwrap_or_else(|error| {
            self.report.failed.push(format!(
                "cannot list the groups, so only marked nodes are cleaned: {error}"
            ));
            Vec::new()
        });
        let live: HashSet<&str> = groups
            .iter()
            .flat_map(|group| group.live())
            .map(|i| i.id.as_str())
            .collect();
        for node in &self.cluster.snapshot()?.nodes {
            let instance = node.instance_id().unwrap_or_default();
            let managed = live.contains(instance);
            if state.termination(instance).is_some()
                || marks::undo(node, managed) == NodeEdit::default()
            {
                continue;
            }
            match self.clean_node(node, managed).await {
                Ok(()) => self.report.done.push(format!(
                    "take our taints, cordon and annotations off {}",
                    node.name
                )),
                Err(error) => self
                    .report
                    .failed
                    .push(format!("node {}: {error}", node.name)),
            }
        }
        Ok(())
    }

    async fn clean_node(&self, cached: &Node, managed: bool) -> PortResult<()> {
        if let Some(node) = self
            .cluster
            .node(&cached.name)
            .await?
            .filter(|_| !self.dry_run)
        {
            self.cluster
                .edit_node(&node, &marks::undo(&node, managed))
                .await?;
        }
        Ok(())
    }

    async fn clean_group(&mut self, name: &Name, state: &mut GroupState) -> PortResult<()> {
        let steps = match self.cloud.group(name).await {
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            read => groups::release(&read?, state),
        };
        for step in steps {
            if !self.dry_run {
                step.apply(self.cloud, name).await?;
            }
            self.report.done.push(step.describe(name));
        }
        state.clear_marks();
        Ok(())
    }
}
