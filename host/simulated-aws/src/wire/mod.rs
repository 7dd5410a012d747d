//! The account over HTTP on loopback, for real AWS SDKs: Auto Scaling's Query protocol, EC2's
//! dialect of it, EKS's `DescribeNodegroup`, and the two sources of a pod's credentials.
//!
//! Signatures are not checked. A request's access key ID is its caller in the log of writes.

mod autoscaling;
mod blueprint;
mod credentials;
mod ec2;
mod eks;
mod protocol;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use ebbtide_model::Name;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::shared::lock;
use crate::{Action, ApiError, SharedAccount, SimulatedCloud};
pub use blueprint::{Blueprint, Hardware, INSTANCE_TYPES, Nodegroup, Source};
pub use credentials::POD_IDENTITY_PATH;
pub use protocol::Paging;
use protocol::{Dialect, Params, xml_response};

pub const REGION: &str = "us-east-1";

/// Stops accepting connections when dropped.
pub struct Server {
    address: SocketAddr,
    service: Service,
    task: JoinHandle<io::Result<()>>,
}

#[derive(Clone)]
struct Service {
    cloud: SimulatedCloud,
    setup: Arc<Mutex<Setup>>,
}

#[derive(Default)]
struct Setup {
    /// With the version of the launch template, which rises with each change.
    blueprints: BTreeMap<Name, (u32, Blueprint)>,
    paging: Paging,
    rewrite: Option<Rewrite>,
}

type Rewrite = Box<dyn Fn(&str, String) -> String + Send>;

impl Server {
    /// Listens on a free loopback port. `seed` drives the faults.
    pub async fn start(account: SharedAccount, seed: u64) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let service = Service {
            cloud: SimulatedCloud::new(account, "anonymous", seed),
            setup: Arc::default(),
        };
        let router = Router::new()
            .route("/", post(query))
            .route(
                "/clusters/{cluster}/node-groups/{name}",
                get(eks::describe_nodegroup),
            )
            .route(POD_IDENTITY_PATH, get(credentials::pod_identity))
            .with_state(service.clone());
        Ok(Self {
            address: listener.local_addr()?,
            service,
            task: tokio::spawn(axum::serve(listener, router).into_future()),
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Points a program at this server under the name `caller`, and at nothing else. Clear its
    /// environment first: variables for single services would win over these.
    pub fn env(&self, caller: &str) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", self.url()),
            ("AWS_REGION", REGION.into()),
            ("AWS_ACCESS_KEY_ID", caller.into()),
            ("AWS_SECRET_ACCESS_KEY", "unchecked".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_CONFIG_FILE", "/dev/null".into()),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null".into()),
        ]
    }

    /// The same for `--cloud-config`: the Cluster Autoscaler's older SDK reads no endpoint
    /// from the environment.
    pub fn cloud_config(&self) -> String {
        let url = self.url();
        let section = |service| {
            format!(
                "[ServiceOverride \"{service}\"]\nService={service}\nRegion={REGION}\nURL={url}\n\
                 SigningRegion={REGION}\n"
            )
        };
        ["autoscaling", "ec2", "eks"].map(section).concat()
    }

    /// The faults and the counts of calls, which all callers share, and the account.
    pub fn cloud(&self) -> &SimulatedCloud {
        &self.service.cloud
    }

    /// Says what a group launches, or changes it. Groups start with [`Blueprint::default`].
    pub fn set_blueprint(&self, group: &str, blueprint: Blueprint) {
        let version = self.service.blueprint(group).0 + 1;
        let mut setup = lock(&self.service.setup);
        setup.blueprints.insert(group.into(), (version, blueprint));
    }

    pub fn set_paging(&self, paging: Paging) {
        lock(&self.service.setup).paging = paging;
    }

    /// From now on the XML of each success passes through `rewrite`, with its call's name.
    pub fn rewrite_replies(&self, rewrite: impl Fn(&str, String) -> String + Send + 'static) {
        lock(&self.service.setup).rewrite = Some(Box::new(rewrite));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Service {
    fn blueprint(&self, group: &str) -> (u32, Blueprint) {
        let found = lock(&self.setup).blueprints.get(group).cloned();
        found.unwrap_or_else(|| (1, Blueprint::default()))
    }

    fn paging(&self) -> Paging {
        lock(&self.setup).paging
    }

    fn rewritten(&self, call: &str, xml: String) -> String {
        match &lock(&self.setup).rewrite {
            Some(rewrite) => rewrite(call, xml),
            None => xml,
        }
    }

    fn for_caller(mut self, headers: &HeaderMap) -> Self {
        let signature = headers.get(AUTHORIZATION).and_then(|h| h.to_str().ok());
        let credential = signature.and_then(|text| text.split_once("Credential="));
        if let Some((key, _)) = credential.and_then(|(_, rest)| rest.split_once('/')) {
            self.cloud = self.cloud.as_caller(key);
        }
        self
    }
}

async fn query(State(service): State<Service>, headers: HeaderMap, body: Bytes) -> Response {
    let (service, params) = (service.for_caller(&headers), Params::parse(&body));
    let dialect = Dialect::of(&params);
    let name = params.get("Action").unwrap_or_default();
    let action = Action::ALL.iter().find(|action| action.name() == name);
    let answer = match (action, dialect) {
        (Some(action), Dialect::Query) => autoscaling::answer(&service, *action, &params).await,
        (Some(action), Dialect::Ec2) => ec2::answer(&service, *action, &params).await,
        _ if name == "AssumeRoleWithWebIdentity" => {
            credentials::assume_role_with_web_identity(&params)
        }
        (None, _) => Err(unknown_action(name)),
    };
    match answer {
        Ok(result) => {
            let xml = service.rewritten(name, dialect.reply(name, result));
            xml_response(StatusCode::OK, xml)
        }
        Err(error) => dialect.refusal(&error),
    }
}

fn unknown_action(name: &str) -> ApiError {
    ApiError::new("InvalidAction", format!("Could not find operation {name}"))
}
