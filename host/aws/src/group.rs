//! From AWS's description of a group to the model's, template aside.

use ebbtide_model::{Group, Instance, Lifecycle, Name};

use crate::shapes::{self, AutoScalingGroup};
use crate::{NamedGroup, Selection, tags};

pub fn convert(described: &AutoScalingGroup, selection: &Selection) -> Group {
    let mut problems = Vec::new();
    let listed = described.instances.iter().flatten();
    let mut instances: Vec<_> = listed.map(|i| instance(i, &mut problems)).collect();
    instances.sort_by(|a, b| a.id.cmp(&b.id));
    instances.dedup_by(|a, b| a.id == b.id);
    let suspended = described.suspended_processes.iter();
    let mut group = Group {
        name: Name::new(&described.auto_scaling_group_name),
        min: described.min_size,
        max: described.max_size,
        desired: described.desired_capacity,
        zones: described.availability_zones.iter().map(Name::new).collect(),
        instances,
        protects_new_instances: described.new_instances_protected_from_scale_in,
        suspended_processes: suspended.map(|p| Name::new(&p.process_name)).collect(),
        tags: described
            .tags
            .iter()
            .map(|t| (&t.key, &t.value.0))
            .collect(),
        options: tags::options(described, &mut problems),
        template: None,
        unsupported: unsupported(described),
        problems,
    };
    if let Some(bounds) = selection.bounds(&group.name) {
        narrow(&mut group, bounds);
    }
    group
}

fn instance(described: &shapes::Instance, problems: &mut Vec<String>) -> Instance {
    let (id, state) = (&described.instance_id, described.lifecycle_state.as_str());
    let lifecycle = match state.split_once(':').map_or(state, |(stem, _)| stem) {
        "Pending" => Lifecycle::Pending,
        "InService" => Lifecycle::InService,
        "Terminating" | "Terminated" | "Detaching" | "Detached" => Lifecycle::Leaving,
        "Warmed" | "Standby" | "EnteringStandby" => Lifecycle::Aside,
        _ => {
            problems.push(format!(
                "{id:?} is in the state {state:?}, so it is left alone"
            ));
            Lifecycle::Aside
        }
    };
    Instance {
        id: Name::new(id),
        zone: Name::new(&described.availability_zone),
        lifecycle,
        protected: described.protected_from_scale_in,
    }
}

/// AWS refuses a size outside the group's own limits, so `--nodes` can only narrow them.
fn narrow(group: &mut Group, bounds: &NamedGroup) {
    let (min, max) = (group.min, group.max);
    let within = |size: u32| size.min(max).max(min);
    (group.min, group.max) = (within(bounds.min), within(bounds.max));
    if (group.min, group.max) != (bounds.min, bounds.max) {
        group.problems.push(format!(
            "--nodes asks for {} to {} nodes, but the group itself allows {min} to {max}; using \
             {} to {}",
            bounds.min, bounds.max, group.min, group.max
        ));
    }
}

fn unsupported(group: &AutoScalingGroup) -> Option<String> {
    if group.status.is_some() {
        return Some("it is being deleted".into());
    }
    if let Some(principal) = group.operator.as_ref().and_then(|o| o.principal.as_ref()) {
        return Some(format!("only its operator, {principal:?}, may change it"));
    }
    if let Some(unit) = group
        .desired_capacity_type
        .as_ref()
        .filter(|u| *u != "units")
    {
        return Some(format!(
            "its DesiredCapacityType is {unit:?}, so its size is not a number of instances"
        ));
    }
    let instances = group.instances.iter().flatten();
    let planned = group.overrides().iter().map(|o| &o.weighted_capacity);
    let mut weights = planned
        .chain(instances.map(|i| &i.weighted_capacity))
        .flatten();
    if weights.any(|weight| weight.0 != "1") {
        let why = "it uses instance weights (WeightedCapacity), so its size is not a number of \
                   instances";
        return Some(why.into());
    }
    if group.instances.is_none() && group.desired_capacity > 0 {
        return Some("its description leaves out its instances".into());
    }
    (group.min_size > group.max_size).then(|| "its MinSize is above its MaxSize".into())
}
