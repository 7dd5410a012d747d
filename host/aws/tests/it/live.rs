//! The real SDK against the simulated account, over HTTP.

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

#[tokio::test]
async fn a_listing_is_whole_or_an_error() {
    let aws = Aws::with_groups((0..7).map(|n| format!("group-{n}"))).await;
    aws.account().add_group(GroupSpec::new("foreign", 0, 1));
    aws.set_short_pages(2, None);
    let cloud = aws.client().await;
    let groups = cloud.groups().await.unwrap();
    assert_eq!(Vec::from_iter(groups.iter().map(cpus)), [Some(4); 7]);
    assert_eq!(groups[0].tags.get("managed"), Some("<yes> & \"so\""));

    aws.set_short_pages(2, Some(4));
    assert_eq!(cloud.groups().await.unwrap_err().kind, ErrorKind::Unknown);
}

#[tokio::test]
async fn names_go_in_batches_and_no_selection_is_no_group() {
    let names = Vec::from_iter((0..120).map(|n| format!("group-{n}")));
    let aws = Aws::with_groups(&names).await;
    let named = |name: &String| NamedGroup {
        name: name.into(),
        min: 2,
        max: 3,
    };
    let selection = Selection {
        named: names[..110].iter().map(named).collect(),
        tags: Vec::new(),
    };
    let cloud = aws
        .client_with(Config {
            selection,
            ..Config::default()
        })
        .await;
    assert_eq!(cloud.groups().await.unwrap().len(), 110);
    assert_eq!(cloud.group("group-7").await.unwrap().max, 3);
    assert_eq!(
        aws.client_with(Config::default()).await.groups().await,
        Ok(Vec::new())
    );
}

#[tokio::test]
async fn a_quiet_account_costs_one_call_a_page() {
    let aws = Aws::with_groups((0..150).map(|n| format!("group-{n}"))).await;
    let cloud = aws.client().await;
    eventually(async || {
        cloud
            .groups()
            .await
            .unwrap()
            .iter()
            .all(|g| g.problems.is_empty())
    })
    .await;
    let mut expected = aws.0.cloud().calls();
    cloud.groups().await.unwrap();
    *expected
        .get_mut(&Action::DescribeAutoScalingGroups)
        .unwrap() += 2;
    assert_eq!(aws.0.cloud().calls(), expected);
}

#[tokio::test]
async fn every_source_gives_a_template_and_a_snapshot_gives_the_same() {
    let sources = [
        (
            "attributes",
            Source::AtLeast {
                cpus: 5,
                memory_mib: 0,
            },
            Some(8),
        ),
        (
            "configuration",
            Source::LaunchConfiguration("m5.large"),
            Some(2),
        ),
        ("deleted", Source::Deleted, None),
        ("gpu", Source::LaunchTemplate("g4dn.xlarge"), Some(4)),
        (
            "mixed",
            Source::Overrides(vec!["m5.4xlarge", "m5.2xlarge"]),
            Some(8),
        ),
    ];
    let aws = Aws::with_groups(sources.iter().map(|source| source.0).chain(["windows"])).await;
    for (name, source, _) in &sources {
        aws.0.set_blueprint(name, Blueprint::of(source.clone()));
    }
    let taints = vec![["os", "windows", "NO_EXECUTE"].map(String::from)];
    let nodegroup = Some(Nodegroup {
        taints,
        ..Nodegroup::default()
    });
    aws.0.set_blueprint(
        "windows",
        Blueprint {
            windows: true,
            nodegroup,
            ..Blueprint::default()
        },
    );

    let cloud = aws.client().await;
    let groups = cloud.groups().await.unwrap();
    assert_eq!(
        Vec::from_iter(groups[..5].iter().map(cpus)),
        sources.map(|source| source.2)
    );
    assert_says(
        &groups[2].problems,
        &["InvalidLaunchTemplateId.NotFound", "cannot grow from zero"],
    );
    let [configuration, gpu, windows] = [1, 3, 5].map(|at| groups[at].template.clone().unwrap());
    assert_eq!(configuration.capacity.ephemeral_bytes, 100 * GIB);
    assert_eq!(
        (gpu.allocatable.get(keys::GPU), gpu.allocatable.pods),
        (1, 29)
    );
    assert_eq!(windows.labels.get("kubernetes.io/os"), Some("windows"));
    assert_eq!(windows.taints[0].value, "windows");

    let saved = inventory(&cloud.inventory().await.unwrap().to_documents());
    let templates = |groups: Vec<Group>| Vec::from_iter(groups.into_iter().map(|g| g.template));
    assert_eq!(
        templates(saved.groups(&Selection::default())),
        templates(groups)
    );
}

