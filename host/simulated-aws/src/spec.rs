//! How a simulated account and its groups are set up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::cloud::GroupOptions;
use ebbtide_model::{Labels, Name, NodeTemplate};

/// A time drawn evenly from `least..=most`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delay {
    pub least: Duration,
    pub most: Duration,
}

impl Delay {
    pub const NONE: Self = Self::millis(0, 0);

    pub const fn seconds(least: u64, most: u64) -> Self {
        Self::millis(least * 1000, most * 1000)
    }

    pub const fn millis(least: u64, most: u64) -> Self {
        Self {
            least: Duration::from_millis(least),
            most: Duration::from_millis(most),
        }
    }

    pub const fn exactly(duration: Duration) -> Self {
        Self {
            least: duration,
            most: duration,
        }
    }

    pub const fn up_to(most: Duration) -> Self {
        Self {
            least: Duration::ZERO,
            most,
        }
    }

    pub(crate) fn draw(self, rng: &mut fastrand::Rng) -> Duration {
        let spread = self.most.saturating_sub(self.least).as_millis() as u64;
        self.least + Duration::from_millis(rng.u64(0..=spread))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Behaviour {
    pub timing: Timing,
    pub unconfirmed: Unconfirmed,
}

/// How long AWS takes. `reaction` plus `listing` must stay below the controller's settling time.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// From a change until AWS compares the desired capacity with the group's size.
    pub reaction: Delay,
    /// From the decision to launch until any call shows the instance.
    pub listing: Delay,
    /// From the decision to launch until the history shows that it failed.
    pub failure: Delay,
    /// From a failed launch until the next try.
    pub retry: Delay,
    /// From `Pending` until the machine runs and its kubelet can register.
    pub boot: Delay,
    /// From then until `InService`. A launch hook makes this long.
    pub launch_hook: Delay,
    /// How long a terminating instance still runs, as EC2 sees it.
    pub termination_hook: Delay,
    /// From then until the group stops listing it.
    pub linger: Delay,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            reaction: Delay::seconds(5, 20),
            listing: Delay::seconds(3, 15),
            failure: Delay::seconds(1, 3),
            retry: Delay::seconds(60, 120),
            boot: Delay::seconds(25, 45),
            launch_hook: Delay::seconds(0, 5),
            termination_hook: Delay::NONE,
            linger: Delay::seconds(30, 60),
        }
    }
}

impl Timing {
    /// The same order of events within a second or two, for tests in real time.
    pub fn brisk() -> Self {
        Self {
            reaction: Delay::millis(200, 400),
            listing: Delay::millis(200, 400),
            failure: Delay::millis(50, 100),
            retry: Delay::seconds(3, 4),
            boot: Delay::millis(300, 600),
            launch_hook: Delay::millis(0, 100),
            termination_hook: Delay::NONE,
            linger: Delay::millis(500, 1000),
        }
    }
}

/// What AWS does not document. The defaults are the more dangerous answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unconfirmed {
    /// Terminating an instance that is already terminating lowers the desired capacity again.
    pub decrements_twice: bool,
    /// A `Pending` instance can be terminated; otherwise `ScalingActivityInProgress`.
    pub terminates_pending: bool,
    /// A protection call that fails on one ID has still changed the IDs before it.
    pub protects_partially: bool,
    /// Scale-in may pick a `Pending` instance, whatever its protection flag says.
    pub scales_in_pending: bool,
}

impl Default for Unconfirmed {
    fn default() -> Self {
        Self {
            decrements_twice: true,
            terminates_pending: true,
            protects_partially: true,
            scales_in_pending: true,
        }
    }
}

impl Unconfirmed {
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        Self {
            decrements_twice: rng.bool(),
            terminates_pending: rng.bool(),
            protects_partially: rng.bool(),
            scales_in_pending: rng.bool(),
        }
    }
}

/// Everything about a group but its desired capacity and its instances.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupSpec {
    pub name: Name,
    pub min: u32,
    pub max: u32,
    pub zones: Vec<Name>,
    pub tags: Labels,
    pub protects_new_instances: bool,
    pub suspended_processes: Vec<Name>,
    pub termination_policy: TerminationPolicy,
    pub launches: Launches,
    /// Handed to the `Cloud` port as it is. Over the wire, clients work it out themselves.
    pub template: Option<Arc<NodeTemplate>>,
    /// As `template`.
    pub options: GroupOptions,
}

impl GroupSpec {
    /// A group in `us-east-1a` whose launches succeed.
    pub fn new(name: impl Into<Name>, min: u32, max: u32) -> Self {
        Self {
            name: name.into(),
            min,
            max,
            zones: vec![Name::new_static("us-east-1a")],
            tags: Labels::default(),
            protects_new_instances: false,
            suspended_processes: Vec::new(),
            termination_policy: TerminationPolicy::default(),
            launches: Launches::default(),
            template: None,
            options: GroupOptions::default(),
        }
    }

    pub(crate) fn is_suspended(&self, process: &str) -> bool {
        self.suspended_processes.iter().any(|p| p == process)
    }
}

/// Which instance of the fullest zone goes. Load plays no part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TerminationPolicy {
    /// AWS's default among instances of one launch template.
    #[default]
    Random,
    OldestInstance,
    NewestInstance,
}

/// What becomes of a group's launches. The first rule that applies decides.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launches {
    /// The next launches, in order.
    pub next: VecDeque<Launch>,
    /// Launches fail for want of capacity once the group has this many instances.
    pub available: Option<u32>,
    /// Each outcome with its probability.
    pub chances: Vec<(Launch, f64)>,
    pub otherwise: Launch,
    /// Zones that AWS passes over. With none left, launches fail for want of capacity.
    pub exhausted_zones: Vec<Name>,
}

impl Launches {
    pub fn always(outcome: Launch) -> Self {
        Self {
            otherwise: outcome,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Launch {
    #[default]
    Succeeds,
    /// It stays `Pending` this much longer.
    Slow(Duration),
    /// It reaches `InService`, but its kubelet never registers.
    NeverJoins,
    Fails(LaunchFailure),
    /// Nothing comes of it, and the history does not say so.
    Vanishes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchFailure {
    NoCapacity,
    NoSpotCapacity,
    Quota,
    MissingImage,
}

impl LaunchFailure {
    pub(crate) fn message(self) -> String {
        let cause = match self {
            Self::NoCapacity => {
                "InsufficientInstanceCapacity - We currently do not have sufficient capacity in \
                 the Availability Zone you requested"
            }
            Self::NoSpotCapacity => {
                "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot \
                 capacity available that matches your request"
            }
            Self::Quota => {
                "VcpuLimitExceeded - You have requested more vCPU capacity than your current vCPU \
                 limit allows"
            }
            Self::MissingImage => "The image id '[ami-0123456789abcdef0]' does not exist",
        };
        format!("{cause}. Launching EC2 instance failed.")
    }
}

/// What an instance refresh does with protected instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RefreshProtected {
    /// Waits for them, and fails after an hour.
    #[default]
    Wait,
    Ignore,
    /// Replaces them anyway.
    Refresh,
}
