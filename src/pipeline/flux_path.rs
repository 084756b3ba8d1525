//! Whether `sync.flux.path` leads to this config's output.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::diagnostic::{Diagnostics, Id};
use crate::source::disk;

/// `outputs` are those of all configs of the run.
pub fn check(config: &Config, outputs: &HashSet<&Path>, found: &mut Diagnostics) {
    let Some(flux) = config.sync.flux().filter(|flux| flux.source["kind"].str() == "GitRepository") else { return };
    let own_output = disk::canonical(&config.own_output);
    let is_own = |folder: &PathBuf| *folder == own_output || *folder == disk::canonical(&config.output);
    let is_render = |folder: &PathBuf| outputs.contains(folder.as_path()) || disk::is_output(folder);
    let seen_from = |top: &Path| disk::canonical(&top.join(&*flux.path));
    // The directory may be copied to another repository, so each folder above it is tried as the top.
    let meanings: Vec<PathBuf> = own_output.ancestors().map(seen_from).collect();
    if !meanings.iter().any(is_own) && meanings.iter().any(is_render) {
        let message = format!("`{}` is another render, and this one is {}", flux.path, config.output.display());
        let help = "give each cluster its own `sync.flux.path`, or Flux applies the other's objects here";
        found.push(flux.path.invalid(message, help));
    } else if let Some(top) = own_output.ancestors().find(|folder| folder.join(".git").exists())
        && !is_own(&seen_from(top))
    {
        let message = format!("Flux would look for its units in `{}`, which is not this output", flux.path);
        let help = format!(
            "write `path: {}`, or ignore this if the directory is copied to another repository",
            disk::relative(&own_output, top)
        );
        found.add(Id::FluxPath, flux.path.place.clone(), message, help);
    }
}
