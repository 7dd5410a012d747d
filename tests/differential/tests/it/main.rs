//! Builds seeded random clusters on a real control plane, reads them back as `plan` would,
//! and requires Ebbtide's verdicts to equal the real components'.
//!
//! `SEEDS=first..end` chooses the clusters; without it a quick slice runs.

mod eviction;
mod generate;
mod placement;
mod scheduler;
mod stage;

use std::collections::BTreeMap;
use std::ops::Range;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else {
        return 0..4;
    };
    let bounds = text.split_once("..");
    let range = bounds.and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("SEEDS to look like 0..100")
}

#[derive(Default)]
struct Score {
    /// By Ebbtide's verdict.
    agreed: BTreeMap<String, u32>,
    differences: Vec<String>,
}

impl Score {
    fn record(&mut self, verdict: &str, agrees: bool, case: impl FnOnce() -> String) {
        if agrees {
            *self.agreed.entry(verdict.to_owned()).or_default() += 1;
        } else {
            self.differences
                .push(format!("Ebbtide says {verdict}: {}", case()));
        }
    }

    /// Fails on any difference, and unless each `expected` verdict was seen.
    fn conclude(self, expected: &[&str]) {
        let (agreed, differing) = (self.agreed.values().sum::<u32>(), self.differences.len());
        println!(
            "seeds {:?}: {agreed} verdicts agree, {differing} differ",
            seeds()
        );
        for (verdict, count) in &self.agreed {
            println!("{count:>8}  {verdict}");
        }
        let first = &self.differences[..differing.min(10)];
        assert!(first.is_empty(), "{}", first.join("\n\n"));
        for verdict in expected {
            assert!(self.agreed.contains_key(*verdict), "no case of {verdict}");
        }
    }
}
