//! Runs a CatalogSource's image without OLM.
//!
//! Differs from OLM: it runs a bare pod, which blocks node drains, and leaves the choice of SCC to admission.

use std::collections::BTreeMap;

use super::pod_config::{POD_ANNOTATIONS, replace, set_default};
use super::{Draft, customize, gitops, prune_guards, templates};
use crate::config::{Config, Platform, Server};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Result};
use crate::install::comes_with_cluster;
use crate::k8s::{Object, image, names, pod, quantity};
use crate::yaml::{Node, map};

/// Differs from OLM: it takes `latest`, so what runs can change with no commit. This opm is the one in this OLM.
const OPM_IMAGE: &str = "quay.io/operator-framework/opm:v1.73.0";
const UTIL_IMAGE: &str = "quay.io/operator-framework/olm:v0.46.0";
/// What a registered CatalogSource keeps. OLM pulls bundles with its `secrets`.
const KEPT_FIELDS: [&str; 6] = ["description", "displayName", "icon", "priority", "publisher", "secrets"];

/// The objects of each server, in the servers' order. `digests` has the locked digest of each image that has one.
pub fn all(config: &Config, digests: &BTreeMap<&str, &str>, found: &mut Diagnostics) -> Vec<Vec<Object>> {
    let patches = &config.server_settings.patches;
    // A patch may be for one server, so it has to match in just one of them.
    let mut misses: Vec<Vec<Diagnostic>> = vec![Vec::new(); patches.len()];
    let mut all = Vec::new();
    for server in &config.servers {
        let mut draft = Draft::new(found);
        let made = objects(config, server, digests.get(server.source.spec()["image"].str()).copied(), &mut draft);
        draft.found.take(made);
        for (patch, misses) in patches.iter().zip(&mut misses) {
            match customize::apply(patch, &mut draft) {
                Err(miss) if miss.id == Id::NoMatch => misses.push(miss),
                applied => _ = draft.found.take(applied),
            }
        }
        draft.objects.values_mut().for_each(|object| super::mirrors::rewrite(object, &config.mirrors));
        all.push(draft.finish());
    }
    for (patch, mut misses) in patches.iter().zip(misses).filter(|(_, misses)| misses.len() == config.servers.len()) {
        let unused =
            || Id::IgnoredSetting.at(patch.place.clone(), "there is no catalog server to patch", "remove the patch");
        found.push(misses.pop().unwrap_or_else(unused));
    }
    all
}

/// `digest` is the one that the lock has for the catalog's image.
fn objects(config: &Config, server: &Server, digest: Option<&str>, draft: &mut Draft) -> Result<()> {
    let source = &server.source;
    let name = names::service(source.name(), "catalog");
    let namespace = source.namespace();
    let place = &source.place;
    if !comes_with_cluster(namespace) {
        draft.generate("namespace", &map! { "name" => namespace }, place);
    }
    if server.needed_by_olm || config.server_settings.register.unwrap_or(config.platform == Platform::Openshift) {
        let mut kept = source.spec().clone();
        kept.retain(|key, _| KEPT_FIELDS.contains(&key));
        let values = map! { "name" => source.name(), "namespace" => namespace, "service" => &name, "kept" => kept };
        draft.generate("catalog-source", &values, place);
    }
    for mut object in templates::objects("catalog-server", &values(config, source, &name, digest)?, place)? {
        if object.kind() == "Deployment" {
            configure_pod(&mut object, source);
            if is_restricted(config, source)? {
                restrict(&mut object, config.platform);
            }
        }
        draft.add(object);
    }
    draft.objects.values_mut().for_each(prune_guards::guard);
    Ok(())
}

fn values(config: &Config, source: &Object, name: &str, digest: Option<&str>) -> Result<Node> {
    let settings = &config.server_settings;
    let pod_config = &source.spec()["grpcPodConfig"];
    let extract = &pod_config["extractContent"];
    let memory = &pod_config["memoryTarget"];
    if extract.is_map() && extract["catalogDir"].is_empty() {
        return Err(Id::InvalidConfig.at(
            source.at(extract),
            "`extractContent` has no `catalogDir`",
            "name the catalog's folder in the image",
        ));
    }
    let memory_limit = memory.spelling().map(|target| {
        let help = "write it as `300Mi`";
        go_memory_limit(target).ok_or_else(|| {
            Id::InvalidConfig.at(source.at(memory), format!("`{target}` is not an amount of memory"), help)
        })
    });
    let given = source.spec()["image"].str();
    let image = digest.map_or_else(|| given.into(), |digest| image::pinned(given, digest));
    let opm_image = settings.opm_image.as_deref().unwrap_or(OPM_IMAGE);
    let is_fixed = |image: &str| image == OPM_IMAGE || image::digest(image).is_some();
    let pull_policy = |image: &str| if is_fixed(image) { "IfNotPresent" } else { "Always" };
    Ok(map! {
        "name" => name,
        "namespace" => source.namespace(),
        "replicas" => i64::from(settings.replicas.unwrap_or(1)),
        "pull_policy" => pull_policy(&image),
        "image" => image,
        "opm_image" => opm_image,
        "opm_pull_policy" => pull_policy(opm_image),
        "util_image" => settings.util_image.as_deref().unwrap_or(UTIL_IMAGE),
        "memory" => memory.spelling().unwrap_or("50Mi"),
        "memory_limit" => memory_limit.transpose()?.unwrap_or_default(),
        "extract" => extract.is_map(),
        "catalog_dir" => extract["catalogDir"].str(),
        "cache_dir" => extract["cacheDir"].str(),
    })
}

