//! Renders a bundle for each choice of values that changes its objects, and says which values lead to which render.

use std::collections::{BTreeMap, BTreeSet};

use super::holes;
use crate::bundle::{Csv, InstallMode};
use crate::config::spec::IssuerRef;
use crate::config::{Certificates, Config, Located, Watch};
use crate::diagnostic::{Diagnostic, Diagnostics, Place, Severity};
use crate::install::{Install, NameLog};
use crate::k8s::{Identity, Object};
use crate::parallel;
use crate::render::{Rendered, Reuse};
use crate::resolve::Resolved;

/// Some of the cases, as a bit for each.
pub type Set = u32;

/// All that happens to one install on its way to a directory, refusals included.
pub type Renderer<'a> = &'a (dyn Fn(&Resolved, &Install, &Reuse, &mut Diagnostics) -> Rendered + Sync);

/// The keys under which the `settings` helper says what a release has chosen.
const AXES: [&str; 3] = ["watch", "certificates", "userRoles"];

/// A word for each of [`AXES`].
type Choice = [&'static str; 3];

pub struct Case {
    choice: Choice,
    /// Empty if it is refused.
    pub objects: BTreeMap<Identity, Object>,
    pub watched: Vec<String>,
    pub refusal: Option<Diagnostic>,
}

pub struct Cases {
    /// What the cases have in common.
    pub install: Install,
    pub names: NameLog,
    pub all: Vec<Case>,
}

impl Cases {
    /// Reports what the first usable case does. The chart itself refuses the others, unless none is usable.
    pub fn render(
        config: &Config,
        mut resolved: Resolved,
        renderer: Renderer,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let watches = watches(&resolved.bundle.csv);
        if resolved.bundle.csv.install_modes.first() == Some(&InstallMode::Single) {
            resolved.watch.watch = Watch::of([holes::WATCHED[0]], holes::NAMESPACE);
        } else if let Some((_, watch)) = watches.first() {
            resolved.watch.watch = watch.clone();
        }
        let names = NameLog::default();
        let mut install = Install::new(config, &resolved, found)?;
        install.create_namespace = false;
        install.name_log = Some(names.clone());
        install.operator.settings.access.apis = vec![Located::new(holes::api(), Place::default())];

        let providers = providers(&install);
        let mut wanted = Vec::new();
        for (watch_word, watch) in &watches {
            wanted.extend(providers.iter().map(|(provider_word, provider)| {
                let install = Install { watch: watch.clone(), certificates: provider.clone(), ..install.clone() };
                ([*watch_word, *provider_word, "aggregated"], install)
            }));
        }
        let reuse = Reuse::of_templates();
        let render = |choice: Choice, install: &Install| {
            let mut found = Diagnostics::default();
            let rendered = renderer(&resolved, install, &reuse, &mut found);
            (Case::new(choice, install, &rendered, &mut found), found)
        };
        let mut results = parallel::map(&wanted, |(choice, install)| render(*choice, install));
        let Some(usable) = results.iter().position(|(case, _)| case.refusal.is_none()) else {
            found.append(results.swap_remove(0).1);
            return None;
        };
        found.append(std::mem::take(&mut results[usable].1));
        // This touches only roles for users, which the other two choices leave alone. One render shows all that it does.
        let ([watch, provider, _], usable) = wanted.swap_remove(usable);
        results.push(render([watch, provider, "separate"], &Install { aggregate: false, ..usable }));
        Some(Self { install, names, all: results.into_iter().map(|(case, _)| case).collect() })
    }

    pub fn each(&self) -> impl Iterator<Item = (Set, &Case)> + Clone {
        self.all.iter().enumerate().map(|(position, case)| (1 << position, case))
    }

    /// The test for the cases `wanted`, unless those are all that a release can have.
    pub fn unless_always(&self, wanted: Set) -> Option<String> {
        let usable = self.each().filter(|(_, case)| case.refusal.is_none()).map(|(bit, _)| bit).sum();
        (wanted != usable).then(|| self.condition(wanted, usable))
    }

    /// The simplest test of `$settings` that holds for the cases `wanted`, and for no other of those in `among`.
    pub fn condition(&self, wanted: Set, among: Set) -> String {
        const SIMPLEST_FIRST: [&[usize]; 4] = [&[0], &[1], &[2], &[0, 1]];
        let words = |set: Set, axes: &[usize]| -> BTreeSet<Vec<&str>> {
            let cases = self.each().filter(|(bit, _)| set & bit != 0);
            cases.map(|(_, case)| axes.iter().map(|axis| case.choice[*axis]).collect()).collect()
        };
        let tells_apart = |axes: &&[usize]| words(wanted, axes).is_disjoint(&words(among & !wanted, axes));
        let axes = SIMPLEST_FIRST.into_iter().find(tells_apart).unwrap_or(&[0, 1, 2]);
        let choices = words(wanted, axes);
        if let [axis] = axes {
            let quoted: Vec<String> = choices.iter().flatten().map(|word| holes::literal(word)).collect();
            return format!("eq $settings.{} {}", AXES[*axis], quoted.join(" "));
        }
        let all_of = |choice: &Vec<&str>| {
            let tests =
                axes.iter().zip(choice).map(|(axis, word)| format!("(eq $settings.{} \"{word}\")", AXES[*axis]));
            format!("(and {})", tests.collect::<Vec<_>>().join(" "))
        };
        format!("or {}", choices.iter().map(all_of).collect::<Vec<_>>().join(" "))
    }
}

impl Case {
    fn new(choice: Choice, install: &Install, rendered: &Rendered, found: &mut Diagnostics) -> Self {
        let refusal = found.iter_mut().find(|diagnostic| diagnostic.severity == Severity::Error).cloned();
        let objects = rendered.objects().filter(|_| refusal.is_none());
        let objects = objects.map(|object| (object.identity(), object.clone())).collect();
        let watched = install.watched().into_iter().map(String::from).collect();
        Self { choice, objects, watched, refusal }
    }
}

/// Each kind of watch that the bundle supports, the default first. Two markers stand for a list of any length.
fn watches(csv: &Csv) -> Vec<(&'static str, Watch)> {
    use InstallMode::{All, Multi, Own, Single};
    let others = holes::WATCHED.into_iter();
    let kinds = [
        (csv.supports(All), "all", Watch::All),
        (csv.supports(Own), "own", Watch::Own),
        (csv.supports(Single) || csv.supports(Multi), "others", Watch::of(others.clone(), holes::NAMESPACE)),
        (
            csv.supports(Own) && csv.supports(Multi),
            "own-and-others",
            Watch::of(others.chain([holes::NAMESPACE]), holes::NAMESPACE),
        ),
    ];
    kinds.into_iter().filter_map(|(supported, word, watch)| supported.then_some((word, watch))).collect()
}

/// Each way to get certificates, the default first. An operator that serves nothing needs only one.
fn providers(install: &Install) -> Vec<(&'static str, Certificates)> {
    let issuer = IssuerRef { name: holes::ISSUER.into(), kind: None, group: None };
    let mut providers = vec![
        ("own-issuer", Certificates::CertManager(None)),
        ("issuer-ref", Certificates::CertManager(Some(issuer))),
        ("service-ca", Certificates::ServiceCa),
        ("manual", Certificates::Manual { ca_bundle: holes::CA_BUNDLE.into() }),
    ];
    providers.sort_by_key(|(_, provider)| *provider != install.certificates);
    if install.csv().endpoints().next().is_none() {
        providers.truncate(1);
    }
    providers
}