#[tokio::test]
async fn a_changed_template_needs_no_restart() {
    let aws = Aws::with_groups(["web"]).await;
    let cache_time = Duration::from_millis(100);
    let cloud = aws
        .client_with(Config {
            cache_time,
            ..discovering("managed", None)
        })
        .await;
    assert_eq!(cpus(&cloud.groups().await.unwrap()[0]), Some(4));
    aws.0
        .set_blueprint("web", Blueprint::of(Source::LaunchTemplate("m5.large")));
    eventually(async || cpus(&cloud.groups().await.unwrap()[0]) == Some(2)).await;
}

#[tokio::test]
async fn a_failed_or_denied_look_up_concerns_only_its_group() {
    let aws = Aws::with_groups(["broken", "denied", "sound"]).await;
    aws.0.set_blueprint(
        "denied",
        Blueprint::of(Source::LaunchConfiguration("m5.large")),
    );
    aws.0.cloud().edit_faults(|faults| {
        faults.broken_groups.insert("broken".into());
        faults.denied.insert(Action::DescribeLaunchConfigurations);
    });
    let groups = aws.client().await.groups().await.unwrap();
    assert_eq!(
        Vec::from_iter(groups.iter().map(cpus)),
        [None, None, Some(4)]
    );
    assert!(groups[0].problems[0].contains("InternalError"));
    assert!(groups[1].problems[0].contains("autoscaling:DescribeLaunchConfigurations"));
    assert_says(&groups[2].problems, &[]);
}

#[tokio::test]
async fn writes_arrive_as_they_were_meant() {
    let aws = Aws::with_groups(["web"]).await;
    let second = [aws.account().add_instance("web", NewInstance::default())];
    let cloud = aws.client().await;
    cloud.set_protection("web", &second, true).await.unwrap();
    cloud
        .set_new_instance_protection("web", true)
        .await
        .unwrap();
    cloud.set_az_rebalance_suspended("web", true).await.unwrap();
    let group = cloud.group("web").await.unwrap();
    assert_eq!(group, aws.account().truth("web").unwrap().group);
    assert!(group.protects_new_instances && group.instance(&second[0]).unwrap().protected);
    assert_eq!(group.suspended_processes, ["AZRebalance"]);

    cloud
        .set_az_rebalance_suspended("web", false)
        .await
        .unwrap();
    cloud.terminate(&second[0], true).await.unwrap();
    let group = cloud.group("web").await.unwrap();
    assert_eq!(
        (
            group.desired,
            group.live_count(),
            group.suspended_processes.len()
        ),
        (1, 1, 0)
    );
    assert!(
        aws.account()
            .writes()
            .iter()
            .all(|write| write.caller == "tester")
    );
}

