//! The ConfigMap of the `priority` expander.

use std::collections::BTreeMap;

use ebbtide_model::keys::PRIORITY_CONFIG_MAP;
use ebbtide_model::policy::Facts;
use ebbtide_model::text::truncated;
use regex::RegexBuilder;

const KEY: &str = "priorities";
/// Patterns are compiled anew in each loop, so their number and size are limited.
const MAX_PATTERNS: usize = 1000;
const MAX_COMPILED_BYTES: usize = 1 << 20;

type Tiers = BTreeMap<i64, Option<Vec<String>>>;

/// By group, the highest priority with a pattern that matches its name. What cannot be read
/// is set aside with a warning.
pub fn of_groups(facts: &Facts, warnings: &mut Vec<String>) -> Vec<Option<i64>> {
    let mut warn = |problem| warnings.push(format!("ConfigMap {PRIORITY_CONFIG_MAP}: {problem}"));
    let mut priorities = vec![None; facts.groups.len()];
    let tiers = read(facts).unwrap_or_else(|cause| {
        warn(format!(
            "{cause}; until then the priority expander prefers no group"
        ));
        Tiers::new()
    });
    for (priority, patterns) in tiers {
        for pattern in patterns.into_iter().flatten() {
            match RegexBuilder::new(&pattern)
                .size_limit(MAX_COMPILED_BYTES)
                .build()
            {
                Ok(regex) => {
                    let groups = priorities.iter_mut().zip(facts.groups.iter());
                    for (slot, _) in groups.filter(|(_, group)| regex.is_match(&group.name)) {
                        *slot = Some(priority);
                    }
                }
                Err(error) => warn(format!(
                    "pattern {:?} of priority {priority} is ignored: {}",
                    truncated(&pattern, 100),
                    error.to_string().lines().last().unwrap_or_default()
                )),
            }
        }
    }
    priorities
}

fn read(facts: &Facts) -> Result<Tiers, String> {
    let map = facts.cluster.config_maps.get(PRIORITY_CONFIG_MAP);
    let map = map.ok_or("it does not exist; create it in the namespace given by --namespace")?;
    let bytes = (map.entries.get(KEY)).ok_or_else(|| format!("it has no key {KEY}; add one"))?;
    let tiers: Tiers = serde_saphyr::from_slice(bytes).map_err(|error| {
        let error = error.to_string();
        let cause = truncated(error.lines().next().unwrap_or_default(), 200);
        format!("{KEY} must map integers to lists of patterns ({cause}); correct it")
    })?;
    if tiers.values().flatten().map(Vec::len).sum::<usize>() > MAX_PATTERNS {
        return Err(format!(
            "it has more than {MAX_PATTERNS} patterns; merge some"
        ));
    }
    Ok(tiers)
}
