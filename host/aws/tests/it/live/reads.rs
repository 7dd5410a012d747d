//! Listings, and the look-ups behind templates.

use super::*;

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
async fn pages_without_end_are_an_error() {
    let aws = Aws::with_groups(["web"]).await;
    aws.0.set_paging(Paging {
        endless: true,
        ..Paging::default()
    });
    let cloud = aws.client().await;
    for error in [
        cloud.groups().await.unwrap_err(),
        cloud.activities("web").await.unwrap_err(),
        cloud.running_instances("web").await.unwrap_err(),
    ] {
        assert_eq!(error.kind, ErrorKind::Unknown);
        assert!(error.message.contains("more than 200 pages"), "{error}");
    }
    assert_eq!(aws.calls(Action::DescribeAutoScalingGroups), 200);
}

#[tokio::test]
async fn a_reply_that_is_cut_short_is_an_error() {
    // Between two elements, where the SDK notices nothing.
    let cut = |_: &str, xml: String| {
        let last_item = xml.rfind("<member>").or(xml.rfind("<item>"));
        xml[..last_item.unwrap_or(xml.len() - 1)].to_owned()
    };
    let (aws, cloud) = assert_every_read_fails(cut, "cut short").await;
    let error = cloud.set_desired_capacity("web", 2).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unknown);
    assert_eq!(aws.calls(Action::SetDesiredCapacity), 1);
}

#[tokio::test]
async fn a_reply_without_its_list_is_an_error() {
    let hollow = |call: &str, _| format!("<{call}Response><{call}Result/></{call}Response>");
    assert_every_read_fails(hollow, "lacks the list").await;
}

/// Every read of Auto Scaling and EC2, that is. Leaves all replies damaged.
async fn assert_every_read_fails(
    damage: fn(&str, String) -> String,
    cause: &str,
) -> (Aws, AwsCloud) {
    const LISTING: &str = "DescribeAutoScalingGroups";
    let aws = Aws::with_groups(["old", "web"]).await;
    let configured = Blueprint::of(Source::LaunchConfiguration("m5.large"));
    aws.0.set_blueprint("old", configured);
    let warm = NewInstance {
        warm: true,
        ..NewInstance::default()
    };
    aws.account().add_instance("web", warm);
    let cloud = aws.client().await;
    // The probes try what a sound listing refers to.
    cloud.groups().await.unwrap();
    aws.0.rewrite_replies(move |call, xml| match call {
        LISTING => xml,
        _ => damage(call, xml),
    });
    for probe in cloud.probe_rights().await {
        let action = probe.right.action;
        if !(probe.right.writes || action.starts_with("eks:") || action.ends_with(LISTING)) {
            let failed = matches!(&probe.access, Access::Failed(why) if why.contains(cause));
            assert!(failed, "{probe:?}");
        }
    }

    aws.0.rewrite_replies(damage);
    for error in [
        cloud.groups().await.unwrap_err(),
        cloud.group("web").await.unwrap_err(),
        cloud.running_instances("web").await.unwrap_err(),
    ] {
        assert_eq!(error.kind, ErrorKind::Unknown);
        assert!(error.message.contains(cause), "{error}");
    }
    (aws, cloud)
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
async fn a_refresh_and_an_eks_update_show_apart_each_with_its_own_right() {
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
    assert_eq!(cloud.is_refreshing("managed").await, Ok(false));
    aws.0
        .cloud()
        .set_faults(Faults::cluster_autoscaler_policy());
    assert_eq!(cloud.is_updating("managed").await, Ok(true));
    assert_eq!(cloud.is_updating("plain").await, Ok(false));
    assert_eq!(
        cloud.is_refreshing("managed").await.unwrap_err().kind,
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
