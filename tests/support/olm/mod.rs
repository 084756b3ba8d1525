//! A cluster on which OLM seems to run operators: recorded objects, a stand-in that reacts as OLM does, and a watchman.

mod bundles;
mod export;
mod stand_in;
mod trial;
mod watchman;

pub use bundles::{TWINS, catalog};
pub use export::Export;
pub use trial::{ROLLBACK, Stage, Trial};

use super::{Value, text};

const OLM_V1ALPHA1: &str = "/apis/operators.coreos.com/v1alpha1";
const OLM_V1: &str = "/apis/operators.coreos.com/v1";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

/// Where objects of this kind and namespace are. A CRD whose plural is irregular passes it as `plural`.
fn collection(object: &Value, plural: Option<&str>) -> String {
    let api_version = text(&object["apiVersion"]);
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scope = if namespace(object).is_empty() { String::new() } else { format!("/namespaces/{}", namespace(object)) };
    let regular = format!("{}s", text(&object["kind"]).to_lowercase());
    format!("/{root}/{api_version}{scope}/{}", plural.unwrap_or(&regular))
}

fn path(object: &Value) -> String {
    format!("{}/{}", collection(object, None), name(object))
}
