//! The `Cluster` port: an API server that takes its time and sometimes fails.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ebbtide_model::ports::{
    Cluster, ErrorKind, Event, Eviction, Lease, NodeEdit, NodePods, PortError, PortResult, Status,
    Subject, Versioned,
};
use ebbtide_model::{ClusterState, Name, Node, Pod, Timestamp};

use super::Ports;
use crate::intent::Intent;
use crate::kube::conflict;
use crate::scenario::values::Chance;
use crate::time::timestamp;
use crate::world::World;

/// How long a call takes to fail when the API server cannot be reached.
const TIMEOUT: Duration = Duration::from_secs(10);

impl Ports {
    async fn call<T>(&self, serve: impl FnOnce(&mut World) -> PortResult<T>) -> PortResult<T> {
        let latency = Duration::from_millis(self.stage.world().rng.u64(5..50));
        tokio::time::sleep(latency).await;
        self.admit().await?;
        answer(&mut self.stage.present(), serve)
    }

    /// Lease calls are most of all calls, and need none of the rest of the world.
    async fn lease_call<T>(
        &self,
        serve: impl FnOnce(&mut World) -> PortResult<T>,
    ) -> PortResult<T> {
        self.admit().await?;
        answer(&mut self.stage.world(), serve)
    }

    async fn admit(&self) -> PortResult<()> {
        self.while_running().await;
        if self.is_cut_off() {
            tokio::time::sleep(TIMEOUT).await;
            return Err(unknown("the API server did not answer"));
        }
        Ok(())
    }

    fn is_cut_off(&self) -> bool {
        self.stage.now() < self.stage.world().scene.processes[self.id].cut_off_until
    }
}

fn answer<T>(world: &mut World, serve: impl FnOnce(&mut World) -> PortResult<T>) -> PortResult<T> {
    let faults = world.scene.conditions.api;
    if happens(world, faults.failed) {
        return Err(match world.rng.bool() {
            true => PortError::new(ErrorKind::Busy, "the API server has too many requests"),
            false => unknown("the API server failed"),
        });
    }
    let result = serve(world);
    if happens(world, faults.lost_replies) {
        return Err(unknown("the connection to the API server broke"));
    }
    result
}

fn admit_eviction(world: &World, pod: &Pod) -> PortResult<()> {
    match world.scene.conditions.refuses_to_evict(pod) {
        true => Err(PortError::new(
            ErrorKind::Denied,
            "an admission policy denied the request",
        )),
        false => Ok(()),
    }
}

fn happens(world: &mut World, chance: Option<Chance>) -> bool {
    chance.is_some_and(|chance| world.rng.f64() < chance.0)
}

fn unknown(message: &str) -> PortError {
    PortError::new(ErrorKind::Unknown, message)
}

#[async_trait]
impl Cluster for Ports {
    fn snapshot(&self) -> PortResult<ClusterState> {
        let is_cut_off = self.is_cut_off();
        let mut world = self.stage.present();
        if is_cut_off || world.scene.conditions.watch_is_down {
            return Err(unknown("the watches of nodes and pods are failing"));
        }
        Ok(world.snapshot(self.id))
    }

    async fn pod_turned_unschedulable(&self) {
        let wake = self.stage.world().scene.processes[self.id].wake.clone();
        wake.notified().await;
    }

    async fn time(&self) -> PortResult<Timestamp> {
        self.lease_call(|_| Ok(timestamp(Duration::from_secs(self.stage.now().as_secs()))))
            .await
    }

    async fn node(&self, name: &str) -> PortResult<Option<Arc<Node>>> {
        self.call(|world| Ok(world.scene.kube.node(name).cloned()))
            .await
    }

    async fn registered_instances(&self) -> PortResult<Vec<Name>> {
        let read = self.call(|world| {
            let ids = world
                .scene
                .kube
                .nodes()
                .filter_map(|node| node.instance_id());
            Ok(ids.map(Name::from).collect::<Vec<_>>())
        });
        let ids = read.await?;
        let world = &mut *self.stage.world();
        world
            .checker
            .looks(self.id)
            .read_registered(&ids, world.scene.now);
        Ok(ids)
    }

