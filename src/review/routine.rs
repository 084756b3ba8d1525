//! Permissions that come with being an operator. They are told, and need no review.

use foldhash::{HashMap, HashSet};

use super::own_apis::OwnApis;
use super::{Change, Class, Finding, Grant, Side, Subject, permissions};
use crate::k8s::rbac::{self, Target};
use crate::k8s::{Object, pod, references};
use crate::render;

/// Moves each such gain of an operator's own account to [`Class::Routine`].
pub fn demote(new: &Side, findings: &mut [Finding]) {
    if !findings.iter().any(is_gain) {
        return;
    }
    let apis = OwnApis::by_operator(new);
    let accounts: HashMap<_, _> = new.operators().map(|operator| (operator, accounts(new, operator))).collect();
    for finding in findings.iter_mut().filter(|finding| is_gain(finding)) {
        let excuse = || {
            let (Subject::Grantee(account) | Subject::RunningAs(_, account)) = &finding.subject else { return None };
            let operator = finding.operator.as_deref()?;
            let certificates = accounts.get(operator)?.get(&account.borrowed())?;
            let grant = finding.permission.as_ref()?;
            if is_for_serving(grant, certificates) {
                return Some("it serves a webhook or an API");
            }
            everyday(grant, apis.get(operator)?).filter(|_| finding.class == Class::PermissionAdded)
        };
        if let Some(why) = excuse() {
            *finding = finding.clone().routine(why);
        }
    }
}

fn is_gain(finding: &Finding) -> bool {
    finding.change == Change::Gains && matches!(finding.class, Class::Escalation | Class::PermissionAdded)
}

/// Secrets by namespace and name.
type Certificates<'a> = HashSet<(&'a str, &'a str)>;

/// An operator's accounts, each with the serving certificates that we have mounted in its pods.
fn accounts<'a>(side: &Side<'a>, operator: &str) -> HashMap<rbac::Subject<'a>, Certificates<'a>> {
    let is_our_service = |object: &&Object| object.is("", "Service") && render::is_generated(object);
    let services: HashSet<&str> = side.objects_of(operator).filter(is_our_service).map(Object::name).collect();
    let is_certificate = |secret: &&str| secret.strip_suffix("-cert").is_some_and(|service| services.contains(service));
    let mut accounts: HashMap<_, Certificates> = HashMap::default();
    for object in side.objects_of(operator) {
        let Some(account) = permissions::account_of(object) else { continue };
        let mounted = pod::template(object).into_iter().flat_map(references::required_secrets).filter(is_certificate);
        accounts.entry(account).or_default().extend(mounted.map(|secret| (object.namespace(), secret)));
    }
    accounts
}

/// Whether it is part of what `render` grants with these certificates: reading them, and delegated auth.
fn is_for_serving(grant: &Grant, certificates: &Certificates) -> bool {
    let Target::Resource { group, resource, name } = Target::parse(&grant.target) else { return false };
    let is_granted = match (group, resource, name) {
        ("", "secrets", Some(name)) => {
            grant.verbs == ["get"] && grant.namespaces.iter().all(|namespace| certificates.contains(&(namespace, name)))
        }
        ("", "configmaps", Some("extension-apiserver-authentication")) => grant.only_reads(),
        ("authentication.k8s.io", "tokenreviews", _) | ("authorization.k8s.io", "subjectaccessreviews", _) => {
            grant.verbs == ["create"]
        }
        _ => false,
    };
    is_granted && !certificates.is_empty()
}

/// Why any operator may have this, if that is so.
fn everyday(grant: &Grant, own: &OwnApis) -> Option<&'static str> {
    let (group, resource) = grant.api.as_ref()?;
    let is_own = match (group.as_str(), resource.as_str()) {
        ("" | "events.k8s.io", "events") | ("coordination.k8s.io", "leases") => {
            return Some("every operator records events and holds a lease");
        }
        // A bare `*` also covers what the operator does not ship.
        (group, "*/status" | "*/finalizers") => own.fills(group),
        (group, resource) => own.has(group, resource),
    };
    is_own.then_some("it ships that API")
}
