//! Turns installs into objects. [`FROM_BUNDLE`] and then [`FROM_USER`] are the whole of what happens to one operator.

mod accounts;
mod catalog_server;
mod certificates;
mod customize;
mod deployments;
mod draft;
mod dropped;
mod exemptions;
mod gitops;
mod groups;
mod mirrors;
mod namespaces;
mod own_services;
mod pod_config;
mod prune_guards;
mod reuse;
mod roles;
mod runnable;
mod serving;
mod set;
mod shipped;
mod templates;
mod user_roles;
mod webhooks;

pub use dropped::is_dropped;
pub use exemptions::OWN_OBJECTS_CONDITION;
pub use gitops::is_substituted;
pub use prune_guards::{guard_input, is_guarded, is_kept_by_flux, is_pruned};
pub use reuse::Reuse;
pub use set::{Rendered, render};
pub use shipped::identity as shipped_identity;
pub use templates::is_generated;
pub use user_roles::RoleApi;

use crate::diagnostic::Diagnostics;
use crate::install::Install;
use crate::k8s::Object;
use draft::Draft;

/// It adds objects to the draft, or changes those that earlier ones added.
type Generator = fn(&Install, &mut Draft);

/// What the bundle says. These see the install without the user's changes, so that a fleet can share their work.
const FROM_BUNDLE: &[Generator] = &[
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
    own_services::redirect,
    gitops::guards,
];

/// What the user says.
const FROM_USER: &[Generator] = &[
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
    accounts::move_pull_secrets,
    exemptions::own_webhooks,
    pod_config::order_variables,
    mirrors::apply,
];

pub fn operator(install: &Install, reuse: &Reuse, found: &mut Diagnostics) -> Vec<Object> {
    install.operator.reporting(found, |found| {
        let mut draft = Draft::new(found);
        reuse.begin(install.without_changes(), &mut draft, |install, draft| generate(FROM_BUNDLE, install, draft));
        generate(FROM_USER, install, &mut draft);
        draft.finish()
    })
}

fn generate(generators: &[Generator], install: &Install, draft: &mut Draft) {
    for generator in generators {
        generator(install, draft);
    }
}
