//! `plugin install`: the link by which kustomize finds a legacy exec plugin.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::outcome::Outcome;
use crate::diagnostic::{Id, Place, Result};
use crate::source::disk::failure;

pub fn run(home: Option<PathBuf>) -> Result<Outcome> {
    let config_home =
        || var_os("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".config")));
    let home = home
        .or_else(|| var_os("KUSTOMIZE_PLUGIN_HOME").map(PathBuf::from))
        .or_else(|| Some(config_home()?.join("kustomize/plugin")));
    let home = home
        .ok_or_else(|| Id::Usage.at(Place::default(), "there is no home directory to install into", "pass --home"))?;
    let folder = home.join("olmrender.dev/v1/operatorset");
    let link = folder.join("OperatorSet");
    if link.symlink_metadata().is_ok_and(|metadata| !metadata.is_symlink()) {
        return Err(Id::FileInTheWay.at(
            Place::file(link.display()),
            format!("{} exists, and is not a link", link.display()),
            "move it away",
        ));
    }
    let install = || {
        fs::create_dir_all(&folder)?;
        _ = fs::remove_file(&link);
        symlink(&std::env::current_exe()?, &link)
    };
    install().map_err(|error| failure("create", &link, &error))?;
    Ok(Outcome::noting(format!("Linked {}", link.display())))
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}
