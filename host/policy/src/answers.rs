//! The sandbox bounds what a plugin does, not what it says. Its answers are checked here.

use std::sync::Arc;

use ebbtide_model::policy::{Facts, Opinion, Quota, Selection, SoftTaintOffer, TrialMove, Verdict};
use ebbtide_model::text::truncated;
use ebbtide_model::{Name, NodeId, PodId, Reason};

use crate::limits::{self, Allowance};
use crate::sandbox::wit::{self, Subject};
use crate::sandbox::{Failure, records};

/// What an item of an answer counts as towards the output limit, beside its text.
const ITEM_BYTES: usize = 16;

pub struct Checker {
    plugin: Name,
    facts: Arc<Facts>,
    output_bytes: usize,
}

impl Checker {
    pub fn new(plugin: Name, facts: Arc<Facts>) -> Self {
        Self {
            plugin,
            facts,
            output_bytes: 0,
        }
    }

    /// On the node's own pods or, if `moves` are given, on theirs.
    pub fn opinions(
        &mut self,
        node: NodeId,
        moves: Option<&[TrialMove]>,
        answer: Vec<wit::drainability::Opinion>,
    ) -> Result<Vec<Opinion>, Failure> {
        use wit::drainability::Verdict::{Allow, Block, Object, Wait};
        self.count(answer.len() * ITEM_BYTES)?;
        let mut opinions = Vec::with_capacity(answer.len());
        for opinion in answer {
            let pod = opinion.pod.map(PodId);
            let is_in_question = |pod: &PodId| match moves {
                Some(moves) => moves.iter().any(|step| step.pod == *pod),
                None => self.facts.nodes[node.index()].pods.contains(pod),
            };
            if let Some(PodId(id)) = pod.filter(|pod| !is_in_question(pod)) {
                return Err(Failure::Invalid(format!(
                    "judged pod {id}, which it was not asked about"
                )));
            }
            let (verdict, lasting, reason) = match opinion.verdict {
                Allow => (Verdict::Allow, false, None),
                Object(reason) => (Verdict::Object, false, Some(reason)),
                Wait(hold) => (Verdict::Wait, hold.lasting, Some(hold.reason)),
                Block(hold) => (Verdict::Block, hold.lasting, Some(hold.reason)),
            };
            let subject = opinion.pod.map_or(Subject::Node(node.0), Subject::Pod);
            let reason = reason
                .map(|reason| self.reason(reason, Some(subject)))
                .transpose()?;
            opinions.push(Opinion {
                pod,
                verdict,
                lasting,
                reason,
            });
        }
        Ok(opinions)
    }

    pub fn selection(
        &mut self,
        offered: &[NodeId],
        answer: wit::selection::Choice,
    ) -> Result<Selection, Failure> {
        let offered = sorted(offered.iter().copied());
        let left_out = answer.left_out.iter().map(|left| left.node);
        let named = subset(&offered, answer.candidates.iter().copied().chain(left_out))?;
        if let Some(missing) = offered.iter().find(|id| named.binary_search(id).is_err()) {
            let name = &self.facts.cluster.node(*missing).name;
            return Err(Failure::Invalid(format!(
                "left out node {name} without a reason"
            )));
        }
        let mut selection = Selection {
            candidates: answer.candidates.into_iter().map(NodeId).collect(),
            ..Selection::default()
        };
        for left in answer.left_out {
            let reason = self.reason(left.reason, Some(Subject::Node(left.node)))?;
            selection.left_out.push((NodeId(left.node), reason));
        }
        for quota in answer.quotas {
            subset(&offered, quota.costs.iter().map(|cost| cost.0))?;
            selection.quotas.push(Quota {
                allowance: quota.allowance,
                costs: quota
                    .costs
                    .into_iter()
                    .map(|(id, cost)| (NodeId(id), cost))
                    .collect(),
                reason: self.reason(quota.reason, None)?,
            });
        }
        Ok(selection)
    }

    /// Sorted.
    pub fn soft_taints(
        &self,
        offered: &[SoftTaintOffer],
        answer: Vec<u32>,
    ) -> Result<Vec<NodeId>, Failure> {
        subset(
            &sorted(offered.iter().map(|offer| offer.node)),
            answer.into_iter(),
        )
    }

    fn reason(&mut self, reason: wit::Reason, about: Option<Subject>) -> Result<Reason, Failure> {
        let code = &reason.code;
        if !(1..=limits::CODE_BYTES).contains(&code.len())
            || !code.bytes().all(|b| b.is_ascii_alphanumeric())
        {
            return Err(Failure::Invalid(format!(
                "gave the reason code {:?}; a code is 1 to {} ASCII letters and digits, such as NotSafeToEvict",
                truncated(code, limits::CODE_BYTES),
                limits::CODE_BYTES
            )));
        }
        let message = truncated(reason.message.trim(), limits::MESSAGE_BYTES);
        if message.is_empty() {
            return Err(Failure::Invalid(format!(
                "gave the reason {code} without a message"
            )));
        }
        self.count(ITEM_BYTES + code.len() + message.len())?;
        Ok(Reason {
            code: code.into(),
            plugin: self.plugin.clone(),
            object: match reason.blame.or(about) {
                Some(subject) => self.object(subject)?,
                None => format!("Plugin/{}", self.plugin),
            },
            message: message.into(),
        })
    }

    fn object(&self, subject: Subject) -> Result<String, Failure> {
        let at = records::check_subject(&self.facts, subject)? as usize;
        let cluster = &self.facts.cluster;
        Ok(match subject {
            Subject::Node(_) => format!("Node/{}", cluster.nodes[at].name),
            Subject::Pod(_) => cluster.pods[at].object(),
            Subject::Group(_) => format!("Group/{}", self.facts.groups[at].name),
            Subject::Budget(_) => {
                let budget = &cluster.budgets[at];
                format!("PodDisruptionBudget/{}/{}", budget.namespace, budget.name)
            }
            Subject::OwnerOf(_) => match &cluster.pods[at].owner {
                Some(owner) => format!(
                    "{}/{}/{}",
                    owner.kind, cluster.pods[at].namespace, owner.name
                ),
                None => cluster.pods[at].object(),
            },
        })
    }

    fn count(&mut self, bytes: usize) -> Result<(), Failure> {
        let limit = Allowance::for_cluster(&self.facts.cluster).output_bytes;
        self.output_bytes += bytes;
        if self.output_bytes > limit {
            return Err(Failure::Output(limit));
        }
        Ok(())
    }
}

fn sorted(ids: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let mut ids: Vec<NodeId> = ids.collect();
    ids.sort_unstable();
    ids
}

/// The named nodes, sorted, if each is among the sorted `offered` and none repeats.
fn subset(offered: &[NodeId], named: impl Iterator<Item = u32>) -> Result<Vec<NodeId>, Failure> {
    let named = sorted(named.map(NodeId));
    if let Some(NodeId(id)) = named.iter().find(|id| offered.binary_search(id).is_err()) {
        return Err(Failure::Invalid(format!(
            "named node {id}, which it was not offered"
        )));
    }
    if let Some(twice) = named.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Failure::Invalid(format!("named node {} twice", twice[0].0)));
    }
    Ok(named)
}