/// A quantity as `GOMEMLIMIT`, which knows only whole numbers of bytes and of binary units.
///
/// OLM parity: a whole number of such units keeps its spelling.
fn go_memory_limit(target: &str) -> Option<String> {
    let bytes = quantity::whole(target).filter(|bytes| *bytes > 0)?;
    let unit = target.trim_start_matches(|c: char| c.is_ascii_digit());
    Some(if matches!(unit, "Ki" | "Mi" | "Gi" | "Ti") { format!("{target}B") } else { format!("{bytes}B") })
}

fn configure_pod(deployment: &mut Object, source: &Object) {
    for (key, value) in source.annotations().entries().filter(|(key, _)| !gitops::is_bookkeeping(key)) {
        deployment.body.make_path(POD_ANNOTATIONS).set(key, value);
    }
    let pod = deployment.body.make_path(&["spec", "template", "spec"]);
    for key in ["affinity", "nodeSelector", "priorityClassName", "tolerations"] {
        replace(pod, &source.spec()["grpcPodConfig"], key);
    }
    if let Some(class) = source.annotations()["operatorframework.io/priorityclass"].text() {
        pod.set("priorityClassName", class);
    }
    for secret in source.spec()["secrets"].strings().filter(|secret| !secret.is_empty()) {
        pod::upsert(pod.make("imagePullSecrets"), "name", &map! { "name" => secret });
    }
}

/// Differs from OLM: with nothing to go by it runs the pod as legacy, which a restricted namespace refuses.
fn is_restricted(config: &Config, source: &Object) -> Result<bool> {
    let stated = &source.spec()["grpcPodConfig"]["securityContextConfig"];
    match stated.str() {
        "restricted" => Ok(true),
        "legacy" => Ok(false),
        "" => {
            let namespace =
                config.resources.iter().find(|object| object.is_namespace() && object.name() == source.namespace());
            Ok(namespace.and_then(pod::enforced_level).is_none_or(|level| level == "restricted"))
        }
        other => Err(Id::InvalidConfig.at(
            source.at(stated),
            format!("`securityContextConfig` cannot be `{other}`"),
            "use `restricted` or `legacy`",
        )),
    }
}

fn restrict(deployment: &mut Object, platform: Platform) {
    // Otherwise any SCC that the account may use can win admission and change the pod's UID.
    set_default(deployment.body.make_path(POD_ANNOTATIONS), pod::REQUIRED_SCC, "restricted-v2");
    let pod = deployment.body.make_path(&["spec", "template", "spec"]);
    let mut context = map! { "runAsNonRoot" => true, "seccompProfile" => map! { "type" => "RuntimeDefault" } };
    // OpenShift assigns each namespace its UIDs and refuses any other.
    if platform != Platform::Openshift {
        context.set("runAsUser", 1001);
    }
    pod.set("securityContext", context);
    let unprivileged =
        map! { "allowPrivilegeEscalation" => false, "capabilities" => map! { "drop" => Node::list(["ALL"]) } };
    for list in pod::CONTAINER_LISTS {
        pod.each_mut(list).for_each(|container| container.make("securityContext").overlay(&unprivileged));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn memory_targets_become_limits_that_go_accepts() {
        for (quantity, limit) in
            [("300Mi", "300MiB"), ("1.5Gi", "1610612736B"), ("300M", "300000000B"), ("4096", "4096B")]
        {
            assert_eq!(super::go_memory_limit(quantity).unwrap(), limit);
        }
        for quantity in ["3e8", "300E6", "0.3e9", "300000000000m"] {
            assert_eq!(super::go_memory_limit(quantity).unwrap(), "300000000B");
        }
        for quantity in ["lots", "0", "-1Mi"] {
            assert_eq!(super::go_memory_limit(quantity), None);
        }
    }
}
