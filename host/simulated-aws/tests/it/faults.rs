use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::{Clock, Cloud, ErrorKind};
use ebbtide_model::{Timestamp, duration};
use ebbtide_simulated_aws::{Delivery, EventKind, Faults, SharedAccount, SimulatedCloud};
use tokio::time::{Instant, sleep};

use crate::{CALLER, GROUP, World};

const MINUTE: Duration = Duration::from_mins(1);

struct VirtualClock(Instant);

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        duration::after(Timestamp::UNIX_EPOCH, self.0.elapsed())
    }
}

fn cloud(faults: impl FnOnce(&mut Faults)) -> SimulatedCloud {
    let clock = Arc::new(VirtualClock(Instant::now()));
    let cloud = SimulatedCloud::new(SharedAccount::new(World::new("a").0.0, clock), CALLER, 1);
    cloud.edit_faults(faults);
    cloud
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_can_be_any_of_four_things() {
    type Chance = fn(&mut Faults) -> &mut f64;
    let cases: [(Chance, &[Delivery]); 4] = [
        (|f| &mut f.lost_writes, &[]),
        (|f| &mut f.lost_replies, &[Delivery::Prompt]),
        (|f| &mut f.late_writes, &[Delivery::Late]),
        (
            |f| &mut f.duplicated_writes,
            &[Delivery::Prompt, Delivery::Duplicate],
        ),
    ];
    for (chance, expected) in cases {
        let cloud = cloud(|faults| (*chance(faults), faults.max_lateness) = (1.0, MINUTE));
        let error = cloud.set_desired_capacity(GROUP, 2).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unknown);
        sleep(MINUTE).await;
        let arrived = Vec::from_iter(cloud.account().lock().writes().iter().map(|w| w.delivery));
        assert_eq!(arrived, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn stale_reads_go_back_and_forth_within_their_bound() {
    let cloud = cloud(|faults| (faults.stale_reads, faults.max_staleness) = (0.5, MINUTE));
    sleep(MINUTE).await;
    cloud.set_desired_capacity(GROUP, 2).await.unwrap();
    for expected in [[1, 2].as_slice(), &[2]] {
        let mut seen = BTreeSet::new();
        for _ in 0..50 {
            seen.insert(cloud.group(GROUP).await.unwrap().desired);
        }
        assert_eq!(Vec::from_iter(seen), expected);
        sleep(MINUTE).await;
    }
}

#[tokio::test(start_paused = true)]
async fn denied_and_throttled_writes_do_nothing() {
    let cloud = cloud(|faults| *faults = Faults::cluster_autoscaler_policy());
    let denied = cloud.set_new_instance_protection(GROUP, true).await;
    assert_eq!(denied.unwrap_err().kind, ErrorKind::Denied);
    cloud.edit_faults(|faults| faults.throttled = 1.0);
    let throttled = cloud.set_desired_capacity(GROUP, 2).await;
    assert_eq!(throttled.unwrap_err().kind, ErrorKind::Busy);
    assert!(cloud.account().lock().writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_listener_wakes_when_a_later_write_bears_fruit() {
    let cloud = cloud(|_| {});
    let raise = async {
        sleep(10 * MINUTE).await;
        cloud
            .as_caller("other")
            .set_desired_capacity(GROUP, 2)
            .await
    };
    let (events, raised) = tokio::join!(cloud.account().events(), raise);
    assert_eq!(
        (&events[0].kind, raised),
        (&EventKind::Running { joins: true }, Ok(()))
    );
    let account = cloud.account().lock();
    assert!(duration::since(events[0].at, account.now()) < Duration::from_millis(5));
    assert_eq!(account.writes()[0].caller, "other");
}
