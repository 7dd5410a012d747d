//! Clients: Region, credentials, endpoints, timeouts and retries.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};

use super::api::Api;
use super::lookups::Lookups;
use super::whole_replies::WholeReplies;
use super::{AwsCloud, cloud_config};
use crate::Selection;

/// Hears of each call: its name (`DescribeAutoScalingGroups`), its status (`success`, `error`
/// or AWS's error code) and how long it took.
pub type CallHook = Arc<dyn Fn(&'static str, &str, Duration) + Send + Sync>;

#[derive(Clone)]
pub struct Config {
    pub selection: Selection,
    /// The Cluster Autoscaler's `--cloud-config` file.
    pub cloud_config: Option<PathBuf>,
    pub on_call: Option<CallHook>,
    /// For one attempt at one call.
    pub timeout: Duration,
    /// How long a launch template, an EKS node group or a warm pool is trusted not to change.
    pub cache_time: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            cloud_config: None,
            on_call: None,
            timeout: Duration::from_secs(10),
            cache_time: Duration::from_mins(10),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(
        "no AWS Region is set: set AWS_REGION, or give the AWS profile a region (instance \
         metadata gave none)"
    )]
    NoRegion,
    #[error("--cloud-config {}: {cause}", .path.display())]
    CloudConfig { path: PathBuf, cause: String },
}

const READ_ATTEMPTS: u32 = 3;

impl AwsCloud {
    /// Takes the Region, credentials and endpoints from the environment, as the AWS CLI does.
    /// Bad credentials show only at the first call.
    pub async fn connect(config: Config) -> Result<Self, ConnectError> {
        // With retries set here the SDK does not read AWS_MAX_ATTEMPTS, on which it can panic.
        let loader = aws_config::defaults(BehaviorVersion::latest());
        let shared = loader.retry_config(RetryConfig::standard()).load().await;
        Self::with_sdk_config(&shared, config)
    }

    /// Whatever `shared` says of retries and timeouts is replaced.
    pub fn with_sdk_config(shared: &SdkConfig, config: Config) -> Result<Self, ConnectError> {
        let region = shared.region().map(Region::to_string);
        let region = region
            .filter(|r| !r.is_empty())
            .ok_or(ConnectError::NoRegion)?;
        let overrides = match &config.cloud_config {
            None => Vec::new(),
            Some(path) => cloud_config::read(path).map_err(|cause| ConnectError::CloudConfig {
                path: path.clone(),
                cause,
            })?,
        };
        macro_rules! client {
            ($sdk:ident, $service:literal, $retries:expr $(, $check:expr)?) => {{
                let retries: RetryConfig = $retries;
                // The whole operation also covers fetching credentials and waits between tries.
                let timeouts = TimeoutConfig::builder()
                    .connect_timeout(config.timeout / 2)
                    .operation_attempt_timeout(config.timeout)
                    .operation_timeout(config.timeout * retries.max_attempts().min(2));
                let mut builder = $sdk::config::Builder::from(shared)
                    $(.interceptor($check))?
                    .retry_config(retries)
                    .timeout_config(timeouts.build());
                let mut overrides = overrides.iter();
                if let Some(found) = overrides.find(|o| o.service == $service && o.region == region)
                {
                    let signing_region = Region::new(found.signing_region.clone());
                    builder = builder.endpoint_url(&found.url).region(signing_region);
                }
                $sdk::Client::from_conf(builder.build())
            }};
        }
        let reads = || {
            let retries = RetryConfig::standard().with_max_attempts(READ_ATTEMPTS);
            retries.with_initial_backoff(config.timeout / 20)
        };
        let api = Arc::new(Api {
            autoscaling: client!(aws_sdk_autoscaling, "autoscaling", reads(), WholeReplies),
            writer: client!(
                aws_sdk_autoscaling,
                "autoscaling",
                RetryConfig::disabled(),
                WholeReplies
            ),
            ec2: client!(aws_sdk_ec2, "ec2", reads(), WholeReplies),
            eks: client!(aws_sdk_eks, "eks", reads()),
            on_call: config.on_call,
        });
        Ok(Self {
            lookups: Lookups::new(api.clone(), config.cache_time, config.timeout),
            api,
            region,
            selection: config.selection,
            owners: Mutex::default(),
            warned: Mutex::default(),
        })
    }
}
