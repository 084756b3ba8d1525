//! A CRD drops a version in which objects may still be stored. The API server refuses that.

use serde_json::json;

use super::{Results, Scene, serves, shell_word, versions};
use crate::diagnostic::Result;
use crate::k8s::Object;
use crate::review::{Change, Class, Finding, Remedy, Subject};

#[expect(clippy::unnecessary_wraps, reason = "every check has this type")]
pub fn check(scene: &Scene, results: &mut Results) -> Result<()> {
    for (live, new) in scene.crds().filter(|(live, new)| dropped(live, new).next().is_some()) {
        for version in dropped(live, new) {
            let finding = Finding::new(Class::StoredVersion, Subject::crd(new), Change::DropsStoredVersion, version);
            let why = "the API server refuses the new CRD while status.storedVersions lists it";
            results.findings.push(scene.owned(new, finding.because(why)));
        }
        results.inquiry.remedies.push(remedy(&scene.kubectl(), live, new));
    }
    Ok(())
}

pub fn dropped<'a>(live: &'a Object, new: &'a Object) -> impl Iterator<Item = &'a str> {
    live.body["status"]["storedVersions"].strings().filter(|stored| versions(new).all(|name| name != *stored))
}

/// The version that the remedy stores the objects in.
pub fn kept_version<'a>(live: &'a Object, new: &'a Object) -> Option<&'a str> {
    let is_kept = |version: &&str| serves(live, version) && versions(new).any(|name| name == *version);
    live.storage_version().into_iter().chain(new.storage_version()).chain(versions(new)).find(is_kept)
}

/// Stores every object anew in a version that both CRDs have, and only then takes the others off the list.
fn remedy(kubectl: &str, live: &Object, new: &Object) -> Remedy {
    let name = live.name();
    let current = live.storage_version();
    let Some(target) = kept_version(live, new) else {
        let advice = "The two CRDs have no version in common. Upgrade through a release that has both. Otherwise save \
                      the objects, delete the CRD, which deletes them, and make them again after the sync";
        return Remedy { subject: name.into(), advice, commands: Vec::new() };
    };
    let mut commands = Vec::new();
    if current != Some(target) {
        let edits = versions(live).enumerate().flat_map(|(index, version)| {
            [
                json!({"op": "test", "path": format!("/spec/versions/{index}/name"), "value": version}),
                json!({"op": "replace", "path": format!("/spec/versions/{index}/storage"), "value": version == target}),
            ]
        });
        let patch = shell_word(&edits.collect::<serde_json::Value>().to_string());
        commands.push(format!("{kubectl} patch crd {name} --type=json -p {patch}"));
        // Every API server of the cluster must have seen the change, or it would write the old version again.
        commands.push("sleep 5".into());
    }
    // Removing an annotation that is not there is a write that changes nothing but the stored form.
    let resource = format!("{}.{target}.{}", live.spec()["names"]["plural"].str(), live.spec()["group"].str());
    commands.push(format!("{kubectl} annotate {resource} --all --all-namespaces olmrender.dev/none-"));
    let status = shell_word(&json!({"status": {"storedVersions": [target]}}).to_string());
    commands.push(format!("{kubectl} patch crd {name} --subresource=status --type=merge -p {status}"));
    let advice = "Correct every stored object that the report names, and pause syncing. Then store the objects anew, \
                  and sync with conflicts forced: Flux and Argo CD do that, and kubectl takes --force-conflicts";
    Remedy { subject: name.into(), advice, commands }
}
