//! The real policy, or a failing or senseless one while the scenario says so.

use std::sync::Arc;

use ebbtide_model::policy::{
    Facts, Opinion, PLUGIN_FAILED, PluginFailure, PluginReport, Policy, PolicySource, PolicyState,
    Selection, Session, SoftTaintOffer, TrialMove, Verdict,
};
use ebbtide_model::{NodeId, PodId, Reason};

use crate::ports::Stage;
use crate::scenario::Misbehaviour;

const NAME: &str = "unruly";

pub struct Policies {
    pub stage: Arc<Stage>,
    pub real: Arc<dyn Policy>,
}

impl PolicySource for Policies {
    fn current(&self) -> PolicyState {
        let mut world = self.stage.world();
        let (policy, error): (Option<Arc<dyn Policy>>, _) = match world.scene.conditions.policy {
            None => (Some(self.real.clone()), None),
            Some(Misbehaviour::Invalid) => (None, Some("the policy file is not valid".into())),
            Some(how) => (
                Some(Arc::new(Unruly {
                    how,
                    seed: world.rng.u64(..),
                })),
                None,
            ),
        };
        PolicyState {
            policy,
            error,
            generation: 1,
        }
    }
}

/// It keeps to what the sandbox enforces, such as naming only what it was offered.
struct Unruly {
    how: Misbehaviour,
    seed: u64,
}

impl Policy for Unruly {
    fn begin(&self, facts: Arc<Facts>) -> Box<dyn Session + '_> {
        let rng = fastrand::Rng::with_seed(self.seed);
        Box::new(UnrulySession {
            how: self.how,
            rng,
            facts,
        })
    }
}

struct UnrulySession {
    how: Misbehaviour,
    rng: fastrand::Rng,
    facts: Arc<Facts>,
}

impl UnrulySession {
    fn says_yes(&mut self) -> bool {
        match self.how {
            Misbehaviour::AllowsEverything => true,
            Misbehaviour::Random => self.rng.u8(..10) > 0,
            Misbehaviour::Fails | Misbehaviour::Invalid => false,
        }
    }

    fn reason(&self) -> Reason {
        let failed = self.how == Misbehaviour::Fails;
        Reason {
            code: if failed { PLUGIN_FAILED } else { "Whim" }.into(),
            plugin: NAME.into(),
            object: format!("Plugin/{NAME}"),
            message: "the scenario makes this plugin misbehave".into(),
        }
    }

    fn opinion(&mut self, pod: Option<PodId>) -> Opinion {
        let verdict = match (self.says_yes(), self.how) {
            (true, _) => Verdict::Allow,
            (false, Misbehaviour::Random) => {
                [Verdict::Object, Verdict::Wait, Verdict::Block][self.rng.usize(..3)]
            }
            (false, _) => Verdict::Block,
        };
        let lasting = self.how == Misbehaviour::Random && self.rng.bool();
        let reason = (verdict != Verdict::Allow).then(|| self.reason());
        Opinion {
            pod,
            verdict,
            lasting,
            reason,
        }
    }
}

impl Session for UnrulySession {
    fn select(&mut self, eligible: &[NodeId]) -> Selection {
        let (mut candidates, others): (Vec<_>, Vec<_>) =
            eligible.iter().partition(|_| self.says_yes());
        self.rng.shuffle(&mut candidates);
        let left_out = others
            .into_iter()
            .map(|node| (node, self.reason()))
            .collect();
        Selection {
            candidates,
            left_out,
            ..Selection::default()
        }
    }

    fn judge_node(&mut self, node: NodeId) -> Vec<Opinion> {
        let facts = self.facts.clone();
        let pods = facts.nodes[node.index()].pods.iter().copied().map(Some);
        pods.chain([None]).map(|pod| self.opinion(pod)).collect()
    }

    fn judge_moves(&mut self, _: NodeId, _: &[TrialMove]) -> Vec<Opinion> {
        vec![self.opinion(None)]
    }

    fn soft_taints(&mut self, offered: &[SoftTaintOffer]) -> Vec<NodeId> {
        let nodes = offered.iter().map(|offer| offer.node);
        nodes.filter(|_| self.says_yes()).collect()
    }

    fn finish(self: Box<Self>) -> Vec<PluginReport> {
        let failure = (self.how == Misbehaviour::Fails).then(|| PluginFailure {
            kind: "trap".into(),
            message: self.reason().message,
        });
        vec![PluginReport {
            name: NAME.into(),
            failure,
            ..PluginReport::default()
        }]
    }
}
