//! The managed directory: objects to a file tree, that tree against the disk, and the difference applied.

mod apply;
mod chart;
mod locking;
pub mod mark;
mod plan;
pub mod record;
mod tree;

pub use apply::{apply, replace_file};
pub use chart::ChartFiles;
pub use locking::{DirectoryLock, FolderLock};
pub use plan::{Change, Plan};
pub use tree::{Content, Tree};

use std::io;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place};

/// What a managed directory should hold, and how to tell its files from the user's.
pub trait Files: Sync {
    /// What a message calls the kind of thing that [`Self::author`] names.
    const AUTHOR: &str;

    /// The name in the mark of each file.
    fn author(&self) -> &str;

    fn paths(&self) -> impl Iterator<Item = &String>;

    fn has(&self, path: &str) -> bool;

    /// It is made when it is needed and then dropped, so the whole output is never in memory twice.
    fn text(&self, path: &str) -> Option<String>;

    /// Whether a file at this path can be ours. A copy such as `x.yaml.bak` still has the mark, but is the user's.
    fn may_have_written(path: &str) -> bool;

    /// The name in the mark of a file on disk.
    fn author_of<'a>(path: &str, bytes: &'a [u8]) -> Option<&'a str>;

    /// Says what a file or folder that is not ours means for these.
    fn report_foreign(&self, root: &Path, path: &str, found: &mut Diagnostics);
}

/// Temporary files start with this. They have no extension, so no tool takes one for a manifest.
const TEMPORARY: &str = ".olmrender-tmp";

fn failure(doing: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let help = "check its permissions and the free space, and run again";
    Id::Io.at(Place::file(path.display()), format!("cannot {doing} {}: {error}", path.display()), help)
}
