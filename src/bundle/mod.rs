//! An operator bundle, read as forgivingly as OLM reads it.

pub mod advice;
mod csv;
mod edges;
mod files;
mod metadata;
mod properties;
mod requirement;
mod rules;
mod shipped;
mod webhook;

pub use csv::{Api, Csv, InstallMode};
pub use edges::Edges;
pub use files::{Files, Layout, is_manifest};
pub use properties::{MAX_OPENSHIFT, Properties};
pub use requirement::{Description, Gvk, Offer, Requirement};
pub use shipped::olm_installs;
pub use webhook::{Endpoint, Webhook, WebhookKind};

use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::{self, Object, crd};
use crate::version::{self, Minor};
use crate::{parallel, yaml};

#[derive(Debug)]
pub struct Bundle {
    pub csv: Csv,
    /// Everything but the CSV, valid for a current API server and with no namespace yet.
    pub objects: Vec<Object>,
    pub offer: Offer,
    /// Whether the bundle says which package it is of. Otherwise that is guessed from the CSV's name.
    pub names_its_package: bool,
    pub requires: Vec<Requirement>,
    pub deprecated: bool,
    pub max_openshift: Option<Minor>,
}

/// A run reads each bundle once, so there is no need to compare what two hold.
impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Bundle {
    pub fn read(files: &Files, found: &mut Diagnostics) -> Option<Self> {
        let mut faults = Diagnostics::default();
        let bundle = Self::parse(files, &mut faults);
        advice::for_a_publishers_work(&mut faults);
        found.append(faults);
        bundle
    }

    fn parse(files: &Files, found: &mut Diagnostics) -> Option<Self> {
        let objects = found.strictly(|found| Some(read_objects(files, found)))?;
        found.strictly(|found| {
            let (csvs, others): (Vec<_>, Vec<_>) =
                objects.into_iter().partition(|o| o.kind() == "ClusterServiceVersion");
            let csv = Csv::read(only_csv(csvs, files, found)?, found);
            let (unkinded, others): (Vec<_>, Vec<_>) =
                others.into_iter().partition(|o| o.kind().is_empty() && files.layout == Layout::Flat);
            let objects = shipped::accept(others, &csv, found);
            check_owned_crds(&csv, &objects, files.layout, found);

            let mut metadata = metadata::read(files, &csv, found);
            metadata.properties.add_apis_of(&csv);
            let package_file = unkinded.iter().find_map(|object| object.body["packageName"].text());
            let stated = metadata.package.as_deref().or(package_file);
            let names_its_package = stated.is_some();
            let package = stated.unwrap_or_else(|| version::split_csv_name(&csv.name).0).into();
            let Properties { mut apis, labels, requires, deprecated, max_openshift, .. } = metadata.properties;
            apis.extend(objects.iter().filter(|object| object.is_crd()).flat_map(Gvk::of_crd));
            apis.sort();
            apis.dedup();
            let offer = Offer { package, version: version::lenient(&csv.version), apis, labels };
            Some(Self { csv, objects, offer, names_its_package, requires, deprecated, max_openshift })
        })
    }

    /// Whether it brings the API that issues the certificates of webhooks.
    pub fn is_cert_manager(&self) -> bool {
        self.crds().any(|crd| crd.name() == "certificates.cert-manager.io")
    }

    pub fn crds(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.is_crd())
    }
}

fn read_objects(files: &Files, found: &mut Diagnostics) -> Vec<Object> {
    let manifests = files.manifests(found);
    let read = parallel::reporting(&manifests, found, |(place, bytes), found| {
        let documents = yaml::load_around(crd::schemas(), bytes, place, found);
        k8s::flatten(&found.take(documents).unwrap_or_default(), place)
    });
    read.into_iter().flatten().collect()
}

fn only_csv(mut csvs: Vec<Object>, files: &Files, found: &mut Diagnostics) -> Option<Object> {
    if csvs.len() == 1 {
        return csvs.pop();
    }
    let (place, message) = match csvs.get(1) {
        None => (Place::file(&files.name), format!("{} holds no ClusterServiceVersion", files.name)),
        Some(second) => {
            let all = listed(csvs.iter().map(|csv| &csv.place));
            (second.place.clone(), format!("{} holds more than one ClusterServiceVersion: {all}", files.name))
        }
    };
    found.add(
        Id::InvalidBundle,
        place,
        message,
        "name the folder of one version: the one that holds `manifests/` or the CSV",
    );
    None
}

fn check_owned_crds(csv: &Csv, objects: &[Object], layout: Layout, found: &mut Diagnostics) {
    let shipped: std::collections::HashSet<&str> = objects.iter().filter(|o| o.is_crd()).map(Object::name).collect();
    for api in csv.owned_crds.iter().filter(|api| !shipped.contains(api.name.as_str())) {
        let message = format!("{} owns the CRD {}, which the bundle does not hold", csv.name, api.name);
        if layout == Layout::BareCsv {
            found.add(
                Id::CrdNotShipped,
                api.place.clone(),
                message,
                "install the CRD yourself, or name the whole bundle",
            );
        } else {
            found.add(
                Id::MissingCrd,
                api.place.clone(),
                message,
                "add the CRD beside the CSV, or correct the name here",
            );
        }
    }
}