#[tokio::test]
async fn the_history_reads_as_the_account_wrote_it() {
    let aws = Aws::with_groups(["web"]).await;
    aws.account().edit_group("web", |group| {
        let hour = Duration::from_hours(1);
        group.launches.next = [Launch::Slow(hour)].into();
        group.launches.otherwise = Launch::Fails(LaunchFailure::Quota);
    });
    aws.account().behaviour.timing.retry = Delay::seconds(3600, 3600);
    aws.set_short_pages(1, None);
    let cloud = aws.client().await;
    cloud.set_desired_capacity("web", 3).await.unwrap();
    eventually(async || cloud.activities("web").await.unwrap().len() == 2).await;
    let read = cloud.activities("web").await.unwrap();
    assert_eq!(read, aws.0.cloud().activities("web").await.unwrap());
    assert_eq!(
        [read[0].status, read[1].status],
        [ActivityStatus::Open, ActivityStatus::Failed]
    );
    assert_eq!(cloud.running_instances("web").await.unwrap().len(), 2);
}

#[tokio::test]
async fn no_write_is_ever_sent_twice() {
    let faults = |edit: fn(&mut Faults)| {
        let mut faults = Faults::default();
        edit(&mut faults);
        faults
    };
    for (faults, kind, arrivals) in [
        (faults(|f| f.lost_replies = 1.0), ErrorKind::Unknown, 1),
        (faults(|f| f.throttled = 1.0), ErrorKind::Busy, 0),
        (
            faults(|f| f.broken_groups = ["web".into()].into()),
            ErrorKind::Unknown,
            0,
        ),
        (Faults::allowing_only(|_| false), ErrorKind::Denied, 0),
    ] {
        let aws = Aws::with_groups(["web"]).await;
        let id = aws.account().add_instance("web", NewInstance::default());
        aws.0.cloud().set_faults(faults);
        let error = aws.client().await.terminate(&id, true).await.unwrap_err();
        assert_eq!(error.kind, kind, "{error}");
        assert!(error.message.contains(id.as_str()), "{error}");
        assert_eq!(aws.calls(Action::TerminateInstanceInAutoScalingGroup), 1);
        assert_eq!(aws.account().writes().len(), arrivals);
    }
}

#[tokio::test]
async fn refusals_are_told_apart_and_reported_to_the_hook() {
    let aws = Aws::with_groups(["web"]).await;
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (mut config, hear) = (Config::default(), heard.clone());
    config.on_call = Some(Arc::new(move |call, status, _| {
        hear.lock().unwrap().push(format!("{call} {status}"));
    }));
    let cloud = aws.client_with(config).await;
    let kinds = [
        cloud.set_desired_capacity("web", 0).await.unwrap_err().kind,
        cloud.terminate("i-0", true).await.unwrap_err().kind,
        cloud.group("absent").await.unwrap_err().kind,
    ];
    assert_eq!(
        kinds,
        [ErrorKind::Refused, ErrorKind::NotFound, ErrorKind::NotFound]
    );
    let expected = [
        "SetDesiredCapacity ValidationError",
        "Terminate",
        "DescribeAutoScalingGroups success",
    ];
    assert_says(&heard.lock().unwrap(), &expected);
}

#[tokio::test]
async fn a_server_that_never_answers_ends_in_an_unknown_outcome() {
    let aws = Aws::with_groups(["web"]).await;
    aws.0
        .cloud()
        .edit_faults(|faults| faults.latency = Delay::seconds(3600, 3600));
    let timeout = Duration::from_millis(100);
    let cloud = aws
        .client_with(Config {
            timeout,
            ..discovering("managed", None)
        })
        .await;
    assert_eq!(cloud.groups().await.unwrap_err().kind, ErrorKind::Unknown);
    assert_eq!(
        cloud.set_desired_capacity("web", 2).await.unwrap_err().kind,
        ErrorKind::Unknown
    );
}

