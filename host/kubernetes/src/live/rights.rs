//! Asks the API server which of the rights that Ebbtide uses it has.

use std::fmt;

use ebbtide_model::Name;
use ebbtide_model::ports::PortResult;
use http::Method;
use serde_json::json;

use super::Connection;
use crate::kind::Kind;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

#[derive(Clone, Debug, PartialEq)]
pub struct Right {
    pub verb: &'static str,
    /// The API group; empty for the core group.
    pub group: &'static str,
    /// With its subresource, as in `pods/eviction`.
    pub resource: &'static str,
    /// `None` for the whole cluster.
    pub namespace: Option<Name>,
    pub name: Option<Name>,
    /// Scaling up or down cannot work without it.
    pub required: bool,
    /// What happens without it.
    pub consequence: &'static str,
    pub granted: bool,
}

/// `update leases.coordination.k8s.io/cluster-autoscaler in kube-system`.
impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if !self.group.is_empty() {
            write!(f, ".{}", self.group)?;
        }
        if let Some(name) = &self.name {
            write!(f, "/{name}")?;
        }
        (self.namespace.iter()).try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

impl Connection {
    /// Every right that `run` uses, and whether this connection's user has it.
    pub async fn check_rights(&self) -> PortResult<Vec<Right>> {
        let reviews = self.rights().into_iter().map(|right| self.review(right));
        futures::future::try_join_all(reviews).await
    }

    async fn review(&self, right: Right) -> PortResult<Right> {
        let (resource, subresource) =
            (right.resource.split_once('/')).unwrap_or((right.resource, ""));
        let body = json!({"spec": {"resourceAttributes": {
            "verb": right.verb,
            "group": right.group,
            "resource": resource,
            "subresource": subresource,
            "namespace": right.namespace,
            "name": right.name,
        }}});
        let call = format!("check the right to {right}");
        let reply = self.api.write(&call, Method::POST, REVIEWS, &body).await?;
        let granted = reply["status"]["allowed"] == true;
        Ok(Right { granted, ..right })
    }

    fn rights(&self) -> Vec<Right> {
        let right = |verb, resource, (required, consequence)| Right {
            verb,
            group: "",
            resource,
            namespace: None,
            name: None,
            required,
            consequence,
            granted: false,
        };
        let mut rights = Vec::new();
        for kind in Kind::ALL {
            rights.extend(["list", "watch"].map(|verb| Right {
                group: kind.group(),
                namespace: self.scope(kind).map(Name::from),
                ..right(verb, kind.resource(), without(kind))
            }));
        }
        let lingers = "a terminated node's Node object stays until the cloud controller deletes it";
        rights.extend([
            right("get", "nodes", (true, "no node can be removed")),
            right(
                "update",
                "nodes",
                (true, "no node can be tainted or removed"),
            ),
            right("create", "pods/eviction", (true, "no node can be drained")),
            right("delete", "nodes", (false, lingers)),
            right("create", "events", (false, "no events are recorded")),
        ]);
        let options = &self.options;
        let halts = "no intent can be stored, and nothing is scaled";
        let idles = "no replica can lead, unless --leader-elect=false";
        for (group, resource, name, need) in [
            ("", "configmaps", &options.status_config_map, (true, halts)),
            (
                "coordination.k8s.io",
                "leases",
                &options.lease,
                (true, idles),
            ),
        ] {
            rights.extend(["create", "get", "update"].map(|verb| Right {
                group,
                namespace: Some(options.namespace.clone()),
                name: (verb != "create").then(|| name.clone()),
                ..right(verb, resource, need)
            }));
        }
        rights
    }
}

/// Whether reading a kind is required, and what happens if it cannot be read.
fn without(kind: Kind) -> (bool, &'static str) {
    match kind {
        Kind::Node | Kind::Pod => (true, "nothing can be planned"),
        Kind::Budget => (true, "only empty nodes are removed"),
        Kind::ConfigMap => (true, "the policy cannot be read, so no node is removed"),
        Kind::DaemonSet => (false, "DaemonSets are not counted on a group's first node"),
        Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet | Kind::Job => {
            (false, "owners of this kind are taken to exist")
        }
        Kind::Namespace => (false, "namespaces are taken to have no labels"),
        Kind::Claim | Kind::Volume | Kind::StorageClass => (
            false,
            "pods with claims may be neither moved nor scaled up for",
        ),
        Kind::CsiNode => (false, "volume attach limits are not checked"),
    }
}
