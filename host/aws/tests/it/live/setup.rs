//! Rights, Regions and endpoints.

use super::*;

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
