//! The cluster's proxy, which OLM puts into every operator's containers.

use super::located::Located;
use super::spec;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::Object;

pub const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

const KEYS: [&str; 3] = ["httpProxy", "httpsProxy", "noProxy"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proxy {
    /// Names and values, less those that are empty.
    pub variables: Vec<(&'static str, String)>,
    /// Whether these come from a Proxy's `spec`, whose `noProxy` lacks the cluster's own addresses.
    pub lacks_status: bool,
    pub place: Place,
}

impl Proxy {
    pub fn new(stated: Option<&Located<spec::Proxy>>, objects: &[Object], found: &mut Diagnostics) -> Self {
        let of_cluster =
            objects.iter().find(|object| object.is("config.openshift.io", "Proxy") && object.name() == "cluster");
        for object in objects.iter().filter(|object| stated.is_none() && object.is("config.openshift.io", "Proxy")) {
            warn_of_unused(object, found);
        }
        let read = |object: &Object, section: &str| KEYS.map(|key| object.body[section][key].text().map(String::from));
        let (values, place, lacks_status) = match (stated, of_cluster) {
            (Some(stated), _) => {
                let spec::Proxy { http_proxy, https_proxy, no_proxy } = stated.value.clone();
                ([http_proxy, https_proxy, no_proxy], &stated.place, false)
            }
            (None, Some(object)) if read(object, "status").iter().any(Option::is_some) => {
                (read(object, "status"), &object.place, false)
            }
            (None, Some(object)) => (read(object, "spec"), &object.place, true),
            (None, None) => return Self::default(),
        };
        let named = PROXY_VARIABLES.into_iter().zip(values);
        let variables: Vec<_> =
            named.filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?))).collect();
        Self { lacks_status: lacks_status && !variables.is_empty(), variables, place: place.clone() }
    }
}

fn warn_of_unused(proxy: &Object, found: &mut Diagnostics) {
    if proxy.name() != "cluster" {
        let message = format!("the Proxy {} gives operators no variables", proxy.name());
        found.add(Id::IgnoredSetting, proxy.place.clone(), message, "name it `cluster`, as OpenShift requires");
        return;
    }
    let status = &proxy.body["status"];
    let has_status = KEYS.iter().any(|key| status[*key].text().is_some());
    for (key, value) in proxy.spec().entries().filter(|(_, value)| !value.is_empty()) {
        let (fault, help) = match key {
            "trustedCA" | "readinessEndpoints" => continue,
            _ if !KEYS.contains(&key) => ("is not a field of a Proxy", "use httpProxy, httpsProxy and noProxy"),
            _ if value.text().is_none() => ("is not text", "write it as one string, with commas between hosts"),
            _ if has_status && !value.str().split(',').all(|part| status[key].str().contains(part.trim())) => {
                ("is not in its `status`, which wins", "correct or remove the `status`")
            }
            _ => continue,
        };
        let message = format!("`{key}` of the Proxy {fault}, so operators do not get it");
        found.add(Id::IgnoredSetting, proxy.at(value), message, help);
    }
}
