//! The Cluster Autoscaler's health check: a leader must keep looping, and a standby is well.

use std::time::Instant;

use ebbtide_flags::Options;
use ebbtide_model::duration;

/// Since this replica began to lead.
#[derive(Clone, Copy)]
pub struct Pulse {
    began: Instant,
    last_start: Option<Instant>,
    last_success: Option<Instant>,
}

impl Pulse {
    pub fn new(began: Instant) -> Self {
        Self {
            began,
            last_start: None,
            last_success: None,
        }
    }

    pub fn loop_started(&mut self, now: Instant) {
        self.last_start = Some(now);
    }

    pub fn loop_succeeded(&mut self, now: Instant) {
        self.last_success = Some(now);
    }

    pub fn check(&self, options: &Options, now: Instant) -> Result<(), String> {
        let within = |what, last: Option<Instant>, limit| {
            let silence = now.duration_since(last.unwrap_or(self.began));
            if silence > limit {
                return Err(format!(
                    "no loop has {what} for {}",
                    duration::format(silence)
                ));
            }
            Ok(())
        };
        if self.last_start.is_none() {
            return within("started", None, options.max_startup_time);
        }
        within("started", self.last_start, options.max_inactivity)?;
        within("succeeded", self.last_success, options.max_failing_time)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_leader_must_start_loops_and_finish_some() {
        let began = Instant::now();
        let at = |minutes| began + Duration::from_mins(minutes);
        let check = |pulse: Pulse, minutes| pulse.check(&Options::default(), at(minutes));
        let mut pulse = Pulse::new(began);
        assert_eq!(check(pulse, 20), Ok(()));
        assert_eq!(check(pulse, 21), Err("no loop has started for 21m".into()));

        pulse.loop_started(at(1));
        pulse.loop_succeeded(at(1));
        assert_eq!(check(pulse, 11), Ok(()));
        assert_eq!(check(pulse, 12), Err("no loop has started for 11m".into()));

        pulse.loop_started(at(16));
        assert_eq!(check(pulse, 16), Ok(()));
        assert_eq!(
            check(pulse, 17),
            Err("no loop has succeeded for 16m".into())
        );
    }
}
