//! Finding the API server and making sure that it answers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ebbtide_model::ports::PortResult;
use ebbtide_model::{Name, Timestamp};
use http::{HeaderValue, Uri, header};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::api::{self, Api, root_cause};
use super::cache::{kind_gap, read_object};
use crate::dump::Dump;
use crate::intern::Interner;
use crate::kind::Kind;
use crate::object::brief;
use crate::store::{Store, Table};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Leaves time for a credential plugin, such as `aws eks get-token`.
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const USER_AGENT: &str = concat!("ebbtide/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug)]
pub struct ConnectOptions {
    /// `--kubeconfig`. Without it: `$KUBECONFIG`, `~/.kube/config`, then the pod's account.
    pub kubeconfig: Option<PathBuf>,
    /// `--kubernetes`: the API server's URL. It overrides that of `kubeconfig`; by itself
    /// it is used without credentials.
    pub server: Option<String>,
    /// Home of the status ConfigMap, the policy and the Lease.
    pub namespace: Name,
    pub status_config_map: Name,
    pub lease: Name,
}

impl Default for ConnectOptions {
    fn default() -> Self {
        Self {
            kubeconfig: None,
            server: None,
            namespace: Name::new_static("kube-system"),
            status_config_map: Name::new_static("cluster-autoscaler-status"),
            lease: Name::new_static("cluster-autoscaler"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("{0}")]
    Configuration(String),
    #[error("{0}")]
    Unreachable(String),
}

/// An API server that has answered once. Cheap to clone.
#[derive(Clone)]
pub struct Connection {
    pub(super) api: Api,
    pub(super) options: ConnectOptions,
    version: String,
}

impl Connection {
    pub async fn open(options: &ConnectOptions) -> Result<Self, ConnectError> {
        // An error only means that a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut config = (configuration(options).await).map_err(ConnectError::Configuration)?;
        // kube would repeat a refused eviction for minutes, long after the decision.
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        (config.headers).push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));

        let address = brief(config.cluster_url.to_string().trim_end_matches('/'));
        let client = kube::Client::try_from(config).map_err(|error| {
            let cause = brief(&error.to_string());
            ConnectError::Configuration(format!(
                "cannot use the credentials for {address}: {cause}"
            ))
        })?;
        let api = Api { client, address };
        Ok(Self {
            version: server_version(&api).await?,
            options: options.clone(),
            api,
        })
    }

    /// The API server's URL.
    pub fn address(&self) -> &str {
        &self.api.address
    }

    /// The API server's version, such as `v1.34.3`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The API server's clock, rounded down to the second.
    pub async fn time(&self) -> PortResult<Timestamp> {
        Ok(self.api.time().await?)
    }

    /// Lists the cluster once, without watching. Kinds that could not be listed are in
    /// `unknown_kinds` and `unreadable`, but nodes and pods are required.
    pub async fn read(&self) -> PortResult<Dump> {
        let list = |kind| async move {
            let (mut table, mut interner) = (Table::new(), Interner::default());
            let keep = |json: &str| {
                let decoded = read_object(kind, json, &mut interner);
                table.insert(decoded.key, decoded.object);
            };
            let listed = self.api.list(kind, &self.path(kind), "", keep).await;
            (kind, listed.map(|_| table))
        };
        let (mut store, mut gaps) = (Store::default(), Vec::new());
        for (kind, listed) in futures::future::join_all(Kind::ALL.map(list)).await {
            match listed {
                Ok(table) => *store.table_mut(kind) = table,
                Err(failure) => gaps.push(kind_gap(kind, &failure)?),
            }
        }
        let mut cluster = store.snapshot();
        cluster.unreadable.extend(gaps);
        Ok(Dump {
            cluster,
            documents: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// The only namespace in which the kind matters, if there is one.
    pub(super) fn scope(&self, kind: Kind) -> Option<&str> {
        (kind == Kind::ConfigMap).then_some(&self.options.namespace)
    }

    pub(super) fn path(&self, kind: Kind) -> String {
        api::collection(kind, self.scope(kind))
    }
}

async fn server_version(api: &Api) -> Result<String, ConnectError> {
    let call = "reach the Kubernetes API server";
    let address = &api.address;
    let cause = match api.text(call, "/version", FIRST_ANSWER_TIMEOUT).await {
        Ok(text) => {
            let reply: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
            match reply["gitVersion"].as_str() {
                Some(version) => return Ok(brief(version)),
                None => format!("{address}: what answers is not an API server"),
            }
        }
        Err(failure) => match failure.code {
            None => failure.cause,
            Some(403) => return Ok("unknown".to_owned()),
            Some(401) => format!("{address}: it did not accept the credentials"),
            Some(code) => format!("{address}: it answered {code}: {}", failure.cause),
        },
    };
    Err(ConnectError::Unreachable(format!(
        "cannot {call} at {cause}"
    )))
}

async fn configuration(options: &ConnectOptions) -> Result<Config, String> {
    let server = options.server.as_deref().filter(|url| !url.is_empty());
    let file = (options.kubeconfig.as_deref()).filter(|path| !path.as_os_str().is_empty());
    match (file, server.map(server_url).transpose()?) {
        (Some(path), server) => {
            let mut config = from_file(path).await?;
            config.cluster_url = server.unwrap_or(config.cluster_url);
            Ok(config)
        }
        (None, Some(server)) => Ok(Config::new(server)),
        (None, None) => inferred().await,
    }
}

fn server_url(text: &str) -> Result<Uri, String> {
    let url = text.parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| format!("--kubernetes: {text:?} is not an http:// or https:// URL"))
}

async fn from_file(path: &Path) -> Result<Config, String> {
    let load = async {
        let kubeconfig = Kubeconfig::read_from(path)?;
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await
    };
    load.await.map_err(|error| {
        let cause = kubeconfig_cause(&error);
        brief(&format!(
            "cannot use the kubeconfig {}: {cause}",
            path.display()
        ))
    })
}

/// A broken kubeconfig is an error, never a reason to turn to another cluster.
async fn inferred() -> Result<Config, String> {
    let is_named = std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    match Config::from_kubeconfig(&KubeConfigOptions::default()).await {
        Ok(config) => Ok(config),
        Err(KubeconfigError::ReadConfig(..) | KubeconfigError::FindPath) if !is_named => {
            Config::incluster().map_err(|_| {
                "no cluster to connect to: there is no --kubeconfig, $KUBECONFIG or \
                 ~/.kube/config, and this is not a pod with a service account"
                    .to_owned()
            })
        }
        Err(error) => {
            let file = std::env::var("KUBECONFIG").ok().filter(|_| is_named);
            let file = file.as_deref().unwrap_or("~/.kube/config");
            let cause = kubeconfig_cause(&error);
            Err(brief(&format!("cannot use the kubeconfig {file}: {cause}")))
        }
    }
}

fn kubeconfig_cause(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(cause, _) => root_cause(cause),
        // The snippet would quote the lines around the fault, which may hold credentials.
        KubeconfigError::Parse(cause) => cause.without_snippet().to_string(),
        _ => error.to_string(),
    }
}
