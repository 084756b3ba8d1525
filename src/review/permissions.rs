//! Permissions gained and lost, by subjects and by the admin, edit and view roles.

use std::collections::{BTreeMap, BTreeSet};

use super::escalation::{self, OwnGroups};
use super::grants::{self, Holder};
use super::role_changes::Comparer;
use super::{Change, Class, Finding, Harm, Side, Subject, workloads};
use crate::k8s::rbac::{self, Access, USER_ROLES};
use crate::k8s::{Identity, Object, pod};
use crate::layout::Folder;
use crate::render;

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let before = Access::new(old.rendered.objects());
    let after = Access::new(new.rendered.objects());
    let mut operators = operator_accounts(old);
    operators.extend(operator_accounts(new));
    let moved = moved_workloads(old, new);
    let former_names = renamed_accounts(&moved, &before, &after);
    let strays = stray_accounts(old);
    let no_groups = OwnGroups::new();
    let mut comparer = Comparer::default();
    let mut told = BTreeSet::new();
    let subjects: BTreeSet<_> = before.subjects().chain(after.subjects()).collect();
    for subject in &subjects - &former_names.values().copied().collect() {
        let former = former_names.get(&subject).copied().unwrap_or(subject);
        let holder = operators.get(&subject).map_or(Holder::User, Holder::Operator);
        let gained = comparer.beyond(&after.direct(subject), &before.effective(former, &[]));
        let lost = comparer.beyond(&before.direct(former), &after.effective(subject, &[]));
        let gains = grants::gains(&Subject::grantee(subject), holder, &gained);
        told.extend(gains.iter().map(|gain| (subject, gain.detail.clone())));
        findings.extend(gains);
        let loser = if strays.contains(&former) { Holder::Operator(&no_groups) } else { holder };
        findings.extend(grants::losses(&Subject::grantee(subject), loser, &lost));
    }
    for (workload, former, now) in moved.into_iter().filter(|(_, _, now)| !former_names.contains_key(now)) {
        let holder = operators.get(&now).map_or(Holder::User, Holder::Operator);
        let gained = comparer.beyond(&after.effective(now, &[]), &before.effective(former, &[]));
        let subject = Subject::RunningAs(workload.identity(), now.into());
        // An account that comes with this change has had its everyday permissions told already.
        let is_news = |gain: &Finding| gain.class == Class::Escalation || !told.contains(&(now, gain.detail.clone()));
        findings.extend(grants::gains(&subject, holder, &gained).into_iter().filter(is_news));
        let is_known = matches!(now, rbac::Subject::Account { namespace, name }
            if name == "default" || new.objects.contains_key(&Identity::new("", "ServiceAccount", namespace, name)));
        if !is_known {
            let finding = Finding::new(Class::Escalation, Subject::object(workload), Change::RunsAs, now.to_string());
            findings.push(finding.because("the directory does not make that account, so its rights are not known"));
        }
    }
    for (subject, former) in former_names {
        let renamed = Finding::new(Class::Renamed, Subject::grantee(former), Change::IsReplaced, subject.to_string());
        findings
            .push(renamed.ranked(Harm::Medium).because("what is bound to the old name elsewhere no longer applies"));
    }
    for role in USER_ROLES {
        let subject = Subject::UserRole(role);
        let had = before.of_user_role(role, None);
        let has = after.of_user_role(role, None);
        findings.extend(grants::gains(&subject, Holder::Role, &comparer.beyond(&has, &had)));
        findings.extend(grants::losses(&subject, Holder::Role, &comparer.beyond(&had, &has)));
    }
}

pub fn lost_by_users(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let mut all = Vec::new();
    review(old, new, &mut all);
    findings.extend(all.into_iter().filter(|finding| finding.class == Class::UserAccessLost));
}

pub fn account_of(object: &Object) -> Option<rbac::Subject<'_>> {
    Some(rbac::Subject::Account { namespace: object.namespace(), name: pod::account_of(object)? })
}

