//! `Chart.yaml`, from what the CSV says of itself. What Helm's linter would refuse is left out.

use std::sync::LazyLock;

use regex::Regex;

use super::manifests::LIBRARY;
use crate::bundle::Csv;
use crate::install::Install;
use crate::version;
use crate::yaml::{self, Node, map};

/// The icon is stored with every revision of a release, and counts toward that Secret's size.
const MAX_ICON_BYTES: usize = 64 << 10;

pub fn chart(install: &Install, has_library: bool) -> String {
    let csv = install.csv();
    let listing = &csv.listing;
    let links = || listing["links"].items().iter().filter_map(|link| Some((&link["name"], address(&link["url"])?)));
    let repository = address(&csv.annotations["repository"]);
    let home = links().map(|(_, url)| url).chain(address(&listing["provider"]["url"])).chain(repository.clone()).next();
    let mut listed_links = String::new();
    yaml::write(&Node::list(links().map(|(name, url)| map! { "name" => name.str(), "url" => url })), &mut listed_links);
    let mut annotations = map! { "artifacthub.io/operator" => "true" };
    if links().next().is_some() {
        annotations.set("artifacthub.io/links", listed_links);
    }
    let least_kube = version::lenient(csv.min_kube_version.str());
    let mut chart = map! {
        "apiVersion" => "v2",
        "name" => install.name(),
        "type" => "application",
        "version" => version(csv),
        "appVersion" => version(csv),
        "description" => description(csv),
        // Without the `-0`, no version with a suffix would do, and most hosted clusters have one.
        "kubeVersion" => least_kube.map(|v| format!(">={}.{}.{}-0", v.major, v.minor, v.patch)).unwrap_or_default(),
        "keywords" => Node::list(listing["keywords"].items().iter().filter_map(Node::text)),
        "maintainers" => Node::list(listing["maintainers"].items().iter().filter_map(maintainer)),
        "home" => home.unwrap_or_default(),
        "sources" => Node::list(repository),
        "icon" => listing["icon"].items().iter().find_map(icon).unwrap_or_default(),
        "annotations" => annotations,
        "dependencies" => Node::list(has_library.then(|| map! { "name" => LIBRARY, "version" => version(csv) })),
    };
    chart.retain(|_, value| !value.is_empty());
    written(&chart)
}

pub fn library(install: &Install) -> String {
    written(&map! {
        "apiVersion" => "v2",
        "name" => LIBRARY,
        "type" => "library",
        "version" => version(install.csv()),
        "description" => format!("The CRDs of {}. Helm leaves a subchart's files out of a release, which must fit in 1 MiB.", install.name()),
    })
}

fn written(node: &Node) -> String {
    let mut text = String::new();
    yaml::write(node, &mut text);
    text
}

pub fn version(csv: &Csv) -> String {
    let stated = version::lenient(&csv.version).or_else(|| version::lenient(version::split_csv_name(&csv.name).1));
    stated.map_or("0.0.0".into(), |version| version.to_string())
}

/// On one line. The CSV's own `description` is often pages of Markdown, so at most its first paragraph is taken.
fn description(csv: &Csv) -> String {
    let paragraphs = csv.listing["description"].str().split("\n\n").filter(|text| !text.trim_start().starts_with('#'));
    let candidates = [csv.annotations["description"].str()].into_iter().chain(paragraphs.take(1));
    let mut candidates = candidates.chain([csv.listing["displayName"].str(), &csv.name]);
    let text = candidates.find(|text| !text.trim().is_empty()).unwrap_or_default();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn address(node: &Node) -> Option<String> {
    static ADDRESS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?([/?#]([!-$&-~]|%[0-9A-Fa-f]{2})*)?$").ok());
    let text = node.text()?.trim();
    ADDRESS.as_ref()?.is_match(text).then(|| text.into())
}

fn maintainer(entry: &Node) -> Option<Node> {
    static EMAIL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^[A-Za-z0-9_+-]+(\.[A-Za-z0-9_+-]+)*@([A-Za-z0-9]+(-+[A-Za-z0-9]+)*\.)+[A-Za-z]+$").ok()
    });
    let name = entry["name"].text().filter(|name| name.contains(char::is_alphanumeric))?;
    let mut maintainer = map! { "name" => name };
    let email = entry["email"].str().trim();
    if EMAIL.as_ref().is_some_and(|pattern| pattern.is_match(email)) {
        maintainer.set("email", email);
    }
    Some(maintainer)
}

fn icon(entry: &Node) -> Option<String> {
    let data: String = entry["base64data"].str().split_ascii_whitespace().collect();
    let media_type = entry["mediatype"].str().trim();
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-.".contains(&byte));
    let is_usable = (1..=MAX_ICON_BYTES).contains(&data.len()) && media_type.starts_with("image/");
    (is_usable && is_plain(media_type) && is_plain(&data)).then(|| format!("data:{media_type};base64,{data}"))
}
