//! Writes, their traces and their failures.

use super::*;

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
