//! Lengths of time, as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::Timestamp;

/// Reads and prints as `90s`, `1h30m` or `7d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seconds(pub i64);

const UNITS: [(char, i64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];

impl Seconds {
    /// From `then` until the time of the snapshot; zero if that is in the future.
    pub fn since(then: Timestamp) -> Self {
        Self(crate::cluster::now().saturating_sub(then).max(0))
    }
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let add = |total: i64, part: &str| {
            let mut units = UNITS.iter();
            let (digits, size) =
                units.find_map(|&(unit, size)| Some((part.strip_suffix(unit)?, size)))?;
            total.checked_add(i64::from(digits.parse::<u32>().ok()?) * size)
        };
        let total = text
            .split_inclusive(|c: char| !c.is_ascii_digit())
            .try_fold(0, add);
        total.filter(|_| !text.is_empty()).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a duration: use whole numbers with s, m, h or d, such as 1h30m"
            )
        })
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 <= 0 {
            return f.write_str("0s");
        }
        let mut rest = self.0;
        for (unit, size) in UNITS {
            if rest >= size {
                write!(f, "{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_prints() {
        for (text, short) in [("0s", "0s"), ("90m", "1h30m"), ("1d1s", "1d1s")] {
            assert_eq!(text.parse::<Seconds>().unwrap().to_string(), short);
        }
        for text in ["", "10", "h", "-1s", "1.5h", "10ms", "1ö", "99999999999d"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
