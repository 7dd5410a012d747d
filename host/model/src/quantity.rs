//! Kubernetes quantities (`100m`, `1.5Gi`, `1e3`), read exactly and rounded up.

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{text:?} is not a quantity: {cause}")]
pub struct QuantityError {
    text: String,
    cause: &'static str,
}

/// Digits beyond these only matter for rounding, and keep the arithmetic inside `u128`.
const SIGNIFICANT_DIGITS: usize = 20;

/// The amount of `resource` that `text` stands for: millicores for `cpu`, else whole units.
pub fn parse(resource: &str, text: &str) -> Result<i64, QuantityError> {
    let extra_exponent = if resource == "cpu" { 3 } else { 0 };
    scaled(text.trim(), extra_exponent).map_err(|cause| QuantityError {
        text: crate::text::truncated(text, 64).to_owned(),
        cause,
    })
}

fn scaled(text: &str, extra_exponent: i64) -> Result<i64, &'static str> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, suffix) = unsigned.split_at(number_end.unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return Err("expected a number such as 2, 500m or 1.5Gi");
    }
    let (binary_shift, suffix_exponent) = suffix_scale(suffix)?;

    let mut exponent = suffix_exponent + extra_exponent - fraction.len() as i64;
    let (mut mantissa, mut inexact) = (0u128, false);
    let digits = whole.bytes().chain(fraction.bytes());
    for (place, digit) in digits.skip_while(|&d| d == b'0').enumerate() {
        if place < SIGNIFICANT_DIGITS {
            mantissa = mantissa * 10 + u128::from(digit - b'0');
        } else {
            exponent += 1;
            inexact |= digit != b'0';
        }
    }
    if mantissa == 0 {
        return Ok(0);
    }
    if text.starts_with('-') {
        return Err("it must not be negative");
    }
    let mantissa = (mantissa + u128::from(inexact)) << binary_shift;
    let power = u32::try_from(exponent.abs()).ok();
    let amount = match (power.and_then(|p| 10u128.checked_pow(p)), exponent >= 0) {
        (Some(power), true) => mantissa.saturating_mul(power),
        (Some(power), false) => mantissa.div_ceil(power),
        (None, true) => u128::MAX,
        (None, false) => 1,
    };
    Ok(i64::try_from(amount).unwrap_or(i64::MAX))
}

/// The power of two and the power of ten that a suffix stands for.
fn suffix_scale(suffix: &str) -> Result<(u32, i64), &'static str> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(step) = BINARY.iter().position(|s| *s == suffix) {
        return Ok((10 * (step as u32 + 1), 0));
    }
    if let Some(step) = DECIMAL.iter().position(|s| *s == suffix) {
        return Ok((0, 3 * step as i64 - 9));
    }
    let exponent = suffix.strip_prefix(['e', 'E']).map(str::parse::<i32>);
    match exponent {
        Some(Ok(exponent)) => Ok((0, exponent.into())),
        _ => Err("the suffix must be one of m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei"),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_every_form_and_rounds_up() {
        for (resource, text, amount) in [
            ("cpu", "2", 2000),
            ("cpu", ".5", 500),
            ("cpu", "1.", 1000),
            ("cpu", "+100m", 100),
            ("cpu", "1n", 1),
            ("cpu", "0.1000000000000000000000000001", 101),
            ("memory", "1.5Gi", 1536 << 20),
            ("memory", "100m", 1),
            ("memory", "1E", 10i64.pow(18)),
            ("memory", "1E3", 1000),
            ("memory", "1e-2000000000", 1),
            ("memory", "99999999999999999999999Ei", i64::MAX),
            ("memory", "-0", 0),
        ] {
            assert_eq!(parse(resource, text), Ok(amount), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", ".", "1K", "1GB", "1.2.3", "Gi", "1e", "-1", "1 Gi", "٣"] {
            assert!(parse("memory", text).is_err(), "{text}");
        }
    }
}
