//! A file-based catalog, reduced to what choosing a bundle needs. Descriptions, icons and embedded manifests are
//! nearly all of a catalog's bytes, and none of them is kept.

mod channel;
mod documents;
mod embedded;
mod outline;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::Arc;

use semver::Prerelease;

pub use channel::{Channel, ChannelEntry};
pub use documents::Span;
pub use embedded::embedded_files;
pub use outline::Outline;

use crate::bundle::{Description, Offer, Properties, Requirement};
use crate::diagnostic::{Id, Place, Result};
use crate::version::Version;
use crate::yaml::Node;

#[derive(Debug, Default)]
pub struct Index {
    pub packages: BTreeMap<String, Package>,
}

#[derive(Debug, Default)]
pub struct Package {
    pub default_channel: String,
    pub channels: BTreeMap<String, Channel>,
    pub bundles: BTreeMap<String, Listing>,
    /// Messages by schema and name of what is deprecated. The package itself has the empty name.
    deprecations: BTreeMap<(String, String), String>,
}

/// What the catalog says about one bundle.
#[derive(Debug)]
pub struct Listing {
    pub bundle: Arc<Description>,
    pub image: String,
    pub release: Option<Prerelease>,
    /// By the property `olm.deprecated`, with which OLM v0 never installs it.
    pub deprecated: bool,
    /// The file, by number, and the document that holds manifests.
    pub embedded: Option<(usize, Span)>,
    /// Why it cannot be installed. One broken bundle does not make the rest of a catalog unusable.
    pub fault: Option<String>,
    pub place: Place,
}

impl Index {
    /// Indexes one file, a document at a time.
    pub fn read(reader: impl BufRead, file: &Place, number: usize, mut outline: Option<&mut Outline>) -> Result<Self> {
        let mut index = Self::default();
        documents::each(reader, file, |document, span| {
            let document = outline::reduce(document);
            if let Some(outline) = &mut outline {
                outline.add(&document, span);
            }
            index.add(&document, &file.at(span.pos()), (number, span))
        })?;
        Ok(index)
    }

    /// The same index as [`Self::read`] gave when it wrote this outline.
    pub fn from_outline(outline: &[u8], file: &Place, number: usize) -> Option<Self> {
        let mut index = Self::default();
        for line in outline::documents(outline) {
            let (span, document) = line?;
            index.add(&document, &file.at(span.pos()), (number, span)).ok()?;
        }
        Some(index)
    }

    pub fn listing(&self, package: &str, bundle: &str) -> Option<&Listing> {
        self.packages.get(package)?.bundles.get(bundle)
    }

    pub fn embeds_any(&self) -> bool {
        self.packages.values().flat_map(|package| package.bundles.values()).any(|listing| listing.embedded.is_some())
    }

    fn add(&mut self, document: &Node, place: &Place, origin: (usize, Span)) -> Result<()> {
        let text = |key: &str| {
            let help = "correct it, or list the file in .indexignore if it is not part of the catalog";
            let value = document[key].spelling().filter(|text| !text.is_empty());
            value
                .map(String::from)
                .ok_or_else(|| Id::InvalidCatalog.at(place.clone(), format!("this document has no `{key}`"), help))
        };
        let mut part = Package::default();
        let name = match text("schema")?.as_str() {
            "olm.package" => {
                part.default_channel = document["defaultChannel"].spelling().unwrap_or_default().into();
                text("name")?
            }
            "olm.channel" => {
                part.channels.insert(text("name")?, Channel::read(document, place.clone()));
                text("package")?
            }
            "olm.bundle" => {
                part.bundles.insert(text("name")?, Listing::read(document, text("package")?, place.clone(), origin));
                text("package")?
            }
            "olm.deprecations" => {
                for entry in document["entries"].items() {
                    let [schema, name] =
                        ["schema", "name"].map(|key| entry["reference"][key].spelling().unwrap_or_default().into());
                    part.deprecations.insert((schema, name), entry["message"].str().trim().into());
                }
                text("package")?
            }
            _ => return Ok(()),
        };
        self.packages.entry(name).or_default().join(part)
    }

