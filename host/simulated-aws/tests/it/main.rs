//! The model must be as dangerous as AWS, or the tests built on it prove nothing.

mod faults;
mod scaling;
mod writes;

use std::time::Duration;

use ebbtide_model::{Group, Name, Timestamp, duration};
use ebbtide_simulated_aws::{
    Account, ApiError, Behaviour, Chooser, EventKind, GroupSpec, NewInstance, Write,
};

const GROUP: &str = "web";
const CALLER: &str = "test";

/// One group of at most 100, and what has happened to it.
struct World(Account);

impl World {
    /// With an instance in each of `zones`, which may repeat. The group's zones are a and b if
    /// any instance is in b.
    fn new(zones: &str) -> (Self, Vec<Name>) {
        let mut account = Account::new(7, Timestamp::UNIX_EPOCH, Behaviour::default());
        let mut spec = GroupSpec::new(GROUP, 0, 100);
        spec.zones = ["a", "b"].map(Name::new).into();
        spec.zones.truncate(if zones.contains('b') { 2 } else { 1 });
        account.add_group(spec);
        let add = |zone: char| {
            let zone = Some(zone.to_string().into());
            account.add_instance(
                GROUP,
                NewInstance {
                    zone,
                    ..Default::default()
                },
            )
        };
        let ids = zones.chars().map(add).collect();
        account.take_events();
        (Self(account), ids)
    }

    fn wait(&mut self, seconds: u64) {
        self.0
            .advance(duration::after(self.0.now(), Duration::from_secs(seconds)));
    }

    fn wait_until(&mut self, done: impl Fn(&Account) -> bool) {
        while !done(&self.0) {
            self.0
                .advance(self.0.next_due().expect("AWS has more to do"));
        }
    }

    fn group(&self) -> Group {
        self.0.truth(GROUP).unwrap().group.clone()
    }

    fn resize(&mut self, desired: u32) -> Result<(), ApiError> {
        let group = GROUP.into();
        self.0
            .write(CALLER, Write::SetDesiredCapacity { group, desired })
    }

    fn terminate(&mut self, instance: &Name, decrement: bool) -> Result<(), ApiError> {
        let instance = instance.clone();
        self.0.write(
            CALLER,
            Write::Terminate {
                instance,
                decrement,
            },
        )
    }

    fn protect(&mut self, instances: &[Name], on: bool) -> Result<(), ApiError> {
        let (group, instances) = (GROUP.into(), instances.to_vec());
        self.0.write(
            CALLER,
            Write::SetProtection {
                group,
                instances,
                on,
            },
        )
    }

    /// Since the last call.
    fn victims(&mut self) -> Vec<(Name, Chooser)> {
        let events = self.0.take_events().into_iter();
        let victims = events.filter_map(|event| match event.kind {
            EventKind::Terminating(chooser) => Some((event.instance, chooser)),
            _ => None,
        });
        victims.collect()
    }

    /// A new instance, as soon as it is listed.
    fn launch_one(&mut self) -> Name {
        let before = self.group();
        self.resize(before.desired + 1).unwrap();
        self.wait_until(|a| a.truth(GROUP).unwrap().group.live_count() > before.desired);
        let mut ids = self
            .group()
            .instances
            .into_iter()
            .map(|instance| instance.id);
        ids.find(|id| before.instance(id).is_none()).unwrap()
    }

    fn history_says(&self, words: &str) -> bool {
        let activities = self.0.activities_at(GROUP, self.0.now()).unwrap();
        activities
            .iter()
            .any(|a| a.message.contains(words) || a.cause.contains(words))
    }
}
