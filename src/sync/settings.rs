//! Settings of `sync.flux` with which the units would not sync, or would do harm.

use foldhash::HashSet;

use super::Unit;
use crate::config::{Config, Flux};
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Identity, Object, secrets};
use crate::layout::Folder;
use crate::render::{Rendered, is_substituted};

/// The namespace and the name of the Kustomization that `flux bootstrap` makes.
const BOOTSTRAP: &str = "flux-system";

pub fn check_units(config: &Config, units: &[Unit], rendered: &Rendered, found: &mut Diagnostics) {
    let Some(flux) = config.sync.flux() else { return };
    let ours: HashSet<Identity> = units.iter().map(|unit| unit.kustomization.identity()).collect();
    let input = rendered.in_folder(&Folder::Resources);
    refuse_taken_names(config, &ours, input, found);
    refuse_own_dependency(flux, &ours, found);
    require_decryption(flux, input, found);
    require_substitution(flux, input, found);
}

fn kustomization(namespace: &str, name: &str) -> Identity {
    Identity::new("kustomize.toolkit.fluxcd.io", "Kustomization", namespace, name)
}

/// Two Kustomizations of one name would each prune what the other applies.
fn refuse_taken_names(config: &Config, ours: &HashSet<Identity>, input: &[Object], found: &mut Diagnostics) {
    let of_input = input.iter().map(|object| (object.identity(), &object.place));
    for (identity, place) in of_input.chain([(kustomization(BOOTSTRAP, BOOTSTRAP), &config.place)]) {
        if ours.contains(&identity) {
            let message = format!("a Flux unit would take the place of {identity}, and prune its objects");
            found.add(Id::ObjectClash, place.clone(), message, "give the set or the operator another name");
        }
    }
}

fn refuse_own_dependency(flux: &Flux, ours: &HashSet<Identity>, found: &mut Diagnostics) {
    for other in flux.spec["dependsOn"].items() {
        let name = other["name"].str();
        if ours.contains(&kustomization(other["namespace"].text().unwrap_or(&flux.namespace), name)) {
            let message = format!("`dependsOn` goes into every unit, so {name} would wait for itself");
            let help = "name only Kustomizations of your own; the units are in order already";
            found.add(Id::InvalidConfig, flux.path.place.clone(), message, help);
        }
    }
}

fn require_decryption(flux: &Flux, input: &[Object], found: &mut Diagnostics) {
    if let Some(object) = input.iter().find(|object| object.is_encrypted())
        && flux.spec.get("decryption").is_none()
    {
        let message = format!("{} is encrypted, and no unit would decrypt it", object.identity());
        let example = "decryption: {provider: sops, secretRef: {name: YOUR_KEY}}";
        refuse_missing(object, message, example, found);
    }
}

/// Only in a Secret is `${VAR}` sure to be meant for Flux. Elsewhere it may be a script's.
fn require_substitution(flux: &Flux, input: &[Object], found: &mut Diagnostics) {
    let is_filled_in =
        |object: &&Object| object.is("", "Secret") && is_substituted(object) && secrets::has_variable(&object.body);
    if let Some(secret) = input.iter().find(is_filled_in)
        && flux.spec.get("postBuild").is_none()
    {
        let message =
            format!("no unit would fill in {}, so a variable's name would replace its value", secret.identity());
        let example = "postBuild: {substituteFrom: [{kind: Secret, name: YOUR_VARIABLES}]}";
        refuse_missing(secret, message, example, found);
    }
}

fn refuse_missing(object: &Object, message: String, example: &str, found: &mut Diagnostics) {
    let help = "units inherit nothing from your Flux Kustomization, so copy its setting to `sync.flux.spec`:";
    found.push(Id::SyncOrder.at(object.place.clone(), message, help).with_lines([format!("        {example}")]));
}
