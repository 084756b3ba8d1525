//! Custom resource definitions: the step from `v1beta1` to `v1`, and the objects that one accepts.

mod bulk;
mod cel;
mod fault;
mod frozen;
mod operand;
mod rules;
mod schema;
mod structural;
mod values;

pub use bulk::{hold_schemas, schemas};
pub use fault::{Fault, Problem};
pub use operand::Definitions;

use super::Object;
use crate::yaml::{Node, map};

const APPROVAL: &str = "api-approved.kubernetes.io";

pub fn storage_version(spec: &Node) -> Option<&str> {
    spec["versions"].items().iter().find(|version| version["storage"].is_true())?["name"].text()
}

/// Rewrites a `v1beta1` CRD as a `v1` one that stores the same objects.
pub fn convert(crd: &mut Object) {
    crd.body.set("apiVersion", "apiextensions.k8s.io/v1");
    let spec = crd.body.make("spec");
    // v1beta1 kept unknown fields unless told not to.
    let preserve = !spec.remove("preserveUnknownFields").is_some_and(|value| value.is_false());
    if spec["scope"].is_empty() {
        spec.set("scope", "Namespaced");
    }
    convert_versions(spec);
    convert_conversion(spec);
    make_structural(spec, preserve);

    let group = format!(".{}", spec["group"].str());
    if (group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")) && crd.annotations()[APPROVAL].is_empty() {
        // v1 refuses a CRD in these groups unless it says whether the Kubernetes project approved it.
        crd.annotate(APPROVAL, "unapproved, converted from apiextensions.k8s.io/v1beta1");
    }
}

/// Gives every version a structural schema. With `preserve`, no field is pruned at any depth.
pub fn make_structural(spec: &mut Node, preserve: bool) {
    for version in spec.each_mut("versions") {
        structural::root(version.make_path(&["schema", "openAPIV3Schema"]), preserve);
    }
}

fn convert_versions(spec: &mut Node) {
    if let Some(name) = spec.remove("version")
        && spec["versions"].is_empty()
    {
        spec.set("versions", Node::list([map! { "name" => name, "served" => true, "storage" => true }]));
    }
    let shared = [
        ("validation", "schema"),
        ("subresources", "subresources"),
        ("additionalPrinterColumns", "additionalPrinterColumns"),
    ];
    for (old, new) in shared {
        let Some(value) = spec.remove(old).filter(|value| !value.is_empty()) else { continue };
        for version in spec.each_mut("versions").filter(|version| version[new].is_empty()) {
            version.set(new, &value);
        }
    }
    for version in spec.each_mut("versions") {
        for flag in ["served", "storage"] {
            version.set(flag, version[flag].is_true());
        }
        for column in version.each_mut("additionalPrinterColumns") {
            if let Some(path) = column.remove("JSONPath") {
                column.set("jsonPath", path);
            }
        }
    }
}

fn convert_conversion(spec: &mut Node) {
    let Some(old) = spec.remove("conversion").filter(|old| old["strategy"].str() == "Webhook") else { return };
    let versions = Some(old["conversionReviewVersions"].clone()).filter(|versions| !versions.is_empty());
    let webhook = map! {
        "clientConfig" => &old["webhookClientConfig"],
        "conversionReviewVersions" => versions.unwrap_or_else(|| Node::list(["v1beta1"])),
    };
    spec.set("conversion", map! { "strategy" => "Webhook", "webhook" => webhook });
}
