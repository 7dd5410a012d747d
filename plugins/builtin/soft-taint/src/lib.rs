//! Taints the nodes that will go or that wait, but not for ever: while no removal makes
//! progress, their room is better used.

use ebbtide_sdk::{NodeId, Offer, Seconds, SoftTaint, cluster};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct WhileProgressing {
    max_age: Seconds,
}

impl Default for WhileProgressing {
    fn default() -> Self {
        Self {
            max_age: Seconds(3600),
        }
    }
}

ebbtide_sdk::export!(WhileProgressing: SoftTaint;
    "maxAge" => "How long a node stays tainted while no removal makes progress (default 1h)");

impl SoftTaint for WhileProgressing {
    fn choose(&self, offers: &[Offer]) -> Vec<NodeId> {
        let progress = cluster::last_progress().unwrap_or(i64::MIN);
        // Not the taint's own age: taking it off would reset that, and it would come back.
        let is_fresh =
            |offer: &&Offer| Seconds::since(offer.unneeded_since.max(progress)) < self.max_age;
        offers
            .iter()
            .filter(is_fresh)
            .map(|offer| offer.node)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{NOW, load, set_last_progress};

    use super::*;

    fn taints(settings: &str, unneeded_for: i64, tainted_since: Option<i64>) -> bool {
        let offer = Offer {
            node: 7,
            waiting: false,
            unneeded_since: NOW - unneeded_for,
            tainted_since,
        };
        load::<WhileProgressing>(settings).unwrap().choose(&[offer]) == [7]
    }

    #[test]
    fn an_expired_taint_stays_off() {
        assert!(taints("{}", 3599, Some(NOW - 3599)));
        assert!(!taints("{}", 3600, Some(NOW - 3600)));
        assert!(!taints("{}", 3610, None));
    }

    #[test]
    fn progress_elsewhere_keeps_the_queue_tainted() {
        set_last_progress(NOW - 600);
        assert!(taints("{}", 7200, Some(NOW - 7200)));
        assert!(!taints(r#"{"maxAge":"10m"}"#, 7200, Some(NOW - 7200)));
    }
}
