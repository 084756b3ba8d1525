//! One cluster on its way from config to objects: the path that every command shares.

use std::collections::BTreeMap;
use std::path::Path;

use super::mode::Stance;
use super::{Mode, Network, Origin};
use crate::baseline::{Baseline, Inventory, Owner};
use crate::config::{Config, Operator, Pulls};
use crate::diagnostic::{Diagnostics, Place, Result};
use crate::gate::{Handout, escalation};
use crate::install::Install;
use crate::k8s::names;
use crate::layout;
use crate::lock::Lock;
use crate::output::FolderLock;
use crate::render::{self, Rendered, Reuse};
use crate::resolve::{self, Directory, DirectoryRole, Options, Resolution, Resolved};
use crate::source::{Session, Store, disk, rendered};
use crate::sync::{self, Unit};
use crate::{checks, output};

pub struct Cluster {
    /// What reports call it.
    pub name: String,
    pub config: Config,
    pub session: Session,
    pub reuse: Reuse,
    /// What reading the config reported.
    pub found: Diagnostics,
    pub deny_warnings: bool,
    pub mode: Mode,
    pub origin: Origin,
    /// Whether objects come from the command line or from kustomize, so that another run may be given others.
    pub has_outside_input: bool,
}

/// The bundles of a cluster, chosen but not yet rendered.
pub struct Selection {
    pub resolution: Resolution,
    /// What the directory held that the choice went by.
    pub inventory: Inventory,
    role: DirectoryRole,
}

pub struct Built {
    pub resolution: Resolution,
    pub rendered: Rendered,
    pub units: Vec<Unit>,
    pub owner: Owner,
    /// What the output directory held when the run began.
    pub inventory: Inventory,
    /// Whether this is a preview of a move, which the lock must not record for the next real render to follow.
    pub lock_is_withheld: bool,
}

pub fn pulls(mut pulls: Pulls, network: &Network) -> Pulls {
    pulls.plain_http.extend_from_slice(&network.plain_http);
    pulls.ca_files.extend_from_slice(&network.ca_file);
    pulls
}

pub fn lock_at(path: &Path) -> Result<Lock> {
    Lock::parse(&disk::read(path)?, &Place::file(path.display()))
}

/// The name that an operator gets when only its package is known.
pub fn name_for(package: &str) -> String {
    let name = names::slug(package);
    if name.is_empty() || layout::is_reserved(&name) { names::slug(&format!("operator-{name}")) } else { name }
}

impl Cluster {
    pub fn new(config: Config, mut found: Diagnostics, mode: Mode, store: &mut Store, network: &Network) -> Self {
        // An error that is lifted must not make a later step hold back.
        found.retain(|diagnostic| !config.ignored.covers(diagnostic));
        let bundles = config.operators.iter().filter_map(Operator::location).filter_map(|location| location.path());
        let session = store.session(&pulls(config.pulls.clone(), network), bundles);
        Self {
            name: config.name.clone(),
            config,
            session,
            reuse: Reuse::default(),
            found,
            deny_warnings: false,
            mode,
            origin: Origin::Config,
            has_outside_input: false,
        }
    }

    pub fn has_config(&self) -> bool {
        self.origin == Origin::Config
    }

    fn stance(&self) -> Stance {
        self.mode.stance(self.origin)
    }

    /// Applies `ignore` and `--deny-warnings` to what has been found, and says whether the work may go on.
    pub fn settle(&self, found: &mut Diagnostics) -> Option<()> {
        self.ignore_and_refuse(found);
        if self.deny_warnings {
            found.deny_warnings();
        }
        (!found.failed()).then_some(())
    }

    fn ignore_and_refuse(&self, found: &mut Diagnostics) {
        found.retain(|diagnostic| !self.config.ignored.covers(diagnostic));
        if self.mode.refuses() {
            found.enforce_refusals(self.has_config());
        }
    }

    pub fn read_lock(&self) -> Result<Lock> {
        let path = &self.config.lock;
        if self.origin.keeps_lock() && path.exists() { lock_at(path) } else { Ok(Lock::default()) }
    }

    /// Keeps other runs from the lock file until the result is dropped.
    pub fn hold_lock(&self) -> Option<FolderLock> {
        let lock = disk::canonical(&self.config.lock);
        // The output directory has a lock of its own, and taking it twice would never end.
        let is_apart = lock.parent() != Some(&disk::canonical(&self.config.output));
        (self.origin.keeps_lock() && is_apart).then(|| FolderLock::around(&lock))
    }

    /// The directory that versions must not drift from. The config's own stands in for a new or missing `-o`.
    fn directory(&self, lock: &Lock) -> (Inventory, DirectoryRole) {
        let config = &self.config;
        let is_own = disk::is_same(&config.output, &config.own_output) && self.has_config();
        if self.stance() == Stance::Writes {
            let inventory = rendered::inventory(&config.output, lock);
            if is_own || !inventory.is_empty() {
                return (inventory, if is_own { DirectoryRole::Target } else { DirectoryRole::Other });
            }
        }
        let inventory = if self.stance() == Stance::Ignores { Inventory::default() } else { self.own_inventory(lock) };
        (inventory, DirectoryRole::Bystander)
    }