    /// The packages that may have a bundle which meets this, by name.
    pub fn offering(&self, requirement: &Requirement) -> Vec<(&String, &Package)> {
        if let Requirement::Package { name, .. } = requirement {
            return self.packages.get_key_value(name).into_iter().collect();
        }
        let offers =
            |package: &Package| package.bundles.values().any(|listing| requirement.is_met_by(&listing.bundle.offer));
        self.packages.iter().filter(|(_, package)| offers(package)).collect()
    }

    pub fn join(&mut self, other: Self) -> Result<()> {
        other.packages.into_iter().try_for_each(|(name, part)| self.packages.entry(name).or_default().join(part))
    }
}

impl Package {
    fn join(&mut self, other: Self) -> Result<()> {
        let twice = |what: &str, name: &str, first: Place, second: Place| {
            Err(Id::InvalidCatalog.at(
                second,
                format!("the {what} {name} is also defined at {first}"),
                "remove one of the two",
            ))
        };
        if !other.default_channel.is_empty() {
            self.default_channel = other.default_channel;
        }
        for (name, channel) in other.channels {
            let place = channel.place.clone();
            self.channels
                .insert(name.clone(), channel)
                .map_or(Ok(()), |first| twice("channel", &name, first.place, place))?;
        }
        for (name, listing) in other.bundles {
            let place = listing.place.clone();
            self.bundles
                .insert(name.clone(), listing)
                .map_or(Ok(()), |first| twice("bundle", &name, first.place, place))?;
        }
        self.deprecations.extend(other.deprecations);
        Ok(())
    }

    pub fn version(&self, bundle: &str) -> Option<&Version> {
        self.bundles.get(bundle)?.bundle.offer.version.as_ref()
    }

    /// What OLM v1 compares: the version, and then the release.
    pub fn rank(&self, bundle: &str) -> (Option<&Version>, Option<&Prerelease>) {
        (self.version(bundle), self.bundles.get(bundle).and_then(|listing| listing.release.as_ref()))
    }

    fn notice(&self, schema: &str, name: &str) -> Option<&str> {
        self.deprecations.get(&(schema.into(), name.into())).map(String::as_str)
    }

    pub fn is_deprecated(&self, bundle: &str) -> bool {
        self.notice("olm.bundle", bundle).is_some()
            || self.bundles.get(bundle).is_some_and(|listing| listing.deprecated)
    }

    /// What the catalog has to say against this bundle, its channel or the whole package.
    pub fn deprecation(&self, channel: &str, bundle: &str) -> Option<&str> {
        let notices = [("olm.bundle", bundle), ("olm.channel", channel), ("olm.package", "")];
        notices.iter().find_map(|(schema, name)| self.notice(schema, name)).or(self.is_deprecated(bundle).then_some(""))
    }
}

impl Listing {
    fn read(document: &Node, package: String, place: Place, origin: (usize, Span)) -> Self {
        let mut properties = Properties::default();
        let mut fault = None;
        let mut embeds = false;
        for property in document["properties"].items() {
            embeds |= property["type"].str() == embedded::PROPERTY;
            if let Err(why) = properties.add(property) {
                fault = Some(format!("its {} property is invalid: {why}", property["type"].str()));
            }
        }
        let Properties { version, release, max_openshift, mut apis, labels, requires, deprecated } = properties;
        apis.sort();
        apis.dedup();
        Self {
            image: document["image"].str().into(),
            fault: fault.or_else(|| version.is_none().then(|| "it has no olm.package property with a version".into())),
            bundle: Arc::new(Description {
                name: document["name"].spelling().unwrap_or_default().into(),
                version: version.as_ref().map(Version::to_string).unwrap_or_default(),
                offer: Offer { package, version, apis, labels },
                requires,
                max_openshift,
            }),
            release,
            deprecated,
            embedded: embeds.then_some(origin),
            place,
        }
    }
}
