//! Objects that hold data, and that a sync would delete once they leave the directory.

use foldhash::{HashMap, HashSet};

use super::Write;
use crate::bundle;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Identity, Object, schema};
use crate::layout::Folder;
use crate::render::{self, RoleApi};

const CERT_MANAGER: &str = "cert-manager.io";
const OLM_GROUPS: [&str; 2] = ["operators.coreos.com", "olm.operatorframework.io"];

/// Refuses each that the user has not named, and returns all of them.
pub fn guard(write: &Write, found: &mut Diagnostics) -> HashSet<Identity> {
    let staying: HashSet<Identity> = write.new.objects().map(Object::identity).collect();
    let leaving: Vec<_> = write.old.placed().filter(|(_, object)| !staying.contains(&object.identity())).collect();
    let mut at_stake = HashSet::default();
    if leaving.is_empty() {
        return at_stake;
    }
    let stakes = Stakes::new(write);
    let allowed: HashSet<String> = write.allowed_removals.iter().map(|name| name.to_lowercase()).collect();
    for (folder, object) in leaving.into_iter().filter(|(_, object)| render::is_pruned(object, &write.config.sync)) {
        let Some(loss) = stakes.of(folder, object) else { continue };
        at_stake.insert(object.identity());
        let name = removal_name(object);
        if allowed.contains(&name.to_lowercase()) {
            continue;
        }
        let message =
            format!("{} would leave the directory, and a sync that prunes deletes it{loss}", object.identity());
        let way_back = match folder.operator_name() {
            Some(_) => "to keep it, add it to the input",
            None => "put it back in the input, or pass the --resources that had it",
        };
        let help = format!("{way_back}; pass `--allow-removal {name}` if you mean that");
        found.push_about(folder.operator_name(), Id::ObjectRemoved.at(write.place.clone(), message, help));
    }
    at_stake
}

/// As `--allow-removal` spells it.
fn removal_name(object: &Object) -> String {
    let parts = [object.kind(), object.namespace(), object.name()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

struct Stakes<'a> {
    /// The API groups that the directory's CRDs and operators serve, before the write or after it.
    rendered_groups: HashSet<&'a str>,
    /// Each issuer that a Certificate of the new render names, with one such Certificate.
    issuers: HashMap<Identity, &'a Object>,
    /// The namespace and stem of each Secret of the new render whose name ends in kustomize's hash.
    hashed_secrets: HashSet<(&'a str, &'a str)>,
}

impl<'a> Stakes<'a> {
    fn new(write: &Write<'a>) -> Self {
        let group_served_by = |object: &'a Object| {
            let defines = object.is_crd() || object.is("apiregistration.k8s.io", "APIService");
            if defines { object.spec()["group"].text() } else { RoleApi::of(object).map(|api| api.group) }
        };
        let groups = write.old.objects().chain(write.new.objects()).filter_map(group_served_by);
        let certificates = write.new.objects().filter(|object| object.is(CERT_MANAGER, "Certificate"));
        Self {
            rendered_groups: groups.filter(|group| !schema::is_builtin_group(group)).collect(),
            issuers: certificates.map(|certificate| (issuer_of(certificate), certificate)).collect(),
            hashed_secrets: write.new.objects().filter_map(hashed_secret).collect(),
        }
    }

    /// What is lost with this object, as the end of a sentence.
    fn of(&self, folder: &Folder, object: &Object) -> Option<String> {
        if let Some(certificate) = self.issuers.get(&object.identity()) {
            return Some(format!(", though {} still needs it", certificate.identity()));
        }
        let is_ours = !folder.is_users() && render::is_generated(object);
        let loss = match (object.group(), object.kind()) {
            ("", "Namespace") => " with everything in it",
            _ if object.is_crd() => " with all objects of its kind",
            _ if is_ours => return None,
            ("", "Secret") if hashed_secret(object).is_some_and(|stem| self.hashed_secrets.contains(&stem)) => {
                return None;
            }
            ("", "Secret" | "PersistentVolume" | "PersistentVolumeClaim") | ("apps", "StatefulSet") => " with its data",
            (group, _) if OLM_GROUPS.contains(&group) => return None,
            // A monitor or a console link that a bundle ships is part of the install, and OLM would remove it too.
            (_, kind) if !folder.is_users() && bundle::olm_installs(kind) => return None,
            (group, _) if self.rendered_groups.contains(group) => " with whatever its operator keeps for it",
            _ => return None,
        };
        Some(loss.into())
    }
}

fn issuer_of(certificate: &Object) -> Identity {
    let issuer = &certificate.spec()["issuerRef"];
    let kind = issuer["kind"].text().filter(|kind| !kind.is_empty()).unwrap_or("Issuer");
    let group = issuer["group"].text().filter(|group| !group.is_empty()).unwrap_or(CERT_MANAGER);
    let namespace = if kind.contains("Cluster") { "" } else { certificate.namespace() };
    Identity::new(group, kind, namespace, issuer["name"].str())
}

/// kustomize ends a generated name in ten of these characters, which follow the content.
fn hashed_secret(object: &Object) -> Option<(&str, &str)> {
    let (stem, hash) = object.name().rsplit_once('-').filter(|_| object.is("", "Secret"))?;
    let is_hash = hash.len() == 10 && hash.chars().all(|letter| "2456789bcdfghkmt".contains(letter));
    is_hash.then_some((object.namespace(), stem))
}
