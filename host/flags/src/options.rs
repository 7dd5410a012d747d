//! What the flags come to.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use ebbtide_model::settings::ElectionSettings;
use ebbtide_model::{Name, Settings};

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub settings: Settings,
    /// From `--nodes`.
    pub groups: Vec<Bounds>,
    /// A discovered group has all of these tags; `None` matches any value.
    pub discovery_tags: Vec<(String, Option<String>)>,
    pub policy: Option<PathBuf>,
    pub lease_name: Name,
    pub kubeconfig: Option<PathBuf>,
    pub api_server: Option<String>,
    pub cloud_config: Option<PathBuf>,
    pub address: SocketAddr,
    /// `None` serves no page.
    pub page_address: Option<SocketAddr>,
    pub max_inactivity: Duration,
    pub max_failing_time: Duration,
    pub max_startup_time: Duration,
    pub per_group_metrics: bool,
    pub verbosity: u32,
    pub log_format: LogFormat,
    /// One for each flag that was accepted but does nothing.
    pub warnings: Vec<String>,

    // These end up in `settings.controller.election`, whichever flag comes first.
    pub(crate) leader_elect: bool,
    pub(crate) election: ElectionSettings,
}

/// A group named by `--nodes=min:max:name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub name: Name,
    pub min: u32,
    pub max: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

impl Options {
    /// Whether any flag says which groups to manage.
    pub fn names_groups(&self) -> bool {
        !self.groups.is_empty() || !self.discovery_tags.is_empty()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            groups: Vec::new(),
            discovery_tags: Vec::new(),
            policy: None,
            lease_name: Name::new_static("cluster-autoscaler"),
            kubeconfig: None,
            api_server: None,
            cloud_config: None,
            address: crate::value::any_interface(8085),
            page_address: Some(SocketAddr::from(([127, 0, 0, 1], 8086))),
            max_inactivity: Duration::from_mins(10),
            max_failing_time: Duration::from_mins(15),
            max_startup_time: Duration::from_mins(20),
            per_group_metrics: false,
            verbosity: 0,
            log_format: LogFormat::Text,
            warnings: Vec::new(),
            leader_elect: true,
            election: ElectionSettings::default(),
        }
    }
}
