//! What a chart tells people: its values, its README, its notes, and why it refuses a choice.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::json;

use super::cases::Cases;
use super::holes::{self, escaped, literal};
use super::manifests::{CERT_MANAGER, Gate, Manifests};
use super::{file, metadata};
use crate::bundle::{Endpoint, InstallMode};
use crate::config::Certificates;
use crate::diagnostic::{Result, listed};
use crate::install::Install;
use crate::k8s::{Identity, Object};
use crate::report::inert;
use crate::report::markdown::{fill, whole_code};

const UNCONVERT: &str =
    r#"kubectl patch crd NAME --type=merge -p '{"spec":{"conversion":{"strategy":"None","webhook":null}}}'"#;

pub fn all(cases: &Cases, manifests: &Manifests) -> Result<[(String, String); 4]> {
    let install = &cases.install;
    let csv = install.csv();
    let as_code = |texts: Vec<String>| texts.iter().map(|text| whole_code(text)).collect::<Vec<_>>();
    let crds = manifests.gated.get(&Gate::Crds).into_iter().flatten().map(|crd| whole_code(&crd.name));
    let optional =
        manifests.gated.keys().filter_map(|gate| if let Gate::Served(kind) = gate { Some(kind) } else { None });
    let facts = json!({
        "name": install.name(),
        "version": metadata::version(csv),
        "bundle": whole_code(&csv.name),
        "watches": watches(install),
        "watch": default_watch(install),
        "provider": if install.certificates == Certificates::ServiceCa { "service-ca" } else { "cert-manager" },
        "kube": csv.min_kube_version.text().map(whole_code),
        "needs": as_code(needs(install)),
        "secrets": secrets(install).iter().map(|secret| whole_code(secret)).collect::<Vec<_>>(),
        "crds": crds.collect::<Vec<_>>(),
        "converted": converted(cases).into_iter().map(whole_code).collect::<Vec<_>>(),
        "unconvert": UNCONVERT,
        "starts_later": install.bundle.is_cert_manager() && !secrets(install).is_empty(),
        "optional": as_code(optional.cloned().collect()),
    });
    Ok([
        ("values.yaml".into(), fill(include_str!("../../templates/chart/values.yaml.j2"), &facts)?),
        ("README.md".into(), fill(include_str!("../../templates/chart/readme.md.j2"), &facts)?),
        ("templates/NOTES.txt".into(), notes(cases, manifests)),
        ("templates/check-values.yaml".into(), refusals(cases)),
    ])
}

fn default_watch(install: &Install) -> &'static str {
    match install.csv().install_modes.first() {
        Some(InstallMode::All) => "all",
        Some(InstallMode::Own) => "own",
        _ => "[]",
    }
}

/// Each supported value of `watch`, and what it means.
fn watches(install: &Install) -> Vec<[&'static str; 2]> {
    let spelled = |mode: &InstallMode| match mode {
        InstallMode::All => ["all", "Every namespace"],
        InstallMode::Own => ["own", "The release's namespace"],
        InstallMode::Single => ["[OTHER]", "One other namespace"],
        InstallMode::Multi => ["[ONE, ANOTHER]", "Several namespaces"],
    };
    install.csv().install_modes.iter().map(spelled).collect()
}

