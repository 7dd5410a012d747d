//! The questions a plugin can answer.

use crate::{Choice, LeftOut, Node, NodeId, Offer, Opinion, Pod, PodMove, Reason, Verdict};

/// May this node be drained? Most rules need only [`judge_pod`](Self::judge_pod).
pub trait Drainability {
    /// A verdict on one of the pods that a drain would evict.
    fn judge_pod(&self, _pod: &Pod) -> Option<Verdict> {
        None
    }

    /// Opinions on a node and its pods. Called for every managed node in every loop.
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        let judged = |pod: &Pod| Some(self.judge_pod(pod)?.on(pod));
        node.pods().iter().filter_map(judged).collect()
    }

    /// Opinions on the moves that would empty the node.
    fn judge_moves(&self, _node: &Node, _moves: &[PodMove]) -> Vec<Opinion> {
        Vec::new()
    }
}

/// Which nodes are worth removing, and in what order?
pub trait Selection {
    /// `nodes` are the candidates of the plugin before, best first. Each must come back
    /// exactly once, which [`Choice::filter`] sees to.
    fn select(&self, nodes: &[Node]) -> Choice;
}

/// Which nodes should the scheduler avoid, because they are about to go?
pub trait SoftTaint {
    /// Those of the offered nodes that should carry the taint.
    fn choose(&self, offers: &[Offer]) -> Vec<NodeId>;
}

impl Choice {
    /// Leaves out the nodes that `why_not` has a reason for, and keeps the others in order.
    pub fn filter<'a>(
        nodes: impl IntoIterator<Item = &'a Node>,
        mut why_not: impl FnMut(&Node) -> Option<Reason>,
    ) -> Self {
        let (mut candidates, mut left_out) = (Vec::new(), Vec::new());
        for node in nodes {
            match why_not(node) {
                Some(reason) => left_out.push(LeftOut {
                    node: node.id,
                    reason,
                }),
                None => candidates.push(node.id),
            }
        }
        Self {
            candidates,
            left_out,
            quotas: Vec::new(),
        }
    }
}
