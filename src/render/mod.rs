//! Turns installs into objects. [`GENERATORS`] is the whole of what happens to one operator.

mod accounts;
mod catalog_server;
mod certificates;
mod customize;
mod deployments;
mod draft;
mod dropped;
mod gitops;
mod groups;
mod mirrors;
mod namespaces;
mod pod_config;
mod prune_guards;
mod reuse;
mod roles;
mod serving;
mod set;
mod shipped;
mod templates;
mod user_roles;
mod webhooks;

pub use dropped::is_dropped;
pub use prune_guards::{guard_input, is_guarded};
pub use reuse::Reuse;
pub use set::{Rendered, render};
pub use shipped::identity as shipped_identity;
pub use templates::is_generated;

use crate::diagnostic::Diagnostics;
use crate::install::Install;
use crate::k8s::Object;
use draft::Draft;

/// Each adds objects to the draft, or changes those that earlier ones added.
const GENERATORS: &[fn(&Install, &mut Draft)] = &[
    // What the bundle says.
    shipped::objects,
    namespaces::generated,
    accounts::service_accounts,
    roles::cluster_permissions,
    roles::permissions,
    roles::operator_condition,
    user_roles::api_roles,
    deployments::deployments,
    serving::services,
    webhooks::webhooks,
    webhooks::api_services,
    gitops::guards,
    // What the user says.
    user_roles::grants,
    pod_config::subscription_config,
    pod_config::proxy,
    deployments::condition_name,
    pod_config::pull_secrets,
    pod_config::required_scc,
    namespaces::of_input,
    customize::exclude,
    customize::patches,
    dropped::permissions,
    pod_config::order_variables,
    mirrors::apply,
];

fn operator(install: &Install, found: &mut Diagnostics) -> Vec<Object> {
    install.operator.reporting(found, |found| {
        let mut draft = Draft::new(found);
        for generate in GENERATORS {
            generate(install, &mut draft);
        }
        draft.finish()
    })
}
