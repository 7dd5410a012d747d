use ebbtide_sdk::{NodeId, Offer, Seconds, SoftTaint};

/// Read from the plugin's `settings` in the policy.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    minutes: Option<u32>,
}

impl SoftTaint for Rule {
    fn choose(&self, offers: &[Offer]) -> Vec<NodeId> {
        let delay = Seconds(60 * i64::from(self.minutes.unwrap_or(5)));
        let is_due = |offer: &&Offer| Seconds::since(offer.unneeded_since) >= delay;
        offers
            .iter()
            .filter(is_due)
            .map(|offer| offer.node)
            .collect()
    }
}

ebbtide_sdk::export!(Rule: SoftTaint; "minutes" => "How long a node is unneeded first (default 5)");

#[cfg(test)]
mod tests {
    use super::*;
    use ebbtide_sdk::testing::{NOW, load};

    #[test]
    fn the_taint_waits_for_the_delay() {
        let rule: Rule = load(r#"{"minutes": 1}"#).unwrap();
        let offer = |node, seconds: i64| Offer {
            node,
            waiting: false,
            unneeded_since: NOW - seconds,
            tainted_since: None,
        };
        assert_eq!(rule.choose(&[offer(1, 59), offer(2, 60)]), [2]);
    }
}
