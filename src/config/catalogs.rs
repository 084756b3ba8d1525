//! Gathers the catalogs of a config: from OLM's objects, from OpenShift's defaults, and from `spec.catalogs`.

use std::collections::HashMap;

use super::catalog::{Audience, Catalog, Catalogs, OPENSHIFT_CATALOGS, cluster_catalog_name, short_name};
use super::document::Document;
use super::located::Located;
use super::olm::Input;
use super::operator::Location;
use super::spec::CatalogEntry;
use crate::diagnostic::{Diagnostics, Result};
use crate::k8s::Object;
use crate::version::Minor;
use crate::yaml::Node;

pub fn lookup(
    document: &Document,
    openshift: Option<&Located<Minor>>,
    input: &Input,
    found: &mut Diagnostics,
) -> Catalogs {
    let mut implied = from_objects(input);
    if let Some(version) = openshift {
        add_defaults(&mut implied, document, version);
    }
    let entries = &document.spec.catalogs;
    let mut replaced: HashMap<&str, Vec<Catalog>> = HashMap::new();
    for entry in entries {
        if replaced.insert(&entry.name, Vec::new()).is_some() {
            found.push(entry.invalid(format!("two catalogs are named {}", entry.name), "rename one"));
        }
    }
    let mut catalogs = Vec::new();
    for catalog in implied {
        let name =
            if replaced.contains_key(catalog.name.as_str()) { catalog.name.as_str() } else { short_name(&catalog) };
        let entry = replaced.get_key_value(name).map(|(entry, _)| *entry);
        entry.map_or(&mut catalogs, |entry| replaced.entry(entry).or_default()).push(catalog);
    }
    for entry in entries {
        catalogs.extend(found.take(of_entry(document, entry, &replaced[entry.name.as_str()], input)));
    }
    Catalogs::new(catalogs)
}

/// `replaced` are the catalogs whose place the entry takes.
fn of_entry(
    document: &Document,
    entry: &Located<CatalogEntry>,
    replaced: &[Catalog],
    input: &Input,
) -> Result<Catalog> {
    let location = match (&entry.image, &entry.path) {
        (Some(image), None) => Location::Image(image.trim_start_matches("oci://").into()),
        (None, Some(path)) => document.location(path),
        _ => {
            let message = format!("the catalog {} needs one source", entry.name);
            return Err(entry.invalid(message, "set either `image` or `path`"));
        }
    };
    let is_off = || input.cluster_catalogs.iter().any(|object| object.name() == entry.name && !is_available(object));
    Ok(Catalog {
        name: entry.name.clone(),
        location,
        priority: entry.priority.map(i64::from).or(replaced.last().map(|other| other.priority)).unwrap_or(0),
        audience: match replaced {
            [only] => only.audience.clone(),
            [] if is_off() => Audience::Nobody,
            _ => Audience::Anyone,
        },
        labels: replaced.last().map(|other| other.labels.clone()).unwrap_or_default(),
        place: entry.place.clone(),
    })
}

/// Each of OpenShift's catalogs has two names. Where the input takes one of them, ours goes on under the other alone.
fn add_defaults(catalogs: &mut Vec<Catalog>, document: &Document, version: &Located<Minor>) {
    for (source, index, priority) in OPENSHIFT_CATALOGS {
        let cluster_catalog = cluster_catalog_name(source);
        let has_source = catalogs.iter().any(|catalog| catalog.name == source);
        let has_cluster_catalog = catalogs.iter().any(|catalog| catalog.name == cluster_catalog)
            || document.spec.catalogs.iter().any(|entry| entry.name == cluster_catalog);
        let (name, audience) = match (has_source, has_cluster_catalog) {
            (false, false) => (source.into(), Audience::OpenShift),
            (false, true) => (source.into(), Audience::Subscriptions("openshift-marketplace".into())),
            (true, false) => (cluster_catalog, Audience::Extensions),
            (true, true) => continue,
        };
        let location = Location::Image(format!("registry.redhat.io/redhat/{index}-index:v{version}"));
        catalogs.push(Catalog {
            name,
            location,
            priority,
            audience,
            labels: Node::default(),
            place: version.place.clone(),
        });
    }
}

fn is_available(cluster_catalog: &Object) -> bool {
    cluster_catalog.spec()["availabilityMode"].str() != "Unavailable"
}

fn from_objects(input: &Input) -> Vec<Catalog> {
    let available = input.cluster_catalogs.iter().filter(|object| is_available(object));
    let objects: Vec<&Object> = input.catalog_sources.iter().chain(available).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for object in &objects {
        *uses.entry(object.name()).or_default() += 1;
    }
    let catalog = |object: &&Object| {
        let spec = object.spec();
        let image = spec["image"].text().or(spec["source"]["image"]["ref"].text())?;
        let shared = uses[object.name()] > 1;
        Some(Catalog {
            name: if shared { format!("{}/{}", object.namespace(), object.name()) } else { object.name().into() },
            location: Location::Image(image.into()),
            priority: spec["priority"].int().unwrap_or(0),
            audience: if object.kind() == "ClusterCatalog" {
                Audience::Extensions
            } else {
                Audience::Subscriptions(object.namespace().into())
            },
            labels: object.labels().clone(),
            place: object.place.clone(),
        })
    };
    objects.iter().filter_map(catalog).collect()
}
