//! A bundle as a Helm chart: the renderer's output, with holes for what only a release knows.
//!
//! The bundle is rendered once for each choice that changes its objects (`cases`), with markers for names (`holes`). The
//! copies of each object are then merged into one template (`merge`). No generator is repeated here, and only what
//! `config` does to a pod is written again, as template logic.

mod cases;
mod file;
mod holes;
mod manifests;
mod merge;
mod metadata;
mod pages;
mod schema;

use std::collections::BTreeMap;

pub use holes::NAMESPACE;

use crate::config::Config;
use crate::diagnostic::Diagnostics;
use crate::output::ChartFiles;
use crate::resolve::Resolved;
use cases::{Cases, Renderer};
use manifests::Manifests;

const HELPERS: [(&str, &str); 2] = [
    ("templates/_helpers.tpl", include_str!("../../templates/chart/helpers.tpl")),
    ("templates/_pods.tpl", include_str!("../../templates/chart/pods.tpl")),
];

/// `resolved` is to be installed in [`NAMESPACE`].
pub fn make(config: &Config, resolved: Resolved, renderer: Renderer, found: &mut Diagnostics) -> Option<ChartFiles> {
    let cases = Cases::render(config, resolved, renderer, found)?;
    let name = cases.install.name();
    let manifests = found.take(Manifests::new(&cases))?;
    manifests.check_size(&cases.install, found);
    let mut files = BTreeMap::from([
        ("Chart.yaml".into(), metadata::chart(&cases.install, manifests.has_library)),
        ("values.schema.json".into(), schema::values(cases.install.csv())),
    ]);
    if manifests.has_library {
        files.insert(format!("charts/{}/Chart.yaml", manifests::LIBRARY), metadata::library(&cases.install));
    }
    files.extend(HELPERS.map(|(path, text)| (path.into(), text.replace("CHART.", &format!("{name}.")))));
    files.extend(found.take(pages::all(&cases, &manifests))?);
    files.extend(manifests.files);
    Some(ChartFiles::new(name, files))
}

/// Takes the markers out of what was reported, where they would only puzzle.
pub fn unmark(found: &mut Diagnostics) {
    for diagnostic in found.iter_mut() {
        diagnostic.message = holes::in_words(&diagnostic.message);
        diagnostic.help = holes::in_words(&diagnostic.help);
    }
}
