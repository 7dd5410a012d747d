//! One group as a source of nodes: which pods it can serve, and what it has given.

use std::rc::Rc;

use ebbtide_model::plan::ScaleUp;
use ebbtide_model::text::counted;
use ebbtide_model::{Group, Node, NodeId, Reason, Timestamp};
use ebbtide_scheduling::Placement;

use super::template::Template;
use super::waiting::Standing;
use super::zones::{ZoneSet, Zones};
use crate::survey::Survey;
use crate::{GroupMemory, Memory};

#[derive(Clone)]
pub struct Source<'a> {
    pub group: &'a Group,
    pub memory: &'a GroupMemory,
    pub template: Option<Rc<Template>>,
    pub zones: Zones,
    /// By class: the zones in which an empty new node could take its pods.
    pub hosts: Vec<ZoneSet>,
    /// When each node that holds nothing was created or, if it is on its way, now.
    pub idle_since: Vec<Timestamp>,
    /// One of the idle nodes has not been launched, so its zone is a guess.
    pub awaits_zone: bool,
    pub added: u32,
    /// Those of the added nodes that are in the placement, each with its zone.
    pub bought: Vec<(NodeId, usize)>,
    /// Pods placed on the added nodes.
    pub served: u32,
    size_before: u32,
    /// The zones that have got a node since the group was last raised.
    reached: ZoneSet,
}

/// How far packing will go. Each step is taken only for the pods that the last left over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Dependable,
    /// Groups that have failed since the pod was created.
    Failed,
    /// Groups whose next node may land in a zone that the pod cannot use.
    Gamble,
}

/// Why a group of several zones gives a class no node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ZoneDoubt {
    /// A node already asked for may yet land in the right zone.
    Awaited,
    /// Nodes added since the pods were created landed in the wrong ones.
    Missed,
}

impl<'a> Source<'a> {
    pub fn new(
        survey: &'a Survey,
        memory: &'a Memory,
        at: usize,
        placement: &mut Placement,
    ) -> Self {
        let facts = &survey.facts;
        let group = &facts.groups[at];
        let memory = memory.group(&group.name);
        let zones = Zones::of(group);
        let reached = (survey.groups[at].nodes.iter())
            .filter(|&&id| Some(facts.cluster.node(id).created) >= memory.last_raise)
            .filter_map(|id| zones.position(&facts.nodes[id.index()].zone))
            .fold(0, |reached, zone| reached | 1 << zone);
        Self {
            group,
            memory,
            template: Template::of(survey, at, &zones.names, placement).map(Rc::new),
            zones,
            hosts: Vec::new(),
            idle_since: Vec::new(),
            awaits_zone: false,
            added: 0,
            bought: Vec::new(),
            served: 0,
            size_before: group.desired.max(group.live_count()),
            reached,
        }
    }

    /// With what this loop has added so far.
    pub fn size(&self) -> u32 {
        self.size_before.saturating_add(self.added)
    }

    pub fn node(&self) -> Option<&Node> {
        self.template.as_deref().map(Template::node)
    }

    pub fn serves(&self, class: Standing, reach: Reach) -> bool {
        let needed = if self.hosts[class.id] == 0 {
            return false;
        } else if self.is_pinned(class) {
            Reach::Gamble
        } else if self.memory.last_failure > Some(class.oldest) {
            Reach::Failed
        } else {
            Reach::Dependable
        };
        needed <= reach && self.zone_doubt(class).is_none()
    }

    /// How many useless nodes may be bought to get one in the zone that a pod's spread or
    /// affinity calls for. A pod that is tied to a zone gets one try and no spares.
    pub fn spare_nodes(&self, class: Standing, reach: Reach) -> usize {
        if reach < Reach::Gamble || self.is_pinned(class) || self.has_lost_its_bet(class) {
            return 0;
        }
        self.zones.longest_miss().saturating_sub(self.misses(class))
    }

    /// The group has grown and shrunk again while the class waited. The nodes that missed are
    /// gone, so without this they would be bought again, for ever.
    pub fn has_lost_its_bet(&self, class: Standing) -> bool {
        let last_removal = self.memory.removals.last().copied();
        self.memory.last_raise.min(last_removal) >= Some(class.newest)
    }

    pub fn zone_doubt(&self, class: Standing) -> Option<ZoneDoubt> {
        if self.zones.count() == 1 {
            return None;
        }
        if self.awaits_zone {
            return Some(ZoneDoubt::Awaited);
        }
        let has_missed = if self.is_pinned(class) {
            let was_tried = self.memory.last_raise >= Some(class.newest);
            self.misses(class) > 0 || (was_tried && self.reached & self.hosts[class.id] == 0)
        } else {
            self.misses(class) > self.zones.longest_miss()
        };
        has_missed.then_some(ZoneDoubt::Missed)
    }

    /// Whether the class can use only some of the group's zones.
    fn is_pinned(&self, class: Standing) -> bool {
        self.hosts[class.id] != self.zones.all()
    }

    /// Nodes that came while the class waited, and that nothing has a use for.
    fn misses(&self, class: Standing) -> usize {
        let idle = self.idle_since.iter();
        idle.filter(|&&since| since > class.oldest).count()
    }

    pub fn reason(&self, code: &'static str, message: impl Into<String>) -> Reason {
        Reason::host(code, format!("Group/{}", self.group.name), message)
    }

    pub fn scale_up(&self, enforces_minimum: bool) -> ScaleUp {
        let mut reasons = Vec::new();
        if self.served > 0 {
            let message = format!("room for {}", counted(self.served, "pending pod"));
            reasons.push(self.reason("PendingPods", message));
        }
        if enforces_minimum && self.size_before < self.group.min {
            let message = format!("it is below its minimum of {}", self.group.min);
            reasons.push(self.reason("BelowMinimum", message));
        }
        ScaleUp {
            group: self.group.name.clone(),
            from: self.group.desired,
            to: self.size(),
            reasons,
        }
    }
}
