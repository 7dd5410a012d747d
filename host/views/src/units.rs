//! Amounts as people say them.

pub fn percent(share: f64) -> u32 {
    (share * 100.0).round() as u32
}

pub fn cores(millis: i64) -> String {
    trimmed(millis as f64 / 1000.0, 2)
}

pub fn gibibytes(bytes: i64) -> String {
    trimmed(bytes as f64 / f64::from(1 << 30), 1)
}

/// At most `decimals` places, without trailing zeros.
pub fn trimmed(amount: f64, decimals: i32) -> String {
    let scale = 10f64.powi(if amount < 100.0 { decimals } else { 0 });
    ((amount * scale).round() / scale).to_string()
}

pub fn span(seconds: u64) -> String {
    ebbtide_model::duration::format(std::time::Duration::from_secs(seconds))
}

/// `07:05` for 25,500 seconds.
pub fn hours_and_minutes(seconds: u64) -> String {
    format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60)
}
