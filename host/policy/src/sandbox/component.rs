//! A compiled plugin, before it has a name or settings.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use wasmtime::component::InstancePre;

use super::compile::{Job, mismatch};
use super::imports::Host;
use super::{instance, wit};
use crate::{Error, Result, builtin, limits, refuse, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Drainability,
    Selection,
    SoftTaint,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Drainability, Self::Selection, Self::SoftTaint];

    /// That of its interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Drainability => "drainability",
            Self::Selection => "selection",
            Self::SoftTaint => "soft-taint",
        }
    }
}

/// What a component says about itself, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Metadata {
    pub name: String,
    pub version: String,
    pub description: String,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Setting {
    pub name: String,
    pub description: String,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Component {
    job: Arc<Job>,
    pub(super) code: Arc<Code>,
    metadata: Arc<Metadata>,
}

pub(super) struct Code {
    pub pre: InstancePre<Host>,
    pub plugin: wit::plugin::GuestIndices,
    pub drainability: Option<wit::drainability::GuestIndices>,
    pub selection: Option<wit::selection::GuestIndices>,
    pub soft_taint: Option<wit::soft_taint::GuestIndices>,
}

impl Component {
    /// Checks, compiles and instantiates it once, so that a broken one fails here.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Self::finish(Job::start(bytes)?)
    }

    pub fn builtin(name: &str) -> Result<Self> {
        match builtin::bytes(name) {
            Some(bytes) => {
                // Our own code is no compile bomb, however starved of CPU we are.
                let job = Job::start(bytes)?;
                job.wait(std::time::Duration::MAX)?;
                Self::finish(job)
            }
            None => refuse!(
                "no plugin `{name}` is built in; {}",
                suggest::hint(name, builtin::names())
            ),
        }
    }

    /// The component with this digest, if the process still holds its code.
    pub fn cached(digest: &str) -> Option<Self> {
        Self::finish(Job::cached(digest)?).ok()
    }

    /// Lets [`Self::cached`] find it by another digest that pins it too.
    pub(crate) fn cache_as(&self, alias: String) {
        self.job.cache_as(alias);
    }

    pub(crate) fn check_size(bytes: u64) -> Result<()> {
        super::preflight::check_size(bytes)
    }

    fn finish(job: Arc<Job>) -> Result<Self> {
        let pre = job.wait(limits::compile_time(job.size))?;
        let code = Code::new(pre, &job.outline.roles).map_err(mismatch)?;
        let described = instance::describe(&code)
            .map_err(|failure| Error::new(format!("while starting, it {failure}")))?;
        let setting = |setting: wit::plugin::Setting| Setting {
            name: setting.name,
            description: setting.description,
        };
        let metadata = Metadata {
            name: described.name,
            version: described.version,
            description: described.description,
            settings: described.settings.into_iter().map(setting).collect(),
        };
        Ok(Self {
            job,
            code: Arc::new(code),
            metadata: Arc::new(metadata),
        })
    }

    /// `sha256:…` of the uncompressed component.
    pub fn digest(&self) -> &str {
        &self.job.digest
    }

    pub fn size_bytes(&self) -> usize {
        self.job.size
    }

    pub fn roles(&self) -> &[Role] {
        &self.job.outline.roles
    }

    /// Full interface names, such as `ebbtide:policy/cluster@0.1.0`.
    pub fn imports(&self) -> &[String] {
        &self.job.outline.imports
    }

    /// The version of `ebbtide:policy` that it was built against.
    pub fn api_version(&self) -> &str {
        &self.job.outline.api_version
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Code {
    fn new(pre: InstancePre<Host>, roles: &[Role]) -> wasmtime::Result<Self> {
        let has = |role| roles.contains(&role).then_some(&pre);
        Ok(Self {
            plugin: wit::plugin::GuestIndices::new(&pre)?,
            drainability: has(Role::Drainability)
                .map(wit::drainability::GuestIndices::new)
                .transpose()?,
            selection: has(Role::Selection)
                .map(wit::selection::GuestIndices::new)
                .transpose()?,
            soft_taint: has(Role::SoftTaint)
                .map(wit::soft_taint::GuestIndices::new)
                .transpose()?,
            pre,
        })
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Component({})", self.digest())
    }
}
