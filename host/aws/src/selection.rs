//! Which groups are managed.

use ebbtide_model::{Group, Name};

use crate::shapes::AutoScalingGroup;

/// The named groups, and those that have all the tags.
///
/// An empty selection means every group of an [`Inventory`](crate::Inventory) read from files,
/// and no group of a live account.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// From `--nodes`.
    pub named: Vec<NamedGroup>,
    /// From `--node-group-auto-discovery`. `None` matches any value.
    pub tags: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedGroup {
    pub name: Name,
    pub min: u32,
    pub max: u32,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.tags.is_empty()
    }

    /// A warning for each part of the selection that none of `groups` answers to.
    pub fn unmatched(&self, groups: &[Group]) -> Vec<String> {
        let absent =
            (self.named.iter()).filter(|named| groups.iter().all(|g| g.name != named.name));
        let mut warnings: Vec<_> = absent
            .map(|named| {
                format!(
                    "--nodes names the group {:?}, which was not found",
                    named.name
                )
            })
            .collect();
        let is_discovered = |group: &Group| self.discovers(|key| group.tags.get(key));
        if !self.tags.is_empty() && !groups.iter().any(is_discovered) {
            warnings.push("no group has all the tags in --node-group-auto-discovery".into());
        }
        warnings
    }

    pub(crate) fn includes(&self, group: &AutoScalingGroup) -> bool {
        self.is_empty()
            || self.bounds(&group.auto_scaling_group_name).is_some()
            || self.discovers(|key| group.tag(key))
    }

    /// Of repeated names, the last counts.
    pub(crate) fn bounds(&self, group: &str) -> Option<&NamedGroup> {
        self.named.iter().rfind(|named| named.name == group)
    }

    fn discovers<'a>(&self, tag: impl Fn(&str) -> Option<&'a str>) -> bool {
        let has = |(key, wanted): &(String, Option<String>)| {
            tag(key).is_some_and(|value| wanted.as_ref().is_none_or(|wanted| wanted == value))
        };
        !self.tags.is_empty() && self.tags.iter().all(has)
    }
}
