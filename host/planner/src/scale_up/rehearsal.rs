//! Tries an order for nodes the way the next loop will see it.
//!
//! Packing adds nodes one by one, but they arrive together, and each is a spread domain
//! from the start. An order that sufficed while it was built may then fall short, or leave
//! a node empty. So the pods are packed again onto the whole order, which is corrected
//! until it stands. The next loop then finds the same places, and asks for nothing more.

use ebbtide_model::NodeId;
use ebbtide_scheduling::Destinations;

use super::Pass;
use super::expander::Expanders;
use super::source::Source;
use super::supply::Supply;

/// What is still short after this many is left to the next loop.
const REHEARSALS: u32 = 8;
/// Later rehearsals only add nodes, so that they cannot go round in circles.
const TRIMMING_REHEARSALS: u32 = 4;

/// By group, the zone of each node to buy.
type Order = Vec<Vec<usize>>;

impl Pass<'_, '_> {
    /// Returns the supply as the final order leaves it, with that order's pods placed.
    pub(super) fn rehearse<'s>(
        &mut self,
        untouched: &Supply<'s>,
        expanders: &Expanders,
    ) -> Supply<'s> {
        let (start, landed) = (self.placement.checkpoint(), self.outcomes.landed.len());
        let classes = self.classes.clone();
        let mut order: Order = vec![Vec::new(); untouched.sources.len()];
        let mut done = 0;
        loop {
            let mut supply = untouched.clone();
            self.start_from(&mut supply, &order);
            self.pack(&mut supply, expanders);
            let needed = |source| self.needed(source, done < TRIMMING_REHEARSALS);
            let corrected: Order = supply.sources.iter().map(needed).collect();
            if corrected == order || done == REHEARSALS {
                self.leave_out_unused(&mut supply);
                return supply;
            }
            (order, done) = (corrected, done + 1);
            self.placement.rollback(start);
            self.outcomes.landed.truncate(landed);
            self.classes = classes.clone();
            self.open = Destinations::new(vec![self.survey.destinations.clone()]);
        }
    }

    /// Adds the nodes on their way and those of the order, and places what fits on them.
    fn start_from(&mut self, supply: &mut Supply, order: &Order) {
        let mut upcoming = Vec::new();
        for (group, zones) in order.iter().enumerate() {
            upcoming.extend(self.add_upcoming(supply, group));
            for &zone in zones {
                self.buy(supply, group, zone);
            }
        }
        if self.survey.facts.settings.scale_up.enforce_min_size {
            (0..order.len()).for_each(|group| self.raise_to_minimum(supply, group));
        }
        while self.sweep(supply, &[]) {}
        self.note_idle(supply, &upcoming);
    }

    /// The last rehearsals do not trim. No pod's place depends on a node that is left empty.
    fn leave_out_unused(&self, supply: &mut Supply) {
        let enforces_minimum = self.survey.facts.settings.scale_up.enforce_min_size;
        for source in &mut supply.sources {
            let unused = source.bought.len() - self.needed(source, true).len();
            let spare = match enforces_minimum {
                true => source.size().saturating_sub(source.group.min),
                false => u32::MAX,
            };
            source.added -= spare.min(unused as u32);
        }
    }

    fn needed(&self, source: &Source, trims: bool) -> Vec<usize> {
        let is_used = |(node, _): &(NodeId, usize)| !trims || !self.is_idle(*node);
        // In a group of several zones, an empty node may be what steers a later one.
        let last_used = source.bought.iter().rposition(is_used);
        let steers = |at: usize| source.zones.count() > 1 && Some(at) < last_used;
        let kept =
            (source.bought.iter().enumerate()).filter(|(at, node)| is_used(node) || steers(*at));
        kept.map(|(_, (_, zone))| *zone).collect()
    }
}
