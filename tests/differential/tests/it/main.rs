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
    differing: u32,
}

impl Score {
    fn record(&mut self, verdict: &str, agrees: bool, case: impl FnOnce() -> String) {
        if agrees {
            *self.agreed.entry(verdict.to_owned()).or_default() += 1;
        } else {
            println!("Ebbtide says {verdict}: {}\n", case());
            self.differing += 1;
        }
    }

    /// Fails on any difference, and unless each `expected` verdict was seen.
    fn conclude(self, expected: &[&str]) {
        let (agreed, differing) = (self.agreed.values().sum::<u32>(), self.differing);
        println!(
            "seeds {:?}: {agreed} verdicts agree, {differing} differ",
            seeds()
        );
        for (verdict, count) in &self.agreed {
            println!("{count:>8}  {verdict}");
        }
        assert_eq!(differing, 0, "the differences are printed above");
        for verdict in expected {
            assert!(self.agreed.contains_key(*verdict), "no case of {verdict}");
        }
    }
}
