//! Whose fault it is when AZRebalance takes a node.

use std::collections::BTreeMap;
use std::time::Duration;

use ebbtide_model::{Group, Name};

use super::Checker;
use crate::world::Scene;

#[derive(Default)]
pub struct Zones(BTreeMap<Name, Balance>);

#[derive(Default)]
struct Balance {
    size: u32,
    /// When it last gained an instance, or lost one to someone else.
    changed_at: Option<Duration>,
    /// A termination of ours has left its zones uneven.
    we_unbalanced: bool,
}

impl Zones {
    pub fn tick(&mut self, scene: &Scene) {
        for truth in scene
            .groups
            .iter()
            .filter(|truth| truth.group.zones.len() > 1)
        {
            let group = &truth.group;
            let balance = self.0.entry(group.name.clone()).or_default();
            let size = group.live_count();
            let has_grown =
                std::mem::replace(&mut balance.size, size) < size && !scene.now.is_zero();
            if has_grown || truth.unlisted > 0 {
                balance.changed_at = Some(scene.now);
            }
            if has_grown && size <= group.desired {
                balance.we_unbalanced = false;
            }
        }
    }

    /// Someone else has terminated an instance. Returns whether we had left the zones uneven.
    pub fn someone_acted(&mut self, scene: &Scene, group: &Name) -> bool {
        let balance = self.0.entry(group.clone()).or_default();
        balance.changed_at = Some(scene.now);
        std::mem::take(&mut balance.we_unbalanced)
    }
}

impl Checker {
    pub(super) fn note_effect_on_zones(&mut self, scene: &Scene, id: &Name, decrement: bool) {
        let Some((group, instance)) = scene.instance(id).filter(|(_, i)| i.lifecycle.is_live())
        else {
            return;
        };
        let size = |zone: &Name| group.live().filter(|i| i.zone == *zone).count();
        let sizes = || group.zones.iter().map(size);
        let (least, most) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
        let blind = self.blind_time(scene);
        let balance = self.zones.0.entry(group.name.clone()).or_default();
        let could_know = balance.changed_at.is_none_or(|at| at + blind < scene.now);
        balance.we_unbalanced |= could_know
            && group.rebalances_zones()
            && !is_replaced(group, decrement)
            && most == least + 1
            && size(&instance.zone) == least;
    }
}

fn is_replaced(group: &Group, decrement: bool) -> bool {
    !decrement && group.live_count() <= group.desired
}
