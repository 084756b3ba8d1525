//! The only code that changes a cluster, and the backup that it keeps on disk.

mod backup;
mod runner;
mod survey;
mod writer;

pub use backup::{Backup, Folder, Stage};
pub use runner::{Runner, interrupt};
pub use survey::survey;
pub use writer::Writer;
