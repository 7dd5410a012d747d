//! A live AWS account, in a build with the SDK.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ebbtide_aws::{Access, AwsCloud, Config, Inventory, Probe};
use ebbtide_flags::Options;
use ebbtide_model::ports::Cloud;

use crate::doctor::{Finding, Severity};

pub struct Account(Arc<AwsCloud>);

impl Account {
    /// `on_call` hears each call's name, status and duration.
    pub async fn connect(
        options: &Options,
        on_call: impl Fn(&'static str, &str, Duration) + Send + Sync + 'static,
    ) -> Result<Self> {
        let config = Config {
            selection: crate::sources::selection(options),
            cloud_config: options.cloud_config.clone(),
            on_call: Some(Arc::new(on_call)),
            ..Config::default()
        };
        Ok(Self(Arc::new(AwsCloud::connect(config).await?)))
    }

    pub fn port(&self) -> Arc<dyn Cloud> {
        self.0.clone()
    }

    pub async fn inventory(&self) -> Result<Inventory> {
        Ok(self.0.inventory().await?)
    }

    /// Missing rights, and whatever else resizes the groups.
    pub async fn examine(&self) -> Result<Vec<Finding>> {
        let probes = self.0.probe_rights().await;
        let mut findings: Vec<_> = probes.iter().filter_map(missing_right).collect();
        findings.extend(self.0.hazards().await?.into_iter().map(Finding::from));
        let writes = probes.iter().filter(|probe| probe.right.writes);
        let writes: Vec<_> = writes.map(|probe| probe.right.action).collect();
        findings.push(Finding::new(
            Severity::Note,
            "RightsUntested",
            "AWS",
            "rights to write cannot be tried without using them",
            format!("check that the role has {}", writes.join(", ")),
        ));
        Ok(findings)
    }
}

fn missing_right(Probe { right, access }: &Probe) -> Option<Finding> {
    let (code, cause, fix) = match access {
        Access::Denied => ("RightMissing", "it is denied", "add it to the IAM policy"),
        Access::Failed(cause) => (
            "CallFailed",
            cause.as_str(),
            "check the way to that service",
        ),
        Access::Granted | Access::Untested | Access::Unneeded => return None,
    };
    let message = format!("{cause}, so {}", right.without);
    Some(Finding::new(
        Severity::Warning,
        code,
        right.action,
        message,
        fix,
    ))
}
