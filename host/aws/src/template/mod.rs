//! What a group's next node will look like, judging by AWS alone.

mod launch;
mod machine;
mod requirements;

use ebbtide_model::{Labels, Name, NodeTemplate, Resources, keys};

use crate::Inventory;
use crate::inventory::Subject;
use crate::shapes::{AutoScalingGroup, InstanceType, Nodegroup};
use crate::tags::{self, Declared};
pub use launch::{Launch, launches};
use machine::{Machine, System};

const EBS_DRIVER: &str = "ebs.csi.aws.com";

/// `None` if the size of a node is unknown; `problems` then says what is missing.
pub fn build(
    inventory: &Inventory,
    group: &AutoScalingGroup,
    problems: &mut Vec<String>,
) -> Option<NodeTemplate> {
    let owner = group.nodegroup().map(|(c, n)| (c.to_owned(), n.to_owned()));
    let nodegroup = owner.as_ref().and_then(|key| inventory.nodegroups.get(key));
    let launches = launches(inventory, group);
    let owner = owner.map(|(cluster, name)| Subject::Nodegroup(cluster, name));
    let subjects = launches.iter().flat_map(Launch::subjects).chain(owner);
    for failure in subjects.filter_map(|subject| inventory.failure(&subject)) {
        if !problems.contains(&failure) {
            problems.push(failure);
        }
    }

    let declared = tags::declared(group, nodegroup, problems);
    let machines = match machines(inventory, &launches, nodegroup, &declared) {
        Ok(machines) => machines,
        Err(missing) => {
            problems.push(format!(
                "it cannot grow from zero: {missing}, and no tags give both resources/cpu and \
                 resources/memory"
            ));
            return None;
        }
    };
    let smallest = machines.iter().min_by_key(|machine| machine.size())?;
    if machines
        .iter()
        .any(|machine| machine.system != smallest.system)
    {
        let System { os, arch, .. } = smallest.system;
        problems.push(format!(
            "it launches more than one architecture or operating system; new nodes are taken to \
             be {os}/{arch}"
        ));
    }
    let least = |of: fn(&Machine) -> &Resources| {
        let mut resources = least_of(machines.iter().map(of));
        for (name, amount) in &declared.resources {
            resources.set(name, *amount);
        }
        resources
    };
    let volumes = machines.iter().filter_map(|m| m.attachable_volumes).min();
    Some(NodeTemplate {
        labels: labels(group, smallest, &declared),
        capacity: least(|machine| &machine.capacity),
        allocatable: least(|machine| &machine.allocatable),
        attach_limits: Vec::from_iter(volumes.map(|most| (Name::new_static(EBS_DRIVER), most))),
        mixed: machines.len() > 1 || launches.iter().any(|l| l.requirements.is_some()),
        taints: declared.taints,
    })
}

/// Every known instance type that `group` may launch.
pub fn instance_types<'a>(
    inventory: &'a Inventory,
    group: &'a AutoScalingGroup,
) -> impl Iterator<Item = &'a InstanceType> {
    let launches = launches(inventory, group).into_iter();
    launches.flat_map(|launch| launch.instance_types(inventory))
}

/// One for each kind of node that the group may launch.
fn machines(
    inventory: &Inventory,
    launches: &[Launch],
    nodegroup: Option<&Nodegroup>,
    declared: &Declared,
) -> Result<Vec<Machine>, String> {
    let tags_suffice = ["cpu", "memory"]
        .iter()
        .all(|r| declared.resource(r).is_some());
    let max_pods = declared.resource("pods");
    let mut machines = Vec::new();
    for launch in launches {
        let described = launch.instance_types(inventory);
        let of = |hardware| Machine::new(hardware, launch, nodegroup, max_pods);
        if !described.is_empty() {
            machines.extend(described.into_iter().map(of));
        } else if let Some(least) = launch.requirements.and_then(requirements::least_hardware) {
            machines.push(of(&least));
        } else if tags_suffice {
            machines.push(of(&InstanceType::default()));
        } else {
            return Err(launch.what_is_missing());
        }
    }
    Ok(machines)
}

/// Whichever type AWS picks has at least this much.
fn least_of<'a>(mut all: impl Iterator<Item = &'a Resources>) -> Resources {
    let first = all.next().cloned().unwrap_or_default();
    all.fold(first, |so_far, next| {
        let mut least = Resources::default();
        for (name, amount) in so_far.iter() {
            least.set(name, amount.min(next.get(name)));
        }
        least
    })
}

fn labels(group: &AutoScalingGroup, machine: &Machine, declared: &Declared) -> Labels {
    let zone = group.availability_zones.first().map(String::as_str);
    let region = zone.map(region_of);
    let System { os, arch, build } = machine.system;
    let instance_type = machine.instance_type.as_deref();
    let standard = [
        ("kubernetes.io/os", Some(os)),
        ("beta.kubernetes.io/os", Some(os)),
        ("kubernetes.io/arch", Some(arch)),
        ("beta.kubernetes.io/arch", Some(arch)),
        ("node.kubernetes.io/windows-build", build),
        (keys::INSTANCE_TYPE, instance_type),
        ("beta.kubernetes.io/instance-type", instance_type),
        (keys::ZONE, zone),
        (keys::BETA_ZONE, zone),
        ("topology.ebs.csi.aws.com/zone", zone),
        ("topology.kubernetes.io/region", region),
        ("failure-domain.beta.kubernetes.io/region", region),
    ];
    let standard = standard
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    let declared = declared
        .labels
        .iter()
        .map(|(k, v)| (k.as_str(), v.as_str()));
    let all = standard.chain(declared);
    all.filter(|(key, _)| *key != keys::HOSTNAME).collect()
}

/// Up to the first number, which also suits Local Zones such as `us-west-2-lax-1a`.
fn region_of(zone: &str) -> &str {
    let is_digit = |c: char| c.is_ascii_digit();
    let number = zone.find(is_digit).unwrap_or(zone.len());
    let length = zone[number..].find(|c| !is_digit(c));
    length.map_or(zone, |length| &zone[..number + length])
}
