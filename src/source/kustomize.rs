//! Builds a kustomization with the user's own kustomize.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::{disk, program};
use crate::diagnostic::{Id, Place, Result};
use crate::memo::Memo;

const BUILDERS: [[&str; 2]; 2] = [["kustomize", "build"], ["kubectl", "kustomize"]];
const LIMIT: Duration = Duration::from_mins(5);

/// The clusters of a fleet often share an overlay.
static BUILDS: LazyLock<Memo<PathBuf, Result<Arc<[u8]>>>> = LazyLock::new(Memo::default);

/// What the build prints. Plugins and Helm charts stay off, as they are by default.
pub fn build(folder: &Path) -> Result<Arc<[u8]>> {
    let whole = disk::canonical(folder);
    BUILDS.get(whole.clone(), || run(&whole, folder))
}

/// A whole path that exists can be taken neither for a flag nor for a URL.
fn run(whole: &Path, name: &Path) -> Result<Arc<[u8]>> {
    let name = name.display();
    let failure = |message: String, help: &str| Id::Kustomize.at(Place::default(), message, help);
    if !whole.is_dir() {
        return Err(failure(format!("there is no folder {name}"), "name the folder that holds kustomization.yaml"));
    }
    for [builder, verb] in BUILDERS {
        let mut command = Command::new(builder);
        command.arg(verb).arg(whole);
        let output = match program::run(command, &[], LIMIT) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(failure(format!("`{builder} {verb} {name}` failed: {error}"), "try it by hand")),
            Ok(output) => output,
        };
        if output.status.success() {
            return Ok(output.stdout.into());
        }
        let message = format!("`{builder} {verb} {name}` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim());
        let help = "correct the kustomization; if it needs a plugin or Helm, pipe its build to `--resources -` instead";
        return Err(failure(message, help));
    }
    Err(failure(format!("neither kustomize nor kubectl is on the PATH to build {name}"), "install one of them"))
}
