//! What a process has used, from `/proc`.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of times in `/proc`, which Linux fixes at a hundredth of a second.
const TICK: Duration = Duration::from_millis(10);

pub struct Usage {
    /// User and system time of all threads.
    pub cpu: Duration,
    pub resident_mib: u64,
    pub peak_mib: u64,
}

impl Usage {
    pub fn own() -> Result<Self> {
        Self::of(std::process::id())
    }

    pub fn of(process: u32) -> Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
        let (_, after_name) = stat.rsplit_once(") ").context("an unreadable stat")?;
        let times = after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(str::parse::<u32>);
        let status = fs::read_to_string(format!("/proc/{process}/status"))?;
        let mib = |field: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(field));
            let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<u64>().ok());
            kib.map(|kib| kib / 1024).context("the process has ended")
        };
        Ok(Self {
            cpu: TICK * times.sum::<Result<u32, _>>()?,
            resident_mib: mib("VmRSS:")?,
            peak_mib: mib("VmHWM:")?,
        })
    }
}

/// How busy the machine is, which says how far wall times can be trusted.
pub fn load_average() -> Result<String> {
    let averages = fs::read_to_string("/proc/loadavg")?;
    let last_minute = averages.split(' ').next().unwrap_or_default();
    let cores = std::thread::available_parallelism()?;
    Ok(format!("Load average {last_minute} on {cores} cores."))
}

pub fn millis(duration: Duration) -> String {
    format!("{:.1} ms", duration.as_secs_f64() * 1000.0)
}