/// The API groups of the operator in each folder. A CRD that two operators ship is in the shared folder.
pub fn own_groups<'a>(side: &Side<'a>) -> impl Fn(&Folder) -> OwnGroups<'a> + use<'a> {
    let rendered = side.rendered;
    let defined_in = move |folder: &Folder| rendered.in_folder(folder).iter().filter_map(escalation::defined_group);
    let shared: OwnGroups = defined_in(&Folder::Shared).collect();
    move |folder| defined_in(folder).chain(shared.iter().copied()).collect()
}

/// The accounts that operators come with or run as. Every other subject is a user of theirs.
fn operator_accounts<'a>(side: &Side<'a>) -> BTreeMap<rbac::Subject<'a>, OwnGroups<'a>> {
    let groups_in = own_groups(side);
    let mut accounts: BTreeMap<_, OwnGroups> = BTreeMap::new();
    for (folder, objects) in side.rendered.folders.iter().filter(|(folder, _)| !folder.is_users()) {
        let groups = groups_in(folder);
        for account in objects.iter().filter_map(account_of) {
            accounts.entry(account).or_default().extend(&groups);
        }
    }
    accounts
}

/// Bundles bind their own account in the namespace that their authors had in mind. Nobody is behind such a subject,
/// unless something else in the directory makes or binds it too.
fn stray_accounts<'a>(side: &Side<'a>) -> BTreeSet<rbac::Subject<'a>> {
    let of_operators = side.rendered.folders.iter().filter(|(folder, _)| !folder.is_users());
    let all_names = account_names(of_operators.flat_map(|(_, objects)| objects));
    let mut strays = BTreeSet::new();
    let mut meant: BTreeSet<_> = side.rendered.objects().filter_map(account_of).collect();
    for (folder, objects) in &side.rendered.folders {
        let own_names = account_names(objects.iter());
        let names = if *folder == Folder::Shared { &all_names } else { &own_names };
        for binding in objects {
            let is_shipped = !folder.is_users() && !render::is_generated(binding);
            for subject in rbac::Subject::of_binding(binding) {
                let has_own_name = matches!(subject, rbac::Subject::Account { name, .. } if names.contains(name));
                if is_shipped && has_own_name { &mut strays } else { &mut meant }.insert(subject);
            }
        }
    }
    &strays - &meant
}

fn account_names<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<&'a str> {
    objects.filter_map(pod::account_of).collect()
}

/// A workload that runs as another account than before, with the old account and the new.
type Moved<'a> = (&'a Object, rbac::Subject<'a>, rbac::Subject<'a>);

fn moved_workloads<'a>(old: &Side<'a>, new: &Side<'a>) -> Vec<Moved<'a>> {
    let pairs = workloads::pairs(old, new).into_iter();
    let accounts = pairs.filter_map(|pair| Some((pair.new?, account_of(pair.old?)?, account_of(pair.new?)?)));
    accounts.filter(|(_, former, now)| former != now).collect()
}

/// Where a workload moves to a new account and the old one goes, the former name of the new one.
fn renamed_accounts<'a>(
    moved: &[Moved<'a>],
    before: &Access,
    after: &Access,
) -> BTreeMap<rbac::Subject<'a>, rbac::Subject<'a>> {
    let is_only_in = |account: rbac::Subject, own: &Access, other: &Access| {
        !own.bindings_of(account).is_empty() && other.bindings_of(account).is_empty()
    };
    let accounts = moved.iter().map(|(_, former, now)| (*now, *former));
    // Every pod that names no account runs as `default`, so rights that move there reach more than the operator.
    let is_default = |account: rbac::Subject| matches!(account, rbac::Subject::Account { name: "default", .. });
    accounts
        .filter(|(now, former)| {
            !is_default(*now) && is_only_in(*now, after, before) && is_only_in(*former, before, after)
        })
        .collect()
}
