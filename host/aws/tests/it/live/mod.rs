//! The real SDK against the simulated account, over HTTP.

mod reads;
mod setup;
mod writes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_autoscaling::config::Credentials;
use ebbtide_aws::{Access, AwsCloud, Config, NamedGroup, RIGHTS, Selection};
use ebbtide_model::cloud::ActivityStatus;
use ebbtide_model::ports::{Cloud, ErrorKind, SystemClock};
use ebbtide_model::{Group, Lifecycle, Name, Timestamp, keys};
use ebbtide_simulated_aws::wire::{Blueprint, Nodegroup, Paging, REGION, Server, Source};
use ebbtide_simulated_aws::{
    Account, AccountGuard, Action, Behaviour, Delay, Faults, GroupSpec, Launch, LaunchFailure,
    NewInstance, RefreshProtected, SharedAccount, Timing,
};

use crate::{GIB, assert_says, inventory};

/// Reads nothing from the environment.
pub async fn sdk_config(url: &str, region: &str) -> SdkConfig {
    let loader = aws_config::defaults(BehaviorVersion::latest()).empty_test_environment();
    let credentials = Credentials::new("tester", "unchecked", None, None, "test");
    let loader = loader
        .region(Region::new(region.to_owned()))
        .endpoint_url(url);
    loader.credentials_provider(credentials).load().await
}

pub fn discovering(key: &str, value: Option<&str>) -> Config {
    let mut config = Config::default();
    config.selection.tags = vec![(key.into(), value.map(str::to_owned))];
    config
}

struct Aws(Server);

impl Aws {
    /// Each group is tagged `managed` and has a minimum of one.
    async fn with_groups<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let behaviour = Behaviour {
            timing: Timing::brisk(),
            ..Behaviour::default()
        };
        let mut account = Account::new(1, Timestamp::now(), behaviour);
        for name in names {
            let tags = [("managed", "<yes> & \"so\"")].into_iter().collect();
            account.add_group(GroupSpec {
                tags,
                ..GroupSpec::new(name.as_ref(), 1, 9)
            });
            account.add_instance(name.as_ref(), NewInstance::default());
        }
        let account = SharedAccount::new(account, Arc::new(SystemClock));
        Self(Server::start(account, 1).await.unwrap())
    }

    async fn client(&self) -> AwsCloud {
        self.client_with(discovering("managed", None)).await
    }

    async fn client_with(&self, config: Config) -> AwsCloud {
        AwsCloud::with_sdk_config(&sdk_config(&self.0.url(), REGION).await, config).unwrap()
    }

    fn account(&self) -> AccountGuard<'_> {
        self.0.cloud().account().lock()
    }

    fn calls(&self, action: Action) -> u64 {
        self.0
            .cloud()
            .calls()
            .get(&action)
            .copied()
            .unwrap_or_default()
    }

    fn set_short_pages(&self, size: usize, failing: Option<usize>) {
        self.0.set_paging(Paging {
            short: Some(size),
            failing,
            ..Paging::default()
        });
    }
}

async fn eventually(mut check: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !check().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), poll)
        .await
        .unwrap();
}

fn cpus(group: &Group) -> Option<i64> {
    Some(group.template.as_ref()?.capacity.cpu_millis / 1000)
}
