//! Stored objects that their CRD accepts now, and that would lose a field or be invalid under the new one.

use super::{Results, Scene, serves, stored_versions, versions};
use crate::diagnostic::{Result, counted};
use crate::k8s::Object;
use crate::k8s::crd::{Definitions, Fault, Problem};
use crate::live::reader::Collection;
use crate::review::{Change, Class, Finding, Subject};
use crate::yaml::Node;

/// For each CRD. The objects past that are counted, so that a report has a bound.
const MAX_NAMED: usize = 1000;

pub fn check(scene: &Scene, results: &mut Results) -> Result<()> {
    scene
        .crds()
        .filter(|(live, new)| differs(live, new))
        .try_for_each(|(live, new)| check_crd(scene, live, new, results))
}

fn differs(live: &Object, new: &Object) -> bool {
    let essence = |crd: &Object| -> Vec<[Node; 5]> {
        let keys = ["name", "served", "storage", "schema", "subresources"];
        crd.spec()["versions"].items().iter().map(|version| keys.map(|key| version[key].clone())).collect()
    };
    essence(live) != essence(new)
}

fn converts(live: &Object, new: &Object) -> bool {
    [live, new].iter().any(|crd| crd.has_conversion_webhook())
}

/// The version to read the objects in, and those of the new CRD that they must then fit.
fn versions_to_check<'a>(live: &'a Object, new: &'a Object) -> Option<(&'a str, Vec<&'a str>)> {
    let (stored, will_store) = (live.storage_version(), new.storage_version());
    let mut readable = stored.into_iter().chain(will_store).chain(versions(live)).filter(|it| serves(live, it));
    if converts(live, new) {
        return readable.find(|version| serves(new, version)).map(|version| (version, vec![version]));
    }
    // With no webhook only the name of the version changes, and the next write prunes by the new stored one.
    let read = readable.next()?;
    let mut targets: Vec<&str> = [read].into_iter().chain(will_store).filter(|version| serves(new, version)).collect();
    targets.dedup();
    (!targets.is_empty()).then_some((read, targets))
}

fn check_crd(scene: &Scene, live: &Object, new: &Object, results: &mut Results) -> Result<()> {
    let objects = format!("the stored objects of {}", new.name());
    let [kind, resource] = ["kind", "plural"].map(|key| live.spec()["names"][key].str());
    let Some((read, targets)) = versions_to_check(live, new).filter(|_| new.spec()["names"]["kind"].str() == kind)
    else {
        results.gaps.add(objects, "the two CRDs serve no version in common");
        return Ok(());
    };
    let api_version = |version: &str| format!("{}/{version}", live.spec()["group"].str());
    // A webhook decides for itself what becomes of an object in another version.
    let dropped: Vec<&str> = stored_versions::dropped(live, new).filter(|_| !converts(live, new)).collect();
    let judge = Judge {
        scene,
        before: Definitions::new([live].into_iter()),
        after: Definitions::new([new].into_iter()),
        api_versions: targets.into_iter().map(api_version).collect(),
        rewritten_as: stored_versions::kept_version(live, new).filter(|_| !dropped.is_empty()).map(api_version),
    };
    let mut unfit = 0;
    // An object that is still stored in an older version shows all of its fields only in that one.
    for version in [read].into_iter().chain(dropped.into_iter().filter(|version| *version != read)) {
        let is_first = version == read;
        if !serves(live, version) {
            results.gaps.add(format_args!("{objects} in {version}"), "the cluster no longer serves that version");
            continue;
        }
        let collection = Collection { api_version: &api_version(version), kind, resource, namespace: None };
        let listed = scene.reader.each(&collection, |object| {
            results.inquiry.stored_objects += usize::from(is_first);
            let mut faults = judge.faults(&object);
            // Read in an older version, a newer object seems to lack fields.
            faults.retain(|fault| is_first || fault.problem == Problem::UnknownField);
            let (certain, unchecked): (Vec<Fault>, Vec<Fault>) = faults.into_iter().partition(Fault::is_certain);
            if !unchecked.is_empty() {
                results.gaps.add(object.identity(), "it meets a new rule that only the API server can evaluate");
            }
            unfit += usize::from(!certain.is_empty());
            if unfit <= MAX_NAMED {
                results.findings.extend(certain.iter().map(|fault| scene.owned(new, finding(&object, fault))));
            }
        })?;
        if let Err(cause) = listed {
            results.gaps.add(&objects, cause.words());
        }
    }
    if unfit > MAX_NAMED {
        let rest = counted(unfit - MAX_NAMED, "more stored object");
        let finding = Finding::new(Class::StoredObject, Subject::crd(new), Change::DoesNotAdmit, rest);
        results.findings.push(scene.owned(new, finding));
    }
    Ok(())
}

fn finding(object: &Object, fault: &Fault) -> Finding {
    let (change, detail) = match fault.problem {
        Problem::UnknownField => (Change::LosesField, fault.path.clone()),
        _ => (Change::DoesNotFit, fault.to_string()),
    };
    Finding::new(Class::StoredObject, Subject::object(object), change, detail)
}

struct Judge<'a> {
    scene: &'a Scene<'a>,
    before: Definitions<'a>,
    after: Definitions<'a>,
    api_versions: Vec<String>,
    /// The version of the live CRD that the objects must be stored anew in, before the server takes the new one.
    rewritten_as: Option<String>,
}

impl Judge<'_> {
    /// Those that the upgrade brings, or that stand in its way.
    fn faults(&self, stored: &Object) -> Vec<Fault> {
        // The operator writes the status anew.
        let matters = |fault: &Fault| !fault.path.starts_with(".status.") && fault.path != ".status";
        let mut faults = self.under_new_crd(stored);
        faults.retain(matters);
        if !faults.is_empty() {
            let known = self.before.faults(stored).unwrap_or_default();
            let mended = self.mended_in_git(stored);
            faults.retain(|fault| !known.contains(fault) && !mended.contains(fault));
        }
        let mut of_rewrite = self.when_rewritten(stored);
        of_rewrite.retain(|fault| fault.is_certain() && matters(fault) && !faults.contains(fault));
        faults.append(&mut of_rewrite);
        faults
    }

    fn when_rewritten(&self, stored: &Object) -> Vec<Fault> {
        let Some(api_version) = &self.rewritten_as else { return Vec::new() };
        let mut object = stored.clone();
        object.body.set("apiVersion", api_version);
        self.before.faults(&object).unwrap_or_default()
    }

    fn under_new_crd(&self, object: &Object) -> Vec<Fault> {
        let mut object = object.clone();
        let mut faults = Vec::new();
        for api_version in &self.api_versions {
            object.body.set("apiVersion", api_version);
            let mut found = self.after.faults(&object).unwrap_or_default();
            found.retain(|fault| !faults.contains(fault));
            faults.append(&mut found);
        }
        faults
    }

    /// The faults that the object has from its manifest, and that the same change takes out of it.
    fn mended_in_git(&self, stored: &Object) -> Vec<Fault> {
        let identity = stored.identity();
        let Some((old, (new, _))) = self.scene.old.get(&identity).zip(self.scene.new.get(&identity)) else {
            return Vec::new();
        };
        let staying = self.under_new_crd(new);
        self.under_new_crd(old).into_iter().filter(|fault| !staying.contains(fault)).collect()
    }
}
