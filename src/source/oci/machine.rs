//! What this machine's `registries.conf` says of where images are pulled from. It is read as Podman reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::diagnostic::{Diagnostic, Id, Place, Pos, Result};
use crate::k8s::image;
use crate::source::disk;
use crate::yaml;

/// Read at the first pull, so that a run with none does not depend on it.
pub static MACHINE: LazyLock<Result<Machine>> = LazyLock::new(Machine::read);

#[derive(Default)]
pub struct Machine {
    rules: Vec<Rule>,
    /// The credential helpers for every registry.
    pub helpers: Vec<String>,
}

struct Rule {
    /// Its `prefix` is filled in.
    table: Table,
    place: Place,
}

/// A name under which to ask for an image.
pub struct Endpoint {
    pub image: String,
    pub is_insecure: bool,
    /// The table that forbids asking there.
    pub blocked_at: Option<Place>,
}

/// What a pull may have started from.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub by_tag: bool,
    pub by_digest: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    registry: Vec<Spanned<Table>>,
    credential_helpers: Option<Vec<String>>,
    /// The file's first format: `[registries.block]` and its like, each with a list called `registries`.
    registries: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Table {
    prefix: String,
    location: String,
    insecure: bool,
    blocked: bool,
    mirror: Vec<Mirror>,
    mirror_by_digest_only: bool,
}

#[derive(Deserialize)]
struct Mirror {
    location: String,
    #[serde(default)]
    insecure: bool,
    #[serde(default, rename = "pull-from-mirror")]
    serves: Serves,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Serves {
    #[default]
    #[serde(alias = "")]
    All,
    DigestOnly,
    TagOnly,
}

/// A variable that names a path. An empty one is not set.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn system_folder() -> PathBuf {
    path_variable("OLMRENDER_ETC_DIR").unwrap_or_else(|| "/etc".into())
}

pub fn user_folder() -> Option<PathBuf> {
    dirs::home_dir().map(|home| home.join(".config/containers"))
}

/// One main file, and then the drop-ins. A user who has a main file gets nothing of the system's.
fn files() -> Result<Vec<PathBuf>> {
    let named = path_variable("CONTAINERS_REGISTRIES_CONF").or_else(|| path_variable("REGISTRIES_CONFIG_PATH"));
    let main_in = |folder: &PathBuf| Some(folder.join("registries.conf")).filter(|file| file.exists());
    let is_users = named.is_none() && user_folder().as_ref().and_then(main_in).is_some();
    let system = (!is_users).then(|| system_folder().join("containers"));
    let folders: Vec<PathBuf> = system.into_iter().chain(user_folder()).collect();
    let mut files = Vec::from_iter(named.or_else(|| folders.iter().find_map(main_in)));
    for folder in folders.iter().map(|folder| folder.join("registries.conf.d")).filter(|folder| folder.is_dir()) {
        for entry in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name() {
            let path = entry.map_err(disk::walk_failure)?.into_path();
            files.extend(Some(path).filter(|path| path.is_file() && path.extension().is_some_and(|end| end == "conf")));
        }
    }
    Ok(files)
}

impl Machine {
    fn read() -> Result<Self> {
        let mut by_prefix = BTreeMap::new();
        let mut helpers = Vec::new();
        for path in files()? {
            let (rules, own_helpers) = read_file(&path)?;
            // Of two tables with one prefix, the first of a file wins, and the later file.
            by_prefix.extend(rules.into_iter().rev().map(|rule| (rule.table.prefix.clone(), rule)));
            helpers = own_helpers.unwrap_or(helpers);
        }
        // That name stands for the files of logins, which are read in any case.
        helpers.retain(|helper| helper != "containers-auth.json");
        Ok(Self { rules: by_prefix.into_values().collect(), helpers })
    }

    fn rule(&self, image: &str) -> Option<(&Rule, String)> {
        image::best_rule(image, &self.rules, |rule| &rule.table.prefix)
    }

