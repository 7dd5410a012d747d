//! Each pod's volumes, and which nodes they are in use on.

use std::hash::Hash;

use ebbtide_model::storage::{Claim, Storage, StorageClass, Volume};
use ebbtide_model::{Name, NodeId, Pod, PodId};
use rustc_hash::FxHashMap;

const EBS_DRIVER: &str = "ebs.csi.aws.com";
const IN_TREE_EBS: &str = "kubernetes.io/aws-ebs";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// Stands for something that pods use: a claim, an inline volume or an attachment.
pub type Token = u32;

#[derive(PartialEq, Eq, Hash)]
enum Used {
    Claim { namespace: Name, name: Name },
    Inline(Name),
    Attached { driver: Name, handle: Name },
    ToBeAttached { claim: Token },
}

/// One volume of a pod.
pub struct Mount<'a> {
    /// The claim's name, or an inline volume's ID.
    pub name: Name,
    pub token: Token,
    pub source: Source<'a>,
    pub read_write_once_pod: bool,
    /// The CSI driver whose limit it counts against, and what that driver attaches.
    pub attachment: Option<(Name, Token)>,
}

pub enum Source<'a> {
    Inline,
    Bound(&'a Volume),
    /// To be provisioned once the pod has a node.
    Delayed(&'a Claim, &'a StorageClass),
    /// Waiting for something other than the pod.
    Unbound,
    Unusable,
}

pub struct Volumes<'a> {
    storage: &'a Storage,
    mounts: FxHashMap<PodId, Box<[Mount<'a>]>>,
    tokens: FxHashMap<Used, Token>,
    /// By token.
    users: Vec<u32>,
    users_on: FxHashMap<(Token, NodeId), u32>,
    attached: FxHashMap<(NodeId, Name), u32>,
}

impl<'a> Volumes<'a> {
    pub(super) fn new(storage: &'a Storage) -> Self {
        Self {
            storage,
            mounts: FxHashMap::default(),
            tokens: FxHashMap::default(),
            users: Vec::new(),
            users_on: FxHashMap::default(),
            attached: FxHashMap::default(),
        }
    }

    pub fn mounts(&self, pod: PodId) -> &[Mount<'a>] {
        self.mounts.get(&pod).map_or(&[], |mounts| mounts)
    }

    pub fn is_used(&self, token: Token) -> bool {
        self.users[token as usize] > 0
    }

    pub fn is_used_on(&self, token: Token, node: NodeId) -> bool {
        self.users_on.contains_key(&(token, node))
    }

    /// Distinct volumes of the driver on the node.
    pub fn attached(&self, node: NodeId, driver: &Name) -> u32 {
        let count = self.attached.get(&(node, driver.clone()));
        count.copied().unwrap_or(0)
    }

    pub(super) fn enrol(&mut self, id: PodId, pod: &Pod) {
        let mut mounts = Vec::new();
        for claim in &pod.claims {
            mounts.push(self.claim(&pod.namespace, claim));
        }
        for volume in &pod.spec.inline_ebs_volumes {
            mounts.push(self.inline(volume));
        }
        if !mounts.is_empty() {
            self.mounts.insert(id, mounts.into());
        }
    }

    pub(super) fn forget(&mut self, pod: PodId) {
        self.mounts.remove(&pod);
    }

    pub(super) fn count(&mut self, pod: PodId, node: NodeId, change: i32) {
        let mut count_use = |token: Token| {
            let users = &mut self.users[token as usize];
            *users = users.strict_add_signed(change);
            adjust(&mut self.users_on, (token, node), change)
        };
        for mount in self.mounts.get(&pod).into_iter().flatten() {
            count_use(mount.token);
            if let Some((driver, token)) = &mount.attachment
                && count_use(*token)
            {
                adjust(&mut self.attached, (node, driver.clone()), change);
            }
        }
    }

    fn inline(&mut self, id: &Name) -> Mount<'a> {
        // An ID may be written `aws://zone/vol-…`; the driver knows it as `vol-…`.
        let handle = id.rsplit('/').next().unwrap_or(id);
        Mount {
            name: id.clone(),
            token: self.token(Used::Inline(id.clone())),
            source: Source::Inline,
            read_write_once_pod: false,
            attachment: Some(self.attachment(EBS_DRIVER.into(), handle.into())),
        }
    }

    fn claim(&mut self, namespace: &Name, name: &Name) -> Mount<'a> {
        let storage = self.storage;
        let key = (namespace.clone(), name.clone());
        let claim = storage.claims.get(&key);
        let volume = claim.and_then(|claim| storage.volumes.get(claim.volume.as_ref()?));
        let class = claim.and_then(|claim| storage.classes.get(claim.class.as_ref()?));
        let token = self.token(Used::Claim {
            namespace: key.0,
            name: key.1,
        });
        let attachment = match (volume, class) {
            (Some(volume), _) => (volume.csi.clone()).map(|csi| self.attachment(csi.0, csi.1)),
            (None, Some(class)) => {
                let driver = match class.provisioner.as_str() {
                    IN_TREE_EBS => EBS_DRIVER.into(),
                    _ => class.provisioner.clone(),
                };
                Some((driver, self.token(Used::ToBeAttached { claim: token })))
            }
            (None, None) => None,
        };
        Mount {
            name: name.clone(),
            token,
            source: source(claim, volume, class),
            read_write_once_pod: claim.is_some_and(|claim| claim.read_write_once_pod),
            attachment,
        }
    }

    fn attachment(&mut self, driver: Name, handle: Name) -> (Name, Token) {
        (
            driver.clone(),
            self.token(Used::Attached { driver, handle }),
        )
    }

    fn token(&mut self, used: Used) -> Token {
        *self.tokens.entry(used).or_insert_with(|| {
            self.users.push(0);
            self.users.len() as Token - 1
        })
    }
}

fn source<'a>(
    claim: Option<&'a Claim>,
    volume: Option<&'a Volume>,
    class: Option<&'a StorageClass>,
) -> Source<'a> {
    let Some(claim) = claim.filter(|claim| !claim.unusable) else {
        return Source::Unusable;
    };
    if claim.volume.is_some() {
        return volume.map_or(Source::Unusable, Source::Bound);
    }
    let provisions_on_demand = |class: &&StorageClass| {
        class.waits_for_first_consumer && class.provisioner != NO_PROVISIONER
    };
    let class = class.filter(provisions_on_demand);
    class.map_or(Source::Unbound, |class| Source::Delayed(claim, class))
}

/// Changes a count, keeping zeros out. True if it rose from zero or fell to it.
fn adjust<K: Hash + Eq + Clone>(counts: &mut FxHashMap<K, u32>, key: K, change: i32) -> bool {
    let count = counts.entry(key.clone()).or_default();
    let was_zero = *count == 0;
    *count = count.strict_add_signed(change);
    was_zero || (*count == 0 && counts.remove(&key).is_some())
}
