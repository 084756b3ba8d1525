//! The templates of a chart's objects: when each is installed, how often, and which file it is in.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::cases::{Cases, Set};
use super::file::File;
use super::holes::{self, Holes, literal};
use super::merge::merge;
use crate::diagnostic::{Diagnostics, Id, Result};
use crate::install::Install;
use crate::k8s::{Identity, Object, names, rbac, schema};
use crate::{parallel, render};

/// The subchart that holds large CRDs. Helm stores a chart's own files in the release, and not those of a subchart.
pub const LIBRARY: &str = "crds";
pub const CERT_MANAGER: &str = "cert-manager.io";
const LARGE_CRD_BYTES: usize = 512 << 10;
/// A Secret holds 1 MiB, and Helm encodes the compressed release as base64.
const MAX_COMPRESSED_RELEASE: usize = (1 << 20) * 3 / 4;

const CONFIGURED: &str = "{{- /* It is defined below. _pods.tpl applies config and imagePullSecrets to it. */}}";

/// What decides, beside the cases, whether a release has an object.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Crds,
    /// It has the same name in every release, so only one release in a cluster can own it.
    Shared,
    /// The cluster may lack its kind, given here as `group/version/Kind`, and that must not fail the install.
    Served(String),
}

pub struct Manifests {
    pub files: BTreeMap<String, String>,
    pub has_library: bool,
    /// The objects that each gate can leave out.
    pub gated: BTreeMap<Gate, BTreeSet<Identity>>,
    /// The cases that have any of those.
    pub presence: BTreeMap<Gate, Set>,
}

/// One object, in each form that it takes.
struct Forms<'a> {
    identity: &'a Identity,
    /// The position of the first case that has the form, all cases that do, and the form.
    forms: Vec<(usize, Set, &'a Object)>,
}

impl Manifests {
    pub fn new(cases: &Cases) -> Result<Self> {
        let chart = cases.install.name();
        let holes: Vec<Holes> = cases.all.iter().map(|case| Holes::new(cases, case)).collect();
        let objects = gather(cases);
        let bodies = parallel::map(&objects, |object| object.body(cases, &holes));
        let bodies = bodies.into_iter().collect::<Result<Vec<_>>>()?;
        let of_crds = objects.iter().zip(&bodies).filter(|(object, _)| object.first().is_crd());
        let has_library = of_crds.map(|(_, body)| body.len()).sum::<usize>() > LARGE_CRD_BYTES;

        let mut files: BTreeMap<String, File> = BTreeMap::new();
        let mut gated: BTreeMap<Gate, BTreeSet<Identity>> = BTreeMap::new();
        let mut presence: BTreeMap<Gate, Set> = BTreeMap::new();
        for (object, mut body) in objects.iter().zip(bodies) {
            let stem = object.file_stem();
            let mut path = format!("templates/{stem}.yaml");
            let name = literal(&format!("{chart}.{}.{}", object.identity.kind, object.identity.name));
            if has_library && object.first().is_crd() {
                files.entry(format!("charts/{LIBRARY}/templates/_{stem}.tpl")).or_default().define(chart, &name, &body);
                path = "templates/crds.yaml".into();
                body = format!(
                    "{{{{- include {name} $ }}}}
"
                );
            } else if object.is_configured(&cases.install) {
                files.entry(path.clone()).or_default().define(chart, &name, &body);
                body = format!(
                    "{CONFIGURED}
{{{{ include \"{chart}.configured\" (list $ {name}) }}}}
"
                );
            }
            let gates = object.gates(cases);
            files.entry(path).or_default().add_document(object.blocks(cases, &gates), &body);
            for gate in gates {
                *presence.entry(gate.clone()).or_default() |= object.present();
                gated.entry(gate).or_default().insert(object.identity.clone());
            }
        }
        let files = files.into_iter().map(|(path, file)| (path, file.finish(chart))).collect();
        Ok(Self { files, has_library, gated, presence })
    }

    pub fn check_size(&self, install: &Install, found: &mut Diagnostics) {
        // Manifests shrink to well under a quarter, so only a large chart is worth compressing.
        if self.files.values().map(String::len).sum::<usize>() < 4 * MAX_COMPRESSED_RELEASE {
            return;
        }
        let texts: Vec<&String> = self.files.values().collect();
        let compressed = |text: &&String| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).map_or(0, |bytes| bytes.len())
        };
        if parallel::map(&texts, compressed).iter().sum::<usize>() > MAX_COMPRESSED_RELEASE {
            let message =
                format!("a release of {} is likely too large for the Secret that Helm keeps it in", install.name());
            let help = "apply its CRDs apart from the release, as the chart's README shows, or install it with Argo CD";
            found.add(Id::LargeRelease, install.csv().place.clone(), message, help);
        }
    }
}

fn gather(cases: &Cases) -> Vec<Forms<'_>> {
    let mut all: BTreeMap<&Identity, Vec<(usize, Set, &Object)>> = BTreeMap::new();
    for (position, (bit, case)) in cases.each().enumerate() {
        for (identity, object) in case.objects.iter().filter(|(identity, _)| identity.namespace != holes::WATCHED[1]) {
            let forms = all.entry(identity).or_default();
            match forms.iter_mut().find(|(_, _, form)| form.body == object.body) {
                Some((_, set, _)) => *set |= bit,
                None => forms.push((position, bit, object)),
            }
        }
    }
    all.into_iter().map(|(identity, forms)| Forms { identity, forms }).collect()
}

impl Forms<'_> {
    fn first(&self) -> &Object {
        self.forms[0].2
    }