    /// In the order in which to try them: the mirrors, and then the registry's own location.
    pub fn endpoints(&self, image: &str, wanted: Wanted) -> Vec<Endpoint> {
        let Some((Rule { table, .. }, rest)) = self.rule(image) else {
            return vec![Endpoint { image: image.into(), is_insecure: false, blocked_at: None }];
        };
        let serves = |mirror: &&Mirror| match mirror.serves {
            _ if table.mirror_by_digest_only => wanted.by_digest,
            Serves::All => true,
            Serves::DigestOnly => wanted.by_digest,
            Serves::TagOnly => wanted.by_tag,
        };
        let endpoint = |location: &str, is_insecure| {
            let is_moved = !location.is_empty() && location != table.prefix;
            let image = if is_moved { format!("{}{rest}", location.trim_end_matches('/')) } else { image.into() };
            // A block is on the place that would be contacted, so the mirrors of a blocked source still serve.
            let blocked_at =
                self.rule(&image).filter(|(rule, _)| rule.table.blocked).map(|(rule, _)| rule.place.clone());
            Endpoint { image, is_insecure, blocked_at }
        };
        let mirrors = table.mirror.iter().filter(serves).map(|mirror| endpoint(&mirror.location, mirror.insecure));
        mirrors.chain([endpoint(&table.location, table.insecure)]).collect()
    }
}

fn read_file(path: &Path) -> Result<(Vec<Rule>, Option<Vec<String>>)> {
    let bytes = disk::read(path)?;
    let whole = Place::file(path.display());
    let text = yaml::decode(&bytes, &whole)?;
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let place = |offset: usize| whole.at(Pos::new(breaks.partition_point(|at| *at < offset) + 1, 1));
    let refuse =
        |error: toml::de::Error| invalid(error.span().map_or(whole.clone(), |span| place(span.start)), error.message());
    let mut document = DeTable::parse(&text).map_err(refuse)?;
    lower_keys(document.get_mut()).map_err(|Twins(one, other)| {
        let message = format!("{} spells one key in two ways, and one would hide the other", whole.file);
        Id::Registry.at(place(one), message, "write the key in lower case on both lines").clashing_with(&place(other))
    })?;
    let file = File::deserialize(Deserializer::from(document)).map_err(refuse)?;
    let tables = file.registry.into_iter().map(|table| (place(table.span().start), table.into_inner()));
    let listed = first_format(&file.registries).map(|table| (whole.clone(), table));
    let rules = tables.chain(listed).map(|(place, table)| Rule::new(table, place));
    Ok((rules.collect::<Result<_>>()?, file.credential_helpers))
}

/// The offsets of two keys of one table that differ only in letter case.
struct Twins(usize, usize);

/// Podman takes a key in any letter case, so `Blocked = true` blocks.
fn lower_keys(table: &mut DeTable) -> std::result::Result<(), Twins> {
    fn lower_within(value: &mut Spanned<DeValue>) -> std::result::Result<(), Twins> {
        match value.get_mut() {
            DeValue::Table(table) => lower_keys(table),
            DeValue::Array(items) => items.iter_mut().try_for_each(lower_within),
            _ => Ok(()),
        }
    }
    for (key, mut value) in std::mem::take(table) {
        lower_within(&mut value)?;
        let lowered = Spanned::new(key.span(), key.get_ref().to_ascii_lowercase().into());
        if let Some((other, _)) = table.get_key_value(&lowered) {
            return Err(Twins(other.span().start, key.span().start));
        }
        table.insert(lowered, value);
    }
    Ok(())
}

/// The blocked registries come first, so that they win over those that are insecure too.
fn first_format(lists: &BTreeMap<String, BTreeMap<String, Vec<String>>>) -> impl Iterator<Item = Table> {
    let list = |name: &str| lists.get(name).and_then(|table| table.get("registries")).into_iter().flatten().cloned();
    let blocked = list("block").map(|location| Table { location, blocked: true, ..Table::default() });
    blocked.chain(list("insecure").map(|location| Table { location, insecure: true, ..Table::default() }))
}

impl Rule {
    fn new(mut table: Table, place: Place) -> Result<Self> {
        table.location = table.location.trim_end_matches('/').into();
        table.prefix =
            if table.prefix.is_empty() { &table.location } else { table.prefix.trim_end_matches('/') }.into();
        let mirrors = || table.mirror.iter().map(|mirror| &mirror.location);
        let fault = if table.prefix.is_empty() || mirrors().any(String::is_empty) {
            "a registry or a mirror has no `location`"
        } else if mirrors().chain([&table.prefix, &table.location]).any(|name| name.contains("://")) {
            "a `prefix` or `location` is a URL, and must have no scheme"
        } else if table.prefix.starts_with("*.") && table.prefix.contains(['/', '@', ':']) {
            "a `prefix` with a wildcard must be a domain alone, such as `*.example.com`"
        } else {
            return Ok(Self { table, place });
        };
        Err(invalid(place, fault))
    }
}

fn invalid(place: Place, why: &str) -> Diagnostic {
    let message = format!("{} is not a valid registries.conf: {why}", place.file);
    Id::Registry.at(place, message, "correct it as `man containers-registries.conf` describes")
}
