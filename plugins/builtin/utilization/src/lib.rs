//! Candidates are the nodes below the Cluster Autoscaler's utilisation thresholds, ready or not.

mod order;

use ebbtide_sdk::{Choice, Node, Plugin, Reason, Selection, Settings, cluster};

struct Utilization;

ebbtide_sdk::export!(Utilization: Selection);

impl Plugin for Utilization {
    fn load(settings: Settings) -> Result<Self, String> {
        settings.none().map(|()| Self)
    }
}

impl Selection for Utilization {
    fn select(&self, nodes: &[Node]) -> Choice {
        let mut underused = Vec::new();
        let mut choice = Choice::filter(nodes, |node| {
            too_busy(node).or_else(|| {
                underused.push(*node);
                None
            })
        });
        choice.candidates = order::best_first(&underused);
        choice
    }
}

fn too_busy(node: &Node) -> Option<Reason> {
    let flag = if node.has_gpu {
        "scale-down-gpu-utilization-threshold"
    } else {
        "scale-down-utilization-threshold"
    };
    let threshold: f64 = cluster::flag(flag, node.group).expect("every host has the thresholds");
    if node.utilization < threshold {
        return None;
    }
    let message = format!(
        "{}% is requested, and only a node below {}% is a candidate (--{flag}, or the group's tag)",
        percent(node.utilization),
        percent(threshold)
    );
    Some(Reason::new("NotUnderutilized", message))
}

fn percent(share: f64) -> u32 {
    (share * 100.0).round() as u32
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{Draft, NOW, group, node, set_flag};
    use ebbtide_sdk::{FlagValue, Group, NodeState};

    use super::*;

    fn candidates() -> Vec<String> {
        let mut offered = cluster::nodes();
        offered.retain(|node| node.state != NodeState::Leaving);
        let choice = Utilization.select(&offered);
        assert_eq!(
            choice.candidates.len() + choice.left_out.len(),
            offered.len()
        );
        choice
            .candidates
            .iter()
            .map(|&id| cluster::get_node(id).name())
            .collect()
    }

    /// In the zone that its name starts with.
    fn holding(pods: u32, name: &str, group: &Group) -> Draft<Node> {
        node(name)
            .group(group)
            .zone(&name[..1])
            .with(|node| node.pod_count = pods)
    }

    #[test]
    fn candidates_are_strictly_below_their_threshold() {
        let (web, batch) = (group("web").add(), group("batch").add());
        set_flag(
            "scale-down-utilization-threshold",
            Some(batch.id),
            FlagValue::Number(0.8),
        );
        set_flag(
            "scale-down-gpu-utilization-threshold",
            None,
            FlagValue::Number(0.2),
        );
        let at =
            |share: f64, name, group| holding(1, name, group).with(|node| node.utilization = share);
        at(0.49, "a-below", &web).add();
        at(0.5, "a-at", &web).add();
        at(0.7, "a-tagged", &batch).add();
        at(0.3, "a-gpu", &web)
            .with(|node| node.has_gpu = true)
            .add();
        at(0.6, "a-unready", &web)
            .with(|node| node.state = NodeState::Unready)
            .add();
        assert_eq!(candidates(), ["a-below", "a-tagged"]);
    }

    #[test]
    fn empty_nodes_lead_then_running_timers_then_the_fewest_pods() {
        let (web, batch) = (group("web").add(), group("batch").add());
        holding(9, "a-nine", &web).add();
        holding(2, "a-two", &batch).add();
        holding(1, "a-one", &web).add();
        holding(3, "a-newer", &web)
            .with(|node| node.unneeded_since = Some(NOW))
            .add();
        holding(7, "a-older", &web)
            .with(|node| node.unneeded_since = Some(NOW - 60))
            .add();
        holding(0, "a-empty", &batch).add();
        assert_eq!(
            candidates(),
            ["a-empty", "a-older", "a-newer", "a-one", "a-two", "a-nine"]
        );
    }

    #[test]
    fn the_fullest_zone_gives_first_as_counts_fall() {
        let web = group("web").add();
        for (pods, name) in [(1, "a1"), (2, "a2"), (5, "b1"), (6, "b2"), (7, "b3")] {
            holding(pods, name, &web).add();
        }
        holding(1, "b-busy", &web)
            .with(|node| node.utilization = 0.9)
            .add();
        holding(1, "a-leaving", &web)
            .with(|node| node.state = NodeState::Leaving)
            .add();
        assert_eq!(candidates(), ["b1", "b2", "a1", "b3", "a2"]);
    }

    #[test]
    fn a_running_timer_outranks_a_fuller_zone() {
        let web = group("web").add();
        holding(5, "a1", &web)
            .with(|node| node.unneeded_since = Some(NOW))
            .add();
        holding(1, "b1", &web).add();
        holding(1, "b2", &web).add();
        assert_eq!(candidates(), ["a1", "b1", "b2"]);
    }
}
