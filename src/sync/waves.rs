//! Argo CD's waves. Operators stay together, and what needs a running operator comes in one late wave.
//!
//! A wave waits for the one before it to be healthy, so nothing that an operator needs in order to start may be late.

use foldhash::{HashMap, HashSet};

use super::needs::Needs;
use super::part::{CERT_MANAGER, Part, is_custom};
use crate::config::{Certificates, Config};
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Object, SYNC_OPTIONS, SYNC_WAVE, admission, pod, rbac, references};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::resolve::Resolved;

const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource";

pub fn assign(
    config: &Config,
    operators: &[Resolved],
    needs: &Needs,
    rendered: &mut Rendered,
    found: &mut Diagnostics,
) {
    let mut waves = of_folders(config, operators, needs);
    warn_of_late_shared_objects(operators, &waves, rendered, found);
    let start = Start::new(config, rendered);
    let cert_manager = operators.iter().find(|resolved| resolved.bundle.is_cert_manager());
    let of_issuers = cert_manager.map(|resolved| give_head_start(resolved, &start, rendered, &mut waves));
    let (mut earliest, mut latest) = (0, 0);
    for (folder, objects) in &mut rendered.folders {
        let is_main = |object: &&mut Object| matches!(Part::of(folder, object, config.platform), Part::Main(_));
        for object in objects.iter_mut().filter(is_main) {
            if let Some(wave) = waves.get(folder) {
                set_unless_stated(object, *wave);
            }
            earliest = earliest.min(of(object));
            latest = latest.max(of(object));
        }
    }
    let late = latest.saturating_add(1);
    for (folder, objects) in &mut rendered.folders {
        for object in objects.iter_mut().filter(|object| !object.is_encrypted()) {
            let early = of_issuers.filter(|_| object.group() == CERT_MANAGER).unwrap_or(earliest);
            match Part::of(folder, object, config.platform) {
                Part::BaseExtras if object.group() == CERT_MANAGER => {}
                Part::BaseExtras | Part::Extras(_) => set_unless_stated(object, late),
                Part::Resources | Part::Group(_) if is_hook(object) => {}
                Part::Resources | Part::Group(_) if !start.may_need(object) => set_unless_stated(object, late),
                Part::Resources | Part::Group(_) if early != 0 => set_unless_stated(object, early),
                Part::Base | Part::Main(_) | Part::Resources | Part::Group(_) => {}
            }
            if is_custom(object) {
                skip_dry_run(object);
            }
        }
    }
}

/// The wave that Argo CD puts an object in.
pub fn of(object: &Object) -> i64 {
    object.annotations()[SYNC_WAVE].spelling().map_or(0, number)
}

fn number(wave: &str) -> i64 {
    wave.parse().unwrap_or(0)
}

fn set_unless_stated(object: &mut Object, wave: i64) {
    if object.annotations().get(SYNC_WAVE).is_none() {
        object.annotate(SYNC_WAVE, &wave.to_string());
    }
}

/// A hook's wave orders it among other hooks.
fn is_hook(object: &Object) -> bool {
    ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|key| object.annotations().get(key).is_some())
}

/// Otherwise one kind that the cluster lacks fails the whole sync before it starts.
fn skip_dry_run(object: &mut Object) {
    if !object.options(SYNC_OPTIONS).any(|option| option.starts_with(SKIP_DRY_RUN)) {
        let ours = format!("{SKIP_DRY_RUN}=true");
        let options = object.options(SYNC_OPTIONS).chain([ours.as_str()]).collect::<Vec<_>>().join(",");
        object.annotate(SYNC_OPTIONS, &options);
    }
}

/// The wave of each operator and catalog server that has one.
fn of_folders(config: &Config, operators: &[Resolved], needs: &Needs) -> HashMap<Folder, i64> {
    let stated = |resolved: &Resolved| resolved.operator.settings.sync_wave.as_deref().map(number);
    let mut waves: Vec<Option<i64>> = operators.iter().map(stated).collect();
    // The earliest go first, so that each operator is brought forward once at most.
    let mut pending: Vec<usize> = (0..operators.len()).collect();
    pending.sort_by_key(|position| std::cmp::Reverse(waves[*position].unwrap_or(0)));
    while let Some(dependent) = pending.pop() {
        let wave = waves[dependent].unwrap_or(0);
        for needed in needs.of(dependent) {
            // A Deployment that lacks its dependency fails in the end. A Certificate would be waited for for ever.
            let may_move = stated(&operators[needed]).is_none() || operators[needed].bundle.is_cert_manager();
            if may_move && waves[needed].unwrap_or(0) > wave {
                waves[needed] = Some(wave);
                pending.push(needed);
            }
        }
    }
    let folders = operators.iter().map(|resolved| Folder::operator(&resolved.operator.name));
    let of_servers = config.servers.iter().map(|server| {
        let wave = server.source.annotations()[SYNC_WAVE].text().map(number);
        (Folder::CatalogServer(server.source.name().into()), wave)
    });
    folders.zip(waves).chain(of_servers).filter_map(|(folder, wave)| Some((folder, wave?))).collect()
}

