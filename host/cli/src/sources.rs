//! The cluster, its groups and the policy, read once from files or from the live APIs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use ebbtide_aws::{Inventory, NamedGroup, Selection};
use ebbtide_flags::Options;
use ebbtide_kubernetes::dump::{self, Dump};
use ebbtide_kubernetes::{ConnectOptions, Connection};
use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::policy::Policy;
use ebbtide_model::report::LoopReport;
use ebbtide_model::{ClusterState, Group, Timestamp};
use ebbtide_policy::Loader;

use crate::args::Input;
use crate::aws::Account;
use crate::output;

/// The API server and, if flags name any groups, AWS.
pub struct Live {
    pub cluster: Connection,
    pub account: Option<Account>,
}

impl Live {
    pub async fn connect(options: &Options) -> Result<Self> {
        let account = match options.names_groups() {
            true => Some(Account::connect(options, |_, _, _| {}).await?),
            false => None,
        };
        let cluster = connect(options).await?;
        Ok(Self { cluster, account })
    }

    pub async fn inventory(&self) -> Result<Inventory> {
        match &self.account {
            Some(account) => account.inventory().await,
            None => Ok(Inventory::default()),
        }
    }
}

pub async fn connect(options: &Options) -> Result<Connection> {
    let options = ConnectOptions {
        kubeconfig: options.kubeconfig.clone(),
        server: options.api_server.clone(),
        namespace: options.settings.controller.namespace.clone(),
        status_config_map: options.settings.controller.status_config_map.clone(),
        lease: options.lease_name.clone(),
    };
    Ok(Connection::open(&options).await?)
}

/// `file`, or else the policy ConfigMap among `config_maps`, or else the defaults.
pub fn policy(file: Option<&Path>, config_maps: &ConfigMaps) -> Result<Arc<dyn Policy>> {
    let loaded = tokio::task::block_in_place(|| Loader::new(config_maps).load(file))?;
    Ok(Arc::new(loaded))
}

pub fn selection(options: &Options) -> Selection {
    let named = options.groups.iter().map(|group| NamedGroup {
        name: group.name.clone(),
        min: group.min,
        max: group.max,
    });
    Selection {
        named: named.collect(),
        tags: options.discovery_tags.clone(),
    }
}

/// All that a plan is made from, except for the policy.
pub struct Scene<'a> {
    options: &'a Options,
    now: Timestamp,
    pub cluster: ClusterState,
    pub inventory: Inventory,
    /// `None` if nothing describes them.
    groups: Option<Vec<Group>>,
    warnings: Vec<String>,
    /// `None` if it came from files.
    pub live: Option<Live>,
}

impl<'a> Scene<'a> {
    pub async fn read(input: &Input, options: &'a Options) -> Result<Self> {
        let (mut dump, mut inventory, live) = if input.paths.is_empty() {
            let live = Live::connect(options).await?;
            (
                live.cluster.read().await?,
                live.inventory().await?,
                Some(live),
            )
        } else {
            (
                read_files(&input.paths, options)?,
                Inventory::default(),
                None,
            )
        };
        add_documents(&mut inventory, &mut dump)?;

        let selection = selection(options);
        let groups = inventory.has_groups().then(|| inventory.groups(&selection));
        match &groups {
            Some(groups) => dump.warnings.extend(selection.unmatched(groups)),
            None if options.names_groups() => dump.warnings.push(
                "--nodes and --node-group-auto-discovery are ignored: the input lacks the output \
                 of `aws autoscaling describe-auto-scaling-groups`."
                    .into(),
            ),
            None => {}
        }
        let now = match (input.now, &live) {
            (Some(now), _) => now,
            // The API server's clock stamped the times that this one is compared with.
            (None, Some(live)) => live.cluster.time().await.unwrap_or_else(|error| {
                let warning = format!("This machine's clock is used: {error}.");
                dump.warnings.push(warning);
                Timestamp::now()
            }),
            (None, None) => Timestamp::now(),
        };
        Ok(Self {
            options,
            now,
            cluster: dump.cluster,
            inventory,
            groups,
            warnings: dump.warnings,
            live,
        })
    }

    pub fn plan(&self, policy: Option<&dyn Policy>) -> LoopReport {
        let (cluster, groups) = (self.cluster.clone(), self.groups.clone());
        let settings = &self.options.settings;
        let mut report = ebbtide_planner::plan_once(cluster, groups, settings, policy, self.now);
        report.plan.warnings.extend_from_slice(&self.warnings);
        report
    }
}

fn read_files(paths: &[PathBuf], options: &Options) -> Result<Dump> {
    let bar = output::progress("Reading", dump::total_bytes(paths));
    let options = dump::Options {
        namespace: &options.settings.controller.namespace,
        progress: &|bytes| bar.inc(bytes),
    };
    Ok(dump::read(paths, &options)?)
}

fn add_documents(inventory: &mut Inventory, dump: &mut Dump) -> Result<()> {
    let mut strangers = BTreeSet::new();
    for document in std::mem::take(&mut dump.documents) {
        if !inventory.add(&document.file, &document.value)? {
            strangers.insert(document.file);
        }
    }
    dump.warnings.extend(strangers.iter().map(|file| {
        format!("{file} holds data that is neither Kubernetes' nor AWS's; that was skipped.")
    }));
    Ok(())
}
