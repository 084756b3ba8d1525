//! One cluster's output directory during a run: held against other runs, compared with the render, and gated.

use std::cell::OnceCell;
use std::path::Path;

use super::{Built, Cluster, Permits};
use crate::baseline::Inventory;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::gate;
use crate::layout::Folder;
use crate::output::{Content, Plan, Tree};
use crate::render::Rendered;
use crate::source::{disk, rendered};
use crate::sync::steps;

/// A render beside the directory that it is for.
pub struct Comparison<'a> {
    cluster: &'a Cluster,
    built: &'a Built,
    pub tree: Tree<'a>,
    pub plan: Plan,
    old: OnceCell<Rendered>,
}

impl<'a> Comparison<'a> {
    /// `None` if the directory is not this config's to write.
    pub fn new(cluster: &'a Cluster, built: &'a Built, adopt: bool, found: &mut Diagnostics) -> Option<Self> {
        let root = &cluster.config.output;
        let tree = Tree::new(&built.owner, &built.rendered, &built.units);
        let plan = found.strictly(|found| {
            refuse_inside_render(root, found);
            if let Some(file) = cluster.rival_file(&built.inventory).filter(|_| !adopt) {
                let message = format!("{} was rendered from {file}, which is another config with no name", root.display());
                let help = "give each config a `metadata.name` and an output of its own, or pass --adopt to take this one over";
                found.add(Id::OtherSet, Place::file(root.display()), message, help);
            }
            let plan = Plan::new(&tree, root, adopt, found);
            found.take(plan)
        })?;
        Some(Self { cluster, built, tree, plan, old: OnceCell::new() })
    }

    /// Reports what the directory must not come to hold, on a first render too.
    pub fn gate_content(&self, found: &mut Diagnostics) {
        let handout = self.cluster.handout(self.built);
        gate::secrets::guard(&handout, found);
        gate::escalation::guard(&handout, || self.old(), found);
    }

    /// Reports what the write would lose, and returns a line for each change that was asked for.
    pub fn gate(&self, permits: &Permits, found: &mut Diagnostics) -> Vec<String> {
        self.gate_content(found);
        if !self.plan.replaces_or_deletes() {
            return Vec::new();
        }
        self.refuse_emptied_units(found);
        let write = gate::Write {
            config: &self.cluster.config,
            old: self.old(),
            new: &self.built.rendered,
            operators: &self.built.resolution.operators,
            allowed_removals: &permits.allow_removal,
            place: Place::file(self.cluster.config.output.display()),
        };
        gate::check(&write, found)
    }

    /// Flux fails on a path that has gone, which is safe. It takes a folder with no manifests as an order to prune all.
    fn refuse_emptied_units(&self, found: &mut Diagnostics) {
        if self.built.inventory.units.is_none() || self.built.rendered.inventory.units.is_some() {
            return;
        }
        for path in self.plan.foreign.iter().filter(|path| Folder::of_path(path) == Folder::Flux) {
            let message = format!("{path} would keep its folder there with no units, and Flux would prune all objects");
            let place = Place::file(self.cluster.config.output.join(path).display());
            found.add(Id::FileInTheWay, place, message, "move it out of the output directory");
        }
    }

    /// What the user must do by hand once this is written.
    pub fn steps(&self) -> Vec<String> {
        let (config, new) = (&self.cluster.config, &self.built.rendered);
        let mut steps = Vec::new();
        if self.plan.replaces_or_deletes() {
            steps.extend(steps::for_conflicts(config, self.old(), new));
            steps.extend(steps::for_uninstall(config, self.old(), new));
        }
        steps.extend(steps::for_flux(config, &self.built.inventory));
        steps
    }

    fn old(&self) -> &Rendered {
        self.old.get_or_init(|| self.as_on_disk(self.built.inventory.clone()))
    }

    /// The objects that the directory holds now, parsing only the files that are about to change.
    fn as_on_disk(&self, inventory: Inventory) -> Rendered {
        let mut old = Rendered { inventory, ..Rendered::default() };
        for (path, content) in self.tree.files.iter().filter(|(path, _)| !self.plan.changes.contains_key(*path)) {
            if let Content::Object(object) = content {
                old.folders.entry(Folder::of_path(path)).or_default().push((*object).clone());
            }
        }
        let changing =
            self.plan.changes.iter().filter_map(|(path, change)| Some((path.clone(), change.old_bytes()?.to_vec())));
        // Every file of the plan is ours, even in a folder that has lost its Kustomization and its Deployment.
        for path in self.plan.changes.iter().filter_map(|(path, change)| change.old_bytes().map(|_| path)) {
            if let Folder::Operator(name) = Folder::of_path(path) {
                old.inventory.folders.entry(name).or_default();
            }
        }
        // A damaged file is about to be replaced, so its faults are of no interest.
        let root = self.cluster.config.output.to_string_lossy();
        rendered::add(&mut old, &root, &changing.collect::<Vec<_>>(), &mut Diagnostics::default());
        old.follow_namespaces(&self.built.rendered);
        old
    }
}

/// The outer render would delete what is written here, or sync it.
pub fn refuse_inside_render(root: &Path, found: &mut Diagnostics) {
    if let Some(outer) = disk::canonical(root).ancestors().skip(1).filter(|folder| disk::is_output(folder)).last() {
        let message = format!("{} is inside {}, which is another render", root.display(), outer.display());
        found.add(Id::OutputOverlap, Place::file(root.display()), message, "give each an output of its own");
    }
}
