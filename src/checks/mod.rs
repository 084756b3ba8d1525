//! Rules about what a cluster will do with a render. Each has a file of its own, and a line in [`RULES`].

mod ca_expiry;
mod cluster;
mod cluster_scoped_permission;
mod console_plugin;
mod contested_field;
mod deprecated_bundle;
mod disabled_dependency;
mod foreign_service;
mod foreign_subject;
mod invalid_name;
mod invalid_operand;
mod live_olm_install;
mod max_openshift_version;
mod missing_account;
mod missing_pull_secret;
mod missing_role;
mod namespace_labels;
mod needs_olm;
mod notes;
mod orphaned_reference;
mod pod_security;
mod reserved_role;
mod rule_not_granted;
mod runtime_api;
mod scc_violation;
mod secret_data;
mod unchecked_constraint;
mod unmet_dependency;
mod unmirrored_image;
mod unsupported_kind;
mod unused_accept;

pub use needs_olm::rule_that_needs_olm;
pub use notes::notes;

use crate::config::Config;
use crate::diagnostic::Diagnostics;
use crate::install::Install;
use crate::k8s::Object;
use crate::parallel;
use crate::render::Rendered;
use crate::resolve::Resolved;
use Depth::{Basic, Thorough};
use cluster::RenderedCluster;

/// Every command runs the basic rules. Only `check` runs the thorough ones too.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Basic,
    Thorough,
}

/// What a rule looks at.
enum Rule {
    /// An operator's bundle, with no need to render it. `update` runs these.
    Choice(fn(&Config, &Resolved, &mut Diagnostics)),
    Operator(fn(&RenderedCluster, &Install, &mut Diagnostics)),
    Object(fn(&RenderedCluster, &Object, &mut Diagnostics)),
    Set(fn(&RenderedCluster, &mut Diagnostics)),
}

const RULES: &[(Depth, Rule)] = &[
    (Basic, Rule::Choice(deprecated_bundle::check)),
    (Basic, Rule::Choice(disabled_dependency::check)),
    (Basic, Rule::Choice(live_olm_install::check)),
    (Basic, Rule::Choice(max_openshift_version::check)),
    (Basic, Rule::Choice(unchecked_constraint::check)),
    (Basic, Rule::Choice(unmet_dependency::check)),
    (Basic, Rule::Operator(foreign_service::check_calls)),
    (Basic, Rule::Operator(foreign_subject::check)),
    (Basic, Rule::Operator(missing_pull_secret::check)),
    (Basic, Rule::Operator(needs_olm::check)),
    (Basic, Rule::Operator(orphaned_reference::check)),
    (Basic, Rule::Operator(reserved_role::check)),
    (Basic, Rule::Operator(rule_not_granted::check)),
    (Basic, Rule::Operator(runtime_api::check)),
    (Basic, Rule::Operator(scc_violation::check)),
    (Basic, Rule::Operator(secret_data::check)),
    (Basic, Rule::Operator(unsupported_kind::check)),
    (Basic, Rule::Object(invalid_name::check)),
    (Basic, Rule::Object(unmirrored_image::check)),
    (Basic, Rule::Set(invalid_operand::check)),
    (Basic, Rule::Set(needs_olm::check_input)),
    (Thorough, Rule::Operator(ca_expiry::check)),
    (Thorough, Rule::Operator(cluster_scoped_permission::check)),
    (Thorough, Rule::Operator(console_plugin::check)),
    (Thorough, Rule::Operator(contested_field::check)),
    (Thorough, Rule::Operator(foreign_service::check_monitors)),
    (Thorough, Rule::Operator(namespace_labels::check)),
    (Thorough, Rule::Object(missing_account::check)),
    (Thorough, Rule::Object(missing_role::check)),
    (Thorough, Rule::Object(pod_security::check)),
    (Thorough, Rule::Set(invalid_operand::check_unchecked)),
    (Thorough, Rule::Set(unused_accept::check)),
];

pub fn choices(config: &Config, operators: &[Resolved], found: &mut Diagnostics) {
    for resolved in operators {
        for (_, rule) in RULES {
            if let Rule::Choice(check) = rule {
                resolved.operator.reporting(found, |found| check(config, resolved, found));
            }
        }
    }
}

pub fn render(config: &Config, installs: &[Install], rendered: &Rendered, depth: Depth, found: &mut Diagnostics) {
    let cluster = RenderedCluster::new(config, rendered);
    let rules = || RULES.iter().filter(|(needed, _)| *needed <= depth).map(|(_, rule)| rule);
    parallel::reporting(installs, found, |install, found| {
        for rule in rules() {
            if let Rule::Operator(check) = rule {
                install.operator.reporting(found, |found| check(&cluster, install, found));
            }
        }
    });
    for rule in rules() {
        if let Rule::Set(check) = rule {
            check(&cluster, found);
        }
    }
    for (folder, objects) in &rendered.folders {
        let folder = folder.to_string();
        for rule in rules() {
            if let Rule::Object(check) = rule {
                found.about(&folder, |found| objects.iter().for_each(|object| check(&cluster, object, found)));
            }
        }
    }
}
