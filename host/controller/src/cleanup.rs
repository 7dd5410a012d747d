//! Removing our marks before an uninstall. Never part of a shutdown: a successor needs them.

use std::collections::HashSet;
use std::time::Duration;

use ebbtide_model::ports::{Clock, Cloud, Cluster, ErrorKind, NodeEdit, PortError, PortResult};
use ebbtide_model::{ClusterState, Group, Name, Node, Settings, keys};

use crate::clock::{Moment, ServerClock};
use crate::groups::{Write, calls, protection};
use crate::marks::{self, ProtectionMark, RemovalMark};
use crate::state::{GroupRecord, State};
use crate::store::Store;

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
    settings: &Settings,
) -> CleanupReport {
    let now = ServerClock::read(cluster, clock).await.now();
    let mut cleanup = Cleanup {
        cluster,
        cloud,
        at: Moment { now, settings },
        dry_run: settings.controller.dry_run,
        report: CleanupReport::default(),
    };
    if let Err(error) = cleanup.run().await {
        cleanup.report.failed.push(error.message);
    }
    cleanup.report
}

struct Cleanup<'a> {
    cluster: &'a dyn Cluster,
    cloud: &'a dyn Cloud,
    at: Moment<'a>,
    dry_run: bool,
    report: CleanupReport,
}

impl Cleanup<'_> {
    async fn run(&mut self) -> PortResult<()> {
        if !self.dry_run {
            self.refuse_beside_a_leader().await?;
        }
        let (store, mut state) = Store::load(self.cluster, String::new()).await?;
        let snapshot = self.cluster.snapshot()?;
        let groups = self.cloud.groups().await.unwrap_or_else(|error| {
            let message = format!(
                "cannot list the groups, so nodes that were being removed stay closed: {error}"
            );
            self.report.failed.push(message);
            Vec::new()
        });
        if state.recovering {
            let marks = ProtectionMark::all(&snapshot, &self.at.settings.controller.install());
            for group in &groups {
                protection::recover(
                    state.groups.entry(group.name.clone()).or_default(),
                    group,
                    &marks,
                    self.at.now,
                );
            }
        }
        for (name, record) in state
            .groups
            .iter_mut()
            .filter(|(_, record)| record.has_marks())
        {
            if let Err(error) = self.clean_group(name, record).await {
                self.report.failed.push(format!("group {name}: {error}"));
            }
        }
        self.clean_nodes(&snapshot, &state, &groups).await;
        let is_needed = !self.report.failed.is_empty()
            || state.groups.values().any(|g| !g.terminations.is_empty());
        self.report.failed.extend(
            store
                .problems()
                .map(|problem| format!("{problem}; it is left as it is")),
        );
        match self.dry_run {
            true => Ok(()),
            false => {
                store
                    .hand_back(self.cluster, is_needed.then_some(state))
                    .await
            }
        }
    }

    async fn refuse_beside_a_leader(&self) -> PortResult<()> {
        let Some(lease) = self.cluster.lease().await?.map(|lease| lease.value) else {
            return Ok(());
        };
        let lapsed =
            self.at.since(lease.renewed) > Duration::from_secs(lease.duration_seconds.into());
        if lapsed || lease.holder.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} holds the Lease and would put the marks back; stop the controller first",
            lease.holder
        );
        Err(PortError::new(ErrorKind::Conflict, message))
    }

    async fn clean_nodes(&mut self, snapshot: &ClusterState, state: &State, groups: &[Group]) {
        let live: HashSet<&str> = groups
            .iter()
            .flat_map(Group::live)
            .map(|i| i.id.as_str())
            .collect();
        let mut annotations = vec![keys::REMOVAL, keys::UNNEEDED_SINCE];
        // It may be all that says what has yet to be released.
        annotations.extend(self.report.failed.is_empty().then_some(keys::PROTECTION));
        let install = self.at.settings.controller.install();
        for node in &snapshot.nodes {
            let instance = node.instance_id().unwrap_or_default();
            let is_managed = live.contains(instance);
            let edit = |node: &Node| marks::take_off(node, is_managed, &annotations, &install);
            if edit(node) == NodeEdit::default()
                || self.may_be_terminating(node, is_managed, state).await
            {
                continue;
            }
            let clean = async {
                match self
                    .cluster
                    .node(&node.name)
                    .await?
                    .filter(|_| !self.dry_run)
                {
                    Some(node) => self.cluster.edit_node(&node, &edit(&node)).await.map(drop),
                    None => Ok(()),
                }
            };
            match clean.await {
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
    }

    async fn may_be_terminating(&self, node: &Node, is_listed_live: bool, state: &State) -> bool {
        let instance = node.instance_id().unwrap_or_default();
        match (state.termination(instance), RemovalMark::on(node)) {
            (Some(termination), _) if !self.at.has_settled(termination.at) => true,
            _ if is_listed_live => false,
            (
                None,
                Some(RemovalMark {
                    group: Some(group), ..
                }),
            ) => {
                let read = self.cloud.group(&group).await;
                !read.is_ok_and(|group| group.live().any(|i| i.id == instance))
            }
            (termination, _) => termination.is_some(),
        }
    }

    async fn clean_group(&mut self, name: &Name, record: &mut GroupRecord) -> PortResult<()> {
        let read = match self.cloud.group(name).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            read => Some(read?),
        };
        if let Some(mut read) = read {
            // An uninstall must cost no pod, whoever made the surplus.
            record.may_have_cut = true;
            while let Some(write) = protection::give_back(record, &read, self.at) {
                if !self.dry_run {
                    calls::send(self.cloud, name, &write).await?;
                }
                write.note(record, true, self.at.now, self.at.now);
                match write {
                    Write::Raise { to, .. } => read.desired = to,
                    Write::ClearFlag => record.full_protection = None,
                    _ => {}
                }
                self.report.done.push(write.describe(name));
            }
        }
        record.protected.clear();
        (
            record.protecting,
            record.full_protection,
            record.suspended_az_rebalance,
        ) = (None, None, false);
        Ok(())
    }
}
