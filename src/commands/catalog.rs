//! `catalog list`: the packages of a catalog, or the channels of one package.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::outcome::Outcome;
use crate::cli::{CatalogList, ListFormat, Network};
use crate::config::{Location, Pulls};
use crate::diagnostic::{Id, Place, Result, did_you_mean};
use crate::k8s::image;
use crate::pipeline::pulls;
use crate::report::{self, JSON_VERSION};
use crate::resolve::Fetch;
use crate::resolve::catalog::Package;
use crate::source::{Session, Store};

#[derive(Serialize)]
struct Channel<'a> {
    name: &'a str,
    default: bool,
    /// The head's version, or none if the channel is broken.
    head: Option<String>,
    /// From the head, with skipped entries last.
    versions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// A session for one source that the command line names, and that source by digest if it is an image.
pub fn open(source: &str, network: &Network) -> Result<(Session, Location)> {
    let session = Store::new(network.offline).session(&pulls(Pulls::default(), network), std::iter::empty());
    let location = match Location::parse(source, |path| PathBuf::from(path)) {
        Location::Image(reference) if image::digest(&reference).is_none() => {
            Location::Image(image::pinned(&reference, &session.digest(&reference)?))
        }
        location => location,
    };
    Ok((session, location))
}

pub fn list(arguments: &CatalogList) -> Result<Outcome> {
    // A CatalogSource's image can be pasted as it is: a tag or digest tells it from a mistyped path.
    let source = &arguments.source;
    let is_bare_image = matches!(Location::parse(source, |path| path.into()), Location::Path(_))
        && source.contains('/')
        && image::repository(source) != source
        && !Path::new(source).exists();
    let (session, location) =
        open(&if is_bare_image { format!("oci://{source}") } else { source.clone() }, &arguments.network)?;
    let index = session.catalog(&location)?;
    let as_json = matches!(arguments.format, ListFormat::Json);
    let Some(name) = &arguments.package else {
        let packages = index.packages.iter();
        return Ok(Outcome::printing(if as_json {
            let packages: Vec<_> = packages.map(|(name, package)| described(name, package)).collect();
            report::json(&json!({"version": JSON_VERSION, "packages": packages}))
        } else {
            let rows = packages.map(|(name, package)| {
                let head =
                    channels(package).into_iter().find(|channel| channel.default).and_then(|channel| channel.head);
                [name.clone(), package.default_channel.clone(), head.unwrap_or_else(|| "-".into())]
            });
            report::table([["PACKAGE", "DEFAULT CHANNEL", "HEAD"].map(String::from)].into_iter().chain(rows))
        }));
    };
    let package = index.packages.get(name).ok_or_else(|| {
        let help = did_you_mean(name, index.packages.keys().map(String::as_str), "leave the name out to see them all");
        Id::NotInCatalog.at(Place::default(), format!("{source} has no package {name}"), help)
    })?;
    Ok(Outcome::printing(if as_json {
        let mut document = described(name, package);
        document["version"] = JSON_VERSION.into();
        report::json(&document)
    } else {
        let rows = channels(package).into_iter().map(|channel| {
            let name = format!("{}{}", channel.name, if channel.default { " (default)" } else { "" });
            [
                name,
                channel.head.unwrap_or_else(|| "-".into()),
                channel.error.unwrap_or_else(|| channel.versions.join(", ")),
            ]
        });
        report::table([["CHANNEL", "HEAD", "VERSIONS"].map(String::from)].into_iter().chain(rows))
    }))
}

fn described(name: &str, package: &Package) -> serde_json::Value {
    json!({"name": name, "defaultChannel": package.default_channel, "channels": channels(package)})
}

fn channels(package: &Package) -> Vec<Channel<'_>> {
    let version = |bundle: &str| package.version(bundle).map_or_else(|| bundle.into(), ToString::to_string);
    let mut channels = Vec::new();
    for (name, channel) in &package.channels {
        let (order, error) =
            channel.order(name).map_or_else(|error| (Vec::new(), Some(error.message)), |order| (order, None));
        let skipped = channel.entries.iter().filter(|entry| order.iter().all(|other| other.name != entry.name));
        let versions = order.iter().copied().chain(skipped).map(|entry| version(&entry.name)).collect();
        channels.push(Channel {
            name,
            default: *name == package.default_channel,
            head: order.first().map(|head| version(&head.name)),
            versions,
            error,
        });
    }
    channels
}