/// Moves cert-manager one wave ahead if sharing one could hang, and returns the wave for the input's issuers.
///
/// Within a wave, Argo CD applies webhook configurations and custom kinds by name. If cert-manager's webhook, which has
/// no pod yet, comes between a Certificate and its Issuer, it refuses the Issuer. The sync then waits for that Certificate
/// before it reports the failure, and so is never tried again.
fn give_head_start(
    cert_manager: &Resolved,
    start: &Start,
    rendered: &Rendered,
    waves: &mut HashMap<Folder, i64>,
) -> i64 {
    let own = Folder::operator(&cert_manager.operator.name);
    let wave_of = |folder: &Folder| waves.get(folder).copied().unwrap_or(0);
    let wave = wave_of(&own);
    let may_be_stranded = |(folder, object): (&Folder, &Object)| {
        object.is(CERT_MANAGER, "Certificate")
            && *folder != own
            && !folder.is_users()
            && wave_of(folder) == wave
            && (start.takes_certificates || object.name() < object.spec()["issuerRef"]["name"].str())
    };
    let has_webhook = rendered.in_folder(&own).iter().flat_map(admission::webhooks).any(admission::fails_closed);
    // An encrypted object stays in wave 0, and it may be the pull secret of cert-manager.
    let is_held = |object: &Object| object.is_encrypted() && object.namespace() == cert_manager.operator.namespace;
    if has_webhook && rendered.placed().any(may_be_stranded) && !rendered.objects().any(is_held) {
        waves.insert(own, wave.saturating_sub(1));
    }
    wave
}

/// What is shared takes nobody's wave, so it is in wave 0, and Argo CD may wait for ever on a pod that needs it.
fn warn_of_late_shared_objects(
    operators: &[Resolved],
    waves: &HashMap<Folder, i64>,
    rendered: &Rendered,
    found: &mut Diagnostics,
) {
    let shared = rendered.in_folder(&Folder::Shared).iter();
    let in_wave_zero: HashSet<_> =
        shared.filter(|object| object.annotations().get(SYNC_WAVE).is_none()).map(Object::identity).collect();
    for Resolved { operator, .. } in operators {
        let Some(wave) = waves.get(&Folder::operator(&operator.name)).filter(|wave| **wave < 0) else { continue };
        let mut made = rendered.made_by.get(&operator.name).into_iter().flatten();
        if let Some(late) = made.find(|identity| in_wave_zero.contains(*identity)) {
            let message = format!("{} syncs in wave {wave}, before {late}, which it shares", operator.name);
            let help = "move the operator to wave 0 or later, or patch the same wave onto every copy of what is shared";
            found.about(&operator.name, |found| found.add(Id::IgnoredSetting, operator.place.clone(), message, help));
        }
    }
}

/// What the operators of a set may need of its input in order to start.
struct Start {
    /// The claims that their pods mount, by namespace and name.
    claims: HashSet<(String, String)>,
    /// Whether a certificate of theirs may come from an Issuer or a Certificate of the input.
    takes_certificates: bool,
    /// Whether the input is what installs cert-manager.
    installs_cert_manager: bool,
}

impl Start {
    fn new(config: &Config, rendered: &Rendered) -> Self {
        let mut claims = HashSet::default();
        let mut secrets = HashSet::default();
        let ours = rendered.folders.iter().filter(|(folder, _)| !folder.is_users()).flat_map(|(_, objects)| objects);
        for (namespace, template) in ours.filter_map(|object| Some((object.namespace(), pod::template(object)?))) {
            let volumes = template["spec"]["volumes"].items().iter();
            let mounted = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].text());
            claims.extend(mounted.map(|claim| (namespace.to_owned(), claim.to_owned())));
            secrets.extend(references::required_secrets(template).map(|secret| (namespace, secret)));
        }
        let input = rendered.in_folder(&Folder::Resources);
        let makes_their_secret = |object: &Object| {
            object.is(CERT_MANAGER, "Certificate")
                && secrets.contains(&(object.namespace(), object.spec()["secretName"].str()))
        };
        let own_settings = config.operators.iter().filter_map(|operator| operator.settings.certificates.as_ref());
        let names_issuer = |certificates: &Certificates| matches!(certificates, Certificates::CertManager(Some(_)));
        Self {
            takes_certificates: own_settings.chain([&config.certificates]).any(names_issuer)
                || input.iter().any(makes_their_secret),
            installs_cert_manager: input.iter().any(|object| object.name() == "certificates.cert-manager.io"),
            claims,
        }
    }

    fn may_need(&self, object: &Object) -> bool {
        match (object.group(), object.kind()) {
            ("", "PersistentVolumeClaim") => self.claims.contains(&(object.namespace().into(), object.name().into())),
            ("", "PersistentVolume") | ("storage.k8s.io", "StorageClass") => !self.claims.is_empty(),
            (CERT_MANAGER, _) => self.takes_certificates,
            ("", "Secret" | "ConfigMap" | "ServiceAccount")
            | ("apiextensions.k8s.io", "CustomResourceDefinition")
            | ("scheduling.k8s.io", "PriorityClass")
            | ("networking.k8s.io", "NetworkPolicy")
            | ("node.k8s.io", "RuntimeClass")
            | ("security.openshift.io", "SecurityContextConstraints")
            | ("config.openshift.io", "ImageDigestMirrorSet" | "ImageTagMirrorSet")
            | ("operator.openshift.io", "ImageContentSourcePolicy")
            // What the cluster's OLM installs may be cert-manager, or a dependency.
            | (rbac::GROUP | "operators.coreos.com" | "olm.operatorframework.io", _) => true,
            _ => self.installs_cert_manager && !is_custom(object),
        }
    }
}
