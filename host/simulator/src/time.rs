//! Virtual time. Inside the simulator a moment is the `Duration` since the start.

use std::time::Duration;

use ebbtide_model::{Timestamp, duration};

/// Monday, 4 January 2027, at midnight.
pub const START: Timestamp = Timestamp::constant(1_799_020_800, 0);

/// When the first nodes were created: a day earlier.
pub const LONG_AGO: Timestamp = Timestamp::constant(1_798_934_400, 0);

/// How often the world moves by itself.
pub const TICK: Duration = Duration::from_secs(5);

pub fn timestamp(moment: Duration) -> Timestamp {
    duration::after(START, moment)
}