/// The operators and APIs that OLM would have installed or waited for.
fn needs(install: &Install) -> Vec<String> {
    let native = install.csv().native_apis.iter().map(|api| format!("API {api}"));
    let required =
        install.bundle.requires.iter().filter(|need| !need.is_met_by(&install.bundle.offer) || need.has_cel());
    let ships_certificates = install.bundle.objects.iter().any(|object| object.group() == CERT_MANAGER);
    let cert_manager = (ships_certificates && !install.bundle.is_cert_manager()).then(|| "cert-manager".into());
    required.map(ToString::to_string).chain(native).chain(cert_manager).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The CRDs that have a conversion webhook.
fn converted(cases: &Cases) -> BTreeSet<&str> {
    let crds = cases.all.iter().flat_map(|case| case.objects.values()).filter(|object| object.is_crd());
    crds.filter(|crd| !crd.spec()["conversion"]["webhook"].is_null()).map(Object::name).collect()
}

fn secrets(install: &Install) -> BTreeSet<String> {
    install.csv().endpoints().map(Endpoint::secret).collect()
}

fn described(identities: &BTreeSet<Identity>) -> Vec<String> {
    let fixed = identities.iter().filter(|identity| !identity.name.contains(&holes::api()));
    fixed.map(|identity| format!("{} {}", identity.kind, identity.name)).collect()
}

fn notes(cases: &Cases, manifests: &Manifests) -> String {
    let install = &cases.install;
    let as_text = |text: &str| escaped(&inert(text));
    let bullets =
        |lines: Vec<String>| lines.iter().map(|line| format!("  {}\n", as_text(line))).collect::<Vec<_>>().concat();
    let mut text = format!(
        "{} is installed in {{{{ $.Release.Namespace }}}}, and watches {}.\n",
        as_text(&install.csv().name),
        r#"{{ join ", " $settings.watched | default "all namespaces" }}"#
    );
    if !needs(install).is_empty() {
        _ = write!(text, "\nIt needs these, which this chart does not install:\n{}", bullets(needs(install)));
    }
    if !secrets(install).is_empty() {
        let secrets = bullets(secrets(install).into_iter().collect());
        let words = "Its pods start once you have put their certificates in these Secrets:";
        _ = write!(text, "{{{{- if eq $settings.certificates \"manual\" }}}}\n\n{words}\n{secrets}{{{{- end }}}}\n");
    }
    if !converted(cases).is_empty() {
        let crds = bullets(converted(cases).into_iter().map(String::from).collect());
        let words = "These CRDs outlive the release, and cannot be read without its conversion webhook:";
        _ = write!(text, "\n{words}\n{crds}After an uninstall, run this for each:\n  {UNCONVERT}\n");
    }
    for (gate, identities) in manifests.gated.iter().filter(|(_, identities)| !described(identities).is_empty()) {
        let words = match gate {
            Gate::Crds => "These must come from elsewhere, such as another release:".into(),
            Gate::Shared => "These are left to another release. If there is none, set shared.install=true:".into(),
            Gate::Served(kind) if kind.starts_with(CERT_MANAGER) => {
                "Run helm upgrade now. A pod waits for these, which Helm cannot install together with their CRD:".into()
            }
            Gate::Served(kind) => {
                format!("These are left out. To add them, upgrade once the cluster has {}:", as_text(kind))
            }
        };
        let (mut test, objects) = (gate.test(install), bullets(described(identities)));
        if let Some(only_some) = manifests.presence.get(gate).and_then(|present| cases.unless_always(*present)) {
            test = format!("or ({test}) (not ({only_some}))");
        }
        _ = write!(text, "{{{{- if not ({test}) }}}}\n\n{words}\n{objects}{{{{- end }}}}\n");
    }
    file::settings(install.name(), &text) + &text
}

/// A template that prints nothing. It fails on the choices that `render` refuses and that a schema cannot express.
fn refusals(cases: &Cases) -> String {
    let install = &cases.install;
    let modes: Vec<String> = install.csv().install_modes.iter().map(|mode| literal(mode.name())).collect();
    let supported = literal(&listed(watches(install).iter().map(|[value, _]| value)));
    let chart = install.name();
    let mut text = String::from("{{- /* This prints nothing. It fails on values that cannot work. */}}\n");
    _ = writeln!(text, "{{{{- include \"{chart}.check\" (list $ (list {}) {supported}) }}}}", modes.join(" "));
    let all = cases.each().map(|(bit, _)| bit).sum();
    for (bit, refusal) in cases.each().filter_map(|(bit, case)| Some((bit, case.refusal.as_ref()?))) {
        let message = format!("{}; choose another watch or certificates.provider", holes::in_words(&refusal.message));
        let (test, message) = (cases.condition(bit, all), literal(&message));
        _ = write!(text, "{{{{- if {test} }}}}\n{{{{- fail {message} }}}}\n{{{{- end }}}}\n");
    }
    file::settings(chart, &text) + &text
}
