//! The APIs that each operator ships, as opposed to those that it only uses.

use foldhash::{HashMap, HashSet};

use super::{Side, escalation};
use crate::k8s::Object;

#[derive(Default)]
pub struct OwnApis<'a> {
    /// By group. An APIService serves all of its group, which is `*`.
    resources: HashMap<&'a str, HashSet<&'a str>>,
    /// The groups in which the directory defines nothing else.
    whole_groups: HashSet<&'a str>,
}

impl<'a> OwnApis<'a> {
    pub fn by_operator(side: &Side<'a>) -> HashMap<&'a str, Self> {
        let all = Self::defined_by(side.rendered.objects());
        let of = |operator| {
            let mut own = Self::defined_by(side.objects_of(operator));
            let whole = own.resources.iter().filter(|(group, resources)| all.resources.get(*group) == Some(resources));
            own.whole_groups = whole.map(|(group, _)| *group).collect();
            (operator, own)
        };
        side.operators().map(of).collect()
    }

    fn defined_by(objects: impl Iterator<Item = &'a Object>) -> Self {
        let mut apis = Self::default();
        for (group, object) in objects.filter_map(|object| Some((escalation::defined_group(object)?, object))) {
            apis.resources.entry(group).or_default().insert(object.spec()["names"]["plural"].text().unwrap_or("*"));
        }
        apis
    }

    /// `resource` may end in a subresource.
    pub fn has(&self, group: &str, resource: &str) -> bool {
        let plural = resource.split_once('/').map_or(resource, |(plural, _)| plural);
        self.resources.get(group).is_some_and(|own| own.contains(plural) || own.contains("*"))
    }

    pub fn fills(&self, group: &str) -> bool {
        self.whole_groups.contains(group)
    }
}