#[tokio::test]
async fn a_refresh_or_an_eks_update_shows_with_either_right() {
    let aws = Aws::with_groups(["managed", "plain"]).await;
    let cloud = aws.client().await;
    assert_eq!(cloud.is_refreshing("plain").await, Ok(false));
    aws.account().behaviour.timing.boot = Delay::seconds(3600, 3600);
    aws.account().start_refresh("plain", RefreshProtected::Wait);
    assert_eq!(cloud.is_refreshing("plain").await, Ok(true));

    let nodegroup = Some(Nodegroup {
        updating: true,
        ..Nodegroup::default()
    });
    aws.0.set_blueprint(
        "managed",
        Blueprint {
            nodegroup,
            ..Blueprint::default()
        },
    );
    aws.0
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());
    assert_eq!(cloud.is_refreshing("managed").await, Ok(true));
    assert_eq!(
        cloud.is_refreshing("plain").await.unwrap_err().kind,
        ErrorKind::Denied
    );
}

#[tokio::test]
async fn warm_instances_are_listed_but_aside() {
    let aws = Aws::with_groups(["web"]).await;
    let warm = aws.account().add_instance(
        "web",
        NewInstance {
            warm: true,
            ..Default::default()
        },
    );
    let cloud = aws.client().await;
    for group in [
        cloud.groups().await.unwrap().remove(0),
        cloud.group("web").await.unwrap(),
    ] {
        assert_eq!(group.instance(&warm).unwrap().lifecycle, Lifecycle::Aside);
        assert_eq!(group.live_count(), 1);
    }
}

#[tokio::test]
async fn doctor_finds_rights_and_rivals_without_writing() {
    let aws = Aws::with_groups(["web"]).await;
    let (scaling_policies, scheduled_actions) = (vec!["cpu".into()], vec!["night".into()]);
    aws.0.set_blueprint(
        "web",
        Blueprint {
            scaling_policies,
            scheduled_actions,
            ..Blueprint::default()
        },
    );
    let cloud = aws.client().await;
    let found = Vec::from_iter(
        cloud
            .hazards()
            .await
            .unwrap()
            .into_iter()
            .map(|h| h.problem),
    );
    assert_says(
        &found,
        &["scaling policy \"cpu\"", "scheduled action \"night\""],
    );

    aws.0
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());
    assert_eq!(cloud.hazards().await, Ok(Vec::new()));
    for probe in cloud.probe_rights().await {
        let unneeded = ["LaunchConfigurations", "Nodegroup", "WarmPool"];
        let expected = match probe.right {
            right if right.writes => Access::Untested,
            right if unneeded.iter().any(|end| right.action.ends_with(end)) => Access::Unneeded,
            right if right.in_cluster_autoscaler_policy => Access::Granted,
            _ => Access::Denied,
        };
        assert_eq!(probe.access, expected, "{}", probe.right.action);
    }
    assert!(
        aws.0
            .cloud()
            .calls()
            .keys()
            .all(|call| call.name().starts_with("Describe"))
    );
}

#[test]
fn the_list_of_rights_is_complete() {
    let mut listed = Vec::from_iter(RIGHTS.iter().map(|right| Name::new(right.action)));
    let mut served = Vec::from_iter(Action::ALL.iter().map(|action| action.iam_name()));
    listed.sort();
    served.sort();
    assert_eq!(listed, served);
}

#[tokio::test]
async fn cloud_config_beats_the_shared_endpoint_in_its_own_region() {
    let (shared, overridden) = (
        Aws::with_groups(["shared"]).await,
        Aws::with_groups(["own"]).await,
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, overridden.0.cloud_config()).unwrap();
    let config = Config {
        cloud_config: Some(file.path().into()),
        ..discovering("managed", None)
    };
    for (region, name) in [(REGION, "own"), ("eu-west-1", "shared")] {
        let sdk = sdk_config(&shared.0.url(), region).await;
        let cloud = AwsCloud::with_sdk_config(&sdk, config.clone()).unwrap();
        assert_eq!(cloud.groups().await.unwrap()[0].name, name);
    }
}

#[test]
fn a_missing_region_says_what_to_set() {
    let error = AwsCloud::with_sdk_config(&SdkConfig::builder().build(), Config::default()).err();
    assert!(error.unwrap().to_string().contains("set AWS_REGION"));
}
