//! Makes a retirement's calls to the API server. It decides nothing.

use std::sync::Arc;

use ebbtide_model::ports::{Cluster, ErrorKind, NodeEdit};
use ebbtide_model::{Node, Pod, keys};
use futures::future::join_all;

use super::{Call, Event, Look, Setback};
use crate::lease::Fence;
use crate::marks::{self, RemovalMark};

pub async fn make(
    cluster: &dyn Cluster,
    fence: &Fence,
    install: &str,
    node: &Node,
    call: Call,
) -> Result<Event, Setback> {
    Ok(match call {
        Call::Look => Event::Looked(look(cluster, node).await?),
        Call::TryEvictions(pods) => {
            let dry_run =
                |pod: Arc<Pod>| async move { (pod.clone(), cluster.evict_dry_run(&pod).await) };
            Event::Tried(join_all(pods.into_iter().map(dry_run)).await)
        }
        Call::Close(edit) => {
            fence
                .pass(cluster.edit_node(node, &edit))
                .await
                .map_err(Setback::cluster)?;
            Event::Closed
        }
        Call::Evict(pods) => {
            let evict = |(pod, grace): (Arc<Pod>, u32)| async move {
                (pod.clone(), fence.pass(cluster.evict(&pod, grace)).await)
            };
            Event::Evicted(join_all(pods.into_iter().map(evict)).await)
        }
        Call::DeleteNode => match fence.pass(cluster.delete_node(node)).await {
            Err(error) if error.kind == ErrorKind::Denied => {
                tracing::warn!(
                    "pods wait for the Node {} to be deleted; grant delete on nodes to shorten that wait",
                    node.name
                );
                Event::Done
            }
            Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Conflict) => {
                return Err(Setback::cluster(error));
            }
            _ => Event::Done,
        },
        Call::Reopen => {
            let node = fresh(cluster, node).await?;
            let edit = marks::take_off(&node, false, &[keys::REMOVAL], install);
            if RemovalMark::on(&node).is_some() && edit != NodeEdit::default() {
                fence
                    .pass(cluster.edit_node(&node, &edit))
                    .await
                    .map_err(Setback::cluster)?;
            }
            Event::Reopened
        }
    })
}

pub async fn look(cluster: &dyn Cluster, known: &Node) -> Result<Look, Setback> {
    let node = fresh(cluster, known).await?;
    let found = cluster
        .pods_on(&node.name)
        .await
        .map_err(Setback::cluster)?;
    Ok(Look {
        node,
        pods: found.pods,
        unreadable: found.unreadable,
    })
}

async fn fresh(cluster: &dyn Cluster, known: &Node) -> Result<Arc<Node>, Setback> {
    let node = cluster.node(&known.name).await.map_err(Setback::cluster)?;
    node.filter(|node| node.uid == known.uid)
        .ok_or(Setback::NodeGone)
}
