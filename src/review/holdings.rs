//! What each operator may do as things stand, ranked as a review ranks what is gained.

use std::collections::{BTreeMap, BTreeSet};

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
    let groups_in = permissions::own_groups(&Side::new(rendered));
    let shared = shared_workloads(rendered);
    let access = Access::new(rendered.objects());
    let bare = Access::new([]);
    let mut comparer = Comparer::default();
    let mut all = Vec::new();
    for (name, installed) in &rendered.inventory.folders {
        let installed = installed.as_ref();
        let folder = Folder::operator(name);
        let shared = installed.and_then(|installed| shared.get(installed.namespace.as_str())).into_iter().flatten();
        let objects: Vec<&Object> = rendered.in_folder(&folder).iter().chain(shared.copied()).collect();
        let own_groups = groups_in(&folder);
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

/// By namespace. Each counts for all operators there.
fn shared_workloads(rendered: &Rendered) -> BTreeMap<&str, Vec<&Object>> {
    let mut workloads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for object in rendered.in_folder(&Folder::Shared).iter().filter(|object| pod::template(object).is_some()) {
        workloads.entry(object.namespace()).or_default().push(object);
    }
    workloads
}
