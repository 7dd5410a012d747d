//! Attribute-based instance type selection.
//!
//! Attributes that are not read here (price, storage, bandwidth, manufacturers of CPUs) only
//! narrow AWS's choice. The smallest type found is thus never larger than what AWS launches.

use crate::shapes::{Gpu, GpuInfo, InstanceType, Range, Requirements};

pub fn are_met(wanted: &Requirements, by: &InstanceType) -> bool {
    let cpus = f64::from(by.v_cpu_info.default_v_cpus);
    let memory_mib = f64::from(by.memory_info.size_in_mi_b);
    let generation = match by.current_generation {
        Some(false) => "previous",
        _ => "current",
    };
    let is_listed = |patterns: &[String]| patterns.iter().any(|p| matches(p, &by.instance_type));
    wanted.v_cpu_count.contains(cpus)
        && wanted.memory_mi_b.contains(memory_mib)
        && wanted
            .memory_gi_b_per_v_cpu
            .contains(memory_mib / 1024.0 / cpus)
        && (wanted.allowed_instance_types.is_empty() || is_listed(&wanted.allowed_instance_types))
        && !is_listed(&wanted.excluded_instance_types)
        && permits(&wanted.instance_generations, generation)
        && is_welcome(wanted.bare_metal.as_deref(), by.bare_metal)
        && is_welcome(
            wanted.burstable_performance.as_deref(),
            by.burstable_performance_supported,
        )
        && accelerators_suit(wanted, by)
}

/// A made-up type with just the minimums, for when no real one is known.
pub fn least_hardware(wanted: &Requirements) -> Option<InstanceType> {
    let positive = |range: &Range| range.min.map(|min| min as u32).filter(|min| *min > 0);
    let mut least = InstanceType::default();
    least.v_cpu_info.default_v_cpus = positive(&wanted.v_cpu_count)?;
    least.memory_info.size_in_mi_b = positive(&wanted.memory_mi_b)?;
    if let [manufacturer] = wanted.accelerator_manufacturers.as_slice() {
        let gpus = vec![Gpu {
            manufacturer: Some(manufacturer.clone()),
            count: positive(&wanted.accelerator_count).unwrap_or(1),
            logical_gpu_count: 0,
        }];
        least.gpu_info = Some(GpuInfo { gpus });
    }
    Some(least)
}

fn accelerators_suit(wanted: &Requirements, by: &InstanceType) -> bool {
    let gpus = by.gpu_info.iter().flat_map(|info| &info.gpus);
    let gpus = gpus.map(|gpu| ("gpu", gpu.manufacturer(), gpu.devices()));
    let neurons = by.neuron_info.iter().flat_map(|info| &info.neuron_devices);
    let neurons = neurons.map(|device| ("inference", "amazon-web-services", device.count));
    let (kinds, makers) = (&wanted.accelerator_types, &wanted.accelerator_manufacturers);
    let suitable = (gpus.chain(neurons))
        .filter(|(kind, maker, _)| permits(kinds, kind) && permits(makers, maker));
    let count: f64 = suitable.map(|(.., count)| f64::from(count)).sum();
    let needs_one = !kinds.is_empty() || !makers.is_empty();
    wanted.accelerator_count.contains(count) && (count > 0.0 || !needs_one)
}

fn permits(choices: &[String], value: &str) -> bool {
    choices.is_empty()
        || choices
            .iter()
            .any(|choice| choice.eq_ignore_ascii_case(value))
}

/// `included`, `required`, or by default `excluded`.
fn is_welcome(rule: Option<&str>, has_trait: bool) -> bool {
    match rule {
        Some("included") => true,
        Some("required") => has_trait,
        _ => !has_trait,
    }
}

/// `*` stands for any text: `m5.*`, `c*.large`.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|n| n.strip_suffix(tail));
    let consume = |text| {
        middle
            .split('*')
            .try_fold(text, |t: &str, part| Some(t.split_once(part)?.1))
    };
    between.and_then(consume).is_some()
}

impl Range {
    fn contains(&self, value: f64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }
}

impl Gpu {
    pub fn manufacturer(&self) -> &str {
        self.manufacturer.as_deref().unwrap_or("NVIDIA")
    }

    pub fn devices(&self) -> u32 {
        self.count.max(self.logical_gpu_count)
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["m5a.large", "*", "m5a.*", "*.large", "m*a.*ge", "m**e"] {
            assert!(matches(pattern, "m5a.large"), "{pattern}");
        }
        for pattern in ["m5a", "m5.*", "*.xlarge", "m*x*e", "m5a.l*large"] {
            assert!(!matches(pattern, "m5a.large"), "{pattern}");
        }
    }
}
