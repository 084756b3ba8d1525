//! Places the objects that the bundle ships.

use super::{Draft, gitops};
use crate::bundle::Bundle;
use crate::diagnostic::Id;
use crate::install::Install;
use crate::k8s::{Identity, Object, rbac, schema};

pub fn objects(install: &Install, draft: &mut Draft) {
    for object in &install.bundle.objects {
        let mut object = placed(install, object);
        gitops::clean(&mut object, gitops::Author::Bundle);
        gitops::drop_control_annotations(&mut object, draft.found);
        if object.is(rbac::GROUP, "ClusterRoleBinding") {
            complete_subjects(install, &mut object, draft);
        }
        draft.add(object);
    }
}

/// A shipped object in the install namespace, if its kind has one.
fn placed(install: &Install, object: &Object) -> Object {
    let mut object = object.clone();
    if is_namespaced(&object, &install.bundle) {
        object.body.make("metadata").set("namespace", install.namespace());
    }
    object
}

pub fn identity(install: &Install, object: &Object) -> Identity {
    let namespace = if is_namespaced(object, &install.bundle) { install.namespace() } else { "" };
    Identity::new(object.group(), object.kind(), namespace, object.name())
}

fn is_namespaced(object: &Object, bundle: &Bundle) -> bool {
    let group = object.group();
    let kind = object.kind();
    if let Some(builtin) = schema::builtin(group, kind) {
        return builtin.namespaced;
    }
    let mut definitions = bundle.crds().map(Object::spec);
    match definitions.find(|spec| spec["group"].str() == group && spec["names"]["kind"].str() == kind) {
        Some(spec) => spec["scope"].str() != "Cluster",
        None => !schema::cluster_scoped().any(|known| (known.0, known.1) == (group, kind)),
    }
}

/// The API server refuses a cluster-wide binding to an account with no namespace.
fn complete_subjects(install: &Install, binding: &mut Object, draft: &mut Draft) {
    for subject in binding.body.each_mut("subjects") {
        if subject["kind"].str() == "ServiceAccount" && subject["namespace"].is_empty() {
            subject.set("namespace", install.namespace());
            let message =
                format!("the subject {} has no namespace, and is given {}", subject["name"].str(), install.namespace());
            draft.found.add(
                Id::CorrectedField,
                binding.place.at(subject.pos),
                message,
                "patch the binding if another is meant",
            );
        }
    }
}
