//! One group as a source of nodes: which pods it can serve, and what it has given.

use std::rc::Rc;

use ebbtide_model::plan::ScaleUp;
use ebbtide_model::text::counted;
use ebbtide_model::{Group, Node, NodeId, Reason, Timestamp};
use ebbtide_scheduling::Placement;

use super::template::Template;
use super::waiting::ClassKey;
use super::zones::{ZoneSet, Zones};
use crate::attempts::Caution;
use crate::survey::Survey;
use crate::{GroupMemory, Memory};

#[derive(Clone)]
pub struct Source<'a> {
    pub group: &'a Group,
    pub memory: &'a GroupMemory,
    pub template: Option<Rc<Template>>,
    pub zones: Zones,
    /// By class.
    pub prospects: Vec<Prospect>,
    /// When each node that holds nothing was created or, if it is on its way, now.
    pub idle_since: Vec<Timestamp>,
    /// One of the idle nodes has not been launched, so its zone is a guess.
    pub awaits_zone: bool,
    /// An emptied node is about to be terminated, which may be before the next launch or after.
    loses_a_node: bool,
    pub added: u32,
    /// Those of the added nodes that are in the placement, each with its zone.
    pub bought: Vec<(NodeId, usize)>,
    /// Pods placed on the added nodes.
    pub served: u32,
    size_before: u32,
}

/// What one group can do for one class.
#[derive(Clone, Copy)]
pub struct Prospect {
    /// The zones in which an empty new node could take its pods.
    pub zones: ZoneSet,
    /// As things stand, it would take the first of them in any zone.
    pub fits_anywhere: bool,
    pub caution: Caution,
    /// A new node may have a taint that keeps them off.
    pub may_be_tainted: bool,
}

impl Prospect {
    pub const NONE: Self = Self {
        zones: 0,
        fits_anywhere: false,
        caution: Caution::None,
        may_be_tainted: false,
    };
}

/// How far packing will go. Each step is taken only for the pods that the last left over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Dependable,
    /// Groups that have failed since the pod was created.
    Failed,
    /// Groups whose next node may be of no use: in the wrong zone, or tainted.
    Uncertain,
}

/// Why a group of several zones gives a class no node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ZoneDoubt {
    /// A node already asked for may yet land in the right zone.
    Awaited,
    /// Which zone is the emptiest is about to change.
    Shifting,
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
        let is_emptied = |id: &NodeId| {
            let retirement = memory.retirements.get(&facts.cluster.node(*id).name);
            retirement.is_some_and(|r| !r.committed) && facts.nodes[id.index()].pods.is_empty()
        };
        let loses_a_node = survey.groups[at].nodes.iter().any(is_emptied);
        let memory = memory.group(&group.name);
        let zones = Zones::of(group);
        Self {
            group,
            memory,
            template: Template::of(survey, at, &zones.names, placement).map(Rc::new),
            zones,
            prospects: Vec::new(),
            idle_since: Vec::new(),
            awaits_zone: false,
            loses_a_node,
            added: 0,
            bought: Vec::new(),
            served: 0,
            size_before: group.desired.max(group.live_count()),
        }
    }

    /// With what this loop has added so far.
    pub fn size(&self) -> u32 {
        self.size_before.saturating_add(self.added)
    }

    pub fn node(&self) -> Option<&Node> {
        self.template.as_deref().map(Template::node)
    }

    pub fn serves(&self, class: ClassKey, reach: Reach) -> bool {
        let prospect = self.prospects[class.id];
        let needed = if prospect.zones == 0 || prospect.caution > Caution::OneNode {
            return false;
        } else if self.is_tied_to_zones(class) || prospect.may_be_tainted {
            Reach::Uncertain
        } else if self.memory.last_failure > Some(class.oldest) {
            Reach::Failed
        } else {
            Reach::Dependable
        };
        needed <= reach && self.zone_doubt(class).is_none()
    }

    /// The most nodes that may be bought to place one pod: those before the last steer AWS to
    /// the zone that its spread or affinity calls for. A pod that is tied to a zone gets one try.
    pub fn most_launches(&self, class: ClassKey, reach: Reach) -> usize {
        if self.prospects[class.id].caution == Caution::OneNode {
            usize::from(self.added == 0)
        } else if reach < Reach::Uncertain || self.is_tied_to_zones(class) {
            1
        } else {
            1 + self.zones.longest_miss().saturating_sub(self.misses(class))
        }
    }

    pub fn zone_doubt(&self, class: ClassKey) -> Option<ZoneDoubt> {
        if self.zones.count() == 1 {
            return None;
        }
        if self.awaits_zone {
            return Some(ZoneDoubt::Awaited);
        }
        if self.loses_a_node && !self.prospects[class.id].fits_anywhere {
            return Some(ZoneDoubt::Shifting);
        }
        let bearable = match self.is_tied_to_zones(class) {
            true => 0,
            false => self.zones.longest_miss(),
        };
        (self.misses(class) > bearable).then_some(ZoneDoubt::Missed)
    }

    /// Whether the class can use only some of the group's zones.
    fn is_tied_to_zones(&self, class: ClassKey) -> bool {
        self.prospects[class.id].zones != self.zones.all()
    }

    /// Nodes that came while the class waited, and that nothing has a use for.
    fn misses(&self, class: ClassKey) -> usize {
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
