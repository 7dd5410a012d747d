//! Which groups grow, and what becomes of each pending pod.

use ebbtide_model::plan::{PendingPod, ScaleUp};
use ebbtide_model::{NodeId, PodId};
use ebbtide_scheduling::Placement;

use crate::Memory;
use crate::survey::Survey;

#[derive(Default)]
pub struct Growth {
    /// `from` is the group's desired capacity; `to` counts from its live instances if they are more.
    pub scale_ups: Vec<ScaleUp>,
    pub pending_pods: Vec<PendingPod>,
    /// Unbound pods that fit on nodes that exist. They stay bound there in the placement.
    pub booked: Vec<(PodId, NodeId)>,
    /// Unbound pods that fit once a Node that we are removing has been deleted.
    pub held: Vec<PodId>,
    pub warnings: Vec<String>,
}

/// `placement` arrives with the leaving nodes closed, and is left as it was but for
/// [`Growth::booked`].
///
/// Every pod of `survey.unbound` that would take room is first tried on
/// `survey.destinations`, even if the scheduler has not judged it yet; only unschedulable
/// ones can cause growth. What is left is tried with the Nodes of `memory.removals` younger
/// than `--spread-pause-timeout` deleted (those are held: outcome `fits`, with a reason),
/// then on each group's upcoming nodes, then on new ones. A Starting node is one of the
/// upcoming, so it must not also count as an empty spread domain.
///
/// Nothing grows under `survey.brake`, nor a group with an obstacle. A group whose
/// `last_failure` came after a pod was created is tried for that pod only when no other
/// group can help. "Random" choices derive from the inputs.
pub fn plan(_survey: &Survey, _memory: &Memory, _placement: &mut Placement) -> Growth {
    Growth::default()
}
