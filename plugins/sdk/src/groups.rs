//! Naming groups in settings.

use serde::Deserialize;

use crate::Group;

/// A list of group names, in which `*` stands for any text: EKS adds a random suffix to them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct GroupNames(Vec<String>);

impl GroupNames {
    pub fn contains(&self, group: &Group) -> bool {
        let name = group.name();
        self.0.iter().any(|pattern| matches(pattern, &name))
    }
}

/// Every group.
impl Default for GroupNames {
    fn default() -> Self {
        Self(vec!["*".into()])
    }
}

impl TryFrom<Vec<String>> for GroupNames {
    type Error = &'static str;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        if patterns.is_empty() {
            return Err("the list of groups is empty; leave it out to mean every group");
        }
        Ok(Self(patterns))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in [
            "eks-web-1a",
            "*",
            "eks-*",
            "*-1a",
            "*web*",
            "e*w*a",
            "eks-web-1a*",
        ] {
            assert!(matches(pattern, "eks-web-1a"), "{pattern}");
        }
        for pattern in ["", "eks", "web*", "*web", "*1a*web*", "eks-web*web-1a"] {
            assert!(!matches(pattern, "eks-web-1a"), "{pattern}");
        }
    }
}
