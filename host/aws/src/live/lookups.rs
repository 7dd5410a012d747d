//! Fetches what groups refer to. A look-up that fails concerns only the groups that need it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::ports::PortResult;
use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::api::Api;
use super::cache::Cache;
use crate::inventory::{Subject, by_key};
use crate::shapes::{
    AutoScalingGroup, Image, Instance, InstanceType, LaunchConfiguration, LaunchTemplateVersion,
    Nodegroup,
};
use crate::{Inventory, Selection, template};

/// The account's rate limits are shared with everything else that runs in it.
const CALLS_AT_ONCE: usize = 4;
/// Images and instance types hardly change, so they are kept this many times longer.
const SETTLED: u32 = 36;

pub struct Lookups {
    api: Arc<Api>,
    cache: Cache<Subject, Answer>,
    turns: Arc<Semaphore>,
    cache_time: Duration,
    /// How long one listing waits for things it has not seen before.
    patience: Duration,
}

#[derive(Clone)]
enum Answer {
    Template(Box<LaunchTemplateVersion>),
    Configuration(LaunchConfiguration),
    InstanceTypes(Arc<BTreeMap<String, InstanceType>>),
    Image(Image),
    Nodegroup(Nodegroup),
    WarmPool(Vec<Instance>),
}

impl Lookups {
    pub fn new(api: Arc<Api>, cache_time: Duration, timeout: Duration) -> Self {
        Self {
            api,
            cache: Cache::new(),
            turns: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            cache_time,
            patience: timeout * 2,
        }
    }

    /// Adds to an inventory that has only groups.
    pub async fn complete(&self, inventory: &mut Inventory) {
        let deadline = Instant::now() + self.patience;
        let mut asked = BTreeSet::new();
        // Answers lead to more questions: a launch template names an image and a type.
        loop {
            let new = &subjects(inventory) - &asked;
            if new.is_empty() {
                break;
            }
            let asking = new.iter().map(|s| self.get(s, self.max_age(s), deadline));
            for (subject, answer) in new.iter().zip(join_all(asking).await) {
                file(inventory, subject, answer);
            }
            asked.extend(new);
        }
        if lacks_an_instance_type(inventory) {
            // It may be newer than our list. This renews the list for a later listing.
            drop(
                self.get(&Subject::InstanceTypes, self.cache_time, deadline)
                    .await,
            );
        }
        self.cache.retain(|subject| asked.contains(subject));
    }

    pub fn add_known_warm_pool(&self, group: &mut AutoScalingGroup) {
        let subject = Subject::WarmPool(group.auto_scaling_group_name.clone());
        if let Some(Answer::WarmPool(warm)) = self.cache.peek(&subject) {
            add_warm_pool(group, warm);
        }
    }

    fn max_age(&self, subject: &Subject) -> Duration {
        let is_settled = matches!(subject, Subject::Image(_) | Subject::InstanceTypes);
        if is_settled && self.cache.peek(subject).is_some() {
            return self.cache_time * SETTLED;
        }
        self.cache_time
    }

    async fn get(
        &self,
        subject: &Subject,
        max_age: Duration,
        until: Instant,
    ) -> PortResult<Answer> {
        let fetch = || {
            let (api, turns, subject) = (self.api.clone(), self.turns.clone(), subject.clone());
            async move {
                // Every group needs the instance types, so they do not queue.
                let _turn = match subject {
                    Subject::InstanceTypes => None,
                    _ => turns.acquire().await.ok(),
                };
                ask(&api, &subject).await
            }
        };
        self.cache.get(subject, max_age, until, fetch).await
    }
}

pub fn subjects(inventory: &Inventory) -> BTreeSet<Subject> {
    let mut subjects = BTreeSet::new();
    for group in inventory.selected(&Selection::default()) {
        for launch in template::launches(inventory, group) {
            subjects.extend(launch.subjects());
        }
        if let Some((cluster, name)) = group.nodegroup() {
            subjects.insert(Subject::Nodegroup(cluster.to_owned(), name.to_owned()));
        }
        if group.warm_pool_configuration.is_some() {
            subjects.insert(Subject::WarmPool(group.auto_scaling_group_name.clone()));
        }
    }
    subjects
}

fn lacks_an_instance_type(inventory: &Inventory) -> bool {
    let everything = Selection::default();
    let groups = inventory.selected(&everything);
    let launches = groups.flat_map(|group| template::launches(inventory, group));
    let mut named = launches.filter_map(|launch| launch.instance_type);
    named.any(|name| !inventory.instance_types.contains_key(name))
}

/// Asks AWS itself, to see whether it answers.
pub async fn try_out(api: &Api, subject: &Subject) -> PortResult<()> {
    ask(api, subject).await.map(drop)
}

async fn ask(api: &Api, subject: &Subject) -> PortResult<Answer> {
    Ok(match subject {
        Subject::Template(wanted) => {
            let mut version = api.template(wanted).await?;
            // Answers differ in age, so only the one that asked may say which is the default.
            version.default_version = wanted.version() == "$Default";
            Answer::Template(Box::new(version))
        }
        Subject::Configuration(name) => Answer::Configuration(api.configuration(name).await?),
        Subject::InstanceTypes => {
            let all = by_key(api.instance_types().await?, |t| t.instance_type.clone());
            Answer::InstanceTypes(Arc::new(all.collect()))
        }
        Subject::Image(id) => Answer::Image(api.image(id).await?),
        Subject::Nodegroup(cluster, name) => Answer::Nodegroup(api.nodegroup(cluster, name).await?),
        Subject::WarmPool(group) => Answer::WarmPool(api.warm_pool(group).await?),
    })
}

fn file(inventory: &mut Inventory, subject: &Subject, answer: PortResult<Answer>) {
    match answer {
        Err(error) => drop(inventory.failures.insert(subject.clone(), error.message)),
        Ok(Answer::Template(version)) => inventory.templates.push(*version),
        Ok(Answer::InstanceTypes(all)) => inventory.instance_types = all,
        Ok(Answer::Configuration(found)) => {
            let name = found.launch_configuration_name.clone();
            inventory.configurations.insert(name, found);
        }
        Ok(Answer::Image(image)) => drop(inventory.images.insert(image.image_id.clone(), image)),
        Ok(Answer::Nodegroup(found)) => {
            let names = (found.cluster_name.clone(), found.nodegroup_name.clone());
            inventory.nodegroups.insert(names, found);
        }
        Ok(Answer::WarmPool(warm)) => {
            if let (Subject::WarmPool(name), Some(groups)) = (subject, &mut inventory.groups)
                && let Some(group) = groups.get_mut(name)
            {
                add_warm_pool(group, warm);
            }
        }
    }
}

/// The pool's list may be old, so the group's own word on an instance counts.
fn add_warm_pool(group: &mut AutoScalingGroup, mut warm: Vec<Instance>) {
    let instances = group.instances.get_or_insert_default();
    let listed: BTreeSet<_> = instances.iter().map(|i| &i.instance_id).collect();
    warm.retain(|i| i.lifecycle_state.starts_with("Warmed:") && !listed.contains(&i.instance_id));
    instances.extend(warm);
}
