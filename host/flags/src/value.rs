//! The syntax of values. An error says what was expected; the caller names flag and value.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::Duration;

use ebbtide_model::settings::{Expander, Protection};
use ebbtide_model::{Name, duration};

use crate::{Bounds, LogFormat};

type Parsed<T> = Result<T, String>;

pub fn boolean(text: &str) -> Parsed<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

pub fn time(text: &str) -> Parsed<Duration> {
    duration::parse(text)
        .map_err(|_| "expected a duration with a unit (ms, s, m, h), such as 90s or 1h30m".into())
}

pub fn count(text: &str) -> Parsed<u32> {
    text.parse()
        .map_err(|_| format!("expected a whole number from 0 to {}", u32::MAX))
}

/// A count in which 0 stands for no limit.
pub fn limit(text: &str) -> Parsed<Option<u32>> {
    count(text).map(|limit| (limit > 0).then_some(limit))
}

pub fn priority(text: &str) -> Parsed<i32> {
    text.parse()
        .map_err(|_| "expected a pod priority, a whole number of 32 bits".into())
}

pub fn number(text: &str) -> Parsed<f64> {
    let finite = text.parse().ok().filter(|n: &f64| n.is_finite());
    finite.ok_or_else(|| "expected a number".into())
}

pub fn share(text: &str) -> Parsed<f64> {
    let share = number(text).ok().filter(|n| (0.0..=1.0).contains(n));
    share.ok_or_else(|| "expected a share from 0 to 1, such as 0.5 for 50%".into())
}

pub fn percentage(text: &str) -> Parsed<f64> {
    let percent = number(text).ok().filter(|n| (0.0..=100.0).contains(n));
    percent.ok_or_else(|| "expected a percentage from 0 to 100".into())
}

pub fn non_empty<'a, T: From<&'a str>>(text: &'a str) -> Option<T> {
    (!text.is_empty()).then(|| text.into())
}

pub fn comma_list(text: &str) -> impl Iterator<Item = Name> {
    text.split(',').filter_map(non_empty)
}

pub fn object_name(text: &str) -> Parsed<Name> {
    let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let valid = text.len() <= 253
        && text.chars().all(is_allowed)
        && text.starts_with(is_edge)
        && text.ends_with(is_edge);
    valid
        .then(|| text.into())
        .ok_or_else(|| "expected a Kubernetes name: lower-case letters, digits, - and .".into())
}

pub fn range(text: &str) -> Parsed<RangeInclusive<i64>> {
    let bound = |text: &str| text.parse::<i64>().ok().filter(|&n| n >= 0);
    let (min, max) = text
        .split_once(':')
        .and_then(|(min, max)| bound(min).zip(bound(max)))
        .ok_or("expected MIN:MAX, such as 8:1000")?;
    ordered(min, max).map(|()| min..=max)
}

pub fn bounds(text: &str) -> Parsed<Bounds> {
    let read = || {
        let mut parts = text.splitn(3, ':');
        Some(Bounds {
            min: parts.next()?.parse().ok()?,
            max: parts.next()?.parse().ok()?,
            name: non_empty(parts.next()?)?,
        })
    };
    let bounds = read().ok_or("expected MIN:MAX:NAME, such as 1:10:web")?;
    ordered(bounds.min, bounds.max).map(|()| bounds)
}

fn ordered<T: Ord>(min: T, max: T) -> Parsed<()> {
    if min > max {
        return Err("the minimum is above the maximum".into());
    }
    Ok(())
}

pub fn discovery_tags(text: &str) -> Parsed<Vec<(String, Option<String>)>> {
    const EXPECTED: &str = "expected asg:tag=KEY[=VALUE],...";
    let tag = |tag: &str| {
        let (key, value) = tag.split_once('=').unwrap_or((tag, ""));
        Ok((non_empty(key).ok_or(EXPECTED)?, non_empty(value)))
    };
    let tags = text.strip_prefix("asg:tag=").ok_or(EXPECTED)?;
    tags.split(',').map(tag).collect()
}

pub fn expanders(text: &str) -> Parsed<Vec<Expander>> {
    let mut chain = Vec::new();
    for name in text.split(',') {
        let expander = match name {
            "least-waste" => Expander::LeastWaste,
            "priority" => Expander::Priority,
            "most-pods" => Expander::MostPods,
            "least-nodes" => Expander::LeastNodes,
            "random" => Expander::Random,
            _ => {
                let known = "least-waste, priority, most-pods, least-nodes or random";
                return Err(format!("expected {known}, or several with commas"));
            }
        };
        if chain.contains(&expander) {
            return Err(format!("{name} is named twice"));
        }
        chain.push(expander);
    }
    Ok(chain)
}

pub fn grace_bands(text: &str) -> Parsed<Vec<(i32, u32)>> {
    let band = |band: &str| {
        let (priority, seconds) = band.split_once(':')?;
        priority.parse().ok().zip(seconds.parse().ok())
    };
    let bands: Option<Vec<(i32, u32)>> = text.split(',').map(band).collect();
    let mut bands = bands.ok_or("expected PRIORITY:SECONDS,..., such as 1000:20,0:60")?;
    bands.sort_unstable();
    match bands.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(format!("priority {} is named twice", pair[0].0)),
        None => Ok(bands),
    }
}

pub fn protection(text: &str) -> Parsed<Protection> {
    match text {
        "pinned" => Ok(Protection::Pinned),
        "all" => Ok(Protection::All),
        "off" => Ok(Protection::Off),
        _ => Err("expected pinned, all or off".into()),
    }
}

pub fn log_format(text: &str) -> Parsed<LogFormat> {
    match text {
        "text" => Ok(LogFormat::Text),
        "json" => Ok(LogFormat::Json),
        _ => Err("expected text or json".into()),
    }
}

/// What `:port` stands for: IPv6 and IPv4 alike, as in Go.
pub fn any_interface(port: u16) -> SocketAddr {
    (Ipv6Addr::UNSPECIFIED, port).into()
}

pub fn address(text: &str) -> Parsed<SocketAddr> {
    let address = match text.strip_prefix(':') {
        Some(port) => port.parse().ok().map(any_interface),
        None => text.to_socket_addrs().ok().and_then(Iterator::min),
    };
    address.ok_or_else(|| "expected [HOST]:PORT, such as :8085 or 127.0.0.1:8085".into())
}

pub fn optional_address(text: &str) -> Parsed<Option<SocketAddr>> {
    match text {
        "" | "off" => Ok(None),
        _ => address(text).map(Some),
    }
}
