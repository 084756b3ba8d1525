//! The warnings that the set, or one operator, has silenced.

use std::collections::BTreeMap;

use super::located::Located;
use super::spec::Spec;
use crate::class::Class;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Severity, did_you_mean};

#[derive(Debug, Default)]
pub struct Ignored {
    everywhere: Vec<Id>,
    by_operator: BTreeMap<String, Vec<Id>>,
}

impl Ignored {
    pub fn new(spec: &Spec, found: &mut Diagnostics) -> Self {
        let of_operators = spec.operators.iter().map(|entry| (entry.name.value.clone(), ids(&entry.ignore, found)));
        Self { by_operator: of_operators.collect(), everywhere: ids(&spec.ignore, found) }
    }

    /// Some ids are a warning in one case and an error in another. Whoever silenced the first has not seen the second.
    pub fn covers(&self, diagnostic: &Diagnostic) -> bool {
        if diagnostic.id.severity() == Severity::Warning && diagnostic.severity == Severity::Error {
            return false;
        }
        self.names(diagnostic.id, diagnostic.operator.as_deref())
    }

    /// Whether the set's `ignore`, or this operator's, has the id.
    pub fn names(&self, id: Id, operator: Option<&str>) -> bool {
        let own = operator.and_then(|name| self.by_operator.get(name));
        self.everywhere.contains(&id) || own.is_some_and(|own| own.contains(&id))
    }
}

fn ids(list: &[Located<String>], found: &mut Diagnostics) -> Vec<Id> {
    let look_up = |slug: &Located<String>| {
        let id = Id::ignorable().find(|id| id.slug() == slug.value).ok_or_else(|| {
            let otherwise = if Class::named(slug).is_some() {
                "this is a class of `diff`; `accept` lets one reviewed finding pass"
            } else {
                "docs/diagnostics.md lists the ids"
            };
            let help = did_you_mean(slug, Id::ignorable().map(Id::slug), otherwise);
            slug.invalid(format!("`{slug}` is not the id of a warning"), help)
        });
        found.take(id)
    };
    list.iter().filter_map(look_up).collect()
}
