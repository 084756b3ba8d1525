//! Versions that a CRD deprecates. That is the only notice before a later release stops serving them.

use foldhash::HashSet;

use super::side::CRD;
use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::Object;
use crate::k8s::crd::Definitions;

fn deprecated(crd: &Object) -> impl Iterator<Item = &str> {
    let versions = crd.spec()["versions"].items().iter();
    let deprecated = versions.filter(|version| version["deprecated"].is_true() && version["served"].is_true());
    deprecated.map(|version| version["name"].str())
}

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let mut newly = HashSet::default();
    for (before, after) in old.changed_of(CRD, new).filter(|(object, _)| object.is_crd()) {
        for version in deprecated(after).filter(|version| !deprecated(before).any(|known| known == *version)) {
            newly.insert((after.name(), version));
            findings.push(Finding::new(Class::DeprecatedVersion, Subject::crd(after), Change::Deprecates, version));
        }
    }
    let definitions = Definitions::new(new.rendered.objects());
    for (object, crd) in new.users_objects().filter_map(|object| Some((object, definitions.of(object)?))) {
        let written = object.api_version().rsplit('/').next();
        let Some(version) = deprecated(crd).find(|version| Some(*version) == written) else { continue };
        let was_so = old.objects.get(&object.identity()).is_some_and(|was| was.api_version() == object.api_version());
        if !was_so || newly.contains(&(crd.name(), version)) {
            let finding =
                Finding::new(Class::DeprecatedVersion, Subject::object(object), Change::UsesDeprecated, version);
            findings.push(finding.because("rewrite it before a release stops serving that"));
        }
    }
}
