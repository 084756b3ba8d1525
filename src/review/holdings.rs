//! What each operator may do as things stand, ranked as a review ranks what is gained.

use std::collections::BTreeSet;

use super::grants::{self, Holder};
use super::role_changes::Comparer;
use super::{Class, Finding, Side, Subject, admission, permissions, workloads};
use crate::baseline::Installed;
use crate::k8s::rbac::{self, Access, Held};
use crate::k8s::{Object, pod};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::yaml::Node;

pub struct Holdings<'a> {
    pub name: &'a str,
    pub installed: Option<&'a Installed>,
    /// The riskiest first.
    pub findings: Vec<Finding>,
}

pub fn holdings(rendered: &Rendered) -> Vec<Holdings<'_>> {
    let side = Side::new(rendered);
    let access = Access::new(rendered.objects());
    let bare = Access::new([]);
    let mut comparer = Comparer::default();
    let mut all = Vec::new();
    for (name, installed) in &rendered.inventory.folders {
        let installed = installed.as_ref();
        let folder = Folder::operator(name);
        let objects = objects_of(rendered, &folder, installed);
        let own_groups = permissions::own_groups(&side, &folder);
        let accounts: BTreeSet<rbac::Subject> = objects.iter().copied().filter_map(permissions::account_of).collect();
        let bindings = objects.iter().copied().filter(|object| object.group() == rbac::GROUP);
        let others = bindings.clone().flat_map(rbac::Subject::of_binding).filter(|subject| !accounts.contains(subject));
        let mut findings = Vec::new();
        for &account in &accounts {
            let held = comparer.beyond(&access.granted_by(access.bindings_reaching(account)), &Held::default());
            findings.extend(grants::gains(&Subject::grantee(account), Holder::Operator(&own_groups), &held));
        }
        for subject in others.collect::<BTreeSet<_>>() {
            let naming_it =
                bindings.clone().filter(|binding| rbac::Subject::of_binding(binding).any(|other| other == subject));
            let held = comparer.beyond(&access.granted_by(naming_it), &Held::default());
            findings.extend(grants::gains(&Subject::grantee(subject), Holder::Operator(&own_groups), &held));
        }
        for (object, template) in objects.iter().filter_map(|object| Some((object, pod::template(object)?))) {
            findings.extend(workloads::gained_privileges(&Subject::object(object), &Node::default(), template));
        }
        findings.extend(objects.iter().copied().flat_map(admission::admitted));
        let with_its_roles = Access::new(objects.iter().copied());
        for role in rbac::USER_ROLES {
            let added = comparer.beyond(&with_its_roles.of_user_role(role, None), &bare.of_user_role(role, None));
            let gains = grants::gains(&Subject::UserRole(role), Holder::Role, &added);
            findings.extend(gains.into_iter().filter(|finding| finding.class == Class::Escalation));
        }
        findings.sort();
        all.push(Holdings { name, installed, findings });
    }
    all
}

/// Its folder, and the workloads of its namespace that it shares with another operator.
fn objects_of<'a>(rendered: &'a Rendered, folder: &Folder, installed: Option<&Installed>) -> Vec<&'a Object> {
    let is_here = |object: &&Object| installed.is_some_and(|installed| installed.namespace == object.namespace());
    let shared =
        rendered.in_folder(&Folder::Shared).iter().filter(is_here).filter(|object| pod::template(object).is_some());
    rendered.in_folder(folder).iter().chain(shared).collect()
}