    /// What the config's own output holds, if this config rendered it.
    pub fn own_inventory(&self, lock: &Lock) -> Inventory {
        let is_ours = |inventory: &Inventory| {
            inventory.owner.as_ref().is_some_and(|owner| owner.set == self.config.name)
                && self.rival_file(inventory).is_none()
        };
        self.has_config()
            .then(|| rendered::inventory(&self.config.own_output, lock))
            .filter(is_ours)
            .unwrap_or_default()
    }

    /// Faults do not end this early, so that one run finds them all. [`Self::settle`] does.
    pub fn select(&self, options: &Options, found: &mut Diagnostics) -> Option<Selection> {
        let old = found.take(self.read_lock())?;
        let (inventory, role) = self.directory(&old);
        // With no lock to keep, the command line alone says what is wanted.
        let directory =
            Directory { inventory: if self.origin.keeps_lock() { &inventory } else { &Inventory::default() }, role };
        let mut resolution = resolve::resolve(&self.config, &old, directory, options, &self.session, found);
        found.append(self.session.take_warnings().or_at(&self.config.place));
        resolution.lock_changes &= self.origin.keeps_lock();
        for resolved in resolution.operators.iter_mut().filter(|_| !self.has_config()) {
            resolved.operator.name = name_for(&resolved.bundle.offer.package);
        }
        if resolution.lock_changes {
            self.claim_entries(&mut resolution);
        }
        checks::choices(&self.config, &resolution.operators, found);
        Some(Selection { resolution, inventory, role })
    }

    pub fn handout<'a>(&'a self, built: &'a Built) -> Handout<'a> {
        Handout { config: &self.config, operators: &built.resolution.operators, rendered: &built.rendered }
    }

    pub fn build(&self, options: &Options, found: &mut Diagnostics) -> Option<Built> {
        self.render(self.select(options, found)?, found)
    }

    pub fn render(&self, selection: Selection, found: &mut Diagnostics) -> Option<Built> {
        let Selection { mut resolution, mut inventory, role } = selection;
        let config = &self.config;
        let installs: Vec<Install> =
            resolution.operators.iter().filter_map(|resolved| Install::new(config, resolved, found)).collect();
        let catalogs = resolution.lock.catalogs.iter();
        let digests: BTreeMap<&str, &str> =
            catalogs.map(|catalog| (catalog.image.as_str(), catalog.digest.as_str())).collect();
        let mut rendered = render::render(config, &installs, &digests, &self.reuse, found);
        let units = self.put_in_order(&resolution.operators, &mut rendered, found);
        checks::render(config, &installs, &rendered, self.mode.depth(), found);
        self.settle(found)?;
        let owner =
            self.owner(installs.first().filter(|_| !self.has_config()).map_or(&config.name, |install| install.name()));
        let is_preview = self.stance() != Stance::Ignores && role != DirectoryRole::Target;
        let lock_is_withheld = is_preview && resolution.lock_changes && self.would_move_own_directory(&resolution);
        resolution.lock_changes &= !lock_is_withheld;
        if self.stance() == Stance::Writes && role == DirectoryRole::Bystander {
            inventory = Inventory::default();
        }
        Some(Built { resolution, rendered, units, owner, inventory, lock_is_withheld })
    }

    /// One of the installs that a chart can come to. What this reports as an error, the chart refuses.
    pub fn render_for_chart(
        &self,
        resolved: &Resolved,
        install: &Install,
        reuse: &Reuse,
        found: &mut Diagnostics,
    ) -> Rendered {
        let (operators, installs) = (std::slice::from_ref(resolved), std::slice::from_ref(install));
        let mut rendered = render::render(&self.config, installs, &BTreeMap::new(), reuse, found);
        self.put_in_order(operators, &mut rendered, found);
        checks::render(&self.config, installs, &rendered, self.mode.depth(), found);
        let nothing = Rendered::default();
        escalation::guard(&Handout { config: &self.config, operators, rendered: &rendered }, || &nothing, found);
        self.ignore_and_refuse(found);
        rendered
    }

    fn put_in_order(&self, operators: &[Resolved], rendered: &mut Rendered, found: &mut Diagnostics) -> Vec<Unit> {
        // kustomize gets its items back as they came, and may set their namespace later.
        if self.mode != Mode::Plugin {
            sync::place_input(&self.config, rendered, found);
        }
        let units = sync::arrange(&self.config, operators, rendered, found);
        if matches!(self.mode, Mode::Write | Mode::Compare | Mode::Check) {
            sync::require_namespaces(rendered, found);
            sync::require_tool(&self.config, rendered, found);
            sync::check_units(&self.config, &units, rendered, found);
        }
        units
    }

    fn would_move_own_directory(&self, resolution: &Resolution) -> bool {
        let own = self.own_inventory(&self.read_lock().unwrap_or_default());
        let baseline = Baseline::new(&own, resolution.operators.iter().map(Resolved::slot));
        let mut moved = resolution.operators.iter().filter(|resolved| resolved.has_moved);
        moved.any(|resolved| resolved.installed_in(&baseline).is_some())
    }

    /// A lock with nothing in it is removed.
    pub fn write_lock(&self, resolution: &Resolution) -> Result<()> {
        let lock = &resolution.lock;
        if !resolution.lock_changes {
            return Ok(());
        }
        output::replace_file(&self.config.lock, (!lock.is_empty()).then(|| lock.to_text()).transpose()?.as_deref())
    }
}
