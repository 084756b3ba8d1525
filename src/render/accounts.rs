//! The operator's service accounts.

use super::Draft;
use crate::config::Platform;
use crate::install::Install;
use crate::k8s::{Identity, pod};
use crate::yaml::map;

pub fn service_accounts(install: &Install, draft: &mut Draft) {
    for name in install.csv().accounts().filter(|name| *name != "default") {
        // One that the bundle ships is kept as shipped.
        if !draft.objects.contains_key(&Identity::new("", "ServiceAccount", install.namespace(), name)) {
            draft.generate(
                "service-account",
                &map! { "name" => name, "namespace" => install.namespace() },
                &install.csv().place,
            );
        }
    }
}

/// Differs from OLM: OpenShift adds a pull secret of its own to each account. The list has one owner, so each sync would
/// take that entry out again. An account that no pod here runs as keeps its list, for the pods that the operator makes.
pub fn move_pull_secrets(install: &Install, draft: &mut Draft) {
    if install.platform != Platform::Openshift {
        return;
    }
    let accounts = install.bundle.objects.iter().filter(|object| object.is("", "ServiceAccount"));
    for shipped in accounts.filter(|account| !account.body["imagePullSecrets"].is_empty()) {
        let identity = Identity::new("", "ServiceAccount", install.namespace(), shipped.name());
        let Some(mut account) = draft.objects.get(&identity).cloned() else { continue };
        let secrets = account.body.remove("imagePullSecrets").unwrap_or_default();
        let templates = draft.objects.values_mut().filter_map(pod::template_mut);
        let mut is_moved = false;
        for template in templates.filter(|template| pod::account(template) == shipped.name()) {
            for secret in secrets.items() {
                pod::upsert(template.make_path(&["spec", "imagePullSecrets"]), "name", secret);
            }
            is_moved = true;
        }
        if is_moved {
            draft.objects.insert(identity, account);
        }
    }
}
