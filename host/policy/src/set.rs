//! Plugins, ready to run.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::{panic, thread};

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::plan::NodeState;
use ebbtide_model::policy::{Facts, Policy, Session, SoftTaintOffer};
use ebbtide_model::{Name, NodeId};
use serde_json::{Map, Value};

use crate::sandbox::{Failure, Instance};
use crate::session::Conversation;
use crate::{Component, Loader, Mode, Result, Role, builtin, refuse, suggest};

/// A component under a name, with settings that it has accepted.
#[derive(Clone, Debug)]
pub struct Plugin {
    pub(crate) name: Name,
    pub(crate) component: Component,
    pub(crate) mode: Mode,
    /// JSON.
    pub(crate) settings: String,
}

impl Plugin {
    pub fn new(
        name: &str,
        component: Component,
        mode: Mode,
        settings: &Map<String, Value>,
    ) -> Result<Self> {
        let json = Value::Object(settings.clone()).to_string();
        let plugin = Self {
            name: name.into(),
            component,
            mode,
            settings: json,
        };
        match Instance::try_settings(&plugin) {
            Ok(()) => Ok(plugin),
            Err(Failure::Settings(cause)) => refuse!(
                "settings: {cause}{}",
                plugin.misspelling(settings).unwrap_or_default()
            ),
            Err(failure) => refuse!("while reading its settings, it {failure}"),
        }
    }

    fn misspelling(&self, settings: &Map<String, Value>) -> Option<String> {
        let known = || {
            self.component
                .metadata()
                .settings
                .iter()
                .map(|setting| setting.name.as_str())
        };
        let mut unknown = settings
            .keys()
            .filter(|key| !known().any(|name| name == *key));
        let meant = unknown.find_map(|key| suggest::closest(key, known()))?;
        Some(format!("; did you mean `{meant}`?"))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn component(&self) -> &Component {
        &self.component
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.component.roles().contains(&role)
    }
}

/// The plugins of a policy, in order. Cheap to clone.
#[derive(Clone, Debug)]
pub struct PolicySet(Arc<[Plugin]>);

impl PolicySet {
    /// Exactly these plugins, without the defaults.
    pub fn new(plugins: Vec<Plugin>) -> Self {
        Self(plugins.into())
    }

    /// Compiled once per process.
    pub fn defaults() -> Result<Self> {
        static DEFAULTS: Mutex<Option<PolicySet>> = Mutex::new(None);
        let mut known = DEFAULTS.lock().unwrap_or_else(PoisonError::into_inner);
        match &*known {
            Some(defaults) => Ok(defaults.clone()),
            None => Ok(known.insert(Self::compile_defaults()?).clone()),
        }
    }

    fn compile_defaults() -> Result<Self> {
        let load = |name: &str| {
            let plugin = Component::builtin(name)
                .and_then(|component| Plugin::new(name, component, Mode::Enforce, &Map::new()));
            plugin.map_err(|error| error.within(name))
        };
        thread::scope(|scope| {
            let threads = builtin::DEFAULTS.map(|name| scope.spawn(move || load(name)));
            let loaded = threads.into_iter().map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause))
            });
            loaded.collect::<Result<_>>().map(Self::new)
        })
    }

    /// The policy in `file` if there is one, else that in the policy ConfigMap, else the
    /// defaults. It blocks while fetching and compiling.
    pub fn load(file: Option<&Path>, config_maps: &ConfigMaps) -> Result<Self> {
        Loader::new(config_maps).load(file)
    }

    pub fn plugins(&self) -> &[Plugin] {
        &self.0
    }

    /// Asks every plugin about every managed node; an error if an enforcing one fails.
    pub fn try_on(&self, facts: &Arc<Facts>) -> Result<()> {
        let is_judged = |id: &NodeId| {
            let node = &facts.nodes[id.index()];
            node.group.is_some() && node.state != NodeState::Leaving
        };
        let nodes: Vec<NodeId> = facts.cluster.node_ids().filter(is_judged).collect();
        let offer = |&node: &NodeId| SoftTaintOffer {
            node,
            waiting: false,
            unneeded_since: facts.now,
            tainted_since: None,
        };

        let mut session = self.begin(facts.clone());
        let offers: Vec<_> = session
            .select(&nodes)
            .candidates
            .iter()
            .map(offer)
            .collect();
        for &node in &nodes {
            session.judge_node(node);
        }
        session.soft_taints(&offers);
        for report in session.finish() {
            if let Some(failure) = report.failure.filter(|_| !report.shadow) {
                refuse!(
                    "plugin {}: on a trial run against the cluster, it {}",
                    report.name,
                    failure.message
                );
            }
        }
        Ok(())
    }
}

impl Policy for PolicySet {
    fn begin(&self, facts: Arc<Facts>) -> Box<dyn Session + '_> {
        Box::new(Conversation::new(&self.0, facts))
    }
}
