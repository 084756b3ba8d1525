//! The operator's service accounts.

use super::Draft;
use crate::install::Install;
use crate::k8s::Identity;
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