    async fn pods_on(&self, node: &str) -> PortResult<NodePods> {
        let read = self.call(|world| {
            let pods = world
                .scene
                .kube
                .pods_on(node)
                .map(|entry| entry.pod.clone());
            Ok(NodePods {
                pods: pods.collect(),
                unreadable: Vec::new(),
            })
        });
        let found = read.await?;
        let world = &mut *self.stage.world();
        world.checker.looks(self.id).read_pods(&world.scene, node);
        Ok(found)
    }

    async fn edit_node(&self, node: &Node, edit: &NodeEdit) -> PortResult<Arc<Node>> {
        let call = self.call(|world| {
            if happens(world, world.scene.conditions.api.conflicts) {
                world.scene.kube.update_node(&node.name, |_| {});
                return Err(conflict(&format!("Node {}", node.name)));
            }
            let edited = world.scene.kube.edit_node(node, edit)?;
            world
                .checker
                .node_edited(&world.scene, self.id, node, &edited);
            Ok(edited)
        });
        self.write(Intent::EditNode(node, edit), call).await
    }

    async fn delete_node(&self, node: &Node) -> PortResult<()> {
        let call = self.call(|world| match world.scene.conditions.may_not_delete_nodes {
            true => Err(PortError::new(
                ErrorKind::Denied,
                "deleting nodes is forbidden",
            )),
            false => world.scene.kube.delete_node(node),
        });
        self.write(Intent::DeleteNode(node), call).await
    }

    async fn evict(&self, pod: &Pod, grace_seconds: u32) -> PortResult<Eviction> {
        let call = self.call(|world| {
            admit_eviction(world, pod)?;
            let kube = &mut world.scene.kube;
            let counts = pod.occupies_node() && kube.find_pod(pod).is_some_and(|e| e.is_active());
            let outcome = kube.evict(pod, grace_seconds)?;
            if counts && outcome == Eviction::Accepted {
                world.recorder.totals.evictions += 1;
                world.checker.pod_evicted(&world.scene, pod);
            }
            Ok(outcome)
        });
        self.write(Intent::Evict(pod, grace_seconds), call).await
    }

    async fn evict_dry_run(&self, pod: &Pod) -> PortResult<Eviction> {
        self.call(|world| admit_eviction(world, pod).and(world.scene.kube.judge_eviction(pod)))
            .await
    }

    async fn status(&self) -> PortResult<Option<Versioned<Status>>> {
        self.call(|world| Ok(world.scene.kube.status.clone())).await
    }

    async fn put_status(&self, status: &Status, version: Option<&str>) -> PortResult<Name> {
        let call = self.call(|world| {
            let before = world
                .scene
                .kube
                .status
                .as_ref()
                .and_then(|s| s.value.state.clone());
            let version = world.scene.kube.put_status(status, version)?;
            world
                .checker
                .state_replaced(&world.scene, before.as_deref(), status);
            Ok(version)
        });
        let is_news = {
            let stored = &self.stage.world().scene.kube.status;
            stored.as_ref().is_none_or(|s| {
                (&s.value.state, &s.value.overflow) != (&status.state, &status.overflow)
            })
        };
        match is_news {
            true => self.write(Intent::SaveState, call).await,
            false => call.await,
        }
    }

    async fn lease(&self) -> PortResult<Option<Versioned<Lease>>> {
        self.lease_call(|world| Ok(world.scene.kube.lease.clone()))
            .await
    }

    async fn put_lease(&self, lease: &Lease, version: Option<&str>) -> PortResult<Name> {
        self.lease_call(|world| world.scene.kube.put_lease(lease, version))
            .await
    }

    /// A pod that waits may be told why for as long as it does; any other event is a write.
    fn record(&self, event: Event) {
        if !matches!(event.subject, Subject::Pod { .. }) {
            let world = &mut *self.stage.present();
            world
                .checker
                .stirred(&world.scene, || format!("the event {}", event.reason));
        }
    }
}
