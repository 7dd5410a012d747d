//! Go's duration syntax (`90s`, `1h30m`, `1.5h`), and arithmetic on timestamps.

use std::time::Duration;

use crate::Timestamp;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{0:?} is not a duration: use a number with a unit (ms, s, m, h), such as 90s or 1h30m")]
pub struct DurationError(String);

pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let nanos = total_nanos(text.strip_prefix('+').unwrap_or(text));
    nanos
        .filter(|&nanos| nanos <= i64::MAX as f64)
        .map(|nanos| Duration::from_nanos(nanos.round() as u64))
        .ok_or_else(|| DurationError(crate::text::truncated(text, 64).to_owned()))
}

fn total_nanos(mut rest: &str) -> Option<f64> {
    if rest == "0" {
        return Some(0.0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = None;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let nanos_per_unit = match unit {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return None,
        };
        *total.get_or_insert(0.0) += number.parse::<f64>().ok()? * nanos_per_unit;
        rest = tail;
    }
    total
}

/// The short form that [`parse`] reads back: `10m`, `1h30m`, `250ms`.
pub fn format(duration: Duration) -> String {
    let seconds = duration.as_secs();
    if seconds == 0 && duration.subsec_millis() > 0 {
        return format!("{}ms", duration.subsec_millis());
    }
    let parts = [
        (seconds / 3600, 'h'),
        (seconds / 60 % 60, 'm'),
        (seconds % 60, 's'),
    ];
    let text: String = parts
        .iter()
        .filter(|(amount, _)| *amount > 0)
        .map(|(amount, unit)| format!("{amount}{unit}"))
        .collect();
    if text.is_empty() { "0s".into() } else { text }
}

/// Time from `earlier` to `now`; zero if clocks disagree about the order.
pub fn since(earlier: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(now.duration_since(earlier)).unwrap_or_default()
}

/// `start + duration`, or the end of time.
pub fn after(start: Timestamp, duration: Duration) -> Timestamp {
    start.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// `first`, doubled `doublings` times, up to `most`.
pub fn doubled(first: Duration, doublings: u32, most: Duration) -> Duration {
    first.saturating_mul(1 << doublings.min(31)).min(most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_writes_go_syntax() {
        for (text, short) in [
            ("0", "0s"),
            ("10m0s", "10m"),
            ("1.5h", "1h30m"),
            ("250000us", "250ms"),
        ] {
            assert_eq!(format(parse(text).unwrap()), short);
        }
        for text in ["", "10", "1d", "-1s", "s", "1.2.3s", "9999999999h"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