    fn present(&self) -> Set {
        self.forms.iter().map(|(_, set, _)| set).sum()
    }

    /// A file for each CRD, since they are large, and one for each other kind.
    fn file_stem(&self) -> String {
        let Identity { kind, name, .. } = self.identity;
        let stem = names::slug(&if self.first().is_crd() { format!("crd-{name}") } else { kind.to_string() });
        if stem.is_empty() { "other".into() } else { stem }
    }

    /// Whether `config` and `imagePullSecrets` apply to it.
    fn is_configured(&self, install: &Install) -> bool {
        self.first().is("apps", "Deployment")
            && install.csv().deployments.iter().any(|entry| entry.name == self.identity.name)
    }

    /// A binding that the bundle ships for an account of the release. Nothing refers to its name.
    fn is_fixed_name_for_own_account(&self, cases: &Cases) -> bool {
        let binding = self.first();
        binding.is(rbac::GROUP, "ClusterRoleBinding")
            && !cases.names.has(binding.name())
            && binding.body["subjects"].items().iter().any(|subject| subject["namespace"].str() == holes::NAMESPACE)
    }

    fn body(&self, cases: &Cases, holes: &[Holes]) -> Result<String> {
        let mut texts: Vec<(Set, String)> = Vec::new();
        for (position, set, form) in &self.forms {
            let mut object = (*form).clone();
            if render::is_guarded(&object) {
                object.annotate("helm.sh/resource-policy", "keep");
            }
            if self.is_fixed_name_for_own_account(cases) {
                object.body.make("metadata").set("name", format!("{}{}", form.name(), holes::RELEASE_SUFFIX));
            }
            let text = holes[*position].template(&object)?;
            match texts.iter_mut().find(|(_, other)| *other == text) {
                Some((others, _)) => *others |= set,
                None => texts.push((*set, text)),
            }
        }
        Ok(merge(cases, texts))
    }

    fn gates(&self, cases: &Cases) -> Vec<Gate> {
        let object = self.first();
        if object.is_crd() {
            return vec![Gate::Crds];
        }
        let has_own_name = cases.names.has(object.name()) || self.is_fixed_name_for_own_account(cases);
        // The pod does not start without its certificate, so a missing cert-manager must fail the install. In the chart
        // of cert-manager itself it must not: Helm looks up every kind before it makes any CRD.
        let needs_cert_manager = object.group() == CERT_MANAGER && !cases.install.bundle.is_cert_manager();
        let is_needed = schema::builtin(object.group(), object.kind()).is_some() || needs_cert_manager;
        let served = || Gate::Served(format!("{}/{}", object.api_version(), object.kind()));
        let shared = (object.namespace().is_empty() && !has_own_name).then_some(Gate::Shared);
        shared.into_iter().chain((!is_needed).then(served)).collect()
    }

    /// The conditions and loops that say how often a release has it.
    fn blocks(&self, cases: &Cases, gates: &[Gate]) -> Vec<String> {
        let Identity { namespace, name, .. } = self.identity;
        let mut blocks: Vec<String> = gates.iter().map(|gate| format!("if {}", gate.test(&cases.install))).collect();
        blocks.extend(cases.unless_always(self.present()).map(|test| format!("if {test}")));
        if self.first().is_namespace() {
            // Helm has made this one already, and cannot own it.
            blocks.push(format!("if ne $.Release.Namespace {}", literal(name)));
        }
        if namespace == holes::WATCHED[0] {
            blocks.push("range $namespace := $settings.others".into());
        }
        if name.contains(&holes::api()) {
            blocks.push("range $api := $settings.apis".into());
        }
        blocks
    }
}

impl Gate {
    /// A template's test of whether the release has what is behind this gate.
    pub fn test(&self, install: &Install) -> String {
        match self {
            Self::Crds => "$.Values.crds.install".into(),
            Self::Shared => "$settings.shared".into(),
            Self::Served(kind) => format!("include \"{}.served\" (list $ {})", install.name(), literal(kind)),
        }
    }
}
