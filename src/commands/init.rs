//! `init`: a config that renders a given bundle at once.

use std::path::{Path, PathBuf};

use super::catalog::open;
use super::outcome::Outcome;
use crate::bundle::{Bundle, InstallMode};
use crate::cli::Init;
use crate::config::Location;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::names;
use crate::output;
use crate::pipeline::name_for;
use crate::resolve::{Fetch, Origin};
use crate::source::{disk, input};
use crate::yaml::{self, Node, map};

pub fn run(arguments: &Init) -> Outcome {
    let file = &arguments.output;
    if let Err(error) = refuse_existing(file) {
        return error.into();
    }
    if let Some(namespace) = arguments.namespace.as_ref().filter(|namespace| !names::is_label(namespace)) {
        return Outcome::usage(format!("`{namespace}` is not a valid namespace"), names::LABEL_RULE);
    }
    Outcome::of(|found| {
        let text = match arguments.source.as_ref().or(arguments.bundle.as_ref()) {
            Some(source) => for_bundle(source, arguments, found)?,
            None => starter(
                &set_name(&arguments.output, "my-operator"),
                "my-operator",
                "bundles/my-operator",
                arguments.namespace.as_deref().unwrap_or("my-operator"),
                "all",
            ),
        };
        if input::is_stdin(file) {
            return Some(Outcome::printing(text));
        }
        found.take(output::replace_file(file, Some(&text)))?;
        Some(Outcome::noting(format!("Wrote {0}; look it over, then run `olmrender render {0}`", file.display())))
    })
}

pub fn refuse_existing(file: &Path) -> Result<()> {
    if input::is_stdin(file) || file.symlink_metadata().is_err() {
        return Ok(());
    }
    let message = format!("{} exists already", file.display());
    Err(Id::FileInTheWay.at(Place::file(file.display()), message, "name another file with -o, or print with `-o -`"))
}

fn for_bundle(source: &str, arguments: &Init, found: &mut Diagnostics) -> Option<String> {
    let (session, location) = found.take(open(source, &arguments.network))?;
    // Warnings about the bundle are for `render` to give.
    let mut reported = Diagnostics::default();
    let Some(fetched) = session.bundle(&Origin::Direct(location.clone()), &mut reported) else {
        found.append(reported);
        return None;
    };
    let bundle = &*fetched.bundle;
    let name = name_for(&fetched.bundle.offer.package);
    let template = &bundle.csv.namespace_template()["metadata"];
    let suggestions = [&template["name"], &bundle.csv.annotations["operatorframework.io/suggested-namespace"]];
    let suggested = suggestions.into_iter().map(Node::str).find(|text| names::is_label(text));
    let namespace = arguments.namespace.as_deref().or(suggested).unwrap_or(&name);
    let source = match &location {
        Location::Path(path) => seen_from(&arguments.output, path),
        Location::Layout(path) => format!("oci-layout:{}", seen_from(&arguments.output, path)),
        Location::Image(_) => source.into(),
    };
    Some(
        starter(&set_name(&arguments.output, &name), &name, &source, namespace, watch(bundle, namespace))
            + &namespace_from(template, namespace),
    )
}

/// The Namespace that OpenShift's console would have made, if it has more than a name.
fn namespace_from(template: &Node, name: &str) -> String {
    let mut metadata = template.clone();
    metadata.retain(|key, value| matches!(key, "labels" | "annotations") && value.is_map() && !value.is_empty());
    if metadata.is_empty() {
        return String::new();
    }
    for value in metadata.children_mut().flat_map(Node::children_mut) {
        *value = value.spelling().unwrap_or_default().into();
    }
    metadata.set("name", name);
    let mut text = "---\n# The bundle suggests this for its namespace.\n".to_owned();
    yaml::write(&map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => metadata }, &mut text);
    text
}

fn watch(bundle: &Bundle, namespace: &str) -> &'static str {
    let other = if namespace == "default" { "[team-a]" } else { "[default]" };
    let spellings = [
        (InstallMode::All, "all"),
        (InstallMode::Own, "own"),
        (InstallMode::Single, other),
        (InstallMode::Multi, "[team-a, team-b]"),
    ];
    spellings.into_iter().find(|(mode, _)| bundle.csv.supports(*mode)).map_or("all", |(_, spelling)| spelling)
}

/// `path` as the config must spell it: relative to its own folder, unless it was given in full.
pub fn seen_from(config: &Path, path: &Path) -> String {
    let folder = config.parent().filter(|folder| path.is_relative() && !folder.as_os_str().is_empty());
    let Some(folder) = folder.map(disk::canonical) else { return path.to_string_lossy().into() };
    let target = disk::canonical(path);
    let shared = folder.components().zip(target.components()).take_while(|(a, b)| a == b).count();
    let up: PathBuf = folder.components().skip(shared).map(|_| "..").collect();
    disk::relative(&Path::new(".").join(up).join(target.components().skip(shared).collect::<PathBuf>()), Path::new("."))
}

/// Two configs side by side must not have one name, or each would take the other's directory for its own.
pub fn set_name(file: &Path, operator: &str) -> String {
    let stem = names::slug(&file.file_stem().unwrap_or_default().to_string_lossy());
    if stem.is_empty() || stem == "olmrender" { operator.into() } else { stem }
}

fn starter(set: &str, name: &str, bundle: &str, namespace: &str, watch: &str) -> String {
    let [set, name, bundle, namespace] = [set, name, bundle, namespace].map(yaml::inline);
    format!(
        "\
# `olmrender schema` prints every key, as a JSON Schema for editors.
apiVersion: olmrender.dev/v1
kind: OperatorSet
metadata:
  name: {set}
spec:
  output: rendered
  platform: kubernetes # or openshift
  # State the tool that syncs the output, with one of these:
  # sync: {{argocd: {{}}}}
  # sync: {{flux: {{source: {{kind: GitRepository, name: flux-system}}, path: rendered}}}}
  operators:
    - name: {name}
      bundle: {bundle}
      namespace: {namespace}
      watch: {watch} # all, own, or a list of namespaces
"
    )
}
